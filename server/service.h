/* The whole service, on threads of the calling process. It installs no signal handler and prints only
 * warnings, so a command can run a private one: listen on "127.0.0.1:0", with a `scratch` database. */
#pragma once

#include "server/settings.h"

struct service {
    char *url;        /* http://HOST:PORT */
    char *public_url; /* or NULL */
    bool is_local;    /* only this machine is meant to reach it */
    struct limits limits;
    struct store *store;
    struct queue *queue;
    struct roster *roster;
    struct pool *pool;
    struct clerk *clerk;
    struct leases *leases; /* NULL without a broker */
    struct pruner *pruner; /* NULL unless it is asked for */
    struct waiters *waiters;
    struct hooks *hooks;
    struct http *http;
};

/* Returns once requests are answered and a worker is ready; or NULL and a message for g_free. */
struct service *service_start(const struct settings *settings, char **error);

/* Starts no more jobs, though it still stores new ones. Says whether any is running. */
bool service_drain(struct service *service);

/* Answers the clients that are waiting, and ends the workers. Unfinished jobs stay in the database. */
void service_stop(struct service *service);
