/* Bodies for declared functions, each written as one expression over a lane of its arguments a, b and c:
 *
 *     select(lt(a, 0), neg(a), llvm.sqrt(a))
 *
 * A number takes the type of its neighbours. An operation is a primitive of expression.c, an intrinsic (where
 * `?` stands for s or u), or another definition of library.c. */
#pragma once

#include "worker/target/gpu/adopt.h"

struct definition {
    const char *names; /* parted by spaces */
    /* A letter for the result, then one for each parameter: f the same float, i an integer, n either,
     * p a pointer, v nothing. All but the last two may be vectors. NULL for a part of other definitions. */
    const char *types;
    const char *expression;
    /* Exact ones are the same for the oracle and the back end. For the others the oracle sees the C library's
     * function, and the expression is one way to come within its bound, for float or also for double. */
    enum { EXACT, FOR_FLOAT, FOR_DOUBLE } accuracy;
};

/* The first row of that name that fits the function's type; any type will do if it is NULL. */
const struct definition *definition_find(const struct definition *rows, const char *name,
                                         LLVMValueRef function);

/* The C library's functions and their parts, then a row without names. */
extern const struct definition gpu_library[];

/* Makes the declaration an internal function that is always inlined. A vector's lanes are worked one by one,
 * and added up if the result is a scalar. `is_signed` is for its integers. */
void expression_define(const struct gpu_dialect *dialect, LLVMValueRef function, const char *expression,
                       bool is_signed);

static inline LLVMTypeRef element_of(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

static inline LLVMTypeRef result_of(LLVMValueRef function) {
    return LLVMGetReturnType(LLVMGlobalGetValueType(function));
}

static inline bool is_float_type(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
}
