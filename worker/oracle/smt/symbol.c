#include "worker/oracle/smt/symbol.h"

#include "worker/oracle/routine.h"
#include "worker/oracle/smt/walk.h"

#include <stdlib.h>

static Z3_context z;
static Z3_tactic tactic;
static uint64_t made;
static GHashTable *makers; /* term -> its enum maker bits */
static enum maker maker;

Z3_context smt_context(void) {
    static const char *const steps[] = {"propagate-values", "solve-eqs", "fpa2bv", "simplify",
                                        "max-bv-sharing",   "bit-blast", "sat"};
    if (z)
        return z;
    /* Without this, a conversion that is out of range is a function, which the SAT solver cannot take. */
    Z3_global_param_set("rewriter.hi_fp_unspecified", "true");
    Z3_config config = Z3_mk_config();
    z = Z3_mk_context(config);
    Z3_del_config(config);
    makers = g_hash_table_new(NULL, NULL);
    Z3_set_error_handler(z, NULL);
    Z3_tactic_inc_ref(z, tactic = Z3_mk_tactic(z, "simplify"));
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        Z3_tactic next = Z3_mk_tactic(z, steps[i]), before = tactic;
        Z3_tactic_inc_ref(z, next);
        Z3_tactic_inc_ref(z, tactic = Z3_tactic_and_then(z, before, next));
        Z3_tactic_dec_ref(z, before);
        Z3_tactic_dec_ref(z, next);
    }
    return z;
}

uint64_t symbols_made(void) {
    return made;
}

void symbols_set_maker(enum maker now) {
    maker = now;
}

unsigned symbol_makers(Z3_ast ast) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(makers, ast));
}

struct symbol s_term(Z3_ast ast, uint32_t width) {
    /* No term would pass for the number zero, and a proof would go on from there. */
    if (!ast)
        g_error("Z3 made no term: %s", Z3_get_error_msg(z, Z3_get_error_code(z)));
    made++;
    if (maker)
        g_hash_table_insert(makers, ast, GUINT_TO_POINTER(symbol_makers(ast) | maker));
    return (struct symbol){ast, 0, width};
}

struct symbol s_integer(const mpz_t value, uint32_t width) {
    if (width <= 64)
        return s_number(mpz_sgn(value) < 0 ? -mpz_get_ui(value) : mpz_get_ui(value), width);
    g_autofree char *digits = g_malloc(mpz_sizeinbase(value, 10) + 2);
    return s_term(Z3_mk_numeral(z, mpz_get_str(digits, 10, value), Z3_mk_bv_sort(z, width)), width);
}

Z3_ast s_ast(struct symbol x) {
    return x.ast ? x.ast : Z3_mk_unsigned_int64(z, x.number, Z3_mk_bv_sort(z, x.width));
}

struct symbol s_from_bool(Z3_ast formula) {
    return s_term(Z3_mk_ite(z, formula, s_ast(s_number(1, 1)), s_ast(s_number(0, 1))), 1);
}

Z3_ast s_bool(struct symbol bit) {
    return Z3_mk_eq(z, s_ast(bit), s_ast(s_number(1, 1)));
}

struct symbol s_variable(uint32_t width, const char *format, ...) {
    char name[200];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return s_term(Z3_mk_const(z, Z3_mk_string_symbol(z, name), Z3_mk_bv_sort(z, width)), width);
}

static struct symbol symbol_of(Z3_ast ast) {
    uint32_t width = term_width(ast);
    uint64_t number = 0;
    bool is_number = Z3_is_numeral_ast(z, ast) && Z3_get_numeral_uint64(z, ast, &number);
    return (struct symbol){is_number ? NULL : ast, is_number ? number : 0, width};
}

static struct symbol operand_of(Z3_ast ast, unsigned index) {
    return symbol_of(term_operand(ast, index));
}

/* This and s_join undo each other, so a value that goes through memory comes back as the same term. */
struct symbol s_slice(struct symbol x, uint32_t low, uint32_t width) {
    if (!x.ast)
        return s_number(low < 64 ? x.number >> low : 0, width);
    if (width == x.width)
        return x;
    Z3_decl_kind kind = term_kind(x.ast);
    if (kind == Z3_OP_EXTRACT)
        return s_slice(operand_of(x.ast, 0), low + term_lowest_bit(x.ast), width);
    if (kind == Z3_OP_ZERO_EXT || kind == Z3_OP_CONCAT) {
        struct symbol bottom = operand_of(x.ast, kind == Z3_OP_CONCAT);
        if (low + width <= bottom.width)
            return s_slice(bottom, low, width);
        if (low >= bottom.width)
            return kind == Z3_OP_CONCAT ? s_slice(operand_of(x.ast, 0), low - bottom.width, width)
                                        : s_number(0, width);
    }
    return s_term(Z3_mk_extract(z, low + width - 1, low, x.ast), width);
}

struct symbol s_resize(struct symbol x, uint32_t width) {
    if (!x.ast || width <= x.width)
        return s_slice(x, 0, width);
    x = term_kind(x.ast) == Z3_OP_ZERO_EXT ? operand_of(x.ast, 0) : x;
    return s_term(Z3_mk_zero_ext(z, width - x.width, s_ast(x)), width);
}

struct symbol s_join(struct symbol high, struct symbol low) {
    if (!low.width)
        return high;
    if (!high.ast && !low.ast && high.width + low.width <= 64)
        return s_number(high.number << low.width | low.number, high.width + low.width);
    if (high.ast && low.ast && term_kind(high.ast) == Z3_OP_EXTRACT) {
        struct symbol whole = operand_of(high.ast, 0);
        uint32_t start = term_lowest_bit(high.ast);
        if (start >= low.width && s_slice(whole, start - low.width, low.width).ast == low.ast)
            return s_slice(whole, start - low.width, high.width + low.width);
    }
    return s_term(Z3_mk_concat(z, s_ast(high), s_ast(low)), high.width + low.width);
}

struct symbol s_join_all(const struct symbol *lowest_first, uint64_t count) {
    struct symbol whole = {0};
    for (uint64_t i = 0; i < count; i++)
        whole = s_join(lowest_first[i], whole);
    return whole;
}

static bool s_same(struct symbol x, struct symbol y) {
    return x.ast == y.ast && x.number == y.number;
}

struct symbol s_select(struct symbol condition, struct symbol then, struct symbol otherwise) {
    if (!condition.ast || s_same(then, otherwise))
        return condition.ast || condition.number ? then : otherwise;
    return s_term(Z3_mk_ite(z, s_bool(condition), s_ast(then), s_ast(otherwise)), then.width);
}

/* Z3's own overflow tests simplify wrongly on constants, so widen and compare. */
static Z3_ast wraps(Z3_ast (*operation)(Z3_context, Z3_ast, Z3_ast),
                    Z3_ast (*extend)(Z3_context, unsigned, Z3_ast), unsigned more, struct symbol x,
                    struct symbol y) {
    Z3_ast wide = operation(z, extend(z, more, s_ast(x)), extend(z, more, s_ast(y)));
    return Z3_mk_not(z, Z3_mk_eq(z, wide, extend(z, more, operation(z, s_ast(x), s_ast(y)))));
}

static struct symbol count_ones(struct symbol x) {
    if (x.width == 1)
        return x;
    uint32_t half = x.width / 2, width = g_bit_storage(x.width);
    return s_binary(P_ADD, s_resize(count_ones(s_slice(x, 0, half)), width),
                    s_resize(count_ones(s_slice(x, half, x.width - half)), width));
}

static struct symbol count_zeros(struct symbol x, bool leading) {
    struct symbol count = s_number(x.width, g_bit_storage(x.width));
    for (uint32_t zeros = x.width; zeros-- > 0;)
        count = s_select(s_slice(x, leading ? x.width - 1 - zeros : zeros, 1), s_number(zeros, count.width),
                         count);
    return count;
}

static struct symbol reverse(struct symbol x) {
    struct symbol reversed = {0};
    for (uint32_t bit = x.width; bit-- > 0;)
        reversed = s_join(s_slice(x, bit, 1), reversed);
    return reversed;
}

/* One row for each primitive that is one Z3 operator. Division by zero differs from primitives.c's,
 * but only after the input has ended. */
static Z3_ast (*const operators[PRIMITIVE_COUNT])(Z3_context, Z3_ast, Z3_ast) = {
    [P_ADD] = Z3_mk_bvadd,   [P_SUB] = Z3_mk_bvsub,   [P_MUL] = Z3_mk_bvmul,   [P_UDIV] = Z3_mk_bvudiv,
    [P_UREM] = Z3_mk_bvurem, [P_SDIV] = Z3_mk_bvsdiv, [P_SREM] = Z3_mk_bvsrem, [P_AND] = Z3_mk_bvand,
    [P_OR] = Z3_mk_bvor,     [P_XOR] = Z3_mk_bvxor,   [P_SHL] = Z3_mk_bvshl,   [P_LSHR] = Z3_mk_bvlshr,
    [P_ASHR] = Z3_mk_bvashr, [P_EQ] = Z3_mk_eq,       [P_ULT] = Z3_mk_bvult,   [P_UGT] = Z3_mk_bvugt,
    [P_SLT] = Z3_mk_bvslt,   [P_SGT] = Z3_mk_bvsgt,
};

static struct symbol encode(enum primitive primitive, struct symbol x, struct symbol y, uint32_t width) {
    switch (primitive) {
    case P_NE:
        return s_not(s_binary(P_EQ, x, y));
    case P_SADD_WRAPS:
        return s_from_bool(wraps(Z3_mk_bvadd, Z3_mk_sign_ext, 1, x, y));
    case P_SSUB_WRAPS:
        return s_from_bool(wraps(Z3_mk_bvsub, Z3_mk_sign_ext, 1, x, y));
    case P_UMUL_WRAPS:
        return s_from_bool(wraps(Z3_mk_bvmul, Z3_mk_zero_ext, x.width, x, y));
    case P_SMUL_WRAPS:
        return s_from_bool(wraps(Z3_mk_bvmul, Z3_mk_sign_ext, x.width, x, y));
    case P_CTPOP:
        return s_resize(count_ones(x), width);
    case P_CTLZ:
        return s_resize(count_zeros(x, true), width);
    case P_CTTZ:
        return s_resize(count_zeros(x, false), width);
    case P_REVERSE:
        return reverse(x);
    case P_SEXT:
        return s_term(Z3_mk_sign_ext(z, width - x.width, s_ast(x)), width);

    default:
        break;
    }
    Z3_ast result = operators[primitive](z, s_ast(x), s_ast(y));
    return primitives[primitive].is_test ? s_from_bool(result) : s_term(result, width);
}

struct symbol s_apply(enum primitive primitive, struct symbol x, struct symbol y, uint32_t width) {
    const struct operation *op = &primitives[primitive];
    if (!x.ast && !y.ast && x.width <= 64 && width <= 64) {
        uint64_t out[LANE_GROUP], left[LANE_GROUP] = {x.number}, right[LANE_GROUP] = {y.number};
        op->loop(out, left, right, left, LANE_GROUP, &(struct step){.width = x.width, .out_width = width});
        return s_number(out[0], width);
    }
    /* One order for the operands makes the same computation the same term in every stage. */
    if (op->commutes && y.ast && (!x.ast || Z3_get_ast_id(z, x.ast) > Z3_get_ast_id(z, y.ast)))
        return s_apply(primitive, y, x, width);
    bool zero = s_is(y, 0), ones = x.width <= 64 && s_is(y, low_bits(x.width)), same = s_same(x, y);
    if (primitive == P_AND && (zero || ones || same))
        return zero ? y : x;
    if (primitive == P_OR && (zero || ones || same))
        return ones ? y : x;
    bool shifts = primitive == P_SHL || primitive == P_LSHR || primitive == P_ASHR;
    if (zero && (primitive == P_ADD || primitive == P_SUB || primitive == P_XOR || shifts))
        return x;
    if ((zero && primitive == P_MUL) || (s_is(x, 0) && (shifts || primitive == P_SEXT)))
        return s_number(0, width);
    if (primitive == P_COPY)
        return s_resize(x, width);
    if (same && (primitive == P_EQ || primitive == P_XOR))
        return s_number(primitive == P_EQ, width);
    return encode(primitive, x, y, width);
}

struct symbol s_binary(enum primitive primitive, struct symbol x, struct symbol y) {
    return s_apply(primitive, x, y, primitives[primitive].is_test ? 1 : x.width);
}

struct symbol s_with(enum primitive primitive, struct symbol x, uint64_t number) {
    return s_binary(primitive, x, s_number(number, x.width));
}

struct symbol s_simplify(struct symbol x) {
    Z3_ast simple = x.ast ? Z3_simplify(z, x.ast) : NULL;
    return simple ? symbol_of(simple) : x;
}

struct symbol s_multiply_out(struct symbol x) {
    Z3_params settings = Z3_mk_params(z);
    Z3_params_inc_ref(z, settings);
    Z3_params_set_bool(z, settings, Z3_mk_string_symbol(z, "som"), true);
    Z3_ast simple = x.ast ? Z3_simplify_ex(z, x.ast, settings) : NULL;
    Z3_params_dec_ref(z, settings);
    return simple ? symbol_of(simple) : x;
}

struct symbol s_substitute(struct symbol x, const GArray *variables, const Z3_ast *values) {
    return x.ast ? s_term(Z3_substitute(z, x.ast, variables->len, (Z3_ast *)variables->data, values), x.width)
                 : x;
}

struct symbol s_choose(struct symbol x, const GArray *variables, uint64_t choice) {
    const Z3_ast *from = (Z3_ast *)variables->data;
    g_autofree Z3_ast *to = g_new(Z3_ast, variables->len);
    for (guint i = 0; i < variables->len; i++)
        to[i] = s_ast(s_number(choice, symbol_of(from[i]).width));
    return s_substitute(x, variables, to);
}

enum answer smt_solve(struct symbol bit, unsigned effort, Z3_model *model) {
    if (s_is(bit, 0) || (!bit.ast && !model))
        return bit.number ? ANSWER_SOMETIMES : ANSWER_NEVER;
    Z3_solver solver = Z3_mk_solver_from_tactic(z, tactic);
    Z3_solver_inc_ref(z, solver);
    Z3_params settings = Z3_mk_params(z);
    Z3_params_inc_ref(z, settings);
    Z3_params_set_uint(z, settings, Z3_mk_string_symbol(z, "rlimit"), effort);
    /* Its own handler for interrupts is of no use in a process that gets none. */
    Z3_params_set_bool(z, settings, Z3_mk_string_symbol(z, "ctrl_c"), false);
    Z3_solver_set_params(z, solver, settings);
    Z3_params_dec_ref(z, settings);
    Z3_solver_assert(z, solver, s_bool(bit));
    Z3_lbool answer = Z3_get_error_code(z) == Z3_OK ? Z3_solver_check(z, solver) : Z3_L_UNDEF;
    if (answer == Z3_L_TRUE && model)
        Z3_model_inc_ref(z, *model = Z3_solver_get_model(z, solver));
    Z3_solver_dec_ref(z, solver);
    return answer == Z3_L_FALSE ? ANSWER_NEVER : answer == Z3_L_TRUE ? ANSWER_SOMETIMES : ANSWER_UNKNOWN;
}

void smt_read(Z3_model model, struct symbol x, mpz_t value) {
    Z3_ast found = NULL;
    mpz_set_ui(value, x.number);
    if (x.ast && Z3_model_eval(z, model, x.ast, true, &found) && Z3_is_numeral_ast(z, found))
        mpz_set_str(value, Z3_get_numeral_string(z, found), 10);
}
