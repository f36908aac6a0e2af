/* Files that are built into the program; server/build.mk lists them. */
#pragma once

#include <glib.h>

struct embedded_file {
    const char *path; /* from the repository's root */
    size_t length;
    const char *text;
};

/* Sorted by path. The last row has none. */
extern const struct embedded_file embedded_files[];

/* NULL if there is no such file. */
GBytes *embedded_read(const char *path);
