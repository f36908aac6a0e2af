/* Help for a misspelt name. */
#pragma once

#include <stddef.h>

/* `unknown WHAT "NAME"; did you mean "NEAREST"?`, for g_free. The known names come from a table of `count`
 * rows, `stride` bytes apart, each of which starts with its name. */
char *suggest_name(const char *what, const char *name, const void *table, size_t count, size_t stride);

#define SUGGEST_NAME(what, name, table) suggest_name(what, name, table, G_N_ELEMENTS(table), sizeof(*(table)))
