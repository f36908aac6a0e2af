/* Runs tasks through the HTTP API, each on a thread of a pool. */
#include "server/cli/client/client.h"
#include "server/cli/terminal.h"
#include "server/fetch.h"

#include <string.h>

/* How long calls are repeated: for a service that has answered before, and for one that has only hung up. */
enum { RESTART_SECONDS = 30, FIRST_CALL_SECONDS = 2, PAUSE_MICROSECONDS = 250000 };

/* A series of calls on one connection, with the last one's answer. */
struct session {
    struct client *client;
    CURL *curl;
    CURLcode code;
    long status;
    GString *text;
    cJSON *json; /* NULL unless the text is JSON */
};

static struct session session_new(struct client *client) {
    return (struct session){client, curl_easy_init(), .text = g_string_new(NULL)};
}

static void session_clear(struct session *session) {
    curl_easy_cleanup(session->curl);
    g_string_free(session->text, TRUE);
    cJSON_Delete(session->json);
}

static bool is_broken_connection(CURLcode code) {
    return code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
           code == CURLE_PARTIAL_FILE;
}

/* Patience is the client's and not the call's, so a service that has gone is waited for once. */
static bool should_repeat(const struct session *session) {
    _Atomic gint64 *until = &session->client->patient_until;
    gint64 now = g_get_monotonic_time();
    bool unavailable = session->status >= 502 && session->status <= 504;
    if (session->code == CURLE_OK && !unavailable) {
        *until = now + RESTART_SECONDS * G_TIME_SPAN_SECOND;
        return session->status == 429;
    }
    if (!*until && (unavailable || is_broken_connection(session->code)))
        *until = now + FIRST_CALL_SECONDS * G_TIME_SPAN_SECOND;
    return now < *until;
}

/* Any call may be repeated, since a submission has a key by which the service knows it again. */
static void call(struct session *session, const char *method, const char *route, const char *body) {
    const struct client *client = session->client;
    g_autofree char *url = g_strconcat(client->url, route, NULL), *id = g_uuid_string_random();
    g_autofree char *key = g_strconcat("Idempotency-Key: ", id, NULL);
    struct fetch exchange = {.method = method,
                             .url = url,
                             .headers = {body ? key : NULL},
                             .token = client->token,
                             .ca_file = client->ca_file,
                             .body = body,
                             .most_bytes = SIZE_MAX};
    for (;; g_usleep(PAUSE_MICROSECONDS)) {
        exchange.answer = g_string_truncate(session->text, 0);
        session->code = fetch(session->curl, &exchange);
        session->status = exchange.status;
        if (!should_repeat(session) || interruption)
            break;
    }
    cJSON_Delete(session->json);
    session->json = json_parse(session->text->str, session->text->len, SIZE_MAX, &(struct json_error){0});
}

/* Why the last answer is not what was asked for, for g_free. */
static char *explain(const struct session *session) {
    const cJSON *refusal = json_member(session->json, "error");
    const char *message = json_member_text(refusal, "message"), *path = json_member_text(refusal, "path");
    if (session->code != CURLE_OK)
        return g_strdup_printf(
            "no answer from the service at %s: %s%s", session->client->url, curl_easy_strerror(session->code),
            session->code == CURLE_PEER_FAILED_VERIFICATION ? "; --ca-file names a private authority" : "");
    if (session->status == 401)
        return g_strdup(session->client->token
                            ? "the service does not accept this token (HTTP 401); it may have been revoked"
                            : "the service needs a token (HTTP 401): set " TOKEN_VARIABLE
                              ", or give --token-file");
    if (session->status == 403)
        return g_strdup_printf("the service forbids this (HTTP 403): %s", message ?: "it gives no reason");
    if (message)
        return path && *path ? g_strconcat(path, ": ", message, NULL) : g_strdup(message);
    return g_strdup_printf("the answer (HTTP %ld) is not an Assay service's", session->status);
}

static bool is_in_state(const struct session *session, const char *state) {
    return g_strcmp0(json_member_text(session->json, "state"), state) == 0;
}

static char *escaped_member(const cJSON *object, const char *name) {
    return g_uri_escape_string(json_member_text(object, name) ?: "", ":", FALSE);
}

/* Waits a second at a time, so that an interruption is soon noticed. */
static void run_job(struct session *session, const struct task *task) {
    g_autofree char *body = task->request ? json_print(task->request) : g_strdup("");
    g_autofree char *submission = g_strconcat(task->route ?: "/v1/jobs?", "wait=1", NULL);
    call(session, "POST", submission, body);
    for (bool stop = false; !stop && (is_in_state(session, "queued") || is_in_state(session, "running"));) {
        stop = interruption;
        g_autofree char *id = escaped_member(session->json, "id");
        g_autofree char *route = g_strconcat("/v1/jobs/", id, stop ? "" : "?wait=1", NULL);
        call(session, stop ? "DELETE" : "GET", route, NULL);
    }
}

static void settle(struct task *task, struct session *session) {
    if (is_in_state(session, "done") && cJSON_GetArraySize(json_member(session->json, "results")) > 0) {
        task->job = g_steal_pointer(&session->json);
    } else if (interruption || is_in_state(session, "cancelled")) {
        task_settle(task, VERDICT_ERROR, "the job was cancelled");
    } else {
        g_autofree char *reason = explain(session);
        task_settle(task, session->status == 400 ? VERDICT_INVALID : VERDICT_ERROR, reason);
    }
}

struct run {
    struct client *client;
    GAsyncQueue *waiting, *settled;
};

static void run_task(const struct run *run, struct task *task) {
    if (!task->job) {
        gint64 start = g_get_monotonic_time();
        struct session session = session_new(run->client);
        if (!interruption)
            run_job(&session, task);
        settle(task, &session);
        session_clear(&session);
        task->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    }
    g_async_queue_push(run->settled, task);
}

static void *run_tasks(void *data) {
    const struct run *run = data;
    for (struct task *task; (task = g_async_queue_try_pop(run->waiting));)
        run_task(run, task);
    return NULL;
}

/* A GThreadPool does not join its threads, and OpenSSL must not be cleaned up at exit while one is ending. */
void client_run(struct client *client, const GPtrArray *tasks, int in_flight,
                void (*done)(void *context, struct task *task), void *context) {
    g_autoptr(GAsyncQueue) waiting = g_async_queue_new(), settled = g_async_queue_new();
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    struct run run = {client, waiting, settled};
    for (guint i = 0; i < tasks->len; i++)
        g_async_queue_push(waiting, tasks->pdata[i]);
    while (threads->len < MIN(tasks->len, (guint)in_flight))
        g_ptr_array_add(threads, g_thread_new("calls", run_tasks, &run));
    for (guint i = 0; i < tasks->len; i++) {
        struct task *task = g_async_queue_pop(settled);
        if (done)
            done(context, task);
    }
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
}

char *client_get_artifact(struct client *client, const cJSON *job, const cJSON *result, const char *name,
                          GString *text) {
    g_autofree char *id = escaped_member(job, "id"), *target = escaped_member(result, "target");
    g_autoptr(GString) route = g_string_new(NULL);
    g_string_printf(route, "/v1/jobs/%s/artifacts/%s/%s", id, target, name);
    if (job_compares_versions(job))
        g_string_append_printf(route, "?llvm=%d", result_llvm(result));
    struct session session = session_new(client);
    call(&session, "GET", route->str, NULL);
    g_autofree char *reason = session.code == CURLE_OK && session.status == 200 ? NULL : explain(&session);
    if (!reason)
        g_string_append_len(text, session.text->str, (gssize)session.text->len);
    session_clear(&session);
    return reason ? g_strdup_printf("cannot get %s: %s", name, reason) : NULL;
}
