/* The operation is evaluated on every operand that the reference allows, or on the ends of the range
 * that it allows; then its own freedom is added. When in doubt the whole result is unspecified, which
 * can hide a fault on that input but never invents one. */
#include "worker/oracle/freedom.h"

#include "worker/oracle/machine.h"

#include <float.h>

enum { MOST_CANDIDATES = 6, ESTIMATE_ULPS = 8, MODERATE_SPAN = 7, WIDEST_SPAN = 9999, HARD_WORK = 200 };

struct operand {
    uint64_t bits, unknown;
    struct slack slack;
    double value, error;
    uint64_t candidates[MOST_CANDIDATES];
    int count;
};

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

static bool may_signal(const struct float_format *format, uint64_t bits, uint64_t unknown) {
    return float_is_nan(format, bits) & (((~bits | unknown) & format->quiet) != 0);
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

static uint64_t nan_freedom(const struct float_format *format, bool may_be_signalling) {
    return format->sign | (format->quiet - 1) | (may_be_signalling ? format->quiet : 0);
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

static uint64_t freedom_of(const struct float_call *call, struct operand *x, uint64_t exact,
                           struct slack *slack) {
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

static void work_out_lane(struct machine *machine, const struct step *step, uint32_t lane) {
    const struct float_call *call = step->node->detail;
    struct operand x[3] = {0};
    uint64_t words[SLACK_WORDS];
    for (int i = 0; i < call->function->arity; i++) {
        uint32_t first = 1 + i * FREEDOM_OPERAND_INPUTS;
        x[i].bits = step_input(machine, step, first)[lane];
        x[i].unknown = step_input(machine, step, first + 1)[lane];
        for (int word = 0; word < SLACK_WORDS; word++)
            words[word] = step_input(machine, step, first + 2 + word)[lane];
        memcpy(&x[i].slack, words, sizeof words);
    }
    struct slack slack = {0};
    step_output(machine, step, 0)[lane] = freedom_of(call, x, step_input(machine, step, 0)[lane], &slack);
    memcpy(words, &slack, sizeof words);
    for (uint32_t word = 1; word < width_words(step->out_width); word++)
        step_output(machine, step, word)[lane] = words[word - 1];
    machine->work += HARD_WORK;
}

enum { LANE_IS_HARD = 1, LANE_MAY_SIGNAL = 2 };

INLINED void survey_operand(struct span span, struct float_format format, const uint64_t *restrict bits,
                            const uint64_t *restrict unknown, uint64_t zero_is_hard, uint64_t signal_flags,
                            uint64_t *restrict flags) {
    FOR_SPAN (lane, span) {
        uint64_t open = (unknown[lane] != 0) & !float_is_surely_nan(&format, bits[lane], unknown[lane]);
        uint64_t zero = (bits[lane] & (format.sign - 1)) == 0;
        flags[lane] |= open | (zero & zero_is_hard) |
                       (signal_flags & -(uint64_t)may_signal(&format, bits[lane], unknown[lane]));
    }
}

INLINED void mark_nans(struct span span, struct float_format format, const uint64_t *restrict results,
                       uint64_t zero_is_hard, uint64_t *restrict flags, uint64_t *restrict unknown) {
    FOR_SPAN (lane, span) {
        uint64_t freedom = nan_freedom(&format, false) | (format.quiet & -(flags[lane] / LANE_MAY_SIGNAL));
        unknown[lane] = freedom & -(uint64_t)float_is_nan(&format, results[lane]);
        flags[lane] =
            (flags[lane] & LANE_IS_HARD) | (((results[lane] & (format.sign - 1)) == 0) & zero_is_hard);
    }
}

/* Exact operations on exact operands and NaNs, which is nearly all, are settled a column at a time.
 * Returns the lanes that are left. */
VECTORISED static struct lanes settle_easy_lanes(struct machine *machine, const struct step *step) {
    const struct float_call *call = step->node->detail;
    const struct float_function *function = call->function;
    const struct span span = machine->span;
    bool is_float = scalar_is_float(call->result), no_signed_zeros = call->flags & LLVMFastMathNoSignedZeros;
    uint64_t flags[MOST_LANES], unknown[MOST_LANES];
    memset(flags + span.first, 0, (span.end - span.first) * sizeof *flags);
    for (int i = 0; i < function->arity; i++)
        survey_operand(
            span, *call->formats[i], step_input(machine, step, 1 + i * FREEDOM_OPERAND_INPUTS),
            step_input(machine, step, 2 + i * FREEDOM_OPERAND_INPUTS), no_signed_zeros,
            is_float && !function->either_nan && !function->quiets ? LANE_MAY_SIGNAL : LANE_IS_HARD, flags);
    if (is_float)
        mark_nans(span, *float_format_of(call->result), step_input(machine, step, 0),
                  no_signed_zeros || function->either_zero, flags, unknown);
    machine_copy(machine, &machine->running, step_output(machine, step, 0),
                 is_float ? unknown : machine_column(machine, 0));
    for (uint32_t word = 1; word < width_words(step->out_width); word++)
        machine_copy(machine, &machine->running, step_output(machine, step, word),
                     machine_column(machine, 0));
    return machine_where(machine, flags);
}

/* One operand of a sum or a product, as the column loop below sees it. */
struct quick_operand {
    double size, error;
    uint64_t nan, signalling, wild, awkward;
};

INLINED struct quick_operand quick_operand(const struct float_format *format, bool is_double,
                                           const uint64_t *const *columns, size_t lane) {
    uint64_t bits = columns[0][lane], unknown = columns[1][lane], last = columns[1 + SLACK_WORDS][lane];
    double error = as_double(columns[2][lane]);
    uint64_t nan = float_is_surely_nan(format, bits, unknown), regroupable = (uint32_t)last != 0;
    uint64_t open = (unknown != 0) & (nan ^ 1) & (error == 0);
    return (struct quick_operand){fabs(is_double ? as_double(bits) : as_float(bits)),
                                  error,
                                  nan,
                                  may_signal(format, bits, unknown),
                                  open & (last == 0) & ((unknown & ~format->sign) != 0),
                                  open | regroupable};
}

INLINED void bound_column(struct span span, const struct float_call *call, const bool is_double,
                          const uint64_t *const *in, uint64_t *restrict unknown, uint64_t *restrict errors,
                          uint64_t *restrict kinds, uint64_t *restrict hard) {
    const struct float_format format = float_formats[is_double ? SCALAR_DOUBLE : SCALAR_FLOAT];
    const uint64_t is_sum = call->function->algebra == ALGEBRA_SUM, fuses = call->function->may_fuse;
    const double unit = is_double ? 0x1.1p-52 : 0x1.1p-23, tiny = is_double ? 0x1p-1072 : 0x1p-147,
                 room = is_double ? 0x1p1022 : 0x1p126;
    const uint64_t *columns[1 + 3 * FREEDOM_OPERAND_INPUTS], all = low_bits(format.bits);
    uint64_t last_word[SLACK_WORDS];
    memcpy(columns, in, sizeof columns);
    memcpy(last_word, &(struct slack){.kind = call->result.kind}, sizeof last_word);
    FOR_SPAN (lane, span) {
        const uint64_t *const *x = columns + 1, *const *y = x + FREEDOM_OPERAND_INPUTS,
                              *const *z = y + FREEDOM_OPERAND_INPUTS;
        struct quick_operand a = quick_operand(&format, is_double, x, lane),
                             b = quick_operand(&format, is_double, y, lane),
                             c = quick_operand(&format, is_double, z, lane);
        uint64_t exact = columns[0][lane];
        uint64_t unfused =
            is_double ? double_bits(as_double(x[0][lane]) * as_double(y[0][lane]) + as_double(z[0][lane]))
                      : float_bits(as_float(x[0][lane]) * as_float(y[0][lane]) + as_float(z[0][lane]));
        uint64_t other = pick_word(fuses, unfused, exact), inexact = a.error + b.error + c.error > 0;
        double value = is_double ? as_double(exact) : as_float(exact), product = a.size * b.size;
        double carried = pick_double(is_sum, a.error + b.error,
                                     a.size * b.error + b.size * a.error + a.error * b.error + c.error);
        double reach = fabs(value) + 2 * carried + pick_double(fuses, product, 0);
        double error = pick_double(inexact, carried + reach * unit + tiny,
                                   fabs((is_double ? as_double(other) : as_float(other)) - value));
        uint64_t wild = a.wild | b.wild | c.wild, nan = (a.nan | b.nan | c.nan) & (wild ^ 1);
        uint64_t awkward = a.awkward | b.awkward | c.awkward;
        uint64_t bounded = (error > 0) & (reach < room) & ((wild | nan | awkward) ^ 1);
        uint64_t plain = (other == exact) & ((inexact | awkward | float_is_nan(&format, exact)) ^ 1);
        unknown[lane] =
            (all & -(wild | bounded)) |
            ((nan_freedom(&format, false) | (format.quiet & -(a.signalling | b.signalling | c.signalling))) &
             -nan);
        errors[lane] = double_bits(error) & -bounded;
        kinds[lane] = last_word[SLACK_WORDS - 1] & -bounded;
        hard[lane] = (wild | (nan & (awkward ^ 1)) | bounded | plain) ^ 1;
    }
}

INLINED void bound_columns(struct span span, const struct float_call *call, const uint64_t *const *in,
                           uint64_t (*out)[MOST_LANES]) {
    if (call->result.bits == 64)
        bound_column(span, call, true, in, out[0], out[1], out[2], out[3]);
    else
        bound_column(span, call, false, in, out[0], out[1], out[2], out[3]);
}

/* Takes a column loop's words as the result, and returns the lanes that it left. */
INLINED struct lanes keep_settled(struct machine *machine, const struct step *step,
                                  const uint64_t *const words[1 + SLACK_WORDS], const uint64_t *hard) {
    for (uint32_t word = 0; word <= SLACK_WORDS; word++)
        machine_copy(machine, &machine->running, step_output(machine, step, word), words[word]);
    machine->work += 8 * (machine->span.end - machine->span.first);
    return machine_where(machine, hard);
}

/* Ordinary C is full of fmuladd, and of sums and products of what it gives. Away from overflow their
 * bounds follow from a formula, a column at a time. Returns the lanes that are left. */
VECTORISED static struct lanes settle_bounded_lanes(struct machine *machine, const struct step *step) {
    const uint64_t *in[1 + 3 * FREEDOM_OPERAND_INPUTS];
    uint64_t out[4][MOST_LANES];
    for (uint32_t i = 0; i < G_N_ELEMENTS(in); i++)
        in[i] = step_input(machine, step, i);
    bound_columns(machine->span, step->node->detail, in, out);
    return keep_settled(machine, step,
                        (const uint64_t *[]){out[0], out[1], machine_column(machine, 0), out[2]}, out[3]);
}

static bool has_a_formula(const struct step *step) {
    const struct float_call *call = step->node->detail;
    enum algebra algebra = call->function->algebra;
    return step->out_width > 64 && call->result.bits > 16 && algebra != ALGEBRA_NONE &&
           algebra != ALGEBRA_QUOTIENT &&
           !(call->flags & (LLVMFastMathAllowContract | LLVMFastMathNoSignedZeros)) &&
           !(float_call_freedoms(call) & ~FREEDOM_CONTRACT);
}

/* A regroupable expression without an error, in words that a column loop can keep in vectors. */
struct grouping {
    double magnitude;
    uint64_t roundings, span, integral;
    uint64_t wild, either_zero, signalling, hard; /* of an operand */
};

/* Where a slack's last word has its members. */
enum { SLACK_SPAN_AT = 32, SLACK_KIND_AT = 48, SLACK_INTEGRAL_AT = 56 };

INLINED double grouping_bound(const struct float_format *format, double largest, struct grouping x) {
    double bound = regrouping_bound(format->precision, largest, (double)(int64_t)x.roundings, x.magnitude);
    return pick_double((x.roundings < 2) | x.integral, 0, bound);
}

/* What list_candidates and as_expression make of an operand. */
INLINED struct grouping grouping_of(const struct float_format *format, bool is_double, double largest,
                                    const uint64_t *const *columns, size_t lane) {
    uint64_t bits = columns[0][lane], unknown = columns[1][lane], last = columns[1 + SLACK_WORDS][lane];
    double value = is_double ? as_double(bits) : as_float(bits), magnitude = as_double(columns[3][lane]);
    int64_t exponent = (int64_t)(double_bits(value) >> 52 & 0x7ff) - 1023;
    uint64_t roundings = last & UINT32_MAX, made = roundings != 0;
    struct grouping x = {
        pick_double(made, magnitude, pick_double(fabs(value) >= 0, fabs(value), INFINITY)), roundings,
        pick_word(made, last >> SLACK_SPAN_AT & UINT16_MAX, pick_word(value == 0, 0, labs(exponent) + 1)),
        pick_word(made, last >> SLACK_INTEGRAL_AT & 1, value == floor(value)),
        .signalling = may_signal(format, bits, unknown)};
    uint64_t open = (unknown != 0) & (grouping_bound(format, largest, x) == 0) &
                    !float_is_surely_nan(format, bits, unknown);
    uint64_t foreign =
        made & ((last >> SLACK_KIND_AT & UINT8_MAX) != (is_double ? SCALAR_DOUBLE : SCALAR_FLOAT));
    x.wild = open & ((unknown & ~format->sign) != 0);
    x.either_zero = open & (x.wild ^ 1);
    x.hard = (columns[2][lane] != 0) | foreign | (x.either_zero & (value != 0));
    return x;
}

/* What join and float_freedom make of two. */
INLINED void regroup_column(struct span span, const struct float_call *call, const bool is_double,
                            const uint64_t *const *in, uint64_t *restrict unknown,
                            uint64_t *restrict magnitudes, uint64_t *restrict lasts,
                            uint64_t *restrict hard) {
    const struct float_format format = float_formats[is_double ? SCALAR_DOUBLE : SCALAR_FLOAT];
    const double largest = float_largest(&format), whole = ldexp(1, format.precision);
    const uint64_t is_sum = call->function->algebra == ALGEBRA_SUM, all = low_bits(format.bits),
                   kind = call->result.kind;
    const uint64_t *columns[1 + 2 * FREEDOM_OPERAND_INPUTS],
        widest = is_sum ? UINT16_MAX : format.max_exponent - 2;
    memcpy(columns, in, sizeof columns);
    FOR_SPAN (lane, span) {
        struct grouping a = grouping_of(&format, is_double, largest, columns + 1, lane),
                        b = grouping_of(&format, is_double, largest, columns + 1 + FREEDOM_OPERAND_INPUTS,
                                        lane);
        double value = is_double ? as_double(columns[0][lane]) : as_float(columns[0][lane]);
        uint64_t roundings = a.roundings + b.roundings + 1, spans = a.span + b.span;
        struct grouping x = {pick_double(is_sum, a.magnitude + b.magnitude, a.magnitude * b.magnitude),
                             pick_word(roundings >> 32, UINT32_MAX, roundings),
                             .span = pick_word(is_sum, pick_word(a.span > b.span, a.span, b.span),
                                               pick_word(spans < WIDEST_SPAN, spans, WIDEST_SPAN))};
        x.magnitude = pick_double((x.magnitude >= 0) & (x.span <= widest), x.magnitude, INFINITY);
        x.integral = a.integral & b.integral & (x.magnitude < whole);
        double bound = grouping_bound(&format, largest, x);
        uint64_t lost = a.wild | b.wild | ((bound != 0) & !(fabs(value) + bound < largest));
        uint64_t of_nan = nan_freedom(&format, false) | (format.quiet & -(a.signalling | b.signalling));
        unknown[lane] = (all & -(lost | (bound > 0))) |
                        (of_nan & -(uint64_t)float_is_nan(&format, columns[0][lane])) |
                        (format.sign & -(uint64_t)((value == 0) & (x.roundings > 1)));
        magnitudes[lane] = double_bits(x.magnitude) & (lost - 1);
        lasts[lane] = (x.roundings | x.span << SLACK_SPAN_AT | kind << SLACK_KIND_AT |
                       x.integral << SLACK_INTEGRAL_AT) &
                      (lost - 1);
        hard[lane] = a.hard | b.hard | ((a.either_zero | b.either_zero) & (x.roundings == 1));
    }
}

/* The long sums of reductions and matrix products. Returns the lanes that are left. */
VECTORISED static struct lanes settle_regrouped_lanes(struct machine *machine, const struct step *step) {
    const struct float_call *call = step->node->detail;
    const uint64_t *in[1 + 2 * FREEDOM_OPERAND_INPUTS];
    uint64_t out[4][MOST_LANES];
    for (uint32_t i = 0; i < G_N_ELEMENTS(in); i++)
        in[i] = step_input(machine, step, i);
    if (call->result.bits == 64)
        regroup_column(machine->span, call, true, in, out[0], out[1], out[2], out[3]);
    else
        regroup_column(machine->span, call, false, in, out[0], out[1], out[2], out[3]);
    return keep_settled(machine, step,
                        (const uint64_t *[]){out[0], machine_column(machine, 0), out[1], out[2]}, out[3]);
}

static bool only_regroups(const struct step *step) {
    const struct float_call *call = step->node->detail;
    enum algebra algebra = call->function->algebra;
    return call->result.bits > 16 && (algebra == ALGEBRA_SUM || algebra == ALGEBRA_PRODUCT) &&
           !(call->flags & LLVMFastMathNoSignedZeros) && float_call_freedoms(call) == FREEDOM_REGROUP;
}

static void run_freedom(struct machine *machine, const struct step *step) {
    struct lanes hard = has_a_formula(step)                       ? settle_bounded_lanes(machine, step)
                        : only_regroups(step)                     ? settle_regrouped_lanes(machine, step)
                        : float_call_freedoms(step->node->detail) ? machine->running
                                                                  : settle_easy_lanes(machine, step);
    FOR_EACH_LANE (lane, hard)
        work_out_lane(machine, step, lane);
}

VECTORISED static void run_nan_freedom(struct machine *machine, const struct step *step) {
    const struct float_format format = *(const struct float_format *)step->node->detail;
    const uint64_t *results = step_input(machine, step, 0), *signalling = step_input(machine, step, 1);
    uint64_t *restrict unknown = step_output(machine, step, 0);
    FOR_SPAN (lane, machine->span)
        unknown[lane] = (nan_freedom(&format, false) | (format.quiet & -signalling[lane])) &
                        -(uint64_t)float_is_nan(&format, results[lane]);
}

const struct operation op_nan_freedom = {.run = run_nan_freedom};
const struct operation op_freedom = {.run = run_freedom};
