/* One row for each primitive: its meaning on operands a, b, c of w bits (m is w ones), first up to
 * 64 bits and then through GMP. Operands are zero above their width, and results are cut to theirs. */
#include "worker/oracle/routine.h"

#define SA sign_extend(a, w)
#define SB sign_extend(b, w)

static inline uint64_t count_ones(uint64_t x) {
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
    x += x >> 8;
    x += x >> 16;
    return (x + (x >> 32)) & 0x7f;
}

static inline uint64_t reverse_bits(uint64_t x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}

/* Up to 32 bits, a double's quotient truncates to the exact one, and divides in vector registers. */
static inline int64_t small_quotient(int64_t a, int64_t b) {
    return (int64_t)((double)a / (double)(b | (b == 0)));
}

static inline uint64_t unsigned_quotient(uint64_t a, uint64_t b, unsigned w) {
    return w <= 32 ? (uint64_t)small_quotient(a & UINT32_MAX, b & UINT32_MAX) : a / (b | (b == 0));
}

static inline uint64_t signed_quotient(int64_t a, int64_t b, unsigned w) {
    if (w <= 32)
        return small_quotient(a, b);
    return b == -1 ? -(uint64_t)a : (uint64_t)(a / (b | (b == 0)));
}

static inline bool unsigned_product_wraps(uint64_t a, uint64_t b, unsigned w) {
    return w <= 32 ? (a * b) >> w != 0 : ((unsigned __int128)a * b) >> w != 0;
}

static inline bool signed_product_wraps(int64_t a, int64_t b, unsigned w) {
    return w <= 32 ? a * b != sign_extend(a * b, w) : (__int128)a * b != sign_extend((uint64_t)a * b, w);
}

/* The wide forms' signed view of an operand, valid until the next call with the same `which`. */
static mpz_srcptr as_signed(const mpz_t value, uint32_t w, int which) {
    static mpz_t views[2];
    if (!mpz_tstbit(value, w - 1))
        return value;
    if (!views[which]->_mp_d)
        mpz_init(views[which]);
    mpz_cdiv_r_2exp(views[which], value, w);
    return views[which];
}

static void signed_wraps(mpz_t r, uint32_t w) {
    mpz_fdiv_q_2exp(r, r, w - 1);
    mpz_set_ui(r, mpz_sgn(r) != 0 && mpz_cmp_si(r, -1) != 0);
}

static unsigned long wide_amount(const mpz_t b, uint32_t w) {
    return mpz_cmp_ui(b, w) < 0 ? mpz_get_ui(b) : w;
}

static void wide_reverse(mpz_t r, const mpz_t a, uint32_t w) {
    mpz_set_ui(r, 0);
    for (mp_bitcnt_t bit = mpz_scan1(a, 0); bit < w; bit = mpz_scan1(a, bit + 1))
        mpz_setbit(r, w - 1 - bit);
}

#define ZA as_signed(a, w, 0)
#define ZB as_signed(b, w, 1)
#define IF_DIVISOR(divide, otherwise) (mpz_sgn(b) ? (divide) : (otherwise))
#define PLAIN .commutes = false
#define COMMUTES .commutes = true
#define TEST .is_test = true
#define COMMUTING_TEST .commutes = true, .is_test = true

// clang-format off
#define BINARY_PRIMITIVES(X) \
    X(ADD,  COMMUTES, a + b, mpz_add(r, a, b)) \
    X(SUB,  PLAIN,    a - b, mpz_sub(r, a, b)) \
    X(MUL,  COMMUTES, a * b, mpz_mul(r, a, b)) \
    X(UDIV, PLAIN,    unsigned_quotient(a, b, w),         IF_DIVISOR(mpz_tdiv_q(r, a, b), mpz_set(r, a))) \
    X(UREM, PLAIN,    a - unsigned_quotient(a, b, w) * b, IF_DIVISOR(mpz_tdiv_r(r, a, b), mpz_set(r, a))) \
    X(SDIV, PLAIN,    signed_quotient(SA, SB, w),         IF_DIVISOR(mpz_tdiv_q(r, ZA, ZB), mpz_set(r, a))) \
    X(SREM, PLAIN,    a - signed_quotient(SA, SB, w) * b, IF_DIVISOR(mpz_tdiv_r(r, ZA, ZB), mpz_set(r, a))) \
    X(AND,  COMMUTES, a & b, mpz_and(r, a, b)) \
    X(OR,   COMMUTES, a | b, mpz_ior(r, a, b)) \
    X(XOR,  COMMUTES, a ^ b, mpz_xor(r, a, b)) \
    X(SHL,  PLAIN,    (a << (b & 63)) & -(uint64_t)(b < w), mpz_mul_2exp(r, a, wide_amount(b, w))) \
    X(LSHR, PLAIN,    (a >> (b & 63)) & -(uint64_t)(b < w), mpz_fdiv_q_2exp(r, a, wide_amount(b, w))) \
    X(ASHR, PLAIN,    SA >> MIN(b, 63),                     mpz_fdiv_q_2exp(r, ZA, wide_amount(b, w))) \
    X(EQ,   COMMUTING_TEST, a == b, mpz_set_ui(r, mpz_cmp(a, b) == 0)) \
    X(NE,   COMMUTING_TEST, a != b, mpz_set_ui(r, mpz_cmp(a, b) != 0)) \
    X(ULT,  TEST,     a < b,   mpz_set_ui(r, mpz_cmp(a, b) < 0)) \
    X(UGT,  TEST,     a > b,   mpz_set_ui(r, mpz_cmp(a, b) > 0)) \
    X(SLT,  TEST,     SA < SB, mpz_set_ui(r, mpz_cmp(ZA, ZB) < 0)) \
    X(SGT,  TEST,     SA > SB, mpz_set_ui(r, mpz_cmp(ZA, ZB) > 0)) \
    X(SADD_WRAPS, COMMUTING_TEST, (~(a ^ b) & (a ^ (a + b))) >> (w - 1), (mpz_add(r, ZA, ZB), signed_wraps(r, w))) \
    X(SSUB_WRAPS, TEST,           ((a ^ b) & (a ^ (a - b))) >> (w - 1),  (mpz_sub(r, ZA, ZB), signed_wraps(r, w))) \
    X(UMUL_WRAPS, COMMUTING_TEST, unsigned_product_wraps(a, b, w), \
      (mpz_mul(r, a, b), mpz_set_ui(r, mpz_sizeinbase(r, 2) > w))) \
    X(SMUL_WRAPS, COMMUTING_TEST, signed_product_wraps(SA, SB, w), (mpz_mul(r, ZA, ZB), signed_wraps(r, w)))

#define OTHER_PRIMITIVES(X) \
    X(CTPOP,   PLAIN, count_ones(a), mpz_set_ui(r, mpz_popcount(a))) \
    X(CTLZ,    PLAIN, a ? __builtin_clzll(a) - (64 - w) : w, mpz_set_ui(r, w - (mpz_sgn(a) ? mpz_sizeinbase(a, 2) : 0))) \
    X(CTTZ,    PLAIN, count_ones(~a & (a - 1) & low_bits(w)), mpz_set_ui(r, MIN(mpz_scan1(a, 0), w))) \
    X(REVERSE, PLAIN, reverse_bits(a) >> (64 - w), wide_reverse(r, a, w)) \
    X(SEXT,    PLAIN, SA, mpz_set(r, ZA)) \
    X(COPY,    PLAIN, a,  mpz_set(r, a)) \
    X(SELECT,  PLAIN, c ? a : b, mpz_set(r, mpz_sgn(c) ? a : b))
// clang-format on

#define LOOP(name, second, meaning)                                                                   \
    VECTORISED static void name(uint64_t *restrict out, const uint64_t *restrict x,                   \
                                G_GNUC_UNUSED const uint64_t *restrict y, const uint64_t *restrict z, \
                                size_t count, const struct step *step) {                              \
        G_GNUC_UNUSED const uint64_t w = step->width, constant = step->constant;                      \
        const uint64_t kept = low_bits(step->out_width);                                              \
        for (size_t i = 0; i < count / LANE_GROUP * LANE_GROUP; i++) {                                \
            G_GNUC_UNUSED uint64_t a = x[i], b = second, c = z[i];                                    \
            out[i] = (uint64_t)(meaning) & kept;                                                      \
        }                                                                                             \
    }

#define WIDE(name, meaning)                                                                            \
    static void name(mpz_t r, const mpz_t a, G_GNUC_UNUSED const mpz_t b, G_GNUC_UNUSED const mpz_t c, \
                     G_GNUC_UNUSED uint32_t w) {                                                       \
        meaning;                                                                                       \
    }

#define DEFINE_OTHER(name, traits, narrow, wide) LOOP(loop_##name, y[i], narrow) WIDE(wide_##name, wide)
#define DEFINE_BINARY(name, traits, narrow, wide) \
    LOOP(loop_##name, y[i], narrow) LOOP(constant_loop_##name, constant, narrow) WIDE(wide_##name, wide)
BINARY_PRIMITIVES(DEFINE_BINARY)
OTHER_PRIMITIVES(DEFINE_OTHER)

#define BINARY_ROW(name, traits, ...) [P_##name] = {loop_##name, constant_loop_##name, wide_##name, traits},
#define OTHER_ROW(name, traits, ...) [P_##name] = {loop_##name, NULL, wide_##name, traits},
const struct operation primitives[PRIMITIVE_COUNT] = {BINARY_PRIMITIVES(BINARY_ROW)
                                                          OTHER_PRIMITIVES(OTHER_ROW)};

void primitive_evaluate_wide(const struct node *node, uint64_t *out, const uint64_t *const operands[3],
                             size_t stride) {
    static mpz_t values[3], result;
    if (!result->_mp_d)
        mpz_inits(values[0], values[1], values[2], result, NULL);
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t words = width_words(node->inputs[i].width);
        mp_limb_t *limbs = mpz_limbs_write(values[i], words);
        for (uint32_t word = 0; word < words; word++)
            limbs[word] = operands[i][word * stride];
        mpz_limbs_finish(values[i], words);
    }
    node->op->wide(result, values[0], values[1], values[2], node->inputs[0].width);
    mpz_fdiv_r_2exp(result, result, node->width);
    for (uint32_t word = 0; word < width_words(node->width); word++)
        out[word * stride] = mpz_getlimbn(result, word);
}
