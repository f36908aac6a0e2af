/* Strict JSON (RFC 8259) as cJSON trees. cJSON's own parser rounds integers, cuts strings short and
 * accepts much that is not JSON. */
#pragma once

#include <cjson/cJSON.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { JSON_MOST_DEPTH = 200 };

struct json_error {
    const char *message; /* static */
    size_t line, column; /* from 1; the column counts characters */
    bool too_many_values;
};

/* The tree, for cJSON_Delete; or NULL and the error. Every number keeps its spelling in `valuestring`.
 * A leading byte order mark is skipped. A value costs about 100 bytes, so `most_values` bounds memory. */
cJSON *json_parse(const char *text, size_t length, size_t most_values, struct json_error *error);

/* Compact text, for g_free. Numbers from json_parse are spelled as they were read. */
char *json_print(const cJSON *json);
GBytes *json_print_bytes(const cJSON *json);

/* Takes the value, in place of any member of that name. */
void json_set(cJSON *object, const char *name, cJSON *value);

/* False unless this is a whole number from 0 to 2^64 - 1 that is known exactly. */
bool json_whole_number(const cJSON *json, uint64_t *number);

static inline cJSON *json_member(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

/* NULL if the member is missing or no string. */
static inline const char *json_member_text(const cJSON *object, const char *name) {
    return cJSON_GetStringValue(json_member(object, name));
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)
