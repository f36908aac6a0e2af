/* What the solver is asked: all the inputs that a request allows, and what each stage does with them. */
#pragma once

#include "worker/check/check.h"
#include "worker/oracle/smt/encode.h"

enum { REFERENCE_ITSELF = STAGE_CODEGEN };

struct question {
    struct check *check;
    struct symbolic_inputs inputs;
    GArray **elements; /* for each buffer, of struct symbol: the variables that make its bytes */
    bool sizes_fixed;  /* to one value each, so this is only a part of the inputs */
    bool all_same;     /* every stage that is checked has the reference's own core IR */
    /* By stage, if it has not; and at REFERENCE_ITSELF the reference with one choice made wherever it has
     * any. Being refined by that, a stage refines the reference. */
    const struct program *programs[STAGE_COUNT];
    struct behaviour behaviours[STAGE_COUNT];
    struct symbol defined; /* the input is allowed and the reference defines it */
};

/* In this order. False, with the cause in `problem`, if the kernel cannot be put to the solver. */
bool question_open(struct question *question, struct check *check, struct problem *problem);
bool question_make_inputs(struct question *question, struct problem *problem);
bool question_encode(struct question *question, struct encoding encoding, struct problem *problem);

/* The inputs on which a stage may fail to refine the reference. */
struct symbol question_fault(const struct question *question, enum stage stage);

/* The inputs on which a stage leaves bits unspecified that the reference does too. question_fault takes those
 * to be free one by one, which the reference's may not be. */
struct symbol question_open_bits(const struct question *question, enum stage stage);

/* Makes `one` a batch of the input that the solver found. */
bool question_read(const struct question *question, Z3_model witness, struct inputs *one,
                   struct problem *problem);

/* In pinned.c. Whether the reference, as encoded, can do what the oracle saw it do on a drawn input.
 * If the encoding wrongly left it undefined, everything would be proved. */
bool question_fits_oracle(const struct question *question);

/* Whether a stage does with this input what no choice of the reference's frozen values allows. If so,
 * the result says that. */
bool question_refutes_choices(const struct question *question, const struct inputs *one);

/* Whether that can ever be so. */
bool question_judges_choices(const struct check *check);
