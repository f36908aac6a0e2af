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
    LLVMValueRef length;    /* how many are wanted; cut short where the columns end */
    LLVMValueRef lead;      /* how many columns before its diagonals the slot starts */
    LLVMValueRef exists;    /* false if they are padding */
    LLVMValueRef places[2]; /* of the first factors, in the matrix and the vector */
};

/* An input's words from `slot` on. `step` picks a diagonal; it is NULL for other inputs. */
LLVMValueRef slots_read(const struct generated *g, int position, LLVMValueRef step, LLVMValueRef slot);

/* A stretch's `lead`, for the slot whose sum it belongs to. */
LLVMValueRef stretch_lead(const struct generated *g, LLVMValueRef slot);

/* Instead of reading a factor, notes where it lies. */
void stretch_locate(const struct generated *g, struct stretch *stretch, int position, LLVMValueRef step,
                    LLVMValueRef slot);

/* Once both factors are located: `total`, a vector, plus their products. */
LLVMValueRef stretch_add(const struct generated *g, struct stretch *stretch, LLVMValueRef total);

/* The slot in which an element of `out` ends up. */
LLVMValueRef slots_of_output(const struct generated *g, LLVMValueRef index);
