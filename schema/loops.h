/* The `loops` kind, as a request describes it. Sets and maps stay text: only the worker has isl. */
#pragma once

#include "schema/expression.h"

enum {
    LOOPS_MOST_PARAMS = 8,
    LOOPS_MOST_ARRAYS = 16,
    LOOPS_MOST_RANK = 6,
    LOOPS_MOST_STATEMENTS = 32,
    LOOPS_MOST_READS = 64,
};

struct loops_array {
    const char *name;
    struct scalar_type type;
    const char *shape[LOOPS_MOST_RANK];
    int rank;
};

struct loops_access {
    const char *text; /* "A[i,k]" */
    int array;
};

struct loops_statement {
    const char *domain;
    struct loops_access write, reads[LOOPS_MOST_READS]; /* a read's place is its input number in `body` */
    int read_count;
    struct expression body;
};

struct loops_spec {
    const char *params[LOOPS_MOST_PARAMS];
    struct loops_array arrays[LOOPS_MOST_ARRAYS];
    struct loops_statement *statements;
    int param_count, array_count, statement_count;
    const char *order;    /* NULL: statement after statement */
    const char *schedule; /* NULL: `auto` or `original` */
    bool automatic;
};

/* Fills in a struct kernel_spec, whose `details` become a struct loops_spec. */
read_function read_loops;
