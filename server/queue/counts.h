/* What the queue counts, for the metrics. */
#pragma once

#include "schema/verdict.h"

#include <stdint.h>

static const int64_t histogram_bounds[] = {5,    10,   25,    50,    100,    250,   500,
                                           1000, 2500, 10000, 30000, 120000, 600000};

enum { HISTOGRAM_BOUNDS = sizeof histogram_bounds / sizeof *histogram_bounds };

/* Of milliseconds. Each bucket has all up to its bound, as Prometheus wants. */
struct histogram {
    int64_t buckets[HISTOGRAM_BOUNDS], count, sum;
};

static inline void histogram_add(struct histogram *histogram, int64_t milliseconds) {
    for (int i = 0; i < HISTOGRAM_BOUNDS; i++)
        histogram->buckets[i] += milliseconds <= histogram_bounds[i];
    histogram->count++;
    histogram->sum += milliseconds > 0 ? milliseconds : 0; /* the clock may have been set back */
}

struct queue_counts {
    int64_t waiting, running;
    int64_t submitted, cancelled, finished[VERDICT_COUNT]; /* since the start, as is all below */
    struct histogram until_start, until_verdict;
};
