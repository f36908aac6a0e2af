/* Types, constants, and finding an operand among the values in scope. */
#include "server/fuzz/writer.h"

#include <inttypes.h>

enum { MOST_VECTOR_BITS = 256 };

struct type any_element(struct writer *w, bool is_float) {
    static const struct type floats[] = {
        {SCALAR_FLOAT, 32, 1}, {SCALAR_FLOAT, 32, 1}, {SCALAR_DOUBLE, 64, 1}, {SCALAR_DOUBLE, 64, 1},
        {SCALAR_HALF, 16, 1},  {SCALAR_HALF, 16, 1},  {SCALAR_BFLOAT, 16, 1}};
    static const uint32_t usual[] = {8, 8, 16, 16, 32, 32, 32, 32, 64, 64};
    static const uint32_t unusual[] = {1, 2, 3, 4, 7, 24, 31, 33, 48, 63, 65, 96, 128};
    /* Known faults: x86-bfloat-*. */
    if (is_float)
        return floats[below(w, G_N_ELEMENTS(floats) - w->on_cpu)];
    if (one_in(w, 12))
        return integer_type(1 + below(w, one_in(w, 6) ? 256 : 64), 1);
    return integer_type(one_in(w, 4) ? PICK(w, unusual) : PICK(w, usual), 1);
}

/* Known faults: x86-third-returned-float, amdgpu-wide-lanes-in-calls. */
bool can_be_passed(const struct writer *w, struct type type) {
    if (w->on_cpu)
        return type.lanes != 3 || type.kind != SCALAR_DOUBLE;
    /* Nor can the back end pass a vector such as <3 x i24> at all. */
    if (type.lanes & (type.lanes - 1) && type.bits & (type.bits - 1))
        return false;
    return type.lanes == 1 || type.bits <= 32 || type.bits == 64;
}

/* Known fault: amdgpu-extend-three-lanes. It needs 3 lanes of 3, 6, 12... bits, or 5 of 5, 10... */
bool can_be_extended(const struct writer *w, struct type type) {
    uint32_t factor = type.bits / type.lanes;
    return w->on_cpu || !(type.lanes & (type.lanes - 1)) || type.bits % type.lanes || factor & (factor - 1);
}

void choose_palette(struct writer *w) {
    static const uint32_t counts[] = {2, 2, 2, 3, 4, 4, 4, 5, 8, 8, 16};
    uint32_t lanes = one_in(w, 2) ? 1 : PICK(w, counts);
    bool has_floats = one_in(w, 2);
    for (int i = 0; i < PALETTE_SIZE; i++) {
        struct type type = any_element(w, has_floats && i % 2);
        /* A GPU spends an instruction or more on each lane. */
        bool fits = lanes * (w->on_cpu ? type.bits : MAX(type.bits, 32)) <= MOST_VECTOR_BITS &&
                    type.bits <= 64 && can_be_passed(w, with_lanes(type, lanes));
        w->palette[i] =
            i && one_in(w, 4) ? w->palette[i - 1] : with_lanes(type, fits && !one_in(w, 4) ? lanes : 1);
    }
}

struct type any_type(struct writer *w) {
    return PICK(w, w->palette);
}

const char *type_text(struct writer *w, struct type type) {
    static const char *const floats[] = {[SCALAR_HALF] = "half",
                                         [SCALAR_BFLOAT] = "bfloat",
                                         [SCALAR_FLOAT] = "float",
                                         [SCALAR_DOUBLE] = "double"};
    if (type.lanes > 1)
        return arena_printf(w->arena, "<%u x %s>", type.lanes, type_text(w, with_lanes(type, 1)));
    return type.kind == SCALAR_INT ? arena_printf(w->arena, "i%u", type.bits) : floats[type.kind];
}

const char *splat(struct writer *w, struct type type, const char *scalar) {
    return type.lanes == 1
               ? scalar
               : arena_printf(w->arena, "splat (%s %s)", type_text(w, with_lanes(type, 1)), scalar);
}

static const char *any_float(struct writer *w, enum scalar_kind kind) {
    static const char *const exact[] = {"0.0",
                                        "-0.0",
                                        "1.0",
                                        "-1.0",
                                        "0.5",
                                        "2.0",
                                        "-4.0",
                                        "3.0",
                                        "0.375",
                                        "10.0",
                                        "255.0",
                                        "32768.0",
                                        "0x7FF0000000000000",
                                        "0xFFF0000000000000"};
    if (!one_in(w, 3))
        return PICK(w, exact);
    if (kind == SCALAR_HALF || kind == SCALAR_BFLOAT)
        return arena_printf(w->arena, "0x%c%04X", kind == SCALAR_HALF ? 'H' : 'R', below(w, 0x7c00));
    double value = g_rand_double_range(w->random, -100, 100);
    return arena_printf(w->arena, "%.60e", kind == SCALAR_FLOAT ? (float)value : value);
}

static const char *any_integer(struct writer *w, uint32_t bits) {
    unsigned width = MIN(bits, 64);
    uint64_t power = UINT64_C(1) << below(w, width), sign = UINT64_C(1) << (width - 1);
    uint64_t noise = g_rand_int(w->random);
    noise = noise << 32 | g_rand_int(w->random);
    if (bits > 64 && one_in(w, 2))
        return arena_printf(w->arena, "u0x%" PRIX64 "%016" PRIX64, noise >> (128 - MIN(bits, 128)),
                            noise * noise);
    const uint64_t kinds[] = {noise % 17,
                              -(noise % 17),
                              noise % 256,
                              power,
                              power - 1,
                              -power,
                              sign,
                              sign - 1,
                              noise,
                              noise,
                              UINT64_C(0xff) << (noise & 24)};
    return arena_printf(w->arena, "%" PRId64, (int64_t)(PICK(w, kinds) << (64 - width)) >> (64 - width));
}

const char *any_constant(struct writer *w, struct type type) {
    struct type element = with_lanes(type, 1);
    if (type.lanes == 1 || one_in(w, 2))
        return splat(w, type, type.kind == SCALAR_INT ? any_integer(w, type.bits) : any_float(w, type.kind));
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t lane = 0; lane < type.lanes; lane++)
        g_string_append_printf(text, "%s%s %s", lane ? ", " : "", type_text(w, element),
                               any_constant(w, element));
    return arena_printf(w->arena, "<%s>", text->str);
}

const char *any_shuffle_mask(struct writer *w, uint32_t lanes, uint32_t choices) {
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t start = below(w, choices), stride = below(w, 4);
    for (uint32_t lane = 0; lane < lanes; lane++)
        g_string_append_printf(text, "%si32 %u", lane ? ", " : "",
                               stride ? (start + lane * stride) % choices : below(w, choices));
    return arena_printf(w->arena, "<%u x i32> <%s>", lanes, text->str);
}

const char *new_name(struct writer *w, const char *prefix) {
    return arena_printf(w->arena, "%s%u", prefix, w->names++);
}

void write_line(struct writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_string_append(w->body, "  ");
    g_string_append_vprintf(w->body, format, arguments);
    g_string_append_c(w->body, '\n');
    va_end(arguments);
}

const char *write_value(struct writer *w, const char *format, ...) {
    const char *name = new_name(w, "%v");
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_line(w, "%s = %s", name, text);
    return name;
}

void offer(struct writer *w, struct type type, const char *text) {
    g_array_append_vals(w->values, &(struct value){type, text, false}, 1);
}

const char *without_nan(struct writer *w, struct type type, const char *text) {
    if (type.kind == SCALAR_INT)
        return text;
    const char *name = type_text(w, type), *is_nan = write_value(w, "fcmp uno %s %s, %s", name, text, text);
    return write_value(w, "select %s %s, %s %s, %s %s", type_text(w, integer_type(1, type.lanes)), is_nan,
                       name, splat(w, type, "1.5"), name, text);
}

static struct value cast(struct writer *w, const char *opcode, struct value from, struct type to) {
    return (struct value){
        to, write_value(w, "%s %s %s to %s", opcode, type_text(w, from.type), from.text, type_text(w, to)),
        true};
}

static struct value resize(struct writer *w, struct value from, uint32_t bits) {
    if (from.type.bits == bits)
        return from;
    return cast(w,
                from.type.bits > bits ? "trunc"
                : one_in(w, 2)        ? "zext"
                                      : "sext",
                from, integer_type(bits, from.type.lanes));
}

static struct value as_integer(struct writer *w, struct value from) {
    if (from.type.kind == SCALAR_INT)
        return from;
    from.text = without_nan(w, from.type, from.text);
    return cast(w, "bitcast", from, integer_type(from.type.bits, from.type.lanes));
}

static struct value change_element(struct writer *w, struct value from, struct type to) {
    if (to.kind == SCALAR_INT)
        return resize(w, as_integer(w, from), to.bits);
    if (from.type.kind == to.kind)
        return from;
    if (from.type.kind != SCALAR_INT && from.type.bits != to.bits)
        return cast(w, from.type.bits > to.bits ? "fptrunc" : "fpext", from, to);
    from = as_integer(w, from);
    if (from.type.bits == to.bits && one_in(w, 2))
        return cast(w, "bitcast", from, to);
    return cast(w, one_in(w, 2) ? "sitofp" : "uitofp",
                resize(w, from, MIN(from.type.bits, convertible_bits(to))), to);
}

static struct value change_lanes(struct writer *w, struct value from, uint32_t lanes) {
    static const char *const reductions[] = {"add", "add",  "xor",  "xor",  "mul", "or",
                                             "and", "umin", "umax", "smin", "smax"};
    struct type type = from.type;
    const char *name = type_text(w, type), *element = type_text(w, with_lanes(type, 1)), *text = from.text;
    uint32_t total = type.bits * type.lanes;
    if (type.lanes == lanes)
        return from;
    /* With AVX-512, the back end cannot cast a half's bits to lanes of one bit. */
    if (total % lanes == 0 && total / lanes <= 64 && one_in(w, 2) && (total != 16 || lanes != 16) &&
        can_be_extended(w, integer_type(total / lanes, lanes)))
        return cast(w, "bitcast", as_integer(w, from), integer_type(total / lanes, lanes));
    if (lanes == 1 && (type.kind != SCALAR_INT || one_in(w, 3)))
        text = write_value(w, "extractelement %s %s, i32 %u", name, text, below(w, type.lanes));
    else if (lanes == 1)
        text =
            write_value(w, "call %s @llvm.vector.reduce.%s(%s %s)", element, PICK(w, reductions), name, text);
    if (type.lanes == 1) {
        name = type_text(w, type = with_lanes(type, 2));
        text =
            write_value(w, "insertelement %s %s, %s %s, i32 0", name, any_constant(w, type), element, text);
    }
    if (lanes > 1 && lanes != type.lanes)
        text = write_value(w, "shufflevector %s %s, %s poison, %s", name, text, name,
                           any_shuffle_mask(w, lanes, type.lanes));
    return (struct value){with_lanes(type, lanes), text, true};
}

const char *convert(struct writer *w, struct value value, struct type type) {
    if ((value.type.lanes < type.lanes && value.type.bits > type.bits) ||
        !can_be_extended(w, with_lanes(value.type, type.lanes)))
        value = change_element(w, value, with_lanes(type, value.type.lanes));
    return change_element(w, change_lanes(w, value, type.lanes), type).text;
}

/* The best of a few tries: one of this type, and one that nothing uses yet. */
const char *variable(struct writer *w, struct type type) {
    struct value *best = NULL;
    int best_score = -1;
    for (int i = 0; i < 4; i++) {
        struct value *value = &g_array_index(w->values, struct value, below(w, w->values->len));
        int score = 3 * !memcmp(&value->type, &type, sizeof type) + 2 * !value->used +
                    (value->type.lanes == type.lanes) + 2 * (value->type.bits > 1);
        if (score > best_score) {
            best = value;
            best_score = score;
        }
    }
    best->used = true;
    return convert(w, *best, type);
}

const char *operand(struct writer *w, struct type type) {
    return one_in(w, 4) ? any_constant(w, type) : variable(w, type);
}

const char *gather_unused(struct writer *w, uint32_t first, struct type type) {
    const char *all = NULL;
    for (uint32_t i = first; i < w->values->len; i++) {
        struct value *value = &g_array_index(w->values, struct value, i);
        if (value->used)
            continue;
        value->used = true;
        const char *text = convert(w, *value, type);
        const char *opcode = type.kind != SCALAR_INT ? "fsub" : one_in(w, 2) ? "xor" : "add";
        all = all ? write_value(w, "%s %s %s, %s", opcode, type_text(w, type), all, text) : text;
    }
    return all ? all : operand(w, type);
}
