/* A job's side of worker/process/cache.h. */
#pragma once

#include "worker/target/target.h"

struct compiled {
    LLVMValueRef optimized;
    struct object optimized_text, assembly, object;
};

/* What compiling the kernel would give, if an earlier job compiled this very `text` of it; else false. */
bool reuse_take(const struct target *target, LLVMValueRef kernel, struct object text,
                const struct signature *signature, struct compiled *compiled);
