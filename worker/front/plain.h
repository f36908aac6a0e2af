/* Single elements of buffers, for the plain functions. These share nothing with worker/lower/. */
#pragma once

#include "worker/front/generated.h"

LLVMValueRef plain_load(const struct emitter *e, const struct generated_parameter *buffer,
                        LLVMValueRef index);

/* The other bits of a packed element's bytes stay as they are, even if it is poison. */
void plain_store(const struct emitter *e, const struct generated_parameter *buffer, LLVMValueRef index,
                 LLVMValueRef value);
