/* How many teams and threads a loop gets: the rule of the AMD OpenMP offload runtime. */
#pragma once

#include "worker/target/target.h"

enum grid_form {
    GRID_NO_LOOP,   /* work-item x runs iteration x, if there is one */
    GRID_BIG_JUMP,  /* it runs x, x + teams * threads, and so on */
    GRID_REDUCTION, /* likewise, and the last team to finish combines the teams' results */
    GRID_SPMD,
};

struct grid_rule {
    enum grid_form form;
    uint32_t compute_units, wave;
    uint32_t block;                   /* the most threads that the kernel is compiled for */
    uint32_t thread_limit, num_teams; /* 0 if absent */
    uint32_t reduced_bytes;
};

struct grid {
    uint32_t teams, threads;
};

/* The rule for the job's GPU, with what the request's `launch` says. Its `mode` is the caller's to apply. */
bool grid_rule_for(const struct target *target, enum grid_form form, struct grid_rule *rule,
                   struct problem *problem);

/* For a loop of `trips` iterations; 0 also stands for an unknown number. */
struct grid grid_plan(const struct grid_rule *rule, uint64_t trips);

/* The same as a launch. A no-loop grid that does not cover the trips is `invalid`. */
bool grid_launch(const struct grid_rule *rule, uint64_t trips, struct launch *launch,
                 struct problem *problem);

/* From this many trips on, teams have all the threads that they may. */
uint64_t grid_full_trips(const struct grid_rule *rule);

/* No reduction has more teams. */
uint64_t grid_most_reduction_teams(const struct grid_rule *rule);

enum { GRID_MOST_THRESHOLDS = 12 };

/* The trip counts N for which N + 1 is planned in another way. Returns how many there are. */
int grid_thresholds(const struct grid_rule *rule, uint64_t thresholds[GRID_MOST_THRESHOLDS]);

/* Adds the rule's inputs to a result's `info`, as `planner`. */
void grid_describe(const struct grid_rule *rule, cJSON *info);
