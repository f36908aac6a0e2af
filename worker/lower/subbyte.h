/* The sub-byte lowering: vectors of i1, i2 and i4 become field arithmetic on words. */
#pragma once

#include <llvm-c/Types.h>

/* Rewrites every function in place, and keeps their signatures. What it has no rule for stays as it is. */
void subbyte_lower(LLVMModuleRef module);
