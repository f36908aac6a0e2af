#include "worker/floats.h"

#include <math.h>

#define FORMAT(bits, precision)                                      \
    {bits,                                                           \
     precision,                                                      \
     (1 << (bits - precision - 1)) - 1,                              \
     UINT64_C(1) << (bits - 1),                                      \
     (UINT64_C(1) << (bits - 1)) - (UINT64_C(1) << (precision - 1)), \
     (UINT64_C(1) << (precision - 1)) - 1,                           \
     UINT64_C(1) << (precision - 2)}

const struct float_format float_formats[SCALAR_POINTER + 1] = {
    [SCALAR_HALF] = FORMAT(16, 11),
    [SCALAR_BFLOAT] = FORMAT(16, 8),
    [SCALAR_FLOAT] = FORMAT(32, 24),
    [SCALAR_DOUBLE] = FORMAT(64, 53),
};

static double power_of_two(int exponent) {
    return exponent >= -1022 ? as_double((uint64_t)(exponent + 1023) << 52)
                             : as_double(UINT64_C(1) << (exponent + 1074));
}

double float_to_double(const struct float_format *format, uint64_t bits) {
    if (float_is_nan(format, bits))
        return NAN;
    if (format->bits > 16)
        return format->bits == 64 ? as_double(bits) : as_float(bits);
    int field = (int)((bits & format->exponent) >> (format->precision - 1));
    uint64_t significand = (bits & format->mantissa) | (field ? format->mantissa + 1 : 0);
    double size = (double)significand *
                  power_of_two((field ? field : 1) - format->max_exponent - format->precision + 1);
    if ((bits & format->exponent) == format->exponent)
        size = INFINITY;
    return bits & format->sign ? -size : size;
}

static int exponent_of(const struct float_format *format, double value) {
    int exponent = (int)(double_bits(value) >> 52 & 0x7ff) - 1023, lowest = 1 - format->max_exponent;
    return exponent < lowest ? lowest : exponent;
}

double float_ulp(const struct float_format *format, double value) {
    return power_of_two(exponent_of(format, value) - format->precision + 1);
}

uint64_t float_from_double(const struct float_format *format, double value) {
    if (isnan(value))
        return format->exponent | format->quiet;
    if (format->bits > 16)
        return format->bits == 64 ? double_bits(value) : float_bits((float)value);
    uint64_t sign = signbit(value) ? format->sign : 0;
    int exponent = exponent_of(format, value);
    if (exponent > format->max_exponent)
        return sign | format->exponent;
    /* The hidden bit, and a carry out of the mantissa, add themselves to the exponent field. */
    uint64_t significand = (uint64_t)lrint(fabs(value) / float_ulp(format, value));
    return sign |
           (((uint64_t)(exponent + format->max_exponent - 1) << (format->precision - 1)) + significand);
}

uint64_t float_from_integer(const struct float_format *format, bool negative, uint64_t magnitude,
                            int exponent) {
    /* Rounding to odd on the way through a double keeps the second rounding exact. */
    if (format->bits < 64 && magnitude >> 53)
        magnitude = (magnitude & ~UINT64_C(0x7ff)) | (magnitude & 0x7ff ? 0x800 : 0);
    double size = exponent ? ldexp((double)magnitude, exponent) : (double)magnitude;
    return float_from_double(format, negative ? -size : size);
}

double float_largest(const struct float_format *format) {
    return float_to_double(format, format->exponent - 1);
}

double float_smallest_normal(const struct float_format *format) {
    return power_of_two(1 - format->max_exponent);
}
