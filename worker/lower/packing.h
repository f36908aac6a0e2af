/* Between a vector's lanes and a carrier's fields. Neither way bitcasts a vector of i2 or i4, since that is
 * what lets the optimiser turn field arithmetic back into lanes. */
#pragma once

#include "worker/lower/fields.h"

/* A vector as fields. Only an i1 may lie in a wider field, which it then fills: that is a mask. */
struct packed {
    LLVMValueRef carrier;
    unsigned lanes;
    unsigned bits;  /* of a lane */
    unsigned width; /* of a field */
};

/* Truncates the lanes of an integer vector to 1, 2 or 4 bits. A poison lane becomes some value. */
struct packed packed_from_lanes(const struct emitter *e, LLVMValueRef vector, unsigned bits);

/* The lanes, truncated or extended to `bits`. */
LLVMValueRef packed_to_lanes(const struct emitter *e, struct packed packed, unsigned bits, bool is_signed);

/* The carrier with fields of another width. That of an i1 stays a mask. */
LLVMValueRef packed_with_width(const struct emitter *e, struct packed packed, unsigned width);

/* The same bits as any other integer, float or vector of them has, and back. */
struct packed packed_from_bits(const struct emitter *e, LLVMValueRef value, unsigned lanes, unsigned bits);
LLVMValueRef packed_to_bits(const struct emitter *e, struct packed packed, LLVMTypeRef type);
