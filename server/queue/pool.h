/* Keeps local workers alive and busy. */
#pragma once

#include "server/queue/queue.h"

struct pool;

struct pool_counts {
    int64_t ready, lost;
};

/* Returns once a worker is ready; if none can start, NULL and a message for g_free. */
struct pool *pool_start(struct queue *queue, const struct limits *limits, int workers, char **error);

/* Jobs that are running stay in the database as unfinished. */
void pool_stop(struct pool *pool);

/* What the latest worker said of itself, as JSON. */
GBytes *pool_hello(struct pool *pool);
struct pool_counts pool_counts(struct pool *pool);
