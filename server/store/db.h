/* One SQLite connection, used by one thread at a time, with its prepared statements.
 *
 * The first failure sticks in `status`, and later statements do nothing until db_take_status clears it,
 * so a caller checks once, at the end.
 *
 * `types` has a letter for each of ?1, ?2, ...: i int64_t, t text or NULL, b GBytes. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct db {
    sqlite3 *handle;
    GHashTable *statements;
    int status;
};

/* A failure to open is the connection's first status. */
struct db *db_open(const char *path, int flags);
void db_close(struct db *db);
int db_take_status(struct db *db);

void db_script(struct db *db, const char *sql);

/* Returns how many rows it changed. */
int db_run(struct db *db, const char *sql, const char *types, ...);

/* The first column of the first row; 0 or NULL if there is none. */
int64_t db_integer(struct db *db, const char *sql, const char *types, ...);
GBytes *db_bytes(struct db *db, const char *sql, const char *types, ...);

/* Call db_next until it returns false. What was bound must last until then. */
sqlite3_stmt *db_rows(struct db *db, const char *sql, const char *types, ...);
bool db_next(struct db *db, sqlite3_stmt *rows);

static inline const char *db_column_text(sqlite3_stmt *row, int column) {
    return (const char *)sqlite3_column_text(row, column);
}

GBytes *db_column_bytes(sqlite3_stmt *row, int column);
