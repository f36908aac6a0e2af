/* What remote workers call. See server/remote/leases.h. */
#include "schema/reader.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"
#include "server/queue/answers.h"
#include "server/remote/leases.h"

enum { MOST_CHECK_IN_BYTES = 64 << 10, MOST_ID_BYTES = 64 };

/* With its token's name, so that no other token can speak for it. NULL, with a reply, without a broker. */
static const char *worker_of(struct call *call) {
    if (!call->service->leases)
        call_fail(call, 409, "no_broker", "this service has no remote workers; start it with --nats");
    return call->response
               ? NULL
               : arena_printf(call->arena, "%s/%.*s", call->caller.name, MOST_ID_BYTES, call->captures[0]);
}

static bool read_protocol(struct reader *reader, const cJSON *json, void *out G_GNUC_UNUSED) {
    return cJSON_GetNumberValue(json) == PROTOCOL_VERSION ||
           refuse(reader, "invalid_value", "the worker and the service are different versions of Assay");
}

static bool read_worker_hello(struct reader *reader, const cJSON *json, void *out) {
    *(const cJSON **)out = json;
    return hello_is_sound(json) || refuse(reader, "invalid_value", "expected llvm, machine and targets");
}

static bool read_only(struct reader *reader, const cJSON *json, void *out) {
    *(const cJSON **)out = json;
    return expect_array(reader, json, 1, INT_MAX);
}

static bool read_check_in(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"protocol", read_protocol, 0, true},
        {"hello", read_worker_hello, offsetof(struct check_in, hello), true},
        {"only", read_only, offsetof(struct check_in, only), false},
        {"lease", read_text, offsetof(struct check_in, lease), false},
        {"listens", read_flag, offsetof(struct check_in, listens), true},
        {0},
    };
    return read_fields(reader, json, fields, out);
}

void check_in_worker(struct call *call) {
    const char *worker = worker_of(call);
    struct limits limits = {.body_bytes = MOST_CHECK_IN_BYTES, .json_values = MOST_CHECK_IN_BYTES};
    struct check_in check_in = {0};
    struct refusal refusal;
    if (!worker)
        return;
    if (!read_document(call->arena, call->body->str, call->body->len, &limits, &refusal, read_check_in,
                       &check_in)) {
        call_refuse(call, &refusal);
        return;
    }
    GBytes *terms = leases_check_in(call->service->leases, worker, &check_in);
    if (terms)
        call_reply_json(call, 200, terms);
    else
        call_fail(call, 429, "limit_exceeded", "the service has as many workers as it can take");
}

static void reply_done(struct call *call) {
    call_reply_json(call, 200, g_bytes_new_static("{}", 2));
}

void check_out_worker(struct call *call) {
    const char *worker = worker_of(call);
    if (!worker)
        return;
    leases_check_out(call->service->leases, worker);
    reply_done(call);
}

void claim_lease(struct call *call) {
    const char *worker = worker_of(call);
    GBytes *order = worker ? leases_claim(call->service->leases, worker, call->captures[1]) : NULL;
    if (order)
        call_reply(call, 200, "application/octet-stream", order);
    else if (worker)
        call_fail(call, 410, "gone", "the offer has been taken or withdrawn");
}

void answer_lease(struct call *call) {
    const char *worker = worker_of(call);
    g_autoptr(GBytes) frames = g_string_free_to_bytes(g_steal_pointer(&call->body));
    if (worker && leases_answer(call->service->leases, worker, call->captures[1], frames,
                                parameter_given(call, "ended")))
        reply_done(call);
    else if (worker)
        call_fail(call, 410, "gone", "the lease has ended");
}
