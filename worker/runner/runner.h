/* The parts of assay-runner: a program without LLVM or GLib that loads an object and calls it. */
#pragma once

#include "common/extent.h"
#include "worker/runner/protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum { PAGE_BYTES = 4096 };

static inline size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

struct span {
    uint8_t *start;
    size_t size;
};

/* A buffer of the loaded code, and where it lies for the input in progress. */
struct slot {
    struct runner_buffer buffer;
    struct span symbol; /* empty if the object has no such global */
    struct span area;   /* a parameter's pages, between guards */
    struct span place;
};

typedef void entry_function(const void *input, void *output);

struct code {
    entry_function *entry;
    struct span writable;
    uint8_t *initial; /* what `writable` holds before each input */
    struct slot *slots;
    uint32_t slot_count;
    struct code *next;
};

/* memory.c */

/* Zeroed pages with `guard` inaccessible bytes on both sides, never given back. NULL past the cap. */
void *pages_new(size_t size, size_t guard);

/* Always false. */
bool refuse(struct runner_reply *reply, enum refusal_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool refuse_for_memory(struct runner_reply *reply);

/* loader.c */

struct code *code_load(const uint8_t *shared, const struct load_order *order, struct runner_reply *reply);

/* symbols.c */

/* The library function that code may call by this name, or NULL. */
void *symbol_find(const char *name);

/* guard.c */

/* Installs the signal handlers; before confinement. */
bool guard_install(void);
bool guard_make_stack(size_t size);

/* Calls work(context), in which guard_call may be used. A fault ends the work and is returned;
 * for FAULT_ACCESS, with the address. */
struct fault guard_run(void (*work)(void *), void *context, double seconds);

/* Calls the entry on the kernel's stack for `count` inputs, from the shared `current` on. Leaves
 * `current` at the last of them. */
void guard_call(const struct code *code, const struct run_order *order, uint8_t *shared, uint32_t count);

_Noreturn void guard_raise(struct fault fault);

/* buffers.c */

/* Makes room for the largest buffers of the run. */
bool buffers_reserve(struct code *code, const uint32_t *sizes, uint32_t count);

/* Places one input's buffers, and writes their addresses to its record. */
void buffers_set_up(struct code *code, const struct run_order *order, const uint32_t *sizes,
                    const uint8_t *contents, uint64_t *addresses);

/* Raises a fault for a stray write; else copies the buffers back. Returns the next input's contents. */
uint8_t *buffers_collect(const struct code *code, const uint32_t *sizes, uint8_t *contents);

/* Turns the address of a FAULT_ACCESS into a buffer and an offset, if it is near one. */
void buffers_locate(const struct code *code, struct fault *fault);

/* run.c */

void code_run(struct code *code, uint8_t *shared, const struct run_order *order, struct runner_reply *reply);
