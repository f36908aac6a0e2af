/* Memory for the solver: each byte of each object is a term. Addresses are those of the oracle's usual
 * layout, so an access at a constant offset costs nothing. The rules are access.c's. */
#include "worker/oracle/memory.h"
#include "worker/oracle/access.h"
#include "worker/oracle/smt/encoder.h"

enum { IN_ADDRESS, IN_ORIGIN, IN_EXCUSED, IN_REST, MOST_BYTES = 1 << 14 };

struct region {
    uint64_t address;
    struct symbolic_bytes bytes;
    bool writable, is_constant, freed;
    struct symbol alive;
};

/* One object that a pointer may be into. */
struct pointee {
    struct region *region;
    struct symbol chosen, offset;
};

static struct region *add_region(struct encoder *e, uint64_t size, uint32_t align, bool writable) {
    if (size > MOST_BYTES)
        encoder_refuse(e, "it uses an object of over 16 KiB");
    struct region *region = ARENA_NEW(e->arena, struct region, 1);
    *region = (struct region){
        memory_usual_address(e->objects->len + 1, align),
        {ARENA_NEW(e->arena, struct symbol, size), ARENA_NEW(e->arena, struct symbol, size), size},
        writable,
        .alive = s_number(1, 1)};
    for (uint64_t i = 0; i < size; i++)
        region->bytes.data[i] = region->bytes.poison[i] = s_number(0, 8);
    e->steps += size / 8;
    g_ptr_array_add(e->objects, region);
    return region;
}

static void add_static(struct encoder *e, const struct static_object *source) {
    struct region *region = add_region(e, source->size, source->align, source->writable);
    region->is_constant = !source->writable;
    if (source->is_narrow || (source->relocations && source->relocations->len))
        encoder_refuse(e, "a global holds an address, or is in a GPU's own memory");
    for (uint64_t i = 0; i < source->size; i++) {
        region->bytes.data[i] = s_number(source->planes[PLANE_DATA][i], 8);
        region->bytes.poison[i] =
            s_number(source->planes[PLANE_POISON] ? source->planes[PLANE_POISON][i] : 0, 8);
    }
}

void encoder_create_objects(struct encoder *e) {
    const struct signature *signature = e->program->subject.signature;
    for (int i = 0; i < signature->buffer_count; i++) {
        const struct symbolic_bytes *given = &e->inputs->buffers[i];
        struct region *region = add_region(e, given->size, e->program->buffer_aligns[i],
                                           signature->buffers[i].access != ACCESS_IN);
        memcpy(region->bytes.data, given->data, given->size * sizeof *given->data);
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

static void set_byte(struct encoder *e, struct region *region, uint64_t at, struct symbol when,
                     struct symbol data, struct symbol poison) {
    region->bytes.data[at] = s_select(when, data, region->bytes.data[at]);
    region->bytes.poison[at] = s_select(when, poison, region->bytes.poison[at]);
    e->steps++;
}

static void make_undefined(struct encoder *e, struct region *region, struct symbol when) {
    for (uint64_t i = 0; i < region->bytes.size; i++)
        set_byte(e, region, i, when, encoder_choice(e, "fresh", 0, 8), s_number(0, 8));
}

void encode_alloca(struct encoder *e, const struct step *step) {
    struct symbol size = encoder_input(e, step, 0);
    if (size.ast)
        encoder_refuse(e, "the size of an alloca depends on the input");
    struct region *region = add_region(e, size.number, step->constant, true);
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
        for (uint64_t i = 0; !step->constant && i < pointee.region->bytes.size; i++)
            set_byte(e, pointee.region, i, when, pointee.region->bytes.data[i], s_number(0xff, 8));
    }
}

static struct symbol has_bit(struct symbol origin, uint64_t bit) {
    return s_with(P_NE, s_with(P_AND, origin, bit), 0);
}

void encode_check_access(struct encoder *e, const struct step *step) {
    struct symbol bytes = encoder_input(e, step, IN_REST), origin = encoder_input(e, step, IN_ORIGIN);
    struct symbol inside = s_number(0, 1), undefined = s_resize(e->slots[step->inputs[IN_REST + 1]], 1);
    enum intent intent = demand_intent(step->constant);
    FOR_EACH_POINTEE(pointee, e, step) {
        struct symbol size = s_number(pointee.region->bytes.size, 64);
        struct symbol fits = s_not(s_or(s_binary(P_UGT, pointee.offset, size),
                                        s_binary(P_UGT, bytes, s_binary(P_SUB, size, pointee.offset))));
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

/* Fills `data` and `poison` with the `count` bytes that lie `skipped` past the pointer. */
static void gather(struct encoder *e, struct symbol address, struct symbol origin, uint64_t skipped,
                   uint64_t count, struct symbol *data, struct symbol *poison) {
    struct pointee pointee;
    uint64_t first = 0, end = 0;
    for (uint64_t i = 0; i < count; i++)
        data[i] = poison[i] = s_number(0, 8);
    for (guint next = 0; next_pointee(e, address, origin, &next, &pointee);)
        for (possible_starts(pointee, skipped, count, &first, &end);
             first < end && symbols_made() < e->last_symbol; first++) {
            struct symbol here = s_and(pointee.chosen, s_with(P_EQ, pointee.offset, first));
            for (uint64_t i = 0; i < count; i++) {
                data[i] = s_select(here, pointee.region->bytes.data[first + skipped + i], data[i]);
                poison[i] = s_select(here, pointee.region->bytes.poison[first + skipped + i], poison[i]);
            }
        }
}

static void scatter(struct encoder *e, const struct step *step, uint64_t skipped, uint64_t count,
                    const struct symbol *data, const struct symbol *poison) {
    uint64_t first = 0, end = 0;
    FOR_EACH_POINTEE(pointee, e, step)
    for (possible_starts(pointee, skipped, count, &first, &end);
         first < end && symbols_made() < e->last_symbol; first++) {
        struct symbol when = s_and(s_and(e->guard, acting(e, step)),
                                   s_and(pointee.chosen, s_with(P_EQ, pointee.offset, first)));
        for (uint64_t i = 0; i < count; i++)
            set_byte(e, pointee.region, first + skipped + i, when, data[i], poison[i]);
    }
}

void encode_read(struct encoder *e, const struct step *step) {
    struct symbol bytes[PLANE_COUNT][8] = {0};
    uint64_t count = piece_bytes(step->constant);
    gather(e, encoder_input(e, step, IN_ADDRESS), encoder_input(e, step, IN_ORIGIN),
           piece_offset(step->constant), count, bytes[PLANE_DATA], bytes[PLANE_POISON]);
    for (uint32_t plane = 0; plane < width_words(step->out_width); plane++) {
        struct symbol whole = {0};
        for (uint64_t i = 0; plane != PLANE_UNKNOWN && i < count; i++)
            whole = s_join(bytes[plane][i], whole);
        e->slots[step->out + plane] = whole;
    }
}

void encode_write(struct encoder *e, const struct step *step) {
    struct symbol data[8], poison[8];
    uint64_t count = piece_bytes(step->constant);
    for (uint64_t i = 0; i < count; i++) {
        data[i] = s_slice(encoder_input(e, step, IN_REST + PLANE_DATA), 8 * i, 8);
        poison[i] = s_slice(encoder_input(e, step, IN_REST + PLANE_POISON), 8 * i, 8);
    }
    scatter(e, step, piece_offset(step->constant), count, data, poison);
}

static struct symbolic_bytes room_for_length(struct encoder *e, const struct step *step) {
    struct symbol length = encoder_input(e, step, IN_REST);
    if (length.ast || length.number > MOST_BYTES)
        encoder_refuse(e, "the length of a memset or memcpy is large or depends on the input");
    return (struct symbolic_bytes){ARENA_NEW(e->arena, struct symbol, length.number),
                                   ARENA_NEW(e->arena, struct symbol, length.number), length.number};
}

void encode_fill(struct encoder *e, const struct step *step) {
    struct symbolic_bytes bytes = room_for_length(e, step);
    for (uint64_t i = 0; i < bytes.size; i++) {
        bytes.data[i] = s_resize(encoder_input(e, step, IN_REST + 1 + PLANE_DATA), 8);
        bytes.poison[i] = s_resize(encoder_input(e, step, IN_REST + 1 + PLANE_POISON), 8);
    }
    scatter(e, step, 0, bytes.size, bytes.data, bytes.poison);
}

void encode_copy(struct encoder *e, const struct step *step) {
    struct symbolic_bytes bytes = room_for_length(e, step);
    struct symbol to = encoder_input(e, step, IN_ADDRESS), from = encoder_input(e, step, IN_REST + 1);
    struct symbol near = s_or(s_with(P_ULT, s_binary(P_SUB, to, from), bytes.size),
                              s_with(P_ULT, s_binary(P_SUB, from, to), bytes.size));
    if (!step->constant)
        encoder_end_if(e, s_and(near, s_binary(P_NE, to, from)), ENDED_UNDEFINED);
    gather(e, from, encoder_input(e, step, IN_REST + 2), 0, bytes.size, bytes.data, bytes.poison);
    scatter(e, step, 0, bytes.size, bytes.data, bytes.poison);
}

void encode_strays(struct encoder *e, const struct step *step) {
    struct symbol index = encoder_input(e, step, IN_REST),
                  strays = s_with(P_EQ, encoder_input(e, step, IN_ADDRESS), 0);
    struct symbol far = s_with(P_NE, s_with(P_LSHR, s_with(P_ADD, index, UINT64_C(1) << 32), 33), 0);
    FOR_EACH_POINTEE(pointee, e, step) {
        struct symbol moved = s_binary(P_ADD, pointee.offset, s_with(P_MUL, index, step->constant));
        uint64_t size = pointee.region->bytes.size;
        strays = s_select(pointee.chosen,
                          s_or(far, s_or(s_with(P_UGT, pointee.offset, size), s_with(P_UGT, moved, size))),
                          strays);
    }
    e->slots[step->out] = s_and(s_with(P_NE, index, 0), strays);
}
