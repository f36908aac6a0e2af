/* Makes terms, folding constants and sharing equal nodes within a block. */
#pragma once

#include "worker/oracle/core.h"

struct builder {
    struct arena *arena;
    struct function *function;
    GHashTable *shared;
    uint32_t block;        /* where nodes go */
    LLVMValueRef source;   /* what they are made for */
    bool hoists_constants; /* their columns are made once, in the first block */
};

/* Starts a function of `block_count` empty blocks, owned by the arena. */
void builder_start(struct builder *b, struct arena *arena, uint32_t block_count);
GArray *builder_array(struct builder *b, size_t element_size);

static inline term t_zero(uint32_t width) {
    return (term){0, 0, width};
}

static inline bool t_is_zero(term t) {
    return t.node == 0;
}

/* `width` bits of a result that has several parts, starting at one of its words. */
static inline term t_part(term whole, uint32_t word, uint32_t width) {
    return t_is_zero(whole) ? t_zero(width) : (term){whole.node, whole.word + word, width};
}

term t_words(struct builder *b, const uint64_t *words, uint32_t width);
term t_number(struct builder *b, uint64_t value, uint32_t width);
term t_ones(struct builder *b, uint32_t width);
term t_sign_bit(struct builder *b, uint32_t width);
term t_variable(struct builder *b, uint32_t width);

/* Whether the term is a constant of at most 64 bits; `value` may be NULL. */
bool t_is_constant(const struct builder *b, term t, uint64_t *value);
bool t_same(const struct builder *b, term x, term y);

term t_unary(struct builder *b, enum primitive primitive, term x);
term t_binary(struct builder *b, enum primitive primitive, term x, term y);
term t_select(struct builder *b, term condition, term then, term otherwise);
term t_resize(struct builder *b, term x, uint32_t width); /* truncates, or extends with zeros */
term t_sign_resize(struct builder *b, term x, uint32_t width);
term t_not(struct builder *b, term x);
term t_any(struct builder *b, term x); /* one bit: x is not zero */
term t_is_negative(struct builder *b, term x);

/* The same, with a constant second operand of the first's width. */
term t_with(struct builder *b, enum primitive primitive, term x, uint64_t constant);

static inline term t_and(struct builder *b, term x, term y) {
    return t_binary(b, P_AND, x, y);
}

static inline term t_or(struct builder *b, term x, term y) {
    return t_binary(b, P_OR, x, y);
}

static inline term t_and_not(struct builder *b, term x, term y) {
    return t_is_zero(x) || t_is_zero(y) ? x : t_and(b, x, t_not(b, y));
}

/* Adds an operation that is no primitive. `node` gives its op, width, inputs, constant and detail. */
term t_operation(struct builder *b, struct node node);

/* Sets a node's inputs in an initialiser. */
#define INPUTS(...) \
    .inputs = (term[]){__VA_ARGS__}, .input_count = sizeof((term[]){__VA_ARGS__}) / sizeof(term)

/* The term as something that has a slot in the current block: a constant becomes a column. */
term t_column(struct builder *b, term t);

/* A copy that stays as it is when `t`, a variable, is next set. */
term t_snapshot(struct builder *b, term t);
