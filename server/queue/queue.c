/* Brings jobs into the queue and out of it, in step with the database. */
#include "server/log.h"
#include "server/queue/state.h"

#include <sys/eventfd.h>

struct newcomer {
    struct entry *entry;
    struct job_tags tags;
};

struct submission {
    struct write write;
    char *owner;
    int64_t most_jobs;
    GArray *newcomers;
    struct queue *queue;
    queue_link *link;
    queue_stored *stored;
    void *context;
    bool took_effect;
};

/* A write that may end a job. */
struct ending {
    struct write write;
    struct queue *queue;
    char *id;
    struct task *task; /* with an outcome; or neither, to cancel */
    struct outcome *outcome;
    queue_stored *stored;
    void *context;
    bool ended;
    enum verdict verdict;
};

static struct entry *entry_new(struct job_record job, GBytes *request) {
    struct entry *entry = g_atomic_rc_box_new(struct entry);
    *entry = (struct entry){job, request, g_new(struct place, job.part_count),
                            .workers_lost = g_new0(int, job.part_count)};
    for (int i = 0; i < job.part_count; i++)
        entry->places[i] = (struct place){.job = &entry->job, .position = i};
    return entry;
}

static void entry_clear(void *data) {
    struct entry *entry = data;
    job_record_clear(&entry->job);
    g_bytes_unref(entry->request);
    g_free(entry->places);
    g_free(entry->workers_lost);
}

void entry_unref(void *entry) {
    g_atomic_rc_box_release_full(entry, entry_clear);
}

/* The next four functions need the lock. */

static int64_t jobs_of(const struct queue *queue, const char *owner) {
    return GPOINTER_TO_INT(g_hash_table_lookup(queue->owners, owner));
}

static void count_for(struct queue *queue, const char *owner, int more) {
    g_hash_table_insert(queue->owners, g_strdup(owner), GINT_TO_POINTER(jobs_of(queue, owner) + more));
}

/* Takes the reference. */
static void hold(struct queue *queue, struct entry *entry) {
    g_hash_table_insert(queue->entries, entry->job.id, entry);
    count_for(queue, entry->job.owner, 1);
    for (int i = 0; i < entry->job.part_count; i++)
        if (!entry->job.parts[i].has_result)
            queue_line_up(queue, &entry->places[i]);
}

/* The job is no longer unfinished: stops whoever is running it. */
static void release(struct queue *queue, struct entry *entry) {
    g_atomic_int_set(&entry->withdrawn, true);
    for (const GSList *link = entry->tasks; link; link = link->next) {
        const struct task *task = link->data;
        if (task->wake_fd >= 0)
            eventfd_write(task->wake_fd, 1);
    }
    for (int i = 0; i < entry->job.part_count; i++)
        if (entry->places[i].line)
            turns_remove(queue->turns, &entry->places[i]);
    count_for(queue, entry->job.owner, -1);
    g_hash_table_remove(queue->running, entry);
    g_hash_table_remove(queue->entries, entry->job.id);
}

struct queue *queue_new(struct store *store, struct roster *roster, const struct limits *limits,
                        queue_settled *settled, void *context) {
    struct db *db = store_borrow(store);
    struct queue *queue = g_new(struct queue, 1);
    *queue = (struct queue){store,
                            roster,
                            limits,
                            settled,
                            context,
                            .last_seq = jobs_last_seq(db),
                            .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_unref),
                            .running = g_hash_table_new(NULL, NULL),
                            .owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            .turns = turns_new()};
    for (struct job_record job = {0}; jobs_load_next(db, job.seq, &job);)
        hold(queue, entry_new(job, NULL));
    if (store_return(store, db) != SQLITE_OK)
        g_clear_pointer(&queue, queue_free);
    return queue;
}

void queue_free(struct queue *queue) {
    g_autoptr(GList) entries = g_hash_table_get_values(queue->entries);
    for (const GList *link = entries; link; link = link->next)
        release(queue, link->data);
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->running);
    g_hash_table_unref(queue->owners);
    turns_free(queue->turns);
    g_queue_clear(&queue->idle);
    g_free(queue);
}

struct store *queue_store(const struct queue *queue) {
    return queue->store;
}

struct roster *queue_roster(const struct queue *queue) {
    return queue->roster;
}

const struct limits *queue_limits(const struct queue *queue) {
    return queue->limits;
}

static void newcomer_clear(void *data) {
    struct newcomer *newcomer = data;
    entry_unref(newcomer->entry);
    job_tags_clear(&newcomer->tags);
}

static struct newcomer *newcomer_at(const struct submission *submission, guint index) {
    return &g_array_index(submission->newcomers, struct newcomer, index);
}

static void apply_submission(struct write *write, struct db *db) {
    struct submission *submission = (struct submission *)write;
    int64_t first_seq = newcomer_at(submission, 0)->entry->job.seq;
    submission->took_effect = !submission->link || submission->link(submission->context, db, first_seq);
    for (guint i = 0; submission->took_effect && i < submission->newcomers->len; i++) {
        const struct newcomer *newcomer = newcomer_at(submission, i);
        jobs_insert(db, &newcomer->entry->job, newcomer->entry->request, &newcomer->tags);
    }
}

static void after_submission(struct write *write, int status) {
    struct submission *submission = (struct submission *)write;
    struct queue *queue = submission->queue;
    bool is_stored = status == SQLITE_OK && submission->took_effect;
    g_mutex_lock(&queue->lock);
    for (guint i = 0; i < submission->newcomers->len; i++) {
        struct entry *entry = newcomer_at(submission, i)->entry;
        g_clear_pointer(&entry->request, g_bytes_unref);
        queue->counts.submitted += is_stored;
        if (!is_stored)
            release(queue, entry);
    }
    g_mutex_unlock(&queue->lock);
    submission->stored(submission->context, status);
    submission_free(submission);
}

struct submission *submission_new(const char *owner, int64_t most_jobs) {
    struct submission submission = {{apply_submission, after_submission},
                                    g_strdup(owner),
                                    most_jobs,
                                    .newcomers = g_array_new(FALSE, FALSE, sizeof(struct newcomer))};
    g_array_set_clear_func(submission.newcomers, newcomer_clear);
    return g_memdup2(&submission, sizeof submission);
}

void submission_free(struct submission *submission) {
    g_array_unref(submission->newcomers);
    g_free(submission->owner);
    g_free(submission);
}

const char *submission_add(struct submission *submission, const struct request *request, GBytes *text) {
    struct newcomer newcomer = {entry_new(job_record_new(request, submission->owner), g_bytes_ref(text)),
                                job_tags_copy(request)};
    g_array_append_val(submission->newcomers, newcomer);
    return newcomer.entry->job.id;
}

/* Needs the lock. */
static int64_t count_waiting(const struct queue *queue) {
    return g_hash_table_size(queue->entries) - g_hash_table_size(queue->running);
}

enum admission queue_submit(struct queue *queue, struct submission *submission, queue_link *link,
                            queue_stored *stored, void *context) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    guint count = submission->newcomers->len;
    bool owner_is_full = jobs_of(queue, submission->owner) + count > submission->most_jobs;
    if (owner_is_full || count_waiting(queue) + count > queue->limits->queued_jobs) {
        submission_free(submission);
        return owner_is_full ? OWNER_IS_FULL : QUEUE_IS_FULL;
    }
    for (guint i = 0; i < count; i++) {
        struct entry *entry = newcomer_at(submission, i)->entry;
        entry->job.seq = ++queue->last_seq;
        hold(queue, g_atomic_rc_box_acquire(entry));
    }
    submission->queue = queue;
    submission->link = link;
    submission->stored = stored;
    submission->context = context;
    /* Under the lock, so that jobs reach the disk in the order of their seq, and before their outcomes. */
    store_write(queue->store, &submission->write);
    return ADMITTED;
}

static void apply_ending(struct write *write, struct db *db) {
    struct ending *ending = (struct ending *)write;
    ending->ended = ending->outcome ? jobs_add_outcome(db, ending->id, ending->outcome, &ending->verdict)
                                    : jobs_cancel(db, ending->id);
}

/* Needs the lock. */
static void count_ending(struct queue *queue, const struct ending *ending, const struct entry *entry) {
    if (ending->outcome) {
        queue->counts.finished[ending->verdict]++;
        histogram_add(&queue->counts.until_verdict, now_in_milliseconds() - entry->job.submitted_at);
    } else {
        queue->counts.cancelled++;
    }
}

static void after_ending(struct write *write, int status) {
    g_autofree struct ending *ending = (struct ending *)write;
    g_autofree char *id = ending->id, *owner = NULL;
    struct queue *queue = ending->queue;
    g_mutex_lock(&queue->lock);
    /* Running it again is slower than keeping the outcome, but needs no memory while a disk is full. */
    if (ending->task && status != SQLITE_OK)
        queue->paused_until = g_get_monotonic_time() + G_USEC_PER_SEC;
    if (ending->task)
        queue_end_task(queue, ending->task, status != SQLITE_OK);
    struct entry *entry =
        status == SQLITE_OK && ending->ended ? g_hash_table_lookup(queue->entries, id) : NULL;
    if (entry) {
        owner = g_strdup(entry->job.owner);
        count_ending(queue, ending, entry);
        release(queue, entry);
    }
    g_mutex_unlock(&queue->lock);
    if (owner) {
        queue->settled(queue->context, id);
        log_info(ending->outcome ? "job_done" : "job_cancelled", "job", id, "verdict",
                 ending->outcome ? verdict_names[ending->verdict] : NULL, "submitted_by",
                 *owner ? owner : NULL, NULL);
    }
    if (ending->stored)
        ending->stored(ending->context, status);
    if (ending->outcome)
        arena_free(ending->outcome->arena);
}

static void start_ending(struct ending ending) {
    ending.write = (struct write){apply_ending, after_ending};
    store_write(ending.queue->store, g_memdup2(&ending, sizeof ending));
}

void queue_cancel(struct queue *queue, const char *id, queue_stored *stored, void *context) {
    start_ending((struct ending){.queue = queue, .id = g_strdup(id), .stored = stored, .context = context});
}

void queue_finish(struct queue *queue, struct task *task, struct outcome *outcome) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    task->wake_fd = -1;
    start_ending(
        (struct ending){.queue = queue, .id = g_strdup(task->job->id), .task = task, .outcome = outcome});
}

struct queue_counts queue_counts(struct queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    struct queue_counts counts = queue->counts;
    counts.waiting = count_waiting(queue);
    counts.running = g_hash_table_size(queue->running);
    return counts;
}
