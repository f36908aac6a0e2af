/* isl's syntax trees and affine functions as LLVM IR, and as C. */
#pragma once

#include "worker/front/loops/nest.h"

struct writer {
    const struct nest *nest;
    const struct emitter *e;
    GHashTable *values; /* from the isl_id of a parameter or an iterator */
    bool keep_rolled;   /* LLVM is to leave the tree's loops as they are */
    bool is_plain;      /* it writes the definition */
};

/* For the function that is being written. The arena owns it. */
struct writer *writer_new(const struct nest *nest);

/* The tree that runs a flat schedule. Each call names a statement and gives its indices. */
isl_ast_node *tree_of(const struct nest *nest, isl_union_map *flat);

/* A call whose isl_id points to a struct box is that box. */
void write_tree(struct writer *w, isl_ast_node *node);

/* Consumes the expression. C that may stand beside a comparison, for g_free. */
char *expression_take_text(isl_ast_expr *expression);

/* Appends the tree as C. */
void print_tree(const struct nest *nest, isl_ast_node *node, int indent, GString *text);

/* A function of the parameters, as an i64. */
LLVMValueRef write_function(struct writer *w, isl_pw_aff *function);

/* The place in its array of the element that an instance refers to. */
LLVMValueRef write_offset(const struct writer *w, const struct reference *reference,
                          const LLVMValueRef *indices);

LLVMValueRef write_load(const struct writer *w, const struct reference *reference,
                        const LLVMValueRef *indices);
void write_store(const struct writer *w, const struct reference *reference, const LLVMValueRef *indices,
                 LLVMValueRef value);

static inline const struct generated_parameter *buffer_of(const struct nest *nest,
                                                          const struct reference *reference) {
    return generated_parameter(nest->g, nest->spec->param_count + reference->array);
}
