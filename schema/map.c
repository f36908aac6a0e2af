#include "schema/map.h"

#include <string.h>

static const struct {
    const char *name;
    enum identity identity;
    const char *for_floats; /* the operation that the name stands for there, if it is another */
} reductions[] = {
    {"add", IDENTITY_ZERO, "fadd"},    {"mul", IDENTITY_ONE, "fmul"},
    {"and", IDENTITY_ALL_ONES, NULL},  {"or", IDENTITY_ZERO, NULL},
    {"xor", IDENTITY_ZERO, NULL},      {"umin", IDENTITY_ALL_ONES, NULL},
    {"umax", IDENTITY_ZERO, NULL},     {"smin", IDENTITY_GREATEST, NULL},
    {"smax", IDENTITY_LEAST, NULL},    {"fadd", IDENTITY_ZERO, NULL},
    {"fmul", IDENTITY_ONE, NULL},      {"minimum", IDENTITY_GREATEST, NULL},
    {"maximum", IDENTITY_LEAST, NULL},
};

struct reading {
    struct map_spec *map;
    struct scope *scope;
};

static bool read_input(struct reader *reader, const cJSON *json, void *out) {
    const struct reading *reading = out;
    struct map_input *input = &reading->map->inputs[reading->map->input_count];
    input->name = json->string;
    if (g_strv_contains((const char *const[]){"n", "out", "return", NULL}, input->name))
        return refuse(reader, "invalid_value", "the name \"%s\" is reserved", input->name);
    return read_element_type(reader, json, &input->type) &&
           scope_add_input(reader, reading->scope, input->name, reading->map->input_count++, input->type);
}

static bool read_inputs(struct reader *reader, const cJSON *json, void *out) {
    if (!expect_object(reader, json))
        return false;
    if (!json->child || cJSON_GetArraySize(json) > MAP_MOST_INPUTS)
        return refuse(reader, "invalid_value", "expected 1 to %d inputs", MAP_MOST_INPUTS);
    return read_children(reader, json, read_input, out, 0);
}

static bool read_combine(struct reader *reader, const cJSON *json, void *out) {
    struct map_spec *map = out;
    struct scalar_type type = expression_type(&map->body);
    int index = 0;
    if (!READ_CHOICE(reader, json, "reduction", reductions, &index))
        return false;
    bool renamed = scalar_is_float(type) && reductions[index].for_floats;
    map->combine = operation_named(renamed ? reductions[index].for_floats : reductions[index].name);
    map->identity = reductions[index].identity;
    return (map->combine->takes == TAKES_FLOATS) == scalar_is_float(type) ||
           refuse(reader, "invalid_value", "\"%s\" cannot combine a body of type %s", json->valuestring,
                  element_type_name(reader->arena, type));
}

/* A map has all but the first. */
static const struct field reduce_fields[] = {
    {"op", read_later, 0, true},   {"kind", read_later, 0, true}, {"inputs", read_inputs, 0, true},
    {"let", read_later, 0, false}, {"body", read_later, 0, true}, {0},
};

static bool read_with(struct reader *reader, const cJSON *json, const struct field *fields,
                      struct kernel_spec *kernel) {
    struct reading reading = {ARENA_NEW(reader->arena, struct map_spec, 1), scope_new(reader)};
    const cJSON *combine = json_member(json, "op");
    kernel->details = reading.map;
    return read_fields(reader, json, fields, &reading) &&
           read_expression(reader, json, reading.scope, NULL, &reading.map->body) &&
           (!combine || read_child(reader, combine, 0, read_combine, reading.map));
}

bool read_map(struct reader *reader, const cJSON *json, void *out) {
    return read_with(reader, json, reduce_fields + 1, out);
}

bool read_reduce(struct reader *reader, const cJSON *json, void *out) {
    return read_with(reader, json, reduce_fields, out);
}
