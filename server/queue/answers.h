/* Reads what a worker says. A worker compiles strangers' code, so none of it is taken on trust. */
#pragma once

#include "common/json.h"
#include "schema/protocol.h"
#include "server/queue/queue.h"

enum answer {
    ANSWER_MORE,     /* an artifact or a result, now in the outcome */
    ANSWER_DONE,     /* the worker is free again */
    ANSWER_NOTHING,  /* the stream ended */
    ANSWER_NONSENSE, /* against the protocol */
    ANSWER_TOO_LONG, /* a result over the limit result_bytes */
    ANSWER_TOO_LATE, /* the task's time ran out first */
    ANSWER_STOPPED,  /* the service or the worker was told to stop first */
};

/* Blocking. The worker's HELLO, or NULL. */
cJSON *read_hello(int socket);

bool hello_is_sound(const cJSON *hello);

/* One worker's answers for a task. */
struct answers {
    struct queue *queue;
    struct task *task;
    struct outcome *outcome;
};

/* `hello` is NULL if there is no worker. */
struct answers answers_start(struct queue *queue, struct task *task, const cJSON *hello);

/* Blocking. Reads one frame. */
enum answer answers_read(const struct answers *answers, int socket);

/* All the frames that a worker sent for one part, which are at most answers_most_bytes. */
enum answer answers_take(const struct answers *answers, GBytes *stream);
size_t answers_most_bytes(const struct limits *limits);

/* Gives this verdict to each part that has no result. */
void answers_give_up(const struct answers *answers, enum verdict verdict, const char *message);

/* Finishes the task, or puts it back, by the answer that ended the exchange. If the worker is gone,
 * `workers_end` says how ("exited with status 1"). */
void answers_conclude(const struct answers *answers, enum answer answer, const char *workers_end);
