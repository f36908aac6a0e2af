#include "worker/process/artifacts.h"

#include <string.h>

GPtrArray *artifacts_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

const char *artifacts_find(const GPtrArray *artifacts, const char *name, size_t *length) {
    for (guint i = 0; artifacts && i < artifacts->len; i++) {
        size_t size = 0, head = strlen(name) + 1;
        const char *bytes = g_bytes_get_data(artifacts->pdata[i], &size);
        if (!g_str_equal(bytes, name))
            continue;
        if (length)
            *length = size - head;
        return bytes + head;
    }
    return NULL;
}

void artifacts_add_text(GPtrArray *artifacts, const char *name, const char *text) {
    g_ptr_array_add(artifacts, g_string_free_to_bytes(
                                   g_string_append(g_string_new_len(name, (gssize)strlen(name) + 1), text)));
}
