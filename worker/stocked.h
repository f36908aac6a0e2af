/* A job's side of worker/process/stock.h. */
#pragma once

#include "worker/target/target.h"

struct stocked {
    LLVMValueRef optimized;
    struct object assembly, object;
};

/* What compiling the kernel would give, if the stock has the very same IR; else false. */
bool stocked_take(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                  struct stocked *stocked);
