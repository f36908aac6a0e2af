#include "server/queue/answers.h"

#include <string.h>

enum {
    MOST_HELLO_BYTES = 1 << 20,
    MOST_NAME_BYTES = 128,
    MOST_ARTIFACTS_PER_TARGET = 16,
    MOST_STORABLE_BYTES = 512 << 20, /* SQLite takes no value of 1 GB */
};

cJSON *read_hello(int socket) {
    struct frame frame;
    if (!frame_read(socket, MOST_HELLO_BYTES, &frame))
        return NULL;
    struct json_error error;
    g_autoptr(cJSON) hello = json_parse(frame.payload, frame.length, MOST_HELLO_BYTES, &error);
    g_free(frame.payload);
    bool sound = frame.type == FRAME_HELLO && json_member_text(hello, "llvm") &&
                 json_member_text(hello, "machine") && cJSON_IsArray(json_member(hello, "targets"));
    return sound ? g_steal_pointer(&hello) : NULL;
}

/* It goes into URLs, and clients save files by it. */
static bool is_artifact_name(const char *name) {
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");
    return g_ascii_isalnum(name[0]) && !name[length] && length <= MOST_NAME_BYTES;
}

static bool add_artifact(const struct frame *frame, GBytes *payload, const char *target,
                         const struct limits *limits, struct outcome *outcome) {
    size_t name_at = strlen(target) + 1;
    if (name_at >= frame->length || strcmp(frame->payload, target) != 0)
        return false;
    const char *name = frame->payload + name_at;
    size_t body_at = name_at + strlen(name) + 1;
    if (body_at > frame->length || frame->length - body_at > (size_t)limits->artifact_bytes ||
        !is_artifact_name(name) ||
        outcome->artifacts->len >= (outcome->results->len + 1) * MOST_ARTIFACTS_PER_TARGET)
        return false;
    struct artifact artifact = {target, arena_printf(outcome->arena, "%s", name),
                                g_bytes_new_from_bytes(payload, body_at, frame->length - body_at)};
    arena_adopt(outcome->arena, artifact.body, (GDestroyNotify)g_bytes_unref);
    g_array_append_val(outcome->artifacts, artifact);
    return true;
}

/* A value costs far more memory than its text, so the limit in bytes bounds their number too. */
static enum answer add_result(const struct frame *frame, const char *target, const struct limits *limits,
                              struct outcome *outcome) {
    struct json_error error;
    g_autoptr(cJSON) result =
        json_parse(frame->payload, frame->length, 1024 + limits->result_bytes / 32, &error);
    enum verdict verdict = VERDICT_ERROR;
    if (g_strcmp0(json_member_text(result, "target"), target) != 0 ||
        !verdict_from_name(json_member_text(result, "verdict"), &verdict))
        return error.too_many_values ? ANSWER_TOO_LONG : ANSWER_NONSENSE;
    outcome_add_result(outcome, verdict, result);
    return ANSWER_MORE;
}

enum answer read_answer(int socket, const struct limits *limits, const struct job_record *job,
                        struct outcome *outcome) {
    size_t most =
        MIN(MAX(limits->result_bytes, limits->artifact_bytes + 2 * MOST_NAME_BYTES), MOST_STORABLE_BYTES);
    struct frame frame;
    bool whole = frame_read(socket, most, &frame);
    g_autoptr(GBytes) payload = whole ? g_bytes_new_take(frame.payload, frame.length) : NULL;
    const char *target = job->targets[outcome->results->len];
    if (target && frame.type == FRAME_RESULT && frame.length > MIN((size_t)limits->result_bytes, most))
        return ANSWER_TOO_LONG;
    if (!whole)
        return frame.length > most ? ANSWER_NONSENSE : ANSWER_NOTHING;
    if (target && frame.type == FRAME_RESULT)
        return add_result(&frame, target, limits, outcome);
    if (target && frame.type == FRAME_ARTIFACT && add_artifact(&frame, payload, target, limits, outcome))
        return ANSWER_MORE;
    return frame.type == FRAME_DONE ? ANSWER_DONE : ANSWER_NONSENSE;
}

void outcome_give_up(struct outcome *outcome, const struct job_record *job, const char *message) {
    while (!outcome_is_whole(outcome, job)) {
        g_autoptr(cJSON) result = cJSON_CreateObject();
        cJSON_AddStringToObject(result, "target", job->targets[outcome->results->len]);
        cJSON_AddStringToObject(result, "verdict", verdict_names[VERDICT_ERROR]);
        cJSON_AddStringToObject(result, "message", message);
        outcome_add_result(outcome, VERDICT_ERROR, result);
    }
}
