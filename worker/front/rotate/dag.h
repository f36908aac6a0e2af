/* Arithmetic on vectors of slots, as a DAG with shared nodes and loop nodes. */
#pragma once

#include "common/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* Below, a to d are a node's operands. */
enum dag_kind {
    /* Indices. */
    DAG_NUMBER,
    DAG_VARIABLE, /* the index of the loop whose `number` is the same */
    DAG_PLUS,
    DAG_TIMES,
    DAG_HALVED, /* a, halved b times and rounded down */
    DAG_MODULO, /* from 0 to b - 1, whatever a's sign; b is a number */
    DAG_LOOKUP, /* list[a], where the list has `number` entries */
    /* Vectors. */
    DAG_ZERO,
    DAG_CIPHERTEXT, /* parameter `number`, packed into slots */
    DAG_PLAINTEXT,  /* likewise, but free to rotate; diagonal a, if there is an a */
    DAG_ROTATE,     /* a, to the left by b, which is from 0 to slots - 1 */
    DAG_PRODUCT,
    DAG_ADD,     /* of products */
    DAG_COMBINE, /* by the kernel's operation, which is a product if `number` is set */
    DAG_IF,      /* b if index a is not zero, else c */
    DAG_PICK,    /* entry b of table a */
    DAG_CARRIED, /* what the last turn of loop `number` gave */
    /* Loops: a is the body, and variable `number` runs from b to c - 1. */
    DAG_SUM,
    DAG_TABLE,  /* has an entry wherever index d is not zero */
    DAG_REPEAT, /* carries a vector, which starts as d */
};

enum { DAG_OPERANDS = 4, DAG_MOST_LOOPS = 8 };

struct dag_node {
    enum dag_kind kind;
    const struct dag_node *in[DAG_OPERANDS];
    int64_t number;
    const int64_t *list;
    /* The rest follows from those. */
    uint32_t id;        /* above its operands' */
    uint32_t variables; /* a bit for each that it depends on */
    uint32_t depth;     /* of products, where it holds no loop */
    bool secret;        /* it descends from a ciphertext */
    bool computed;      /* it is more than an input, however rotated */
    bool rotates;       /* it rotates a ciphertext, other than in a table */
};

typedef const struct dag_node *dag_ref;

struct dag {
    struct arena *arena;
    int64_t slots;
    GPtrArray *nodes;   /* by id */
    GHashTable *shared; /* NULL: equal nodes stay apart */
    int loop_count;
};

struct dag *dag_new(struct arena *arena, int64_t slots, bool shares);

/* Folds what is constant, and returns an equal node if there is one. */
dag_ref dag_make(struct dag *dag, struct dag_node node);

dag_ref dag_number(struct dag *dag, int64_t number);
dag_ref dag_apply(struct dag *dag, enum dag_kind kind, dag_ref a, dag_ref b);
dag_ref dag_with(struct dag *dag, enum dag_kind kind, dag_ref a, int64_t number);
dag_ref dag_rotate(struct dag *dag, dag_ref vector, dag_ref shift); /* by any amount */
dag_ref dag_variable(struct dag *dag);                              /* for a new loop */

/* list[index], for a GArray of int64_t that is not empty. Evenly spaced values need no list. */
dag_ref dag_lookup(struct dag *dag, const GArray *list, dag_ref index);

static inline bool dag_is_number(dag_ref node, int64_t number) {
    return node->kind == DAG_NUMBER && node->number == number;
}

static inline int64_t floor_modulo(int64_t a, int64_t b) {
    return (a % b + b) % b;
}

/* The same value without loops. If it `keeps_products`, sums that rotate no ciphertext stay loops, and so do
 * the tables that they read. */
dag_ref dag_unroll(struct dag *dag, dag_ref root, bool keeps_products);

/* What a homomorphic scheme pays for one evaluation. */
struct dag_cost {
    uint64_t rotations;
    uint64_t zero_shifts; /* of computed ciphertexts: they are no rotations, but some tools count them */
    uint32_t depth;
    bool *keys; /* for each shift, whether a ciphertext is rotated by it; the DAG's arena owns it */
};

struct dag_cost dag_analyse(const struct dag *dag, dag_ref root);
