/* Which job runs next, and where. The record is the database; memory holds a little about each unfinished
 * job. A job that finds a worker idle starts while its insert is still being synced.
 * Any thread may call these functions. */
#pragma once

#include "server/queue/counts.h"
#include "server/queue/roster.h"
#include "server/store/jobs.h"
#include "server/store/store.h"

struct queue;

/* Called on the writer's thread, with SQLITE_OK if the change is on disk. */
typedef void queue_stored(void *context, int status);

/* Called on the writer's thread once a job is on disk as done or cancelled. */
typedef void queue_settled(void *context, const char *id);

/* NULL if the database cannot be read. Free the queue after the store is closed. */
struct queue *queue_new(struct store *store, struct roster *roster, const struct limits *limits,
                        queue_settled *settled, void *context);
void queue_free(struct queue *queue);
struct store *queue_store(const struct queue *queue);
struct roster *queue_roster(const struct queue *queue);
const struct limits *queue_limits(const struct queue *queue);

/* Jobs that are stored together or not at all. The owner may have `most_jobs` that are unfinished. */
struct submission *submission_new(const char *owner, int64_t most_jobs);
void submission_free(struct submission *submission);

/* `request` was read from `text`. Returns the job's id, which lasts until the submission is given up. */
const char *submission_add(struct submission *submission, const struct request *request, GBytes *text);

/* A write of the caller's own, in the transaction that stores the jobs. If false, they are not stored. */
typedef bool queue_link(void *context, struct db *db, int64_t first_seq);

enum admission { ADMITTED, QUEUE_IS_FULL, OWNER_IS_FULL };

/* Takes over the submission. `link` may be NULL; `stored` is called only if the jobs are admitted. */
enum admission queue_submit(struct queue *queue, struct submission *submission, queue_link *link,
                            queue_stored *stored, void *context);

void queue_cancel(struct queue *queue, const char *id, queue_stored *stored, void *context);

struct taker {
    const struct card *card; /* NULL takes what no worker can run */
    int wake_fd;             /* an eventfd, or -1 */
    bool one_part;           /* at a time */
};

/* Parts of one job with one LLVM, from queue_take until queue_finish or queue_put_back. */
struct task {
    const struct job_record *job;
    GBytes *request;   /* NULL for a taker without a card */
    GArray *positions; /* of int, rising */
    int workers_lost;  /* the taker's to count */
    int wake_fd;
    int64_t started_at; /* 0 until queue_start */
};

static inline int task_position(const struct task *task, guint index) {
    return g_array_index(task->positions, int, index);
}

static inline const struct part *task_part(const struct task *task, guint index) {
    return &task->job->parts[task_position(task, index)];
}

/* Whether nobody wants its outcome any more. */
bool task_is_withdrawn(const struct task *task);

/* The next task, or NULL. The taker is woken when this task is withdrawn or, after NULL, when it is worth
 * asking again. It should also ask every second, and must call queue_leave when it stops asking. */
struct task *queue_take(struct queue *queue, const struct taker *taker);
void queue_leave(struct queue *queue, const struct taker *taker);

/* A worker has it now. */
void queue_start(struct queue *queue, struct task *task);

/* Each takes over the task; queue_finish takes the outcome too. */
void queue_finish(struct queue *queue, struct task *task, struct outcome *outcome);
void queue_put_back(struct queue *queue, struct task *task);

/* From now on, gives out nothing. */
void queue_close(struct queue *queue);
bool queue_is_closed(struct queue *queue);

/* A JSON object from the id of each running job to when it started, for g_free. Ask before reading the
 * database, so that a job that ends in between is not taken for queued. */
char *queue_running(struct queue *queue);
struct queue_counts queue_counts(struct queue *queue);
