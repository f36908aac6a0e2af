#include "server/embedded.h"

#include <string.h>

GBytes *embedded_read(const char *path) {
    const struct embedded_file *file = embedded_files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    return file->path ? g_bytes_new_static(file->text, file->length) : NULL;
}
