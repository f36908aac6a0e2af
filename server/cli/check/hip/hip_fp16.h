/* HIP's 16-bit floats, as the compiler's own type. Every conversion rounds to nearest. */
#pragma once
#pragma clang system_header

#include "hip_runtime.h"

typedef _Float16 __half, half;
typedef struct alignas(4) __half2 {
    __half x, y;
} half2;

#define ASSAY_HALF __host__ ASSAY_DEVICE
#define ASSAY_CONVERSION(To, name, From, value) \
    ASSAY_HALF To name(From a) {                \
        return value;                           \
    }
ASSAY_CONVERSION(float, __half2float, __half, a)
ASSAY_CONVERSION(__half, __float2half, float, a)
ASSAY_CONVERSION(__half, __float2half_rn, float, a)
ASSAY_CONVERSION(__half, __int2half_rn, int, a)
ASSAY_CONVERSION(__half, __uint2half_rn, unsigned, a)
ASSAY_CONVERSION(__half, __ushort2half_rn, unsigned short, a)
ASSAY_CONVERSION(__half, __ushort_as_half, unsigned short, __builtin_bit_cast(__half, a))
ASSAY_CONVERSION(unsigned short, __half_as_ushort, __half, __builtin_bit_cast(unsigned short, a))
ASSAY_CONVERSION(__half, __hneg, __half, -a)
ASSAY_CONVERSION(__half, __habs, __half, __builtin_elementwise_abs(a))
ASSAY_CONVERSION(__half, __low2half, __half2, a.x)
ASSAY_CONVERSION(__half, __high2half, __half2, a.y)
ASSAY_CONVERSION(float, __low2float, __half2, a.x)
ASSAY_CONVERSION(float, __high2float, __half2, a.y)
ASSAY_CONVERSION(float2, __half22float2, __half2, make_float2(a.x, a.y))

ASSAY_HALF __half2 make_half2(__half x, __half y) {
    return {x, y};
}
ASSAY_HALF __half2 __halves2half2(__half x, __half y) {
    return {x, y};
}
ASSAY_HALF __half2 __floats2half2_rn(float x, float y) {
    return make_half2(x, y);
}
ASSAY_CONVERSION(__half2, __half2half2, __half, make_half2(a, a))
ASSAY_CONVERSION(__half2, __float2half2_rn, float, make_half2(a, a))
ASSAY_CONVERSION(__half2, __float22half2_rn, float2, make_half2(a.x, a.y))

#define ASSAY_HALF_ARITHMETIC(single, pair, op)                    \
    ASSAY_HALF __half single(__half a, __half b) {                 \
        return a op b;                                             \
    }                                                              \
    ASSAY_HALF __half2 pair(__half2 a, __half2 b) {                \
        return {single(a.x, b.x), single(a.y, b.y)};               \
    }                                                              \
    ASSAY_HALF __half2 operator op(__half2 a, __half2 b) {         \
        return pair(a, b);                                         \
    }                                                              \
    ASSAY_HALF __half2 &operator op## = (__half2 & a, __half2 b) { \
        return a = pair(a, b);                                     \
    }
ASSAY_HALF_ARITHMETIC(__hadd, __hadd2, +)
ASSAY_HALF_ARITHMETIC(__hsub, __hsub2, -)
ASSAY_HALF_ARITHMETIC(__hmul, __hmul2, *)
ASSAY_HALF_ARITHMETIC(__hdiv, __h2div, /)

ASSAY_DEVICE __half __hfma(__half a, __half b, __half c) {
    return __builtin_elementwise_fma(a, b, c);
}
ASSAY_DEVICE __half2 __hfma2(__half2 a, __half2 b, __half2 c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
