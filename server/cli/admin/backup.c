#include "server/cli/admin/admin.h"
#include "server/settings.h"
#include "server/store/database.h"

int backup_command(int argc, char **argv) {
    g_autofree char *db = NULL;
    const GOptionEntry entries[] = {
        {"db", 0, 0, G_OPTION_ARG_FILENAME, &db, "The database (" DEFAULT_DB ")", "FILE"}, {0}};
    char *fault = admin_read_options(
        "COPY", "Copies the database to a new file, even while it is being served.", entries, &argc, argv);
    if (!fault)
        fault = argc == 2 ? database_copy(db ? db : DEFAULT_DB, argv[1])
                          : g_strdup("expected one argument, the copy's path");
    return admin_conclude(fault);
}
