#include "schema/rotate.h"

#include <inttypes.h>

enum { MOST_SLOTS = 1 << 18, MOST_PRODUCTS = 1 << 14, MOST_MODULUS_BITS = 61 };

/* The operation that a name stands for, by the kind of type; NULL where it has no meaning. */
static const struct {
    const char *name, *for_signed, *for_unsigned, *for_floats, *for_residues;
} combiners[] = {
    {"add", "add", "add", "fadd", "add"},     {"mul", "mul", "mul", "fmul", "mul"},
    {"min", "smin", "umin", "minimum", NULL}, {"max", "smax", "umax", "maximum", NULL},
    {"and", "and", "and", NULL, NULL},        {"or", "or", "or", NULL, NULL},
    {"xor", "xor", "xor", NULL, NULL},        {"smin", "smin", "smin", NULL, NULL},
    {"smax", "smax", "smax", NULL, NULL},     {"umin", "umin", "umin", NULL, NULL},
    {"umax", "umax", "umax", NULL, NULL},
};

struct reading {
    struct rotate_spec spec; /* first, so that a field's offset serves both */
    const cJSON *json;
};

static bool read_size(struct reader *reader, const cJSON *json, void *out) {
    return read_whole(reader, json, 1, MOST_SLOTS, out);
}

/* A string too, since many clients round numbers above 2^53. */
static bool read_modulus(struct reader *reader, const cJSON *json, void *out) {
    struct rotate_spec *spec = out;
    uint64_t most = spec->type.bits < MOST_MODULUS_BITS ? UINT64_C(1) << spec->type.bits
                                                        : (UINT64_C(1) << MOST_MODULUS_BITS) - 1;
    guint64 written = 0;
    if (scalar_is_float(spec->type))
        return refuse(reader, "invalid_value", "a modulus needs an integer type");
    if (!cJSON_IsString(json) || !g_ascii_string_to_unsigned(json->valuestring, 10, 2, most, &written, NULL))
        return read_whole(reader, json, 2, most, &spec->modulus);
    spec->modulus = written;
    return true;
}

static bool read_combine(struct reader *reader, const cJSON *json, void *out) {
    struct reading *reading = out;
    struct rotate_spec *spec = &reading->spec;
    const char *type = json_member_text(reading->json, "type");
    int index = 0;
    if (!READ_CHOICE(reader, json, "operation", combiners, &index))
        return false;
    const char *name = spec->modulus                 ? combiners[index].for_residues
                       : scalar_is_float(spec->type) ? combiners[index].for_floats
                       : *type == 'u'                ? combiners[index].for_unsigned
                                                     : combiners[index].for_signed;
    if (!name)
        return refuse(reader, "invalid_value", "\"%s\" cannot combine %s", json->valuestring,
                      spec->modulus ? "residues" : type);
    spec->combine = operation_named(name);
    return !spec->plaintexts || !index ||
           refuse(reader, "invalid_value", "with plaintexts the operation is \"add\"");
}

static bool read_zero(struct reader *reader, const cJSON *json, void *out) {
    struct rotate_spec *spec = out;
    uint64_t step = 0;
    return read_whole(reader, json, 0, spec->steps - 1, &step) && (spec->zero[step] = true);
}

static bool read_zeros(struct reader *reader, const cJSON *json, void *out) {
    struct rotate_spec *spec = out;
    if (!expect_array(reader, json, 0, MOST_PRODUCTS))
        return false;
    if (json->child && !spec->plaintexts)
        return refuse(reader, "invalid_value", "there are no diagonals without \"plaintexts\": true");
    spec->zero = json->child ? ARENA_NEW(reader->arena, bool, spec->steps) : NULL;
    return read_children(reader, json, read_zero, spec, 0);
}

static bool read_within_slots(struct reader *reader, const cJSON *json, void *out) {
    return read_whole(reader, json, 1, ((struct rotate_spec *)out)->slots, &(uint64_t){0});
}

static bool read_steps(struct reader *reader, const cJSON *json, void *out) {
    struct rotate_spec *spec = out;
    return read_whole(reader, json, 1, MIN(spec->slots, spec->plaintexts ? MOST_PRODUCTS : MOST_SLOTS),
                      &spec->steps);
}

static bool read_side(struct reader *reader, const cJSON *json, void *out) {
    return read_whole(reader, json, 1, MOST_PRODUCTS, out);
}

/* For a member whose meaning depends on the others. */
static bool read_member(struct reader *reader, struct reading *reading, const char *name,
                        read_function *read) {
    const cJSON *member = json_member(reading->json, name);
    return !member || read_child(reader, member, 0, read, reading);
}

static uint64_t power_of_two_from(uint64_t number) {
    return number == 1 ? 1 : UINT64_C(1) << g_bit_storage(number - 1);
}

static bool settle_rotate_reduce(struct reader *reader, struct reading *reading) {
    return read_member(reader, reading, "period", read_within_slots) &&
           read_member(reader, reading, "steps", read_steps) &&
           read_member(reader, reading, "op", read_combine);
}

static bool settle_matvec(struct reader *reader, struct reading *reading) {
    struct rotate_spec *spec = &reading->spec;
    uint64_t longer = MAX(spec->rows, spec->cols), padded = power_of_two_from(longer);
    bool divides = longer % MIN(spec->rows, spec->cols) == 0;
    spec->slots = spec->slots ? spec->slots : divides ? longer : padded;
    bool pads = !divides || spec->slots % longer;
    spec->padded_rows = pads ? power_of_two_from(spec->rows) : spec->rows;
    spec->padded_cols = pads ? power_of_two_from(spec->cols) : spec->cols;
    spec->steps = MIN(spec->padded_rows, spec->padded_cols);
    spec->plaintexts = true;
    if (!pads || spec->slots % padded == 0)
        return true;
    g_string_append(reader->path, "/slots");
    return refuse(reader, "invalid_value", "this matrix needs a multiple of %" PRIu64 " slots",
                  divides ? longer : padded);
}

static bool are_coprime(uint64_t a, uint64_t b) {
    return b ? are_coprime(b, a % b) : a == 1;
}

static bool settle_matmul(struct reader *reader, struct reading *reading) {
    struct rotate_spec *spec = &reading->spec;
    uint64_t h = spec->batch, m = spec->rows, n = spec->inner, p = spec->cols;
    uint64_t cycle = h * m * n * p, enough = h * (m * n + n * p + m * p);
    g_assert(cycle);
    if (!are_coprime(h, m * n * p) || !are_coprime(m, n * p) || !are_coprime(n, p))
        return refuse(
            reader, "invalid_value",
            "no two of batch, rows, inner and cols may share a factor; pad the matrices with zeros");
    if (spec->unroll && n > (uint64_t)reader->limits->terms)
        return refuse_over_limit(reader, "the number of unrolled products", "terms", reader->limits->terms);
    spec->slots = spec->slots ? spec->slots : MIN(cycle, power_of_two_from(enough));
    spec->period = h * m;
    spec->steps = n;
    if (spec->slots <= MOST_SLOTS && (spec->slots >= enough || spec->slots % cycle == 0))
        return true;
    g_string_append(reader->path, "/slots");
    return refuse(reader, "invalid_value",
                  "these matrices need a multiple of %" PRIu64 " slots or at least %" PRIu64
                  ", and a vector has at most %d",
                  cycle, enough, MOST_SLOTS);
}

#define FIELD(name, read, required) {#name, read, offsetof(struct rotate_spec, name), required}
#define SHARED_FIELDS                                                                                       \
    {"kind", read_later, 0, true}, FIELD(type, read_element_type, true), {"modulus", read_later, 0, false}, \
        FIELD(unroll, read_flag, false)

static const struct {
    struct field fields[12];
    bool (*settle)(struct reader *reader, struct reading *reading);
} forms[] = {
    [ROTATE_REDUCE] = {{SHARED_FIELDS,
                        FIELD(slots, read_size, true),
                        FIELD(period, read_size, false),
                        {"steps", read_later, 0, true},
                        {"op", read_later, 0, false},
                        FIELD(plaintexts, read_flag, false),
                        {"zero_diagonals", read_later, 0, false}},
                       settle_rotate_reduce},
    [ROTATE_MATVEC] = {{SHARED_FIELDS,
                        FIELD(slots, read_size, false),
                        FIELD(rows, read_side, true),
                        FIELD(cols, read_side, true),
                        {"zero_diagonals", read_later, 0, false}},
                       settle_matvec},
    [ROTATE_MATMUL] = {{SHARED_FIELDS, FIELD(slots, read_size, false), FIELD(rows, read_side, true),
                        FIELD(inner, read_side, true), FIELD(cols, read_side, true),
                        FIELD(batch, read_side, false), FIELD(plaintexts, read_flag, false)},
                       settle_matmul},
};

static bool read_form(struct reader *reader, const cJSON *json, enum rotate_form form,
                      struct kernel_spec *kernel) {
    struct reading *reading = ARENA_NEW(reader->arena, struct reading, 1);
    struct rotate_spec *spec = &reading->spec;
    *reading = (struct reading){{.form = form, .period = 1, .unroll = true, .batch = 1}, json};
    kernel->details = spec;
    if (!read_fields(reader, json, forms[form].fields, spec))
        return false;
    spec->combine = operation_named(scalar_is_float(spec->type) ? "fadd" : "add");
    spec->multiply = operation_named(scalar_is_float(spec->type) ? "fmul" : "mul");
    return read_member(reader, reading, "modulus", read_modulus) && forms[form].settle(reader, reading) &&
           read_member(reader, reading, "zero_diagonals", read_zeros);
}

bool read_rotate_reduce(struct reader *reader, const cJSON *json, void *out) {
    return read_form(reader, json, ROTATE_REDUCE, out);
}

bool read_matvec(struct reader *reader, const cJSON *json, void *out) {
    return read_form(reader, json, ROTATE_MATVEC, out);
}

bool read_matmul(struct reader *reader, const cJSON *json, void *out) {
    return read_form(reader, json, ROTATE_MATMUL, out);
}
