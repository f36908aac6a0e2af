/* AMD's intrinsics that concern one lane only, with the error bounds of its ISA manuals. */
#include "worker/oracle/import/gpu.h"
#include "worker/oracle/memory.h"

enum { HIGH_HALF = 2, NIBBLES = 2, NAN_CLASSES = 3, INFINITE_CLASSES = 4 | 512 };

static term extend(struct importer *im, const struct site *site, term x, uint32_t width) {
    return (site->variant & SIGNED ? t_sign_resize : t_resize)(&im->b, x, width);
}

static struct scalar lane_multiply_24(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term product = t_binary(b, P_MUL, extend(im, site, t_resize(b, x[0].bits, 24), 64),
                            extend(im, site, t_resize(b, x[1].bits, 24), 64));
    product = t_with(b, P_LSHR, product, site->variant & HIGH_HALF ? 32 : 0);
    return scalar_made_from(im, t_resize(b, product, site->result.bits), x, 2);
}

static struct scalar lane_bit_field(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    uint32_t width = site->result.bits;
    enum primitive shift = site->variant & SIGNED ? P_ASHR : P_LSHR;
    term start = t_resize(b, t_with(b, P_AND, x[1].bits, width - 1), width);
    term count = t_resize(b, t_with(b, P_AND, x[2].bits, width - 1), width);
    term spare = t_binary(b, P_SUB, t_number(b, width, width), count);
    term top = t_binary(b, P_SHL, t_binary(b, shift, x[0].bits, start), spare);
    return scalar_made_from(im, t_binary(b, shift, top, spare), x, 3);
}

static term pair_of(struct importer *im, const struct scalar *x) {
    struct builder *b = &im->b;
    return t_or(b, t_with(b, P_SHL, t_resize(b, x[0].bits, 64), 32), t_resize(b, x[1].bits, 64));
}

static struct scalar lane_align_bytes(struct importer *im, G_GNUC_UNUSED const struct site *site,
                                      const struct scalar *x) {
    struct builder *b = &im->b;
    term amount = t_with(b, P_SHL, t_with(b, P_AND, t_resize(b, x[2].bits, 64), 3), 3);
    return scalar_made_from(im, t_resize(b, t_binary(b, P_LSHR, pair_of(im, x), amount), 32), x, 3);
}

/* Selectors 0 to 7 pick a byte, 8 to 11 the sign of a half word, 12 zeros and the rest ones. */
static struct scalar lane_pick_bytes(struct importer *im, G_GNUC_UNUSED const struct site *site,
                                     const struct scalar *x) {
    struct builder *b = &im->b;
    term pair = pair_of(im, x), result = t_zero(32);
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        term selector = t_with(b, P_AND, t_with(b, P_LSHR, t_resize(b, x[2].bits, 64), shift), 0xff);
        term byte = t_resize(b, t_binary(b, P_LSHR, pair, t_with(b, P_SHL, selector, 3)), 8);
        term sign_place = t_with(b, P_SUB, t_with(b, P_SHL, selector, 4), 8 * 16 - 15);
        term bit =
            t_or(b, t_resize(b, t_binary(b, P_LSHR, pair, sign_place), 1), t_with(b, P_UGT, selector, 12));
        result = t_or(b, result, t_with(b, P_SHL, t_resize(b, t_or(b, byte, smear(im, bit, 8)), 32), shift));
    }
    return scalar_made_from(im, result, x, 3);
}

static struct scalar lane_sign_bits(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term differing = t_binary(b, P_XOR, x->bits, t_with(b, P_ASHR, x->bits, site->result.bits - 1));
    term count =
        t_select(b, t_any(b, differing), t_unary(b, P_CTLZ, differing), t_ones(b, site->result.bits));
    return scalar_made_from(im, count, x, 1);
}

static struct scalar lane_dot(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    uint32_t each = site->variant & NIBBLES ? 4 : 8;
    term sum = extend(im, site, x[2].bits, 64);
    for (uint32_t shift = 0; shift < 32; shift += each) {
        term left = t_resize(b, t_with(b, P_LSHR, x[0].bits, shift), each);
        term right = t_resize(b, t_with(b, P_LSHR, x[1].bits, shift), each);
        sum = t_binary(b, P_ADD, sum,
                       t_binary(b, P_MUL, extend(im, site, left, 64), extend(im, site, right, 64)));
    }
    term result = t_resize(b, sum, 32);
    if (immediate(site->instruction, 3)) {
        term end = site->variant & SIGNED ? t_with(b, P_XOR, smear(im, t_is_negative(b, sum), 32), INT32_MAX)
                                          : t_ones(b, 32);
        result = t_select(b, t_binary(b, P_EQ, extend(im, site, result, 64), sum), result, end);
    }
    return scalar_made_from(im, result, x, 3);
}

static struct scalar apply(struct importer *im, const struct site *site, const char *name, struct scalar x,
                           struct scalar y) {
    struct site same_types = *site;
    same_types.types[0] = same_types.types[1] = site->result;
    return call_float_function(im, &same_types, name, site->result, 0, (struct scalar[]){x, y});
}

static struct scalar float_one(struct importer *im, const struct site *site, int64_t ulps_more) {
    return scalar_of(
        t_number(&im->b, float_from_double(float_format_of(site->result), 1) + ulps_more, site->result.bits));
}

/* The single-precision estimates take subnormals as zero, and give zero for them. */
static struct scalar flush(struct importer *im, const struct site *site, struct scalar x) {
    struct builder *b = &im->b;
    const struct float_format *format = float_format_of(site->result);
    if (site->result.kind == SCALAR_FLOAT && !im->is_reference)
        x.bits = t_select(b, t_any(b, t_with(b, P_AND, x.bits, format->exponent)), x.bits,
                          t_with(b, P_AND, x.bits, format->sign));
    return x;
}

enum { THEN_INVERTS = 1 };

/* One ULP from the true value, 2^29 for doubles; the rest covers the oracle's own roundings. */
static struct scalar lane_estimate(struct importer *im, const struct site *site, const struct scalar *x) {
    struct site loose = *site;
    bool may_flush = im->may_flush[SCALAR_FLOAT];
    im->may_flush[SCALAR_FLOAT] = true;
    loose.ulps = site->result.kind == SCALAR_DOUBLE ? 0x1.01p29F : site->name && site->variant ? 3 : 1.5F;
    struct scalar result = flush(im, site, *x);
    if (site->name)
        result = apply(im, site->variant ? site : &loose, site->name, result, result);
    term poison = result.poison;
    if (site->variant == THEN_INVERTS)
        result = apply(im, &loose, "fdiv", float_one(im, site, 0), result);
    result.poison = t_or(&im->b, result.poison, poison);
    im->may_flush[SCALAR_FLOAT] = may_flush;
    return flush(im, site, result);
}

/* With a NaN the hardware gives the least operand, and LLVM's versions fold it in several ways. */
static struct scalar lane_median(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar low = apply(im, site, "minnum", x[0], x[1]), high = apply(im, site, "maxnum", x[0], x[1]);
    struct scalar median = apply(im, site, "maxnum", low, apply(im, site, "minnum", high, x[2]));
    term has_nan = t_zero(1);
    for (int i = 0; i < 3; i++)
        has_nan = t_or(&im->b, has_nan, may_be_in_classes(im, x[i], site->result, NAN_CLASSES));
    return scalar_select(im, has_nan,
                         im->is_reference ? scalar_undef(im, site->result.bits)
                                          : apply(im, site, "minnum", low, x[2]),
                         median);
}

static struct scalar lane_fraction(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar part = apply(im, site, "fsub", *x, apply(im, site, "floor", *x, *x));
    return apply(im, site, "minimum", part, float_one(im, site, -1));
}

static struct scalar lane_exponent(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar result = call_float_function(im, site, ".exponent", site->result, 0, x);
    term special = may_be_in_classes(im, *x, site->types[0], NAN_CLASSES | INFINITE_CLASSES);
    result.bits = t_select(&im->b, special, t_zero(site->result.bits), result.bits);
    return result;
}

static struct scalar lane_class(struct importer *im, const struct site *site, const struct scalar *x) {
    if (!LLVMIsAConstantInt(LLVMGetOperand(site->instruction, 1)))
        refuse_value(im, "a set of classes that is not constant", site->instruction);
    return lane_is_class(im, site, x);
}

static struct scalar lane_in_space(struct importer *im, const struct site *site, const struct scalar *x) {
    term space = t_operation(&im->b, (struct node){&op_space, 64, INPUTS(x->origin)});
    return scalar_made_from(im, t_with(&im->b, P_EQ, space, site->variant), x, 1);
}

const struct rule amdgcn_rules[] = {
    {"amdgcn.mul.u24", .lane = lane_multiply_24, 2},
    {"amdgcn.mulhi.u24", .lane = lane_multiply_24, 2, HIGH_HALF},
    /* The .i24 of these two reads as a type. */
    {"amdgcn.mul", .lane = lane_multiply_24, 2, SIGNED},
    {"amdgcn.mulhi", .lane = lane_multiply_24, 2, SIGNED | HIGH_HALF},
    {"amdgcn.ubfe", .lane = lane_bit_field, 3},
    {"amdgcn.sbfe", .lane = lane_bit_field, 3, SIGNED},
    {"amdgcn.alignbyte", .lane = lane_align_bytes, 3},
    {"amdgcn.perm", .lane = lane_pick_bytes, 3},
    {"amdgcn.sffbh", .lane = lane_sign_bits, 1},
    {"amdgcn.udot4", .lane = lane_dot, 3},
    {"amdgcn.sdot4", .lane = lane_dot, 3, SIGNED},
    {"amdgcn.udot8", .lane = lane_dot, 3, NIBBLES},
    {"amdgcn.sdot8", .lane = lane_dot, 3, SIGNED | NIBBLES},
    {"amdgcn.rcp", .lane = lane_estimate, 1, THEN_INVERTS},
    {"amdgcn.rsq", .lane = lane_estimate, 1, THEN_INVERTS, .function = "sqrt"},
    {"amdgcn.sqrt", .lane = lane_estimate, 1, .function = "sqrt"},
    {"amdgcn.exp2", .lane = lane_estimate, 1, .function = "exp2"},
    {"amdgcn.log", .lane = lane_estimate, 1, .function = "log2"},
    {"amdgcn.fmed3", .lane = lane_median, 3},
    {"amdgcn.fract", .lane = lane_fraction, 1},
    {"amdgcn.frexp.mant", .lane = lane_frexp, 1},
    {"amdgcn.frexp.exp", .lane = lane_exponent, 1},
    {"amdgcn.class", .lane = lane_class, 1},
    {"amdgcn.is.shared", .lane = lane_in_space, 1, SPACE_WORKGROUP},
    {"amdgcn.is.private", .lane = lane_in_space, 1, SPACE_PRIVATE},
    {"amdgcn.s.sleep", .whole = import_nothing},
    {"amdgcn.s.nop", .whole = import_nothing},
    {"amdgcn.s.setprio", .whole = import_nothing},
    {"amdgcn.sched.barrier", .whole = import_nothing},
    {"amdgcn.sched.group.barrier", .whole = import_nothing},
    {"amdgcn.iglp.opt", .whole = import_nothing},
    {0},
};
