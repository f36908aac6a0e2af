#include "server/forge/delivery.h"
#include "server/forge/hooks.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"

/* The forge shows this answer beside the delivery. It is never a refusal, which GitLab would hold against
 * the hook. */
static void reply_delivery(struct call *call, const char *ignored) {
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    cJSON_AddBoolToObject(answer, "accepted", !ignored);
    cJSON_AddStringToObject(answer, "message", ignored ? ignored : "the commit will be checked");
    call_reply_json(call, ignored ? 200 : 202, json_print_bytes(answer));
}

static void after_delivery(struct call *call) {
    if (call_was_stored(call))
        reply_delivery(call, call->run_is_new ? NULL : "an earlier delivery covers this commit");
}

/* False, with a reply, unless the call comes from the hook's forge. */
static bool check_sender(struct call *call, const struct hook *hook) {
    const struct forge *forge = hook->forge;
    if (g_str_has_prefix(call->body->str, "payload="))
        call_fail(call, 415, "form_payload", "set the webhook's content type to application/json");
    else if (!delivery_is_authentic(hook, call_header(call, forge->proof_header), call->body->str,
                                    call->body->len))
        call_fail(call, 401, "bad_signature", "the header %s is missing, or does not match the hook's secret",
                  forge->proof_header);
    else if (!call_header(call, forge->event_header))
        call_fail(call, 400, "missing_field", "the header %s is missing", forge->event_header);
    return !call->response;
}

void receive_delivery(struct call *call) {
    const struct hook *hook = hooks_find(call->service->hooks, call->captures[0]);
    if (!hook) {
        call_fail(call, 404, "not_found", "there is no such hook in the setting \"hooks\"");
        return;
    }
    if (!check_sender(call, hook))
        return;
    struct delivery *delivery = ARENA_NEW(call->arena, struct delivery, 1);
    *delivery = (struct delivery){.hook = hook, .event = call_header(call, hook->forge->event_header)};
    struct refusal refusal;
    if (!read_document(call->arena, call->body->str, call->body->len, &call->service->limits, &refusal,
                       read_delivery, delivery))
        call_refuse(call, &refusal);
    else if (delivery->ignored)
        reply_delivery(call, delivery->ignored);
    else if (call_suspend(call, after_delivery))
        hooks_add_run(call->service->hooks, &delivery->run, &call->run_is_new, call_on_stored, call);
}

void list_runs(struct call *call) {
    GBytes *runs = view_runs(call->db, call->captures[0], parameter_given(call, "repository"));
    if (runs)
        call_reply_json(call, 200, runs);
}
