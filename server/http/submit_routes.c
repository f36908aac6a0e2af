/* The routes that make jobs. */
#include "schema/reader.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"
#include "server/http/waiters.h"
#include "server/queue/queue.h"
#include "server/store/views.h"

#include <string.h>

enum { MOST_KEY_BYTES = 255 };

/* A call's jobs, from their reading to the answer. The call's arena owns it. */
struct order {
    struct submission *submission; /* until it is submitted */
    const char **ids;              /* until NULL */
    int count, settled;            /* how many there are, and are known to be over */
    bool is_batch;
    struct keyed_submission keyed; /* its key may be NULL */
    enum admission admission;
};

static void show_jobs(struct call *call) {
    const struct order *order = call->order;
    g_autofree char *running = queue_running(call->service->queue);
    bool done = false;
    GBytes *text = order->is_batch ? view_batch(call->db, running, order->ids, &done)
                                   : view_job(call->db, running, order->ids[0], &done);
    if (!text)
        return; /* the database's fault is the answer */
    call_reply_json(call, done ? 200 : 202, text);
    if (!order->is_batch)
        MHD_add_response_header(call->response, MHD_HTTP_HEADER_LOCATION,
                                arena_printf(call->arena, "/v1/jobs/%s", order->ids[0]));
}

static void await_jobs(struct call *call) {
    struct order *order = call->order;
    while ((call->job_id = order->ids[order->settled])) {
        order->settled++;
        if (waiters_add(call->service->waiters, call, await_jobs))
            return;
    }
    show_jobs(call);
}

/* Says whether the key has been used, and if so, answers as that call was answered. */
static bool replay(struct call *call) {
    struct order *order = call->order;
    bool same = false;
    const char **ids = order->keyed.key ? jobs_find_key(call->db, &order->keyed, call->arena, &same) : NULL;
    if (ids && !same) {
        call_fail(call, 422, "key_reused", "this Idempotency-Key was used for a different request");
    } else if (ids) {
        order->ids = ids;
        await_jobs(call);
    }
    return ids;
}

/* Two calls with one key may both get this far, and the writer takes only the first. */
static bool claim_key(void *context, struct db *db, int64_t first_seq) {
    struct order *order = ((struct call *)context)->order;
    order->keyed.first_job = first_seq;
    order->keyed.count = order->count;
    return jobs_claim_key(db, &order->keyed);
}

static void after_submit(struct call *call) {
    const struct limits *limits = &call->service->limits;
    if (call->order->admission == QUEUE_IS_FULL)
        call_refuse_for_now(call, "the queue is", "queued_jobs", limits->queued_jobs);
    else if (call->order->admission == OWNER_IS_FULL)
        call_refuse_for_now(call, "this token is", "token_jobs", call->caller.most_jobs);
    else if (call_was_stored(call) && !replay(call))
        await_jobs(call);
}

static bool read_key(struct call *call, const char *subject) {
    const char *key = call_header(call, "Idempotency-Key");
    if (!key)
        return true;
    if (!*key || strlen(key) > MOST_KEY_BYTES || !g_utf8_validate(key, -1, NULL)) {
        call_fail(call, 400, "invalid_value", "an Idempotency-Key has 1 to %d bytes of UTF-8",
                  MOST_KEY_BYTES);
        return false;
    }
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)subject, (gssize)strlen(subject) + 1);
    g_checksum_update(sum, (const guchar *)call->body->str, (gssize)call->body->len);
    call->order->keyed = (struct keyed_submission){
        call->caller.name, key, .fingerprint = arena_printf(call->arena, "%s", g_checksum_get_string(sum))};
    return true;
}

/* `subject` and the body are all that the call asks for. False if it has been answered, or is waiting. */
static bool begin(struct call *call, const char *subject, bool is_batch) {
    call->order = ARENA_NEW(call->arena, struct order, 1);
    call->order->is_batch = is_batch;
    return parameter_read_wait(call) && read_key(call, subject) && !replay(call);
}

static void make_room(struct call *call, int count) {
    call->order->ids = ARENA_NEW(call->arena, const char *, count + 1);
    call->order->submission = submission_new(call->caller.name, call->caller.most_jobs);
}

/* Takes over the text. False, with a reply, if it is no request; `path` leads to it in the body. */
static bool add_job(struct call *call, GBytes *text, const char *path) {
    struct order *order = call->order;
    /* The JSON tree may be 50 times the text, so no waiting call has one. */
    struct arena *scratch = arena_new();
    struct refusal refusal;
    const struct request *request = request_read(scratch, g_bytes_get_data(text, NULL),
                                                 g_bytes_get_size(text), &call->service->limits, &refusal);
    if (request) {
        order->ids[order->count++] =
            arena_printf(call->arena, "%s", submission_add(order->submission, request, text));
    } else {
        refusal.path = arena_printf(scratch, "%s%s", path, refusal.path);
        call_refuse(call, &refusal);
    }
    arena_free(scratch);
    g_bytes_unref(text);
    return request;
}

static void submit(struct call *call) {
    struct order *order = call->order;
    if (call->response || !call_suspend(call, after_submit)) {
        g_clear_pointer(&order->submission, submission_free);
        return;
    }
    /* Once the jobs are admitted, the call may go on in another thread. */
    enum admission admission = queue_submit(call->service->queue, g_steal_pointer(&order->submission),
                                            order->keyed.key ? claim_key : NULL, call_on_stored, call);
    if (admission != ADMITTED) {
        order->admission = admission;
        call_resume(call);
    }
}

void submit_job(struct call *call) {
    if (!begin(call, "job", false))
        return;
    make_room(call, 1);
    add_job(call, g_string_free_to_bytes(g_steal_pointer(&call->body)), "");
    submit(call);
}

static bool read_jobs(struct reader *reader, const cJSON *json, void *out) {
    const struct call *call = out;
    const struct limits *limits = reader->limits;
    int count = cJSON_GetArraySize(json);
    /* One that could never fit must not be told to try again. */
    return expect_array(reader, json, 1, INT_MAX) &&
           (count <= limits->batch_jobs ||
            refuse_over_limit(reader, "the batch", "batch_jobs", limits->batch_jobs)) &&
           (count <= limits->queued_jobs ||
            refuse_over_limit(reader, "the batch", "queued_jobs", limits->queued_jobs)) &&
           (count <= call->caller.most_jobs ||
            refuse_over_limit(reader, "the batch", "token_jobs", call->caller.most_jobs));
}

static bool read_batch(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {{"jobs", read_jobs, 0, true}, {0}};
    struct call *call = out;
    if (!read_fields(reader, json, fields, call))
        return false;
    const cJSON *jobs = json_member(json, "jobs");
    make_room(call, cJSON_GetArraySize(jobs));
    for (const cJSON *job = jobs->child; job && !call->response; job = job->next)
        add_job(call, json_print_bytes(job), arena_printf(reader->arena, "/jobs/%d", call->order->count));
    return true;
}

void submit_batch(struct call *call) {
    if (!begin(call, "batch", true))
        return;
    struct arena *scratch = arena_new();
    struct refusal refusal;
    if (!read_document(scratch, call->body->str, call->body->len, &call->service->limits, &refusal,
                       read_batch, call))
        call_refuse(call, &refusal);
    arena_free(scratch);
    submit(call);
}

static cJSON *parse(GBytes *text) {
    struct json_error error;
    return text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), SIZE_MAX, &error) : NULL;
}

/* It is no check of a commit, so it stays out of the history. */
static void ask_for_reduction(cJSON *request, const cJSON *failure, const char *id) {
    for (const cJSON *field = failure->child; field; field = field->next)
        json_set(request, field->string, cJSON_Duplicate(field, true));
    cJSON_DeleteItemFromObjectCaseSensitive(request, "commit");
    json_set(request, "reduce", cJSON_CreateTrue());
    json_set(request, "baseline", cJSON_CreateFalse());
    json_set(request, "labels", cJSON_CreateObject());
    cJSON_AddStringToObject(json_member(request, "labels"), "reduces", id);
}

void reduce_job(struct call *call) {
    const char *id = call->captures[0], *target = NULL;
    int64_t llvm = 0;
    if (!parameter_read_target(call, &target) || !parameter_read_llvm(call, &llvm) ||
        !begin(call, arena_printf(call->arena, "reduce %s %s %d", id, target ? target : "", (int)llvm),
               false))
        return;
    g_autoptr(GBytes) request_text = view_request(call->db, id),
                      failure_text = view_failure(call->db, id, target, llvm);
    g_autoptr(cJSON) request = parse(request_text), failure = parse(failure_text);
    if (!request) {
        call_fail(call, 404, "not_found", "there is no such job");
    } else if (!failure) {
        call_fail(call, 409, "nothing_failed", "the job has no such result with the verdict fail");
    } else {
        ask_for_reduction(request, failure, id);
        make_room(call, 1);
        add_job(call, json_print_bytes(request), "");
    }
    submit(call);
}
