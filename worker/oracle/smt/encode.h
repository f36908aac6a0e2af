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

/* What stands for fmuladd. A reference may be either of the last two, but a later stage must be right as
 * both. */
enum fusing { FUSING_OPEN, FUSING_NEVER, FUSING_ALWAYS, FUSING_COUNT };

struct encoding {
    bool exact_floats;
    enum fusing fusing;
};

struct behaviour {
    struct symbol ended;   /* abnormally */
    struct symbol overran; /* and by leaving its memory */
    struct symbol cut_off; /* it goes further than was encoded: round a loop, or into an alloca */
    struct symbol *results[PLANE_COUNT]; /* for each returned leaf; its poison is one bit */
    struct symbolic_bytes *buffers;
    struct symbol (*decisions)[2]; /* for each of the program's decisions: it goes that way */
    GArray *nan_choices;           /* of Z3_ast: the variables that pick a NaN's bits */
    GArray *choices;               /* likewise, those that pick a frozen value or an undef */
    bool computes_floats, may_fuse;
    bool sharpens; /* some operation stands as a variable, and need not with `exact_floats` */
};

/* The program is not of ROLE_REFERENCE. Choices at the same site of two programs are the same variables.
 * False, with the cause in `problem`, for what cannot be encoded. */
bool smt_encode(struct arena *arena, const struct program *program, const struct symbolic_inputs *inputs,
                struct encoding encoding, struct behaviour *behaviour, struct problem *problem);
