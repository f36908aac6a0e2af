/* Gives the queue's waiting parts to those who take them. */
#include "server/queue/state.h"
#include "server/store/views.h"

#include <inttypes.h>
#include <sys/eventfd.h>

struct asking {
    struct roster *roster;
    const struct taker *taker;
};

static bool suits(void *context, const struct part *part) {
    const struct asking *asking = context;
    return roster_suits(asking->roster, asking->taker->card, part->llvm, part->target);
}

/* Needs the lock. */
static void wake_a_taker(struct queue *queue, const struct part *part) {
    for (GList *link = queue->idle.head; link; link = link->next) {
        const struct taker *taker = link->data;
        if (!part || suits(&(struct asking){queue->roster, taker}, part)) {
            eventfd_write(taker->wake_fd, 1);
            g_queue_delete_link(&queue->idle, link);
            return;
        }
    }
}

void queue_line_up(struct queue *queue, struct place *place) {
    turns_add(queue->turns, place);
    wake_a_taker(queue, place_part(place));
}

/* Needs the lock. */
static struct task *make_task(struct queue *queue, struct asking *asking, const struct place *first) {
    struct entry *entry = g_atomic_rc_box_acquire((struct entry *)first->job);
    struct task *task = g_new(struct task, 1);
    *task = (struct task){&entry->job, entry->request ? g_bytes_ref(entry->request) : NULL,
                          g_array_new(FALSE, FALSE, sizeof(int)), .wake_fd = asking->taker->wake_fd};
    for (int i = 0; i < entry->job.part_count; i++) {
        struct place *place = &entry->places[i];
        if (place != first &&
            (asking->taker->one_part || !place->line || place_part(place)->llvm != place_part(first)->llvm ||
             !suits(asking, place_part(place))))
            continue;
        turns_remove(queue->turns, place);
        g_array_append_val(task->positions, i);
        task->workers_lost = MAX(task->workers_lost, entry->workers_lost[i]);
    }
    entry->tasks = g_slist_prepend(entry->tasks, task);
    return task;
}

static struct task *take(struct queue *queue, const struct taker *taker) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    struct asking asking = {queue->roster, taker};
    bool gives = !queue->closed && g_get_monotonic_time() >= queue->paused_until;
    const struct place *first = gives ? turns_next(queue->turns, suits, &asking) : NULL;
    g_queue_remove(&queue->idle, taker);
    if (!first && taker->wake_fd >= 0)
        g_queue_push_head(&queue->idle, (void *)taker);
    return first ? make_task(queue, &asking, first) : NULL;
}

struct task *queue_take(struct queue *queue, const struct taker *taker) {
    struct task *task = take(queue, taker);
    if (!task || task->request || !taker->card)
        return task;
    struct db *db = store_borrow(queue->store);
    task->request = view_request(db, task->job->id);
    store_return(queue->store, db);
    if (task->request)
        return task;
    queue_put_back(queue, task);
    return NULL;
}

void queue_leave(struct queue *queue, const struct taker *taker) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    if (!g_queue_remove(&queue->idle, taker))
        wake_a_taker(queue, NULL); /* it may have been woken for a job */
}

bool task_is_withdrawn(const struct task *task) {
    return g_atomic_int_get(&task_entry(task)->withdrawn);
}

void queue_start(struct queue *queue, struct task *task) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    struct entry *entry = task_entry(task);
    task->started_at = now_in_milliseconds();
    if (!entry->started_at) {
        entry->started_at = task->started_at;
        histogram_add(&queue->counts.until_start, entry->started_at - entry->job.submitted_at);
    }
    if (!entry->started_tasks++ && !task_is_withdrawn(task))
        g_hash_table_add(queue->running, entry);
}

void queue_end_task(struct queue *queue, struct task *task, bool comes_back) {
    struct entry *entry = task_entry(task);
    entry->tasks = g_slist_remove(entry->tasks, task);
    if (task->started_at && !--entry->started_tasks)
        g_hash_table_remove(queue->running, entry);
    for (guint i = 0; comes_back && !task_is_withdrawn(task) && i < task->positions->len; i++) {
        entry->workers_lost[task_position(task, i)] = task->workers_lost;
        queue_line_up(queue, &entry->places[task_position(task, i)]);
    }
    g_bytes_unref(task->request);
    g_array_unref(task->positions);
    g_free(task);
    entry_unref(entry);
}

void queue_put_back(struct queue *queue, struct task *task) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    queue_end_task(queue, task, true);
}

void queue_close(struct queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    queue->closed = true;
}

bool queue_is_closed(struct queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    return queue->closed;
}

static void append_running(void *key, void *value G_GNUC_UNUSED, void *text) {
    const struct entry *entry = key;
    GString *members = text;
    g_string_append_printf(members, "%s\"%s\":%" PRId64, members->len ? "," : "", entry->job.id,
                           entry->started_at);
}

char *queue_running(struct queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    g_autoptr(GString) members = g_string_new("");
    g_hash_table_foreach(queue->running, append_running, members);
    return g_strconcat("{", members->str, "}", NULL);
}
