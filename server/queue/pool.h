/* Keeps local workers alive and busy. */
#pragma once

#include "server/queue/queue.h"

struct pool;

struct pool_counts {
    int64_t ready, lost;
};

/* `workers` are for each version of LLVM. Unless they are 0, returns once one is ready; if none can start,
 * NULL and a message for g_free. */
struct pool *pool_start(struct queue *queue, int workers, char **error);

/* Jobs that are running stay in the database as unfinished. */
void pool_stop(struct pool *pool);

struct pool_counts pool_counts(struct pool *pool);
