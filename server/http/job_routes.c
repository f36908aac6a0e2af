#include "common/suggest.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"
#include "server/http/waiters.h"
#include "server/queue/queue.h"
#include "server/store/views.h"

#include <string.h>

static void reply_found(struct call *call, const char *what, const char *type, GBytes *body) {
    if (body)
        call_reply(call, 200, type, body);
    else
        call_fail(call, 404, "not_found", "there is no such %s", what);
}

static void show_job(struct call *call) {
    g_autofree char *running = queue_running(call->service->queue);
    bool done = false;
    reply_found(call, "job", "application/json", view_job(call->db, running, call->job_id, &done));
}

void get_job(struct call *call) {
    call->job_id = call->captures[0];
    if (parameter_read_wait(call) && !waiters_add(call->service->waiters, call, show_job))
        show_job(call);
}

static void after_cancel(struct call *call) {
    if (call_was_stored(call))
        show_job(call);
}

void cancel_job(struct call *call) {
    call->job_id = call->captures[0];
    if (call->caller.role != ROLE_ADMIN && jobs_is_anothers(call->db, call->job_id, call->caller.name))
        call_fail(call, 403, "forbidden", "only an admin's token can cancel a job that another submitted");
    else if (call_suspend(call, after_cancel))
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

void get_result(struct call *call) {
    reply_found(call, "result", "application/json",
                view_result(call->db, call->captures[0], call->captures[1]));
}

void get_artifact(struct call *call) {
    g_autofree char *target = target_full_name(call->captures[1]);
    const char *name = call->captures[2];
    bool is_text =
        g_str_has_suffix(name, ".ll") || g_str_has_suffix(name, ".s") || g_str_has_suffix(name, ".md");
    int64_t llvm = 0;
    if (!parameter_read_llvm(call, &llvm))
        return;
    reply_found(call, "artifact; a job lists its own under \"artifacts\"",
                is_text ? "text/plain; charset=utf-8" : "application/octet-stream",
                view_artifact(call->db, call->captures[0], target, llvm, name));
}
