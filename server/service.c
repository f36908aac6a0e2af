#include "server/service.h"

#include "server/http/http.h"
#include "server/http/loopback.h"
#include "server/http/waiters.h"
#include "server/queue/pool.h"

#include <unistd.h>

static bool start_parts(struct service *service, const struct settings *settings, char **error) {
    if (!(service->store = store_open(settings->db, settings->scratch, error)))
        return false;
    if (!(service->queue = queue_new(service->store, &service->limits, waiters_wake, service->waiters))) {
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
    if (start_parts(service, settings, error))
        service->http = http_start(service, listener, error);
    else
        close(listener);
    if (!service->http)
        g_clear_pointer(&service, service_stop);
    return service;
}

/* Each part stops before those that it calls. The store's last writes call the queue and the waiters. */
void service_stop(struct service *service) {
    waiters_close(service->waiters);
    g_clear_pointer(&service->http, http_stop);
    g_clear_pointer(&service->pool, pool_stop);
    g_clear_pointer(&service->store, store_close);
    g_clear_pointer(&service->queue, queue_free);
    waiters_free(service->waiters);
    g_free(service->url);
    g_free(service);
}
