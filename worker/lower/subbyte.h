/* The sub-byte lowering: vectors of i1, i2 and i4 become field arithmetic on words. */
#pragma once

#include <llvm-c/Types.h>
#include <stdint.h>

/* Rewrites every function in place, and keeps their signatures. What it has no rule for stays as it is, and
 * so do vectors over `most_lanes`, which the oracle then refuses. */
void subbyte_lower(LLVMModuleRef module, int64_t most_lanes);
