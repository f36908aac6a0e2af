/* A front end turns one kind of kernel IR into LLVM IR. Each generated kind is one row in front.c. */
#pragma once

#include "worker/target/target.h"

/* For a kind that makes GPU kernels and chooses their launches. It may be the first field of a larger struct.
 */
struct launch_planner {
    /* `scalars` has each parameter's bits, by position. `launch` starts as one work-item. */
    bool (*plan)(const struct launch_planner *planner, const uint64_t *scalars, struct launch *launch,
                 struct problem *problem);
};

/* A fault that a kind found in its kernel without running it. */
struct refutation {
    bool found;
    enum reason reason;
    cJSON *counterexample; /* for the result to take; or NULL */
};

enum { SUBJECT_ROLES = 2 };

/* The functions are verified and adopted by the target. Their modules belong to the job's arena. */
struct subject {
    LLVMValueRef kernel;                  /* what is compiled: after Assay's lowerings, if there are any */
    LLVMValueRef reference;               /* may be `submitted` itself, or another function of its module */
    bool separate_reference;              /* false when the kernel is held against itself */
    const struct launch_planner *planner; /* NULL: the request gives any launch */
    LLVMValueRef submitted;               /* before the lowerings: `kernel` itself if there are none */
    /* The kernel's and the reference's kinds; NULL for `llvm`, and for a reference that is not given. */
    struct generated *generated[SUBJECT_ROLES];
    cJSON *info; /* set by the caller: where kinds add their facts; may be NULL */
    struct refutation refutation;
};

bool front_build(const struct target *target, struct subject *subject, struct problem *problem);

/* The reference to run beside timed code, and its target. One work-item would take minutes over what a grid
 * does in a millisecond, so a generated reference for a GPU kernel is written again, for the host. */
LLVMValueRef front_timed_reference(const struct subject *subject, const struct target **target,
                                   struct problem *problem);

/* For IR that Assay wrote: if it is ill-formed, that is an `error`. */
bool front_verify_own(LLVMModuleRef module, struct problem *problem);
