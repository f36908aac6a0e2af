/* The database file: one thread writes, committing together whatever has queued up, and any thread reads.
 * A reader sees a write only once it is on disk. */
#pragma once

#include "server/store/db.h"

struct store;

/* Embed it first in a struct that has the data. Both functions run on the writer's thread, in the
 * order of store_write. */
struct write {
    void (*apply)(struct write *write, struct db *db); /* in a transaction; again if that is rolled back */
    void (*done)(struct write *write, int status);     /* SQLITE_OK means on disk. Frees the write. */
};

/* Creates or migrates the file, and keeps other daemons off it. A `scratch` store never syncs.
 * On failure, NULL and a message for g_free. */
struct store *store_open(const char *path, bool scratch, char **error);

/* Finishes the writes first. */
void store_close(struct store *store);

void store_write(struct store *store, struct write *write);

/* A connection for reading. Giving it back returns its status. */
struct db *store_borrow(struct store *store);
int store_return(struct store *store, struct db *db);
