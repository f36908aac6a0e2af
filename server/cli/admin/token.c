#include "server/cli/admin/admin.h"

#include "common/suggest.h"
#include "server/settings.h"
#include "server/store/database.h"
#include "server/store/tokens.h"

#include <stdio.h>
#include <string.h>

enum { MOST_NAME_CHARACTERS = 64 };

/* Each returns NULL, or what is wrong, for g_free. */

static char *create(struct db *db, const struct token *token) {
    g_autofree char *secret = tokens_create(db, token);
    if (!secret)
        return g_strdup_printf("there is a token named \"%s\" already; revoke it first", token->name);
    puts(secret);
    return NULL;
}

static char *revoke_token(struct db *db, const struct token *token) {
    return tokens_revoke(db, token->name) ? NULL
                                          : g_strdup_printf("there is no token named \"%s\"", token->name);
}

static char *list(struct db *db, const struct token *token G_GNUC_UNUSED) {
    puts("NAME\tROLE\tMAX JOBS\tCREATED");
    for (sqlite3_stmt *row = tokens_list(db); db_next(db, row);)
        printf("%s\t%s\t%s\t%s\n", db_column_text(row, 0), db_column_text(row, 1), db_column_text(row, 2),
               db_column_text(row, 3));
    return NULL;
}

static const struct action {
    const char *name, *help;
    bool takes_name;
    char *(*run)(struct db *db, const struct token *token);
} actions[] = {
    {"create", "Make a token named NAME, and print it; it cannot be shown again", true, create},
    {"list", "List the tokens' names and roles", false, list},
    {"revoke", "End the token named NAME, at once", true, revoke_token},
};

static char *describe_actions(void) {
    GString *text = g_string_new("Manages who may call the service. It need not be stopped.\n\nCommands:");
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        g_string_append_printf(text, "\n  %-8s %s", actions[i].name, actions[i].help);
    return g_string_free(text, FALSE);
}

/* A colon would let it pass for a hook. */
static char *check_name(const char *name) {
    bool sound = *name && g_utf8_validate(name, -1, NULL) && g_utf8_strlen(name, -1) <= MOST_NAME_CHARACTERS;
    for (const char *next = name; sound && *next; next = g_utf8_next_char(next))
        sound = g_unichar_isprint(g_utf8_get_char(next)) && *next != ':' && *next != '/';
    return sound ? NULL
                 : g_strdup_printf("a name has 1 to %d printable characters, and no ':' or '/'",
                                   MOST_NAME_CHARACTERS);
}

static char *read_role(const char *name, struct token *token) {
    for (token->role = 0; token->role < ROLE_COUNT; token->role++)
        if (g_str_equal(name, role_names[token->role]))
            return NULL;
    return SUGGEST_NAME("role", name, role_names);
}

static char *perform(const struct action *action, const char *path, const struct token *token) {
    char *fault = NULL;
    struct db *db = database_open(path, action->run == create ? DATABASE_CREATE : DATABASE_EXISTING, &fault);
    if (!db)
        return fault;
    fault = action->run(db, token);
    if (db->status != SQLITE_OK) {
        g_free(fault);
        fault = g_strdup_printf("cannot use the database %s: %s", path, sqlite3_errstr(db->status));
    }
    db_close(db);
    return fault;
}

static char *run_action(int argc, char **argv, const char *path, struct token *token) {
    const struct action *action = actions;
    while (action < actions + G_N_ELEMENTS(actions) && g_strcmp0(argv[1], action->name) != 0)
        action++;
    if (action == actions + G_N_ELEMENTS(actions))
        return argc < 2 ? g_strdup("expected create, list or revoke")
                        : SUGGEST_NAME("command", argv[1], actions);
    if (argc != 2 + action->takes_name)
        return g_strdup_printf("%s takes %s", action->name, action->takes_name ? "one name" : "no argument");
    token->name = argv[argc - 1];
    char *fault = check_name(token->name);
    return fault ? fault : perform(action, path, token);
}

int token_command(int argc, char **argv) {
    g_autofree char *db = NULL, *role = NULL, *summary = describe_actions();
    gint64 most_jobs = 0;
    const GOptionEntry entries[] = {
        {"db", 0, 0, G_OPTION_ARG_FILENAME, &db, "The service's database (" DEFAULT_DB ")", "FILE"},
        {"role", 0, 0, G_OPTION_ARG_STRING, &role, "read, submit, worker or admin (submit)", "ROLE"},
        {"max-jobs", 0, 0, G_OPTION_ARG_INT64, &most_jobs, "Its unfinished jobs (the limit token_jobs)", "N"},
        {0},
    };
    char *fault = admin_read_options("COMMAND [NAME]", summary, entries, &argc, argv);
    struct token token = {NULL, ROLE_SUBMIT, most_jobs};
    if (!fault && most_jobs < 0)
        fault = g_strdup("--max-jobs: expected a positive number");
    if (!fault && role)
        fault = read_role(role, &token);
    return admin_conclude(fault ? fault : run_action(argc, argv, db ? db : DEFAULT_DB, &token));
}
