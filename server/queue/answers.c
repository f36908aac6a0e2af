#include "server/queue/answers.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_WORKERS_LOST = 3,
    MOST_HELLO_BYTES = 1 << 20,
    MOST_NAME_BYTES = 128,
    MOST_ARTIFACTS_PER_TARGET = 16,
    MOST_STORABLE_BYTES = 512 << 20, /* SQLite takes no value of 1 GB */
};

bool hello_is_sound(const cJSON *hello) {
    return json_member_text(hello, "llvm") && json_member_text(hello, "machine") &&
           cJSON_IsArray(json_member(hello, "targets"));
}

cJSON *read_hello(int socket) {
    struct frame frame;
    if (!frame_read(socket, MOST_HELLO_BYTES, &frame))
        return NULL;
    struct json_error error;
    g_autoptr(cJSON) hello = json_parse(frame.payload, frame.length, MOST_HELLO_BYTES, &error);
    g_free(frame.payload);
    return frame.type == FRAME_HELLO && hello_is_sound(hello) ? g_steal_pointer(&hello) : NULL;
}

/* It goes into URLs, and clients save files by it. */
static bool is_artifact_name(const char *name) {
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");
    return g_ascii_isalnum(name[0]) && !name[length] && length <= MOST_NAME_BYTES;
}

/* The part that the worker is to answer for next, or NULL. */
static const struct part *next_part(const struct answers *answers) {
    guint answered = answers->outcome->results->len;
    return answered < answers->task->positions->len ? task_part(answers->task, answered) : NULL;
}

static int next_position(const struct answers *answers) {
    return task_position(answers->task, answers->outcome->results->len);
}

static bool add_artifact(const struct answers *answers, GBytes *payload) {
    struct outcome *outcome = answers->outcome;
    size_t length = 0;
    const char *target = next_part(answers)->target, *bytes = g_bytes_get_data(payload, &length);
    size_t name_at = strlen(target) + 1;
    if (name_at >= length || memcmp(bytes, target, name_at) != 0)
        return false;
    const char *name = bytes + name_at;
    size_t body_at = name_at + strnlen(name, length - name_at) + 1;
    if (body_at > length || length - body_at > (size_t)queue_limits(answers->queue)->artifact_bytes ||
        !is_artifact_name(name) ||
        outcome->artifacts->len >= (outcome->results->len + 1) * MOST_ARTIFACTS_PER_TARGET)
        return false;
    struct artifact artifact = {next_position(answers), arena_printf(outcome->arena, "%s", name),
                                g_bytes_new_from_bytes(payload, body_at, length - body_at)};
    arena_adopt(outcome->arena, artifact.body, (GDestroyNotify)g_bytes_unref);
    g_array_append_val(outcome->artifacts, artifact);
    return true;
}

/* A value costs far more memory than its text, so the limit in bytes bounds their number too. */
static enum answer add_result(const struct answers *answers, GBytes *payload) {
    struct json_error error;
    g_autoptr(cJSON) result = json_parse(g_bytes_get_data(payload, NULL), g_bytes_get_size(payload),
                                         1024 + queue_limits(answers->queue)->result_bytes / 32, &error);
    enum verdict verdict = VERDICT_ERROR;
    if (g_strcmp0(json_member_text(result, "target"), next_part(answers)->target) != 0 ||
        !verdict_from_name(json_member_text(result, "verdict"), &verdict))
        return error.too_many_values ? ANSWER_TOO_LONG : ANSWER_NONSENSE;
    outcome_add_result(answers->outcome, next_position(answers), verdict, result);
    return ANSWER_MORE;
}

static size_t most_frame_bytes(const struct limits *limits) {
    return MIN(MAX(limits->result_bytes, limits->artifact_bytes + 2 * MOST_NAME_BYTES), MOST_STORABLE_BYTES);
}

size_t answers_most_bytes(const struct limits *limits) {
    return (MOST_ARTIFACTS_PER_TARGET + 2) * most_frame_bytes(limits);
}

/* There is no payload if the stream ended within it, or it is too long to read. */
static enum answer take_frame(const struct answers *answers, struct frame_header frame, GBytes *payload) {
    const struct limits *limits = queue_limits(answers->queue);
    size_t most = most_frame_bytes(limits);
    bool expected = next_part(answers);
    if (expected && frame.type == FRAME_RESULT && frame.length > MIN((size_t)limits->result_bytes, most))
        return ANSWER_TOO_LONG;
    if (!payload)
        return frame.length > most ? ANSWER_NONSENSE : ANSWER_NOTHING;
    if (expected && frame.type == FRAME_RESULT)
        return add_result(answers, payload);
    if (expected && frame.type == FRAME_ARTIFACT && add_artifact(answers, payload))
        return ANSWER_MORE;
    return frame.type == FRAME_DONE && (!expected || task_is_withdrawn(answers->task)) ? ANSWER_DONE
                                                                                       : ANSWER_NONSENSE;
}

struct answers answers_start(struct queue *queue, struct task *task, const cJSON *hello) {
    return (struct answers){
        queue, task,
        outcome_new(json_member_text(hello, "llvm"), json_member_text(hello, "machine"), task->started_at)};
}

enum answer answers_read(const struct answers *answers, int socket) {
    struct frame frame;
    bool whole = frame_read(socket, most_frame_bytes(queue_limits(answers->queue)), &frame);
    g_autoptr(GBytes) payload = whole ? g_bytes_new_take(frame.payload, frame.length) : NULL;
    return take_frame(answers, (struct frame_header){frame.type, frame.length}, payload);
}

enum answer answers_take(const struct answers *answers, GBytes *stream) {
    size_t length = 0, at = 0;
    const char *bytes = g_bytes_get_data(stream, &length);
    enum answer answer = ANSWER_MORE;
    for (struct frame_header frame; answer == ANSWER_MORE; at += frame.length) {
        if (length - at < sizeof frame)
            return ANSWER_NOTHING;
        memcpy(&frame, bytes + at, sizeof frame);
        at += sizeof frame;
        g_autoptr(GBytes) payload =
            frame.length <= length - at ? g_bytes_new_from_bytes(stream, at, frame.length) : NULL;
        answer = take_frame(answers, frame, payload);
    }
    return answer;
}

void answers_give_up(const struct answers *answers, enum verdict verdict, const char *message) {
    while (next_part(answers)) {
        g_autoptr(cJSON) result = cJSON_CreateObject();
        cJSON_AddStringToObject(result, "target", next_part(answers)->target);
        g_autofree char *wanted = g_strdup_printf("%d", next_part(answers)->llvm);
        if (next_part(answers)->llvm) /* a worker's whole version replaces it */
            cJSON_AddStringToObject(result, "llvm", wanted);
        cJSON_AddStringToObject(result, "verdict", verdict_names[verdict]);
        cJSON_AddStringToObject(result, "message", message);
        outcome_add_result(answers->outcome, next_position(answers), verdict, result);
    }
}

/* Why the task ends here, for g_free; or NULL if it has its results, or gets another try. */
static char *judge(const struct answers *answers, enum answer answer, const char *workers_end) {
    const struct limits *limits = queue_limits(answers->queue);
    if (answer == ANSWER_TOO_LATE)
        return g_strdup_printf("the job ran over the limit job_seconds (%" PRId64 ")", limits->job_seconds);
    if (answer == ANSWER_TOO_LONG)
        return g_strdup_printf("the result is over the limit result_bytes (%" PRId64 ")",
                               limits->result_bytes);
    if (answer == ANSWER_DONE || answer == ANSWER_STOPPED ||
        ++answers->task->workers_lost < MOST_WORKERS_LOST)
        return NULL;
    return g_strdup_printf("%d workers were lost on this job; the last %s", answers->task->workers_lost,
                           answer == ANSWER_NONSENSE ? "broke the protocol" : workers_end);
}

void answers_conclude(const struct answers *answers, enum answer answer, const char *workers_end) {
    if (answer == ANSWER_NONSENSE)
        g_array_set_size(answers->outcome->results, 0); /* its earlier words are in doubt too */
    g_autofree char *fault = judge(answers, answer, workers_end);
    if (fault)
        answers_give_up(answers, VERDICT_ERROR, fault);
    if (next_part(answers)) {
        arena_free(answers->outcome->arena);
        queue_put_back(answers->queue, answers->task);
    } else {
        queue_finish(answers->queue, answers->task, answers->outcome);
    }
}
