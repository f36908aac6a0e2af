/* Each worker has a thread that talks to it with blocking calls. One more thread, the watchdog, breaks such
 * a call by shutting the socket down when the slot's deadline has passed. */
#include "server/queue/pool.h"

#include "server/history/baselines.h"
#include "server/queue/answers.h"
#include "server/queue/process.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_WORKERS_LOST = 3, IDLE_MILLISECONDS = 1000 };

#define SECONDS(count) ((int64_t)((count) * G_USEC_PER_SEC))
static const int64_t time_to_start = SECONDS(30), time_to_wind_up = SECONDS(2),
                     watchdog_period = SECONDS(0.2), first_pause = SECONDS(0.05), longest_pause = SECONDS(5),
                     pause_when_unstored = SECONDS(1);

struct slot {
    struct pool *pool;
    GThread *thread;
    int wake_fd;
    struct worker_process process;
    cJSON *hello;
    int64_t deadline; /* monotonic; 0 while there is no worker. Under the pool's lock, as is `expired`. */
    bool expired;
};

struct pool {
    struct queue *queue;
    const struct limits *limits;
    char *program;
    struct slot *slots;
    int slot_count, timing_lock;
    GThread *watchdog;

    GMutex lock; /* over all below */
    GCond changed;
    bool stopping;
    GBytes *hello;
    char *start_fault;
    struct pool_counts counts;
};

/* Sleeps, unless the pool stops; says whether it goes on. */
static bool pause_for(struct pool *pool, int64_t duration) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    int64_t end = g_get_monotonic_time() + duration;
    while (!pool->stopping && duration && g_cond_wait_until(&pool->changed, &pool->lock, end))
        continue;
    return !pool->stopping;
}

/* Needs the lock. */
static void enforce_deadline(struct slot *slot) {
    if (slot->deadline && (slot->pool->stopping || slot->deadline < g_get_monotonic_time())) {
        slot->expired = true;
        shutdown(slot->process.socket, SHUT_RDWR);
    }
}

static void *run_watchdog(void *data) {
    struct pool *pool = data;
    for (bool goes_on = true; goes_on;) {
        goes_on = pause_for(pool, watchdog_period);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
        for (int i = 0; i < pool->slot_count; i++)
            enforce_deadline(&pool->slots[i]);
    }
    return NULL;
}

static void set_deadline(struct slot *slot, int64_t deadline) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&slot->pool->lock);
    slot->deadline = deadline;
    enforce_deadline(slot);
}

/* Returns how it ended, for g_free. */
static char *end_worker(struct slot *slot) {
    struct pool *pool = slot->pool;
    g_mutex_lock(&pool->lock);
    slot->deadline = 0;
    bool lost = slot->hello && !pool->stopping;
    pool->counts.ready -= slot->hello != NULL;
    pool->counts.lost += lost;
    g_mutex_unlock(&pool->lock);
    g_clear_pointer(&slot->hello, cJSON_Delete);
    char *end = worker_end(&slot->process);
    if (lost)
        warnx("replacing worker %d, which %s", slot->process.pid, end);
    return end;
}

/* Returns NULL, or why there is no worker, for g_free. */
static char *spawn_and_greet(struct slot *slot) {
    int error = worker_spawn(slot->pool->program, slot->pool->timing_lock, &slot->process);
    if (error)
        return g_strdup(g_strerror(error));
    slot->expired = false;
    set_deadline(slot, g_get_monotonic_time() + time_to_start);
    if ((slot->hello = read_hello(slot->process.socket)))
        return NULL;
    g_autofree char *end = end_worker(slot);
    return g_strdup_printf("it %s before it was ready", end);
}

static bool start_worker(struct slot *slot) {
    struct pool *pool = slot->pool;
    g_autofree char *fault = spawn_and_greet(slot);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    if (fault) {
        g_free(pool->start_fault);
        pool->start_fault = g_strdup_printf("cannot start %s: %s", pool->program, fault);
        if (pool->hello && !pool->stopping)
            warnx("%s", pool->start_fault);
    } else {
        g_bytes_unref(pool->hello);
        pool->hello = json_print_bytes(slot->hello);
        pool->counts.ready++;
    }
    g_cond_broadcast(&pool->changed);
    return !fault;
}

/* Waits for the worker or the queue; says whether the worker has something to read, or is gone. */
static bool await_worker(struct slot *slot, int milliseconds) {
    struct pollfd events[] = {{slot->process.socket, POLLIN, 0}, {slot->wake_fd, POLLIN, 0}};
    eventfd_t ignored = 0;
    if (poll(events, G_N_ELEMENTS(events), milliseconds) > 0 && events[1].revents)
        eventfd_read(slot->wake_fd, &ignored);
    return events[0].revents;
}

/* Sends the job and gathers its outcome. Returns the answer that ended the exchange. */
static enum answer converse(struct slot *slot, struct task *task, struct outcome *outcome) {
    const struct limits *limits = slot->pool->limits;
    int socket = slot->process.socket;
    /* The worker enforces job_seconds itself; this is for one that cannot. */
    set_deadline(slot, g_get_monotonic_time() + SECONDS(1.05 * limits->job_seconds) + time_to_wind_up);
    struct job_order order = {task->job.seed, *limits};
    size_t length = 0;
    const void *text = g_bytes_get_data(task->job.request, &length);
    bool sent =
        baselines_send(queue_store(slot->pool->queue), socket, outcome->machine, &task->job, limits) &&
        frame_write(socket, FRAME_JOB, &order, sizeof order, text, length);
    enum answer answer = sent ? ANSWER_MORE : ANSWER_NOTHING;
    bool cancelled = false;
    while (answer == ANSWER_MORE) {
        if (!cancelled && (cancelled = g_atomic_int_get(&task->withdrawn))) {
            set_deadline(slot, g_get_monotonic_time() + time_to_wind_up);
            frame_write(socket, FRAME_CANCEL, NULL, 0, NULL, 0);
        }
        if (await_worker(slot, -1))
            answer = read_answer(socket, limits, &task->job, outcome);
    }
    return answer == ANSWER_DONE && !cancelled && !outcome_is_whole(outcome, &task->job) ? ANSWER_NONSENSE
                                                                                         : answer;
}

/* Ends the worker. Returns why the job ends too, for g_free; or NULL if it gets another try. */
static char *judge_breakdown(struct slot *slot, struct task *task, enum answer answer) {
    const struct limits *limits = slot->pool->limits;
    g_autofree char *end = end_worker(slot);
    if (!pause_for(slot->pool, 0))
        return NULL;
    if (slot->expired)
        return g_strdup_printf("the job ran over the limit job_seconds (%" PRId64 ")", limits->job_seconds);
    if (answer == ANSWER_TOO_LONG)
        return g_strdup_printf("the result is over the limit result_bytes (%" PRId64 ")",
                               limits->result_bytes);
    if (++task->workers_lost < MOST_WORKERS_LOST)
        return NULL;
    return g_strdup_printf("%d workers were lost on this job; the last %s", task->workers_lost,
                           answer == ANSWER_NONSENSE ? "broke the protocol" : end);
}

static void run_task(struct slot *slot, struct task *task) {
    if (task->unstored)
        pause_for(slot->pool, pause_when_unstored);
    struct outcome *outcome =
        outcome_new(json_member_text(slot->hello, "llvm"), json_member_text(slot->hello, "machine"));
    enum answer answer = converse(slot, task, outcome);
    g_autofree char *fault = answer == ANSWER_DONE ? NULL : judge_breakdown(slot, task, answer);
    if (answer == ANSWER_NONSENSE)
        g_array_set_size(outcome->results, 0); /* its earlier words are in doubt too */
    if (fault)
        outcome_give_up(outcome, &task->job, fault);
    if (outcome_is_whole(outcome, &task->job)) {
        queue_finish(slot->pool->queue, task, outcome);
    } else {
        arena_free(outcome->arena);
        queue_put_back(slot->pool->queue, task);
    }
}

/* Until the worker is gone. Says whether it was given a job. */
static bool employ_worker(struct slot *slot) {
    bool employed = false;
    for (int patience = 0; slot->hello;) {
        set_deadline(slot, INT64_MAX);
        if (await_worker(slot, patience)) { /* an idle worker has nothing to say */
            queue_leave(slot->pool->queue, slot->wake_fd);
            g_free(end_worker(slot));
            break;
        }
        struct task *task = queue_take(slot->pool->queue, slot->wake_fd);
        patience = task ? 0 : IDLE_MILLISECONDS;
        if (task) {
            run_task(slot, task);
            employed = true;
        }
    }
    return employed;
}

static void *run_slot(void *data) {
    struct slot *slot = data;
    for (int64_t pause = 0; pause_for(slot->pool, pause);)
        pause = start_worker(slot) && employ_worker(slot) ? 0 : CLAMP(2 * pause, first_pause, longest_pause);
    return NULL;
}

struct pool *pool_start(struct queue *queue, const struct limits *limits, int workers, char **error) {
    struct pool *pool = g_new(struct pool, 1);
    *pool = (struct pool){queue, limits, worker_program(), g_new0(struct slot, workers), .slot_count = 0};
    if ((pool->timing_lock = worker_timing_lock()) < 0)
        pool->start_fault = g_strdup_printf("cannot make the workers' timing lock: %s", g_strerror(errno));
    g_mutex_lock(&pool->lock);
    while (pool->slot_count < workers && !pool->start_fault) {
        struct slot *slot = &pool->slots[pool->slot_count];
        *slot = (struct slot){.pool = pool, .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
        if (slot->wake_fd < 0) {
            pool->start_fault = g_strdup_printf("cannot start %d workers: %s", workers, g_strerror(errno));
        } else {
            slot->thread = g_thread_new("slot", run_slot, slot);
            pool->slot_count++;
        }
    }
    pool->watchdog = g_thread_new("watchdog", run_watchdog, pool);
    while (!pool->hello && !pool->start_fault)
        g_cond_wait(&pool->changed, &pool->lock);
    *error = pool->hello ? NULL : g_strdup(pool->start_fault);
    g_mutex_unlock(&pool->lock);
    if (*error)
        g_clear_pointer(&pool, pool_stop);
    return pool;
}

void pool_stop(struct pool *pool) {
    g_mutex_lock(&pool->lock);
    pool->stopping = true;
    g_cond_broadcast(&pool->changed);
    g_mutex_unlock(&pool->lock);
    g_thread_join(pool->watchdog);
    for (int i = 0; i < pool->slot_count; i++)
        g_thread_join(pool->slots[i].thread);
    for (int i = 0; i < pool->slot_count; i++)
        close(pool->slots[i].wake_fd);
    if (pool->timing_lock >= 0)
        close(pool->timing_lock);
    g_bytes_unref(pool->hello);
    g_free(pool->start_fault);
    g_free(pool->slots);
    g_free(pool->program);
    g_free(pool);
}

GBytes *pool_hello(struct pool *pool) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    return g_bytes_ref(pool->hello);
}

struct pool_counts pool_counts(struct pool *pool) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    return pool->counts;
}
