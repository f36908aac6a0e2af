/* Each kernel, written once, with its loops. */
#pragma once

#include "schema/rotate.h"
#include "worker/front/rotate/dag.h"

/* Step d is a giant step, which is a multiple of `size`, plus a baby step from `first` to `first + size - 1`.
 */
struct split {
    int64_t size, first;
};

static inline int64_t split_baby(struct split split, int64_t step) {
    return (step - split.first) % split.size + split.first;
}

static inline bool step_is_needed(const struct rotate_spec *spec, int64_t step) {
    return !spec->zero || !spec->zero[step];
}

struct split split_square_root(const struct rotate_spec *spec);

/* The one with the fewest rotations, given the zero diagonals. */
struct split split_cheapest(const struct rotate_spec *spec);

dag_ref algorithm_build(struct dag *dag, const struct rotate_spec *spec, struct split split);

/* The number that is 1 modulo `modulus` and a multiple of `factor`. The two are coprime. */
int64_t unit_multiple(int64_t factor, int64_t modulus);
