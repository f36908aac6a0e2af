/* The search for the smallest kernel that fails as a request did. */
#pragma once

#include "worker/reduce/attempt.h"

struct reduction {
    struct attempt *smallest;
    int instructions_before;
    bool finished;
};

/* `failure` is the target's result, at stage optimizer or codegen. The caller frees `smallest`. */
bool search_smallest(struct task *task, const struct request *request, const char *target,
                     const cJSON *failure, int64_t deadline, struct reduction *reduction,
                     struct problem *problem);
