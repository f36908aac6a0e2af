#include "schema/limits.h"

#include "common/suggest.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

const struct limits default_limits = {
#define X(name, initial, meaning) .name = (initial),
    ASSAY_LIMITS(X)
#undef X
};

const struct limit_row limit_rows[LIMIT_COUNT] = {
#define X(name, initial, meaning) {#name, meaning, offsetof(struct limits, name)},
    ASSAY_LIMITS(X)
#undef X
};

/* Low enough that a limit in seconds can still be counted in microseconds. */
static const int64_t highest_limit = 1LL << 40;

static bool read_amount(const char *text, int64_t *amount) {
    static const char suffixes[] = "KMG";
    size_t length = strlen(text);
    const char *suffix = length ? strchr(suffixes, text[length - 1]) : NULL;
    int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    g_autofree char *digits = g_strndup(text, length - (suffix != NULL));
    gint64 number = 0;
    if (!g_ascii_string_to_signed(digits, 10, 1, highest_limit >> shift, &number, NULL))
        return false;
    *amount = number << shift;
    return true;
}

char *limits_set(struct limits *limits, const char *setting) {
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    if (g_strv_length(parts) != 2)
        return g_strdup_printf("expected a limit as NAME=VALUE, not \"%s\"", setting);
    const char *name = parts[0], *value = parts[1];
    for (const struct limit_row *row = limit_rows; row < limit_rows + LIMIT_COUNT; row++) {
        if (strcmp(row->name, name) != 0)
            continue;
        if (read_amount(value, (int64_t *)((char *)limits + row->offset)))
            return NULL;
        return g_strdup_printf("limit %s takes a whole number from 1 to 1024G, not \"%s\"", name, value);
    }
    return SUGGEST_NAME("limit", name, limit_rows);
}
