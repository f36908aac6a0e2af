/* A remote worker: it keeps one `assay-worker`, claims the offers that the broker brings, and passes frames
 * between that worker and the service. The worker itself never sees the network or the token. */
#pragma once

#include <cjson/cJSON.h>
#include <glib.h>
#include <stdbool.h>

struct relay_settings {
    const char *broker_url, *server_url, *token, *ca_file, *program;
    const cJSON *only; /* the targets to take, or NULL */
    int timing_lock;
};

/* Keeps trying to reach the service and the broker, unless the service refuses it: then it sends this
 * process SIGINT. NULL and a message for g_free if no worker starts. */
struct relay *relay_start(const struct relay_settings *settings, char **error);

/* It takes no more jobs. Says whether it still has one. */
bool relay_drain(struct relay *relay);

/* A job that it has goes back to the service. False if the service refused it. */
bool relay_stop(struct relay *relay);
