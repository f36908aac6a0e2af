/* The shapes of a VALUE. Whether one fits its parameter is for the worker, which knows the types. */
#include "schema/reader.h"

#include <string.h>

static const char hex_digits[] = "0123456789abcdefABCDEF";

/* Steps over a non-empty run of the set. */
static bool skip(const char **text, const char *set) {
    size_t length = strspn(*text, set);
    *text += length;
    return length > 0;
}

static bool is_numeral(const char *text) {
    if (g_str_has_prefix(text, "0x")) {
        text += 2;
        return skip(&text, hex_digits) && !*text;
    }
    text += *text == '-';
    bool sound = skip(&text, G_CSET_DIGITS);
    if (sound && *text == '.') {
        text++;
        sound = skip(&text, G_CSET_DIGITS);
    }
    if (sound && g_ascii_tolower(*text) == 'e') {
        text += 1 + (text[1] == '+' || text[1] == '-');
        sound = skip(&text, G_CSET_DIGITS);
    }
    return sound && !*text;
}

static bool keep(const cJSON *json, void *out) {
    if (out)
        *(const cJSON **)out = json;
    return true;
}

bool read_scalar_value(struct reader *reader, const cJSON *json, void *out) {
    const char *text = cJSON_GetStringValue(json);
    if (cJSON_IsNumber(json) || (text && (is_numeral(text) || strcmp(text, "poison") == 0)))
        return keep(json, out);
    return refuse(reader, "invalid_value",
                  "expected a number, a decimal string, a \"0x...\" bit pattern or \"poison\"");
}

void hex_to_bytes(const char *hex, size_t size, uint8_t *bytes) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]);
}

bool read_hex(struct reader *reader, const cJSON *json, void *out) {
    const char *text = cJSON_GetStringValue(json);
    if (text && strlen(text) % 2 == 0 && !text[strspn(text, hex_digits)])
        return keep(json, out);
    return refuse(reader, "invalid_value", "expected a string of two hexadecimal digits for each byte");
}

bool read_value(struct reader *reader, const cJSON *json, void *out) {
    static const struct field buffer_fields[] = {{"hex", read_hex, 0, true}, {0}};
    const cJSON *hex = NULL;
    if (cJSON_IsObject(json))
        return read_fields(reader, json, buffer_fields, &hex) && keep(json, out);
    if (cJSON_IsArray(json))
        return read_children(reader, json, read_value, NULL, 0) && keep(json, out);
    return read_scalar_value(reader, json, out);
}

bool read_named_values(struct reader *reader, const cJSON *json, void *out) {
    return expect_object(reader, json) && read_children(reader, json, read_value, NULL, 0) && keep(json, out);
}
