/* Vector instructions on floats. 16-bit sources arrive as f32 and results are rounded afterwards, which for
 * one addition, multiplication, division or root is the same as rounding once. */
#include "worker/target/amdgpu/emulator/division.h"
#include "worker/target/amdgpu/emulator/vector.h"

/* Truncates and saturates; a NaN gives 0. */
INLINED int32_t to_i32(float x) {
    float safe = x > -0x1p31F ? x : -0x1p31F;
    return isnan(x) ? 0 : x >= 0x1p31F ? INT32_MAX : (int32_t)(safe < 0x1p31F ? safe : 0);
}

INLINED uint32_t to_u32(float x) {
    return x >= 0x1p32F ? UINT32_MAX : (uint32_t)((x > 0) & (x < 0x1p32F) ? x : 0);
}

INLINED double saturated(double x, double least, double most) {
    return x > most ? most : x >= least ? x : x < least ? least : 0;
}

INLINED int32_t rounded_down(float x, double bias) {
    return isnan(x) ? (signbit(x) ? INT32_MIN : INT32_MAX)
                    : (int32_t)saturated(floor(x + bias), INT32_MIN, INT32_MAX);
}

INLINED uint32_t half_toward_zero(float x) {
    uint32_t half = to_half(x);
    return half - (fabsf(from_half(half)) > fabsf(x));
}

/* The bit that v_cmp_class tests, for a float with so many bits of exponent and fraction. */
INLINED uint32_t class_of(uint64_t bits, unsigned exponent, unsigned fraction) {
    uint64_t size = bits & low_ones(exponent + fraction), infinite = low_ones(exponent) << fraction;
    uint32_t rank = (size > 0) + (size > low_ones(fraction)) + (size == infinite);
    uint32_t of_number = bits > size ? 5 - rank : 6 + rank;
    return size > infinite ? (uint32_t)(size >> (fraction - 1) & 1) : of_number;
}

INLINED float median(float a, float b, float c) {
    float low = lesser_f32(a, b);
    return isnan(a) | isnan(b) | isnan(c) ? lesser_f32(low, c)
                                          : greater_f32(low, lesser_f32(greater_f32(a, b), c));
}

/* IEEE 754-2019's minimum and maximum, in which any NaN wins. */
INLINED float least(float a, float b) {
    return isnan(a) ? quieted_f32(a) : isnan(b) ? quieted_f32(b) : lesser_f32(a, b);
}

INLINED float greatest(float a, float b) {
    return -least(-a, -b);
}

static double fraction_of(double x, double cap) {
    double fraction = x - floor(x);
    return fraction > cap ? cap : fraction;
}

static double mantissa_of(double x) {
    int exponent = 0;
    return frexp(x, &exponent);
}

static int exponent_of(double x) {
    int exponent = 0;
    (void)frexp(x, &exponent);
    return isfinite(x) ? exponent : 0;
}

/* The sine of x + phase turns, exact at each quarter. */
static double sine_of_turns(double x, double phase) {
    double turns = remainder(remainder(x, 1) + phase, 1);
    if (x == 0 && phase == 0)
        return x;
    return sin(2 * M_PI * (fabs(turns) > 0.25 ? copysign(0.5, turns) - turns : turns));
}

static double dot2(float (*widen)(uint32_t), uint32_t a, uint32_t b, float c, uint32_t immediate) {
    double sum = immediate >> (DOT_NEG_LO + 2) & 1 ? -c : c;
    for (unsigned high = 0; high < 2; high++) {
        uint32_t negated = immediate >> (high ? DOT_NEG_HI : DOT_NEG_LO);
        double product =
            (double)widen(dot_half(a, immediate, 0, high)) * widen(dot_half(b, immediate, 1, high));
        sum += (negated ^ negated >> 1) & 1 ? -product : product;
    }
    return sum;
}

/* 2^n where that is a double, which is wide enough to push any f32 out of range. */
INLINED double power_of_two(int32_t n) {
    return as_f64((uint64_t)(CLAMP(n, -400, 400) + 1023) << 52);
}

/* These flush f32 denormals in any mode. */
#define FLUSHING(x, ...) (x = flushed_f32(x), flushed_f32((float)(__VA_ARGS__)))

/* clang-format off */
MEANING(add,            F32, F32, F32, NO,  a + b)
MEANING(add_64,         F64, F64, F64, NO,  a + b)
MEANING(subtract,       F32, F32, F32, NO,  a - b)
MEANING(subtract_rev,   F32, F32, F32, NO,  b - a)
MEANING(multiply,       F32, F32, F32, NO,  a * b)
MEANING(multiply_64,    F64, F64, F64, NO,  a * b)
MEANING(fused,          F32, F32, F32, F32, fmaf(a, b, c))
MEANING(fused_16,       F32, F32, F32, F32, rounded_to_odd((double)a * b + c))
MEANING(fused_64,       F64, F64, F64, F64, fma(a, b, c))
LANE_LOOP(unfused,      F32, F32, F32, F32, FLUSHING(c, flushed_f32(flushed_f32(a) * flushed_f32(b)) + c))
LANE_LOOP(unfused_16,   F32, F32, F32, F32, flushed_half(flushed_half(from_half(to_half(flushed_half(a) * flushed_half(b)))) +
                                                         flushed_half(c)))
LANE_LOOP(multiply_dx9, F32, F32, F32, NO,  a == 0 || b == 0 ? 0 : a * b)
LANE_LOOP(fused_dx9,    F32, F32, F32, F32, a == 0 || b == 0 ? c + 0.0F : fmaf(a, b, c))
MEANING(min,            F32, F32, F32, NO,  lesser_f32(a, b))
MEANING(max,            F32, F32, F32, NO,  greater_f32(a, b))
MEANING(min_64,         F64, F64, F64, NO,  lesser_f64(a, b))
MEANING(max_64,         F64, F64, F64, NO,  greater_f64(a, b))
MEANING(min3,           F32, F32, F32, F32, lesser_f32(lesser_f32(a, b), c))
MEANING(max3,           F32, F32, F32, F32, greater_f32(greater_f32(a, b), c))
LANE_LOOP(min_max,      F32, F32, F32, F32, greater_f32(lesser_f32(a, b), c))
LANE_LOOP(max_min,      F32, F32, F32, F32, lesser_f32(greater_f32(a, b), c))
LANE_LOOP(median3,      F32, F32, F32, F32, median(a, b, c))
LANE_LOOP(minimum3,     F32, F32, F32, F32, least(least(a, b), c))
LANE_LOOP(maximum3,     F32, F32, F32, F32, greatest(greatest(a, b), c))
MEANING(round_down,     F32, F32, NO,  NO,  quieted_f32(floorf(a)))
MEANING(round_up,       F32, F32, NO,  NO,  quieted_f32(ceilf(a)))
MEANING(round_in,       F32, F32, NO,  NO,  quieted_f32(truncf(a)))
MEANING(round_even,     F32, F32, NO,  NO,  quieted_f32(rintf(a)))
MEANING(round_down_64,  F64, F64, NO,  NO,  quieted_f64(floor(a)))
MEANING(round_up_64,    F64, F64, NO,  NO,  quieted_f64(ceil(a)))
MEANING(round_in_64,    F64, F64, NO,  NO,  quieted_f64(trunc(a)))
MEANING(round_even_64,  F64, F64, NO,  NO,  quieted_f64(rint(a)))
LANE_LOOP(fraction_16,  F32, F32, NO,  NO,  (float)fraction_of(a, 1 - 0x1p-11))
LANE_LOOP(fraction_32,  F32, F32, NO,  NO,  (float)fraction_of(a, 1 - 0x1p-24))
LANE_LOOP(fraction_64,  F64, F64, NO,  NO,  fraction_of(a, 1 - 0x1p-53))
LANE_LOOP(mantissa,     F32, F32, NO,  NO,  (float)mantissa_of(a))
LANE_LOOP(mantissa_64,  F64, F64, NO,  NO,  mantissa_of(a))
LANE_LOOP(exponent,     U32, F32, NO,  NO,  exponent_of(a))
LANE_LOOP(exponent_64,  U32, F64, NO,  NO,  exponent_of(a))
MEANING(scale,          F32, F32, I32, NO,  (float)(a * power_of_two(b)))
LANE_LOOP(scale_64,     F64, F64, I32, NO,  ldexp(a, b))
MEANING(reciprocal,     F32, F32, NO,  NO,  FLUSHING(a, 1 / a))
MEANING(reciprocal_64,  F64, F64, NO,  NO,  1 / a)
MEANING(root,           F32, F32, NO,  NO,  FLUSHING(a, sqrtf(a)))
MEANING(root_64,        F64, F64, NO,  NO,  sqrt(a))
MEANING(per_root,       F32, F32, NO,  NO,  FLUSHING(a, 1 / sqrt((double)a)))
MEANING(per_root_64,    F64, F64, NO,  NO,  1 / sqrt(a))
LANE_LOOP(power,        F32, F32, NO,  NO,  FLUSHING(a, exp2((double)a)))
LANE_LOOP(logarithm,    F32, F32, NO,  NO,  FLUSHING(a, log2((double)a)))
LANE_LOOP(sine,         F32, F32, NO,  NO,  (float)sine_of_turns(a, 0))
LANE_LOOP(cosine,       F32, F32, NO,  NO,  (float)sine_of_turns(a, 0.25))
MEANING(div_scale,      F32, F32, F32, F32, div_scale_f32(a, b, c, &flag))
MEANING(div_scale_64,   F64, F64, F64, F64, div_scale_f64(a, b, c, &flag))
MEANING(div_fmas,       F32, F32, F32, F32, div_fmas_f32(a, b, c, in))
MEANING(div_fmas_64,    F64, F64, F64, F64, div_fmas_f64(a, b, c, in))
MEANING(div_fixup,      F32, F32, F32, F32, div_fixup_f32(a, b, c))
MEANING(div_fixup_64,   F64, F64, F64, F64, div_fixup_f64(a, b, c))
MEANING(from_16,        F32, F32, NO,  NO,  quieted_f32(a))
MEANING(from_64,        F32, F64, NO,  NO,  (float)a)
MEANING(from_i32,       F32, I32, NO,  NO,  (float)a)
MEANING(from_u32,       F32, U32, NO,  NO,  (float)a)
MEANING(from_byte_0,    F32, I32, NO,  NO,  (float)(a & 0xff))
MEANING(from_byte_1,    F32, I32, NO,  NO,  (float)(a >> 8 & 0xff))
MEANING(from_byte_2,    F32, I32, NO,  NO,  (float)(a >> 16 & 0xff))
MEANING(from_byte_3,    F32, I32, NO,  NO,  (float)(a >> 24 & 0xff))
MEANING(wide_from_32,   F64, F32, NO,  NO,  a)
MEANING(wide_from_i32,  F64, I32, NO,  NO,  a)
MEANING(wide_from_u32,  F64, U32, NO,  NO,  a)
MEANING(as_i32,         U32, F32, NO,  NO,  to_i32(a))
MEANING(as_u32,         U32, F32, NO,  NO,  to_u32(a))
MEANING(wide_as_i32,    U32, F64, NO,  NO,  (int32_t)saturated(a, INT32_MIN, INT32_MAX))
MEANING(wide_as_u32,    U32, F64, NO,  NO,  saturated(a, 0, UINT32_MAX))
LANE_LOOP(as_i16,       U32, F32, NO,  NO,  (int32_t)saturated(a, INT16_MIN, INT16_MAX))
LANE_LOOP(as_u16,       U32, F32, NO,  NO,  saturated(a, 0, UINT16_MAX))
LANE_LOOP(floor_as_i32, U32, F32, NO,  NO,  rounded_down(a, 0))
LANE_LOOP(near_as_i32,  U32, F32, NO,  NO,  rounded_down(a, 0.5))
LANE_LOOP(cut_to_16,    F32, F32, NO,  NO,  from_half(half_toward_zero(a)))
LANE_LOOP(dot2_f16,     F32, U32, U32, F32, (float)dot2(from_half, a, b, c, immediate))
LANE_LOOP(dot2_bf16,    F32, U32, U32, F32, (float)dot2(from_bfloat, a, b, c, immediate))
MEANING(compare,        FLAG, F32, F32, NO, RELATION(a, b) & immediate)
MEANING(compare_64,     FLAG, F64, F64, NO, RELATION(a, b) & immediate)
MEANING(classify_16,    FLAG, U32, U32, NO, b >> class_of(a, 5, 10) & 1)
MEANING(classify_32,    FLAG, U32, U32, NO, b >> class_of(a, 8, 23) & 1)
MEANING(classify_64,    FLAG, U64, U32, NO, b >> class_of(a, 11, 52) & 1)

static const struct vector_row rows[] = {
    {"v_{,dual_}add_f32",                       "f=ff",   add},
    {"v_add_f16",                               "h=hh",   add},
    {"v_pk_add_f16",                            "h=hh",   add, PACKED},
    {"v_pk_add_f32",                            "f=ff",   add, PACKED},
    {"v_add_f64",                               "F=FF",   add_64},
    {"v_{,dual_}sub_f32",                       "f=ff",   subtract},
    {"v_sub_f16",                               "h=hh",   subtract},
    {"v_{,dual_}subrev_f32",                    "f=ff",   subtract_rev},
    {"v_subrev_f16",                            "h=hh",   subtract_rev},
    {"v_{,dual_}mul_f32",                       "f=ff",   multiply},
    {"v_mul_f16",                               "h=hh",   multiply},
    {"v_pk_mul_f16",                            "h=hh",   multiply, PACKED},
    {"v_pk_mul_f32",                            "f=ff",   multiply, PACKED},
    {"v_mul_f64",                               "F=FF",   multiply_64},
    {"v_mul_legacy_f32 v_{,dual_}mul_dx9_zero_f32", "f=ff", multiply_dx9},
    {"v_fma_f32 v_{,dual_}fma{mk,ak}_f32",      "f=fff",  fused},
    {"v_{,dual_}fmac_f32",                      "f=ff+",  fused},
    {"v_pk_fma_f32",                            "f=fff",  fused, PACKED},
    {"v_fma_mix_f32",                           "f=fff",  fused, MIXED},
    {"v_fma_mixlo_f16",                         "h=fff",  fused, MIXED | KEEPS_HALF},
    {"v_fma_mixhi_f16",                         "h=fff",  fused, MIXED | KEEPS_HALF | HIGH_HALF},
    {"v_fma{,mk,ak}_f16",                       "h=hhh",  fused_16, KEEPS_HALF},
    {"v_fma_legacy_f16",                        "h=hhh",  fused_16},
    {"v_fmac_f16",                              "h=hh+",  fused_16},
    {"v_pk_fma_f16",                            "h=hhh",  fused_16, PACKED},
    {"v_pk_fmac_f16",                           "h=hh+",  fused_16, PACKED},
    {"v_fma_f64",                               "F=FFF",  fused_64},
    {"v_fmac_f64",                              "F=FF+",  fused_64},
    {"v_fma_dx9_zero_f32",                      "f=fff",  fused_dx9},
    {"v_fmac_dx9_zero_f32",                     "f=ff+",  fused_dx9},
    {"v_mad{,mk,ak}_f32",                       "f=fff",  unfused},
    {"v_mac_f32",                               "f=ff+",  unfused},
    {"v_mad_f16",                               "h=hhh",  unfused_16, KEEPS_HALF},
    {"v_mad{_legacy,mk,ak}_f16",                "h=hhh",  unfused_16},
    {"v_mac_f16",                               "h=hh+",  unfused_16},

    {"v_{,dual_}min_f32",                       "f=ff",   min},
    {"v_min_f16",                               "h=hh",   min},
    {"v_pk_min_f16",                            "h=hh",   min, PACKED},
    {"v_min_f64",                               "F=FF",   min_64},
    {"v_{,dual_}max_f32",                       "f=ff",   max},
    {"v_max_f16",                               "h=hh",   max},
    {"v_pk_max_f16",                            "h=hh",   max, PACKED},
    {"v_max_f64",                               "F=FF",   max_64},
    {"v_min3_f32",                              "f=fff",  min3},
    {"v_min3_f16",                              "h=hhh",  min3, KEEPS_HALF},
    {"v_max3_f32",                              "f=fff",  max3},
    {"v_max3_f16",                              "h=hhh",  max3, KEEPS_HALF},
    {"v_med3_f32",                              "f=fff",  median3},
    {"v_med3_f16",                              "h=hhh",  median3, KEEPS_HALF},
    {"v_minmax_f32",                            "f=fff",  min_max},
    {"v_minmax_f16",                            "h=hhh",  min_max},
    {"v_maxmin_f32",                            "f=fff",  max_min},
    {"v_maxmin_f16",                            "h=hhh",  max_min},
    {"v_minimum3_f32",                          "f=fff",  minimum3},
    {"v_pk_minimum3_f16",                       "h=hhh",  minimum3, PACKED},
    {"v_maximum3_f32",                          "f=fff",  maximum3},
    {"v_pk_maximum3_f16",                       "h=hhh",  maximum3, PACKED},

    {"v_floor_f16",                             "h=h",    round_down},
    {"v_floor_f32",                             "f=f",    round_down},
    {"v_floor_f64",                             "F=F",    round_down_64},
    {"v_ceil_f16",                              "h=h",    round_up},
    {"v_ceil_f32",                              "f=f",    round_up},
    {"v_ceil_f64",                              "F=F",    round_up_64},
    {"v_trunc_f16",                             "h=h",    round_in},
    {"v_trunc_f32",                             "f=f",    round_in},
    {"v_trunc_f64",                             "F=F",    round_in_64},
    {"v_rndne_f16",                             "h=h",    round_even},
    {"v_rndne_f32",                             "f=f",    round_even},
    {"v_rndne_f64",                             "F=F",    round_even_64},
    {"v_fract_f16",                             "h=h",    fraction_16},
    {"v_fract_f32",                             "f=f",    fraction_32},
    {"v_fract_f64",                             "F=F",    fraction_64},
    {"v_frexp_mant_f16",                        "h=h",    mantissa},
    {"v_frexp_mant_f32",                        "f=f",    mantissa},
    {"v_frexp_mant_f64",                        "F=F",    mantissa_64},
    {"v_frexp_exp_i16_f16",                     "s=h",    exponent},
    {"v_frexp_exp_i32_f32",                     "u=f",    exponent},
    {"v_frexp_exp_i32_f64",                     "u=F",    exponent_64},
    {"v_ldexp_f16",                             "h=hs",   scale},
    {"v_ldexp_f32",                             "f=fu",   scale},
    {"v_ldexp_f64",                             "F=Fu",   scale_64},

    {"v_rcp_f16",                               "h=h",    reciprocal, APPROXIMATE},
    {"v_rcp_{,iflag_}f32",                      "f=f",    reciprocal, APPROXIMATE},
    {"v_rcp_f64",                               "F=F",    reciprocal_64, APPROXIMATE},
    {"v_sqrt_f16",                              "h=h",    root, APPROXIMATE},
    {"v_sqrt_f32",                              "f=f",    root, APPROXIMATE},
    {"v_sqrt_f64",                              "F=F",    root_64, APPROXIMATE},
    {"v_rsq_f16",                               "h=h",    per_root, APPROXIMATE},
    {"v_rsq_f32",                               "f=f",    per_root, APPROXIMATE},
    {"v_rsq_f64",                               "F=F",    per_root_64, APPROXIMATE},
    {"v_exp_f16",                               "h=h",    power, APPROXIMATE},
    {"v_exp_f32",                               "f=f",    power, APPROXIMATE},
    {"v_log_f16",                               "h=h",    logarithm, APPROXIMATE},
    {"v_log_f32",                               "f=f",    logarithm, APPROXIMATE},
    {"v_sin_f16",                               "h=h",    sine, APPROXIMATE},
    {"v_sin_f32",                               "f=f",    sine, APPROXIMATE},
    {"v_cos_f16",                               "h=h",    cosine, APPROXIMATE},
    {"v_cos_f32",                               "f=f",    cosine, APPROXIMATE},
    {"v_dot2_f32_f16",                          "f=ppf",  dot2_f16, DOT | APPROXIMATE},
    {"v_dot2c_f32_f16 v_{,dual_}dot2acc_f32_f16", "f=pp+", dot2_f16, DOT | APPROXIMATE},
    {"v_dot2_f32_bf16",                         "f=qqf",  dot2_bf16, DOT | APPROXIMATE},
    {"v_dot2c_f32_bf16",                        "f=qq+",  dot2_bf16, DOT | APPROXIMATE},

    {"v_div_scale_f32",                         "fm=fff", div_scale},
    {"v_div_scale_f64",                         "Fm=FFF", div_scale_64},
    {"v_div_fmas_f32",                          "f=xxxc", div_fmas},
    {"v_div_fmas_f64",                          "F=XXXc", div_fmas_64},
    {"v_div_fixup_f16",                         "h=hhh",  div_fixup, KEEPS_HALF},
    {"v_div_fixup_legacy_f16",                  "h=hhh",  div_fixup},
    {"v_div_fixup_f32",                         "f=fff",  div_fixup},
    {"v_div_fixup_f64",                         "F=FFF",  div_fixup_64},

    {"v_cvt_f32_f16",                           "f=h",    from_16},
    {"v_cvt_f32_f64",                           "f=F",    from_64},
    {"v_cvt_f32_i32",                           "f=u",    from_i32},
    {"v_cvt_f16_i16",                           "h=s",    from_i32},
    {"v_cvt_f16_u16",                           "h=w",    from_i32},
    {"v_cvt_f32_u32",                           "f=u",    from_u32},
    {"v_cvt_f32_ubyte0",                        "f=u",    from_byte_0},
    {"v_cvt_f32_ubyte1",                        "f=u",    from_byte_1},
    {"v_cvt_f32_ubyte2",                        "f=u",    from_byte_2},
    {"v_cvt_f32_ubyte3",                        "f=u",    from_byte_3},
    {"v_cvt_f64_f32",                           "F=f",    wide_from_32},
    {"v_cvt_f64_i32",                           "F=u",    wide_from_i32},
    {"v_cvt_f64_u32",                           "F=u",    wide_from_u32},
    {"v_cvt_i32_f32",                           "u=f",    as_i32},
    {"v_cvt_u32_f32",                           "u=f",    as_u32},
    {"v_cvt_i32_f64",                           "u=F",    wide_as_i32},
    {"v_cvt_u32_f64",                           "u=F",    wide_as_u32},
    {"v_cvt_i16_f16",                           "s=h",    as_i16},
    {"v_cvt_u16_f16",                           "w=h",    as_u16},
    {"v_cvt_pk_i16_f32",                        "s=ff",   as_i16, PACKS},
    {"v_cvt_pk_u16_f32",                        "w=ff",   as_u16, PACKS},
    {"v_cvt_{flr,floor}_i32_f32",               "u=f",    floor_as_i32},
    {"v_cvt_{rpi,nearest}_i32_f32",             "u=f",    near_as_i32},
    {"v_cvt_pk{,_}rtz_f16_f32",                 "h=ff",   cut_to_16, PACKS},

    {"v_cmp_*_f16",                             "m=hh",   compare},
    {"v_cmp_*_f32",                             "m=ff",   compare},
    {"v_cmp_*_f64",                             "m=FF",   compare_64},
    {"v_cmp_class_f16",                         "m=rw",   classify_16},
    {"v_cmp_class_f32",                         "m=xu",   classify_32},
    {"v_cmp_class_f64",                         "m=Xu",   classify_64},
    {"v_cmpx_*_f16",                            "m=hh",   compare, WRITES_EXEC},
    {"v_cmpx_*_f32",                            "m=ff",   compare, WRITES_EXEC},
    {"v_cmpx_*_f64",                            "m=FF",   compare_64, WRITES_EXEC},
    {"v_cmpx_class_f16",                        "m=rw",   classify_16, WRITES_EXEC},
    {"v_cmpx_class_f32",                        "m=xu",   classify_32, WRITES_EXEC},
    {"v_cmpx_class_f64",                        "m=Xu",   classify_64, WRITES_EXEC},
};
/* clang-format on */

INSTRUCTION_TABLE(amdgpu_float_table, rows, vector_build);
