/* An LLVM type as a flat list of scalars, in the order of a signature's leaves. */
#pragma once

#include "common/arena.h"
#include "schema/limits.h"
#include "schema/scalar.h"
#include "worker/problem.h"

#include <llvm-c/Target.h>

/* Address spaces, as both GPU families number them. On AMD's, pointers into these have 32 bits. */
enum { SPACE_WORKGROUP = 3, SPACE_PRIVATE = 5 };

struct shape_leaf {
    struct scalar_type type;
    uint32_t run;    /* on the first lane of a vector, its lanes; 1 on a scalar; else 0 */
    uint64_t offset; /* in memory, of the scalar or the whole vector, in bytes */
};

struct shape {
    struct shape_leaf *leaves;
    uint32_t count;
};

/* False for a type that Assay does not know, or one past a limit. */
bool shape_of_type(struct arena *arena, LLVMTargetDataRef data, LLVMTypeRef type, const struct limits *limits,
                   struct shape *shape, struct problem *problem);
