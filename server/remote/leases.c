#include "server/remote/leases.h"

#include "server/log.h"
#include "server/queue/answers.h"
#include "server/queue/orders.h"
#include "server/remote/broker.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_WORKERS = 4096, TICK_MILLISECONDS = 100, OFFERS_IN_A_LEASE = 4 };

/* An offer, and once it is claimed, a lease. Times are monotonic. */
struct lease {
    char *id, *lane;
    struct task *task;
    int64_t expires, deadline;
};

struct remote {
    char *name;
    struct card *card;
    struct taker taker;
    int64_t last_seen, last_of_use; /* an outage of the broker is not held against it */
    bool listens, is_asking;
    struct lease *offer, *held; /* made because it was idle; its own. It never has both. */
};

struct leases {
    struct queue *queue;
    struct broker *broker; /* the thread's */
    char *stream;
    int64_t term;
    int wake_fd;
    GThread *thread;
    gint stopping; /* atomic */

    GMutex lock;         /* over all below */
    GHashTable *remotes; /* by name */
    bool has_broker;
    int64_t lost;
};

static void lease_free(struct lease *lease) {
    g_free(lease->id);
    g_free(lease->lane);
    g_free(lease);
}

/* The functions from here to run_leases need the lock. */

static void take_back(struct leases *leases, struct lease **lease) {
    if (*lease)
        queue_put_back(leases->queue, (*lease)->task);
    g_clear_pointer(lease, lease_free);
}

static void forget(struct leases *leases, struct remote *remote) {
    take_back(leases, &remote->offer);
    take_back(leases, &remote->held);
    queue_leave(leases->queue, &remote->taker);
    roster_leave(queue_roster(leases->queue), remote->card);
    g_free(remote->name);
    g_free(remote);
}

static bool is_present(const struct leases *leases, const struct remote *remote) {
    return remote->listens && g_get_monotonic_time() - remote->last_seen < leases->term;
}

/* The answers own the task from here on. */
static struct answers end_lease(struct leases *leases, struct remote *remote) {
    struct answers answers = answers_start(leases->queue, remote->held->task, card_hello(remote->card));
    g_clear_pointer(&remote->held, lease_free);
    eventfd_write(leases->wake_fd, 1);
    return answers;
}

static void expire(struct leases *leases, struct remote *remote, int64_t now) {
    const struct lease *offer = remote->offer, *held = remote->held;
    if (offer && (now > offer->expires || !leases->has_broker || task_is_withdrawn(offer->task)))
        take_back(leases, &remote->offer);
    if (held && task_is_withdrawn(held->task)) {
        take_back(leases, &remote->held);
    } else if (held && now > MIN(held->expires, held->deadline)) {
        log_warning("lease_lost", "worker %s has lost job %s", remote->name, held->task->job->id);
        enum answer answer = now > held->expires ? ANSWER_NOTHING : ANSWER_TOO_LATE;
        struct answers answers = end_lease(leases, remote);
        answers_conclude(&answers, answer, "went silent for lease_seconds");
        leases->lost++;
    }
}

/* Adds the lane and the id of any new offer to `news`. */
static void offer_work(struct leases *leases, struct remote *remote, GPtrArray *news) {
    if (remote->offer || remote->held || !leases->has_broker || !is_present(leases, remote)) {
        if (remote->is_asking)
            queue_leave(leases->queue, &remote->taker);
        remote->is_asking = false;
        return;
    }
    struct task *task = queue_take(leases->queue, &remote->taker);
    remote->is_asking = !task;
    if (!task)
        return;
    struct lease offer = {g_uuid_string_random(), card_lane(remote->card, task_part(task, 0)->target), task,
                          .expires = g_get_monotonic_time() + leases->term / OFFERS_IN_A_LEASE};
    remote->offer = g_memdup2(&offer, sizeof offer);
    g_ptr_array_add(news, g_strdup(offer.lane));
    g_ptr_array_add(news, g_strdup(offer.id));
}

static void review(struct leases *leases, GPtrArray *news) {
    int64_t now = g_get_monotonic_time();
    GHashTableIter remotes;
    g_hash_table_iter_init(&remotes, leases->remotes);
    for (struct remote *remote; g_hash_table_iter_next(&remotes, NULL, (void **)&remote);) {
        expire(leases, remote, now);
        if (now - remote->last_of_use < LEASES_UNTIL_FORGOTTEN * leases->term) {
            offer_work(leases, remote, news);
            continue;
        }
        if (remote->last_seen > remote->last_of_use + leases->term)
            log_warning("worker_deaf", "worker %s cannot use the broker; its own log says why", remote->name);
        log_info("worker_left", "worker", remote->name, NULL);
        g_hash_table_iter_remove(&remotes);
        forget(leases, remote);
    }
}

static void *run_leases(void *data) {
    struct leases *leases = data;
    for (int64_t retry_at = 0; !g_atomic_int_get(&leases->stopping);) {
        g_autoptr(GPtrArray) news = g_ptr_array_new_with_free_func(g_free);
        bool has_broker = g_get_monotonic_time() >= retry_at && broker_connect(leases->broker);
        g_mutex_lock(&leases->lock);
        leases->has_broker = has_broker;
        review(leases, news);
        g_mutex_unlock(&leases->lock);
        for (guint i = 0; i < news->len && g_get_monotonic_time() >= retry_at; i += 2)
            if (!broker_offer(leases->broker, leases->stream, news->pdata[i], news->pdata[i + 1]))
                retry_at = g_get_monotonic_time() + heartbeat_period(leases->term);
        eventfd_t ignored = 0;
        if (poll(&(struct pollfd){leases->wake_fd, POLLIN, 0}, 1, TICK_MILLISECONDS) > 0)
            eventfd_read(leases->wake_fd, &ignored);
    }
    return NULL;
}

struct leases *leases_start(struct queue *queue, const char *broker_url, const char *ca_file) {
    struct db *db = store_borrow(queue_store(queue));
    g_autoptr(GBytes) id = db_bytes(db, "SELECT id || char(0) FROM service", "");
    store_return(queue_store(queue), db);
    struct leases *leases = g_new(struct leases, 1);
    *leases = (struct leases){queue,
                              broker_new(broker_url, ca_file),
                              g_strconcat("assay_", id ? g_bytes_get_data(id, NULL) : "", NULL),
                              lease_term(queue_limits(queue)),
                              eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .remotes = g_hash_table_new(g_str_hash, g_str_equal)};
    leases->thread = g_thread_new("leases", run_leases, leases);
    return leases;
}

void leases_stop(struct leases *leases) {
    g_atomic_int_set(&leases->stopping, true);
    eventfd_write(leases->wake_fd, 1);
    g_thread_join(leases->thread);
    g_autoptr(GList) remotes = g_hash_table_get_values(leases->remotes);
    for (const GList *link = remotes; link; link = link->next)
        forget(leases, link->data);
    g_hash_table_unref(leases->remotes);
    broker_free(leases->broker);
    brokers_end();
    close(leases->wake_fd);
    g_free(leases->stream);
    g_free(leases);
}

/* Needs the lock. */
static struct remote *enrol(struct leases *leases, const char *name, const struct check_in *check_in) {
    struct card *card = roster_join(queue_roster(leases->queue), check_in->hello, check_in->only, false);
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){g_strdup(name), card, .taker = {card, leases->wake_fd, true}};
    g_hash_table_insert(leases->remotes, remote->name, remote);
    log_info("worker_joined", "worker", name, "llvm", json_member_text(check_in->hello, "llvm"), "machine",
             json_member_text(check_in->hello, "machine"), NULL);
    return remote;
}

static bool holds(const struct remote *remote, const char *id) {
    return remote && remote->held && g_strcmp0(remote->held->id, id) == 0;
}

/* Needs the lock. */
static void hear_from(struct leases *leases, struct remote *remote, const struct check_in *check_in) {
    if (!is_present(leases, remote))
        eventfd_write(leases->wake_fd, 1);
    remote->last_seen = g_get_monotonic_time();
    remote->listens = check_in->listens;
    if (remote->listens || remote->held || !leases->has_broker)
        remote->last_of_use = remote->last_seen;
    if (holds(remote, check_in->lease))
        remote->held->expires = remote->last_seen + leases->term;
}

GBytes *leases_check_in(struct leases *leases, const char *worker, const struct check_in *check_in) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leases->lock);
    struct remote *remote = g_hash_table_lookup(leases->remotes, worker);
    if (!remote && g_hash_table_size(leases->remotes) == MOST_WORKERS)
        return NULL;
    if (!remote && (check_in->listens || !leases->has_broker))
        remote = enrol(leases, worker, check_in);
    if (remote)
        hear_from(leases, remote, check_in);
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "stream", leases->stream);
    cJSON_AddItemToObject(answer, "lanes", remote ? card_lanes(remote->card) : cJSON_CreateArray());
    cJSON_AddNumberToObject(answer, "heartbeat_microseconds", (double)heartbeat_period(leases->term));
    cJSON_AddBoolToObject(answer, "holds_lease", holds(remote, check_in->lease));
    return json_print_bytes(answer);
}

/* Its card stays for a while, so that jobs for its targets wait while it restarts. */
void leases_check_out(struct leases *leases, const char *worker) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leases->lock);
    struct remote *remote = g_hash_table_lookup(leases->remotes, worker);
    if (!remote)
        return;
    remote->listens = false;
    take_back(leases, &remote->offer);
    take_back(leases, &remote->held);
}

static gboolean has_offer(void *name G_GNUC_UNUSED, void *value, void *id) {
    const struct remote *remote = value;
    return remote->offer && g_str_equal(remote->offer->id, id);
}

static bool can_run(const struct remote *remote, const struct lease *offer) {
    g_autofree char *lane = card_lane(remote->card, task_part(offer->task, 0)->target);
    return g_str_equal(lane, offer->lane);
}

/* Needs the lock. The broker gives an offer to any worker of its lane, so the two swap their offers. */
static void grant(struct leases *leases, struct remote *claimer, struct remote *meant) {
    take_back(leases, &claimer->held); /* it has given that one up */
    claimer->held = g_steal_pointer(&meant->offer);
    if (claimer->offer && can_run(meant, claimer->offer))
        meant->offer = g_steal_pointer(&claimer->offer);
    take_back(leases, &claimer->offer);
    claimer->last_seen = g_get_monotonic_time();
    claimer->held->expires = claimer->last_seen + leases->term;
    claimer->held->deadline = order_deadline(queue_limits(leases->queue)) + leases->term;
    queue_start(leases->queue, claimer->held->task);
    eventfd_write(leases->wake_fd, 1);
}

GBytes *leases_claim(struct leases *leases, const char *worker, const char *id) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leases->lock);
    struct remote *claimer = g_hash_table_lookup(leases->remotes, worker),
                  *meant = g_hash_table_find(leases->remotes, has_offer, (void *)id);
    if (claimer && meant && can_run(claimer, meant->offer) && !queue_is_closed(leases->queue))
        grant(leases, claimer, meant);
    return holds(claimer, id) ? order_frames(leases->queue, claimer->held->task,
                                             json_member_text(card_hello(claimer->card), "machine"))
                              : NULL;
}

bool leases_answer(struct leases *leases, const char *worker, const char *id, GBytes *frames,
                   const char *end) {
    g_mutex_lock(&leases->lock);
    struct remote *remote = g_hash_table_lookup(leases->remotes, worker);
    struct answers answers = holds(remote, id) ? end_lease(leases, remote) : (struct answers){0};
    leases->lost += answers.task && end;
    g_mutex_unlock(&leases->lock);
    if (answers.task)
        answers_conclude(&answers, answers_take(&answers, frames), end ? end : "sent half an answer");
    return answers.task;
}

struct pool_counts leases_counts(struct leases *leases) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leases->lock);
    struct pool_counts counts = {.lost = leases->lost};
    GHashTableIter remotes;
    g_hash_table_iter_init(&remotes, leases->remotes);
    for (void *remote; g_hash_table_iter_next(&remotes, NULL, &remote);)
        counts.ready += leases->has_broker && is_present(leases, remote);
    return counts;
}
