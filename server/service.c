#include "server/service.h"

#include "server/forge/hooks.h"
#include "server/http/http.h"
#include "server/http/listener.h"
#include "server/http/waiters.h"
#include "server/queue/clerk.h"
#include "server/remote/broker.h"
#include "server/remote/leases.h"
#include "server/store/pruner.h"
#include "server/store/tokens.h"

#include <unistd.h>

static void on_settled(void *context, const char *job_id) {
    struct service *service = context;
    waiters_wake(service->waiters, job_id);
    hooks_wake(service->hooks);
}

/* Remote workers that are up find a service that has just started within a heartbeat. Others may be
 * starting too. */
static struct roster *make_roster(const struct settings *settings) {
    int64_t term = lease_term(&settings->limits), now = g_get_monotonic_time();
    return settings->nats
               ? roster_new(now + heartbeat_period(term) * 3 / 2, now + LEASES_UNTIL_FORGOTTEN * term)
               : roster_new(0, 0);
}

static bool start_parts(struct service *service, const struct settings *settings, char **error) {
    if (!(service->store = store_open(settings->db, settings->scratch, error)))
        return false;
    if (!(service->queue =
              queue_new(service->store, service->roster, &service->limits, on_settled, service))) {
        *error = g_strdup_printf("cannot read the database %s", settings->db);
        return false;
    }
    if (!(service->pool = pool_start(service->queue, settings->workers, error)))
        return false;
    service->clerk = clerk_start(service->queue);
    if (settings->nats)
        service->leases = leases_start(service->queue, settings->nats, settings->ca_file);
    if (settings->prune_days)
        service->pruner = pruner_start(service->store, settings->prune_days);
    return true;
}

/* Behind a proxy, every caller seems to be on this machine. */
static bool is_published(const char *public_url) {
    return public_url && !host_is_loopback(strstr(public_url, "://") + strlen("://"));
}

static void warn_of_access(const struct service *service, bool is_exposed) {
    struct db *db = store_borrow(service->store);
    if (!service->is_local && !tokens_were_made(db))
        log_warning("no_tokens", "every call will be refused until `assay token create` has made a token");
    store_return(service->store, db);
    if (is_exposed)
        log_warning("no_tls", "without --tls-cert and --tls-key, tokens cross the network as plain text");
}

struct service *service_start(const struct settings *settings, char **error) {
    struct listener listener;
    if ((*error = listener_open(settings->listen, &listener)))
        return NULL;
    struct service *service = g_new(struct service, 1);
    *service =
        (struct service){g_strconcat(settings->tls_key ? "https://" : "http://", listener.address, NULL),
                         g_strdup(settings->public_url),
                         listener.is_loopback && !is_published(settings->public_url),
                         settings->limits,
                         .roster = make_roster(settings),
                         .waiters = waiters_new(http_most_waiters())};
    g_free(listener.address);
    if (settings->nats)
        brokers_begin();
    service->hooks = hooks_new(service, settings);
    if (start_parts(service, settings, error))
        service->http = http_start(service, listener.socket, settings, error);
    else
        close(listener.socket);
    if (!service->http) {
        service_stop(service);
        return NULL;
    }
    hooks_start(service->hooks);
    warn_of_access(service, !listener.is_loopback && !settings->tls_key);
    return service;
}

bool service_drain(struct service *service) {
    queue_close(service->queue);
    return queue_counts(service->queue).running;
}

/* Each part stops before those that it calls. The store's last writes call the queue, waiters and hooks. */
void service_stop(struct service *service) {
    if (service->queue)
        queue_close(service->queue);
    waiters_close(service->waiters);
    g_clear_pointer(&service->http, http_stop);
    hooks_stop(service->hooks);
    g_clear_pointer(&service->pruner, pruner_stop);
    g_clear_pointer(&service->clerk, clerk_stop);
    g_clear_pointer(&service->leases, leases_stop);
    g_clear_pointer(&service->pool, pool_stop);
    g_clear_pointer(&service->store, store_close);
    g_clear_pointer(&service->queue, queue_free);
    roster_free(service->roster);
    hooks_free(service->hooks);
    waiters_free(service->waiters);
    g_free(service->public_url);
    g_free(service->url);
    g_free(service);
}
