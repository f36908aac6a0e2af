/* Many inputs of one signature, stored by column, and what came of running them. */
#pragma once

#include "worker/signature.h"

enum { BATCH_MOST_INPUTS = 4096 };

/* One buffer for every input: input i has sizes[i] bytes at bytes + i * stride.
 * At least 8 spare bytes follow each. */
struct buffer_column {
    uint8_t *bytes;
    size_t stride;
    uint32_t *sizes;
};

/* How a GPU kernel is launched for one input. A grid with a zero in it launches nothing. */
struct launch {
    uint32_t grid[3];  /* in workgroups */
    uint32_t block[3]; /* in work-items */
    uint32_t shared_bytes;
    uint32_t repeats; /* how often it is launched again, on the memory that it left */
};

enum { MOST_WORKGROUP_ITEMS = 1024, MOST_SHARED_BYTES = 256 << 10 };

/* Stops growing far above any limit. */
static inline uint64_t launch_teams(const struct launch *launch) {
    uint64_t plane = (uint64_t)launch->grid[0] * launch->grid[1];
    return (plane < UINT32_MAX ? plane : UINT32_MAX) * launch->grid[2];
}

static inline uint32_t launch_threads(const struct launch *launch) {
    return launch->block[0] * launch->block[1] * launch->block[2];
}

struct batch {
    uint32_t count, capacity;
    uint64_t *words; /* [leaf.word * capacity + input], zero above the leaf's width */
    uint8_t *poison; /* [leaf * capacity + input] */
    struct buffer_column *buffers;
    struct launch *launches; /* for each input; NULL for a plain function */
    /* Picks among equally valid set-ups, such as where buffers are placed. The same variant always
     * gives the same set-up, whatever an input's place in the batch. */
    uint32_t variant;
};

enum ending {
    ENDED_NORMALLY,
    ENDED_NOT_RUN,
    ENDED_UNDEFINED,
    ENDED_MEMORY, /* out of bounds, or a write to an `in` buffer */
    ENDED_TRAP,
    ENDED_HANG, /* a repeated state in the oracle; the time allowed in machine code */
    ENDED_RACE,
    ENDED_IN_DOUBT, /* the reference's course depends on a choice that it leaves open */
    ENDED_AT_LIMIT,
    ENDED_UNTOLD, /* it depends on how a GPU schedules its work-items, in a way that Assay cannot bound */
};

/* How an executor ran a batch. Laid out like the batch, with the same capacity, strides and sizes. */
struct outcome {
    uint8_t *endings;  /* enum ending, for each input */
    const char **why;  /* for each input that ended abnormally: a phrase that outlives the outcome */
    uint64_t *words;   /* the returned leaves */
    uint8_t **buffers; /* each buffer afterwards; NULL for ACCESS_IN and ACCESS_SCRATCH */
};
