/* An expression as LLVM IR, on scalars or on vectors. */
#pragma once

#include "schema/expression.h"
#include "worker/front/emit.h"

/* `inputs` are by their numbers, and each has `lanes` lanes (0: a scalar). */
LLVMValueRef emit_expression(const struct emitter *e, const struct expression *expression,
                             const LLVMValueRef *inputs, unsigned lanes);

/* One operation. `type` is the result's, which only a cast needs. */
LLVMValueRef emit_operation(const struct emitter *e, const struct operation *operation,
                            const LLVMValueRef *operands, LLVMTypeRef type);
