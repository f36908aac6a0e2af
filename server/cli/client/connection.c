/* Finds or starts the service that a command talks to. */
#include "server/cli/client/client.h"
#include "server/cli/folder.h"
#include "server/fetch.h"
#include "server/service.h"

#include <string.h>

void address_options(struct address *address, const char *server_help,
                     GOptionEntry entries[ADDRESS_OPTION_COUNT + 1]) {
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry rows[ADDRESS_OPTION_COUNT + 1] = {
        {"server", 0, 0, text, &address->url, server_help, "URL"},
        {"token-file", 0, 0, text, &address->token_file,
         "Holds the service's token (else " TOKEN_VARIABLE " does)", "FILE"},
        {"ca-file", 0, 0, text, &address->ca_file, "The authority that signed the service's certificate",
         "FILE"},
    };
    memcpy(entries, rows, sizeof rows);
}

static char *open_remote(struct client *client, const struct address *address) {
    g_autoptr(GUri) uri = g_uri_parse(address->url, G_URI_FLAGS_NONE, NULL);
    bool secure = uri && strcmp(g_uri_get_scheme(uri), "https") == 0;
    if (!uri || !g_uri_get_host(uri) || !(secure || strcmp(g_uri_get_scheme(uri), "http") == 0))
        return g_strdup("--server: expected a URL that starts with http:// or https://");
    if (g_uri_get_userinfo(uri))
        return g_strdup("--server: a token goes in " TOKEN_VARIABLE " or --token-file, not in the URL");
    if (address->ca_file && !secure)
        return g_strdup("--ca-file is for a --server that starts with https://");
    client->url = g_strndup(address->url, strlen(address->url) - g_str_has_suffix(address->url, "/"));
    client->ca_file = address->ca_file;
    char *error = NULL;
    client->token = fetch_read_token(address->token_file, &error);
    return error;
}

static char *open_private(struct client *client, int workers, const struct limits *limits) {
    char *error = folder_make_temporary(&client->scratch);
    if (error)
        return error;
    struct settings settings = settings_default();
    g_free(settings.listen);
    g_free(settings.db);
    settings.listen = g_strdup("127.0.0.1:0");
    settings.db = g_build_filename(client->scratch, "assay.db", NULL);
    settings.workers = workers;
    settings.limits = *limits;
    settings.scratch = true;
    if ((client->service = service_start(&settings, &error)))
        client->url = g_strdup(client->service->url);
    settings_clear(&settings);
    return error;
}

char *client_open(struct client *client, const struct address *address, int workers,
                  const struct limits *limits) {
    *client = (struct client){0};
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (address->url)
        return open_remote(client, address);
    if (address->token_file || address->ca_file)
        return g_strdup("--token-file and --ca-file need --server");
    return workers ? open_private(client, workers, limits) : NULL;
}

void client_close(struct client *client) {
    g_clear_pointer(&client->service, service_stop);
    if (client->scratch)
        folder_remove(client->scratch);
    g_free(client->scratch);
    g_free(client->token);
    g_free(client->url);
    curl_global_cleanup();
}
