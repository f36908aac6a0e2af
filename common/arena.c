#include "common/arena.h"

#include "common/extent.h"

#include <string.h>

/* With 0, each allocation stands alone, where AddressSanitizer sees its ends. */
#ifndef ARENA_CHUNK_BYTES
#define ARENA_CHUNK_BYTES (32 << 10)
#endif

enum { ALIGNMENT = 16 };

struct adopted {
    void *object;
    GDestroyNotify release;
};

struct arena {
    GArray *adopted;
    char *next;
    size_t left;
};

struct arena *arena_new(void) {
    struct arena *arena = g_new0(struct arena, 1);
    arena->adopted = g_array_new(FALSE, FALSE, sizeof(struct adopted));
    return arena;
}

void arena_free(struct arena *arena) {
    if (!arena)
        return;
    for (guint i = arena->adopted->len; i-- > 0;) {
        struct adopted *entry = &g_array_index(arena->adopted, struct adopted, i);
        entry->release(entry->object);
    }
    g_array_unref(arena->adopted);
    g_free(arena);
}

void *arena_adopt(struct arena *arena, void *object, GDestroyNotify release) {
    struct adopted entry = {object, release};
    g_array_append_val(arena->adopted, entry);
    return object;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes >= ARENA_CHUNK_BYTES / 4)
        return arena_adopt(arena, count && size ? g_malloc0_n(count, size) : g_malloc0(1), g_free);
    bytes = rounded_up(MAX(bytes, 1), ALIGNMENT);
    if (bytes > arena->left) {
        arena->next = arena_adopt(arena, g_malloc0(ARENA_CHUNK_BYTES), g_free);
        arena->left = ARENA_CHUNK_BYTES;
    }
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    void *copy = arena_alloc(arena, 1, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_adopt(arena, text, g_free);
}
