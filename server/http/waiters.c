#include "server/http/waiters.h"

#include <string.h>

struct waiters {
    unsigned most;
    GThread *clock;
    GMutex lock; /* over all below */
    GCond changed;
    bool closed;
    GTree *by_deadline, *by_job; /* the same calls, as keys */
};

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int compare_deadlines(const void *a, const void *b) {
    int64_t gap = ((const struct call *)a)->deadline - ((const struct call *)b)->deadline;
    return gap ? (gap > 0) - (gap < 0) : compare_addresses(a, b);
}

static int seek_job(const void *call, const void *job_id) {
    return strcmp(job_id, ((const struct call *)call)->job_id);
}

static int compare_jobs(const void *a, const void *b) {
    int order = seek_job(b, ((const struct call *)a)->job_id);
    return order ? order : compare_addresses(a, b);
}

static void resume(struct waiters *waiters, struct call *call) {
    g_tree_remove(waiters->by_deadline, call);
    g_tree_remove(waiters->by_job, call);
    call_resume(call);
}

static void *run_clock(void *data) {
    struct waiters *waiters = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&waiters->lock);
    for (GTreeNode *first; (first = g_tree_node_first(waiters->by_deadline)) || !waiters->closed;) {
        struct call *call = first ? g_tree_node_key(first) : NULL;
        if (!call)
            g_cond_wait(&waiters->changed, &waiters->lock);
        else if (waiters->closed || call->deadline <= g_get_monotonic_time())
            resume(waiters, call);
        else
            g_cond_wait_until(&waiters->changed, &waiters->lock, call->deadline);
    }
    return NULL;
}

struct waiters *waiters_new(unsigned most) {
    struct waiters *waiters = g_new0(struct waiters, 1);
    waiters->most = most;
    waiters->by_deadline = g_tree_new(compare_deadlines);
    waiters->by_job = g_tree_new(compare_jobs);
    waiters->clock = g_thread_new("waiters", run_clock, waiters);
    return waiters;
}

void waiters_close(struct waiters *waiters) {
    g_mutex_lock(&waiters->lock);
    waiters->closed = true;
    g_cond_signal(&waiters->changed);
    g_mutex_unlock(&waiters->lock);
    g_thread_join(waiters->clock);
}

void waiters_free(struct waiters *waiters) {
    g_tree_unref(waiters->by_deadline);
    g_tree_unref(waiters->by_job);
    g_free(waiters);
}

bool waiters_add(struct waiters *waiters, struct call *call, handler *next) {
    if (call->deadline <= g_get_monotonic_time())
        return false;
    /* The job is looked up under the lock, so that its end cannot slip by unseen. */
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&waiters->lock);
    if (waiters->closed || (unsigned)g_tree_nnodes(waiters->by_job) >= waiters->most ||
        !jobs_is_unfinished(call->db, call->job_id) || !call_suspend(call, next))
        return false;
    g_tree_insert(waiters->by_job, call, call);
    g_tree_insert(waiters->by_deadline, call, call);
    g_cond_signal(&waiters->changed);
    return true;
}

void waiters_wake(void *data, const char *job_id) {
    struct waiters *waiters = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&waiters->lock);
    for (struct call *call; (call = g_tree_search(waiters->by_job, seek_job, job_id));)
        resume(waiters, call);
}
