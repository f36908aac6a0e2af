/* Opening Assay's database for writing, and copying it. Neither needs the service to stop. */
#pragma once

#include "server/store/db.h"

enum database_mode {
    DATABASE_EXISTING,
    DATABASE_CREATE,
    DATABASE_SCRATCH, /* likewise, but it will be thrown away, so it is never synced */
};

/* The path as SQLite must be given it, for g_free. In an absolute one it sees no special name, such as
 * ":memory:". */
char *database_path(const char *path);

/* Migrates it. On failure, NULL and a message for g_free. */
struct db *database_open(const char *path, enum database_mode mode, char **error);

/* Writes one moment's state to a new file. Returns NULL, or what is wrong, for g_free. */
char *database_copy(const char *path, const char *destination);
