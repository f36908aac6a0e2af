/* The three instructions around LLVM's IEEE division. These rules follow hardware, where AMD's manuals'
 * pseudo-code does not. Both widths are worked in doubles, which hold every f32 exactly. */
#pragma once

#include "worker/target/amdgpu/emulator/numbers.h"

#include <stdlib.h>

struct division_rules {
    int apart;      /* exponents this far apart need scaling */
    int big, tiny;  /* a denominator and a numerator that need it, by raw exponent */
    int bias, lost; /* exponents more than `lost` apart give zero */
    double scale, least_normal;
};

static const struct division_rules rules_f32 = {96, 253, 24, 127, 150, 0x1p64, 0x1p-126};
static const struct division_rules rules_f64 = {768, 2045, 53, 1023, 1075, 0x1p128, 0x1p-1022};

INLINED int exponent_f32(float x) {
    return (int)(bits_f32(x) >> 23 & 0xff);
}

INLINED int exponent_f64(double x) {
    return (int)(bits_f64(x) >> 52 & 0x7ff);
}

/* The power of `scale` that v_div_scale applies to an operand: -1, 0 or 1. */
INLINED int scaling_of(const struct division_rules *rules, int is_denominator, int denominator,
                       int numerator) {
    int gap = numerator - denominator, tiny = numerator <= rules->tiny ? 1 : 0;
    int sinks = gap <= -rules->apart ? 1 : 0, power = sinks * (1 - is_denominator) + (1 - sinks) * tiny;
    power = denominator >= rules->big ? sinks * (1 - is_denominator) - 1 : power;
    power = denominator == 0 ? 1 : power;
    return gap >= rules->apart ? is_denominator : power;
}

/* (a * b + c) * scale, so narrowly rounded (to odd) that it can be rounded again to either width. */
static inline __float128 exactly_scaled(double a, double b, double c, double scale) {
    __float128 product = (__float128)a * b, sum = product + c, taken = sum - product;
    __float128 error = (product - (sum - taken)) + (c - taken);
    union {
        __float128 number;
        unsigned __int128 bits;
    } odd = {sum};
    if (error > 0 || error < 0)
        odd.bits = (odd.bits - ((error > 0) != (sum > 0))) | 1;
    return odd.number * scale;
}

#define DIVISION_STEPS(T, Type, fused, with_sign)                                                      \
    INLINED Type div_scale_##T(Type x, Type denominator, Type numerator, uint32_t *flag) {             \
        int below = exponent_##T(denominator), above = exponent_##T(numerator);                        \
        int power = scaling_of(&rules_##T, bits_##T(x) == bits_##T(denominator), below, above);        \
        __auto_type step = bits_##T((Type)rules_##T.scale) - bits_##T(1);                              \
        Type factor = as_##T(bits_##T(1) + power * step);                                              \
        *flag = abs(above - below) >= rules_##T.apart;                                                 \
        return (denominator == 0) | (numerator == 0) ? -(Type)NAN : x * factor;                        \
    }                                                                                                  \
    INLINED Type div_fmas_##T(Type a, Type b, Type c, bool scaled) {                                   \
        Type sum = fused(a, b, c);                                                                     \
        if (!scaled)                                                                                   \
            return sum;                                                                                \
        double scale = exponent_##T(c) > rules_##T.bias ? rules_##T.scale : 1 / rules_##T.scale;       \
        bool rounds_once = isnormal(sum) && fabs(sum * scale) > rules_##T.least_normal;                \
        return rounds_once || isnan(sum) ? (Type)(sum * scale) : (Type)exactly_scaled(a, b, c, scale); \
    }                                                                                                  \
    INLINED Type div_fixup_##T(Type quotient, Type denominator, Type numerator) {                      \
        Type below = with_sign(denominator, 1), above = with_sign(numerator, 1);                       \
        Type size = exponent_##T(quotient) > 2 * rules_##T.bias ? (Type)INFINITY : quotient;           \
        size = exponent_##T(below) - exponent_##T(above) > rules_##T.lost ? 0 : size;                  \
        size = (above == 0) | (below == (Type)INFINITY) ? 0 : size;                                    \
        size = (below == 0) | (above == (Type)INFINITY) ? (Type)INFINITY : size;                       \
        Type result = with_sign(size, as_##T(bits_##T(denominator) ^ bits_##T(numerator)));            \
        result = (above == below) & ((above == 0) | (above == (Type)INFINITY)) ? -(Type)NAN : result;  \
        return isnan(numerator)     ? quieted_##T(numerator)                                           \
               : isnan(denominator) ? quieted_##T(denominator)                                         \
                                    : result;                                                          \
    }
DIVISION_STEPS(f32, float, fmaf, copysignf)
DIVISION_STEPS(f64, double, fma, copysign)
