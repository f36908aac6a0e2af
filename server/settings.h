/* What `assay serve` can be told, on its command line or in a JSON file. */
#pragma once

#include "schema/limits.h"

#include <glib.h>
#include <stdbool.h>

/* It owns its strings. */
struct settings {
    char *listen; /* HOST:PORT */
    char *db;
    char *public_url; /* where statuses link to; NULL: the service's own address */
    GPtrArray *hooks; /* of struct hook */
    int workers;
    struct limits limits;
    bool scratch; /* the database will be thrown away, so it is never synced; no option sets this */
};

struct settings settings_default(void);
void settings_clear(struct settings *settings);

/* Applies --config, then the other options. Returns NULL, or what is wrong, for g_free. */
char *settings_read_command_line(struct settings *settings, int argc, char **argv);
