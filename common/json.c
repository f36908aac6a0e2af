#include "common/json.h"

#include "common/text.h"

#include <math.h>
#include <string.h>

struct parser {
    const char *at, *end;
    size_t values_left;
    struct json_error *error;
};

static cJSON *parse_value(struct parser *parser, int depth);

/* Leaves `at` on the fault. */
static cJSON *fail(struct parser *parser, const char *message) {
    parser->error->message = parser->at == parser->end ? "the text ends too soon" : message;
    return NULL;
}

static bool is_next(const struct parser *parser, const char *word) {
    size_t length = strlen(word);
    return (size_t)(parser->end - parser->at) >= length && memcmp(parser->at, word, length) == 0;
}

/* Names the habit of another language, if that is what comes next. */
static cJSON *fail_unexpected(struct parser *parser, const char *otherwise) {
    static const char not_finite[] = "JSON has no NaN or Infinity; a float's bits are written as \"0x...\"";
    static const struct {
        const char *start, *message;
    } habits[] = {
        {"/", "JSON has no comments"}, {"#", "JSON has no comments"}, {"'", "a string needs double quotes"},
        {"NaN", not_finite},           {"Infinity", not_finite},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++)
        if (is_next(parser, habits[i].start))
            return fail(parser, habits[i].message);
    return fail(parser, otherwise);
}

static char peek(const struct parser *parser) {
    return parser->at < parser->end ? *parser->at : '\0';
}

static bool take(struct parser *parser, const char *word) {
    bool found = is_next(parser, word);
    parser->at += found ? strlen(word) : 0;
    return found;
}

/* Skips up to `most` characters of the set, and says how many. */
static size_t skip(struct parser *parser, const char *set, size_t most) {
    size_t count = 0;
    for (; count < most && peek(parser) && strchr(set, peek(parser)); count++)
        parser->at++;
    return count;
}

static void skip_space(struct parser *parser) {
    skip(parser, " \t\r\n", SIZE_MAX);
}

static bool skip_digits(struct parser *parser) {
    return skip(parser, "0123456789", SIZE_MAX) > 0;
}

/* number = [ "-" ] ( "0" | digits ) [ "." digits ] [ ( "e" | "E" ) [ "+" | "-" ] digits ] */
static cJSON *parse_number(struct parser *parser) {
    const char *start = parser->at;
    take(parser, "-");
    bool sound = take(parser, "0") ? !g_ascii_isdigit(peek(parser)) : skip_digits(parser);
    if (sound && take(parser, "."))
        sound = skip_digits(parser);
    if (sound && skip(parser, "eE", 1)) {
        skip(parser, "+-", 1);
        sound = skip_digits(parser);
    }
    if (!sound)
        return fail_unexpected(parser, "malformed number");
    char *literal = g_strndup(start, parser->at - start);
    cJSON *number = cJSON_CreateNumber(g_ascii_strtod(literal, NULL));
    number->valuestring = literal;
    return number;
}

/* Checks what cJSON lets through, and leaves the unescaping to it. */
static cJSON *parse_string(struct parser *parser) {
    const char *start = parser->at++;
    for (char c; (c = peek(parser)) != '"';) {
        if ((unsigned char)c < ' ')
            return fail(parser, "a line break or control character in a string must be escaped");
        const char *escape = parser->at++;
        if (c != '\\' || skip(parser, "\"\\/bfnrt", 1))
            continue;
        bool null = take(parser, "u0000");
        if (null || !take(parser, "u") || skip(parser, "0123456789abcdefABCDEF", 4) != 4) {
            parser->at = escape;
            return fail(parser, null ? "a string may not hold \\u0000" : "malformed escape");
        }
    }
    cJSON *string = cJSON_ParseWithLength(start, ++parser->at - start);
    if (string)
        return string;
    parser->at = start;
    return fail(parser, "this string holds half of a surrogate pair");
}

struct key {
    const char *text, *at;
};

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const struct key *)a)->text, ((const struct key *)b)->text);
}

/* By a stable sort, since keys can be chosen to collide in a hash table. Returns where one is, or NULL. */
static const char *find_duplicate(GArray *keys) {
    g_array_sort(keys, compare_keys);
    for (guint i = 1; i < keys->len; i++) {
        const struct key *key = &g_array_index(keys, struct key, i);
        if (compare_keys(key - 1, key) == 0)
            return key->at;
    }
    return NULL;
}

/* member = string ":" value */
static cJSON *parse_member(struct parser *parser, GArray *keys, int depth) {
    const char *start = parser->at;
    g_autoptr(cJSON) key =
        peek(parser) == '"' ? parse_string(parser) : fail_unexpected(parser, "expected a quoted key");
    if (!key)
        return NULL;
    skip_space(parser);
    cJSON *value = take(parser, ":") ? parse_value(parser, depth) : fail(parser, "expected ':'");
    if (value) {
        value->string = g_steal_pointer(&key->valuestring);
        g_array_append_vals(keys, &(struct key){value->string, start}, 1);
    }
    return value;
}

static cJSON *parse_container(struct parser *parser, int depth) {
    if (depth > JSON_MOST_DEPTH)
        return fail(parser, "nested more than 200 deep");
    bool is_object = *parser->at++ == '{';
    const char *closer = is_object ? "}" : "]";
    g_autoptr(cJSON) container = is_object ? cJSON_CreateObject() : cJSON_CreateArray();
    skip_space(parser);
    if (take(parser, closer))
        return g_steal_pointer(&container);
    g_autoptr(GArray) keys = is_object ? g_array_new(FALSE, FALSE, sizeof(struct key)) : NULL;
    do {
        skip_space(parser);
        if (is_next(parser, closer))
            return fail(parser, "no comma may follow the last element");
        cJSON *item = is_object ? parse_member(parser, keys, depth) : parse_value(parser, depth);
        if (!item)
            return NULL;
        cJSON_AddItemToArray(container, item);
        skip_space(parser);
    } while (take(parser, ","));
    if (!take(parser, closer))
        return fail_unexpected(parser, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
    const char *duplicate = is_object ? find_duplicate(keys) : NULL;
    if (!duplicate)
        return g_steal_pointer(&container);
    parser->at = duplicate;
    return fail(parser, "duplicate key");
}

static cJSON *parse_value(struct parser *parser, int depth) {
    skip_space(parser);
    if (parser->values_left-- == 0) {
        parser->error->too_many_values = true;
        return fail(parser, "too many values");
    }
    char c = peek(parser);
    if (c == '{' || c == '[')
        return parse_container(parser, depth + 1);
    if (c == '"')
        return parse_string(parser);
    if (c == '-' || g_ascii_isdigit(c))
        return parse_number(parser);
    if (take(parser, "true"))
        return cJSON_CreateTrue();
    if (take(parser, "false"))
        return cJSON_CreateFalse();
    return take(parser, "null") ? cJSON_CreateNull() : fail_unexpected(parser, "expected a value");
}

static cJSON *parse_document(struct parser *parser) {
    const char *invalid = NULL;
    if (!g_utf8_validate_len(parser->at, parser->end - parser->at, &invalid)) {
        parser->at = invalid;
        return fail(parser, "the text is not UTF-8");
    }
    g_autoptr(cJSON) json = parse_value(parser, 0);
    if (!json)
        return NULL;
    skip_space(parser);
    return parser->at == parser->end ? g_steal_pointer(&json) : fail(parser, "more text follows the value");
}

cJSON *json_parse(const char *text, size_t length, size_t most_values, struct json_error *error) {
    *error = (struct json_error){.line = 1, .column = 1};
    struct parser parser = {text, text + length, most_values, error};
    take(&parser, BYTE_ORDER_MARK);
    const char *line = parser.at;
    cJSON *json = parse_document(&parser);
    if (json)
        return json;
    for (const char *end; (end = memchr(line, '\n', parser.at - line)); line = end + 1)
        error->line++;
    error->column += g_utf8_strlen(line, parser.at - line);
    return NULL;
}

static void keep_spellings(cJSON *json) {
    if (cJSON_IsNumber(json) && json->valuestring)
        json->type = (json->type & ~cJSON_Number) | cJSON_Raw;
    for (cJSON *child = json->child; child; child = child->next)
        keep_spellings(child);
}

char *json_print(const cJSON *json) {
    g_autoptr(cJSON) copy = cJSON_Duplicate(json, true);
    keep_spellings(copy);
    return cJSON_PrintUnformatted(copy);
}

GBytes *json_print_bytes(const cJSON *json) {
    char *text = json_print(json);
    return g_bytes_new_take(text, strlen(text));
}

void json_set(cJSON *object, const char *name, cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddItemToObject(object, name, value);
}

bool json_whole_number(const cJSON *json, uint64_t *number) {
    if (!cJSON_IsNumber(json))
        return false;
    if (json->valuestring && g_ascii_string_to_unsigned(json->valuestring, 10, 0, UINT64_MAX, number, NULL))
        return true;
    double value = json->valuedouble; /* such as 1e6 or 4.0 */
    if (value < 0 || value >= 0x1p53 || value != floor(value))
        return false;
    *number = (uint64_t)value;
    return true;
}
