/* The core IR: what the importer turns LLVM IR into, and the machine evaluates.
 *
 * A term is a bit vector. Primitives are total functions of terms, so poison, unspecified bits and
 * undefined behaviour are ordinary terms that fold away where they cannot arise. Everything that
 * needs memory, the set of running lanes or a float format is an `operation` outside the primitives. */
#pragma once

#include "common/arena.h"
#include "worker/bits.h"

#include <gmp.h>
#include <llvm-c/Types.h>

/* `width` bits of a node's result, from its word number `word` up. Node 0 is zero at any width. */
typedef struct {
    uint32_t node, word, width;
} term;

enum primitive {
    P_ADD,
    P_SUB,
    P_MUL,
    P_UDIV,
    P_UREM,
    P_SDIV,
    P_SREM,
    P_AND,
    P_OR,
    P_XOR,
    P_SHL,
    P_LSHR,
    P_ASHR,
    P_EQ,
    P_NE,
    P_ULT,
    P_UGT,
    P_SLT,
    P_SGT,
    P_SADD_WRAPS,
    P_SSUB_WRAPS,
    P_UMUL_WRAPS,
    P_SMUL_WRAPS,
    P_CTPOP,
    P_CTLZ,
    P_CTTZ,
    P_REVERSE,
    P_SEXT,
    P_COPY,
    P_SELECT,
    PRIMITIVE_COUNT
};

struct machine;
struct step;

/* Over `count` lanes, a multiple of LANE_GROUP. */
typedef void column_loop(uint64_t *restrict out, const uint64_t *restrict x, const uint64_t *restrict y,
                         const uint64_t *restrict z, size_t count, const struct step *step);

enum { LANE_GROUP = 8 };

struct operation {
    /* A primitive has these three: up to 64 bits, the same with a constant second operand, and wider. */
    column_loop *loop, *constant_loop;
    void (*wide)(mpz_t out, const mpz_t x, const mpz_t y, const mpz_t z, uint32_t width);
    /* Any other operation has this. It writes its result for the running lanes only. */
    void (*run)(struct machine *machine, const struct step *step);
    bool commutes, is_test;
    bool has_effect; /* kept even if its result is unused, and never shared */
};

extern const struct operation primitives[PRIMITIVE_COUNT];
extern const struct operation op_constant; /* `detail` is its words; only the builder sees one */
extern const struct operation op_splat;    /* a constant as a column */
extern const struct operation op_variable; /* a phi or a parameter: set from outside its block */

struct node {
    const struct operation *op;
    uint32_t width; /* of the result */
    uint32_t block;
    uint32_t input_count;
    bool has_constant; /* a primitive's second operand is `constant` */
    const term *inputs;
    uint64_t constant;
    const void *detail;
    LLVMValueRef source; /* the instruction, for messages */
};

struct copy {
    term to, from;
};

enum { EDGE_RETURNS = UINT32_MAX };

/* The lanes that no earlier edge took, and for which `condition` holds, take this one. */
struct edge {
    term condition;
    bool always;
    uint32_t target; /* a block, or EDGE_RETURNS */
    GArray *copies;  /* of struct copy; none reads what another writes */
};

/* Blocks are ordered so that a loop is contiguous, begins with its head, and only a jump to the head
 * of an enclosing loop goes backwards. */
struct block {
    GArray *nodes;   /* of uint32_t */
    GArray *edges;   /* of struct edge */
    uint32_t weight; /* the LLVM instructions that it stands for */
    GArray *closes;  /* of uint32_t: heads of the loops that end with this block, innermost first */
    bool in_loop;
};

struct function {
    GArray *nodes; /* of struct node */
    struct block *blocks;
    uint32_t block_count;
    GArray *parameters, *results; /* of term, each a variable */
    struct routine *routine;      /* the form that runs */
};

static inline uint32_t width_words(uint32_t width) {
    return (width + 63) / 64;
}

static inline struct node *function_node(const struct function *function, uint32_t index) {
    return &g_array_index(function->nodes, struct node, index);
}

/* A primitive on one input of any width. Operand i's words lie `stride` apart from operands[i]. */
void primitive_evaluate_wide(const struct node *node, uint64_t *out, const uint64_t *const operands[3],
                             size_t stride);
