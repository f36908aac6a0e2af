/* Single elements of packed buffers, of any width. */
#pragma once

#include "worker/front/emit.h"

LLVMValueRef element_load(const struct emitter *e, struct scalar_type type, LLVMValueRef base,
                          LLVMValueRef index, unsigned align);

/* Rewrites the bytes that a packed element shares with its neighbours, so no other work-item may touch them.
 */
void element_store(const struct emitter *e, struct scalar_type type, LLVMValueRef base, LLVMValueRef index,
                   unsigned align, LLVMValueRef value);

/* How many elements fill whole bytes. One work-item must write them all, or it would race with another. */
unsigned elements_per_group(struct scalar_type type);

/* Makes the element at `index`. */
typedef LLVMValueRef element_maker(const void *context, LLVMValueRef index);

/* Stores the group that starts at element `first`, as far as it is below `end`, and zeros in the rest of its
 * last byte. `first` is below `end`. */
void elements_store_group(const struct emitter *e, struct scalar_type type, LLVMValueRef base, unsigned align,
                          LLVMValueRef first, LLVMValueRef end, element_maker *make, const void *context);
