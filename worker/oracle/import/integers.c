/* Integer operations on one lane: the bits, when they are poison, and which are unspecified.
 *
 * Where unspecified bits might make a result poison it counts as poison, and where they might make
 * it undefined the input is in doubt. Either can only excuse a kernel. */
#include "worker/oracle/import/importer.h"

/* Makes the result poison where a flag that it has is broken. */
static void flag(struct importer *im, struct scalar *result, const struct scalar *x, int count, term broken) {
    result->poison = t_or(&im->b, result->poison, t_or(&im->b, broken, any_unknown(im, x, count)));
}

static term wraps(struct importer *im, enum primitive primitive, bool is_signed, term x, term y) {
    struct builder *b = &im->b;
    if (primitive == P_MUL)
        return t_binary(b, is_signed ? P_SMUL_WRAPS : P_UMUL_WRAPS, x, y);
    if (is_signed)
        return t_binary(b, primitive == P_ADD ? P_SADD_WRAPS : P_SSUB_WRAPS, x, y);
    return primitive == P_ADD ? t_binary(b, P_ULT, t_binary(b, P_ADD, x, y), y) : t_binary(b, P_ULT, x, y);
}

struct scalar lane_arithmetic(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar result = scalar_of(t_binary(b, site->variant, x[0].bits, x[1].bits));
    /* A carry goes only upwards, from the lowest unspecified bit. */
    term open = t_or(b, x[0].unknown, x[1].unknown);
    if (site->variant == P_MUL && !t_is_zero(open))
        open = t_or(b, t_binary(b, P_MUL, x[0].unknown, t_or(b, x[1].bits, x[1].unknown)),
                    t_binary(b, P_MUL, x[1].unknown, t_or(b, x[0].bits, x[0].unknown)));
    result.unknown = t_or(b, open, t_binary(b, P_SUB, t_zero(open.width), open));
    if (site->flags & FLAG_NUW)
        flag(im, &result, x, 2, wraps(im, site->variant, false, x[0].bits, x[1].bits));
    if (site->flags & FLAG_NSW)
        flag(im, &result, x, 2, wraps(im, site->variant, true, x[0].bits, x[1].bits));
    return result;
}

struct scalar lane_divide(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    bool is_signed = site->variant == P_SDIV || site->variant == P_SREM;
    uint32_t width = x[0].bits.width;
    end_if(im, x[1].poison, ENDED_UNDEFINED, "divides by poison");
    term least = t_and_not(b, x[1].bits, x[1].unknown);
    end_if(im, t_and(b, t_any(b, x[1].unknown), t_with(b, P_EQ, least, 0)), ENDED_IN_DOUBT,
           "may divide by zero");
    end_if(im, t_with(b, P_EQ, x[1].bits, 0), ENDED_UNDEFINED, "divides by zero");
    if (is_signed) {
        term minus_one = t_binary(b, P_EQ, t_or(b, x[1].bits, x[1].unknown), t_ones(b, width));
        term lowest = t_or(b, x[0].poison, t_binary(b, P_EQ, x[0].bits, t_sign_bit(b, width)));
        end_if(im, t_and(b, minus_one, any_unknown(im, x, 2)), ENDED_IN_DOUBT,
               "may overflow a signed division");
        end_if(im, t_and(b, minus_one, lowest), ENDED_UNDEFINED, "overflows a signed division");
    }
    struct scalar result = scalar_made_from(im, t_binary(b, site->variant, x[0].bits, x[1].bits), x, 2);
    if (site->flags & FLAG_EXACT)
        flag(im, &result, x, 2, t_binary(b, P_NE, t_binary(b, P_MUL, result.bits, x[1].bits), x[0].bits));
    return result;
}

struct scalar lane_logic(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar result = scalar_of(t_binary(b, site->variant, x[0].bits, x[1].bits));
    term most[2] = {t_or(b, x[0].bits, x[0].unknown), t_or(b, x[1].bits, x[1].unknown)};
    result.unknown = t_or(b, x[0].unknown, x[1].unknown);
    if (site->variant == P_AND && !t_is_zero(result.unknown))
        result.unknown = t_and(b, result.unknown, t_and(b, most[0], most[1]));
    for (int i = 0; site->variant == P_OR && !t_is_zero(result.unknown) && i < 2; i++)
        result.unknown = t_and_not(b, result.unknown, t_and_not(b, x[i].bits, x[i].unknown));
    if (site->flags & FLAG_DISJOINT)
        result.poison = t_any(b, t_and(b, most[0], most[1]));
    return result;
}

static term too_far(struct importer *im, struct scalar amount) {
    return t_with(&im->b, P_UGT, t_or(&im->b, amount.bits, amount.unknown), amount.bits.width - 1);
}

static term shift_loses_bits(struct importer *im, enum primitive there, enum primitive back, term x,
                             term amount) {
    struct builder *b = &im->b;
    return t_binary(b, P_NE, t_binary(b, back, t_binary(b, there, x, amount), amount), x);
}

struct scalar lane_shift(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term amount = x[1].bits;
    struct scalar result = scalar_made_from(im, t_binary(b, site->variant, x[0].bits, amount), x + 1, 1);
    result.unknown = t_or(b, result.unknown, t_binary(b, site->variant, x[0].unknown, amount));
    result.poison = too_far(im, x[1]);
    term most = t_or(b, x[0].bits, x[0].unknown);
    if (site->flags & FLAG_NUW)
        flag(im, &result, x + 1, 1, shift_loses_bits(im, P_SHL, P_LSHR, most, amount));
    if (site->flags & FLAG_EXACT)
        flag(im, &result, x + 1, 1, shift_loses_bits(im, P_LSHR, P_SHL, most, amount));
    if (site->flags & FLAG_NSW)
        flag(im, &result, x, 2, shift_loses_bits(im, P_SHL, P_ASHR, x[0].bits, amount));
    return result;
}

static term extreme_value(struct importer *im, struct scalar x, bool is_signed, bool largest) {
    struct builder *b = &im->b;
    term sign = is_signed ? t_sign_bit(b, x.bits.width) : t_zero(x.bits.width);
    return t_or(b, t_and_not(b, x.bits, x.unknown), t_and(b, x.unknown, largest ? t_not(b, sign) : sign));
}

struct scalar integer_compare(struct importer *im, LLVMIntPredicate predicate, struct scalar x,
                              struct scalar y) {
    static const struct {
        enum primitive primitive;
        bool negated;
    } predicates[] = {
        [LLVMIntEQ] = {P_EQ, false},   [LLVMIntNE] = {P_NE, false},   [LLVMIntUGT] = {P_UGT, false},
        [LLVMIntULE] = {P_UGT, true},  [LLVMIntULT] = {P_ULT, false}, [LLVMIntUGE] = {P_ULT, true},
        [LLVMIntSGT] = {P_SGT, false}, [LLVMIntSLE] = {P_SGT, true},  [LLVMIntSLT] = {P_SLT, false},
        [LLVMIntSGE] = {P_SLT, true},
    };
    struct builder *b = &im->b;
    enum primitive primitive = predicates[predicate].primitive;
    struct scalar result =
        scalar_of(t_with(b, P_XOR, t_binary(b, primitive, x.bits, y.bits), predicates[predicate].negated));
    term open = t_or(b, x.unknown, y.unknown);
    bool is_signed = primitive == P_SLT || primitive == P_SGT;
    if (t_is_zero(open))
        return result;
    if (primitive == P_EQ || primitive == P_NE) {
        result.unknown =
            t_and_not(b, t_any(b, open), t_any(b, t_and_not(b, t_binary(b, P_XOR, x.bits, y.bits), open)));
        return result;
    }
    term answers[2];
    for (int i = 0; i < 2; i++)
        answers[i] =
            t_binary(b, primitive, extreme_value(im, x, is_signed, i), extreme_value(im, y, is_signed, !i));
    result.unknown = t_binary(b, P_XOR, answers[0], answers[1]);
    return result;
}

struct scalar lane_icmp(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar result = integer_compare(im, LLVMGetICmpPredicate(site->instruction), x[0], x[1]);
    undef_note_landmark(im, x[1].bits);
    im->program->facts.inspects_addresses |=
        !t_same(b, x[0].origin, x[1].origin) && !t_is_zero(x[0].bits) && !t_is_zero(x[1].bits);
    if (site->flags & FLAG_SAMESIGN)
        result.poison = t_is_negative(
            b, t_or(b, t_binary(b, P_XOR, x[0].bits, x[1].bits), t_or(b, x[0].unknown, x[1].unknown)));
    return result;
}

struct scalar lane_trunc(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar result = scalar_of(t_resize(b, x->bits, site->result.bits));
    result.unknown = t_resize(b, x->unknown, site->result.bits);
    if (site->flags & FLAG_NUW)
        result.poison = t_any(b, t_with(b, P_LSHR, t_or(b, x->bits, x->unknown), site->result.bits));
    if (site->flags & FLAG_NSW)
        flag(im, &result, x, 1, t_binary(b, P_NE, t_sign_resize(b, result.bits, x->bits.width), x->bits));
    return result;
}

struct scalar lane_extend(struct importer *im, const struct site *site, const struct scalar *x) {
    term (*extend)(struct builder *, term, uint32_t) = site->variant & SIGNED ? t_sign_resize : t_resize;
    struct scalar result = scalar_of(extend(&im->b, x->bits, site->result.bits));
    result.unknown = extend(&im->b, x->unknown, site->result.bits);
    if (site->flags & FLAG_NNEG)
        result.poison = t_is_negative(&im->b, t_or(&im->b, x->bits, x->unknown));
    return result;
}

struct scalar lane_select(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar result = scalar_select(im, x[0].bits, x[1], x[2]);
    if (site->instruction)
        note_decision(im, x[0].bits, "the false arm", "the true arm");
    if (!t_is_zero(x[0].unknown)) {
        struct scalar either = scalar_of(result.bits);
        either.poison = t_or(b, x[1].poison, x[2].poison);
        either.unknown =
            t_or(b, t_binary(b, P_XOR, x[1].bits, x[2].bits), t_or(b, x[1].unknown, x[2].unknown));
        /* Bits that allow both infinity and a NaN would be read as "some NaN". */
        if (scalar_is_float(site->result)) {
            term differ = t_any(b, t_with(b, P_SHL, t_binary(b, P_XOR, x[1].bits, x[2].bits), 1));
            either.unknown = t_or(b, either.unknown, smear(im, differ, site->result.bits));
        }
        either.origin = result.origin;
        result = scalar_select(im, x[0].unknown, either, result);
    }
    result.poison = t_or(b, result.poison, x[0].poison);
    return keep_fast_math(im, result, site->result, site->math);
}

struct scalar lane_freeze(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar result = *x;
    result.poison = t_zero(1);
    for (int word = 0; word < SLACK_WORDS; word++)
        result.slack[word] = t_select(&im->b, x->poison, t_zero(64), x->slack[word]);
    term open = smear(im, x->poison, site->result.bits);
    if (!im->is_reference) {
        open = t_or(&im->b, open, x->unknown);
        result.unknown = t_zero(site->result.bits);
    }
    return scalar_leave_open(im, result, open);
}

struct scalar lane_same(G_GNUC_UNUSED struct importer *im, G_GNUC_UNUSED const struct site *site,
                        const struct scalar *x) {
    return *x;
}

/* The flag operand of llvm.abs, llvm.ctlz and llvm.cttz. libc's abs has none, and acts as if it were set. */
static bool poison_flag(const struct site *site) {
    return LLVMGetNumArgOperands(site->instruction) < 2 || !LLVMIsNull(LLVMGetOperand(site->instruction, 1));
}

struct scalar lane_abs(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term negated = t_binary(b, P_SUB, t_zero(x->bits.width), x->bits);
    struct scalar result =
        scalar_made_from(im, t_select(b, t_is_negative(b, x->bits), negated, x->bits), x, 1);
    if (poison_flag(site))
        flag(im, &result, x, 1, t_binary(b, P_EQ, x->bits, t_sign_bit(b, x->bits.width)));
    return result;
}

struct scalar lane_extreme(struct importer *im, const struct site *site, const struct scalar *x) {
    static const enum primitive tests[] = {P_ULT, [SIGNED] = P_SLT, [GREATER] = P_UGT,
                                           [SIGNED | GREATER] = P_SGT};
    term first = t_binary(&im->b, tests[site->variant], x[0].bits, x[1].bits);
    return scalar_made_from(im, t_select(&im->b, first, x[0].bits, x[1].bits), x, 2);
}

struct scalar lane_three_way(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term less = t_binary(b, site->variant & SIGNED ? P_SLT : P_ULT, x[0].bits, x[1].bits);
    term differs = t_resize(b, t_binary(b, P_NE, x[0].bits, x[1].bits), site->result.bits);
    return scalar_made_from(im, t_or(b, smear(im, less, site->result.bits), differs), x, 2);
}

struct scalar lane_count_bits(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar result = scalar_made_from(im, t_unary(b, site->variant, x->bits), x, 1);
    result.unknown = t_with(b, P_AND, result.unknown, low_bits(g_bit_storage(x->bits.width)));
    if (site->variant != P_CTPOP && poison_flag(site))
        result.poison = t_with(b, P_EQ, t_and_not(b, x->bits, x->unknown), 0);
    return result;
}

struct scalar lane_reverse(struct importer *im, G_GNUC_UNUSED const struct site *site,
                           const struct scalar *x) {
    struct scalar result = scalar_of(t_unary(&im->b, P_REVERSE, x->bits));
    result.unknown = t_unary(&im->b, P_REVERSE, x->unknown);
    return result;
}

static term swap_bytes(struct importer *im, term x) {
    uint32_t count = x.width / 8;
    term *bytes = ARENA_NEW(im->arena, term, count);
    for (uint32_t i = 0; i < count; i++)
        bytes[count - 1 - i] = bit_slice(im, &x, 1, i * 8, 8);
    return bit_slice(im, bytes, count, 0, x.width);
}

struct scalar lane_swap_bytes(struct importer *im, G_GNUC_UNUSED const struct site *site,
                              const struct scalar *x) {
    struct scalar result = scalar_of(swap_bytes(im, x->bits));
    result.unknown = swap_bytes(im, x->unknown);
    return result;
}

struct scalar lane_funnel(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    uint32_t width = site->result.bits;
    term amount =
        width & (width - 1) ? t_with(b, P_UREM, x[2].bits, width) : t_with(b, P_AND, x[2].bits, width - 1);
    term rest = t_binary(b, P_SUB, t_number(b, width, width), amount);
    term up = site->variant & RIGHT ? rest : amount, down = site->variant & RIGHT ? amount : rest;
    struct scalar result = scalar_made_from(
        im, t_or(b, t_binary(b, P_SHL, x[0].bits, up), t_binary(b, P_LSHR, x[1].bits, down)), x + 2, 1);
    result.unknown =
        t_or(b, result.unknown,
             t_or(b, t_binary(b, P_SHL, x[0].unknown, up), t_binary(b, P_LSHR, x[1].unknown, down)));
    return result;
}

static enum primitive primitive_of(int variant) {
    return variant & MULTIPLIES ? P_MUL : variant & SUBTRACTS ? P_SUB : P_ADD;
}

struct scalar lane_with_overflow(struct importer *im, const struct site *site, const struct scalar *x) {
    enum primitive primitive = primitive_of(site->variant);
    term bits = site->field ? wraps(im, primitive, site->variant & SIGNED, x[0].bits, x[1].bits)
                            : t_binary(&im->b, primitive, x[0].bits, x[1].bits);
    return scalar_made_from(im, bits, x, 2);
}

/* A signed operation that overflows does so on the side of its first operand. */
static term saturated(struct importer *im, int variant, term first) {
    struct builder *b = &im->b;
    if (!(variant & SIGNED))
        return variant & SUBTRACTS ? t_zero(first.width) : t_ones(b, first.width);
    return t_binary(b, P_XOR, smear(im, t_is_negative(b, first), first.width),
                    t_not(b, t_sign_bit(b, first.width)));
}

struct scalar lane_saturate(struct importer *im, const struct site *site, const struct scalar *x) {
    enum primitive primitive = primitive_of(site->variant);
    return scalar_made_from(
        im,
        t_select(&im->b, wraps(im, primitive, site->variant & SIGNED, x[0].bits, x[1].bits),
                 saturated(im, site->variant, x[0].bits), t_binary(&im->b, primitive, x[0].bits, x[1].bits)),
        x, 2);
}

struct scalar lane_saturating_shift(struct importer *im, const struct site *site, const struct scalar *x) {
    term loses = shift_loses_bits(im, P_SHL, site->variant & SIGNED ? P_ASHR : P_LSHR, x[0].bits, x[1].bits);
    struct scalar result = scalar_made_from(im,
                                            t_select(&im->b, loses, saturated(im, site->variant, x[0].bits),
                                                     t_binary(&im->b, P_SHL, x[0].bits, x[1].bits)),
                                            x, 2);
    result.poison = too_far(im, x[1]);
    return result;
}
