/* Arithmetic that scalar, vector and atomic instructions share. Written without branches, to vectorise. */
#pragma once

#include "worker/target/amdgpu/emulator/lanes.h"

#include <math.h>

/* A comparison's condition is the set of these that satisfy it. */
enum { RELATION_LESS = 1, RELATION_EQUAL = 2, RELATION_GREATER = 4, RELATION_UNORDERED = 8 };
#define RELATION(a, b)               \
    ((a) < (b)    ? RELATION_LESS    \
     : (a) == (b) ? RELATION_EQUAL   \
     : (a) > (b)  ? RELATION_GREATER \
                  : RELATION_UNORDERED)

INLINED uint64_t low_ones(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* `bits` is 1 to 64. */
INLINED int64_t sign_extended(uint64_t value, unsigned bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

INLINED int32_t signed_field(uint32_t value, unsigned start, unsigned width) {
    return (int32_t)(value << (32 - start - width)) >> (32 - width);
}

INLINED uint32_t reversed_bits(uint32_t x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(x);
}

/* Keeps a signalling NaN signalling. */
INLINED float from_half(uint32_t half) {
    uint32_t size = half & 0x7fff;
    uint32_t wide = size < 0x400 ? bits_f32((float)(int32_t)size * 0x1p-24F)
                                 : (size << 13) + (size >= 0x7c00 ? 224U << 23 : 112U << 23);
    return as_f32(wide | (half & 0x8000) << 16);
}

INLINED uint32_t to_half(float value) {
    uint32_t size = bits_f32(value) & INT32_MAX;
    uint32_t normal = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    uint32_t denormal = bits_f32(as_f32(size) + 0.5F) - bits_f32(0.5F);
    uint32_t finite = size < 0x38800000 ? denormal : MIN(normal, 0x7c00);
    return (size > 0x7f800000 ? 0x7e00 | (size >> 13 & 0x3ff) : finite) | (bits_f32(value) >> 16 & 0x8000);
}

INLINED float from_bfloat(uint32_t bits) {
    return as_f32(bits << 16);
}

INLINED uint32_t to_bfloat(float value) {
    uint32_t bits = bits_f32(value);
    return (isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* Narrows so that rounding again, to a 16-bit float, is as good as rounding once. */
INLINED float rounded_to_odd(double value) {
    float near = (float)value;
    uint32_t bits = bits_f32(near), overshot = fabs((double)near) > fabs(value) ? 1 : 0;
    return as_f32(islessgreater((double)near, value) ? (bits - overshot) | 1 : bits);
}

/* In IEEE mode a signalling NaN wins a minimum or maximum, a quiet one loses, and -0 is below +0. */
#define FLOAT_HELPERS(T, Type, Bits, SIGN, INFINITE, QUIET)                                  \
    INLINED Type quieted_##T(Type x) {                                                       \
        return as_##T(bits_##T(x) | ((bits_##T(x) & ~(SIGN)) > (INFINITE) ? (QUIET) : 0));   \
    }                                                                                        \
    INLINED Type flushed_##T(Type x) {                                                       \
        return as_##T(bits_##T(x) & (bits_##T(x) & (INFINITE) ? ~(Bits)0 : (SIGN)));         \
    }                                                                                        \
    INLINED Type unless_nan_##T(Type a, Type b, Type ordered) {                              \
        Bits qa = bits_##T(quieted_##T(a)), qb = bits_##T(quieted_##T(b));                   \
        Bits number = isnan(a) ? qb : isnan(b) ? qa : bits_##T(ordered);                     \
        return as_##T(qa != bits_##T(a) ? qa : qb != bits_##T(b) ? qb : number);             \
    }                                                                                        \
    INLINED Type lesser_##T(Type a, Type b) {                                                \
        return unless_nan_##T(a, b, a == b ? as_##T(bits_##T(a) | bits_##T(b)) : MIN(a, b)); \
    }                                                                                        \
    INLINED Type greater_##T(Type a, Type b) {                                               \
        return unless_nan_##T(a, b, a == b ? as_##T(bits_##T(a) & bits_##T(b)) : MAX(a, b)); \
    }
FLOAT_HELPERS(f32, float, uint32_t, 0x80000000U, 0x7f800000U, 0x400000U)
FLOAT_HELPERS(f64, double, uint64_t, UINT64_C(1) << 63, UINT64_C(0x7ff) << 52, UINT64_C(1) << 51)

INLINED float flushed_half(float x) {
    return fabsf(x) < 0x1p-14F ? copysignf(0, x) : x;
}
