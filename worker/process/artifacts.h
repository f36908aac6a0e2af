/* The artifacts of one job process: an array of GBytes, each a name, a NUL, and the contents. */
#pragma once

#include <glib.h>

GPtrArray *artifacts_new(void);

/* The contents, with a NUL after them; NULL if there are none of that name. `length` may be NULL. */
const char *artifacts_find(const GPtrArray *artifacts, const char *name, size_t *length);

void artifacts_add_text(GPtrArray *artifacts, const char *name, const char *text);
