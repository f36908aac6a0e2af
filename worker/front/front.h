/* A front end turns one kind of kernel IR into LLVM IR. Each kind is one row in front.c. */
#pragma once

#include "worker/target/target.h"

/* For a kind that makes GPU kernels and chooses their launches. It may be the first field of a larger struct.
 */
struct launch_planner {
    /* `scalars` has each parameter's bits, by position. `launch` starts as one work-item. */
    bool (*plan)(const struct launch_planner *planner, const uint64_t *scalars, struct launch *launch,
                 struct problem *problem);
};

/* Both functions are verified and adopted by the target. Their modules belong to the job's arena. */
struct subject {
    LLVMValueRef kernel;
    LLVMValueRef reference;               /* may be the kernel itself, or another function of its module */
    bool separate_reference;              /* false when the kernel is held against itself */
    const struct launch_planner *planner; /* NULL: the request gives any launch */
};

bool front_build(const struct target *target, struct subject *subject, struct problem *problem);
