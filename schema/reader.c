#include "schema/reader.h"

#include "common/suggest.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool refuse(struct reader *reader, const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_adopt(reader->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    *reader->refusal =
        (struct refusal){400, code, message, arena_printf(reader->arena, "%s", reader->path->str)};
    return false;
}

bool refuse_over_limit(struct reader *reader, const char *what, const char *limit_name, int64_t limit) {
    refuse(reader, "limit_exceeded", "%s is over the limit %s (%" PRId64 ")", what, limit_name, limit);
    reader->refusal->status = 413;
    return false;
}

bool read_document(struct arena *arena, const char *text, size_t length, const struct limits *limits,
                   struct refusal *refusal, read_function *read, void *out) {
    g_autoptr(GString) path = g_string_new("");
    struct reader reader = {arena, limits, refusal, path};
    if (length > (size_t)limits->body_bytes)
        return refuse_over_limit(&reader, "the text", "body_bytes", limits->body_bytes);
    struct json_error error;
    cJSON *json = json_parse(text, length, limits->json_values, &error);
    if (error.too_many_values)
        return refuse_over_limit(&reader, "the number of values", "json_values", limits->json_values);
    if (!json)
        return refuse(&reader, "malformed_json", "line %zu, column %zu: %s", error.line, error.column,
                      error.message);
    return read(&reader, arena_adopt(arena, json, (GDestroyNotify)cJSON_Delete), out);
}

/* RFC 6901. */
static void enter_member(struct reader *reader, const char *name) {
    g_string_append_c(reader->path, '/');
    for (; *name; name++)
        if (*name == '~' || *name == '/')
            g_string_append(reader->path, *name == '~' ? "~0" : "~1");
        else
            g_string_append_c(reader->path, *name);
}

bool read_child(struct reader *reader, const cJSON *child, int index, read_function *read, void *out) {
    size_t length = reader->path->len;
    if (child->string)
        enter_member(reader, child->string);
    else
        g_string_append_printf(reader->path, "/%d", index);
    bool sound = read(reader, child, out);
    g_string_truncate(reader->path, length);
    return sound;
}

bool read_children(struct reader *reader, const cJSON *json, read_function *read, void *out, size_t stride) {
    int index = 0;
    for (const cJSON *child = json->child; child; child = child->next, index++)
        if (!read_child(reader, child, index, read, out ? (char *)out + index * stride : NULL))
            return false;
    return true;
}

bool read_fields(struct reader *reader, const cJSON *json, const struct field *fields, void *out) {
    if (!expect_object(reader, json))
        return false;
    for (const cJSON *member = json->child; member; member = member->next) {
        const struct field *field = fields;
        while (field->name && strcmp(field->name, member->string) != 0)
            field++;
        if (!field->name) {
            g_autofree char *help =
                suggest_name("field", member->string, fields, field - fields, sizeof *field);
            enter_member(reader, member->string);
            return refuse(reader, "unknown_field", "%s", help);
        }
        if (!read_child(reader, member, 0, field->read, (char *)out + field->offset))
            return false;
    }
    for (const struct field *field = fields; field->name; field++)
        if (field->required && !json_member(json, field->name)) {
            enter_member(reader, field->name);
            return refuse(reader, "missing_field", "\"%s\" is required", field->name);
        }
    return true;
}

bool expect_object(struct reader *reader, const cJSON *json) {
    return cJSON_IsObject(json) || refuse(reader, "invalid_value", "expected an object");
}

bool expect_array(struct reader *reader, const cJSON *json, int least, int most) {
    if (!cJSON_IsArray(json))
        return refuse(reader, "invalid_value", "expected an array");
    int count = cJSON_GetArraySize(json);
    if (count >= least && count <= most)
        return true;
    return refuse(reader, "invalid_value", "this array has %d elements, and takes at %s %d", count,
                  count < least ? "least" : "most", count < least ? least : most);
}

bool read_whole(struct reader *reader, const cJSON *json, uint64_t least, uint64_t most, uint64_t *out) {
    return (json_whole_number(json, out) && *out >= least && *out <= most) ||
           refuse(reader, "invalid_value", "expected a whole number from %" PRIu64 " to %" PRIu64 "%s", least,
                  most, cJSON_IsString(json) ? ", without quotes" : "");
}

bool read_choice(struct reader *reader, const cJSON *json, const char *what, const void *table, size_t count,
                 size_t stride, int *index) {
    const char *name = "";
    if (!read_text(reader, json, &name))
        return false;
    for (*index = 0; (size_t)*index < count; ++*index)
        if (strcmp(name, *(const char *const *)((const char *)table + *index * stride)) == 0)
            return true;
    g_autofree char *help = suggest_name(what, name, table, count, stride);
    return refuse(reader, "invalid_value", "%s", help);
}

bool read_text(struct reader *reader, const cJSON *json, void *out) {
    if (!cJSON_IsString(json))
        return refuse(reader, "invalid_value", "expected a string");
    *(const char **)out = json->valuestring;
    return true;
}

bool read_flag(struct reader *reader, const cJSON *json, void *out) {
    *(bool *)out = cJSON_IsTrue(json);
    return cJSON_IsBool(json) || refuse(reader, "invalid_value", "expected true or false");
}

bool read_amount(struct reader *reader, const cJSON *json, void *out) {
    *(double *)out = json->valuedouble;
    return (cJSON_IsNumber(json) && isfinite(json->valuedouble) && json->valuedouble >= 0) ||
           refuse(reader, "invalid_value", "expected a finite number, 0 or more");
}

bool read_formula(struct reader *reader, const cJSON *json, void *out) {
    const char *text = cJSON_GetStringValue(json), *message = NULL;
    uint64_t number = 0;
    if (json_whole_number(json, &number))
        text = arena_printf(reader->arena, "%" PRIu64, number);
    if (!text)
        return refuse(reader, "invalid_value", "expected a whole number, or a formula such as \"2*n\"");
    const struct formula *formula = formula_parse(reader->arena, text, &message);
    *(const struct formula **)out = formula;
    return formula || refuse(reader, "invalid_value", "%s", message);
}
