/* llvm-reduce, confined, with the supervisor as its test of what is interesting. */
#pragma once

#include "worker/process/task.h"

#define TOOL_NAME "llvm-reduce-" G_STRINGIFY(ASSAY_LLVM)

struct tool_order {
    const char *program, *source;
    bool thorough; /* also with the steps whose cost grows with the square of the size */
    int64_t deadline;
    bool (*is_interesting)(const char *candidate, void *data);
    void *data;
};

/* False if it was stopped, by the deadline or by cancelling, or if it failed. It leaves nothing behind. */
bool tool_run(struct task *task, const struct tool_order *order);
