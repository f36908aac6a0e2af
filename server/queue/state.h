/* What the queue's own files share: queue.c changes jobs, and takers.c gives them out. */
#pragma once

#include "server/queue/queue.h"
#include "server/queue/turns.h"

/* An unfinished job. It is reference counted, and all that changes in it is under the queue's lock. */
struct entry {
    struct job_record job;
    GBytes *request; /* until it is on disk */
    struct place *places;
    int *workers_lost; /* for each part */
    GSList *tasks;
    int started_tasks;
    int64_t started_at; /* 0 until it first runs */
    gint withdrawn;     /* atomic */
};

struct queue {
    struct store *store;
    struct roster *roster;
    const struct limits *limits;
    queue_settled *settled;
    void *context;

    GMutex lock;         /* over all below */
    int64_t last_seq;    /* given to a job */
    GHashTable *entries; /* by id, with a reference */
    GHashTable *running; /* those of them with a task that has started */
    GHashTable *owners;  /* from a name to how many entries it has */
    struct turns *turns;
    GQueue idle;          /* takers, the latest first */
    int64_t paused_until; /* monotonic */
    bool closed;
    struct queue_counts counts;
};

static inline struct entry *task_entry(const struct task *task) {
    return (struct entry *)task->job;
}

void entry_unref(void *entry);

/* These need the lock. */
void queue_line_up(struct queue *queue, struct place *place);
void queue_end_task(struct queue *queue, struct task *task, bool comes_back);
