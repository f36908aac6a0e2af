/* Float operations on one lane. The exact value is one term; what the IR leaves open about it is
 * tracked beside it in the reference, and chosen in later stages. */
#include "worker/oracle/freedom.h"
#include "worker/oracle/import/importer.h"
#include "worker/oracle/machine.h"

enum { NAN_CLASSES = 3, INFINITE_CLASSES = 4 | 512 };

static const struct scalar_type bit_type = {SCALAR_INT, 1}, double_type = {SCALAR_DOUBLE, 64};

static term magnitude_of(struct importer *im, struct scalar x, struct scalar_type type) {
    return t_with(&im->b, P_AND, x.bits, float_format_of(type)->sign - 1);
}

static term has_bound(struct importer *im, struct scalar x) {
    return t_any(&im->b, x.slack[SLACK_WORDS - 1]);
}

static term is_unbounded(struct importer *im, struct scalar x, struct scalar_type type) {
    term open = undef_member(im, x, false).unknown;
    term open_exponent = t_any(&im->b, t_with(&im->b, P_AND, open, float_format_of(type)->exponent));
    return t_and_not(&im->b, open_exponent, has_bound(im, x));
}

term has_open_digits(struct importer *im, struct scalar x, struct scalar_type type) {
    struct builder *b = &im->b;
    const struct float_format *format = float_format_of(type);
    term is_number = t_with(b, P_ULT, magnitude_of(im, x, type), format->exponent);
    term open = t_and(b, is_number, t_any(b, t_with(b, P_AND, x.unknown, format->mantissa)));
    return t_or(b, is_unbounded(im, x, type), t_and_not(b, open, has_bound(im, x)));
}

static struct scalar keep_nan_and_infinity_flags(struct importer *im, struct scalar x,
                                                 struct scalar_type type, LLVMFastMathFlags flags) {
    struct builder *b = &im->b;
    bool no_nans = flags & LLVMFastMathNoNaNs, no_infinities = flags & LLVMFastMathNoInfs;
    if (!scalar_is_float(type) || !(no_nans || no_infinities))
        return x;
    uint64_t infinity = float_format_of(type)->exponent;
    term broken =
        t_with(b, no_nans ? P_UGT : P_EQ, magnitude_of(im, x, type), infinity - (no_nans && no_infinities));
    x.poison = t_or(b, x.poison, t_or(b, broken, is_unbounded(im, x, type)));
    return x;
}

static struct scalar keep_zero_flag(struct importer *im, struct scalar x, struct scalar_type type,
                                    LLVMFastMathFlags flags) {
    if (!scalar_is_float(type) || !(flags & LLVMFastMathNoSignedZeros))
        return x;
    term is_zero = t_with(&im->b, P_EQ, magnitude_of(im, x, type), 0);
    return scalar_leave_open(im, x,
                             t_with(&im->b, P_SHL, t_resize(&im->b, is_zero, type.bits), type.bits - 1));
}

struct scalar keep_fast_math(struct importer *im, struct scalar x, struct scalar_type type,
                             LLVMFastMathFlags flags) {
    return keep_zero_flag(im, keep_nan_and_infinity_flags(im, x, type, flags), type, flags);
}

static float stated_ulps(LLVMValueRef instruction) {
    if (!instruction || !LLVMIsAInstruction(instruction))
        return 0;
    LLVMValueRef node = ir_metadata(instruction, "fpmath");
    return node ? as_float(oracle_float_constant(LLVMGetOperand(node, 0))) + 0.5F : 0;
}

/* Whether it does the same with every NaN, but for which NaN it passes on. */
static bool treats_nans_alike(const struct float_function *function) {
    return !function->either_nan && !function->quiets && !function->tells_nans_apart;
}

/* For an operand that can be open only by being a NaN: whether it may be a signalling one. */
static bool is_exact_or_nan(struct importer *im, struct scalar x, const struct float_format *format,
                            term *signalling) {
    struct builder *b = &im->b;
    const struct node *maker = function_node(b->function, x.unknown.node);
    if (maker->op == &op_nan_freedom) {
        *signalling = t_or(b, *signalling, maker->inputs[1]);
        return true;
    }
    term past_infinity = t_with(b, P_SUB, t_with(b, P_AND, x.bits, format->sign - 1), format->exponent + 1);
    *signalling = t_or(b, *signalling, t_with(b, P_ULT, past_infinity, format->quiet - 1));
    return t_is_zero(x.unknown);
}

/* A chain of exact operations needs no unspecified bits on the way, so they are left to fold away. */
static bool track_only_nans(struct importer *im, const struct float_call *call, const struct scalar *x,
                            struct scalar *result) {
    term signalling = t_zero(1);
    bool plain = !float_call_freedoms(call) && !(call->flags & LLVMFastMathNoSignedZeros) &&
                 !call->function->either_zero && treats_nans_alike(call->function);
    for (int i = 0; plain && i < call->function->arity; i++)
        plain = is_exact_or_nan(im, x[i], call->formats[i], &signalling);
    if (plain && scalar_is_float(call->result))
        result->unknown = t_operation(&im->b, (struct node){&op_nan_freedom, call->result.bits,
                                                            INPUTS(result->bits, signalling),
                                                            .detail = float_format_of(call->result)});
    return plain;
}

/* Likewise in later stages: any NaN serves as an operand, so one is chosen only where its bits show. */
static term before_nan_choice(struct importer *im, const struct float_function *user, term bits) {
    const struct node *maker = function_node(im->b.function, bits.node);
    if (maker->op != &op_choose_nan || !treats_nans_alike(user))
        return bits;
    return ((const struct float_call *)maker->detail)->function->either_nan
               ? bits
               : t_part(maker->inputs[0], 0, bits.width);
}

static void track_freedom(struct importer *im, const struct float_call *call, const struct scalar *x,
                          struct scalar *result) {
    if (track_only_nans(im, call, x, result))
        return;
    term inputs[1 + 3 * FREEDOM_OPERAND_INPUTS] = {result->bits};
    unsigned freedoms = float_call_freedoms(call);
    bool is_float = scalar_is_float(call->result), has_slack = freedoms, may_be_open = is_float;
    for (int i = 0; i < call->function->arity; i++) {
        term *operand = &inputs[1 + i * FREEDOM_OPERAND_INPUTS];
        operand[0] = x[i].bits;
        operand[1] = x[i].unknown;
        memcpy(operand + 2, x[i].slack, sizeof x[i].slack);
        has_slack |= !t_is_zero(x[i].slack[SLACK_WORDS - 1]);
        may_be_open |= !t_is_zero(x[i].unknown) || call->may_flush;
    }
    if (!may_be_open)
        return;
    has_slack &= is_float;
    im->program->facts.freedoms |= freedoms;
    if (has_slack)
        guess_see(im, GUESS_SLACK);
    term freedom = t_operation(&im->b, (struct node){&op_freedom, has_slack ? 64 + 64 * SLACK_WORDS : 64,
                                                     .inputs = inputs, .input_count = G_N_ELEMENTS(inputs),
                                                     .detail = call});
    result->unknown = t_part(freedom, 0, call->result.bits);
    for (int word = 0; has_slack && word < SLACK_WORDS; word++)
        result->slack[word] = t_part(freedom, 1 + word, 64);
}

static struct scalar from_integer(struct importer *im, struct scalar x, bool is_signed,
                                  struct scalar_type type) {
    struct node node = {&op_integer_to_float, type.bits, INPUTS(x.bits), .constant = is_signed,
                        .detail = float_format_of(type)};
    return scalar_made_from(im, t_operation(&im->b, node), &x, 1);
}

struct scalar call_float_function(struct importer *im, const struct site *site, const char *name,
                                  struct scalar_type type, uint64_t parameter, const struct scalar *given) {
    struct builder *b = &im->b;
    struct float_call *call = ARENA_NEW(im->arena, struct float_call, 1);
    *call =
        (struct float_call){float_function_named(name, strlen(name)), .result = type, .parameter = parameter,
                            .flags = site->math, .stated_ulps = site->ulps + stated_ulps(site->instruction)};
    struct scalar x[3];
    term inputs[4], poison = t_zero(1);
    for (int i = 0; i < call->function->arity; i++) {
        bool is_float = scalar_is_float(site->types[i]);
        struct scalar_type own = is_float ? site->types[i] : double_type;
        x[i] = is_float ? given[i] : from_integer(im, given[i], true, own);
        x[i].poison = t_zero(1);
        call->formats[i] = float_format_of(own);
        call->may_flush |=
            is_float && (im->may_flush[own.kind] || (scalar_is_float(type) && im->may_flush[type.kind]));
        poison = t_or(b, poison, keep_nan_and_infinity_flags(im, x[i], site->types[i], site->math).poison);
        if (!im->is_reference)
            x[i] = keep_zero_flag(im, x[i], site->types[i], site->math);
        inputs[1 + i] = before_nan_choice(im, call->function, x[i].bits);
    }
    struct scalar result =
        scalar_of(t_operation(b, (struct node){&op_float, type.bits, .inputs = inputs + 1,
                                               .input_count = call->function->arity, .detail = call}));
    result.poison = poison;
    result.unknown =
        im->is_reference ? result.unknown : smear(im, any_unknown(im, x, call->function->arity), type.bits);
    if (im->is_reference) {
        track_freedom(im, call, x, &result);
    } else if (scalar_is_float(type)) {
        inputs[0] = result.bits;
        im->program->facts.makes_choices = true;
        result.bits = t_operation(b, (struct node){&op_choose_nan, type.bits, .inputs = inputs,
                                                   .input_count = 1 + call->function->arity,
                                                   .constant = ++im->sites, .detail = call});
        result = keep_zero_flag(im, result, type, site->math);
    }
    return keep_nan_and_infinity_flags(im, result, type, site->math);
}

struct scalar lane_float(struct importer *im, const struct site *site, const struct scalar *x) {
    return call_float_function(im, site, site->name, site->result, 0, x);
}

struct scalar lane_fcmp(struct importer *im, const struct site *site, const struct scalar *x) {
    return call_float_function(im, site, ".compare", bit_type, LLVMGetFCmpPredicate(site->instruction), x);
}

static struct scalar in_classes(struct importer *im, struct scalar x, struct scalar_type type,
                                unsigned classes) {
    return call_float_function(im, &(struct site){.types = {type}}, ".in_classes", bit_type, classes,
                               (struct scalar[3]){x});
}

term may_be_in_classes(struct importer *im, struct scalar x, struct scalar_type type, unsigned classes) {
    struct scalar answer = in_classes(im, x, type, classes);
    return t_or(&im->b, answer.bits, answer.unknown);
}

struct scalar lane_is_class(struct importer *im, const struct site *site, const struct scalar *x) {
    return in_classes(im, *x, site->types[0], LLVMConstIntGetZExtValue(LLVMGetOperand(site->instruction, 1)));
}

static struct scalar change_sign(struct importer *im, int variant, struct scalar_type type, struct scalar x,
                                 struct scalar from) {
    struct builder *b = &im->b;
    uint64_t sign = float_format_of(type)->sign;
    if (variant == SIGN_FLIP) {
        x.bits = t_with(b, P_XOR, x.bits, sign);
        return x;
    }
    /* A bound is on the distance either way, so it survives any sign that is itself certain. */
    term bounded =
        t_and(b, has_bound(im, x), t_any(b, t_with(b, P_AND, x.unknown, float_format_of(type)->exponent)));
    term open_sign = t_with(b, P_AND, from.unknown, sign);
    x.bits = t_or(b, magnitude_of(im, x, type), t_with(b, P_AND, from.bits, sign));
    x.unknown = t_select(b, bounded, x.unknown, t_or(b, t_with(b, P_AND, x.unknown, sign - 1), open_sign));
    for (int word = 0; word < SLACK_WORDS; word++)
        x.slack[word] = t_select(b, t_any(b, open_sign), t_zero(64), x.slack[word]);
    return x;
}

/* fneg, fabs and copysign act on the bits, and leave a NaN's payload alone. */
struct scalar lane_sign(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar from = site->variant == SIGN_COPY ? keep_fast_math(im, x[1], site->result, site->math)
                                                    : scalar_of(t_zero(site->result.bits));
    if (site->variant == SIGN_COPY && !t_is_zero(from.slack[SLACK_WORDS - 1])) {
        /* An inexact number still has a certain sign, unless it is near zero. */
        struct scalar negative = in_classes(im, from, site->result, 4 | 8 | 16 | 32);
        term certain =
            t_and_not(&im->b, has_bound(im, from),
                      t_or(&im->b, negative.unknown, may_be_in_classes(im, from, site->result, NAN_CLASSES)));
        from.unknown = t_select(&im->b, certain, t_zero(site->result.bits), from.unknown);
    }
    struct scalar result = change_sign(im, site->variant, site->result, x[0], from);
    result.poison = from.poison;
    return keep_fast_math(im, result, site->result, site->math);
}

/* Saturating. `fits` says whether it did not need to. */
static struct scalar to_integer(struct importer *im, const struct site *site, bool is_signed,
                                const struct scalar *x, struct scalar *fits) {
    struct builder *b = &im->b;
    uint32_t width = site->result.bits;
    *fits = call_float_function(im, site, is_signed ? ".fits_signed" : ".fits_unsigned", bit_type, width, x);
    if (width <= 64)
        return call_float_function(im, site, is_signed ? ".to_signed" : ".to_unsigned", site->result, width,
                                   x);
    term exact = call_float_function(im, site, ".convert", double_type, 0, x).bits;
    term negative = t_is_negative(b, x->bits), nan = in_classes(im, *x, site->types[0], NAN_CLASSES).bits;
    term end = t_binary(b, P_XOR, smear(im, negative, width),
                        is_signed ? t_not(b, t_sign_bit(b, width)) : t_ones(b, width));
    term whole = t_operation(b, (struct node){&op_float_to_wide, width, INPUTS(exact)});
    struct scalar result = scalar_of(t_select(b, fits->bits, whole, t_select(b, nan, t_zero(width), end)));
    result.unknown = smear(im, any_unknown(im, x, 1), width);
    return result;
}

struct scalar lane_to_integer(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar fits, result = to_integer(im, site, site->variant & SIGNED, x, &fits);
    if (!(site->variant & SATURATES))
        result.poison = t_or(&im->b, t_not(&im->b, fits.bits), fits.unknown);
    return result;
}

/* lround and its kin: a value that does not fit gives any integer, but not poison. */
struct scalar lane_round_to_integer(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar rounded = call_float_function(im, site, site->name, site->types[0], 0, x);
    struct scalar fits, result = to_integer(im, site, true, (struct scalar[3]){rounded}, &fits);
    return scalar_leave_open(
        im, result, smear(im, t_or(&im->b, t_not(&im->b, fits.bits), fits.unknown), site->result.bits));
}

struct scalar lane_from_integer(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar result = from_integer(im, *x, site->variant & SIGNED, site->result);
    if (site->flags & FLAG_NNEG)
        result.poison = t_is_negative(&im->b, t_or(&im->b, x->bits, x->unknown));
    return result;
}

struct scalar lane_frexp(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar result =
        call_float_function(im, site, site->field ? ".exponent" : ".fraction", site->result, 0, x);
    if (!site->field)
        return result;
    term special = may_be_in_classes(im, *x, site->types[0], NAN_CLASSES | INFINITE_CLASSES);
    return scalar_leave_open(im, result, smear(im, special, site->result.bits));
}

struct scalar lane_modf(struct importer *im, const struct site *site, const struct scalar *x) {
    return call_float_function(im, site, site->field ? "trunc" : ".after_point", site->result, 0, x);
}

struct scalar lane_sincos(struct importer *im, const struct site *site, const struct scalar *x) {
    return call_float_function(im, site, site->field ? "cos" : "sin", site->result, 0, x);
}
