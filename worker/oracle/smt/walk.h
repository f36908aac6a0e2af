/* Looking into Z3's terms. */
#pragma once

#include "worker/oracle/smt/symbol.h"

static inline unsigned term_operand_count(Z3_ast ast) {
    return Z3_get_app_num_args(smt_context(), Z3_to_app(smt_context(), ast));
}

static inline Z3_ast term_operand(Z3_ast ast, unsigned index) {
    return Z3_get_app_arg(smt_context(), Z3_to_app(smt_context(), ast), index);
}

/* 1 for what is no bit vector. */
static inline uint32_t term_width(Z3_ast ast) {
    Z3_sort sort = Z3_get_sort(smt_context(), ast);
    return Z3_get_sort_kind(smt_context(), sort) == Z3_BV_SORT ? Z3_get_bv_sort_size(smt_context(), sort) : 1;
}

static inline Z3_decl_kind term_kind(Z3_ast ast) {
    return Z3_get_decl_kind(smt_context(), Z3_get_app_decl(smt_context(), Z3_to_app(smt_context(), ast)));
}

static inline Z3_sort_kind term_sort(Z3_ast ast) {
    return Z3_get_sort_kind(smt_context(), Z3_get_sort(smt_context(), ast));
}

/* Of an extract. */
static inline uint32_t term_lowest_bit(Z3_ast ast) {
    return Z3_get_decl_int_parameter(smt_context(),
                                     Z3_get_app_decl(smt_context(), Z3_to_app(smt_context(), ast)), 1);
}

/* Each term under `root` once, after its operands. */
GPtrArray *terms_list(Z3_ast root);

/* The term with each operand replaced by what the table has for it. */
Z3_ast term_rebuild(Z3_ast ast, GHashTable *replacements);
