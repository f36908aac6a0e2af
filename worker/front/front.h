/* A front end turns one kind of kernel IR into LLVM IR. Each kind is one row in front.c. */
#pragma once

#include "worker/target/target.h"

/* Both functions are verified and adopted by the target. Their modules belong to the job's arena. */
struct subject {
    LLVMValueRef kernel;
    LLVMValueRef reference;  /* may be the kernel itself, or another function of its module */
    bool separate_reference; /* false when the kernel is held against itself */
};

bool front_build(const struct target *target, struct subject *subject, struct problem *problem);
