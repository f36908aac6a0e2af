#include "server/store/database.h"

#include "server/embedded.h"
#include "server/store/sets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x41535359 /* "ASSY" */ };

char *database_path(const char *path) {
    g_autofree char *folder = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

/* Applies the migrations after `version`, in one transaction. Returns how many exist. */
static int64_t migrate(struct db *db, int64_t version) {
    g_autoptr(GString) script = g_string_new("BEGIN IMMEDIATE;");
    int64_t known = 0;
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, "schema/migrations/") && ++known > version)
            g_string_append(script, file->text);
    g_string_append_printf(script, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT;",
                           APPLICATION_ID, (int)known);
    if (known > version)
        db_script(db, script->str);
    return known;
}

/* Returns NULL, or why the file cannot be used. */
static const char *prepare(struct db *db, enum database_mode mode) {
    int64_t owner = db_integer(db, "PRAGMA application_id", "");
    int64_t version = db_integer(db, "PRAGMA user_version", "");
    if (owner != APPLICATION_ID &&
        (owner || version || db_integer(db, "SELECT count(*) FROM sqlite_schema", "")))
        return "it belongs to another program";
    db_script(db, mode == DATABASE_SCRATCH ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = FULL");
    db_script(db,
              "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216; PRAGMA foreign_keys = ON");
    if (db->status == SQLITE_OK)
        sets_define_functions(db);
    if (migrate(db, version) < version)
        return "a newer version of Assay wrote it";
    return db->status == SQLITE_OK ? NULL : sqlite3_errstr(db->status);
}

static struct db *open_file(const char *path, int flags, const char **fault) {
    g_autofree char *absolute = database_path(path);
    *fault = access(path, R_OK) ? g_strerror(errno) : NULL;
    return *fault ? NULL : db_open(absolute, flags);
}

struct db *database_open(const char *path, enum database_mode mode, char **error) {
    /* SQLite would let others read it. This opens no descriptor, whose closing would drop SQLite's locks. */
    bool missing = mode != DATABASE_EXISTING && mknod(path, S_IFREG | 0600, 0) && errno != EEXIST;
    const char *fault = missing ? g_strerror(errno) : NULL;
    struct db *db = fault ? NULL : open_file(path, SQLITE_OPEN_READWRITE, &fault);
    if (db && !(fault = prepare(db, mode)))
        return db;
    *error = g_strdup_printf("cannot use the database %s: %s", path, fault);
    g_clear_pointer(&db, db_close);
    return NULL;
}

static const char *copy_into(const char *path, const char *draft) {
    const char *fault = NULL;
    struct db *db = open_file(path, SQLITE_OPEN_READONLY, &fault);
    if (!db)
        return fault;
    if (db_integer(db, "PRAGMA application_id", "") == APPLICATION_ID)
        db_run(db, "VACUUM INTO ?", "t", draft);
    else
        fault = "it is not Assay's database";
    if (db->status != SQLITE_OK)
        fault = sqlite3_errstr(db->status);
    db_close(db);
    return fault;
}

/* The copy gets its name only once it is whole and on disk. */
char *database_copy(const char *path, const char *destination) {
    g_autofree char *absolute = database_path(destination), *draft = g_strconcat(absolute, ".XXXXXX", NULL);
    int file = access(destination, F_OK) ? g_mkstemp(draft) : (errno = EEXIST, -1);
    if (file < 0)
        return g_strdup_printf("cannot write %s: %s", destination, g_strerror(errno));
    const char *fault = copy_into(path, draft);
    if (!fault && (fsync(file) || rename(draft, absolute) || syncfs(file)))
        fault = g_strerror(errno);
    close(file);
    if (fault)
        unlink(draft);
    return fault ? g_strdup_printf("cannot copy %s to %s: %s", path, destination, fault) : NULL;
}
