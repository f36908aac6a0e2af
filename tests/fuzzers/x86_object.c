/* An input is an object file for the runner's loader. None of its code is run. */
#include "tests/fuzzers/fuzzer.h"
#include "worker/runner/runner.h"

#include <glib.h>
#include <string.h>

enum { MOST_MAPPINGS = 4, MOST_MAPPED_BYTES = 4 << 20 };

static struct span mappings[MOST_MAPPINGS];
static size_t mapping_count;

/* The linker sends the loader's calls here, since the runner itself never gives pages back. */
void *real_pages_new(size_t size, size_t guard) __asm__("__real_pages_new");
void *tracked_pages_new(size_t size, size_t guard) __asm__("__wrap_pages_new");

void *tracked_pages_new(size_t size, size_t guard) {
    guard = MAX(guard, PAGE_BYTES);
    uint8_t *pages = size <= MOST_MAPPED_BYTES ? real_pages_new(size, guard) : NULL;
    g_assert(mapping_count < MOST_MAPPINGS);
    if (pages)
        mappings[mapping_count++] = (struct span){pages - guard, MAX(size, 1) + 2 * guard};
    return pages;
}

void *symbol_find(const char *name) {
    return g_str_has_prefix(name, "mem") ? (void *)memcpy : NULL;
}

struct message {
    struct runner_buffer buffer;
    char symbol[8];
    uint8_t object[];
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    g_autofree struct message *message = g_malloc(sizeof *message + length);
    *message = (struct message){{.symbol = offsetof(struct message, symbol)}, "total"};
    memcpy(message->object, bytes, length);
    struct load_order order = {offsetof(struct message, object), length, .buffer_count = 1};
    struct runner_reply reply = {0};
    const struct code *code = code_load((const uint8_t *)message, &order, &reply);
    g_assert(code ? code->entry && !reply.refusal : reply.refusal && *reply.message);
    if (code) {
        accepted_inputs++;
        /* The runner writes each input there. */
        struct span global = code->slots->symbol;
        if (global.size)
            memset(global.start, 0, global.size);
    }
    for (; mapping_count; mapping_count--)
        munmap(mappings[mapping_count - 1].start, mappings[mapping_count - 1].size);
    return INPUT_KEPT;
}
