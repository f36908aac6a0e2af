/* Loaded machine code, and room for what it produces. */
#pragma once

#include "worker/check/inputs.h"
#include "worker/oracle/oracle.h"

struct executable {
    struct loaded_code *code;
    const struct target_family *family;
    struct object object;
    struct evaluation evaluation;
    size_t *room;
    uint32_t capacity;
    struct run run;
    bool second_way;
};

struct executable *executable_load(const struct target *target, struct object object,
                                   const struct signature *signature, struct problem *problem);

/* Runs the inputs that are ENDED_NORMALLY in `endings`, or all if it is NULL. */
bool executable_run(struct executable *executable, const struct inputs *inputs, const uint8_t *endings,
                    double seconds, double *nanoseconds, struct problem *problem);

/* The first half of that; the family's `finish` is the second. */
bool executable_start(struct executable *executable, const struct inputs *inputs, const uint8_t *endings,
                      double seconds, double *nanoseconds, struct problem *problem);
