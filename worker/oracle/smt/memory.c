/* Memory for the solver: each byte of each object is a term. Addresses are those of the oracle's usual
 * layout, so an access at a constant offset costs nothing. The rules are access.c's. */
#include "worker/oracle/memory.h"
#include "worker/oracle/access.h"
#include "worker/oracle/smt/encoder.h"

enum { IN_ADDRESS, IN_ORIGIN, IN_EXCUSED, IN_REST, MOST_BYTES = 1 << 14, VARIABLE_BYTES = 64 };

struct region {
    uint64_t address;
    struct symbol size;
    struct symbolic_bytes bytes; /* only the first few, if the size depends on the input */
    bool writable, is_constant, freed;
    struct symbol alive;
};

/* One object that a pointer may be into. */
struct pointee {
    struct region *region;
    struct symbol chosen, offset;
};

static struct symbolic_bytes zero_bytes(struct encoder *e, uint64_t size) {
    struct symbolic_bytes bytes = {.size = size};
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++) {
        bytes.planes[plane] = ARENA_NEW(e->arena, struct symbol, size);
        for (uint64_t i = 0; i < size; i++)
            bytes.planes[plane][i] = s_number(0, 8);
    }
    return bytes;
}

static struct region *add_region(struct encoder *e, uint64_t size, uint32_t align, bool writable) {
    if (size > MOST_BYTES)
        encoder_refuse(e, "it uses an object of over 16 KiB");
    struct region *region = ARENA_NEW(e->arena, struct region, 1);
    *region = (struct region){memory_usual_address(e->objects->len + 1, align), s_number(size, 64),
                              zero_bytes(e, size), writable, .alive = s_number(1, 1)};

    e->steps += size / 8;
    g_ptr_array_add(e->objects, region);
    return region;
}

static void add_static(struct encoder *e, const struct static_object *source) {
    struct region *region = add_region(e, source->size, source->align, source->writable);
    region->is_constant = !source->writable;
    if (source->is_narrow || (source->relocations && source->relocations->len))
        encoder_refuse(e, "a global holds an address, or is in a GPU's own memory");
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++)
        for (uint64_t i = 0; source->planes[plane] && i < source->size; i++)
            region->bytes.planes[plane][i] = s_number(source->planes[plane][i], 8);
}

void encoder_create_objects(struct encoder *e) {
    const struct signature *signature = e->program->subject.signature;
    for (int i = 0; i < signature->buffer_count; i++) {
        const struct symbolic_bytes *given = &e->inputs->buffers[i];
        struct region *region = add_region(e, given->size, e->program->buffer_aligns[i],
                                           signature->buffers[i].access != ACCESS_IN);
        memcpy(region->bytes.planes[PLANE_DATA], given->planes[PLANE_DATA],
               given->size * sizeof(struct symbol));
        e->behaviour->buffers[i] = region->bytes;
    }
    for (guint i = 0; i < e->program->statics->len; i++)
        add_static(e, e->program->statics->pdata[i]);
}

void encoder_free_allocas(struct encoder *e, guint first) {
    for (guint i = first; i < e->objects->len; i++)
        ((struct region *)e->objects->pdata[i])->freed = true;
}

/* Goes through the objects that a pointer may be into. `*next` starts at 0. */
static bool next_pointee(const struct encoder *e, struct symbol address, struct symbol origin, guint *next,
                         struct pointee *pointee) {
    struct symbol serial = s_with(P_AND, origin, ORIGIN_SERIAL);
    while (*next < e->objects->len) {
        struct region *region = e->objects->pdata[(*next)++];
        if (region->freed || (!serial.ast && serial.number != *next))
            continue;
        *pointee =
            (struct pointee){region, s_with(P_EQ, serial, *next), s_with(P_SUB, address, region->address)};
        return true;
    }
    return false;
}

#define FOR_EACH_POINTEE(pointee, e, step)                                   \
    struct pointee pointee;                                                  \
    for (guint next = 0; next_pointee(e, encoder_input(e, step, IN_ADDRESS), \
                                      encoder_input(e, step, IN_ORIGIN), &next, &pointee);)

/* The inputs that this step acts for. */
static struct symbol acting(const struct encoder *e, const struct step *step) {
    return s_not(s_resize(e->slots[step->inputs[IN_EXCUSED]], 1));
}

void encode_address(struct encoder *e, const struct step *step) {
    e->slots[step->out] = s_number(((struct region *)e->objects->pdata[step->constant - 1])->address, 64);
}

void encode_origin(struct encoder *e, const struct step *step) {
    struct symbol serial =
        s_with(P_LSHR, s_with(P_XOR, encoder_input(e, step, 0), memory_usual_address(0, 1)), 32);
    e->slots[step->out] = s_select(s_with(P_UGT, serial, ORIGIN_SERIAL), s_number(0, 64), serial);
}

static void set_if(struct symbol when, struct symbol *byte, struct symbol value) {
    *byte = s_select(when, value, *byte);
}

static void make_undefined(struct encoder *e, struct region *region, struct symbol when) {
    for (uint64_t i = 0; i < region->bytes.size; i++, e->steps++) {
        set_if(when, &region->bytes.planes[PLANE_DATA][i], encoder_choice(e, "fresh", 0, 8));
        set_if(when, &region->bytes.planes[PLANE_UNKNOWN][i], s_number(0xff, 8));
        set_if(when, &region->bytes.planes[PLANE_POISON][i], s_number(0, 8));
    }
}

void encode_alloca(struct encoder *e, const struct step *step) {
    struct symbol size = encoder_input(e, step, 0);
    struct region *region = add_region(e, size.ast ? VARIABLE_BYTES : size.number, step->constant, true);
    region->size = s_resize(size, 64);
    make_undefined(e, region, s_number(1, 1));
    e->slots[step->out] = s_number(region->address, 64);
    e->slots[step->out + 1] = s_number(e->objects->len, 64);
}

void encode_lifetime(struct encoder *e, const struct step *step) {
    struct pointee pointee;
    for (guint next = 0; next_pointee(e, s_number(0, 64), encoder_input(e, step, 0), &next, &pointee);) {
        struct symbol when = s_and(e->guard, pointee.chosen);
        pointee.region->alive = s_select(when, s_number(step->constant, 1), pointee.region->alive);
        if (step->constant)
            make_undefined(e, pointee.region, when);
        for (uint64_t i = 0; !step->constant && i < pointee.region->bytes.size; i++, e->steps++)
            set_if(when, &pointee.region->bytes.planes[PLANE_POISON][i], s_number(0xff, 8));
    }
}

static struct symbol has_bit(struct symbol origin, uint64_t bit) {
    return s_with(P_NE, s_with(P_AND, origin, bit), 0);
}

static struct symbol lies_within(struct pointee pointee, struct symbol bytes, struct symbol size) {
    return s_not(s_or(s_binary(P_UGT, pointee.offset, size),
                      s_binary(P_UGT, bytes, s_binary(P_SUB, size, pointee.offset))));
}

void encode_check_access(struct encoder *e, const struct step *step) {
    struct symbol bytes = encoder_input(e, step, IN_REST), origin = encoder_input(e, step, IN_ORIGIN);
    struct symbol inside = s_number(0, 1), undefined = s_resize(e->slots[step->inputs[IN_REST + 1]], 1);
    enum intent intent = demand_intent(step->constant);
    FOR_EACH_POINTEE(pointee, e, step) {
        struct symbol fits = lies_within(pointee, bytes, pointee.region->size);
        if (pointee.region->size.ast) {
            struct symbol beyond = s_without(fits, lies_within(pointee, bytes, s_number(VARIABLE_BYTES, 64)));
            e->behaviour->cut_off =
                s_or(e->behaviour->cut_off, s_and(s_and(e->guard, pointee.chosen), beyond));
        }
        if (intent == INTENT_WRITE)
            fits = s_and(fits, s_and(s_number(pointee.region->writable, 1), pointee.region->alive));
        inside = s_or(inside, s_and(pointee.chosen, fits));
        if (intent == INTENT_READ && !pointee.region->is_constant)
            undefined = s_or(undefined, s_and(pointee.chosen, has_bit(origin, ORIGIN_NO_READ)));
    }
    if (intent == INTENT_WRITE)
        undefined = s_or(undefined, has_bit(origin, ORIGIN_NO_WRITE));
    undefined =
        s_or(undefined, has_bit(encoder_input(e, step, IN_ADDRESS), demand_align(step->constant) - 1));
    encoder_end_if(e, s_and(acting(e, step), s_not(inside)),
                   intent == INTENT_PROMISE ? ENDED_UNDEFINED : ENDED_MEMORY);
    encoder_end_if(e, s_and(acting(e, step), undefined), ENDED_UNDEFINED);
}

/* The places where `count` bytes may start: the one, if the offset is known. */
static void possible_starts(struct pointee pointee, uint64_t skipped, uint64_t count, uint64_t *first,
                            uint64_t *end) {
    uint64_t size = pointee.region->bytes.size,
             past = size >= skipped + count ? size - skipped - count + 1 : 0;
    *first = pointee.offset.ast ? 0 : pointee.offset.number;
    *end = pointee.offset.ast ? past : pointee.offset.number < past ? pointee.offset.number + 1 : 0;
}

static void copy_if(struct encoder *e, struct symbol when, const struct symbolic_bytes *to, uint64_t to_at,
                    const struct symbolic_bytes *from, uint64_t from_at, uint64_t count) {
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++)
        for (uint64_t i = 0; i < count; i++)
            set_if(when, &to->planes[plane][to_at + i], from->planes[plane][from_at + i]);
    e->steps += count;
}

/* The `count` bytes that lie `skipped` past a pointer. */
static struct symbolic_bytes gather(struct encoder *e, struct symbol address, struct symbol origin,
                                    uint64_t skipped, uint64_t count) {
    struct symbolic_bytes bytes = zero_bytes(e, count);
    struct pointee pointee;
    uint64_t first = 0, end = 0;
    for (guint next = 0; next_pointee(e, address, origin, &next, &pointee);)
        for (possible_starts(pointee, skipped, count, &first, &end);
             first < end && symbols_made() < e->last_symbol; first++)
            copy_if(e, s_and(pointee.chosen, s_with(P_EQ, pointee.offset, first)), &bytes, 0,
                    &pointee.region->bytes, first + skipped, count);
    return bytes;
}

static void scatter(struct encoder *e, const struct step *step, uint64_t skipped,
                    struct symbolic_bytes bytes) {
    uint64_t first = 0, end = 0;
    FOR_EACH_POINTEE(pointee, e, step)
    for (possible_starts(pointee, skipped, bytes.size, &first, &end);
         first < end && symbols_made() < e->last_symbol; first++) {
        struct symbol when = s_and(s_and(e->guard, acting(e, step)),
                                   s_and(pointee.chosen, s_with(P_EQ, pointee.offset, first)));
        copy_if(e, when, &pointee.region->bytes, first + skipped, &bytes, 0, bytes.size);
    }
}

void encode_read(struct encoder *e, const struct step *step) {
    struct symbolic_bytes bytes =
        gather(e, encoder_input(e, step, IN_ADDRESS), encoder_input(e, step, IN_ORIGIN),
               piece_offset(step->constant), piece_bytes(step->constant));
    for (uint32_t plane = 0; plane < width_words(step->out_width); plane++)
        e->slots[step->out + plane] = s_join_all(bytes.planes[plane], bytes.size);
}

void encode_write(struct encoder *e, const struct step *step) {
    struct symbolic_bytes bytes = zero_bytes(e, piece_bytes(step->constant));
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++)
        for (uint64_t i = 0; i < bytes.size; i++)
            bytes.planes[plane][i] = s_slice(encoder_input(e, step, IN_REST + plane), 8 * i, 8);
    scatter(e, step, piece_offset(step->constant), bytes);
}

static uint64_t fixed_length(struct encoder *e, const struct step *step) {
    struct symbol length = encoder_input(e, step, IN_REST);
    if (length.ast || length.number > MOST_BYTES)
        encoder_refuse(e, "the length of a memset or memcpy is large or depends on the input");
    return length.number;
}

void encode_fill(struct encoder *e, const struct step *step) {
    struct symbolic_bytes bytes = zero_bytes(e, fixed_length(e, step));
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++)
        for (uint64_t i = 0; i < bytes.size; i++)
            bytes.planes[plane][i] = s_resize(encoder_input(e, step, IN_REST + 1 + plane), 8);
    scatter(e, step, 0, bytes);
}

void encode_copy(struct encoder *e, const struct step *step) {
    uint64_t length = fixed_length(e, step);
    struct symbol to = encoder_input(e, step, IN_ADDRESS), from = encoder_input(e, step, IN_REST + 1);
    struct symbol near = s_or(s_with(P_ULT, s_binary(P_SUB, to, from), length),
                              s_with(P_ULT, s_binary(P_SUB, from, to), length));
    if (!step->constant)
        encoder_end_if(e, s_and(near, s_binary(P_NE, to, from)), ENDED_UNDEFINED);
    scatter(e, step, 0, gather(e, from, encoder_input(e, step, IN_REST + 2), 0, length));
}

void encode_strays(struct encoder *e, const struct step *step) {
    struct symbol index = encoder_input(e, step, IN_REST),
                  strays = s_with(P_EQ, encoder_input(e, step, IN_ADDRESS), 0);
    struct symbol far = s_with(P_NE, s_with(P_LSHR, s_with(P_ADD, index, UINT64_C(1) << 32), 33), 0);
    FOR_EACH_POINTEE(pointee, e, step) {
        struct symbol moved = s_binary(P_ADD, pointee.offset, s_with(P_MUL, index, step->constant));
        struct symbol size = pointee.region->size;
        strays = s_select(
            pointee.chosen,
            s_or(far, s_or(s_binary(P_UGT, pointee.offset, size), s_binary(P_UGT, moved, size))), strays);
    }
    e->slots[step->out] = s_and(s_with(P_NE, index, 0), strays);
}
