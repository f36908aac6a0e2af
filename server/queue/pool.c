/* Each worker has a thread that talks to it with blocking calls. One more thread, the watchdog, breaks such
 * a call by shutting the socket down when the slot's deadline has passed. */
#include "server/queue/pool.h"

#include "server/log.h"
#include "server/queue/answers.h"
#include "server/queue/orders.h"
#include "server/queue/process.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum { IDLE_MILLISECONDS = 1000 };

#define SECONDS(count) ((int64_t)((count) * G_USEC_PER_SEC))
static const int64_t time_to_start = SECONDS(30), time_to_wind_up = SECONDS(2),
                     watchdog_period = SECONDS(0.2), first_pause = SECONDS(0.05), longest_pause = SECONDS(5);

/* The workers of one LLVM. */
struct program {
    char *path;
    struct card *card; /* for the default program, NULL until a worker has been ready */
    bool on_demand;    /* a worker starts only once it has a job */
};

struct slot {
    struct pool *pool;
    struct program *program;
    GThread *thread;
    struct taker taker;
    struct worker_process process;
    cJSON *hello;
    int64_t deadline; /* monotonic; 0 while there is no worker. Under the pool's lock, as is `expired`. */
    bool expired;
};

struct pool {
    struct queue *queue;
    struct arena *arena; /* owns the programs and slots */
    GPtrArray *slots;
    int timing_lock;
    GThread *watchdog;

    GMutex lock; /* over all below, and the default program's card */
    GCond changed;
    bool stopping;
    cJSON *first_hello;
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
        for (guint i = 0; i < pool->slots->len; i++)
            enforce_deadline(pool->slots->pdata[i]);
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
        log_warning("worker_lost", "replacing worker %d, which %s", slot->process.pid, end);
    return end;
}

/* Returns NULL, or why there is no worker, for g_free. */
static char *spawn_and_greet(struct slot *slot) {
    int error = worker_spawn(slot->program->path, slot->pool->timing_lock, &slot->process);
    if (error)
        return g_strdup(g_strerror(error));
    slot->expired = false;
    set_deadline(slot, g_get_monotonic_time() + time_to_start);
    if ((slot->hello = read_hello(slot->process.socket)))
        return NULL;
    g_autofree char *end = end_worker(slot);
    return g_strdup_printf("it %s before it was ready", end);
}

/* Returns NULL, or why it did not start, for g_free. */
static char *start_worker(struct slot *slot) {
    struct pool *pool = slot->pool;
    struct program *program = slot->program;
    g_autofree char *fault = spawn_and_greet(slot);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    g_cond_broadcast(&pool->changed);
    if (fault) {
        g_free(pool->start_fault);
        pool->start_fault = g_strdup_printf("cannot start %s: %s", program->path, fault);
        if (pool->first_hello && !pool->stopping)
            log_warning("worker_not_started", "%s", pool->start_fault);
        return g_strdup_printf("could not start: %s", fault);
    }
    if (program->card)
        roster_update(queue_roster(pool->queue), program->card, slot->hello);
    else
        program->card = roster_join(queue_roster(pool->queue), slot->hello, NULL, true);
    if (!pool->first_hello)
        pool->first_hello = cJSON_Duplicate(slot->hello, true);
    if (!slot->taker.card)
        slot->taker.card = program->card;
    pool->counts.ready++;
    return NULL;
}

/* Waits for the worker or the queue; says whether the worker has something to read, or is gone. */
static bool await_worker(struct slot *slot, int milliseconds) {
    struct pollfd events[] = {{slot->hello ? slot->process.socket : -1, POLLIN, 0},
                              {slot->taker.wake_fd, POLLIN, 0}};
    eventfd_t ignored = 0;
    if (poll(events, G_N_ELEMENTS(events), milliseconds) > 0 && events[1].revents)
        eventfd_read(slot->taker.wake_fd, &ignored);
    return events[0].revents;
}

/* Sends the task and gathers its outcome. Returns the answer that ended the exchange. */
static enum answer converse(struct slot *slot, const struct answers *answers) {
    int socket = slot->process.socket;
    set_deadline(slot, order_deadline(queue_limits(answers->queue)));
    g_autoptr(GBytes) order = order_frames(answers->queue, answers->task, answers->outcome->machine);
    enum answer answer = frames_write(socket, order) ? ANSWER_MORE : ANSWER_NOTHING;
    bool cancelled = false;
    while (answer == ANSWER_MORE) {
        if (!cancelled && (cancelled = task_is_withdrawn(answers->task))) {
            set_deadline(slot, g_get_monotonic_time() + time_to_wind_up);
            frame_write(socket, FRAME_CANCEL, NULL, 0, NULL, 0);
        }
        if (await_worker(slot, -1))
            answer = answers_read(answers, socket);
    }
    return answer;
}

static void run_task(struct slot *slot, struct task *task) {
    queue_start(slot->pool->queue, task);
    g_autofree char *end = slot->hello ? NULL : start_worker(slot);
    struct answers answers = answers_start(slot->pool->queue, task, slot->hello);
    enum answer answer = slot->hello ? converse(slot, &answers) : ANSWER_NOTHING;
    if (answer != ANSWER_DONE && slot->hello) {
        end = end_worker(slot);
        answer = slot->expired ? ANSWER_TOO_LATE : answer;
    }
    answers_conclude(&answers, answer == ANSWER_DONE || pause_for(slot->pool, 0) ? answer : ANSWER_STOPPED,
                     end);
}

/* Until the worker is gone. Says whether it was given a job. */
static bool employ_worker(struct slot *slot) {
    bool employed = false;
    for (int patience = 0; slot->hello || (!employed && pause_for(slot->pool, 0));) {
        if (slot->hello)
            set_deadline(slot, INT64_MAX);
        if (await_worker(slot, patience)) { /* an idle worker has nothing to say */
            g_free(end_worker(slot));
            break;
        }
        struct task *task = queue_take(slot->pool->queue, &slot->taker);
        patience = task ? 0 : IDLE_MILLISECONDS;
        if (task) {
            run_task(slot, task);
            employed = true;
        }
    }
    queue_leave(slot->pool->queue, &slot->taker);
    return employed;
}

static void *run_slot(void *data) {
    struct slot *slot = data;
    for (int64_t pause = 0; pause_for(slot->pool, pause);) {
        g_autofree char *fault = slot->program->on_demand ? NULL : start_worker(slot);
        pause = !fault && employ_worker(slot) ? 0 : CLAMP(2 * pause, first_pause, longest_pause);
    }
    return NULL;
}

/* Needs the lock. Without a card, it is the default program. */
static void add_program(struct pool *pool, const char *version, struct card *card, int workers) {
    struct program *program = ARENA_NEW(pool->arena, struct program, 1);
    *program =
        (struct program){arena_adopt(pool->arena, worker_program(version), g_free), card, card != NULL};
    for (int i = 0; i < workers && !pool->start_fault; i++) {
        struct slot *slot = ARENA_NEW(pool->arena, struct slot, 1);
        *slot = (struct slot){pool, program, .taker = {card, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), false}};
        if (slot->taker.wake_fd < 0) {
            pool->start_fault = g_strdup_printf("cannot start %d workers: %s", workers, g_strerror(errno));
        } else {
            slot->thread = g_thread_new("slot", run_slot, slot);
            g_ptr_array_add(pool->slots, slot);
        }
    }
}

/* Needs the lock. Until one of them has started, they are taken to have the default program's targets. */
static void add_other_versions(struct pool *pool, int workers) {
    g_auto(GStrv) versions = worker_versions();
    g_clear_pointer(&pool->start_fault, g_free);
    for (char **version = versions; *version; version++) {
        if (strtol(*version, NULL, 10) == strtol(json_member_text(pool->first_hello, "llvm"), NULL, 10))
            continue;
        g_autoptr(cJSON) hello = cJSON_Duplicate(pool->first_hello, true);
        json_set(hello, "llvm", cJSON_CreateString(*version));
        add_program(pool, *version, roster_join(queue_roster(pool->queue), hello, NULL, false), workers);
    }
}

struct pool *pool_start(struct queue *queue, int workers, char **error) {
    struct pool *pool = g_new(struct pool, 1);
    *pool = (struct pool){queue, arena_new(), g_ptr_array_new(), .timing_lock = worker_timing_lock()};
    if (pool->timing_lock < 0)
        pool->start_fault = g_strdup_printf("cannot make the workers' timing lock: %s", g_strerror(errno));
    g_mutex_lock(&pool->lock);
    add_program(pool, NULL, NULL, workers);
    pool->watchdog = g_thread_new("watchdog", run_watchdog, pool);
    while (workers && !pool->first_hello && !pool->start_fault)
        g_cond_wait(&pool->changed, &pool->lock);
    if (pool->first_hello)
        add_other_versions(pool, workers);
    *error = g_strdup(pool->start_fault);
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
    for (guint i = 0; i < pool->slots->len; i++) {
        const struct slot *slot = pool->slots->pdata[i];
        eventfd_write(slot->taker.wake_fd, 1);
        g_thread_join(slot->thread);
        close(slot->taker.wake_fd);
    }
    if (pool->timing_lock >= 0)
        close(pool->timing_lock);
    cJSON_Delete(pool->first_hello);
    g_free(pool->start_fault);
    g_ptr_array_unref(pool->slots);
    arena_free(pool->arena);
    g_free(pool);
}

struct pool_counts pool_counts(struct pool *pool) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    return pool->counts;
}
