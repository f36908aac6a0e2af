#include "server/forge/hooks.h"

#include "server/forge/steps.h"

#include <curl/curl.h>
#include <string.h>

struct hooks {
    const struct service *service;
    GPtrArray *configured; /* of struct hook */
    char *public_url;
    GPtrArray *threads;
    gint stopping; /* atomic */

    GMutex lock;
    GCond changed;
    uint64_t changes; /* under the lock */
};

struct thread_start {
    struct hooks *hooks;
    const struct hook *hook;
};

/* Waits until there was a change since `seen`, or until a time. Returns the number of changes. */
static uint64_t await_change(struct hooks *hooks, uint64_t seen, int64_t until) {
    enum { LONGEST_MILLISECONDS = 3600 * 1000 };
    int64_t end =
        g_get_monotonic_time() + 1000 * CLAMP(until - now_in_milliseconds(), 0, LONGEST_MILLISECONDS);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hooks->lock);
    while (hooks->changes == seen && g_cond_wait_until(&hooks->changed, &hooks->lock, end))
        continue;
    return hooks->changes;
}

static void *serve_hook(void *data) {
    g_autofree struct thread_start *start = data;
    struct hooks *hooks = start->hooks;
    struct stepper stepper = {hooks->service, hooks->public_url,
                              client_new(start->hook, &hooks->service->limits, &hooks->stopping), 0};
    stepper_begin(&stepper);
    for (uint64_t seen = 0; !g_atomic_int_get(&hooks->stopping);)
        seen = await_change(hooks, seen, stepper_step(&stepper));
    client_free(stepper.client);
    return NULL;
}

struct hooks *hooks_new(const struct service *service, const struct settings *settings) {
    struct hooks hooks = {service, g_ptr_array_ref(settings->hooks),
                          g_strdup(settings->public_url ? settings->public_url : service->url),
                          .threads = g_ptr_array_new()};
    if (settings->hooks->len)
        curl_global_init(CURL_GLOBAL_DEFAULT);
    return g_memdup2(&hooks, sizeof hooks);
}

void hooks_start(struct hooks *hooks) {
    for (guint i = 0; i < hooks->configured->len; i++) {
        struct thread_start start = {hooks, hooks->configured->pdata[i]};
        g_ptr_array_add(hooks->threads, g_thread_new("hook", serve_hook, g_memdup2(&start, sizeof start)));
    }
}

void hooks_stop(struct hooks *hooks) {
    g_atomic_int_set(&hooks->stopping, true);
    hooks_wake(hooks);
    for (guint i = 0; i < hooks->threads->len; i++)
        g_thread_join(hooks->threads->pdata[i]);
}

void hooks_free(struct hooks *hooks) {
    if (hooks->configured->len)
        curl_global_cleanup();
    g_ptr_array_unref(hooks->configured);
    g_ptr_array_unref(hooks->threads);
    g_free(hooks->public_url);
    g_free(hooks);
}

const struct hook *hooks_find(const struct hooks *hooks, const char *name) {
    for (guint i = 0; i < hooks->configured->len; i++) {
        const struct hook *hook = hooks->configured->pdata[i];
        if (strcmp(hook->name, name) == 0)
            return hook;
    }
    return NULL;
}

void hooks_wake(struct hooks *hooks) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hooks->lock);
    hooks->changes++;
    g_cond_broadcast(&hooks->changed);
}

struct addition {
    struct write write;
    struct hooks *hooks;
    const struct run *run;
    bool *is_new;
    queue_stored *stored;
    void *context;
};

static void apply_addition(struct write *write, struct db *db) {
    struct addition *addition = (struct addition *)write;
    *addition->is_new = runs_insert(db, addition->run);
}

static void after_addition(struct write *write, int status) {
    g_autofree struct addition *addition = (struct addition *)write;
    hooks_wake(addition->hooks);
    addition->stored(addition->context, status);
}

void hooks_add_run(struct hooks *hooks, const struct run *run, bool *is_new, queue_stored *stored,
                   void *context) {
    struct addition addition = {{apply_addition, after_addition}, hooks, run, .stored = stored, context};
    addition.is_new = is_new;
    store_write(hooks->service->store, g_memdup2(&addition, sizeof addition));
}
