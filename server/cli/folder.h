/* Local files. Each `error`, and each string that is returned, says what went wrong and is for g_free. */
#pragma once

#include "server/manifest.h"

/* The files below a folder. The tree refers to `root`. */
struct tree folder_tree(const char *root);

/* It stops once it has more than `most` bytes. */
GBytes *folder_read_file(const char *path, size_t most, char **error);

/* Makes the file's folder too. */
char *folder_write_file(const char *path, const char *text);

char *folder_make_temporary(char **path);
void folder_remove(const char *path);
