/* The service's side of remote workers. For each idle one, a part is offered through the broker, so the order
 * of jobs stays the queue's. Whoever claims the offer has a lease on it, which lasts while it checks in.
 * Leases live in memory: after a restart their parts are offered again, and late answers are refused. */
#pragma once

#include "server/queue/pool.h"

/* A worker that has been silent, or without the broker, for this many times lease_seconds is no longer waited
 * for. */
enum { LEASES_UNTIL_FORGOTTEN = 3 };

/* Both in microseconds. */
static inline int64_t lease_term(const struct limits *limits) {
    return MIN(limits->lease_seconds, INT32_MAX) * G_USEC_PER_SEC;
}

static inline int64_t heartbeat_period(int64_t term) {
    return MIN(term / 4, G_USEC_PER_SEC);
}

struct leases *leases_start(struct queue *queue, const char *broker_url, const char *ca_file);
void leases_stop(struct leases *leases);

struct check_in {
    const cJSON *hello, *only; /* as roster_join takes them; only a worker's first count */
    const char *lease;         /* that it is working on, or NULL */
    bool listens;              /* to the broker */
};

/* What the worker needs to know, as JSON; NULL if there are too many workers. It gets no lanes until it
 * listens. */
GBytes *leases_check_in(struct leases *leases, const char *worker, const struct check_in *check_in);

/* The worker is stopping. Its part, if it has one, goes to another. */
void leases_check_out(struct leases *leases, const char *worker);

/* The frames for the worker; NULL if the offer is gone. The lease has the offer's id. */
GBytes *leases_claim(struct leases *leases, const char *worker, const char *id);

/* Takes the worker's frames; `end` says how it ended, if they stop short. False if it has no such lease. */
bool leases_answer(struct leases *leases, const char *worker, const char *id, GBytes *frames,
                   const char *end);

struct pool_counts leases_counts(struct leases *leases);
