/* Scalar ALU instructions. A meaning works at any width: `bits` is the widest of its operands. */
#include "worker/target/amdgpu/emulator/numbers.h"
#include "worker/target/amdgpu/emulator/syntax.h"

#include <string.h>

enum scalar_effect {
    NO_EFFECT,
    TESTS,       /* scc says whether the result is nonzero */
    SAVES_EXEC,  /* exec is the second source and takes the result; the destination takes the old exec */
    WRITES_EXEC, /* the same, but the destination takes the new exec */
    COMPARES,    /* the meaning gives a relation, and scc says whether the condition includes it */
};

struct scalar_row {
    const char *spellings, *shape;
    scalar_meaning *meaning;
    enum scalar_effect effect;
};

static uint64_t with_carry(uint64_t sum, bool *scc) {
    *scc = sum >> 32;
    return sum;
}

static uint64_t with_overflow(int64_t exact, bool *scc) {
    *scc = exact != (int32_t)exact;
    return exact;
}

static uint64_t extract(uint64_t value, uint64_t where, unsigned bits, bool is_signed) {
    unsigned start = where & (bits - 1), width = MIN(where >> 16 & 0x7f, bits - start);
    if (!width)
        return 0;
    return is_signed ? (uint64_t)sign_extended(value >> start, width) : value >> start & low_ones(width);
}

static uint64_t leading_zeros(uint64_t value, unsigned bits) {
    return value ? __builtin_clzll(value) - (64 - bits) : UINT64_MAX;
}

#define SCALAR(name, ...)                                                                                 \
    static uint64_t name(uint64_t a G_GNUC_UNUSED, uint64_t b G_GNUC_UNUSED, unsigned bits G_GNUC_UNUSED, \
                         bool *scc G_GNUC_UNUSED) {                                                       \
        return __VA_ARGS__;                                                                               \
    }
#define SIGNED(x) sign_extended(x, bits)
#define PLACE(x) ((x) & (bits - 1))

/* clang-format off */
SCALAR(move,           a)
SCALAR(choose,         *scc ? a : b)
SCALAR(add_u,          with_carry(a + b, scc))
SCALAR(add_carry,      with_carry(a + b + *scc, scc))
SCALAR(subtract_u,     with_carry(a - b, scc))
SCALAR(sub_borrow,     with_carry(a - b - *scc, scc))
SCALAR(add_i,          with_overflow(SIGNED(a) + SIGNED(b), scc))
SCALAR(subtract_i,     with_overflow(SIGNED(a) - SIGNED(b), scc))
SCALAR(shl1_add,       with_carry((a << 1) + b, scc))
SCALAR(shl2_add,       with_carry((a << 2) + b, scc))
SCALAR(shl3_add,       with_carry((a << 3) + b, scc))
SCALAR(shl4_add,       with_carry((a << 4) + b, scc))
SCALAR(multiply,       a * b)
SCALAR(mul_hi_u,       a * b >> 32)
SCALAR(mul_hi_i,       SIGNED(a) * SIGNED(b) >> 32)
SCALAR(min_u,          (*scc = a < b) ? a : b)
SCALAR(min_i,          (*scc = SIGNED(a) < SIGNED(b)) ? a : b)
SCALAR(max_u,          (*scc = a >= b) ? a : b)
SCALAR(max_i,          (*scc = SIGNED(a) >= SIGNED(b)) ? a : b)
SCALAR(distance,       SIGNED(a - b) < 0 ? b - a : a - b)
SCALAR(bit_and,        a & b)
SCALAR(bit_or,         a | b)
SCALAR(bit_xor,        a ^ b)
SCALAR(bit_nand,       ~(a & b))
SCALAR(bit_nor,        ~(a | b))
SCALAR(bit_xnor,       ~(a ^ b))
SCALAR(and_not_b,      a & ~b)
SCALAR(and_not_a,      ~a & b)
SCALAR(or_not_b,       a | ~b)
SCALAR(or_not_a,       ~a | b)
SCALAR(shift_left,     a << PLACE(b))
SCALAR(shift_right,    a >> PLACE(b))
SCALAR(shift_signed,   SIGNED(a) >> PLACE(b))
SCALAR(extract_u,      extract(a, b, bits, false))
SCALAR(extract_i,      extract(a, b, bits, true))
SCALAR(field_mask,     low_ones(PLACE(a)) << PLACE(b))
SCALAR(reverse,        ((uint64_t)reversed_bits(a) << 32 | reversed_bits(a >> 32)) >> (64 - bits))
SCALAR(count_ones,     __builtin_popcountll(a))
SCALAR(count_zeros,    bits - __builtin_popcountll(a))
SCALAR(first_one,      __builtin_ffsll(a) - 1)
SCALAR(first_zero,     __builtin_ffsll(~a & low_ones(bits)) - 1)
SCALAR(count_leading,  leading_zeros(a, bits))
SCALAR(count_signs,    leading_zeros(SIGNED(a) ^ SIGNED(a) >> 63, bits))
SCALAR(extend_8,       sign_extended(a, 8))
SCALAR(extend_16,      sign_extended(a, 16))
SCALAR(clear_bit,      b & ~(UINT64_C(1) << PLACE(a)))
SCALAR(set_bit,        b | UINT64_C(1) << PLACE(a))
SCALAR(test_clear,     ~a >> PLACE(b) & 1)
SCALAR(test_set,       a >> PLACE(b) & 1)
SCALAR(pack_ll,        (a & 0xffff) | b << 16)
SCALAR(pack_lh,        (a & 0xffff) | (b & 0xffff0000))
SCALAR(pack_hl,        a >> 16 | b << 16)
SCALAR(pack_hh,        a >> 16 | (b & 0xffff0000))
SCALAR(compare_u,      RELATION(a, b))
SCALAR(compare_i,      RELATION(SIGNED(a), SIGNED(b)))

/* `#` is u for a mnemonic that ends in 32, and U for one that ends in 64. */
static const struct scalar_row rows[] = {
    {"s_mov_b{32,64}",                                   "#=#",  move},
    {"s_movk_i32",                                       "u=k",  move},
    {"s_cselect_b{32,64}",                               "#=##", choose},
    {"s_cmov_b{32,64}",                                  "#=#+", choose},
    {"s_cmovk_i32",                                      "u=k+", choose},
    {"s_add_u32",                                        "u=uu", add_u},
    {"s_addc_u32",                                       "u=uu", add_carry},
    {"s_sub_u32",                                        "u=uu", subtract_u},
    {"s_subb_u32",                                       "u=uu", sub_borrow},
    {"s_add_i32",                                        "u=uu", add_i},
    {"s_addk_i32",                                       "u=k+", add_i},
    {"s_sub_i32",                                        "u=uu", subtract_i},
    {"s_lshl1_add_u32",                                  "u=uu", shl1_add},
    {"s_lshl2_add_u32",                                  "u=uu", shl2_add},
    {"s_lshl3_add_u32",                                  "u=uu", shl3_add},
    {"s_lshl4_add_u32",                                  "u=uu", shl4_add},
    {"s_mul_i32",                                        "u=uu", multiply},
    {"s_mulk_i32",                                       "u=k+", multiply},
    {"s_mul_hi_u32",                                     "u=uu", mul_hi_u},
    {"s_mul_hi_i32",                                     "u=uu", mul_hi_i},
    {"s_min_u32",                                        "u=uu", min_u},
    {"s_min_i32",                                        "u=uu", min_i},
    {"s_max_u32",                                        "u=uu", max_u},
    {"s_max_i32",                                        "u=uu", max_i},
    {"s_abs_i32",                                        "u=u",  distance, TESTS},
    {"s_absdiff_i32",                                    "u=uu", distance, TESTS},
    {"s_and_b{32,64}",                                   "#=##", bit_and, TESTS},
    {"s_or_b{32,64}",                                    "#=##", bit_or, TESTS},
    {"s_xor_b{32,64}",                                   "#=##", bit_xor, TESTS},
    {"s_nand_b{32,64}",                                  "#=##", bit_nand, TESTS},
    {"s_nor_b{32,64}",                                   "#=##", bit_nor, TESTS},
    {"s_xnor_b{32,64}",                                  "#=##", bit_xnor, TESTS},
    {"s_not_b{32,64}",                                   "#=#",  bit_nor, TESTS},
    {"s_and{n2,_not1}_b{32,64}",                         "#=##", and_not_b, TESTS},
    {"s_or{n2,_not1}_b{32,64}",                          "#=##", or_not_b, TESTS},
    {"s_and_saveexec_b{32,64}",                          "#=#",  bit_and, SAVES_EXEC},
    {"s_or_saveexec_b{32,64}",                           "#=#",  bit_or, SAVES_EXEC},
    {"s_xor_saveexec_b{32,64}",                          "#=#",  bit_xor, SAVES_EXEC},
    {"s_nand_saveexec_b{32,64}",                         "#=#",  bit_nand, SAVES_EXEC},
    {"s_nor_saveexec_b{32,64}",                          "#=#",  bit_nor, SAVES_EXEC},
    {"s_xnor_saveexec_b{32,64}",                         "#=#",  bit_xnor, SAVES_EXEC},
    {"s_and{n2,_not1}_saveexec_b{32,64}",                "#=#",  and_not_b, SAVES_EXEC},
    {"s_and{n1,_not0}_saveexec_b{32,64}",                "#=#",  and_not_a, SAVES_EXEC},
    {"s_or{n2,_not1}_saveexec_b{32,64}",                 "#=#",  or_not_b, SAVES_EXEC},
    {"s_or{n1,_not0}_saveexec_b{32,64}",                 "#=#",  or_not_a, SAVES_EXEC},
    {"s_and{n2,_not1}_wrexec_b{32,64}",                  "#=#",  and_not_b, WRITES_EXEC},
    {"s_and{n1,_not0}_wrexec_b{32,64}",                  "#=#",  and_not_a, WRITES_EXEC},
    {"s_lshl_b{32,64}",                                  "#=#u", shift_left, TESTS},
    {"s_lshr_b{32,64}",                                  "#=#u", shift_right, TESTS},
    {"s_ashr_i32",                                       "u=uu", shift_signed, TESTS},
    {"s_ashr_i64",                                       "U=Iu", shift_signed, TESTS},
    {"s_bfe_u{32,64}",                                   "#=#u", extract_u, TESTS},
    {"s_bfe_i32",                                        "u=uu", extract_i, TESTS},
    {"s_bfe_i64",                                        "U=Iu", extract_i, TESTS},
    {"s_bfm_b{32,64}",                                   "#=uu", field_mask},
    {"s_brev_b{32,64}",                                  "#=#",  reverse},
    {"s_bcnt1_i32_b{32,64}",                             "u=#",  count_ones, TESTS},
    {"s_bcnt0_i32_b{32,64}",                             "u=#",  count_zeros, TESTS},
    {"s_{ff1,ctz}_i32_b{32,64}",                         "u=#",  first_one},
    {"s_ff0_i32_b{32,64}",                               "u=#",  first_zero},
    {"s_{flbit_i32_b,clz_i32_u}{32,64}",                 "u=#",  count_leading},
    {"s_{flbit,cls}_i32",                                "u=u",  count_signs},
    {"s_{flbit,cls}_i32_i64",                            "u=I",  count_signs},
    {"s_sext_i32_i8",                                    "u=u",  extend_8},
    {"s_sext_i32_i16",                                   "u=u",  extend_16},
    {"s_bitset0_b{32,64}",                               "#=u+", clear_bit},
    {"s_bitset1_b{32,64}",                               "#=u+", set_bit},
    {"s_bitcmp0_b{32,64}",                               "=#u",  test_clear, TESTS},
    {"s_bitcmp1_b{32,64}",                               "=#u",  test_set, TESTS},
    {"s_pack_ll_b32_b16",                                "u=uu", pack_ll},
    {"s_pack_lh_b32_b16",                                "u=uu", pack_lh},
    {"s_pack_hl_b32_b16",                                "u=uu", pack_hl},
    {"s_pack_hh_b32_b16",                                "u=uu", pack_hh},
    {"s_cmp{,k}_*_u32 s_cmp_*_u64",                      "=##",  compare_u, COMPARES},
    {"s_cmp_*_i32",                                      "=uu",  compare_i, COMPARES},
    {"s_cmpk_*_i32",                                     "=uk",  compare_i, COMPARES},
};
/* clang-format on */

INLINED uint64_t evaluate(struct wave *wave, const struct plain_instruction *plain) {
    return plain->meaning(scalar_read(wave, &plain->sources[0]), scalar_read(wave, &plain->sources[1]),
                          plain->bits, &wave->scc) &
           UINT64_MAX >> (64 - plain->bits);
}

static void run_plain(struct wave *wave, const struct instruction *instruction) {
    scalar_write(wave, &instruction->plain.result, evaluate(wave, &instruction->plain));
}

static void run_testing(struct wave *wave, const struct instruction *instruction) {
    uint64_t value = evaluate(wave, &instruction->plain);
    scalar_write(wave, &instruction->plain.result, value);
    wave->scc = value != 0;
}

static void run_comparison(struct wave *wave, const struct instruction *instruction) {
    wave->scc = evaluate(wave, &instruction->plain) & instruction->plain.immediate;
}

static void run_on_exec(struct wave *wave, const struct instruction *instruction) {
    const struct plain_instruction *plain = &instruction->plain;
    uint64_t old = scalar_read(wave, &plain->sources[1]), value = evaluate(wave, plain);
    wave_set_pair(wave, EXEC, (wave_pair(wave, EXEC) & ~low_ones(plain->bits)) | value);
    scalar_write(wave, &plain->result, plain->immediate == SAVES_EXEC ? old : value);
    wave->scc = value != 0;
}

static void build(struct syntax *syntax, const void *any_row) {
    static instruction_run *const runners[] = {run_plain, run_testing, run_on_exec, run_on_exec,
                                               run_comparison};
    const struct scalar_row *row = any_row;
    struct plain_instruction *plain = &syntax->instruction->plain;
    char shape[8], width = g_str_has_suffix(syntax->mnemonic, "64") ? 'U' : 'u';
    g_strlcpy(shape, row->shape, sizeof shape);
    syntax_plain(syntax, g_strdelimit(shape, "#", width));
    plain->meaning = row->meaning;
    plain->bits = width == 'U' ? 64 : 32;
    plain->immediate = row->effect == COMPARES ? syntax->variant : row->effect;
    if (row->effect == SAVES_EXEC || row->effect == WRITES_EXEC)
        plain->sources[1] = syntax_implied(syntax, EXEC, width);
    syntax->instruction->run = runners[row->effect];
}

INSTRUCTION_TABLE(amdgpu_scalar_table, rows, build);
