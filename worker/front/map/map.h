/* The `map` and `reduce` kinds. Their parameters are n, the inputs, and out. */
#pragma once

#include "schema/map.h"
#include "worker/front/generated.h"
#include "worker/lower/grid.h"

extern const struct kind map_kind, reduce_kind;

/* A kind's `state`: how its tuned function goes through the elements. */
struct map_plan {
    unsigned lanes;        /* elements that a work-item takes at once; 0 if it takes them singly */
    struct grid_rule rule; /* on a grid */
};

static inline const struct generated_parameter *map_input(const struct generated *g, int index) {
    return generated_parameter(g, 1 + index);
}

static inline const struct generated_parameter *map_output(const struct generated *g) {
    return generated_parameter(g, (int)g->parameters->len - 1);
}

/* What a reduction of no elements gives. */
LLVMValueRef map_identity(const struct generated *g);

bool map_plain(struct generated *g, struct problem *problem);
bool map_tuned(struct generated *g, struct problem *problem);
bool reduce_plain(struct generated *g, struct problem *problem);
bool reduce_tuned(struct generated *g, struct problem *problem);
