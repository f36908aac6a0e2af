/* The four float formats, as bit patterns. A double holds any of their numbers exactly. */
#pragma once

#include "schema/scalar.h"

#include <string.h>

struct float_format {
    int bits, precision, max_exponent;
    uint64_t sign, exponent, mantissa, quiet; /* masks; the quiet bit is the mantissa's highest */
};

extern const struct float_format float_formats[SCALAR_POINTER + 1];

static inline const struct float_format *float_format_of(struct scalar_type type) {
    return &float_formats[type.kind];
}

static inline uint64_t low_bits(unsigned count) {
    return count >= 64 ? ~UINT64_C(0) : (UINT64_C(1) << count) - 1;
}

static inline double as_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float as_float(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static inline uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline bool float_is_nan(const struct float_format *format, uint64_t bits) {
    return (bits & (format->sign - 1)) > format->exponent;
}

/* Whether every value that the unspecified bits allow is a NaN. A NaN whose whole mantissa is
 * unspecified stands for "some NaN", not for infinity too: only arithmetic makes one. */
static inline bool float_is_surely_nan(const struct float_format *format, uint64_t bits, uint64_t unknown) {
    return float_is_nan(format, bits) & !(unknown & format->exponent) &
           (((bits & ~unknown & format->mantissa) != 0) | !(~unknown & format->mantissa));
}

double float_to_double(const struct float_format *format, uint64_t bits);

/* Rounds to nearest, ties to even. Every NaN becomes the quiet one with no payload. */
uint64_t float_from_double(const struct float_format *format, double value);

/* Rounds magnitude * 2^exponent once. Bits lost below `magnitude` must be ORed into its lowest. */
uint64_t float_from_integer(const struct float_format *format, bool negative, uint64_t magnitude,
                            int exponent);

/* The gap between a finite value and the next one further from zero. */
double float_ulp(const struct float_format *format, double value);

double float_largest(const struct float_format *format);
double float_smallest_normal(const struct float_format *format);
