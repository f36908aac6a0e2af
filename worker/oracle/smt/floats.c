/* Floats for the solver. Z3 has a single NaN, so values stay bit vectors between operations.
 *
 * Arithmetic is first tried as a variable named for the operation and its operands: that proves at once
 * whatever only moves it about. What has an error bound, or no Z3 operator, is never anything else. */
#include "worker/oracle/freedom.h"
#include "worker/oracle/smt/encoder.h"

struct operands {
    Z3_context z;
    const struct float_call *call;
    struct symbol bits[3];
    Z3_ast at[3], nearest;
};

static Z3_sort sort_of(const struct float_format *format) {
    return Z3_mk_fpa_sort(smt_context(), format->bits - format->precision, format->precision);
}

static struct symbol plain_nan(const struct float_format *format) {
    return s_number(format->exponent | format->quiet, format->bits);
}

static struct symbol to_bits(const struct float_format *format, Z3_ast value) {
    Z3_context z = smt_context();
    return s_select(s_from_bool(Z3_mk_fpa_is_nan(z, value)), plain_nan(format),
                    s_term(Z3_mk_fpa_to_ieee_bv(z, value), format->bits));
}

static struct symbol result(const struct operands *x, Z3_ast value) {
    return to_bits(float_format_of(x->call->result), value);
}

/* Z3's circuit for this is wrong for bfloat, all of whose numbers are floats. */
static Z3_ast to_whole(const struct operands *x, Z3_ast mode) {
    const struct float_format *format = x->call->formats[0];
    if (format != &float_formats[SCALAR_BFLOAT])
        return Z3_mk_fpa_round_to_integral(x->z, mode, x->at[0]);
    Z3_ast wide = Z3_mk_fpa_to_fp_float(x->z, x->nearest, x->at[0], sort_of(&float_formats[SCALAR_FLOAT]));
    return Z3_mk_fpa_to_fp_float(x->z, x->nearest, Z3_mk_fpa_round_to_integral(x->z, mode, wide),
                                 sort_of(format));
}

#define RULE(name, value)                                 \
    static struct symbol name(const struct operands *x) { \
        return result(x, value);                          \
    }
RULE(add, Z3_mk_fpa_add(x->z, x->nearest, x->at[0], x->at[1]))
RULE(subtract, Z3_mk_fpa_sub(x->z, x->nearest, x->at[0], x->at[1]))
RULE(multiply, Z3_mk_fpa_mul(x->z, x->nearest, x->at[0], x->at[1]))
RULE(divide, Z3_mk_fpa_div(x->z, x->nearest, x->at[0], x->at[1]))
RULE(root, Z3_mk_fpa_sqrt(x->z, x->nearest, x->at[0]))
RULE(convert, Z3_mk_fpa_to_fp_float(x->z, x->nearest, x->at[0], sort_of(float_format_of(x->call->result))))
RULE(round_down, to_whole(x, Z3_mk_fpa_rtn(x->z)))
RULE(round_up, to_whole(x, Z3_mk_fpa_rtp(x->z)))
RULE(round_inwards, to_whole(x, Z3_mk_fpa_rtz(x->z)))
RULE(round_even, to_whole(x, x->nearest))

/* Signed integers in the floats' own order, with -0 below +0. */
static struct symbol rank(const struct operands *x, int i) {
    return s_select(s_with(P_SLT, x->bits[i], 0), s_with(P_XOR, x->bits[i], x->call->formats[i]->sign - 1),
                    x->bits[i]);
}

static struct symbol compare(const struct operands *x) {
    const struct float_format *format = x->call->formats[0];
    struct symbol zeros = s_with(P_EQ, s_with(P_AND, s_or(x->bits[0], x->bits[1]), format->sign - 1), 0);
    struct symbol equal = s_or(zeros, s_binary(P_EQ, x->bits[0], x->bits[1])),
                  less = s_binary(P_SLT, rank(x, 0), rank(x, 1));
    uint64_t predicate = x->call->parameter;
    return s_select(s_or(s_is_nan(format, x->bits[0]), s_is_nan(format, x->bits[1])),
                    s_number(predicate >> 3, 1),
                    s_select(equal, s_number(predicate, 1),
                             s_select(less, s_number(predicate >> 2, 1), s_number(predicate >> 1, 1))));
}

static struct symbol extreme(const struct operands *x) {
    const struct float_format *format = x->call->formats[0];
    const char *name = x->call->function->name;
    struct symbol nans[2] = {s_is_nan(format, x->bits[0]), s_is_nan(format, x->bits[1])};
    struct symbol first = s_binary(strstr(name, "min") ? P_SLT : P_SGT, rank(x, 0), rank(x, 1));
    bool passes_nan = g_str_has_suffix(name, "imum");
    return s_select((passes_nan ? s_or : s_and)(nans[0], nans[1]), plain_nan(format),
                    s_select(s_or(nans[1], s_and(first, s_not(nans[0]))), x->bits[0], x->bits[1]));
}

static struct symbol in_classes(const struct operands *x) {
    const struct float_format *format = x->call->formats[0];
    const uint64_t starts[] = {1, format->mantissa + 1, format->exponent, format->exponent + 1,
                               format->exponent | format->quiet};
    struct symbol size = s_with(P_AND, x->bits[0], format->sign - 1), answers[2];
    for (int negative = 0; negative < 2; negative++) {
        uint64_t sign = negative ? format->sign : 0;
        answers[negative] = s_number((oracle_float_class(format, sign) & x->call->parameter) != 0, 1);
        for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
            answers[negative] = s_select(
                s_with(P_ULT, size, starts[i]), answers[negative],
                s_number((oracle_float_class(format, sign | starts[i]) & x->call->parameter) != 0, 1));
    }
    return s_select(s_with(P_SLT, x->bits[0], 0), answers[1], answers[0]);
}

/* Fitting is monotonic on each side of zero, so the oracle's own rule finds the largest size that does. */
static struct symbol fits_as(const struct operands *x, const char *name) {
    struct float_call call = *x->call;
    const struct float_format *format = call.formats[0];
    struct symbol size = s_with(P_AND, x->bits[0], format->sign - 1), answers[2];
    call.function = float_function_named(name, strlen(name));
    for (int negative = 0; negative < 2; negative++) {
        uint64_t largest = 0;
        for (uint64_t bit = format->sign / 2; bit; bit /= 2)
            largest |= float_call_evaluate(&call, &(uint64_t){largest | bit | (negative ? format->sign : 0)})
                           ? bit
                           : 0;
        answers[negative] = s_not(s_with(P_UGT, size, largest));
    }
    return s_select(s_with(P_SLT, x->bits[0], 0), answers[1], answers[0]);
}

static struct symbol fits(const struct operands *x) {
    return fits_as(x, x->call->function->name);
}

static struct symbol to_integer(const struct operands *x) {
    const struct float_format *format = x->call->formats[0];
    bool is_signed = strcmp(x->call->function->name, ".to_signed") == 0;
    uint32_t width = x->call->result.bits;
    struct symbol ends[2];
    for (int negative = 0; negative < 2; negative++)
        ends[negative] = s_number(
            float_call_evaluate(x->call, &(uint64_t){format->exponent | (negative ? format->sign : 0)}),
            width);
    /* One bit more, signed, holds every value that fits either way. */
    struct symbol whole = s_slice(
        s_term(Z3_mk_fpa_to_sbv(x->z, Z3_mk_fpa_rtz(x->z), x->at[0], width + 1), width + 1), 0, width);
    return s_select(fits_as(x, is_signed ? ".fits_signed" : ".fits_unsigned"), whole,
                    s_select(s_is_nan(format, x->bits[0]), s_number(0, width),
                             s_select(s_with(P_SLT, x->bits[0], 0), ends[1], ends[0])));
}

static const struct {
    const char *name;
    struct symbol (*encode)(const struct operands *x);
    bool dear;
} rules[] = {
    {"fadd", add, true},
    {"fsub", subtract, true},
    {"fmul", multiply, true},
    {"fdiv", divide, true},
    {"sqrt", root, true},
    {".convert", convert, true},
    {"floor", round_down, true},
    {"ceil", round_up, true},
    {"trunc", round_inwards, true},
    {"roundeven", round_even, true},
    {"rint", round_even, true},
    {"nearbyint", round_even, true},
    {".to_signed", to_integer, true},
    {".to_unsigned", to_integer, true},
    {".fits_signed", fits, false},
    {".fits_unsigned", fits, false},
    {".compare", compare, false},
    {".in_classes", in_classes, false},
    {"minimum", extreme, false},
    {"maximum", extreme, false},
    {"minimumnum", extreme, false},
    {"maximumnum", extreme, false},
};

static struct symbol as_variable(const struct operands *x) {
    const struct float_call *call = x->call;
    unsigned ids[3] = {0}, freedoms = float_call_freedoms(call);
    for (int i = 0; i < call->function->arity; i++)
        ids[i] = Z3_get_ast_id(x->z, Z3_simplify(x->z, s_ast(x->bits[i])));
    bool commutes = call->function->algebra != ALGEBRA_NONE && call->function->algebra != ALGEBRA_QUOTIENT &&
                    strcmp(call->function->name, "fsub") != 0;
    int first = commutes && ids[0] > ids[1];
    struct symbol value = s_variable(call->result.bits, "%s.%d.%d.%u.%" G_GUINT64_FORMAT "(%u,%u,%u)",
                                     call->function->name, call->formats[0]->precision, call->result.kind,
                                     freedoms, call->parameter, ids[first], ids[!first], ids[2]);
    if (!scalar_is_float(call->result))
        return value;
    const struct float_format *format = float_format_of(call->result);
    return s_select(s_is_nan(format, value), plain_nan(format), value);
}

static struct symbol encode_call(struct encoder *e, const struct float_call *call,
                                 const struct symbol *bits) {
    struct operands x = {smt_context(), call, .nearest = Z3_mk_fpa_rne(smt_context())};
    uint64_t numbers[3] = {0};
    bool known = true, exact = !float_call_freedoms(call);
    for (int i = 0; i < call->function->arity; i++) {
        x.bits[i] = bits[i];
        x.at[i] = Z3_mk_fpa_to_fp_bv(x.z, s_ast(bits[i]), sort_of(call->formats[i]));
        numbers[i] = bits[i].number;
        known &= !bits[i].ast;
    }
    if (known && exact)
        return s_number(float_call_evaluate(call, numbers), call->result.bits);
    for (size_t i = 0; exact && i < G_N_ELEMENTS(rules); i++) {
        if (strcmp(rules[i].name, call->function->name) != 0)
            continue;
        if (!rules[i].dear || e->encoding.exact_floats)
            return rules[i].encode(&x);
        e->behaviour->sharpens = true;
    }
    return as_variable(&x);
}

static struct symbol encode_as(struct encoder *e, struct float_call call, const char *name,
                               const struct symbol *bits) {
    call.function = float_function_named(name, strlen(name));
    return encode_call(e, &call, bits);
}

void encode_float(struct encoder *e, const struct step *step) {
    const struct float_call *call = step->node->detail;
    enum fusing fusing = call->function->may_fuse ? e->encoding.fusing : FUSING_OPEN;
    struct symbol bits[3] = {0};
    e->behaviour->computes_floats = true;
    e->behaviour->may_fuse |= call->function->may_fuse;
    for (int i = 0; i < call->function->arity; i++)
        bits[i] = encoder_input(e, step, i);
    if (fusing == FUSING_NEVER)
        bits[1] = encode_as(e, *call, "fmul", bits);
    e->slots[step->out] = fusing == FUSING_NEVER    ? encode_as(e, *call, "fadd", bits + 1)
                          : fusing == FUSING_ALWAYS ? encode_as(e, *call, "fma", bits)
                                                    : encode_call(e, call, bits);
}

void encode_integer_to_float(struct encoder *e, const struct step *step) {
    Z3_context z = smt_context();
    const struct float_format *format = step->node->detail;
    struct symbol integer = encoder_input(e, step, 0);
    /* Z3 converts wrongly from widths that are small beside the format's exponent. */
    uint32_t width = MAX(integer.width + 1, 16);
    integer = s_apply(step->constant ? P_SEXT : P_COPY, integer, integer, width);
    e->slots[step->out] =
        to_bits(format, Z3_mk_fpa_to_fp_signed(z, Z3_mk_fpa_rne(z), s_ast(integer), sort_of(format)));
}

/* Any sign and payload; signalling only if an operand is. A choice of zero gives the plain quiet NaN. */
void encode_nan_choice(struct encoder *e, const struct step *step) {
    const struct float_call *call = step->node->detail;
    const struct float_format *format = float_format_of(call->result);
    struct symbol exact = encoder_input(e, step, 0), signalling = s_number(0, 1),
                  open = s_is_nan(format, exact);
    for (int i = 0; i < MIN(call->function->arity, 3) && !call->function->quiets; i++) {
        struct symbol operand = encoder_input(e, step, 1 + i);
        signalling =
            s_or(signalling, s_and(s_is_nan(call->formats[i], operand),
                                   s_with(P_EQ, s_with(P_AND, operand, call->formats[i]->quiet), 0)));
    }
    if (s_is(open, 0)) {
        e->slots[step->out] = exact;
        return;
    }
    struct symbol choice = encoder_choice(e, "nan", step->constant, format->bits);
    g_array_append_val(e->behaviour->nan_choices, choice.ast);
    struct symbol quiet = s_with(P_OR, choice, format->exponent | format->quiet),
                  loud = s_with(P_XOR, quiet, format->quiet);
    struct symbol stays_loud =
        s_and(s_and(signalling, s_is_nan(format, loud)), s_slice(choice, format->precision - 2, 1));
    e->slots[step->out] = s_select(open, s_select(stays_loud, loud, quiet), exact);
}
