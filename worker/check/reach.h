/* What a function leads to, and the constants written in it. */
#pragma once

#include "common/arena.h"

#include <llvm-c/Core.h>

struct reach {
    GPtrArray *functions; /* those with a body */
    GPtrArray *globals;
    GPtrArray *numbers; /* integer and float constants, each once */
    GHashTable *seen;
};

struct reach *reach_new(struct arena *arena);
void reach_add(struct reach *reach, LLVMValueRef function);

/* The largest alignment that `function` and its callees ask of accesses that may go through a parameter. */
unsigned reach_alignment_needed(LLVMValueRef function, unsigned parameter);
