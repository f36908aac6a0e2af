/* The `rotate_reduce`, `matvec` and `matmul` kinds. Their parameters are one or two inputs, and out. */
#pragma once

#include "worker/front/generated.h"
#include "worker/front/rotate/algorithms.h"
#include "worker/lower/grid.h"

extern const struct kind rotate_reduce_kind, matvec_kind, matmul_kind;

/* A kind's `state`: what its tuned function evaluates, and how. */
struct rotate_plan {
    struct dag *dag;
    dag_ref root;
    bool
        *stored; /* by id: the vectors that are written to scratch memory before any of their slots is read */
    unsigned stored_count;
    /* At most one is set: a machine vector holds neighbouring slots, or consecutive products of one slot. */
    unsigned slot_lanes, product_lanes;
    bool whole_stretches; /* every run of products fills its vectors */
    bool streams; /* each product goes through all slots before the next, as its plaintext lies in memory */
    struct grid_rule rule; /* on a grid */
};

static inline const struct generated_parameter *rotate_output(const struct generated *g) {
    return generated_parameter(g, (int)g->parameters->len - 1);
}

static inline uint64_t rotate_output_count(const struct rotate_spec *spec) {
    return spec->form == ROTATE_REDUCE   ? spec->slots
           : spec->form == ROTATE_MATVEC ? spec->rows
                                         : spec->batch * spec->rows * spec->cols;
}

static inline bool rotate_has_products(const struct rotate_spec *spec) {
    return spec->plaintexts || spec->form == ROTATE_MATMUL;
}

uint64_t rotate_input_count(const struct rotate_spec *spec, int position);

bool rotate_plain(struct generated *g, struct problem *problem);
bool rotate_tuned(struct generated *g, struct problem *problem);

/* In inputs.c. */
void rotate_fill(const struct generated *g, const struct sample *sample);
bool rotate_validate(const struct generated *g, const struct sample *sample, struct problem *problem);
