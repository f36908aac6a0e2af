#include "common/suggest.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MOST_COMPARED = 64 };

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *known, const char *given) {
    size_t row[MOST_COMPARED + 1], length = strnlen(given, MOST_COMPARED);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*known) != g_ascii_tolower(given[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

char *suggest_name(const char *what, const char *name, const void *table, size_t count, size_t stride) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const char *known = *(const char *const *)((const char *)table + i * stride);
        bool abbreviated = strlen(name) > 2 && g_str_has_prefix(known, name);
        size_t distance = abbreviated ? 1 : edit_distance(known, name);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    g_autofree char *shown = g_utf8_make_valid(name, (gssize)strnlen(name, MOST_COMPARED));
    if (!nearest)
        return g_strdup_printf("unknown %s \"%s\"", what, shown);
    return g_strdup_printf("unknown %s \"%s\"; did you mean \"%s\"?", what, shown, nearest);
}
