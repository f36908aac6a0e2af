#include "server/store/db.h"

#include "server/log.h"

#include <errno.h>

enum { BUSY_MILLISECONDS = 5000 };

static bool check(struct db *db, int status) {
    if (status != SQLITE_OK && db->status == SQLITE_OK) {
        /* SQLite calls it an I/O error when the log's index cannot grow, or a quota is spent. */
        int cause = status == SQLITE_IOERR ? sqlite3_system_errno(db->handle) : 0;
        db->status = cause == ENOSPC || cause == EDQUOT ? SQLITE_FULL : status;
        log_warning("database", "database: %s", sqlite3_errmsg(db->handle));
    }
    return db->status == SQLITE_OK;
}

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

struct db *db_open(const char *path, int flags) {
    struct db *db = g_new0(struct db, 1);
    db->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    if (check(db, sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL)))
        sqlite3_busy_timeout(db->handle, BUSY_MILLISECONDS);
    return db;
}

void db_close(struct db *db) {
    g_hash_table_unref(db->statements);
    sqlite3_close(db->handle);
    g_free(db);
}

int db_take_status(struct db *db) {
    int status = db->status;
    db->status = SQLITE_OK;
    return status;
}

void db_script(struct db *db, const char *sql) {
    if (db->status == SQLITE_OK)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static int bind_bytes(sqlite3_stmt *statement, int index, GBytes *bytes) {
    size_t length = 0;
    const void *data = g_bytes_get_data(bytes, &length);
    return sqlite3_bind_blob64(statement, index, length ? data : "", length, SQLITE_STATIC);
}

static sqlite3_stmt *prepare(struct db *db, const char *sql, const char *types, va_list values) {
    if (db->status != SQLITE_OK)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (!statement) {
        if (!check(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL)))
            return NULL;
        g_hash_table_insert(db->statements, g_strdup(sql), statement);
    }
    for (int i = 0; types[i]; i++)
        if (types[i] == 'i')
            check(db, sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t)));
        else if (types[i] == 't')
            check(db, sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC));
        else
            check(db, bind_bytes(statement, i + 1, va_arg(values, GBytes *)));
    return db->status == SQLITE_OK ? statement : NULL;
}

/* Within a function whose parameters end in `db, sql, types, ...`. */
#define PREPARE()                                                 \
    ({                                                            \
        va_list values;                                           \
        va_start(values, types);                                  \
        sqlite3_stmt *prepared = prepare(db, sql, types, values); \
        va_end(values);                                           \
        prepared;                                                 \
    })

sqlite3_stmt *db_rows(struct db *db, const char *sql, const char *types, ...) {
    return PREPARE();
}

/* A statement is always reset in the end, since one left open blocks checkpoints. */
bool db_next(struct db *db, sqlite3_stmt *rows) {
    if (!rows)
        return false;
    if (sqlite3_step(rows) == SQLITE_ROW)
        return true;
    check(db, sqlite3_reset(rows));
    return false;
}

int db_run(struct db *db, const char *sql, const char *types, ...) {
    db_next(db, PREPARE());
    return db->status == SQLITE_OK ? sqlite3_changes(db->handle) : 0;
}

int64_t db_integer(struct db *db, const char *sql, const char *types, ...) {
    sqlite3_stmt *row = PREPARE();
    int64_t value = db_next(db, row) ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return value;
}

GBytes *db_column_bytes(sqlite3_stmt *row, int column) {
    const void *data = sqlite3_column_blob(row, column);
    return g_bytes_new(data, sqlite3_column_bytes(row, column));
}

GBytes *db_bytes(struct db *db, const char *sql, const char *types, ...) {
    sqlite3_stmt *row = PREPARE();
    GBytes *value = db_next(db, row) ? db_column_bytes(row, 0) : NULL;
    sqlite3_reset(row);
    return value;
}
