/* A program's behaviour on all inputs at once, as terms: its core IR run on symbols, with both sides of
 * every branch taken and loops unrolled until no input can go round again. */
#pragma once

#include "worker/oracle/program.h"
#include "worker/oracle/smt/symbol.h"

/* An object's contents, byte by byte. */
struct symbolic_bytes {
    struct symbol *planes[PLANE_COUNT];
    uint64_t size;
};

struct symbolic_inputs {
    const struct symbol *leaves, *poison; /* for each input leaf */
    const struct symbolic_bytes *buffers;
    struct symbol allowed; /* they are inputs that the request permits */
};

struct behaviour {
    struct symbol ended;                 /* abnormally */
    struct symbol overran;               /* and by leaving its memory */
    struct symbol cut_off;               /* it goes round a loop more often than was unrolled */
    struct symbol *results[PLANE_COUNT]; /* for each returned leaf; its poison is one bit */
    struct symbolic_bytes *buffers;
    struct symbol (*decisions)[2]; /* for each of the program's decisions: it goes that way */
    GArray *nan_choices;           /* of Z3_ast: the variables that pick a NaN's bits */
    bool computes_floats;
    bool sharpens; /* some operation stands as a variable, and need not with `exact_floats` */
};

/* The program is not of ROLE_REFERENCE. Choices at the same site of two programs are the same variables.
 * False, with the cause in `problem`, for what cannot be encoded. */
bool smt_encode(struct arena *arena, const struct program *program, const struct symbolic_inputs *inputs,
                bool exact_floats, struct behaviour *behaviour, struct problem *problem);
