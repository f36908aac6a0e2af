/* Runs the tasks through a service's HTTP API, each on a thread of a pool. */
#include "server/cli/check/check.h"
#include "server/fetch.h"

#include <string.h>

enum { TOO_MANY_REQUESTS = 429 };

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

/* Replaces the answer. */
static void call(CURL *curl, const char *method, const char *url, const char *body, struct answer *answer) {
    g_autoptr(GString) text = g_string_new(NULL);
    struct fetch exchange = {method, url, .body = body, .most_bytes = SIZE_MAX, .answer = text};
    CURLcode code = fetch(curl, &exchange);
    answer_clear(answer);
    answer->status = exchange.status;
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

static void call_until_admitted(const struct client *client, CURL *curl, const char *method, const char *url,
                                const char *body, struct answer *answer) {
    call(curl, method, url, body, answer);
    while (answer->status == TOO_MANY_REQUESTS && !*client->stop) {
        g_usleep(G_USEC_PER_SEC);
        call(curl, method, url, body, answer);
    }
}

/* Waits a second at a time, so that an interruption is soon noticed. */
static void run_job(const struct client *client, CURL *curl, const cJSON *request, struct answer *answer) {
    g_autofree char *body = json_print(request), *jobs = g_strconcat(client->url, "/v1/jobs?wait=1", NULL);
    if (!*client->stop)
        call_until_admitted(client, curl, "POST", jobs, body, answer);
    for (bool stop = false; !stop && is_unfinished(answer);) {
        g_autofree char *id = g_uri_escape_string(json_member_text(answer->json, "id"), NULL, FALSE);
        stop = *client->stop;
        g_autofree char *url = g_strconcat(client->url, "/v1/jobs/", id, stop ? "" : "?wait=1", NULL);
        call_until_admitted(client, curl, stop ? "DELETE" : "GET", url, NULL, answer);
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
        CURL *curl = curl_easy_init();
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
