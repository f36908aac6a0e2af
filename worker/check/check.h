/* One kernel on one target, from its given cases through generated inputs to a timing. */
#pragma once

#include "worker/check/generate.h"
#include "worker/check/stages.h"

/* What the inputs that were tried amount to. */
struct tally {
    uint64_t run, compared, undefined, in_doubt, left_out;
    uint64_t instructions; /* that the reference ran */
    GHashTable *distinct;  /* hashes of compared inputs, until there are enough */
    uint64_t zeros[3];     /* by enum zeros, until there are enough */
    char *first_skipped;   /* why the first input that was not compared was not */
};

struct check {
    const struct job *job;
    struct stages stages;
    struct generator *generator;
    struct tally tally;
    cJSON *result;
    struct inputs *smallest; /* the counterexample, once there is one */
    bool proof_would_do;     /* the verdict is `pass`, or lacks only more inputs like those that ran */
    /* Of a kernel with few, long inputs: its last batch, if that began with a plain input. */
    struct inputs *long_inputs;
    const struct evaluation *expected; /* of the last batch, until the reference runs again */
};

/* These three return whether the check should go on. If not, the result has its verdict. */
bool check_cases(struct check *check);
bool check_trials(struct check *check);

/* Likewise, for check_trials: a few inputs with large sizes. */
bool check_thresholds(struct check *check);

/* `reference` is the compiled reference, or NULL. */
bool check_timing(struct check *check, struct executable *reference);

/* Steers inputs to what was never taken, then looks for a fault or a proof. Changes the result if it finds
 * one. */
void check_proof(struct check *check);

void check_report_coverage(struct check *check, int steered);

/* Brings the result's `spent_ms` up to date. */
void check_report_spent(const struct check *check);

/* Runs the reference and every stage on a batch, adds to the tally, and reports what goes wrong. */
bool check_batch(struct check *check, const struct inputs *inputs, struct examination examination);

/* Confirms and shrinks a finding, and makes it the result. Always false. */
bool check_fail(struct check *check, const struct finding *finding);

/* Runs the passes on an empty function. If that crashes the job, its verdict is `unsupported`. */
void check_rehearse_passes(const struct check *check, LLVMValueRef kernel);

/* For a failure at stage optimizer. It changes how LLVM prints, so it is the last thing that a job does. */
void check_blame_pass(struct check *check, LLVMValueRef unoptimized);

/* Makes a problem the result. Always false. */
bool check_give_up(struct check *check, const struct problem *problem);

/* Sets the scalars that an object of VALUEs gives, for one input. */
bool check_set_scalars(struct inputs *inputs, uint32_t input, const cJSON *values, const char *path,
                       struct problem *problem);
