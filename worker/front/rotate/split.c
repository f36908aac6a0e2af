#include "worker/front/rotate/algorithms.h"

struct split split_square_root(const struct rotate_spec *spec) {
    struct split split = {1, 0};
    while ((uint64_t)(split.size * split.size) < spec->steps)
        split.size++;
    return split;
}

struct search {
    const struct rotate_spec *spec;
    int32_t *needed, count;    /* the steps whose diagonals are not zero, in order */
    int64_t longest_run;       /* of consecutive ones among them */
    int64_t cycle;             /* only its multiples are steps that move nothing */
    uint32_t *last_use, tried; /* for each baby step, the latest split that took it */
    struct split best;
    int64_t fewest;
};

/* A run has a baby step for each of its first `size` steps, and a giant step serves at most that many. */
static int64_t fewest_possible(const struct search *s, int64_t size) {
    int64_t still = (size - 1) / s->cycle + ((int64_t)s->spec->steps + size) / s->cycle + 2;
    return MIN(size, s->longest_run) + (s->count + size - 1) / size - still;
}

/* Stops as soon as the split is no better than the best, which for most is after a few diagonals. */
static void try_split(struct search *s, struct split split) {
    int64_t rotations = 0, last_giant = 0;
    s->tried++;
    for (int32_t i = 0; i < s->count && rotations < s->fewest; i++) {
        int64_t baby = split_baby(split, s->needed[i]), giant = s->needed[i] - baby;
        uint32_t *use = &s->last_use[baby - split.first];
        rotations += *use != s->tried && baby % s->cycle;
        rotations += giant != last_giant && giant % s->cycle;
        *use = s->tried;
        last_giant = giant;
    }
    if (rotations < s->fewest) {
        s->fewest = rotations;
        s->best = split;
    }
}

/* Baby steps on both sides of zero suit a band or a convolution's window. */
struct split split_cheapest(const struct rotate_spec *spec) {
    g_autofree int32_t *needed = g_new(int32_t, spec->steps);
    g_autofree uint32_t *last_use = g_new0(uint32_t, spec->steps);
    struct search s = {spec, needed, .cycle = 1, .last_use = last_use, .fewest = INT64_MAX};
    while (s.cycle * spec->period % spec->slots)
        s.cycle++;
    for (int32_t step = 0, run = 0; step < (int32_t)spec->steps; step++) {
        run = step_is_needed(spec, step) ? run + 1 : 0;
        s.longest_run = MAX(s.longest_run, run);
        if (run)
            needed[s.count++] = step;
    }
    try_split(&s, split_square_root(spec));
    for (int centred = 0; centred < 2; centred++)
        for (int64_t size = 1; size <= (int64_t)spec->steps; size++)
            if (fewest_possible(&s, size) < s.fewest)
                try_split(&s, (struct split){size, centred ? -(size / 2) : 0});
    return s.best;
}
