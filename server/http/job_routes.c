#include "common/suggest.h"
#include "server/http/routes.h"
#include "server/http/waiters.h"
#include "server/queue/queue.h"
#include "server/store/views.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_WAIT_SECONDS = 600, DEFAULT_PAGE = 50, LARGEST_PAGE = 1000 };

static bool refuse_parameter(struct call *call, const char *name, const char *expected) {
    call_fail(call, 400, "invalid_parameter", "the query parameter \"%s\" takes %s", name, expected);
    return false;
}

/* As in a form, a parameter left empty counts as not given. */
static const char *given(const struct call *call, const char *name) {
    const char *text = call_parameter(call, name);
    return text && *text ? text : NULL;
}

static bool read_wait(struct call *call) {
    const char *text = given(call, "wait");
    char *end = NULL;
    double seconds = text ? g_ascii_strtod(text, &end) : 0;
    if (text && (!g_ascii_isdigit(*text) || *end))
        return refuse_parameter(call, "wait", "a number of seconds");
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
    call_fail(call, 429, "limit_exceeded", "the queue is at the limit queued_jobs (%" PRId64 ")",
              call->service->limits.queued_jobs);
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

void submit_job(struct call *call) {
    if (!read_wait(call))
        return;
    struct refusal refusal;
    const struct request *request =
        request_read(call->arena, call->body->str, call->body->len, &call->service->limits, &refusal);
    if (!request) {
        call_refuse(call, &refusal);
        return;
    }
    if (!call_suspend(call, after_submit))
        return;
    char *id = ARENA_NEW(call->arena, char, JOB_ID_LENGTH + 1);
    call->job_id = id;
    g_autoptr(GBytes) text = g_bytes_new(call->body->str, call->body->len);
    if (!queue_submit(call->service->queue, request, text, id, call_on_stored, call)) {
        call->next = refuse_full_queue;
        call_resume(call);
    }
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

static bool read_number(struct call *call, const char *name, int64_t most, const char *expected,
                        int64_t *number) {
    const char *text = given(call, name);
    return !text || g_ascii_string_to_signed(text, 10, 1, most, number, NULL) ||
           refuse_parameter(call, name, expected);
}

static bool check_word(struct call *call, const char *name, const char *const *words, size_t count) {
    const char *word = given(call, name);
    for (size_t i = 0; i < count; i++)
        if (!word || strcmp(word, words[i]) == 0)
            return true;
    g_autofree char *help = suggest_name(name, word, words, count, sizeof *words);
    call_fail(call, 400, "invalid_parameter", "%s", help);
    return false;
}

static bool read_filters(struct call *call, const char **filters) {
    static const char *const states[] = {"queued", "running", "done", "cancelled"};
    static const char *const names[FILTER_COUNT] = {
        [FILTER_COMMIT] = "commit",   [FILTER_NAME] = "name",
        [FILTER_LABEL] = "label",     [FILTER_BRANCH] = "branch",
        [FILTER_VERDICT] = "verdict", [FILTER_STATE] = "state",
        [FILTER_TARGET] = "target",   [FILTER_REPOSITORY] = "repository"};
    for (int i = 0; i < FILTER_COUNT; i++)
        filters[i] = given(call, names[i]);
    const char **target = &filters[FILTER_TARGET];
    if (*target && !(*target = arena_adopt(call->arena, target_full_name(*target), g_free)))
        return refuse_parameter(call, "target", "cpu, cpu:MODEL, amdgpu:GFX or nvptx:SM");
    if (filters[FILTER_LABEL] && !strchr(filters[FILTER_LABEL], '='))
        return refuse_parameter(call, "label", "NAME=VALUE");
    return check_word(call, "verdict", verdict_names, VERDICT_COUNT) &&
           check_word(call, "state", states, G_N_ELEMENTS(states));
}

void list_jobs(struct call *call) {
    struct job_query query = {.before = INT64_MAX, .limit = DEFAULT_PAGE};
    if (!read_filters(call, query.filters) ||
        !read_number(call, "limit", LARGEST_PAGE, "a whole number from 1 to 1000", &query.limit) ||
        !read_number(call, "cursor", INT64_MAX, "the \"next\" of an earlier page", &query.before))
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
