/* One way to run a nest on a CPU. The job's arena owns it. */
#pragma once

#include "worker/front/loops/nest.h"

struct plan {
    const char *name;
    GPtrArray *trees;        /* of isl_ast_node, run one after another */
    isl_union_map *schedule; /* flat; the instances of a box that may run in any order are tied */
    GPtrArray *probes;       /* see nest_add_probes */
    bool has_boxes;
};

/* In plan.c. */
struct plan *plan_of_schedule(const struct nest *nest, const char *name, isl_union_map *flat);

/* isl's own schedule, or NULL. It splits what can be split; for a GPU it puts parallel loops outermost. */
isl_schedule *plan_ask_isl(const struct nest *nest, bool for_grid);

/* Adds the plans that `auto` chooses among, the likeliest first. One that isl cannot work out is left out. */
void plan_add_candidates(const struct nest *nest, GPtrArray *plans);

/* In tune.c. Points `*current`, which is what the kind's `tuned` writes, at each in turn and at last the
 * fastest. */
void plan_tune(const struct nest *nest, const GPtrArray *plans, const struct plan **current);
