/* The IR of a one-dimensional GPU kernel, for AMD and NVIDIA alike: who am I, and reductions. */
#pragma once

#include "worker/front/emit.h"
#include "worker/lower/grid.h"

struct teams {
    const struct emitter *emitter;
    const struct target *target;
    const struct grid_rule *rule;
    /* All are i64. A CPU is one team with one thread. */
    LLVMValueRef thread, threads, team, count;
    LLVMValueRef item, items; /* team * threads + thread, and count * threads */
};

/* At the start of a function. `rule` is NULL for one that is no GPU kernel. */
struct teams teams_begin(const struct emitter *e, const struct target *target, const struct grid_rule *rule);

struct combiner {
    LLVMValueRef (*combine)(const struct combiner *combiner, LLVMValueRef a, LLVMValueRef b);
    LLVMValueRef identity; /* a scalar of at most 64 bits */
};

/* Combines every work-item's value: in its wave, then through LDS, then across teams. All work-items must get
 * here. What is written between the two calls runs once, with the total. */
struct reduction {
    LLVMValueRef total;
    struct branch last_team, first_thread;
};

struct reduction teams_reduce(const struct teams *teams, const struct combiner *combiner, LLVMValueRef value);
void teams_reduce_end(const struct teams *teams, struct reduction *reduction);

/* False if the teams' results would be over the global_bytes limit. */
bool teams_can_reduce(const struct target *target, const struct grid_rule *rule, struct problem *problem);
