#include "server/settings.h"

#include "common/suggest.h"
#include "schema/reader.h"
#include "server/forge/hook.h"
#include "server/remote/broker.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_DEFAULT_WORKERS = 16, MOST_DAYS = 36500 };

/* Each returns NULL, or what is wrong, for g_free. */

static char *set_text(char **text, const char *value) {
    g_free(*text);
    *text = g_strdup(value);
    return *value ? NULL : g_strdup("it is empty");
}

static char *set_listen(struct settings *settings, const char *value) {
    return set_text(&settings->listen, value);
}

static char *set_db(struct settings *settings, const char *value) {
    return set_text(&settings->db, value);
}

static char *set_public_url(struct settings *settings, const char *value) {
    g_free(settings->public_url);
    settings->public_url = base_url(value, "");
    /* The dashboard's addresses start at the root. */
    if (settings->public_url && !strchr(strstr(settings->public_url, "://") + strlen("://"), '/'))
        return NULL;
    return g_strdup("expected an http or https URL, with no password, path or query");
}

static char *set_number(gint64 *number, const char *value, int least, int most) {
    return g_ascii_string_to_signed(value, 10, least, most, number, NULL)
               ? NULL
               : g_strdup_printf("expected a whole number from %d to %d, not \"%s\"", least, most, value);
}

static char *set_workers(struct settings *settings, const char *value) {
    gint64 workers = 0;
    char *fault = set_number(&workers, value, 0, MOST_WORKERS);
    settings->workers = (int)workers;
    return fault;
}

static char *set_prune_days(struct settings *settings, const char *value) {
    return set_number(&settings->prune_days, value, 1, MOST_DAYS);
}

static char *set_pem(char **text, const char *path) {
    g_autoptr(GError) error = NULL;
    g_clear_pointer(text, g_free);
    if (!g_file_get_contents(path, text, NULL, &error))
        return g_strdup(error->message);
    return strstr(*text, "-----BEGIN ") ? NULL : g_strdup_printf("%s is not a PEM file", path);
}

static char *set_tls_cert(struct settings *settings, const char *value) {
    return set_pem(&settings->tls_cert, value);
}

static char *set_tls_key(struct settings *settings, const char *value) {
    return set_pem(&settings->tls_key, value);
}

static char *set_nats(struct settings *settings, const char *value) {
    return broker_check_url(value) ? g_strdup(broker_check_url(value)) : set_text(&settings->nats, value);
}

static char *set_ca_file(struct settings *settings, const char *value) {
    g_autofree char *text = NULL;
    char *fault = set_pem(&text, value);
    return fault ? fault : set_text(&settings->ca_file, value);
}

static char *set_log_level(struct settings *settings, const char *value) {
    settings->log_level = g_str_equal(value, "info") ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING;
    return g_str_equal(value, "info") || g_str_equal(value, "warning") ? NULL
                                                                       : g_strdup("expected info or warning");
}

static char *set_limit(struct settings *settings, const char *value) {
    return limits_set(&settings->limits, value);
}

/* How a file spells a setting. */
enum form {
    FORM_PLAIN, /* a string or a number */
    FORM_PATH,  /* a string; a relative one starts at the file's folder */
    FORM_PAIRS, /* an object, each member standing for one NAME=VALUE */
    FORM_HOOKS, /* see read_hooks; no option stands for it */
};

static const struct setting {
    const char *key, *option, *placeholder, *help;
    enum form form;
    char *(*set)(struct settings *settings, const char *value);
} rows[] = {
    {"listen", "listen", "HOST:PORT", "The address (127.0.0.1:8080); port 0 picks a free one", FORM_PLAIN,
     set_listen},
    {"db", "db", "FILE", "The database (" DEFAULT_DB ")", FORM_PATH, set_db},
    {"workers", "workers", "N", "Jobs that run at once (one for each processor, up to 16)", FORM_PLAIN,
     set_workers},
    {"limits", "limit", "NAME=VALUE", "Change one of the limits below; may be repeated", FORM_PAIRS,
     set_limit},
    {"public_url", "public-url", "URL", "Where a commit status links to (the service's own address)",
     FORM_PLAIN, set_public_url},
    {"tls_cert", "tls-cert", "FILE", "Serve HTTPS with this PEM certificate chain", FORM_PATH, set_tls_cert},
    {"tls_key", "tls-key", "FILE", "The certificate's private key", FORM_PATH, set_tls_key},
    {"nats", "nats", "URL", "Also give jobs to remote workers, through this broker (ASSAY_NATS)", FORM_PLAIN,
     set_nats},
    {"ca_file", "ca-file", "FILE", "The authority to trust for a tls:// broker (the system's)", FORM_PATH,
     set_ca_file},
    {"prune_days", "prune-days", "N", "Delete the artifacts of jobs older than this (never)", FORM_PLAIN,
     set_prune_days},
    {"log_level", "log-level", "LEVEL", "info or warning (info)", FORM_PLAIN, set_log_level},
    {"hooks", .form = FORM_HOOKS}, /* last, since a row with no option ends the options */
};

enum { ROW_COUNT = G_N_ELEMENTS(rows) };

struct settings settings_default(void) {
    return (struct settings){
        .listen = g_strdup("127.0.0.1:8080"),
        .db = g_strdup(DEFAULT_DB),
        .hooks = g_ptr_array_new_with_free_func(hook_free),
        .workers = (int)MIN(g_get_num_processors(), MOST_DEFAULT_WORKERS),
        .limits = default_limits,
    };
}

void settings_clear(struct settings *settings) {
    g_free(settings->listen);
    g_free(settings->db);
    g_free(settings->public_url);
    g_free(settings->tls_cert);
    g_free(settings->tls_key);
    g_free(settings->nats);
    g_free(settings->ca_file);
    g_ptr_array_unref(settings->hooks);
}

struct config {
    struct settings *settings;
    const char *folder;
    const struct setting *row; /* being read */
};

static bool read_config_value(struct reader *reader, const cJSON *json, void *out) {
    const struct config *config = out;
    const char *value = json->valuestring;
    if (!value)
        return refuse(reader, "invalid_value", "expected a string or a number");
    if (config->row->form == FORM_PAIRS)
        value = arena_printf(reader->arena, "%s=%s", json->string, value);
    if (config->row->form == FORM_PATH && *value && !g_path_is_absolute(value))
        value = arena_printf(reader->arena, "%s/%s", config->folder, value);
    g_autofree char *fault = config->row->set(config->settings, value);
    return !fault || refuse(reader, "invalid_value", "%s", fault);
}

static bool read_config_member(struct reader *reader, const cJSON *json, void *out) {
    struct config *config = out;
    g_autoptr(cJSON) key = cJSON_CreateString(json->string);
    int index = 0;
    if (!READ_CHOICE(reader, key, "setting", rows, &index))
        return false;
    config->row = &rows[index];
    if (config->row->form == FORM_HOOKS)
        return read_hooks(reader, json, config->folder, config->settings->hooks);
    if (config->row->form != FORM_PAIRS)
        return read_config_value(reader, json, config);
    return expect_object(reader, json) && read_children(reader, json, read_config_value, config, 0);
}

static bool read_config(struct reader *reader, const cJSON *json, void *out) {
    return expect_object(reader, json) && read_children(reader, json, read_config_member, out, 0);
}

static char *apply_config_file(struct settings *settings, const char *path) {
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL, *folder = g_path_get_dirname(path);
    size_t length = 0;
    if (!g_file_get_contents(path, &text, &length, &error))
        return g_strdup(error->message);
    struct arena *arena = arena_new();
    struct config config = {settings, folder, NULL};
    struct refusal refusal;
    char *fault = NULL;
    if (!read_document(arena, text, length, &default_limits, &refusal, read_config, &config))
        fault = g_strdup_printf("%s: %s%s%s", path, refusal.path, *refusal.path ? ": " : "", refusal.message);
    arena_free(arena);
    return fault;
}

static char *apply_option(struct settings *settings, const struct setting *row, char **values) {
    for (; values && *values; values++) {
        g_autofree char *fault = row->set(settings, *values);
        if (fault)
            return g_strdup_printf("--%s: %s", row->option, fault);
    }
    return NULL;
}

static char *describe_limits(void) {
    GString *text = g_string_new("Limits (a value may end in K, M or G):\n");
    for (const struct limit_row *row = limit_rows; row < limit_rows + LIMIT_COUNT; row++)
        g_string_append_printf(text, "  %-16s %10" PRId64 "  %s\n", row->name,
                               limit_value(&default_limits, row), row->meaning);
    return g_string_free(text, FALSE);
}

static char *apply_environment(struct settings *settings) {
    const char *url = g_getenv("ASSAY_NATS");
    g_autofree char *fault = url && *url ? set_nats(settings, url) : NULL;
    return fault ? g_strconcat("ASSAY_NATS: ", fault, NULL) : NULL;
}

static char *check_together(const struct settings *settings) {
    if (!settings->tls_cert != !settings->tls_key)
        return g_strdup("--tls-cert and --tls-key go together");
    return settings->workers || settings->nats ? NULL
                                               : g_strdup("--workers: without --nats, no job would run");
}

char *settings_read_command_line(struct settings *settings, int argc, char **argv) {
    g_autofree char *config = NULL, *limits = describe_limits();
    char **values[ROW_COUNT] = {0};
    GOptionEntry entries[ROW_COUNT + 2] = {
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &config, "The same settings, as JSON", "FILE"}};
    for (int i = 0; i < ROW_COUNT; i++)
        entries[i + 1] = (GOptionEntry){
            rows[i].option, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &values[i], rows[i].help, rows[i].placeholder};
    g_autoptr(GOptionContext) context = g_option_context_new("- run the service");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_description(context, limits);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return g_strdup(error->message);
    char *fault =
        argc > 1 ? g_strdup_printf("unexpected argument \"%s\"", argv[1]) : apply_environment(settings);
    if (!fault && config)
        fault = apply_config_file(settings, config);
    for (int i = 0; i < ROW_COUNT; i++) {
        if (!fault)
            fault = apply_option(settings, &rows[i], values[i]);
        g_strfreev(values[i]);
    }
    return fault ? fault : check_together(settings);
}
