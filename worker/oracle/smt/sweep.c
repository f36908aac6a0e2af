/* Every term is evaluated on a few random inputs. Where two agree, the solver is asked whether they always
 * do, in a window that reaches down only to what they have in common. The samples only suggest; nothing is
 * merged without that proof. */
#include "worker/oracle/smt/sweep.h"

#include "worker/oracle/routine.h"
#include "worker/oracle/smt/size.h"
#include "worker/oracle/smt/walk.h"

enum {
    SAMPLES = 2 * LANE_GROUP,
    MOST_FAILURES = 12,
    WINDOW_TERMS = 48,
    WINDOW_GATES = 12000,
    WINDOW_EFFORT = 100000,
};

struct sampled {
    Z3_ast ast, merged;   /* into itself, or one that is equal */
    uint32_t width, rank; /* operands rank below their users */
    uint64_t values[SAMPLES];
};

struct sweeper {
    struct arena *arena;
    GHashTable *sampled;    /* by term */
    GHashTable *lookalikes; /* the first struct sampled with each set of values */
    GHashTable *answers;    /* by window; the lanes of a vector all have the same */
    int failures;
};

static guint hash_values(gconstpointer key) {
    return (guint)hash_bytes(0, (const uint8_t *)((const struct sampled *)key)->values,
                             SAMPLES * sizeof(uint64_t));
}

static gboolean equal_values(gconstpointer left, gconstpointer right) {
    const struct sampled *x = left, *y = right;
    return x->width == y->width && memcmp(x->values, y->values, sizeof x->values) == 0;
}

static bool apply_primitive(Z3_decl_kind kind, struct sampled *out, const struct sampled *const x[3]) {
    static const unsigned kinds[PRIMITIVE_COUNT] = {
        [P_ADD] = Z3_OP_BADD,   [P_SUB] = Z3_OP_BSUB,   [P_MUL] = Z3_OP_BMUL,      [P_UDIV] = Z3_OP_BUDIV,
        [P_UREM] = Z3_OP_BUREM, [P_SDIV] = Z3_OP_BSDIV, [P_SREM] = Z3_OP_BSREM,    [P_AND] = Z3_OP_BAND,
        [P_OR] = Z3_OP_BOR,     [P_XOR] = Z3_OP_BXOR,   [P_SHL] = Z3_OP_BSHL,      [P_LSHR] = Z3_OP_BLSHR,
        [P_ASHR] = Z3_OP_BASHR, [P_EQ] = Z3_OP_EQ,      [P_ULT] = Z3_OP_ULT,       [P_UGT] = Z3_OP_UGT,
        [P_SLT] = Z3_OP_SLT,    [P_SGT] = Z3_OP_SGT,    [P_SEXT] = Z3_OP_SIGN_EXT, [P_COPY] = Z3_OP_ZERO_EXT};
    for (enum primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++)
        if (kinds[primitive] == kind) {
            primitives[primitive].loop(out->values, x[0]->values, x[1]->values, x[2]->values, SAMPLES,
                                       &(struct step){.width = x[0]->width, .out_width = out->width});
            return true;
        }
    return false;
}

/* A variable, and whatever is too wide or not known here, gets values that nothing else has. */
static void evaluate(struct sampled *out, const struct sampled *const x[3]) {
    Z3_decl_kind kind = term_kind(out->ast);
    uint64_t number = 0;
    bool narrow = out->width <= 64 && x[0]->width <= 64;
    if (narrow && apply_primitive(kind, out, x))
        return;
    bool is_number = kind == Z3_OP_BNUM && Z3_get_numeral_uint64(smt_context(), out->ast, &number);
    uint32_t low = kind == Z3_OP_EXTRACT ? term_lowest_bit(out->ast) : 0;
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t a = x[0]->values[i], b = x[1]->values[i];
        uint64_t value = is_number                         ? number
                         : kind == Z3_OP_ITE               ? (a ? b : x[2]->values[i])
                         : kind == Z3_OP_NOT               ? !a
                         : narrow && kind == Z3_OP_EXTRACT ? a >> low
                         : narrow && kind == Z3_OP_CONCAT  ? a << x[1]->width | b
                                                           : scramble((uint64_t)out->rank * SAMPLES + i + 1);
        out->values[i] = value & low_bits(out->width);
    }
}

static struct sampled *sample(struct sweeper *s, Z3_ast ast) {
    static const struct sampled absent = {.width = 1};
    const struct sampled *operands[3] = {&absent, &absent, &absent};
    struct sampled *sampled = ARENA_NEW(s->arena, struct sampled, 1);
    *sampled = (struct sampled){ast, ast, term_width(ast), .rank = g_hash_table_size(s->sampled)};
    for (unsigned i = 0; i < MIN(term_operand_count(ast), 3); i++)
        operands[i] = g_hash_table_lookup(s->sampled, term_operand(ast, i));
    evaluate(sampled, operands);
    g_hash_table_insert(s->sampled, ast, sampled);
    return sampled;
}

enum { LEFT = 1, RIGHT = 2, BOTH = 3, OPENED = 4 };

/* Opens terms from the top down until the two sides meet, and `beyond` more. Gives each one's sides. */
static GHashTable *open_window(const struct sweeper *s, Z3_ast left, Z3_ast right, int beyond) {
    GHashTable *window = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(window, left, GUINT_TO_POINTER(LEFT));
    g_hash_table_insert(window, right, GUINT_TO_POINTER(RIGHT));
    g_autoptr(GPtrArray) edge = g_ptr_array_new();
    g_ptr_array_add(edge, g_hash_table_lookup(s->sampled, left));
    if (term_operand_count(right))
        g_ptr_array_add(edge, g_hash_table_lookup(s->sampled, right));
    for (int opened = 0; edge->len && opened < WINDOW_TERMS;) {
        guint top = 0;
        for (guint i = 1; i < edge->len; i++)
            top = ((struct sampled *)edge->pdata[i])->rank > ((struct sampled *)edge->pdata[top])->rank ? i
                                                                                                        : top;
        Z3_ast ast = ((struct sampled *)g_ptr_array_remove_index_fast(edge, top))->ast;
        unsigned sides = GPOINTER_TO_UINT(g_hash_table_lookup(window, ast));
        if (sides == BOTH && beyond-- <= 0)
            continue;
        opened++;
        g_hash_table_insert(window, ast, GUINT_TO_POINTER(sides | OPENED));
        for (unsigned i = 0; i < term_operand_count(ast); i++) {
            Z3_ast operand = term_operand(ast, i);
            unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(window, operand));
            g_hash_table_insert(window, operand, GUINT_TO_POINTER(known | sides));
            if (!known && term_operand_count(operand))
                g_ptr_array_add(edge, g_hash_table_lookup(s->sampled, operand));
        }
    }
    return window;
}

/* What was not opened becomes a variable, named by the order in which it is met. */
static Z3_ast cut_out(GHashTable *window, GHashTable *copies, Z3_ast ast) {
    Z3_context z = smt_context();
    Z3_ast copy = g_hash_table_lookup(copies, ast);
    if (copy)
        return copy;
    if (GPOINTER_TO_UINT(g_hash_table_lookup(window, ast)) & OPENED) {
        for (unsigned i = 0; i < term_operand_count(ast); i++)
            cut_out(window, copies, term_operand(ast, i));
        copy = term_rebuild(ast, copies);
    } else {
        bool is_constant = !term_operand_count(ast) && term_kind(ast) != Z3_OP_UNINTERPRETED;
        copy = is_constant
                   ? ast
                   : Z3_mk_const(z, Z3_mk_int_symbol(z, (int)g_hash_table_size(copies)), Z3_get_sort(z, ast));
    }
    g_hash_table_insert(copies, ast, copy);
    return copy;
}

static enum answer may_differ(struct sweeper *s, Z3_ast left, Z3_ast right, int beyond, bool *is_new) {
    g_autoptr(GHashTable) window = open_window(s, left, right, beyond);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    Z3_ast one = cut_out(window, copies, left), other = cut_out(window, copies, right);
    struct symbol differ = s_not(s_from_bool(Z3_mk_eq(smt_context(), one, other)));
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(s->answers, differ.ast, NULL, &known))
        return GPOINTER_TO_UINT(known);
    struct symbol simple = s_simplify(differ);
    enum answer answer = s_is(s_multiply_out(simple), 0)    ? ANSWER_NEVER
                         : smt_gates(simple) > WINDOW_GATES ? ANSWER_UNKNOWN
                                                            : smt_solve(simple, WINDOW_EFFORT, NULL);
    g_hash_table_insert(s->answers, differ.ast, GUINT_TO_POINTER(answer));
    *is_new = true;
    return answer;
}

/* A rewrite may rest on what is known of the operands' bits, which a deeper window shows. */
static bool are_equal(struct sweeper *s, Z3_ast left, Z3_ast right) {
    static const int depths[] = {0, 3, 10};
    enum answer answer = ANSWER_SOMETIMES;
    bool is_new = false;
    for (size_t i = 0; answer == ANSWER_SOMETIMES && i < G_N_ELEMENTS(depths); i++)
        answer = may_differ(s, left, right, depths[i], &is_new);
    s->failures += answer == ANSWER_UNKNOWN ? MOST_FAILURES / 3 : answer != ANSWER_NEVER && is_new;
    return answer == ANSWER_NEVER;
}

/* NULL if there is none. A test that never holds, such as for a new flag's poison, looks like zero. */
static Z3_ast find_lookalike(struct sweeper *s, struct sampled *sampled) {
    int zeros = 0, unlike_first = 0;
    for (int i = 0; i < SAMPLES; i++) {
        zeros += !sampled->values[i];
        unlike_first += sampled->values[i] != sampled->values[0];
    }
    if (zeros == SAMPLES && sampled->width == 1)
        return s_ast(s_number(0, 1));
    const struct sampled *first = g_hash_table_lookup(s->lookalikes, sampled);
    if (!first && unlike_first > SAMPLES / 4)
        g_hash_table_add(s->lookalikes, sampled);
    return first ? first->ast : NULL;
}

/* Z3 tells x + y from y + x, so a term that was made anew gets the order that s_apply would give it. */
static Z3_ast in_order(Z3_ast ast) {
    Z3_context z = smt_context();
    Z3_decl_kind kind = term_kind(ast);
    if (term_operand_count(ast) != 2 || (kind != Z3_OP_BADD && kind != Z3_OP_BMUL && kind != Z3_OP_BAND &&
                                         kind != Z3_OP_BOR && kind != Z3_OP_BXOR && kind != Z3_OP_EQ))
        return ast;
    Z3_ast swapped[2] = {term_operand(ast, 1), term_operand(ast, 0)};
    bool swaps =
        term_kind(swapped[0]) != Z3_OP_BNUM && Z3_get_ast_id(z, swapped[1]) > Z3_get_ast_id(z, swapped[0]);
    return swaps ? Z3_update_term(z, ast, 2, swapped) : ast;
}

static Z3_ast settle(struct sweeper *s, Z3_ast ast, bool may_merge) {
    struct sampled *sampled = g_hash_table_lookup(s->sampled, ast);
    if (sampled)
        return sampled->merged;
    sampled = sample(s, ast);
    Z3_ast other = term_sort(ast) == Z3_BV_SORT ? find_lookalike(s, sampled) : NULL;
    if (may_merge && other && term_operand_count(ast) && s->failures < MOST_FAILURES &&
        are_equal(s, ast, other))
        sampled->merged = other;
    return sampled->merged;
}

/* The terms that the reference made, and all below them. */
static GHashTable *find_references(const GPtrArray *terms) {
    GHashTable *found = g_hash_table_new(NULL, NULL);
    for (guint i = terms->len; i-- > 0;) {
        Z3_ast ast = terms->pdata[i];
        if (symbol_makers(ast) & MAKER_REFERENCE)
            g_hash_table_add(found, ast);
        for (unsigned k = 0; g_hash_table_contains(found, ast) && k < term_operand_count(ast); k++)
            g_hash_table_add(found, term_operand(ast, k));
    }
    return found;
}

struct symbol smt_sweep(struct symbol x) {
    g_autoptr(GHashTable) sampled = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lookalikes = g_hash_table_new(hash_values, equal_values);
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) merged = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) terms = terms_list(x.ast);
    struct sweeper s = {arena_new(), sampled, lookalikes, answers, 0};
    sample(&s, s_ast(s_number(0, 1)));
    /* The reference's terms go first and stay as they are, so that a stage's can turn into them. */
    g_autoptr(GHashTable) references = find_references(terms);
    for (guint i = 0; i < terms->len; i++)
        if (g_hash_table_contains(references, terms->pdata[i]))
            g_hash_table_insert(merged, terms->pdata[i], settle(&s, terms->pdata[i], false));
    for (guint i = 0; i < terms->len; i++) {
        Z3_ast ast = terms->pdata[i];
        if (!g_hash_table_contains(references, ast))
            g_hash_table_insert(merged, ast,
                                settle(&s, in_order(term_rebuild(ast, merged)), symbol_makers(ast)));
    }
    arena_free(s.arena);
    return s_term(g_hash_table_lookup(merged, x.ast), x.width);
}
