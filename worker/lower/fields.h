/* Arithmetic on every field of a word at once.
 *
 * A carrier is a vector of i32 whose bits are those of a sub-byte vector in memory, and then padding. A
 * carrier never holds poison, and nothing here makes any, so no field can spoil another. */
#pragma once

#include "worker/front/emit.h"

enum { CARRIER_BITS = 32 };

struct fields {
    const struct emitter *e;
    unsigned width; /* 1, 2 or 4 */
};

/* A unary one ignores `b`. */
typedef LLVMValueRef field_operation(struct fields f, LLVMValueRef a, LLVMValueRef b);

/* By the name of LLVM's instruction or intrinsic: "add", "uadd.sat". NULL if there is none. */
field_operation *fields_operation(const char *name);

/* A mask: all ones in each field where the comparison holds, and zeros elsewhere. */
LLVMValueRef fields_compare(struct fields f, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b);

LLVMValueRef fields_select(const struct emitter *e, LLVMValueRef mask, LLVMValueRef a, LLVMValueRef b);

/* Keeps the low `bits` of each field, and fills the rest with zeros or with their sign. */
LLVMValueRef fields_extend(struct fields f, LLVMValueRef a, unsigned bits, bool is_signed);

/* Zero-extends or truncates the first `lanes` fields to a width from 1 to 8. */
LLVMValueRef fields_resize(struct fields f, LLVMValueRef a, unsigned lanes, unsigned width);

/* The first `lanes` fields keep their bits, and the padding becomes `filler`. */
LLVMValueRef fields_pad(struct fields f, LLVMValueRef a, unsigned lanes, uint64_t filler);

/* The first `lanes` fields combined by the operation of that name, as a scalar of their type. */
LLVMValueRef fields_reduce(struct fields f, const char *name, LLVMValueRef a, unsigned lanes);

static inline unsigned carrier_words(unsigned lanes, unsigned width) {
    return (lanes * width + CARRIER_BITS - 1) / CARRIER_BITS;
}

/* Between a carrier and a vector of narrower integers with the same bits. The first pads with zeros. */
LLVMValueRef carrier_from(const struct emitter *e, LLVMValueRef vector);
LLVMValueRef carrier_as(const struct emitter *e, LLVMValueRef carrier, unsigned bits, unsigned lanes);
