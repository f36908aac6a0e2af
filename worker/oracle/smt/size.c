#include "worker/oracle/smt/size.h"

#include "worker/oracle/smt/walk.h"

enum { ADDER_GATES = 5, FLOAT_GATES = 4000, LARGE_TERM_GATES = 2000 };

static uint64_t own_gates(Z3_ast ast) {
    Z3_context z = smt_context();
    unsigned count = term_operand_count(ast);
    if (count < 2)
        return 0;
    uint64_t width = term_width(term_operand(ast, count - 1)), gates = width * (count - 1);
    bool has_constant =
        Z3_is_numeral_ast(z, term_operand(ast, 0)) || Z3_is_numeral_ast(z, term_operand(ast, 1));
    switch (term_kind(ast)) {
    case Z3_OP_CONCAT:
        return 0;
    case Z3_OP_BAND:
    case Z3_OP_BOR:
        return has_constant ? 0 : gates;
    case Z3_OP_BADD:
    case Z3_OP_BSUB:
        return ADDER_GATES * gates;
    case Z3_OP_BSHL:
    case Z3_OP_BLSHR:
    case Z3_OP_BASHR:
        return has_constant ? 0 : gates * g_bit_storage(width);
    case Z3_OP_BMUL:
        return ADDER_GATES * gates * width / (has_constant ? 8 : 2);
    case Z3_OP_BUDIV:
    case Z3_OP_BUREM:
    case Z3_OP_BSDIV:
    case Z3_OP_BSREM:
    case Z3_OP_BUDIV_I:
    case Z3_OP_BUREM_I:
    case Z3_OP_BSDIV_I:
    case Z3_OP_BSREM_I:
        return ADDER_GATES * gates * width / (has_constant ? 2 : 1);
    default:
        return term_sort(ast) == Z3_FLOATING_POINT_SORT ? FLOAT_GATES : gates;
    }
}

uint64_t smt_gates(struct symbol x) {
    g_autoptr(GPtrArray) terms = terms_list(s_ast(x));
    uint64_t gates = 0;
    for (guint i = 0; i < terms->len; i++)
        gates += own_gates(terms->pdata[i]);
    return gates;
}

struct symbol smt_outline(struct symbol x) {
    Z3_context z = smt_context();
    g_autoptr(GPtrArray) terms = terms_list(s_ast(x));
    g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL); /* the gates along a term's dearest path */
    g_autoptr(GHashTable) outlines = g_hash_table_new(NULL, NULL);
    Z3_ast outline = NULL;
    for (guint i = 0; i < terms->len; i++) {
        Z3_ast ast = terms->pdata[i];

        size_t depth = 0;
        for (unsigned k = 0; k < term_operand_count(ast); k++)
            depth = MAX(depth, GPOINTER_TO_SIZE(g_hash_table_lookup(depths, term_operand(ast, k))));

        depth += own_gates(ast);
        if (depth > LARGE_TERM_GATES && symbol_makers(ast) == (MAKER_REFERENCE | MAKER_STAGE))
            outline = s_variable(term_width(ast), "shared.%u", Z3_get_ast_id(z, ast)).ast;
        else
            outline = term_rebuild(ast, outlines);
        g_hash_table_insert(depths, ast, GSIZE_TO_POINTER(depth));
        g_hash_table_insert(outlines, ast, outline);
    }
    return s_term(outline, x.width);
}
