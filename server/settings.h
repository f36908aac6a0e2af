/* What `assay serve` can be told, on its command line or in a JSON file. */
#pragma once

#include "schema/limits.h"
#include "server/log.h"

#include <glib.h>
#include <stdbool.h>

#define DEFAULT_DB "assay.db"

enum { MOST_WORKERS = 256 };

/* It owns its strings. */
struct settings {
    char *listen; /* HOST:PORT */
    char *db;
    char *public_url;         /* where statuses link to; NULL: the service's own address */
    GPtrArray *hooks;         /* of struct hook */
    char *tls_cert, *tls_key; /* the files' text; both, or neither */
    char *nats, *ca_file;     /* NULL without a broker; NULL for the system's authorities */
    int workers;
    int64_t prune_days; /* 0: artifacts are kept */
    enum log_level log_level;
    struct limits limits;
    bool scratch; /* the database will be thrown away, so it is never synced; no option sets this */
};

struct settings settings_default(void);
void settings_clear(struct settings *settings);

/* Applies --config, then the other options. Returns NULL, or what is wrong, for g_free. */
char *settings_read_command_line(struct settings *settings, int argc, char **argv);
