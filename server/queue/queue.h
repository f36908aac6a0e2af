/* Which job runs next. The queue itself is in the database; memory holds only the jobs that a worker has
 * or is about to get. A job that finds a worker idle starts while its insert is still being synced.
 * Any thread may call these functions. */
#pragma once

#include "server/store/jobs.h"
#include "server/store/store.h"

struct queue;

/* A job between queue_take and queue_finish or queue_put_back. */
struct task {
    struct job_record job;
    int workers_lost;   /* the taker's to count */
    bool unstored;      /* it ran before, but its outcome could not be written */
    gint withdrawn;     /* atomic: nobody wants its outcome any more */
    int wake_fd;        /* the taker's, or -1; this and the next are under the queue's lock */
    int64_t started_at; /* 0 unless it is running */
};

struct queue_counts {
    int64_t waiting, running;
    int64_t submitted, cancelled, finished[VERDICT_COUNT], finished_milliseconds; /* since the start */
};

/* Called on the writer's thread, with SQLITE_OK if the change is on disk. */
typedef void queue_stored(void *context, int status);

/* Called on the writer's thread once a job is on disk as done or cancelled. */
typedef void queue_settled(void *context, const char *id);

/* NULL if the database cannot be read. Free the queue after the store is closed. */
struct queue *queue_new(struct store *store, const struct limits *limits, queue_settled *settled,
                        void *context);
void queue_free(struct queue *queue);
struct store *queue_store(const struct queue *queue);

/* A write of the caller's own, in the transaction that stores a job. */
typedef void queue_link(void *context, struct db *db, int64_t job_seq);

/* False if the queue is full. `request` was read from `text`; `link` may be NULL. */
bool queue_submit(struct queue *queue, const struct request *request, GBytes *text,
                  char id[JOB_ID_LENGTH + 1], queue_link *link, queue_stored *stored, void *context);

void queue_cancel(struct queue *queue, const char *id, queue_stored *stored, void *context);

/* The next job, or NULL. `wake_fd` is an eventfd, signalled when this job is withdrawn or, after NULL, when
 * it is worth asking again. A taker that will not ask again soon calls queue_leave. */
struct task *queue_take(struct queue *queue, int wake_fd);
void queue_leave(struct queue *queue, int wake_fd);

/* Each takes over the task; queue_finish takes the outcome too. */
void queue_finish(struct queue *queue, struct task *task, struct outcome *outcome);
void queue_put_back(struct queue *queue, struct task *task);

/* A JSON object from the id of each running job to when it started, for g_free. Ask before reading the
 * database, so that a job that ends in between is not taken for queued. */
char *queue_running(struct queue *queue);
struct queue_counts queue_counts(struct queue *queue);
