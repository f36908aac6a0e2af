/* Vector instructions on integers and bits. 16-bit sources arrive extended to 32 bits, so most share the
 * meaning of their 32-bit twin. */
#include "worker/target/amdgpu/emulator/vector.h"

INLINED uint32_t u24(uint32_t x) {
    return x & 0xffffff;
}

INLINED int64_t i24(uint32_t x) {
    return signed_field(x, 0, 24);
}

INLINED uint32_t popcount(uint32_t x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* All ones if no bit is set. The exponent of a float finds the top bit, once none is left to round it up. */
INLINED uint32_t leading_zeros(uint32_t x) {
    uint32_t exponent = bits_f32((float)(int32_t)(x & ~(x >> 1))) >> 23;
    return (int32_t)x < 0 ? 0 : x ? 127 + 31 - exponent : UINT32_MAX;
}

INLINED uint32_t signed_extract(uint32_t value, uint32_t start, uint32_t width) {
    uint32_t field = (uint32_t)((int32_t)value >> start) & ((1U << width) - 1), sign = 1U << width >> 1;
    return (field ^ sign) - sign;
}

INLINED uint32_t funnel_right(uint32_t high, uint32_t low, uint32_t count) {
    return low >> count | high << 1 << (31 - count);
}

INLINED uint32_t picked_byte(uint32_t high, uint32_t low, uint32_t selector) {
    uint32_t s = selector & 0xff;
    uint32_t byte = (s & 4 ? high : low) >> (s & 3) * 8,
             sign = -((s & 2 ? high : low) >> (15 + (s & 1) * 16) & 1);
    return (s < 8 ? byte : s < 12 ? sign : s == 12 ? 0 : 0xff) & 0xff;
}

INLINED uint32_t by_truth_table(uint32_t table, uint32_t a, uint32_t b, uint32_t c) {
#define ROW(n) (-(table >> (n) & 1) & ((n) & 4 ? a : ~a) & ((n) & 2 ? b : ~b) & ((n) & 1 ? c : ~c))
    return ROW(0) | ROW(1) | ROW(2) | ROW(3) | ROW(4) | ROW(5) | ROW(6) | ROW(7);
}

INLINED uint32_t distance(uint32_t a, uint32_t b) {
    return MAX(a, b) - MIN(a, b);
}

static uint32_t sum_of_distances(uint32_t a, uint32_t b, unsigned width) {
    uint32_t sum = 0;
    for (unsigned at = 0; at < 32; at += width)
        sum += distance(a >> at & low_ones(width), b >> at & low_ones(width));
    return sum;
}

/* Bits 0 and 1 of `signs` say whether a's and b's elements are signed. */
static int64_t dot(uint32_t a, uint32_t b, unsigned width, unsigned signs) {
    int64_t sum = 0;
    for (unsigned at = 0; at < 32; at += width)
        sum += (signs & 1 ? signed_field(a, at, width) : (int64_t)(a >> at & low_ones(width))) *
               (signs & 2 ? signed_field(b, at, width) : (int64_t)(b >> at & low_ones(width)));
    return sum;
}

static uint32_t picked_pair(uint32_t pair, uint32_t immediate, unsigned source) {
    return dot_half(pair, immediate, source, false) | dot_half(pair, immediate, source, true) << 16;
}

INLINED int64_t within(int64_t value, int64_t least, int64_t most) {
    return CLAMP(value, least, most);
}

#define MEDIAN(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))
#define SHIFTED_PAIR(least, most) \
    (within(a >> (c & 31), least, most) & 0xff) | (within(b >> (c & 31), least, most) & 0xff) << 8
#define DOT_MEANINGS(name, C, least, most, ...)        \
    LANE_LOOP(name, U32, U32, U32, C, c + __VA_ARGS__) \
    LANE_LOOP(name##_saturating, U32, U32, U32, C, within(c + __VA_ARGS__, least, most))
#define DOT2(signs) dot(picked_pair(a, immediate, 0), picked_pair(b, immediate, 1), 16, signs)

/* clang-format off */
MEANING(move,            U32, U32, NO,  NO,  a)
MEANING(move_64,         U64, U64, NO,  NO,  a)
MEANING(choose,          U32, U32, U32, NO,  in ? b : a)
MEANING(add,             U32, U32, U32, NO,  a + b)
MEANING(subtract,        U32, U32, U32, NO,  a - b)
MEANING(subtract_rev,    U32, U32, U32, NO,  b - a)
MEANING(add_carry,       U32, U32, U32, NO,  flag = (a + b < a) | (a + b + in < in), a + b + in)
MEANING(sub_borrow,      U32, U32, U32, NO,  flag = (a < b) | (a - b < in), a - b - in)
MEANING(sub_borrow_rev,  U32, U32, U32, NO,  flag = (b < a) | (b - a < in), b - a - in)
MEANING(add_sat_u32,     U32, U32, U32, NO,  a + MIN(b, ~a))
MEANING(add_sat_u16,     U32, U32, U32, NO,  MIN(a + b, 0xffff))
MEANING(add_sat_i32,     U32, I32, I32, NO,  within((int64_t)a + b, INT32_MIN, INT32_MAX))
MEANING(add_sat_i16,     U32, I32, I32, NO,  CLAMP(a + b, INT16_MIN, INT16_MAX))
MEANING(sub_sat_u,       U32, U32, U32, NO,  a - MIN(a, b))
MEANING(sub_sat_u_rev,   U32, U32, U32, NO,  b - MIN(a, b))
MEANING(sub_sat_i32,     U32, I32, I32, NO,  within((int64_t)a - b, INT32_MIN, INT32_MAX))
MEANING(sub_sat_i16,     U32, I32, I32, NO,  CLAMP(a - b, INT16_MIN, INT16_MAX))
MEANING(add3,            U32, U32, U32, U32, a + b + c)
MEANING(multiply,        U32, U32, U32, NO,  a * b)
MEANING(multiply_add,    U32, U32, U32, U32, a * b + c)
MEANING(mul_hi_u32,      U32, U32, U32, NO,  (uint64_t)a * b >> 32)
MEANING(mul_hi_i32,      U32, I32, I32, NO,  (int64_t)a * b >> 32)
MEANING(mul_u24,         U32, U32, U32, NO,  u24(a) * u24(b))
MEANING(mul_i24,         U32, U32, U32, NO,  i24(a) * i24(b))
MEANING(mul_hi_u24,      U32, U32, U32, NO,  (uint64_t)u24(a) * u24(b) >> 32)
MEANING(mul_hi_i24,      U32, U32, U32, NO,  i24(a) * i24(b) >> 32)
MEANING(mad_u24,         U32, U32, U32, U32, u24(a) * u24(b) + c)
MEANING(mad_i24,         U32, U32, U32, U32, i24(a) * i24(b) + c)
MEANING(mad_u64,         U64, U32, U32, U64, flag = (uint64_t)a * b + c < c, (uint64_t)a * b + c)
MEANING(mad_i64,         U64, I32, I32, U64, flag = ((uint64_t)((int64_t)a * b) + c < c) ^ ((int64_t)a * b < 0) ^ c >> 63,
                                             (uint64_t)((int64_t)a * b) + c)
MEANING(bit_and,         U32, U32, U32, NO,  a & b)
MEANING(bit_or,          U32, U32, U32, NO,  a | b)
MEANING(bit_xor,         U32, U32, U32, NO,  a ^ b)
MEANING(bit_xnor,        U32, U32, U32, NO,  ~(a ^ b))
MEANING(bit_not,         U32, U32, NO,  NO,  ~a)
MEANING(or3,             U32, U32, U32, U32, a | b | c)
MEANING(xor3,            U32, U32, U32, U32, a ^ b ^ c)
MEANING(and_or,          U32, U32, U32, U32, (a & b) | c)
MEANING(xor_add,         U32, U32, U32, U32, (a ^ b) + c)
MEANING(bitop3,          U32, U32, U32, U32, by_truth_table(immediate, a, b, c))
MEANING(shl_16,          U32, U32, U32, NO,  b << (a & 15))
MEANING(shl_32,          U32, U32, U32, NO,  b << (a & 31))
MEANING(shl_64,          U64, U32, U64, NO,  b << (a & 63))
MEANING(lshr_32,         U32, U32, U32, NO,  b >> (a & 31))
MEANING(lshr_64,         U64, U32, U64, NO,  b >> (a & 63))
MEANING(shr_16,          U32, U32, I32, NO,  b >> (a & 15))
MEANING(ashr_32,         U32, U32, I32, NO,  b >> (a & 31))
MEANING(ashr_64,         U64, U32, I64, NO,  b >> (a & 63))
MEANING(shl_add,         U32, U32, U32, U32, (a << (b & 31)) + c)
MEANING(shl_add_64,      U64, U64, U32, U64, (a << (b & 7)) + c)
MEANING(add_shl,         U32, U32, U32, U32, (a + b) << (c & 31))
MEANING(shl_or,          U32, U32, U32, U32, a << (b & 31) | c)
MEANING(extract_u,       U32, U32, U32, U32, a >> (b & 31) & ((1U << (c & 31)) - 1))
MEANING(extract_i,       U32, U32, U32, U32, signed_extract(a, b & 31, c & 31))
MEANING(insert,          U32, U32, U32, U32, (a & b) | (~a & c))
MEANING(field_mask,      U32, U32, U32, NO,  ((1U << (a & 31)) - 1) << (b & 31))
MEANING(align_bit,       U32, U32, U32, U32, funnel_right(a, b, c & 31))
MEANING(align_byte,      U32, U32, U32, U32, funnel_right(a, b, (c & 3) * 8))
MEANING(permute,         U32, U32, U32, U32, picked_byte(a, b, c) | picked_byte(a, b, c >> 8) << 8 |
                                             picked_byte(a, b, c >> 16) << 16 | picked_byte(a, b, c >> 24) << 24)
MEANING(reverse,         U32, U32, NO,  NO,  reversed_bits(a))
MEANING(count_bits,      U32, U32, U32, NO,  popcount(a) + b)
MEANING(count_leading,   U32, U32, NO,  NO,  leading_zeros(a))
MEANING(count_signs,     U32, I32, NO,  NO,  leading_zeros(a ^ a >> 31))
MEANING(count_trailing,  U32, U32, NO,  NO,  a ? 31 - leading_zeros(a & -a) : UINT32_MAX)
MEANING(count_below_lo,  U32, U32, U32, NO,  popcount(a & (block ? UINT32_MAX : lane_bits[i] - 1)) + b)
MEANING(count_below_hi,  U32, U32, U32, NO,  popcount(a & (block ? lane_bits[i] - 1 : 0)) + b)
MEANING(min_u,           U32, U32, U32, NO,  MIN(a, b))
MEANING(min_i,           U32, I32, I32, NO,  MIN(a, b))
MEANING(max_u,           U32, U32, U32, NO,  MAX(a, b))
MEANING(max_i,           U32, I32, I32, NO,  MAX(a, b))
MEANING(min3_u,          U32, U32, U32, U32, MIN(MIN(a, b), c))
MEANING(min3_i,          U32, I32, I32, I32, MIN(MIN(a, b), c))
MEANING(max3_u,          U32, U32, U32, U32, MAX(MAX(a, b), c))
MEANING(max3_i,          U32, I32, I32, I32, MAX(MAX(a, b), c))
MEANING(median_u,        U32, U32, U32, U32, MEDIAN(a, b, c))
MEANING(median_i,        U32, I32, I32, I32, MEDIAN(a, b, c))
MEANING(min_max_u,       U32, U32, U32, U32, MAX(MIN(a, b), c))
MEANING(min_max_i,       U32, I32, I32, I32, MAX(MIN(a, b), c))
MEANING(max_min_u,       U32, U32, U32, U32, MIN(MAX(a, b), c))
MEANING(max_min_i,       U32, I32, I32, I32, MIN(MAX(a, b), c))
MEANING(compare_u,       FLAG, U32, U32, NO, RELATION(a, b) & immediate)
MEANING(compare_i,       FLAG, I32, I32, NO, RELATION(a, b) & immediate)
MEANING(compare_u64,     FLAG, U64, U64, NO, RELATION(a, b) & immediate)
MEANING(compare_i64,     FLAG, I64, I64, NO, RELATION(a, b) & immediate)
LANE_LOOP(narrow_u16,    U32, U32, NO,  NO,  MIN(a, 0xffff))
LANE_LOOP(narrow_i16,    U32, I32, NO,  NO,  within(a, INT16_MIN, INT16_MAX))
LANE_LOOP(narrow_pair,   U32, U32, NO,  NO,  within((int16_t)a, 0, 255) | within((int16_t)(a >> 16), 0, 255) << 8)
LANE_LOOP(shift_pack_i8, U32, I32, I32, U32, SHIFTED_PAIR(INT8_MIN, INT8_MAX))
LANE_LOOP(shift_pack_u8, U32, I32, I32, U32, SHIFTED_PAIR(0, UINT8_MAX))
LANE_LOOP(sad_8,         U32, U32, U32, U32, sum_of_distances(a, b, 8) + c)
LANE_LOOP(sad_16,        U32, U32, U32, U32, sum_of_distances(a, b, 16) + c)
LANE_LOOP(sad_32,        U32, U32, U32, U32, distance(a, b) + c)
DOT_MEANINGS(dot2_u,     U32, 0, UINT32_MAX,        DOT2(0))
DOT_MEANINGS(dot2_i,     I32, INT32_MIN, INT32_MAX, DOT2(3))
DOT_MEANINGS(dot4_u,     U32, 0, UINT32_MAX,        dot(a, b, 8, 0))
DOT_MEANINGS(dot4_i,     I32, INT32_MIN, INT32_MAX, dot(a, b, 8, 3))
DOT_MEANINGS(dot4_iu,    I32, INT32_MIN, INT32_MAX, dot(a, b, 8, immediate >> DOT_NEG_LO))
DOT_MEANINGS(dot8_u,     U32, 0, UINT32_MAX,        dot(a, b, 4, 0))
DOT_MEANINGS(dot8_i,     I32, INT32_MIN, INT32_MAX, dot(a, b, 4, 3))
DOT_MEANINGS(dot8_iu,    I32, INT32_MIN, INT32_MAX, dot(a, b, 4, immediate >> DOT_NEG_LO))

static const struct vector_row rows[] = {
    {"v_{,dual_}mov_b32 v_accvgpr_{read,write,mov}_b32", "x=x", move},
    {"v_mov_b16",                               "r=r",    move},
    {"v_mov_b64",                               "U=U",    move_64},
    {"v_pk_mov_b32",                            "u=uu",   move, PACKED | PACKS},
    {"v_pack_b32_f16",                          "r=rr",   move, PACKS},
    {"v_swap_b32",                              "u=u",    move, SWAPS},
    {"v_swap_b16",                              "w=w",    move, SWAPS},
    {"v_movrels_b32",                           "u=u",    move, M0_SOURCE},
    {"v_movreld_b32",                           "u=u",    move, M0_RESULT},
    {"v_movrelsd_b32",                          "u=u",    move, M0_SOURCE | M0_RESULT},
    {"v_cvt_u32_u16",                           "u=w",    move},
    {"v_cvt_i32_i16",                           "u=s",    move},
    {"v_cvt_f32_bf16",                          "f=b",    move},
    {"v_cvt_pk_bf16_f32",                       "b=ff",   move, PACKS},
    {"v_cvt_pk_f16_f32",                        "h=ff",   move, PACKS},
    {"v_cvt_f16_f32",                           "h=f",    move},
    {"v_cndmask_b32",                           "x=xxm",  choose},
    {"v_dual_cndmask_b32",                      "x=xxc",  choose},
    {"v_cndmask_b16",                           "r=rrm",  choose},

    {"v_add_{,nc_}u32 v_dual_add_nc_u32",       "u=uu",   add, 0, add_sat_u32},
    {"v_add_{,nc_}i32",                         "u=uu",   add, 0, add_sat_i32},
    {"v_add_{,nc_}u16",                         "w=ww",   add, 0, add_sat_u16},
    {"v_add_{,nc_}i16",                         "s=ss",   add, KEEPS_HALF, add_sat_i16},
    {"v_pk_add_u16",                            "w=ww",   add, PACKED, add_sat_u16},
    {"v_pk_add_i16",                            "s=ss",   add, PACKED, add_sat_i16},
    {"v_sub_{,nc_}u32",                         "u=uu",   subtract, 0, sub_sat_u},
    {"v_sub_{,nc_}i32",                         "u=uu",   subtract, 0, sub_sat_i32},
    {"v_sub_{,nc_}u16",                         "w=ww",   subtract, 0, sub_sat_u},
    {"v_sub_{,nc_}i16",                         "s=ss",   subtract, KEEPS_HALF, sub_sat_i16},
    {"v_pk_sub_u16",                            "w=ww",   subtract, PACKED, sub_sat_u},
    {"v_pk_sub_i16",                            "s=ss",   subtract, PACKED, sub_sat_i16},
    {"v_subrev_{,nc_}u32",                      "u=uu",   subtract_rev, 0, sub_sat_u_rev},
    {"v_subrev_u16",                            "w=ww",   subtract_rev, 0, sub_sat_u_rev},
    {"v_add_co_u32",                            "um=uu",  add_carry},
    {"v_addc_co_u32 v_add_co_ci_u32",           "um=uum", add_carry},
    {"v_sub_co_u32",                            "um=uu",  sub_borrow},
    {"v_subb_co_u32 v_sub_co_ci_u32",           "um=uum", sub_borrow},
    {"v_subrev_co_u32",                         "um=uu",  sub_borrow_rev},
    {"v_subbrev_co_u32 v_subrev_co_ci_u32",     "um=uum", sub_borrow_rev},
    {"v_add3_u32",                              "u=uuu",  add3},

    {"v_mul_lo_u32",                            "u=uu",   multiply},
    {"v_mul_lo_u16",                            "w=ww",   multiply},
    {"v_pk_mul_lo_u16",                         "w=ww",   multiply, PACKED},
    {"v_mad_{u,i}16",                           "w=www",  multiply_add, KEEPS_HALF},
    {"v_mad_legacy_{u,i}16",                    "w=www",  multiply_add},
    {"v_pk_mad_{u,i}16",                        "w=www",  multiply_add, PACKED},
    {"v_mad_u32_u16",                           "u=wwu",  multiply_add},
    {"v_mad_i32_i16",                           "u=ssu",  multiply_add},
    {"v_mul_hi_u32",                            "u=uu",   mul_hi_u32},
    {"v_mul_hi_i32",                            "u=uu",   mul_hi_i32},
    {"v_mul_u32_u24",                           "u=uu",   mul_u24},
    {"v_mul_i32_i24",                           "u=uu",   mul_i24},
    {"v_mul_hi_u32_u24",                        "u=uu",   mul_hi_u24},
    {"v_mul_hi_i32_i24",                        "u=uu",   mul_hi_i24},
    {"v_mad_u32_u24",                           "u=uuu",  mad_u24},
    {"v_mad_i32_i24",                           "u=uuu",  mad_i24},
    {"v_mad_u64_u32",                           "Um=uuU", mad_u64},
    {"v_mad_i64_i32",                           "Um=uuI", mad_i64},

    {"v_{,dual_}and_b32",                       "u=uu",   bit_and},
    {"v_and_b16",                               "w=ww",   bit_and},
    {"v_or_b32",                                "u=uu",   bit_or},
    {"v_or_b16",                                "w=ww",   bit_or},
    {"v_xor_b32",                               "u=uu",   bit_xor},
    {"v_xor_b16",                               "w=ww",   bit_xor},
    {"v_xnor_b32",                              "u=uu",   bit_xnor},
    {"v_not_b32",                               "u=u",    bit_not},
    {"v_not_b16",                               "w=w",    bit_not},
    {"v_or3_b32",                               "u=uuu",  or3},
    {"v_xor3_b32",                              "u=uuu",  xor3},
    {"v_and_or_b32",                            "u=uuu",  and_or},
    {"v_xad_u32",                               "u=uuu",  xor_add},
    {"v_bitop3_b32",                            "u=uuu",  bitop3, TRUTH_TABLE},
    {"v_bitop3_b16",                            "w=www",  bitop3, TRUTH_TABLE | KEEPS_HALF},

    {"v_lshlrev_b16",                           "w=ww",   shl_16},
    {"v_pk_lshlrev_b16",                        "w=ww",   shl_16, PACKED},
    {"v_{,dual_}lshlrev_b32",                   "u=uu",   shl_32},
    {"v_lshlrev_b64",                           "U=uU",   shl_64},
    {"v_lshrrev_b16",                           "w=ww",   shr_16},
    {"v_pk_lshrrev_b16",                        "w=ww",   shr_16, PACKED},
    {"v_lshrrev_b32",                           "u=uu",   lshr_32},
    {"v_lshrrev_b64",                           "U=uU",   lshr_64},
    {"v_ashrrev_i16",                           "s=ws",   shr_16},
    {"v_pk_ashrrev_i16",                        "s=ws",   shr_16, PACKED},
    {"v_ashrrev_i32",                           "u=uu",   ashr_32},
    {"v_ashrrev_i64",                           "U=uI",   ashr_64},
    {"v_lshl_add_u32",                          "u=uuu",  shl_add},
    {"v_lshl_add_u64",                          "U=UuU",  shl_add_64},
    {"v_add_lshl_u32",                          "u=uuu",  add_shl},
    {"v_lshl_or_b32",                           "u=uuu",  shl_or},
    {"v_bfe_u32",                               "u=uuu",  extract_u},
    {"v_bfe_i32",                               "u=uuu",  extract_i},
    {"v_bfi_b32",                               "u=uuu",  insert},
    {"v_bfm_b32",                               "u=uu",   field_mask},
    {"v_alignbit_b32",                          "u=uuw",  align_bit},
    {"v_alignbyte_b32",                         "u=uuw",  align_byte},
    {"v_perm_b32",                              "u=uuu",  permute},
    {"v_bfrev_b32",                             "u=u",    reverse},
    {"v_bcnt_u32_b32",                          "u=uu",   count_bits},
    {"v_ffbh_u32 v_clz_i32_u32",                "u=u",    count_leading},
    {"v_ffbh_i32 v_cls_i32",                    "u=u",    count_signs},
    {"v_ffbl_b32 v_ctz_i32_b32",                "u=u",    count_trailing},
    {"v_mbcnt_lo_u32_b32",                      "u=uu",   count_below_lo},
    {"v_mbcnt_hi_u32_b32",                      "u=uu",   count_below_hi},

    {"v_min_u32",                               "u=uu",   min_u},
    {"v_min_u16",                               "w=ww",   min_u},
    {"v_pk_min_u16",                            "w=ww",   min_u, PACKED},
    {"v_min_i32",                               "u=uu",   min_i},
    {"v_min_i16",                               "s=ss",   min_i},
    {"v_pk_min_i16",                            "s=ss",   min_i, PACKED},
    {"v_max_u32",                               "u=uu",   max_u},
    {"v_max_u16",                               "w=ww",   max_u},
    {"v_pk_max_u16",                            "w=ww",   max_u, PACKED},
    {"v_max_i32",                               "u=uu",   max_i},
    {"v_max_i16",                               "s=ss",   max_i},
    {"v_pk_max_i16",                            "s=ss",   max_i, PACKED},
    {"v_min3_u32",                              "u=uuu",  min3_u},
    {"v_min3_u16",                              "w=www",  min3_u, KEEPS_HALF},
    {"v_min3_i32",                              "u=uuu",  min3_i},
    {"v_min3_i16",                              "s=sss",  min3_i, KEEPS_HALF},
    {"v_max3_u32",                              "u=uuu",  max3_u},
    {"v_max3_u16",                              "w=www",  max3_u, KEEPS_HALF},
    {"v_max3_i32",                              "u=uuu",  max3_i},
    {"v_max3_i16",                              "s=sss",  max3_i, KEEPS_HALF},
    {"v_med3_u32",                              "u=uuu",  median_u},
    {"v_med3_u16",                              "w=www",  median_u, KEEPS_HALF},
    {"v_med3_i32",                              "u=uuu",  median_i},
    {"v_med3_i16",                              "s=sss",  median_i, KEEPS_HALF},
    {"v_minmax_u32",                            "u=uuu",  min_max_u},
    {"v_minmax_i32",                            "u=uuu",  min_max_i},
    {"v_maxmin_u32",                            "u=uuu",  max_min_u},
    {"v_maxmin_i32",                            "u=uuu",  max_min_i},

    {"v_cmp_*_u16",                             "m=ww",   compare_u},
    {"v_cmp_*_u32",                             "m=uu",   compare_u},
    {"v_cmp_*_u64",                             "m=UU",   compare_u64},
    {"v_cmp_*_i16",                             "m=ss",   compare_i},
    {"v_cmp_*_i32",                             "m=uu",   compare_i},
    {"v_cmp_*_i64",                             "m=II",   compare_i64},
    {"v_cmpx_*_u16",                            "m=ww",   compare_u, WRITES_EXEC},
    {"v_cmpx_*_u32",                            "m=uu",   compare_u, WRITES_EXEC},
    {"v_cmpx_*_u64",                            "m=UU",   compare_u64, WRITES_EXEC},
    {"v_cmpx_*_i16",                            "m=ss",   compare_i, WRITES_EXEC},
    {"v_cmpx_*_i32",                            "m=uu",   compare_i, WRITES_EXEC},
    {"v_cmpx_*_i64",                            "m=II",   compare_i64, WRITES_EXEC},

    {"v_cvt_pk_u16_u32",                        "w=uu",   narrow_u16, PACKS},
    {"v_cvt_pk_i16_i32",                        "s=uu",   narrow_i16, PACKS},
    {"v_sat_pk_u8_i16",                         "w=u",    narrow_pair},
    {"v_ashr_pk_i8_i32",                        "w=uuu",  shift_pack_i8, KEEPS_HALF},
    {"v_ashr_pk_u8_i32",                        "w=uuu",  shift_pack_u8, KEEPS_HALF},
    {"v_sad_u8",                                "u=uuu",  sad_8},
    {"v_sad_u16",                               "u=uuu",  sad_16},
    {"v_sad_u32",                               "u=uuu",  sad_32},
    {"v_dot2_u32_u16",                          "u=uuu",  dot2_u, DOT, dot2_u_saturating},
    {"v_dot2_i32_i16",                          "u=uuu",  dot2_i, DOT, dot2_i_saturating},
    {"v_dot2c_i32_i16",                         "u=uu+",  dot2_i, DOT},
    {"v_dot4_u32_u8",                           "u=uuu",  dot4_u, 0, dot4_u_saturating},
    {"v_dot4_i32_i8",                           "u=uuu",  dot4_i, 0, dot4_i_saturating},
    {"v_dot4c_i32_i8",                          "u=uu+",  dot4_i},
    {"v_dot4_i32_iu8",                          "u=uuu",  dot4_iu, DOT, dot4_iu_saturating},
    {"v_dot8_u32_u4",                           "u=uuu",  dot8_u, 0, dot8_u_saturating},
    {"v_dot8_i32_i4",                           "u=uuu",  dot8_i, 0, dot8_i_saturating},
    {"v_dot8c_i32_i4",                          "u=uu+",  dot8_i},
    {"v_dot8_i32_iu4",                          "u=uuu",  dot8_iu, DOT, dot8_iu_saturating},
};
/* clang-format on */

INSTRUCTION_TABLE(amdgpu_integer_table, rows, vector_build);
