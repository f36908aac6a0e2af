#include "server/forge/client.h"

#include "server/fetch.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_WAIT_SECONDS = 24 * 3600 };

struct exchange {
    const char *route, *accept;
    const char *body; /* NULL: a GET */
    size_t most_bytes;
    GString *answer;
    long status;
    bool too_large;
};

struct client *client_new(const struct hook *hook, const struct limits *limits, const gint *stopping) {
    struct client client = {
        hook, limits, stopping, curl_easy_init(),
        .fetched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref)};
    return g_memdup2(&client, sizeof client);
}

void client_free(struct client *client) {
    curl_easy_cleanup(client->curl);
    g_hash_table_unref(client->fetched);
    g_free(client->fault);
    g_free(client);
}

void client_clear_fault(struct client *client) {
    g_clear_pointer(&client->fault, g_free);
    client->rate_limited = false;
    client->wait_seconds = 0;
}

void client_forget(struct client *client) {
    g_hash_table_remove_all(client->fetched);
    client->fetched_bytes = 0;
}

bool client_fail(struct client *client, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_free(client->fault);
    client->fault = g_strdup_vprintf(format, values);
    va_end(values);
    return false;
}

static char *escape(const struct client *client, const char *text) {
    return g_uri_escape_string(text, client->hook->forge->escapes_slashes ? NULL : "/", FALSE);
}

char *client_route(const struct client *client, const char *pattern, ...) {
    GString *route = g_string_new(pattern);
    va_list pairs;
    va_start(pairs, pattern);
    for (const char *name = va_arg(pairs, const char *); name; name = va_arg(pairs, const char *)) {
        g_autofree char *value = escape(client, va_arg(pairs, const char *));
        g_string_replace(route, name, value, 0);
    }
    va_end(pairs);
    return g_string_free(route, FALSE);
}

static CURLcode perform(struct client *client, struct exchange *exchange, const char *method) {
    const struct hook *hook = client->hook;
    g_autofree char *repository = escape(client, hook->repository),
                    *url = g_strconcat(hook->api, "/", hook->forge->repositories, "/", repository,
                                       exchange->route, NULL),
                    *credential = g_strconcat(hook->forge->credential, hook->token, NULL),
                    *accept = g_strconcat("Accept: ", exchange->accept, NULL);
    struct fetch call = {method,
                         url,
                         {credential, accept},
                         .body = exchange->body,
                         .most_bytes = exchange->most_bytes,
                         .stopping = client->stopping,
                         .answer = exchange->answer};
    CURLcode code = fetch(client->curl, &call);
    exchange->status = call.status;
    exchange->too_large = code == CURLE_WRITE_ERROR && call.status < 300;
    return code;
}

/* -1 if the answer lacks it. */
static int64_t number_in_header(const struct client *client, const char *name) {
    struct curl_header *header = NULL;
    if (curl_easy_header(client->curl, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return -1;
    return g_ascii_strtoll(header->value, NULL, 10);
}

/* GitHub shows a limit as 403 or 429, with or without a time. */
static void note_rate_limit(struct client *client, const struct exchange *exchange) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds <= 0 && number_in_header(client, "X-RateLimit-Remaining") == 0)
        seconds = CLAMP(number_in_header(client, "X-RateLimit-Reset"), 0, G_MAXUINT32) -
                  now_in_milliseconds() / 1000;
    client->wait_seconds = CLAMP(seconds, 0, LONGEST_WAIT_SECONDS);
    client->rate_limited = seconds > 0 || exchange->status == 429 ||
                           (exchange->status == 403 && strstr(exchange->answer->str, "rate limit"));
}

static const char *advice(const struct client *client, long status) {
    if (client->rate_limited)
        return ", and asks for a pause";
    if (status / 100 == 3)
        return ", a redirect, which is not followed; check the hook's api and repository";
    if (status == 401 || status == 403 || status == 404)
        return "; check the hook's api and repository, and what its token may do";
    return "";
}

static bool call_forge(struct client *client, struct exchange *exchange, const char *harmless) {
    const char *method = exchange->body ? "POST" : "GET";
    CURLcode code = perform(client, exchange, method);
    if (exchange->status >= 300) {
        if (harmless && strstr(exchange->answer->str, harmless))
            return true;
        note_rate_limit(client, exchange);
        return client_fail(client, "the forge answered %ld to %s %s%s", exchange->status, method,
                           exchange->route, advice(client, exchange->status));
    }
    return code == CURLE_OK ||
           client_fail(client, "%s %s: %s", method, exchange->route, curl_easy_strerror(code));
}

GBytes *client_get(struct client *client, const char *route, const char *accept, char **too_large) {
    GBytes *known = g_hash_table_lookup(client->fetched, route);
    if (known || client->fault)
        return known;
    size_t body_bytes = client->limits->body_bytes, room = MOST_COMMIT_BYTES - client->fetched_bytes;
    g_autoptr(GString) answer = g_string_new("");
    struct exchange exchange = {route, accept, .most_bytes = MIN(body_bytes, room), .answer = answer};
    if (call_forge(client, &exchange, NULL)) {
        client->fetched_bytes += answer->len;
        known = g_string_free_to_bytes(g_steal_pointer(&answer));
        g_hash_table_insert(client->fetched, g_strdup(route), known);
    } else if (exchange.too_large && too_large) {
        client_clear_fault(client);
        *too_large = body_bytes <= room ? g_strdup_printf("it is over the limit body_bytes (%zu)", body_bytes)
                                        : g_strdup_printf("a commit's checks may read %d MiB in all",
                                                          MOST_COMMIT_BYTES >> 20);
    }
    return known;
}

cJSON *client_get_json(struct client *client, const char *route) {
    GBytes *answer = client_get(client, route, "application/json", NULL);
    if (!answer)
        return NULL;
    size_t length = 0;
    const char *text = g_bytes_get_data(answer, &length);
    struct json_error error;
    cJSON *json = json_parse(text, length, client->limits->json_values, &error);
    if (!json) {
        client_forget(client);
        client_fail(client, "the answer to GET %s is not JSON; check the hook's api", route);
    }
    return json;
}

bool client_post(struct client *client, const char *route, const cJSON *body, const char *harmless) {
    g_autofree char *text = json_print(body);
    g_autoptr(GString) answer = g_string_new("");
    struct exchange exchange = {route, "application/json", text, MOST_COMMIT_BYTES, .answer = answer};
    return call_forge(client, &exchange, harmless);
}
