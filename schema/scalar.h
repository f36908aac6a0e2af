/* The scalar types that kernels compute with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum scalar_kind { SCALAR_INT, SCALAR_HALF, SCALAR_BFLOAT, SCALAR_FLOAT, SCALAR_DOUBLE, SCALAR_POINTER };

struct scalar_type {
    enum scalar_kind kind;
    uint32_t bits;
};

/* Reads iN, uN (the same type), f16, bf16, f32, f64, and LLVM's half, bfloat, float, double. */
bool scalar_from_name(const char *name, struct scalar_type *type);

static inline bool scalar_is_float(struct scalar_type type) {
    return type.kind != SCALAR_INT && type.kind != SCALAR_POINTER;
}

/* How many 64-bit words hold one value. */
static inline uint32_t scalar_words(struct scalar_type type) {
    return (type.bits + 63) / 64;
}
