/* Runs the tasks through a service's HTTP API, each on a thread of a pool. */
#include "server/cli/check/check.h"

#include <curl/curl.h>
#include <string.h>

enum { CONNECT_SECONDS = 10, CALL_SECONDS = 120, TOO_MANY_REQUESTS = 429 };

struct client {
    const char *url;
    const _Atomic int *stop;
    GAsyncQueue *settled;
};

struct answer {
    long status;
    cJSON *json;   /* NULL if there was none, and then */
    char *trouble; /* says why */
};

static void answer_clear(struct answer *answer) {
    cJSON_Delete(answer->json);
    g_free(answer->trouble);
    *answer = (struct answer){0};
}

static size_t collect(char *bytes, size_t size, size_t count, void *text) {
    g_string_append_len(text, bytes, (gssize)(size * count));
    return size * count;
}

static CURL *connection_new(void) {
    CURL *curl = curl_easy_init();
    /* A proxy's loopback is not this machine's. */
    const char *exempt = g_getenv("no_proxy") ? g_getenv("no_proxy") : g_getenv("NO_PROXY");
    g_autofree char *direct = g_strconcat("localhost,127.0.0.1,::1,", exempt, NULL);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, g_strcmp0(exempt, "*") == 0 ? exempt : direct);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)CALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    return curl;
}

/* Replaces the answer. */
static void call(CURL *curl, const char *method, const char *url, const char *body, struct answer *answer) {
    g_autoptr(GString) text = g_string_new(NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    answer_clear(answer);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, text);
    if (body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    else
        curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_slist_free_all(headers);
    struct json_error error;
    if (code != CURLE_OK)
        answer->trouble = g_strdup_printf("no answer from the service: %s", curl_easy_strerror(code));
    else if (!(answer->json = json_parse(text->str, text->len, SIZE_MAX, &error)))
        answer->trouble = g_strdup_printf("the service's answer (HTTP %ld) is not JSON", answer->status);
}

static bool is_in_state(const struct answer *answer, const char *state) {
    return g_strcmp0(json_member_text(answer->json, "state"), state) == 0;
}

static bool is_unfinished(const struct answer *answer) {
    return json_member_text(answer->json, "id") &&
           (is_in_state(answer, "queued") || is_in_state(answer, "running"));
}

/* Waits a second at a time, so that an interruption is soon noticed. */
static void run_job(const struct client *client, CURL *curl, const cJSON *request, struct answer *answer) {
    g_autofree char *body = json_print(request), *jobs = g_strconcat(client->url, "/v1/jobs?wait=1", NULL);
    while (!*client->stop && (!answer->status || answer->status == TOO_MANY_REQUESTS)) {
        if (answer->status)
            g_usleep(G_USEC_PER_SEC);
        call(curl, "POST", jobs, body, answer);
        if (answer->trouble)
            return;
    }
    while (is_unfinished(answer)) {
        g_autofree char *id = g_uri_escape_string(json_member_text(answer->json, "id"), NULL, FALSE);
        bool stop = *client->stop;
        g_autofree char *url = g_strconcat(client->url, "/v1/jobs/", id, stop ? "" : "?wait=1", NULL);
        call(curl, stop ? "DELETE" : "GET", url, NULL, answer);
        if (stop)
            return;
    }
}

static void settle(struct task *task, struct answer *answer) {
    const cJSON *refusal = json_member(answer->json, "error");
    const char *message = json_member_text(refusal, "message"), *path = json_member_text(refusal, "path");
    if (is_in_state(answer, "done") && cJSON_GetArraySize(json_member(answer->json, "results")) > 0) {
        task->job = g_steal_pointer(&answer->json);
    } else if (message) {
        g_autofree char *text = path && *path ? g_strconcat(path, ": ", message, NULL) : g_strdup(message);
        task_settle(task, answer->status == 400 ? VERDICT_INVALID : VERDICT_ERROR, text);
    } else if (answer->trouble) {
        task_settle(task, VERDICT_ERROR, answer->trouble);
    } else {
        bool cancelled = !answer->json || is_in_state(answer, "cancelled");
        task_settle(task, VERDICT_ERROR,
                    cancelled ? "the job was cancelled" : "the service's answer is no job");
    }
}

static void run_task(void *data, void *context) {
    struct task *task = data;
    const struct client *client = context;
    if (task->request) {
        CURL *curl = connection_new();
        struct answer answer = {0};
        run_job(client, curl, task->request, &answer);
        settle(task, &answer);
        answer_clear(&answer);
        curl_easy_cleanup(curl);
    }
    g_async_queue_push(client->settled, task);
}

void client_run(const struct check *check, const char *url, const _Atomic int *stop,
                void (*done)(const struct check *check, const struct task *task)) {
    g_autofree char *base = g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
    g_autoptr(GAsyncQueue) settled = g_async_queue_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct client client = {base, stop, settled};
    curl_global_init(CURL_GLOBAL_DEFAULT);
    GThreadPool *pool = g_thread_pool_new(run_task, &client, check->options.in_flight, TRUE, NULL);
    for (guint i = 0; i < check->tasks->len; i++)
        g_thread_pool_push(pool, check->tasks->pdata[i], NULL);
    for (guint i = 0; i < check->tasks->len; i++) {
        while (!g_hash_table_contains(seen, check->tasks->pdata[i]))
            g_hash_table_add(seen, g_async_queue_pop(settled));
        done(check, check->tasks->pdata[i]);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    curl_global_cleanup();
}
