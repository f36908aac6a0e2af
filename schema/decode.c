#include "schema/decode.h"

#include "schema/expression.h"

#include <inttypes.h>
#include <string.h>

#define MOST_VALUES (UINT64_C(1) << 32)

const char *const decode_sink_names[] = {"store", "sum", "min", "max", "count"};

static const struct decode_type types[] = {
    {"u8", {SCALAR_INT, 8}, false},      {"u16", {SCALAR_INT, 16}, false}, {"u32", {SCALAR_INT, 32}, false},
    {"u64", {SCALAR_INT, 64}, false},    {"i8", {SCALAR_INT, 8}, true},    {"i16", {SCALAR_INT, 16}, true},
    {"i32", {SCALAR_INT, 32}, true},     {"i64", {SCALAR_INT, 64}, true},  {"f32", {SCALAR_FLOAT, 32}, false},
    {"f64", {SCALAR_DOUBLE, 64}, false},
};

/* What all of a kernel's plans have together. */
struct totals {
    int ops;
    uint64_t nested_values;
};

/* The plan that is being read, and the operation in it. */
struct reading {
    struct decode_spec *spec;
    struct totals *totals;
    struct decode_plan *plan;
    struct decode_op *op;
};

uint64_t decode_packed_bytes(const struct decode_plan *plan, uint64_t count) {
    const struct decode_op *source = plan->ops;
    if (source->kind == DECODE_LOAD)
        return count * decode_bits(source) / 8;
    return (count + source->offset + DECODE_BLOCK - 1) / DECODE_BLOCK * source->bit_width * DECODE_BLOCK / 8;
}

void decode_alp_factors(const struct decode_op *op, double factors[2]) {
    double powers[] = {1, 1};
    for (uint64_t k = 0; k < MAX(op->e, op->f); k++) {
        powers[0] *= k < op->f ? 10 : 1;
        powers[1] *= k < op->e ? 10 : 1;
    }
    factors[0] = powers[0];
    factors[1] = decode_bits(op) == 32 ? 1.0F / (float)powers[1] : 1 / powers[1];
}

/* Reads a member, if it is there. Its turn comes when what it depends on is known. */
static bool read_member(struct reader *reader, const cJSON *json, const char *name, read_function *read,
                        void *out) {
    return !json_member(json, name) || read_child(reader, json_member(json, name), 0, read, out);
}

static bool read_type(struct reader *reader, const cJSON *json, void *out) {
    int index = 0;
    if (!READ_CHOICE(reader, json, "type", types, &index))
        return false;
    *(const struct decode_type **)out = &types[index];
    return true;
}

static const uint8_t *read_bytes(struct reader *reader, const cJSON *json, uint64_t needed, const char *why) {
    if (!read_hex(reader, json, NULL))
        return NULL;
    if (strlen(json->valuestring) / 2 != needed) {
        refuse(reader, "invalid_value", "it has %zu bytes, but %s call for %" PRIu64,
               strlen(json->valuestring) / 2, why, needed);
        return NULL;
    }
    uint8_t *bytes = ARENA_NEW(reader->arena, uint8_t, needed + 1);
    hex_to_bytes(json->valuestring, needed, bytes);
    return bytes;
}

/* Either signed or unsigned, as Vortex has both. */
static bool read_integer(struct reader *reader, const cJSON *json, unsigned bits, const struct decode_op *op,
                         uint64_t *out) {
    const char *text = json->valuestring ? json->valuestring : "";
    guint64 most = UINT64_MAX >> (64 - bits), size = 0;
    bool negative = *text == '-';
    if (!g_ascii_string_to_unsigned(text + negative, 10, 0, negative ? most / 2 + 1 : most, &size, NULL))
        return refuse(reader, "invalid_value", "expected a decimal integer that fits in %u bits", bits);
    *out = (negative ? -size : size) & UINT64_MAX >> (64 - decode_bits(op));
    return true;
}

static struct decode_op *op_of(void *reading) {
    return ((struct reading *)reading)->op;
}

static bool read_reference(struct reader *reader, const cJSON *json, void *out) {
    return read_integer(reader, json, decode_bits(op_of(out)), op_of(out), &op_of(out)->reference);
}

static bool read_coefficient(struct reader *reader, const cJSON *json, void *out) {
    struct decode_op *op = op_of(out);
    return read_integer(reader, json, 64, op,
                        g_str_equal(json->string, "base") ? &op->base : &op->multiplier);
}

static bool read_bit_width(struct reader *reader, const cJSON *json, void *out) {
    return read_whole(reader, json, 0, decode_bits(op_of(out)), &op_of(out)->bit_width);
}

static bool read_offset(struct reader *reader, const cJSON *json, void *out) {
    struct decode_op *op = op_of(out);
    return read_whole(reader, json, 0, op->kind == DECODE_RUNEND ? UINT64_C(1) << 53 : DECODE_BLOCK - 1,
                      &op->offset);
}

static bool read_exponent(struct reader *reader, const cJSON *json, void *out) {
    struct decode_op *op = op_of(out);
    return read_whole(reader, json, 0, decode_bits(op) == 32 ? 10 : 18,
                      *json->string == 'e' ? &op->e : &op->f);
}

static bool read_patch_index(struct reader *reader, const cJSON *json, void *out) {
    const struct reading *reading = out;
    struct decode_patches *patches = &reading->op->patches;
    uint64_t *index = &patches->indices[patches->count];
    if (!read_whole(reader, json, 0, MOST_VALUES, index))
        return false;
    if (*index >= reading->plan->count)
        return refuse(reader, "invalid_value",
                      "patch index %" PRIu64 " is past the plan's %" PRIu64 " values", *index,
                      reading->plan->count);
    return !patches->count++ || index[-1] < *index ||
           refuse(reader, "invalid_value", "patch indices must ascend, but %" PRIu64 " follows %" PRIu64,
                  *index, index[-1]);
}

static bool read_patch_indices(struct reader *reader, const cJSON *json, void *out) {
    if (!expect_array(reader, json, 0, INT_MAX))
        return false;
    op_of(out)->patches.indices = ARENA_NEW(reader->arena, uint64_t, cJSON_GetArraySize(json));
    return read_children(reader, json, read_patch_index, out, 0);
}

static bool read_patch_values(struct reader *reader, const cJSON *json, void *out) {
    struct decode_patches *patches = &op_of(out)->patches;
    size_t size = decode_bits(op_of(out)) / 8;
    const uint8_t *bytes = read_bytes(reader, json, patches->count * size, "the indices");
    patches->values = ARENA_NEW(reader->arena, uint64_t, patches->count);
    for (size_t i = 0; bytes && i < patches->count; i++)
        memcpy(&patches->values[i], bytes + i * size, size);
    return bytes;
}

static bool read_patches(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"indices", read_patch_indices, 0, true}, {"values_hex", read_later, 0, true}, {0}};
    return read_fields(reader, json, fields, out) &&
           read_member(reader, json, "values_hex", read_patch_values, out);
}

static read_function read_nested;

#define OP_FIELDS(...)                                                          \
    (const struct field[]) {                                                    \
        {"op", read_later, 0, true}, {"type", read_later, 0, true}, __VA_ARGS__ \
    }

static const struct {
    const char *name;
    enum { INTEGERS, FLOATS, EITHER } gives;
    const struct field *fields;
} op_rows[] = {
    [DECODE_BITUNPACK] = {"bitunpack", INTEGERS,
                          OP_FIELDS({"bit_width", read_bit_width, 0, true}, {"offset", read_offset, 0, false},
                                    {"patches", read_patches, 0, false}, {0})},
    [DECODE_LOAD] = {"load", EITHER, OP_FIELDS({0})},
    [DECODE_SEQUENCE] = {"sequence", INTEGERS,
                         OP_FIELDS({"base", read_coefficient, 0, true},
                                   {"multiplier", read_coefficient, 0, true}, {0})},
    [DECODE_RUNEND] = {"runend", EITHER,
                       OP_FIELDS({"ends", read_nested, 0, true}, {"values", read_nested, 0, true},
                                 {"offset", read_offset, 0, false}, {0})},
    [DECODE_FOR] = {"for", INTEGERS, OP_FIELDS({"reference", read_reference, 0, true}, {0})},
    [DECODE_ZIGZAG] = {"zigzag", INTEGERS, OP_FIELDS({0})},
    [DECODE_ALP] = {"alp", FLOATS,
                    OP_FIELDS({"e", read_exponent, 0, true}, {"f", read_exponent, 0, true},
                              {"patches", read_patches, 0, false}, {0})},
    [DECODE_DICT] = {"dict", EITHER, OP_FIELDS({"values", read_nested, 0, true}, {0})},
};

static bool read_op_name(struct reader *reader, const cJSON *json, void *out) {
    const struct reading *reading = out;
    int index = 0;
    if (!READ_CHOICE(reader, json, "operation", op_rows, &index))
        return false;
    reading->op->kind = index;
    return (index < DECODE_FOR) == (reading->op == reading->plan->ops) ||
           refuse(reader, "invalid_value",
                  "a plan has one source (bitunpack, load, sequence or runend), which comes first");
}

static bool read_op_type(struct reader *reader, const cJSON *json, void *out) {
    struct decode_op *op = op_of(out);
    const char *name = op_rows[op->kind].name;
    if (!read_type(reader, json, &op->type))
        return false;
    if (op_rows[op->kind].gives == (scalar_is_float(op->type->scalar) ? INTEGERS : FLOATS))
        return refuse(reader, "invalid_value", "%s cannot give %s", name, op->type->name);
    return op->kind < DECODE_FOR ||
           (!scalar_is_float(op[-1].type->scalar) &&
            (op->kind == DECODE_DICT || decode_bits(op - 1) <= decode_bits(op))) ||
           refuse(reader, "invalid_value", "%s of type %s cannot take the %s before it", name, op->type->name,
                  op[-1].type->name);
}

static bool check_tables(struct reader *reader, const struct decode_op *op) {
    if (op->values && memcmp(&op->values->type->scalar, &op->type->scalar, sizeof op->type->scalar) != 0)
        return refuse(reader, "invalid_value", "its type is %s, but its `values` are %s", op->type->name,
                      op->values->type->name);
    if (op->ends && scalar_is_float(op->ends->type->scalar))
        return refuse(reader, "invalid_value", "its `ends` must be integers");
    return !op->ends || !op->values || op->ends->count == op->values->count ||
           refuse(reader, "invalid_value", "it has %" PRIu64 " `ends` but %" PRIu64 " `values`",
                  op->ends->count, op->values->count);
}

static bool read_op(struct reader *reader, const cJSON *json, void *out) {
    struct reading *reading = out;
    struct decode_op *op = reading->op = &reading->plan->ops[reading->plan->op_count++];
    if (++reading->totals->ops > DECODE_MOST_OPS)
        return refuse(reader, "invalid_value", "a kernel's plans have at most %d operations in all",
                      DECODE_MOST_OPS);
    if (!json_member(json, "op") || !json_member(json, "type"))
        return refuse(reader, "missing_field", "expected an object with \"op\" and \"type\"");
    return read_member(reader, json, "op", read_op_name, out) &&
           read_member(reader, json, "type", read_op_type, out) &&
           read_fields(reader, json, op_rows[op->kind].fields, out) && check_tables(reader, op);
}

static bool read_ops(struct reader *reader, const cJSON *json, void *out) {
    struct decode_plan *plan = ((struct reading *)out)->plan;
    if (!expect_array(reader, json, 1, DECODE_MOST_OPS))
        return false;
    plan->ops = ARENA_NEW(reader->arena, struct decode_op, cJSON_GetArraySize(json));
    return read_children(reader, json, read_op, out, 0);
}

static bool read_count(struct reader *reader, const cJSON *json, void *out) {
    const struct reading *reading = out;
    bool nested = reading->plan != &reading->spec->plan;
    if (!read_whole(reader, json, nested, MOST_VALUES, &reading->plan->count))
        return false;
    reading->totals->nested_values += nested ? reading->plan->count : 0;
    return reading->totals->nested_values * sizeof(uint64_t) <= (uint64_t)reader->limits->global_bytes ||
           refuse_over_limit(reader, "the size of the nested plans, at 8 bytes a value,", "global_bytes",
                             reader->limits->global_bytes);
}

static bool read_plan_type(struct reader *reader, const cJSON *json, void *out) {
    struct decode_plan *plan = ((struct reading *)out)->plan;
    const struct decode_type *last = plan->ops[plan->op_count - 1].type;
    return read_type(reader, json, &plan->type) &&
           ((plan->type->scalar.kind == last->scalar.kind && plan->type->scalar.bits >= last->scalar.bits) ||
            refuse(reader, "invalid_value", "the last operation gives %s, which does not widen to %s",
                   last->name, plan->type->name));
}

static bool read_packed(struct reader *reader, const cJSON *json, void *out) {
    struct decode_plan *plan = ((struct reading *)out)->plan;
    plan->packed = read_bytes(reader, json, decode_packed_bytes(plan, plan->count), "the source and `count`");
    return plan->packed;
}

static bool read_dispatch(struct reader *reader, const cJSON *json, void *out) {
    static const char *const names[] = {"fused", "dynamic"};
    int index = 0;
    bool known = READ_CHOICE(reader, json, "dispatch", names, &index);
    ((struct reading *)out)->spec->dynamic = index;
    return known;
}

static bool read_sink(struct reader *reader, const cJSON *json, void *out) {
    int index = 0;
    if (!READ_CHOICE(reader, json, "sink", decode_sink_names, &index))
        return false;
    ((struct reading *)out)->spec->sink = index;
    return true;
}

/* A nested plan has all but the first three. */
static const struct field plan_fields[] = {
    {"kind", read_later, 0, true},        {"dispatch", read_dispatch, 0, false},
    {"sink", read_sink, 0, false},        {"type", read_later, 0, true},
    {"count", read_count, 0, true},       {"ops", read_later, 0, true},
    {"packed_hex", read_later, 0, false}, {0},
};

static bool read_plan(struct reader *reader, const cJSON *json, const struct field *fields,
                      struct reading reading) {
    reading.plan->path = arena_printf(reader->arena, "%s", reader->path->str);
    return read_fields(reader, json, fields, &reading) &&
           read_member(reader, json, "ops", read_ops, &reading) &&
           read_member(reader, json, "type", read_plan_type, &reading) &&
           read_member(reader, json, "packed_hex", read_packed, &reading);
}

static bool read_nested(struct reader *reader, const cJSON *json, void *out) {
    const struct reading *outer = out;
    struct decode_plan *plan = ARENA_NEW(reader->arena, struct decode_plan, 1);
    *(g_str_equal(json->string, "ends") ? &outer->op->ends : &outer->op->values) = plan;
    return read_plan(reader, json, plan_fields + 3, (struct reading){outer->spec, outer->totals, plan, NULL});
}

bool read_decode(struct reader *reader, const cJSON *json, void *out) {
    struct decode_spec *spec = ARENA_NEW(reader->arena, struct decode_spec, 1);
    struct totals totals = {0};
    ((struct kernel_spec *)out)->details = spec;
    return read_plan(reader, json, plan_fields, (struct reading){spec, &totals, &spec->plan, NULL});
}
