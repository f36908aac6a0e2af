#include "server/queue/queue.h"

#include <inttypes.h>
#include <sys/eventfd.h>

struct queue {
    struct store *store;
    const struct limits *limits;
    queue_settled *settled;
    void *context;

    GMutex lock;        /* over all below */
    int64_t last_seq;   /* given to a job */
    int64_t taken_seq;  /* every unfinished job up to here is held */
    int64_t unfinished; /* on disk, or on the way there */
    GHashTable *held;   /* id to task, with a reference: the unfinished jobs that are in memory */
    GQueue ready;       /* tasks for the next takers, each with a reference */
    GQueue idle;        /* takers' descriptors, the latest first */
    struct queue_counts counts;
};

/* One write to the store. */
struct change {
    struct write write;
    struct queue *queue;
    struct task *task;
    struct job_tags tags;
    struct outcome *outcome;
    char *id;
    bool took_effect;
    queue_link *link;
    queue_stored *stored;
    void *context;
};

static struct task *task_new(const struct job_record *job) {
    struct task task = {.job = *job, .wake_fd = -1};
    return g_atomic_rc_box_dup(sizeof task, &task);
}

static void task_unref(void *task) {
    g_atomic_rc_box_release_full(task, (GDestroyNotify)job_record_clear);
}

struct queue *queue_new(struct store *store, const struct limits *limits, queue_settled *settled,
                        void *context) {
    struct db *db = store_borrow(store);
    struct queue queue = {store,
                          limits,
                          settled,
                          context,
                          .last_seq = jobs_last_seq(db),
                          .unfinished = jobs_count_unfinished(db)};
    if (store_return(store, db) != SQLITE_OK)
        return NULL;
    queue.held = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_unref);
    return g_memdup2(&queue, sizeof queue);
}

struct store *queue_store(const struct queue *queue) {
    return queue->store;
}

void queue_free(struct queue *queue) {
    g_hash_table_unref(queue->held);
    g_queue_clear_full(&queue->ready, task_unref);
    g_queue_clear(&queue->idle);
    g_free(queue);
}

/* The next four functions need the lock. */

static int64_t count_on_disk_only(const struct queue *queue) {
    return queue->unfinished - g_hash_table_size(queue->held);
}

static void wake_a_taker(struct queue *queue) {
    if (queue->idle.length)
        eventfd_write(GPOINTER_TO_INT(g_queue_pop_head(&queue->idle)), 1);
}

static void hold(struct queue *queue, struct task *task) {
    g_hash_table_insert(queue->held, task->job.id, g_atomic_rc_box_acquire(task));
    g_queue_push_tail(&queue->ready, g_atomic_rc_box_acquire(task));
    queue->taken_seq = task->job.seq;
}

/* The job is no longer unfinished: stops whoever is running it. */
static void release(struct queue *queue, const char *id) {
    queue->unfinished--;
    struct task *task = g_hash_table_lookup(queue->held, id);
    if (!task)
        return;
    g_atomic_int_set(&task->withdrawn, true);
    if (task->wake_fd >= 0)
        eventfd_write(task->wake_fd, 1);
    if (g_queue_remove(&queue->ready, task))
        task_unref(task);
    g_hash_table_remove(queue->held, id);
}

static void start_change(struct change change) {
    store_write(change.queue->store, g_memdup2(&change, sizeof change));
}

static void end_change(struct change *change, int status) {
    if (change->stored)
        change->stored(change->context, status);
    if (change->task)
        task_unref(change->task);
    if (change->outcome)
        arena_free(change->outcome->arena);
    job_tags_clear(&change->tags);
    g_free(change->id);
    g_free(change);
}

static void apply_submit(struct write *write, struct db *db) {
    struct change *change = (struct change *)write;
    jobs_insert(db, &change->task->job, &change->tags);
    if (change->link)
        change->link(change->context, db, change->task->job.seq);
}

static void after_submit(struct write *write, int status) {
    struct change *change = (struct change *)write;
    struct queue *queue = change->queue;
    g_mutex_lock(&queue->lock);
    if (status == SQLITE_OK)
        queue->counts.submitted++;
    else
        release(queue, change->task->job.id);
    if (count_on_disk_only(queue) > 0)
        wake_a_taker(queue);
    g_mutex_unlock(&queue->lock);
    end_change(change, status);
}

static uint64_t random_bits(void) {
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

bool queue_submit(struct queue *queue, const struct request *request, GBytes *text,
                  char id[JOB_ID_LENGTH + 1], queue_link *link, queue_stored *stored, void *context) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    if (count_on_disk_only(queue) >= queue->limits->queued_jobs)
        return false;
    struct task *task = task_new(&(struct job_record){
        .seq = ++queue->last_seq,
        .seed = request->has_seed ? request->seed : random_bits(),
        .submitted_at = now_in_milliseconds(),
        .request = g_bytes_ref(text),
        .targets = g_strdupv((char **)request->targets),
        .has_commit = request->name && request->commit,
    });
    /* An id starts with the time, so that inserts touch only the end of its index. */
    g_snprintf(id, JOB_ID_LENGTH + 1, "%011" PRIx64 "%013" PRIx64, task->job.submitted_at,
               random_bits() >> 12);
    g_strlcpy(task->job.id, id, sizeof task->job.id);
    if (count_on_disk_only(queue) == 0 && queue->idle.length) {
        hold(queue, task);
        wake_a_taker(queue);
    }
    queue->unfinished++;
    /* Under the lock, so that jobs reach the disk in the order of their seq, and before their outcomes. */
    start_change((struct change){{apply_submit, after_submit},
                                 queue,
                                 task,
                                 job_tags_copy(request),
                                 .link = link,
                                 .stored = stored,
                                 .context = context});
    return true;
}

static void apply_cancel(struct write *write, struct db *db) {
    struct change *change = (struct change *)write;
    change->took_effect = jobs_cancel(db, change->id);
}

static void apply_finish(struct write *write, struct db *db) {
    struct change *change = (struct change *)write;
    change->took_effect = jobs_finish(db, &change->task->job, change->outcome);
}

static void settle(struct queue *queue, const struct change *change) {
    g_mutex_lock(&queue->lock);
    release(queue, change->id);
    if (change->outcome) {
        queue->counts.finished[outcome_verdict(change->outcome)]++;
        queue->counts.finished_milliseconds += MAX(0, now_in_milliseconds() - change->task->job.submitted_at);
    } else {
        queue->counts.cancelled++;
    }
    g_mutex_unlock(&queue->lock);
    queue->settled(queue->context, change->id);
}

static void after_ending(struct write *write, int status) {
    struct change *change = (struct change *)write;
    if (status == SQLITE_OK && change->took_effect)
        settle(change->queue, change);
    /* Running it again is slower than keeping the outcome, but needs no memory while a disk is full. */
    if (status != SQLITE_OK && change->task) {
        change->task->unstored = true;
        queue_put_back(change->queue, g_steal_pointer(&change->task));
    }
    end_change(change, status);
}

void queue_cancel(struct queue *queue, const char *id, queue_stored *stored, void *context) {
    start_change((struct change){
        {apply_cancel, after_ending}, queue, .id = g_strdup(id), .stored = stored, .context = context});
}

void queue_finish(struct queue *queue, struct task *task, struct outcome *outcome) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    task->wake_fd = -1;
    start_change((struct change){
        {apply_finish, after_ending}, queue, task, .outcome = outcome, .id = g_strdup(task->job.id)});
}

void queue_put_back(struct queue *queue, struct task *task) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    task->wake_fd = -1;
    task->started_at = 0;
    if (g_atomic_int_get(&task->withdrawn)) {
        task_unref(task);
        return;
    }
    g_queue_push_head(&queue->ready, task);
    wake_a_taker(queue);
}

/* Under the lock, so that a job cancelled meanwhile is either not found, or held by the time it is released.
 */
static void hold_next_from_disk(struct queue *queue) {
    struct db *db = store_borrow(queue->store);
    struct job_record job;
    if (jobs_load_next(db, queue->taken_seq, &job)) {
        struct task *task = task_new(&job);
        hold(queue, task);
        task_unref(task);
    }
    store_return(queue->store, db);
}

struct task *queue_take(struct queue *queue, int wake_fd) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    g_queue_remove(&queue->idle, GINT_TO_POINTER(wake_fd));
    if (!queue->ready.length && count_on_disk_only(queue) > 0)
        hold_next_from_disk(queue);
    struct task *task = g_queue_pop_head(&queue->ready);
    if (task) {
        task->wake_fd = wake_fd;
        task->started_at = now_in_milliseconds();
    } else {
        g_queue_push_head(&queue->idle, GINT_TO_POINTER(wake_fd));
    }
    return task;
}

void queue_leave(struct queue *queue, int wake_fd) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    if (!g_queue_remove(&queue->idle, GINT_TO_POINTER(wake_fd)))
        wake_a_taker(queue); /* it may have been woken for a job */
}

static void append_if_running(void *id, void *value, void *text) {
    const struct task *task = value;
    GString *members = text;
    if (task->started_at)
        g_string_append_printf(members, "%s\"%s\":%" PRId64, members->len ? "," : "", (char *)id,
                               task->started_at);
}

char *queue_running(struct queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    g_autoptr(GString) members = g_string_new("");
    g_hash_table_foreach(queue->held, append_if_running, members);
    return g_strconcat("{", members->str, "}", NULL);
}

struct queue_counts queue_counts(struct queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    struct queue_counts counts = queue->counts;
    counts.waiting = count_on_disk_only(queue) + queue->ready.length;
    counts.running = queue->unfinished - counts.waiting;
    return counts;
}
