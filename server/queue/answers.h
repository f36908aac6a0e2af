/* Reads what a worker says. A worker compiles strangers' code, so none of it is taken on trust. */
#pragma once

#include "common/json.h"
#include "schema/protocol.h"
#include "server/store/jobs.h"

enum answer {
    ANSWER_MORE,     /* an artifact or a result, now in the outcome */
    ANSWER_DONE,     /* the worker is free again */
    ANSWER_NOTHING,  /* the stream ended */
    ANSWER_NONSENSE, /* against the protocol */
    ANSWER_TOO_LONG, /* a result over the limit result_bytes */
};

/* Blocking. The worker's HELLO, or NULL. */
cJSON *read_hello(int socket);

/* Blocking. Reads one frame about the job. */
enum answer read_answer(int socket, const struct limits *limits, const struct job_record *job,
                        struct outcome *outcome);

static inline bool outcome_is_whole(const struct outcome *outcome, const struct job_record *job) {
    return !job->targets[outcome->results->len];
}

/* Gives `error` with this message to each target that has no result. */
void outcome_give_up(struct outcome *outcome, const struct job_record *job, const char *message);
