/* A loop nest as isl's sets and maps. The job's arena owns all of it.
 * Its function takes the parameters and then the arrays, each in the request's order. */
#pragma once

#include "schema/loops.h"
#include "worker/front/generated.h"
#include "worker/front/loops/isl.h"

enum { NEST_MOST_DEPTH = 12 };

struct reference {
    int array;
    isl_multi_aff *subscripts;
    isl_map *elements; /* from the statement's instances */
};

/* The values of one dimension, as functions of the parameters that are defined everywhere. */
struct span {
    isl_pw_aff *first, *count;
};

struct statement {
    const struct loops_statement *spec;
    const char *name;
    isl_set *domain;
    int depth;
    struct span spans[NEST_MOST_DEPTH];
    struct reference write, reads[LOOPS_MOST_READS];
};

struct nest {
    struct generated *g;
    const struct loops_spec *spec;
    isl_ctx *ctx;
    isl_space *params;
    isl_aff *extents[LOOPS_MOST_ARRAYS][LOOPS_MOST_RANK];
    struct statement *statements;
    isl_union_set *domain;
    isl_union_map *reads, *writes;
    isl_union_map *order, *schedule; /* flat; the schedule is the order unless the request has its own */
    isl_union_map *dependences;      /* each pair that touches one element and writes it, earlier first */
    int64_t least_size;              /* 0, or 1 if the nest is right only from there on */
};

#define FOR_EACH_STATEMENT(s, nest)                      \
    for (const struct statement *s = (nest)->statements; \
         s < (nest)->statements + (nest)->spec->statement_count; s++)

/* In nest.c. Reads all but the dependences. */
bool nest_read(struct nest *nest, struct generated *g, struct problem *problem);

/* False, with an `error`, if isl has failed or run out of operations. Its results then mean nothing. */
bool nest_sound(const struct nest *nest, struct problem *problem);

/* Forgets any failure, and gives isl its whole quota again. */
void nest_renew(const struct nest *nest);

const char *nest_index_name(const struct nest *nest, const struct statement *statement, int dimension);

/* In decide.c. Finds the dependences, and fails a nest that leaves its arrays or a schedule that breaks one.
 */
bool nest_decide(struct nest *nest, struct problem *problem);

/* In sizes.c. Sizes are by parameter. */
struct span span_of(const struct nest *nest, isl_set *set, int dimension);
double nest_value_at(const struct nest *nest, isl_pw_aff *function, const uint64_t *sizes);
double nest_elements(const struct nest *nest, int array, const uint64_t *sizes);
double nest_bytes(const struct nest *nest, const uint64_t *sizes);

/* The most statement instances that can run, and something for setting up the arrays. */
double nest_work(const struct nest *nest, const uint64_t *sizes);

/* The greatest size, up to `most`, that all parameters can have without more work than this. */
uint64_t nest_even_size(const struct nest *nest, uint64_t most, double work);

/* Adds sets of sizes (uint64_t *) in which one parameter at a time passes `edge`, as far as the oracle can
 * afford. */
void nest_add_probes(const struct nest *nest, uint64_t edge, GPtrArray *probes);

/* Whether some probe gives this dimension of the times more than one value. */
bool nest_probes_cross(const struct nest *nest, const GPtrArray *probes, isl_union_map *flat, int dimension);

/* Whether some probe gives the span more values than this. */
bool nest_probes_exceed(const struct nest *nest, const GPtrArray *probes, struct span span, int count);

/* Adds probes for a schedule that Assay did not make, with tiles of unknown sizes. */
void nest_probe_schedule(const struct nest *nest, isl_union_map *flat, GPtrArray *probes);
