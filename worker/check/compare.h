/* Refinement: whether what a later stage did is among the things that the reference allows. */
#pragma once

#include "worker/check/inputs.h"
#include "worker/oracle/oracle.h"

struct comparison {
    const struct inputs *inputs;
    const struct tolerance *tolerance;
    const struct evaluation *expected; /* the reference's */
    const struct evaluation *actual;
};

/* One scalar that an input produced. */
struct output {
    int buffer;     /* -1 for the returned value */
    uint64_t index; /* its leaf, or its element */
    struct scalar_type type;
};

struct difference {
    enum reason reason;
    bool in_output; /* else the input ended abnormally */
    struct output output;
};

enum { NO_INPUT = UINT32_MAX };

/* The first input from `first` on that both ran and that differs; else NO_INPUT. */
uint32_t compare_batch(const struct comparison *comparison, uint32_t first, struct difference *difference);

/* An output's bits in one plane of an evaluation. Any poison makes a returned leaf all ones there. */
void output_read(const struct inputs *inputs, const struct evaluation *evaluation, struct output output,
                 uint32_t input, enum plane plane, mpz_t value);

/* How far from the expected number a float may be. */
double output_allowance(const struct comparison *comparison, struct output output, uint32_t input);

/* Sets `compared[i]` for each input that the reference defines and says something about.
 * `inexact` is whether its floats have error bounds. */
void compare_find_evidence(const struct comparison *comparison, bool inexact, uint8_t *compared);

/* What a bound or a tolerance makes of an all-zero result for this input. */
enum zeros { ZEROS_BESIDE_THE_POINT, ZEROS_WOULD_PASS, ZEROS_WOULD_FAIL };
enum zeros compare_zeros(const struct comparison *comparison, uint32_t input);

/* A hash of all that an evaluation says about one input. */
uint64_t compare_digest(const struct inputs *inputs, const struct evaluation *evaluation, uint32_t input);
