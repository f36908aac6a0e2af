/* The `rotate_reduce`, `matvec` and `matmul` kinds, as a request describes them. */
#pragma once

#include "schema/expression.h"

enum rotate_form { ROTATE_REDUCE, ROTATE_MATVEC, ROTATE_MATMUL };

struct rotate_spec {
    enum rotate_form form;
    struct scalar_type type;
    uint64_t modulus; /* 0: the type's own arithmetic */
    const struct operation *combine, *multiply;
    /* Step d rotates by d * period. A matrix's sizes settle these two. */
    uint64_t slots, period, steps;
    bool plaintexts, unroll;
    bool *zero; /* for each step, whether its diagonal is all zeros; NULL if none is given */
    uint64_t batch, rows, inner, cols;
    uint64_t padded_rows, padded_cols; /* of a matvec */
};

/* Each fills in a struct kernel_spec, whose `details` become a struct rotate_spec. */
read_function read_rotate_reduce;
read_function read_matvec;
read_function read_matmul;
