#include "worker/runner/runner.h"

#include <stdarg.h>
#include <stdio.h>

void *pages_new(size_t size, size_t guard) {
    size = rounded_up(size ? size : 1, PAGE_BYTES);
    uint8_t *start = mmap(NULL, size + 2 * guard, PROT_NONE, RUNNER_MAP_FLAGS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + guard, size, PROT_READ | PROT_WRITE))
        return NULL;
    return start + guard;
}

bool refuse(struct runner_reply *reply, enum refusal_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reply->message, sizeof reply->message, format, arguments);
    va_end(arguments);
    reply->refusal = kind;
    return false;
}

bool refuse_for_memory(struct runner_reply *reply) {
    return refuse(reply, REFUSED_ERROR,
                  "the runner is out of the memory that the limits buffer_bytes, global_bytes and "
                  "stack_bytes, and any `ulimit -v`, allow");
}
