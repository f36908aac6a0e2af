/* The solver's encoding of each primitive and float operation, held against the oracle's own rule. */
#include "worker/check/numbers.h"
#include "worker/oracle/arithmetic.h"
#include "worker/oracle/smt/encoder.h"

enum { EXHAUSTIVE_BITS = 4, EDGES = 12 };

static void assert_reads(struct symbol encoded, const mpz_t wanted, const char *what) {
    static Z3_model empty;
    if (!empty)
        Z3_model_inc_ref(smt_context(), empty = Z3_mk_model(smt_context()));
    NUMBER(got);
    smt_read(empty, encoded, got);
    if (mpz_cmp(got, wanted) != 0)
        g_error("%s: the encoding gives %s, not %s", what, number_to_hex(got), number_to_hex(wanted));
}

/* A term, so that nothing is folded by the oracle's own loops. */
static struct symbol as_term(struct symbol x) {
    return s_term(s_ast(x), x.width);
}

static void integer_operand(uint32_t width, unsigned index, mpz_t value) {
    const int near[EDGES] = {0, 1, 2, -1, -2, 3, (int)width - 1, (int)width, -1, 0, 1, 0x5a5a5a5a};
    mpz_set_si(value, width <= EXHAUSTIVE_BITS ? (int)index : near[index]);
    if (width > EXHAUSTIVE_BITS && index >= 8) {
        NUMBER(power);
        mpz_setbit(power, index == EDGES - 1 ? width / 2 : width - 1);
        mpz_add(value, value, power);
    }
    mpz_fdiv_r_2exp(value, value, width);
}

static void check_primitive(enum primitive primitive, uint32_t width, const mpz_t a, const mpz_t b) {
    bool resizes = primitive == P_SEXT || primitive == P_COPY;
    uint32_t out_width = primitives[primitive].is_test ? 1 : resizes ? width + 3 : width;
    struct symbol x = s_integer(a, width), y = s_integer(b, width);
    NUMBER(wanted);
    primitives[primitive].wide(wanted, a, b, b, width);
    mpz_fdiv_r_2exp(wanted, wanted, out_width);
    char what[100];
    g_snprintf(what, sizeof what, "primitive %d of i%u on %lx, %lx", primitive, width, mpz_get_ui(a),
               mpz_get_ui(b));
    for (int terms = 0; terms < 4; terms++)
        assert_reads(s_apply(primitive, terms & 1 ? as_term(x) : x, terms & 2 ? as_term(y) : y, out_width),
                     wanted, what);
}

static void test_primitives(void) {
    static const uint32_t widths[] = {1, 2, 3, 4, 8, 33, 64, 65, 128};
    NUMBER(a);
    NUMBER(b);
    for (size_t w = 0; w < G_N_ELEMENTS(widths); w++) {
        unsigned count = widths[w] <= EXHAUSTIVE_BITS ? 1U << widths[w] : EDGES;
        for (enum primitive primitive = 0; primitive < P_SELECT; primitive++)
            for (unsigned pair = 0; pair < (primitives[primitive].constant_loop ? count * count : count);
                 pair++) {
                integer_operand(widths[w], pair % count, a);
                integer_operand(widths[w], pair / count, b);
                /* A division by zero ends the input first. */
                if (mpz_sgn(b) || primitive < P_UDIV || primitive > P_SREM)
                    check_primitive(primitive, widths[w], a, b);
            }
    }
}

static void test_select(void) {
    NUMBER(wanted);
    for (unsigned i = 0; i < 16; i++) {
        struct symbol condition = s_number(i, 1);
        mpz_set_ui(wanted, i & 1 ? i >> 1 & 1 : i >> 2 & 1);
        assert_reads(
            s_select(i & 8 ? as_term(condition) : condition, s_number(i >> 1, 1), s_number(i >> 2, 1)),
            wanted, "select");
    }
}

/* One step over variables, and the inputs on which the solver must find it right. */
struct trial {
    const char *name;
    struct symbol operands[2], result;
    struct symbol wrong;
};

static struct trial encode(const char *name, step_encoder *encoder, struct node node, uint32_t operand_bits) {
    struct trial trial = {
        name, {s_variable(operand_bits, "x"), s_variable(operand_bits, "y")}, .wrong = s_number(0, 1)};
    struct symbol slots[3] = {trial.operands[0], trial.operands[1]};
    struct behaviour behaviour = {0};
    node.inputs = (const term[]){{.width = operand_bits}, {.width = operand_bits}};
    encoder(&(struct encoder){.behaviour = &behaviour, .encoding = {.exact_floats = true}, .slots = slots},
            &(struct step){.out = 2,
                           .out_width = node.width,
                           .constant = node.constant,
                           .inputs = (const uint32_t[]){0, 1},
                           .node = &node});
    trial.result = slots[2];
    return trial;
}

static void expect(struct trial *trial, const uint64_t operands[2], uint64_t bits) {
    const Z3_ast from[2] = {trial->operands[0].ast, trial->operands[1].ast};
    const struct symbol numbers[2] = {s_number(operands[0], trial->operands[0].width),
                                      s_number(operands[1], trial->operands[1].width)};
    const Z3_ast to[2] = {s_ast(numbers[0]), s_ast(numbers[1])};
    NUMBER(wanted);
    mpz_set_ui(wanted, bits & low_bits(trial->result.width));
    g_autofree char *what =
        g_strdup_printf("%s of %u bits on %lx, %lx", trial->name, numbers[0].width, operands[0], operands[1]);
    assert_reads(s_term(Z3_substitute(smt_context(), s_ast(trial->result), 2, from, to), trial->result.width),
                 wanted, what);
    struct symbol here =
        s_and(s_binary(P_EQ, trial->operands[0], numbers[0]), s_binary(P_EQ, trial->operands[1], numbers[1]));
    trial->wrong = s_or(trial->wrong, s_and(here, s_with(P_NE, trial->result, bits)));
}

/* Z3 folds numbers by other code than it solves with. Only the small formats are quick enough to try both,
 * so the others wait for `-m slow`. */
static void finish(const struct trial *trial) {
    if ((trial->operands[0].width <= 16 || g_test_slow()) && smt_solve(trial->wrong, 0, NULL) != ANSWER_NEVER)
        g_error("%s of %u bits: the solver's circuit differs from the oracle", trial->name,
                trial->operands[0].width);
}

static GArray *float_operands(const struct float_format *format, int arity) {
    const uint64_t unit = format->mantissa + 1, one = format->max_exponent * unit;
    const uint64_t edges[] = {0,
                              1,
                              unit - 1,
                              unit,
                              one - unit,
                              one,
                              one + 1,
                              one + unit + unit / 2,
                              format->exponent - 1,
                              format->exponent,
                              format->exponent + 1,
                              format->exponent | format->quiet};
    GArray *operands = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_array_append_vals(operands, edges, G_N_ELEMENTS(edges));
    /* Around the powers of two where a rounding ties, an integer ends, or a narrower format does. */
    static const int powers[] = {-150, -149, -127, -25, -24, -15, -1, 0,  1,  2,  6,  7,
                                 8,    10,   15,   16,  23,  31,  32, 52, 63, 64, 128};
    for (size_t i = 0; arity == 1 && i < G_N_ELEMENTS(powers); i++) {
        uint64_t power = one + powers[i] * unit;
        const uint64_t near[] = {power - 1, power, power + 1, power + unit / 2, power + unit / 4};
        if (abs(powers[i]) < format->max_exponent + (powers[i] > 0))
            g_array_append_vals(operands, near, G_N_ELEMENTS(near));
    }
    for (guint i = 0, positive = operands->len; i < positive; i++)
        g_array_append_vals(operands, &(uint64_t){g_array_index(operands, uint64_t, i) | format->sign}, 1);
    return operands;
}

static struct scalar_type float_type(enum scalar_kind kind) {
    return (struct scalar_type){kind, float_formats[kind].bits};
}

static uint64_t plain_if_nan(struct scalar_type type, uint64_t bits) {
    const struct float_format *format = scalar_is_float(type) ? float_format_of(type) : NULL;
    return format && float_is_nan(format, bits) ? format->exponent | format->quiet : bits;
}

static void check_float(const char *name, enum scalar_kind kind, struct scalar_type result,
                        uint64_t parameter) {
    const struct float_format *format = &float_formats[kind];
    struct float_call call = {
        float_function_named(name, strlen(name)), {format, format}, result, .parameter = parameter};
    struct trial trial =
        encode(name, encode_float, (struct node){.width = result.bits, .detail = &call}, format->bits);
    g_autoptr(GArray) values = float_operands(format, call.function->arity);
    for (guint pair = 0; pair < values->len * (call.function->arity == 2 ? values->len : 1); pair++) {
        const uint64_t operands[3] = {g_array_index(values, uint64_t, pair % values->len),
                                      g_array_index(values, uint64_t, pair / values->len)};
        expect(&trial, operands, plain_if_nan(result, float_call_evaluate(&call, operands)));
    }
    finish(&trial);
}

static void check_from_integer(enum scalar_kind kind, uint32_t width, bool is_signed) {
    const struct float_format *format = &float_formats[kind];
    struct trial trial =
        encode("a conversion from an integer", encode_integer_to_float,
               (struct node){.width = format->bits, .constant = is_signed, .detail = format}, width);
    NUMBER(value);
    for (unsigned i = 0; i < (width <= EXHAUSTIVE_BITS ? 1U << width : EDGES); i++) {
        integer_operand(width, i, value);
        uint64_t bits = mpz_get_ui(value);
        bool negative = is_signed && sign_extend(bits, width) < 0;
        expect(
            &trial, (uint64_t[]){bits, 0},
            float_from_integer(format, negative, negative ? -(uint64_t)sign_extend(bits, width) : bits, 0));
    }
    finish(&trial);
}

static void test_floats(const void *data) {
    static const char *const closed[] = {"fadd",      "fsub",    "fmul",    "fdiv",       "sqrt",
                                         "floor",     "ceil",    "trunc",   "roundeven",  "rint",
                                         "nearbyint", "minimum", "maximum", "minimumnum", "maximumnum"};
    static const uint32_t widths[] = {1, 3, 8, 16, 32, 64};
    const struct scalar_type bit = {SCALAR_INT, 1};
    enum scalar_kind kind = GPOINTER_TO_INT(data);
    for (size_t i = 0; i < G_N_ELEMENTS(closed); i++)
        check_float(closed[i], kind, float_type(kind), 0);
    for (enum scalar_kind other = SCALAR_HALF; other <= SCALAR_DOUBLE; other++)
        check_float(".convert", kind, float_type(other), 0);
    for (unsigned outcome = 0; outcome < 4; outcome++)
        check_float(".compare", kind, bit, 1U << outcome);
    for (unsigned class = 0; class < 10; class++)
        check_float(".in_classes", kind, bit, 1U << class);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(widths); i++) {
        uint32_t width = widths[i / 2];
        check_float(i % 2 ? ".fits_signed" : ".fits_unsigned", kind, bit, width);
        check_float(i % 2 ? ".to_signed" : ".to_unsigned", kind, (struct scalar_type){SCALAR_INT, width},
                    width);
        check_from_integer(kind, width, i % 2);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    smt_context();
    g_test_add_func("/smt/primitives", test_primitives);
    g_test_add_func("/smt/select", test_select);
    g_test_add_data_func("/smt/half", GINT_TO_POINTER(SCALAR_HALF), test_floats);

#ifndef __SANITIZE_ADDRESS__ /* the same code at other widths, whose time goes into Z3's allocations */
    g_test_add_data_func("/smt/bfloat", GINT_TO_POINTER(SCALAR_BFLOAT), test_floats);
    g_test_add_data_func("/smt/float", GINT_TO_POINTER(SCALAR_FLOAT), test_floats);
    g_test_add_data_func("/smt/double", GINT_TO_POINTER(SCALAR_DOUBLE), test_floats);
#endif
    return g_test_run();
}
