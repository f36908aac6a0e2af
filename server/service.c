#include "server/service.h"

#include "server/forge/hooks.h"
#include "server/http/http.h"
#include "server/http/loopback.h"
#include "server/http/waiters.h"
#include "server/queue/pool.h"

#include <unistd.h>

static void on_settled(void *context, const char *job_id) {
    struct service *service = context;
    waiters_wake(service->waiters, job_id);
    hooks_wake(service->hooks);
}

static bool start_parts(struct service *service, const struct settings *settings, char **error) {
    if (!(service->store = store_open(settings->db, settings->scratch, error)))
        return false;
    if (!(service->queue = queue_new(service->store, &service->limits, on_settled, service))) {
        *error = g_strdup_printf("cannot read the database %s", settings->db);
        return false;
    }
    service->pool = pool_start(service->queue, &service->limits, settings->workers, error);
    return service->pool;
}

struct service *service_start(const struct settings *settings, char **error) {
    char *url = NULL;
    int listener = loopback_listen(settings->listen, &url, error);
    if (listener < 0)
        return NULL;
    struct service *service = g_new(struct service, 1);
    *service = (struct service){url, settings->limits, .waiters = waiters_new()};
    service->hooks = hooks_new(service, settings);
    if (start_parts(service, settings, error))
        service->http = http_start(service, listener, error);
    else
        close(listener);
    if (service->http)
        hooks_start(service->hooks);
    else
        g_clear_pointer(&service, service_stop);
    return service;
}

/* Each part stops before those that it calls. The store's last writes call the queue, waiters and hooks. */
void service_stop(struct service *service) {
    waiters_close(service->waiters);
    g_clear_pointer(&service->http, http_stop);
    hooks_stop(service->hooks);
    g_clear_pointer(&service->pool, pool_stop);
    g_clear_pointer(&service->store, store_close);
    g_clear_pointer(&service->queue, queue_free);
    hooks_free(service->hooks);
    waiters_free(service->waiters);
    g_free(service->url);
    g_free(service);
}
