/* The operation is evaluated on every operand that the reference allows, or on the ends of the range
 * that it allows; then its own freedom is added. When in doubt the whole result is unspecified, which
 * can hide a fault on that input but never invents one. */
#include "worker/oracle/freedom_rules.h"

#include <float.h>

enum { ESTIMATE_ULPS = 8, MODERATE_SPAN = 7 };

struct spread {
    bool nan, number;   /* what the results include */
    uint64_t differing; /* bits, among the numbers */
    double distance;    /* the furthest of them from the exact result */
};

static bool regroups(const struct float_call *call) {
    return call->flags & LLVMFastMathAllowReassoc && call->function->algebra != ALGEBRA_NONE;
}

static bool approximates(const struct float_call *call) {
    const struct float_function *function = call->function;
    LLVMFastMathFlags allowing =
        LLVMFastMathApproxFunc |
        (function->algebra == ALGEBRA_QUOTIENT ? LLVMFastMathAllowReciprocal : LLVMFastMathAllowReassoc);
    return (function->estimable || function->ulps) && call->flags & allowing;
}

unsigned float_call_freedoms(const struct float_call *call) {
    enum algebra algebra = call->function->algebra;
    bool contracts =
        call->flags & LLVMFastMathAllowContract && (algebra == ALGEBRA_SUM || algebra == ALGEBRA_PRODUCT);
    return (contracts || call->function->may_fuse ? FREEDOM_CONTRACT : 0) |
           (regroups(call) ? FREEDOM_REGROUP : 0) | (call->function->ulps ? FREEDOM_LIBRARY : 0) |
           (call->may_flush ? FREEDOM_FLUSH : 0) |
           (approximates(call) || call->stated_ulps > 0 ? FREEDOM_APPROXIMATE : 0);
}

static bool is_subnormal(const struct float_format *format, uint64_t bits) {
    return !(bits & format->exponent) && bits & format->mantissa;
}

static void add_candidate(struct operand *operand, uint64_t bits) {
    operand->candidates[operand->count++] = bits;
}

/* False if the operand could be anything. */
static bool list_candidates(const struct float_call *call, const struct float_format *format,
                            struct operand *x) {
    double bound = slack_bound(&x->slack);
    x->value = float_to_double(format, x->bits);
    /* Within one regroupable expression, the bound for the whole replaces those for its parts. */
    x->error = regroups(call) ? x->slack.error : bound;
    add_candidate(x, x->bits);
    if (bound == 0 && float_is_surely_nan(format, x->bits, x->unknown)) {
        if (x->unknown & format->quiet)
            add_candidate(x, (x->bits ^ format->quiet) | 1);
        return true;
    }
    if (bound == 0 && x->unknown & ~format->sign)
        return false;
    bool zero =
        (x->error > 0 && x->error >= fabs(x->value)) || (call->may_flush && is_subnormal(format, x->bits));
    if (x->error > 0) {
        if (call->function->course == COURSE_JUMPY)
            return false;
        x->candidates[0] = float_from_double(format, x->value - x->error);
        add_candidate(x, float_from_double(format, x->value + x->error));
    } else if ((bound == 0 && x->unknown) || (x->value == 0 && call->flags & LLVMFastMathNoSignedZeros)) {
        add_candidate(x, x->bits ^ format->sign);
    }
    if (zero) {
        add_candidate(x, 0);
        add_candidate(x, format->sign);
    }
    /* Between zero and a normal number lies a whole class. */
    if (zero && x->error > 0 && call->function->tells_nans_apart) {
        add_candidate(x, 1);
        add_candidate(x, format->sign | 1);
    }
    return true;
}

static void include(struct spread *spread, const struct float_call *call, uint64_t exact, uint64_t other) {
    if (scalar_is_float(call->result)) {
        const struct float_format *format = float_format_of(call->result);
        if (float_is_nan(format, other)) {
            spread->nan = true;
            return;
        }
        /* Upwards, since the subtraction may itself round. */
        double distance = fabs(float_to_double(format, other) - float_to_double(format, exact));
        if (other != exact)
            spread->distance = MAX(spread->distance, distance * (1 + DBL_EPSILON));
    }
    spread->number = true;
    spread->differing |= other ^ exact;
}

static struct spread try_candidates(const struct float_call *call, const struct operand *x, uint64_t exact) {
    struct spread spread = {0};
    include(&spread, call, exact, exact);
    for (int i = 0; i < x[0].count; i++)
        for (int j = 0; j < MAX(x[1].count, 1); j++)
            for (int k = 0; k < MAX(x[2].count, 1); k++) {
                uint64_t operands[3] = {x[0].candidates[i], x[1].candidates[j], x[2].candidates[k]};
                if (operands[0] != x[0].bits || operands[1] != x[1].bits || operands[2] != x[2].bits)
                    include(&spread, call, exact, float_call_evaluate(call, operands));
                if (call->function->may_fuse)
                    include(&spread, call, exact, float_call_evaluate_unfused(call, operands));
            }
    return spread;
}

static int span_of(double value) {
    return value == 0 ? 0 : abs((int)(double_bits(value) >> 52 & 0x7ff) - 1023) + 1;
}

/* An operand as a regroupable expression: the one that made it, or itself alone. */
static struct slack as_expression(const struct operand *x) {
    if (x->slack.roundings)
        return x->slack;
    return (struct slack){.magnitude = isfinite(x->value) ? fabs(x->value) + x->error : INFINITY,
                          .span = span_of(x->value),
                          .integral = x->error == 0 && x->value == floor(x->value)};
}

static struct slack join(const struct float_format *format, enum algebra algebra, struct slack a,
                         struct slack b) {
    struct slack joined = {
        .roundings = MIN((uint64_t)a.roundings + b.roundings + 1, UINT32_MAX),
        .magnitude = algebra == ALGEBRA_SUM ? a.magnitude + b.magnitude : a.magnitude * b.magnitude,
        .span = algebra == ALGEBRA_SUM ? MAX(a.span, b.span) : MIN(a.span + b.span, WIDEST_SPAN)};
    /* Some other grouping of these factors might overflow or underflow. */
    if (isnan(joined.magnitude) || (algebra != ALGEBRA_SUM && joined.span > format->max_exponent - 2))
        joined.magnitude = INFINITY;
    joined.integral =
        a.integral && b.integral && joined.magnitude < (double)(UINT64_C(1) << format->precision);
    return joined;
}

static struct slack regroup(const struct float_call *call, const struct operand *x) {
    const struct float_format *format = call->formats[0];
    enum algebra algebra = call->function->algebra;
    struct slack a = as_expression(&x[0]), b = as_expression(&x[1]);
    if (algebra == ALGEBRA_PRODUCT_SUM)
        return join(format, ALGEBRA_SUM, join(format, ALGEBRA_PRODUCT, a, b), as_expression(&x[2]));
    if (algebra == ALGEBRA_QUOTIENT) {
        /* The reciprocal of a sum is as uncertain, relatively, as cancellation has left the sum. */
        double size = fabs(x[1].value), least = size - slack_bound(&x[1].slack);
        b.magnitude = least > size / 2 ? b.magnitude / least / least : INFINITY;
        b.integral = false;
    }
    return join(format, algebra, a, b);
}

/* The error of an estimate or an approximation, which holds only well away from the format's ends. */
static double approximation_error(const struct float_call *call, const struct operand *x, double value) {
    const struct float_format *format = float_format_of(call->result);
    int span = 0, widest = 0;
    for (int i = 0; i < call->function->arity; i++) {
        if (!isfinite(as_expression(&x[i]).magnitude))
            return INFINITY;
        span += span_of(x[i].value);
        widest = MAX(widest, span_of(x[i].value));
    }
    if (!isfinite(value) || span > format->max_exponent - 2)
        return INFINITY;
    if (call->function->estimable)
        return ESTIMATE_ULPS * float_ulp(format, value);
    if (widest > MODERATE_SPAN || span_of(value) > format->max_exponent - 2 ||
        (value == 0 && !call->function->loose_near_zero))
        return INFINITY;
    return ldexp(MAX(fabs(value), call->function->loose_near_zero), -format->precision / 2);
}

static double library_error(const struct float_call *call, const struct operand *x, double value) {
    const struct float_format *format = float_format_of(call->result);
    double ulps = MAX(call->function->ulps, call->stated_ulps);
    if (call->function->repeated_product) {
        if (x[0].value != 0 && isfinite(x[0].value) &&
            (value == 0 || span_of(value) > format->max_exponent - 2))
            return INFINITY;
        ulps += 2 * fabs(x[1].value);
        if (ulps > ldexp(1, format->precision - 3))
            return INFINITY;
    }
    if (!isfinite(value) || (value == 0 && x[0].value == 0))
        return 0;
    return ulps * float_ulp(format, value);
}

/* How far a sum moves if it takes its products unrounded. */
static double contraction_error(const struct float_call *call, const struct operand *x, double value) {
    double error = 0;
    for (int i = 0; i < 2; i++)
        if (x[i].slack.fusable)
            error +=
                isfinite(x[i].value) ? float_ulp(call->formats[0], fabs(x[i].value) + x[i].error) : INFINITY;
    return error > 0 && isfinite(value) ? error + float_ulp(call->formats[0], fabs(value) + error) : error;
}

static bool product_is_exact(const struct operand *x, double value) {
    if (x[0].error > 0 || x[1].error > 0)
        return false;
    if (!isfinite(x[0].value) || !isfinite(x[1].value) || x[0].value == 0 || x[1].value == 0)
        return true;
    return fabs(value) > 0x1p-900 && fma(x[0].value, x[1].value, -value) == 0;
}

/* The operation's own freedom, given exact operands. */
static struct slack own_slack(const struct float_call *call, const struct operand *x, double value) {
    const struct float_function *function = call->function;
    struct slack slack = regroups(call) ? regroup(call, x) : (struct slack){0};
    slack.kind = call->result.kind;
    if (approximates(call))
        slack.error = approximation_error(call, x, value);
    if (function->ulps || call->stated_ulps > 0)
        slack.error += library_error(call, x, value);
    if (function->course == COURSE_GENTLE)
        slack.error += x[0].error;
    if (call->flags & LLVMFastMathAllowContract) {
        bool counted = regroups(call) && slack.roundings == 1 + x[0].slack.roundings + x[1].slack.roundings &&
                       (!x[0].slack.fusable || x[0].slack.roundings) &&
                       (!x[1].slack.fusable || x[1].slack.roundings);
        if (function->algebra == ALGEBRA_SUM && !counted)
            slack.error += contraction_error(call, x, value);
        slack.fusable = function->algebra == ALGEBRA_PRODUCT && !product_is_exact(x, value);
    }
    return slack;
}

/* Returns the unspecified bits of a float result, and fills its slack if there is a bound. */
static uint64_t float_freedom(const struct float_call *call, const struct operand *x, uint64_t exact,
                              struct spread spread, struct slack *result) {
    const struct float_format *format = float_format_of(call->result);
    const uint64_t all = low_bits(format->bits);
    double value = float_to_double(format, exact);
    bool signalling = false, inexact = call->function->may_fuse || call->may_flush;
    for (int i = 0; i < call->function->arity; i++) {
        signalling |= may_signal(call->formats[i], x[i].bits, x[i].unknown) &&
                      (x[i].unknown || !call->function->quiets);
        inexact |= x[i].error > 0;
    }
    if (spread.number && (spread.nan || (signalling && call->function->either_nan)))
        return all;
    struct slack slack =
        float_call_freedoms(call) ? own_slack(call, x, value) : (struct slack){.kind = call->result.kind};
    if (spread.number && (inexact || slack_bound(&slack) > 0))
        slack.error += spread.distance;
    if (call->may_flush && fabs(value) - slack_bound(&slack) <= float_smallest_normal(format))
        slack.error = MAX(slack.error, fabs(value));
    double bound = slack_bound(&slack);
    if (bound != 0 && !(fabs(value) + bound < float_largest(format)))
        return all;
    *result = slack;
    if (spread.nan)
        return nan_freedom(format, signalling);
    if (bound > 0)
        return all;
    bool free_zero = call->flags & LLVMFastMathNoSignedZeros || slack.roundings > 1 ||
                     (call->function->either_zero && x[0].value == x[1].value && x[0].bits != x[1].bits);
    uint64_t unknown = spread.differing | (value == 0 && free_zero ? format->sign : 0);
    if (unknown & ~format->sign)
        *result = (struct slack){0};
    return unknown;
}

uint64_t freedom_of(const struct float_call *call, struct operand *x, uint64_t exact, struct slack *slack) {
    const uint64_t all = low_bits(call->result.bits);
    for (int i = 0; i < call->function->arity; i++)
        if (!list_candidates(call, call->formats[i], &x[i]))
            return all;
    struct spread spread = try_candidates(call, x, exact);
    if (scalar_is_float(call->result))
        return float_freedom(call, x, exact, spread, slack);
    /* Two ranges that meet may be equal, though none of their ends are. */
    bool meet = call->function->arity == 2 && x[0].error + x[1].error > 0 &&
                fabs(x[0].value - x[1].value) <= x[0].error + x[1].error;
    bool asks_order = call->parameter % 8 != 0 && call->parameter % 8 != 7;
    return spread.differing || (meet && asks_order) ? all : 0;
}
