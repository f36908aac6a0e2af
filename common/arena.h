/* An arena owns many allocations that end together. Memory comes zeroed; running out aborts. */
#pragma once

#include <glib.h>

struct arena;

struct arena *arena_new(void);
void arena_free(struct arena *arena);

void *arena_alloc(struct arena *arena, size_t count, size_t size) G_GNUC_MALLOC
    __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Calls release(object) when the arena is freed, latest first. Returns the object. */
void *arena_adopt(struct arena *arena, void *object, GDestroyNotify release);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
