/* For the tuned function: arithmetic on slots, and how buffers are packed into them. */
#pragma once

#include "worker/front/rotate/rotate.h"

/* What a slot is computed in. For residues it has two bits to spare. */
struct scalar_type slots_word(const struct rotate_spec *spec);

/* On words or vectors of them. */
LLVMValueRef slots_apply(const struct generated *g, const struct operation *operation, LLVMValueRef a,
                         LLVMValueRef b);

/* Consecutive products of one slot of a matvec, which take consecutive columns. */
struct stretch {
    LLVMValueRef length; /* the first factor that is read cuts it short where the columns wrap */
    LLVMValueRef mask;   /* and sets this: the lanes that are within it, and no padding */
};

/* An input's words from `slot` on, or those of a stretch. `step` picks a diagonal; it is NULL for other
 * inputs. */
LLVMValueRef slots_read(const struct generated *g, int position, LLVMValueRef step, LLVMValueRef slot,
                        struct stretch *stretch);

/* The slot in which an element of `out` ends up. */
LLVMValueRef slots_of_output(const struct generated *g, LLVMValueRef index);
