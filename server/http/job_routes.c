#include "common/suggest.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"
#include "server/http/waiters.h"
#include "server/queue/queue.h"
#include "server/store/views.h"

#include <string.h>

enum { LONGEST_WAIT_SECONDS = 600 };

static bool read_wait(struct call *call) {
    const char *text = parameter_given(call, "wait");
    char *end = NULL;
    double seconds = text ? g_ascii_strtod(text, &end) : 0;
    if (text && (!g_ascii_isdigit(*text) || *end))
        return parameter_refuse(call, "wait", "a number of seconds");
    call->deadline = g_get_monotonic_time() + (int64_t)(MIN(seconds, LONGEST_WAIT_SECONDS) * G_USEC_PER_SEC);
    return true;
}

static void reply_found(struct call *call, const char *what, const char *type, GBytes *body) {
    if (body)
        call_reply(call, 200, type, body);
    else
        call_fail(call, 404, "not_found", "there is no such %s", what);
}

/* Says whether the job is done. */
static bool reply_job(struct call *call) {
    g_autofree char *running = queue_running(call->service->queue);
    bool done = false;
    reply_found(call, "job", "application/json", view_job(call->db, running, call->job_id, &done));
    return done;
}

static void show_job(struct call *call) {
    reply_job(call);
}

static void show_new_job(struct call *call) {
    if (!reply_job(call))
        call->status = 202;
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_LOCATION,
                            arena_printf(call->arena, "/v1/jobs/%s", call->job_id));
}

static void wait_then(struct call *call, handler *show) {
    if (!waiters_add(call->service->waiters, call, show))
        show(call);
}

static void after_submit(struct call *call) {
    if (call_was_stored(call))
        wait_then(call, show_new_job);
}

static void refuse_full_queue(struct call *call) {
    call_refuse_for_now(call, "the queue is", "queued_jobs", call->service->limits.queued_jobs);
}

static void enqueue(struct call *call, const struct request *request) {
    char *id = ARENA_NEW(call->arena, char, JOB_ID_LENGTH + 1);
    call->job_id = id;
    g_autoptr(GBytes) text = g_string_free_to_bytes(g_steal_pointer(&call->body));
    if (!queue_submit(call->service->queue, request, text, id, NULL, call_on_stored, call)) {
        call->next = refuse_full_queue;
        call_resume(call);
    }
}

void submit_job(struct call *call) {
    if (!read_wait(call))
        return;
    struct arena *scratch =
        arena_new(); /* the JSON tree may be 50 times the body, so no waiting call has one */
    struct refusal refusal;
    const struct request *request =
        request_read(scratch, call->body->str, call->body->len, &call->service->limits, &refusal);
    if (!request)
        call_refuse(call, &refusal);
    else if (call_suspend(call, after_submit))
        enqueue(call, request);
    arena_free(scratch);
}

void get_job(struct call *call) {
    call->job_id = call->captures[0];
    if (read_wait(call))
        wait_then(call, show_job);
}

static void after_cancel(struct call *call) {
    if (call_was_stored(call))
        show_job(call);
}

void cancel_job(struct call *call) {
    call->job_id = call->captures[0];
    if (call_suspend(call, after_cancel))
        queue_cancel(call->service->queue, call->job_id, call_on_stored, call);
}

static bool check_word(struct call *call, const char *name, const char *const *words, size_t count) {
    const char *word = parameter_given(call, name);
    for (size_t i = 0; i < count; i++)
        if (!word || strcmp(word, words[i]) == 0)
            return true;
    g_autofree char *help = suggest_name(name, word, words, count, sizeof *words);
    call_fail(call, 400, "invalid_parameter", "%s", help);
    return false;
}

static bool read_filters(struct call *call, const char **filters) {
    static const char *const states[] = {"queued", "running", "done", "cancelled"};
    for (int i = 0; i < FILTER_COUNT; i++)
        filters[i] = parameter_given(call, filter_names[i]);
    if (!parameter_read_target(call, &filters[FILTER_TARGET]))
        return false;
    if (filters[FILTER_LABEL] && !strchr(filters[FILTER_LABEL], '='))
        return parameter_refuse(call, "label", "NAME=VALUE");
    return check_word(call, "verdict", verdict_names, VERDICT_COUNT) &&
           check_word(call, "state", states, G_N_ELEMENTS(states));
}

void list_jobs(struct call *call) {
    struct job_query query;
    if (!read_filters(call, query.filters) || !parameter_read_limit(call, &query.limit) ||
        !parameter_read_cursor(call, &query.before))
        return;
    g_autofree char *running = queue_running(call->service->queue);
    call_reply_json(call, 200, view_job_list(call->db, running, &query));
}

void get_request(struct call *call) {
    reply_found(call, "job", "application/json", view_request(call->db, call->captures[0]));
}

void get_artifact(struct call *call) {
    g_autofree char *target = target_full_name(call->captures[1]);
    const char *name = call->captures[2];
    bool is_text = g_str_has_suffix(name, ".ll") || g_str_has_suffix(name, ".s");
    reply_found(call, "artifact; a job lists its own under \"artifacts\"",
                is_text ? "text/plain; charset=utf-8" : "application/octet-stream",
                view_artifact(call->db, call->captures[0], target, name));
}
