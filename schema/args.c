/* A request's `args` and `launch`: what a kernel is called with. */
#include "schema/reader.h"

#include <string.h>

enum { MOST_ALIGNMENT = 4096 };

static bool read_bound(struct reader *reader, const cJSON *json, void *out) {
    return read_scalar_value(reader, json, out) &&
           (strcmp(json->valuestring, "poison") != 0 ||
            refuse(reader, "invalid_value", "a bound cannot be poison"));
}

static bool read_range(struct reader *reader, const cJSON *json, void *out) {
    struct arg_spec *arg = out;
    const cJSON *bounds[2] = {0};
    if (!expect_array(reader, json, 2, 2) ||
        !read_children(reader, json, read_bound, bounds, sizeof(cJSON *)))
        return false;
    arg->low = bounds[0];
    arg->high = bounds[1];
    bool reversed = cJSON_IsNumber(arg->low) && cJSON_IsNumber(arg->high) &&
                    arg->low->valuedouble > arg->high->valuedouble;
    return !reversed || refuse(reader, "invalid_value", "a range is [LOW, HIGH], and this one is empty");
}

static bool read_values(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 1, INT_MAX) && read_value(reader, json, out);
}

static bool read_multiple(struct reader *reader, const cJSON *json, void *out) {
    return read_whole(reader, json, 1, UINT64_MAX, out);
}

static bool read_type(struct reader *reader, const cJSON *json, void *out) {
    struct arg_spec *arg = out;
    arg->has_type = cJSON_IsString(json) && scalar_from_name(json->valuestring, &arg->type);
    if (!arg->has_type)
        return refuse(reader, "invalid_value", "expected a type: iN, uN, f16, bf16, f32 or f64");
    return arg->type.kind != SCALAR_INT || arg->type.bits <= reader->limits->integer_bits ||
           refuse_over_limit(reader, "the type's width", "integer_bits", reader->limits->integer_bits);
}

static bool read_access(struct reader *reader, const cJSON *json, void *out) {
    static const char *const names[] = {
        [ACCESS_INOUT] = "inout", [ACCESS_IN] = "in", [ACCESS_OUT] = "out", [ACCESS_SCRATCH] = "scratch"};
    struct arg_spec *arg = out;
    int index = 0;
    arg->has_access = READ_CHOICE(reader, json, "access", names, &index);
    arg->access = index;
    return arg->has_access;
}

static bool read_size(struct reader *reader, const cJSON *json, void *out) {
    uint64_t size = 0;
    if (!read_whole(reader, json, 1, INT32_MAX, &size))
        return false;
    *(uint32_t *)out = size;
    return true;
}

static bool read_alignment(struct reader *reader, const cJSON *json, void *out) {
    uint32_t *align = out;
    return (read_size(reader, json, align) && *align <= MOST_ALIGNMENT && !(*align & (*align - 1))) ||
           refuse(reader, "invalid_value", "expected a power of two, at most %d", MOST_ALIGNMENT);
}

static const struct field arg_fields[] = {
    {"range", read_range, 0, false},
    {"multiple_of", read_multiple, offsetof(struct arg_spec, multiple_of), false},
    {"values", read_values, offsetof(struct arg_spec, values), false},
    {"type", read_type, 0, false},
    {"count", read_formula, offsetof(struct arg_spec, count), false},
    {"access", read_access, 0, false},
    {"fill", read_scalar_value, offsetof(struct arg_spec, fill), false},
    {"align", read_alignment, offsetof(struct arg_spec, align), false},
    {0},
};

static bool read_arg(struct reader *reader, const cJSON *json, void *out) {
    struct arg_spec *arg = out;
    arg->key = json->string;
    return read_fields(reader, json, arg_fields, arg);
}

bool read_args(struct reader *reader, const cJSON *json, void *out) {
    struct request *request = out;
    request->arg_count = cJSON_GetArraySize(json);
    request->args = ARENA_NEW(reader->arena, struct arg_spec, request->arg_count);
    return expect_object(reader, json) &&
           read_children(reader, json, read_arg, request->args, sizeof *request->args);
}

/* Into an array of three formulas. */
static bool read_dimensions(struct reader *reader, const cJSON *json, void *out) {
    if (!cJSON_IsArray(json))
        return read_formula(reader, json, out);
    return expect_array(reader, json, 1, 3) &&
           read_children(reader, json, read_formula, out, sizeof(struct formula *));
}

static bool read_mode(struct reader *reader, const cJSON *json, void *out) {
    static const struct {
        const char *name;
        enum launch_mode mode;
    } modes[] = {{"no_loop", LAUNCH_NO_LOOP}, {"big_jump", LAUNCH_BIG_JUMP}};
    int index = 0;
    if (!READ_CHOICE(reader, json, "mode", modes, &index))
        return false;
    *(enum launch_mode *)out = modes[index].mode;
    return true;
}

static const struct field launch_fields[] = {
    {"grid", read_dimensions, offsetof(struct launch_spec, grid), false},
    {"block", read_dimensions, offsetof(struct launch_spec, block), false},
    {"shared_bytes", read_formula, offsetof(struct launch_spec, shared_bytes), false},
    {"mode", read_mode, offsetof(struct launch_spec, mode), false},
    {"num_teams", read_size, offsetof(struct launch_spec, num_teams), false},
    {"thread_limit", read_size, offsetof(struct launch_spec, thread_limit), false},
    {"block_size", read_size, offsetof(struct launch_spec, block_size), false},
    {"compute_units", read_size, offsetof(struct launch_spec, compute_units), false},
    {0},
};

bool read_launch(struct reader *reader, const cJSON *json, void *out) {
    return read_fields(reader, json, launch_fields, out);
}
