/* The store, with migrations of this file's own in place of Assay's. */
#include "server/embedded.h"
#include "server/store/store.h"

#include <glib/gstdio.h>
#include <string.h>

#define FIRST "CREATE TABLE notes (text TEXT NOT NULL);"

const struct embedded_file embedded_files[] = {
    {"schema/migrations/001-notes.sql", .text = FIRST},
    {"schema/migrations/002-sizes.sql",
     .text = "ALTER TABLE notes ADD size; UPDATE notes SET size = length(text);"},
    {"schema/migrations/003-unique.sql", .text = "CREATE UNIQUE INDEX notes_by_text ON notes (text);"},
    {"schema/openapi.json", .text = "no SQL"},
    {0},
};

/* A database as the first version left it, with these rows. Returns why it cannot be opened twice, if so, and
 * the answer to a question about it afterwards. */
static char *upgrade(const char *rows, const char *question, int64_t *answer) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(folder, "old.db", NULL);
    struct db *db = db_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    db_script(db, "PRAGMA application_id = 0x41535359; PRAGMA user_version = 1;" FIRST);
    db_script(db, rows);
    db_close(db);
    char *error = NULL;
    for (int start = 0; start < 2 && !error; start++) {
        struct store *store = store_open(path, true, &error);
        g_clear_pointer(&store, store_close);
    }
    db = db_open(path, SQLITE_OPEN_READWRITE);
    *answer = db_integer(db, question, "");
    db_close(db);
    g_remove(path);
    g_rmdir(folder);
    return error;
}

static void only_later_migrations_run_and_only_once(void) {
    int64_t upgraded = 0;
    g_autofree char *error =
        upgrade("INSERT INTO notes VALUES ('four')",
                "SELECT size = 4 AND user_version = 3 FROM notes, pragma_user_version", &upgraded);
    g_assert_cmpstr(error, ==, NULL);
    g_assert_true(upgraded);
}

static void a_migration_that_fails_undoes_those_before_it(void) {
    int64_t unchanged = 0;
    g_autofree char *error =
        upgrade("INSERT INTO notes VALUES ('twin'), ('twin')",
                "SELECT (SELECT count(*) FROM pragma_table_info('notes')) = 1 AND user_version = 1"
                " FROM pragma_user_version",
                &unchanged);
    g_assert_nonnull(strstr(error, "constraint"));
    g_assert_true(unchanged);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/migrations/later", only_later_migrations_run_and_only_once);
    g_test_add_func("/migrations/failure", a_migration_that_fails_undoes_those_before_it);
    return g_test_run();
}
