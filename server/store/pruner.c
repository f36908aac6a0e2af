#include "server/store/pruner.h"

#include "server/log.h"
#include "server/store/jobs.h"

#include <inttypes.h>

/* Few enough that submissions behind one write hardly wait. */
enum { JOBS_IN_A_WRITE = 64 };

struct pruner {
    struct write write;
    struct store *store;
    int64_t days;
    GThread *thread;
    GAsyncQueue *stop, *written;

    int64_t before, first_job; /* what the write is to prune */
    int64_t deleted, next_job; /* what came of it; no next job if the rest are too young */
};

/* The code that a kernel's next commit will be timed against stays. */
static void prune_some(struct write *write, struct db *db) {
    struct pruner *pruner = (struct pruner *)write;
    int64_t end = pruner->first_job + JOBS_IN_A_WRITE;
    pruner->deleted = db_run(
        db,
        "DELETE FROM artifacts AS a WHERE job >= ?1 AND job < ?2"
        " AND (SELECT finished_at FROM jobs WHERE seq = a.job) < ?3"
        " AND NOT (name = 'kernel.o' AND EXISTS (SELECT 1 FROM baselines b WHERE (job, position) = (a.job, "
        "a.position)"
        "  AND NOT EXISTS (SELECT 1 FROM baselines n WHERE n.job > b.job AND"
        "   (branch, name, target, processor, wanted_llvm) = (b.branch, b.name, b.target, b.processor, "
        "b.wanted_llvm))))",
        "iii", pruner->first_job, end, pruner->before);
    pruner->next_job = db_integer(db,
                                  "SELECT seq FROM jobs WHERE seq = (SELECT min(job) FROM artifacts WHERE "
                                  "job >= ?) AND submitted_at < ?",
                                  "ii", end, pruner->before);
}

static void after_pruning(struct write *write, int status) {
    struct pruner *pruner = (struct pruner *)write;
    if (status != SQLITE_OK)
        pruner->deleted = pruner->next_job = 0;
    g_async_queue_push(pruner->written, pruner);
}

static void *run_pruner(void *data) {
    struct pruner *pruner = data;
    do {
        int64_t deleted = 0;
        pruner->before = now_in_milliseconds() - pruner->days * G_TIME_SPAN_DAY / G_TIME_SPAN_MILLISECOND;
        for (pruner->first_job = 1; pruner->first_job && g_async_queue_length(pruner->stop) <= 0;
             pruner->first_job = pruner->next_job) {
            store_write(pruner->store, &pruner->write);
            g_async_queue_pop(pruner->written);
            deleted += pruner->deleted;
        }
        g_autofree char *count = g_strdup_printf("%" PRId64, deleted);
        log_info("pruned", "artifacts", count, NULL);
    } while (!g_async_queue_timeout_pop(pruner->stop, G_TIME_SPAN_HOUR));
    return NULL;
}

struct pruner *pruner_start(struct store *store, int64_t days) {
    struct pruner *pruner = g_new(struct pruner, 1);
    *pruner = (struct pruner){{prune_some, after_pruning},
                              store,
                              days,
                              .stop = g_async_queue_new(),
                              .written = g_async_queue_new()};
    pruner->thread = g_thread_new("pruner", run_pruner, pruner);
    return pruner;
}

void pruner_stop(struct pruner *pruner) {
    g_async_queue_push(pruner->stop, pruner);
    g_thread_join(pruner->thread);
    g_async_queue_unref(pruner->stop);
    g_async_queue_unref(pruner->written);
    g_free(pruner);
}
