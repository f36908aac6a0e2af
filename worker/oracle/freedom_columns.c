/* The freedom of a column of results. Formulas settle the usual lanes together, and freedom.c the rest. */
#include "worker/oracle/freedom_rules.h"
#include "worker/oracle/machine.h"

enum { HARD_WORK = 200 };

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
