#include "worker/oracle/smt/walk.h"

/* Terms nest too deeply for recursion. */
GPtrArray *terms_list(Z3_ast root) {
    struct visit {
        Z3_ast ast;
        unsigned next;
    };
    GPtrArray *terms = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct visit));
    g_array_append_vals(path, &(struct visit){root, 0}, 1);
    while (path->len) {
        struct visit *top = &g_array_index(path, struct visit, path->len - 1);
        if (top->next == term_operand_count(top->ast)) {
            g_ptr_array_add(terms, top->ast);
            g_array_set_size(path, path->len - 1);
            continue;
        }
        struct visit below = {term_operand(top->ast, top->next++), 0};
        if (g_hash_table_add(seen, below.ast))
            g_array_append_val(path, below);
    }
    return terms;
}

Z3_ast term_rebuild(Z3_ast ast, GHashTable *replacements) {
    unsigned count = term_operand_count(ast);
    Z3_ast *operands = g_newa(Z3_ast, count + 1);
    bool changed = false;
    for (unsigned i = 0; i < count; i++) {
        operands[i] = g_hash_table_lookup(replacements, term_operand(ast, i));
        changed |= operands[i] != term_operand(ast, i);
    }
    return changed ? Z3_update_term(smt_context(), ast, count, operands) : ast;
}
