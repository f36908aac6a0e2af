#include "server/store/store.h"

#include "server/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { MOST_IN_A_COMMIT = 512 };

struct store {
    char *path;
    int lock_fd;
    struct db *writer;
    GThread *thread;
    GAsyncQueue *writes, *readers;
    struct write last; /* queued to end the thread */
};

static int commit(struct db *db, struct write **writes, int count) {
    db_run(db, "BEGIN IMMEDIATE", "");
    for (int i = 0; i < count; i++)
        writes[i]->apply(writes[i], db);
    db_run(db, "COMMIT", "");
    int status = db_take_status(db);
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return status;
}

static void commit_and_report(struct db *db, struct write **writes, int count) {
    int status = commit(db, writes, count);
    /* One write that cannot be stored must not take its neighbours with it. */
    bool one_by_one = status != SQLITE_OK && count > 1;
    for (int i = 0; i < count; i++)
        writes[i]->done(writes[i], one_by_one ? commit(db, &writes[i], 1) : status);
}

static void *run_writer(void *data) {
    struct store *store = data;
    for (struct write *next = NULL; next != &store->last;) {
        struct write *writes[MOST_IN_A_COMMIT];
        int count = 0;
        for (next = g_async_queue_pop(store->writes); next && next != &store->last;) {
            writes[count++] = next;
            next = count < MOST_IN_A_COMMIT ? g_async_queue_try_pop(store->writes) : NULL;
        }
        if (count)
            commit_and_report(store->writer, writes, count);
    }
    return NULL;
}

struct store *store_open(const char *path, bool scratch, char **error) {
    struct store *store = g_new0(struct store, 1);
    store->path = database_path(path);
    store->writes = g_async_queue_new();
    store->readers = g_async_queue_new_full((GDestroyNotify)db_close);
    store->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_fd < 0 || flock(store->lock_fd, LOCK_EX | LOCK_NB) != 0)
        *error = g_strdup_printf("cannot use the database %s: %s", path,
                                 errno == EWOULDBLOCK ? "another assay is serving it" : g_strerror(errno));
    else
        store->writer = database_open(path, scratch ? DATABASE_SCRATCH : DATABASE_CREATE, error);
    if (!store->writer) {
        store_close(store);
        return NULL;
    }
    store->thread = g_thread_new("writer", run_writer, store);
    return store;
}

void store_close(struct store *store) {
    if (store->thread) {
        store_write(store, &store->last);
        g_thread_join(store->thread);
    }
    g_async_queue_unref(store->writes);
    g_async_queue_unref(store->readers);
    if (store->writer)
        db_close(store->writer);
    if (store->lock_fd >= 0)
        close(store->lock_fd); /* last, since closing any descriptor of the file drops SQLite's locks */
    g_free(store->path);
    g_free(store);
}

void store_write(struct store *store, struct write *write) {
    g_async_queue_push(store->writes, write);
}

struct db *store_borrow(struct store *store) {
    struct db *db = g_async_queue_try_pop(store->readers);
    return db ? db : db_open(store->path, SQLITE_OPEN_READONLY);
}

int store_return(struct store *store, struct db *db) {
    int status = db->status;
    if (status == SQLITE_OK)
        g_async_queue_push_front(store->readers, db);
    else
        db_close(db);
    return status;
}
