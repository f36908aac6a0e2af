/* Holds each stage of a kernel against the reference, on one batch. */
#pragma once

#include "worker/check/compare.h"
#include "worker/check/executable.h"

enum spent {
    SPENT_COMPILE,
    SPENT_INPUTS,
    SPENT_ORACLE,
    SPENT_RUN,
    SPENT_SHRINK,
    SPENT_TIMING,
    SPENT_PROOF,
    SPENT_COUNT
};

struct stages {
    const struct target *target;
    const struct interface *interface;
    struct oracle *reference;
    bool separate_reference;
    struct oracle *oracles[STAGE_CODEGEN]; /* NULL for a stage that is absent or unchecked */
    struct executable *executable;         /* NULL if the machine code cannot run */
    bool any_unchecked;
    uint64_t step_limit;
    uint64_t work; /* the oracles' effort so far */
    /* The first limit that an input met; its verdict is VERDICT_PASS until then. */
    struct problem limit;
    uint64_t work_at_limit;
    double spent_ms[SPENT_COUNT];
};

struct finding {
    enum stage stage;
    uint32_t input;
    struct difference difference;
    struct comparison
        comparison;  /* valid until the next run; `actual` is `expected` if the reference itself failed */
    const char *way; /* how the machine code was run, if not as usual */
};

#define ANY_REASON REASON_COUNT

struct examination {
    uint32_t ways; /* how many to try for each stage that makes choices; 0 for one that varies by batch */
    bool overlap;  /* start the machine code before the IR stages are known to be right */
    const struct finding *like; /* look only for failures of this stage and reason */

    double *nanoseconds; /* for the machine code's times */
};

enum examined { EXAMINED_RIGHT, EXAMINED_WRONG, EXAMINED_PROBLEM };

/* False for a launch that the executor could never finish. */
bool stages_can_run(const struct stages *stages, const struct inputs *inputs, uint32_t input);

/* Whether a later stage leaves more open than a NaN or a rounding. */
bool stages_choose_bits(const struct stages *stages);

/* How long machine code may take for what took the oracle this many steps. */
double stages_seconds_for(const struct stages *stages, uint64_t steps);

const struct evaluation *stages_run_reference(struct stages *stages, const struct inputs *inputs,
                                              uint32_t layout);

/* `expected` is from stages_run_reference. */
enum examined stages_examine(struct stages *stages, const struct inputs *inputs,
                             const struct evaluation *expected, struct examination examination,
                             struct finding *finding, struct problem *problem);

/* Adds the time since `*since` to one of the totals, and restarts it. */
void stages_spend(struct stages *stages, enum spent what, int64_t *since);
