#include "worker/oracle/arithmetic.h"

#include "worker/oracle/machine.h"

#include <float.h>

enum { SCALAR_WORK = 40, LIBRARY_WORK = 100, PRECISE_WORK = 8000 };

static double operand(const struct float_call *call, const uint64_t *operands, int index) {
    return float_to_double(call->formats[index], operands[index]);
}

#define COLUMN_LOOP(name, type, read, write, meaning)                                                        \
    VECTORISED static void name(uint64_t *restrict out, const uint64_t *restrict x,                          \
                                const uint64_t *restrict y, const uint64_t *restrict z, size_t count,        \
                                const struct step *step) {                                                   \
        G_GNUC_UNUSED const uint64_t parameter = ((const struct float_call *)step->node->detail)->parameter; \
        for (size_t i = 0; i < count / LANE_GROUP * LANE_GROUP; i++) {                                       \
            G_GNUC_UNUSED type a = read(x[i]), b = read(y[i]), c = read(z[i]);                               \
            out[i] = write(meaning);                                                                         \
        }                                                                                                    \
    }
#define COLUMN_LOOPS(name, meaning)                                  \
    COLUMN_LOOP(name##_floats, float, as_float, float_bits, meaning) \
    COLUMN_LOOP(name##_doubles, double, as_double, double_bits, meaning)
#define BINARY(name, meaning)                \
    COLUMN_LOOPS(name, meaning)              \
    static double name(double a, double b) { \
        return meaning;                      \
    }

/* A double has more than twice a float's precision, so rounding these twice is rounding them once. */
BINARY(add, a + b)
BINARY(subtract, a - b)
BINARY(multiply, a *b)
BINARY(divide, a / b)
COLUMN_LOOPS(fused, _Generic(a, float: fmaf, double: fma)(a, b, c))
COLUMN_LOOPS(unfused, (a * b) + c)
COLUMN_LOOPS(root, _Generic(a, float: sqrtf, double: sqrt)(a))

/* An fcmp predicate has one bit each for equal, greater, less and unordered. */
#define COMPARISON (parameter >> ((a > b) + 2 * (a < b) + 3 * ((a != a) | (b != b))) & 1)
COLUMN_LOOP(compare_floats, float, as_float, , COMPARISON)
COLUMN_LOOP(compare_doubles, double, as_double, , COMPARISON)

static uint64_t compare(const struct float_call *call, const uint64_t *operands) {
    double a = operand(call, operands, 0), b = operand(call, operands, 1);
    uint64_t parameter = call->parameter;
    return COMPARISON;
}

static uint64_t fused(const struct float_call *call, const uint64_t *operands) {
    double a = operand(call, operands, 0), b = operand(call, operands, 1), c = operand(call, operands, 2);
    if (call->result.bits == 64)
        return double_bits(fma(a, b, c));
    /* The product is exact. Round the sum to odd, so that rounding it again is rounding it once. */
    double product = a * b, sum = product + c, taken = sum - product;
    double lost = (product - (sum - taken)) + (c - taken);
    if (isfinite(sum) && lost != 0 && !(double_bits(sum) & 1))
        sum = as_double(double_bits(sum) + ((lost > 0) == (sum > 0) ? 1 : -1));
    return float_from_double(call->formats[0], sum);
}

uint64_t float_call_evaluate_unfused(const struct float_call *call, const uint64_t *operands) {
    const struct float_format *format = call->formats[0];
    uint64_t product = float_from_double(format, operand(call, operands, 0) * operand(call, operands, 1));
    return float_from_double(format, float_to_double(format, product) + operand(call, operands, 2));
}

static double minimum(double a, double b) {
    return isnan(a) || a < b || (a == b && signbit(a)) ? a : b;
}

static double maximum(double a, double b) {
    return -minimum(-a, -b);
}

static double minimum_number(double a, double b) {
    return isnan(a) ? b : isnan(b) ? a : minimum(a, b);
}

static double maximum_number(double a, double b) {
    return -minimum_number(-a, -b);
}

static double same(double a) {
    return a;
}

static double scale(double a, double exponent) {
    return ldexp(a, (int)CLAMP(exponent, -4096, 4096));
}

static double fraction(double a) {
    int exponent = 0;
    return frexp(a, &exponent);
}

static double after_point(double a) {
    double whole = 0;
    return modf(a, &whole);
}

static uint64_t exponent(const struct float_call *call, const uint64_t *operands) {
    int found = 0;
    (void)frexp(operand(call, operands, 0), &found);
    return (uint64_t)found & low_bits(call->result.bits);
}

static uint64_t whole_logb(const struct float_call *call, const uint64_t *operands) {
    return (uint64_t)ilogb(operand(call, operands, 0)) & low_bits(call->result.bits);
}

static uint64_t next_after(const struct float_call *call, const uint64_t *operands) {
    double a = operand(call, operands, 0), b = operand(call, operands, 1);
    return call->result.bits == 64 ? double_bits(nextafter(a, b))
                                   : float_bits(nextafterf((float)a, (float)b));
}

static double log_gamma(double a) {
    int sign = 0;
    return lgamma_r(a, &sign);
}

static int precise_log_gamma(mpfr_ptr result, mpfr_srcptr a, mpfr_rnd_t rounding) {
    int sign = 0;
    return mpfr_lgamma(result, &sign, a, rounding);
}

unsigned oracle_float_class(const struct float_format *format, uint64_t bits) {
    uint64_t size = bits & ~format->sign;
    if (size > format->exponent)
        return bits & format->quiet ? 2 : 1;
    int rank = (size != 0) + (size > format->mantissa) + (size == format->exponent);
    return bits & format->sign ? 32U >> rank : 64U << rank;
}

static uint64_t in_classes(const struct float_call *call, const uint64_t *operands) {
    return (oracle_float_class(call->formats[0], operands[0]) & call->parameter) != 0;
}

static uint64_t fits_signed(const struct float_call *call, const uint64_t *operands) {
    double whole = trunc(operand(call, operands, 0)), end = ldexp(1, (int)call->parameter - 1);
    return isfinite(whole) && whole >= -end && whole < end;
}

static uint64_t fits_unsigned(const struct float_call *call, const uint64_t *operands) {
    double value = operand(call, operands, 0);
    return value > -1 && value < ldexp(1, (int)call->parameter);
}

static uint64_t to_signed(const struct float_call *call, const uint64_t *operands) {
    double value = operand(call, operands, 0);
    uint64_t largest = low_bits(call->parameter - 1);
    if (fits_signed(call, operands))
        return (uint64_t)(int64_t)value & low_bits(call->parameter);
    return isnan(value) ? 0 : largest + (value < 0);
}

static uint64_t to_unsigned(const struct float_call *call, const uint64_t *operands) {
    double value = operand(call, operands, 0);
    return !(value > 0) ? 0 : fits_unsigned(call, operands) ? (uint64_t)value : low_bits(call->parameter);
}

#define LOOPS(name) .loops = {name##_floats, name##_doubles}
#define LIBRARY(name, precise, bound, ...) \
    {#name, 1, name, .precise_unary = precise, .ulps = bound, __VA_ARGS__}
#define LIBRARY2(name, bound, ...) \
    {#name, 2, .binary = name, .precise_binary = mpfr_##name, .ulps = bound, __VA_ARGS__}

/* docs/semantics.md lists the library functions and their bounds; a test keeps the two alike. */
static const struct float_function functions[] = {
    {"fadd", 2, .binary = add, LOOPS(add), .algebra = ALGEBRA_SUM},
    {"fsub", 2, .binary = subtract, LOOPS(subtract), .algebra = ALGEBRA_SUM},
    {"fmul", 2, .binary = multiply, LOOPS(multiply), .algebra = ALGEBRA_PRODUCT},
    {"fdiv", 2, .binary = divide, LOOPS(divide), .algebra = ALGEBRA_QUOTIENT, .estimable = true},
    {"fmod", 2, .binary = fmod, .course = COURSE_JUMPY},
    {"remainder", 2, .binary = remainder, .course = COURSE_JUMPY},
    {"fdim", 2, .binary = fdim},
    {"fma", 3, .special = fused, LOOPS(fused), .algebra = ALGEBRA_PRODUCT_SUM},
    {"fmuladd", 3, .special = fused, LOOPS(fused), .algebra = ALGEBRA_PRODUCT_SUM, .may_fuse = true},
    {"sqrt", 1, .unary = sqrt, LOOPS(root), .estimable = true},
    {"minimum", 2, .binary = minimum},
    {"maximum", 2, .binary = maximum},
    {"minimumnum", 2, .binary = minimum_number},
    {"maximumnum", 2, .binary = maximum_number},
    {"minnum", 2, .binary = minimum_number, .either_zero = true, .either_nan = true},
    {"maxnum", 2, .binary = maximum_number, .either_zero = true, .either_nan = true},
    {"fmin", 2, .binary = minimum_number, .either_zero = true, .either_nan = true},
    {"fmax", 2, .binary = maximum_number, .either_zero = true, .either_nan = true},
    {"floor", 1, .unary = floor},
    {"ceil", 1, .unary = ceil},
    {"trunc", 1, .unary = trunc},
    {"round", 1, .unary = round},
    {"roundeven", 1, .unary = roundeven},
    {"rint", 1, .unary = roundeven},
    {"nearbyint", 1, .unary = roundeven},
    {"canonicalize", 1, .unary = same, .quiets = true},
    {"ldexp", 2, .binary = scale},
    {"logb", 1, .unary = logb},
    {"nextafter", 2, .special = next_after, .course = COURSE_JUMPY},
    {"powi", 2, .binary = pow, .ulps = 4, .repeated_product = true},
    {".convert", 1, .unary = same},
    {".fraction", 1, .unary = fraction, .course = COURSE_JUMPY},
    {".after_point", 1, .unary = after_point, .course = COURSE_JUMPY},
    {".exponent", 1, .special = exponent},
    {".whole_logb", 1, .special = whole_logb},
    {".compare", 2, .special = compare, LOOPS(compare)},
    {".in_classes", 1, .special = in_classes, .tells_nans_apart = true},
    {".fits_signed", 1, .special = fits_signed},
    {".fits_unsigned", 1, .special = fits_unsigned},
    {".to_signed", 1, .special = to_signed},
    {".to_unsigned", 1, .special = to_unsigned},
    LIBRARY(acos, mpfr_acos, 4),
    LIBRARY(acosh, mpfr_acosh, 4),
    LIBRARY(asin, mpfr_asin, 4),
    LIBRARY(asinh, mpfr_asinh, 4),
    LIBRARY(atan, mpfr_atan, 5),
    LIBRARY(atanh, mpfr_atanh, 5),
    LIBRARY(cbrt, mpfr_cbrt, 4),
    LIBRARY(cos, mpfr_cos, 4, .course = COURSE_GENTLE, .loose_near_zero = true),
    LIBRARY(cosh, mpfr_cosh, 4),
    LIBRARY(erf, mpfr_erf, 16),
    LIBRARY(erfc, mpfr_erfc, 16),
    LIBRARY(exp, mpfr_exp, 3),
    LIBRARY(exp10, mpfr_exp10, 3),
    LIBRARY(exp2, mpfr_exp2, 3),
    LIBRARY(expm1, mpfr_expm1, 3),
    LIBRARY(log, mpfr_log, 3, .loose_near_zero = true),
    LIBRARY(log10, mpfr_log10, 3, .loose_near_zero = true),
    LIBRARY(log1p, mpfr_log1p, 2),
    LIBRARY(log2, mpfr_log2, 3, .loose_near_zero = true),
    LIBRARY(sin, mpfr_sin, 4, .course = COURSE_GENTLE, .loose_near_zero = true),
    LIBRARY(sinh, mpfr_sinh, 4),
    LIBRARY(tan, mpfr_tan, 5, .course = COURSE_JUMPY),
    LIBRARY(tanh, mpfr_tanh, 5),
    LIBRARY(tgamma, mpfr_gamma, 16, .course = COURSE_JUMPY),
    {"lgamma", 1, log_gamma, .precise_unary = precise_log_gamma, .ulps = 16, .course = COURSE_JUMPY},
    LIBRARY2(atan2, 6),
    LIBRARY2(hypot, 4, .either_nan = true),
    LIBRARY2(pow, 16, .either_nan = true),
};

const struct float_function *float_function_named(const char *name, size_t length) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strncmp(functions[i].name, name, length) == 0 && !functions[i].name[length])
            return &functions[i];
    return NULL;
}

static bool needs_mpfr(const struct float_call *call) {
    return call->result.bits == 64 && (call->function->precise_unary || call->function->precise_binary);
}

/* MPFR takes microseconds, and each later stage mostly asks what the reference just did. */
static double evaluate_precisely(const struct float_function *function, double a, double b) {
    enum { REMEMBERED = 1 << 15 };
    static struct remembered {
        const struct float_function *function;
        uint64_t a, b;
        double result;
    } memory[REMEMBERED];
    struct remembered *entry =
        &memory[scramble(scramble(double_bits(a)) + double_bits(b) + (function - functions)) % REMEMBERED];
    if (entry->function == function && entry->a == double_bits(a) && entry->b == double_bits(b))
        return entry->result;
    MPFR_DECL_INIT(x, DBL_MANT_DIG);
    MPFR_DECL_INIT(y, DBL_MANT_DIG);
    MPFR_DECL_INIT(result, DBL_MANT_DIG);
    mpfr_set_d(x, a, MPFR_RNDN);
    mpfr_set_d(y, b, MPFR_RNDN);
    if (function->precise_unary)
        function->precise_unary(result, x, MPFR_RNDN);
    else
        function->precise_binary(result, x, y, MPFR_RNDN);
    *entry = (struct remembered){function, double_bits(a), double_bits(b), mpfr_get_d(result, MPFR_RNDN)};
    return entry->result;
}

uint64_t float_call_evaluate(const struct float_call *call, const uint64_t *operands) {
    const struct float_function *function = call->function;
    if (function->special)
        return function->special(call, operands);
    double a = operand(call, operands, 0), b = function->arity > 1 ? operand(call, operands, 1) : 0;
    double result = needs_mpfr(call)  ? evaluate_precisely(function, a, b)
                    : function->unary ? function->unary(a)
                                      : function->binary(a, b);
    return float_from_double(float_format_of(call->result), result);
}

static void run_float(struct machine *machine, const struct step *step) {
    const struct float_call *call = step->node->detail;
    const uint64_t *x = step_input(machine, step, 0), *y = step_input(machine, step, 1),
                   *z = step_input(machine, step, 2);
    uint64_t *out = step_output(machine, step, 0);
    uint32_t first = machine->span.first, count = machine->span.end - first;
    bool unfused = call->function->may_fuse && machine->options.way % 2;
    static column_loop *const unfused_loops[] = {unfused_floats, unfused_doubles};
    column_loop *loop = (unfused ? unfused_loops : call->function->loops)[call->formats[0]->bits == 64];
    if (loop && call->formats[0]->bits > 16) {
        loop(out + first, x + first, y + first, z + first, count, step);
        return;
    }
    machine->work += (uint64_t)count * (needs_mpfr(call)       ? PRECISE_WORK
                                        : call->function->ulps ? LIBRARY_WORK
                                                               : SCALAR_WORK);
    FOR_EACH_LANE (lane, machine->running)
        out[lane] = (unfused ? float_call_evaluate_unfused
                             : float_call_evaluate)(call, (uint64_t[]){x[lane], y[lane], z[lane]});
}

static uint64_t wide_to_float(const struct machine *machine, const struct step *step, uint32_t lane,
                              mpz_t value) {
    uint32_t words = width_words(step->width);
    mp_limb_t *limbs = mpz_limbs_write(value, words);
    for (uint32_t word = 0; word < words; word++)
        limbs[word] = machine_column(machine, step->x + word)[lane];
    mpz_limbs_finish(value, words);
    bool negative = step->constant && mpz_tstbit(value, step->width - 1);
    if (negative)
        mpz_cdiv_r_2exp(value, value, step->width);
    int dropped = MAX((int)mpz_sizeinbase(value, 2) - 64, 0);
    bool inexact = mpz_scan1(value, 0) < (mp_bitcnt_t)dropped;
    mpz_tdiv_q_2exp(value, value, dropped);
    return float_from_integer(step->node->detail, negative, mpz_get_ui(value) | inexact, dropped);
}

static void run_integer_to_float(struct machine *machine, const struct step *step) {
    const uint64_t *in = step_input(machine, step, 0);
    uint64_t *out = step_output(machine, step, 0);
    mpz_t wide;
    mpz_init(wide);
    FOR_EACH_LANE (lane, machine->running) {
        if (step->width > 64) {
            out[lane] = wide_to_float(machine, step, lane, wide);
            continue;
        }
        bool negative = step->constant && sign_extend(in[lane], step->width) < 0;
        out[lane] =
            float_from_integer(step->node->detail, negative,
                               negative ? -(uint64_t)sign_extend(in[lane], step->width) : in[lane], 0);
    }
    mpz_clear(wide);
}

static void run_float_to_wide(struct machine *machine, const struct step *step) {
    mpz_t whole;
    mpz_init(whole);
    FOR_EACH_LANE (lane, machine->running) {
        double value = as_double(step_input(machine, step, 0)[lane]);
        mpz_set_d(whole, isfinite(value) ? value : 0);
        mpz_fdiv_r_2exp(whole, whole, step->out_width);
        for (uint32_t word = 0; word < width_words(step->out_width); word++)
            step_output(machine, step, word)[lane] = mpz_getlimbn(whole, word);
    }
    mpz_clear(whole);
}

/* Returns whether there is a NaN. */
VECTORISED static bool copy_floats(const struct machine *machine, const struct float_format *format,
                                   const uint64_t *restrict in, uint64_t *restrict out) {
    const uint64_t size = format->sign - 1,
                   infinity = format->exponent, *restrict mask = machine->mask.column;
    uint64_t past_infinity = 0;
    FOR_SPAN (lane, machine->span) {
        past_infinity |= (infinity - (in[lane] & size)) & mask[lane];
        out[lane] ^= (out[lane] ^ in[lane]) & mask[lane];
    }
    return past_infinity >> 63;
}

VECTORISED static struct lanes find_nans(const struct machine *machine, const struct float_format *format,
                                         const uint64_t *floats) {
    uint64_t found[MOST_LANES];
    FOR_SPAN (lane, machine->span)
        found[lane] = float_is_nan(format, floats[lane]);
    return machine_where(machine, found);
}

/* Any sign, and either no payload or an operand's, quieted or not. */
static void run_choose_nan(struct machine *machine, const struct step *step) {
    const struct float_call *call = step->node->detail;
    const struct float_format *format = float_format_of(call->result);
    uint64_t *out = step_output(machine, step, 0);
    bool has_nan = copy_floats(machine, format, step_input(machine, step, 0), out);
    if (!has_nan && !call->function->either_nan)
        return;
    const struct lanes open = call->function->either_nan ? machine->running : find_nans(machine, format, out);
    FOR_EACH_LANE (lane, open) {
        uint64_t choice = machine_choice(machine, lane, step->constant << 8),
                 nan = format->exponent | format->quiet;
        bool is_nan = float_is_nan(format, out[lane]);
        for (int i = 0; i < call->function->arity; i++) {
            uint64_t given = step_input(machine, step, 1 + i)[lane];
            if (call->formats[i] != format || !float_is_nan(format, given) || !(choice >> (8 + i) & 1))
                continue;
            is_nan |= !(given & format->quiet);
            nan = (given & ~format->sign) | (choice >> 16 & 1 && !call->function->quiets ? 0 : format->quiet);
        }
        if (is_nan)
            out[lane] = nan | (choice & format->sign);
    }
}

const struct operation op_float = {.run = run_float};
const struct operation op_integer_to_float = {.run = run_integer_to_float};
const struct operation op_float_to_wide = {.run = run_float_to_wide};
const struct operation op_choose_nan = {.run = run_choose_nan};
