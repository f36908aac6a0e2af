#include "worker/process/link.h"

#include <inttypes.h>
#include <string.h>

static bool tell(const struct job *job, enum link_frame type, const void *head, size_t head_length,
                 const void *body, size_t body_length) {
    return job->link && job->link->supervisor >= 0 &&
           frame_write(job->link->supervisor, (enum frame_type)type, head, head_length, body, body_length);
}

static bool tell_json(const struct job *job, enum link_frame type, const cJSON *json) {
    char *text = cJSON_PrintUnformatted(json);
    bool told = text && tell(job, type, text, strlen(text), NULL, 0);
    cJSON_free(text);
    return told;
}

struct job_terms job_terms(const struct job *job) {
    return job->link ? job->link->terms : (struct job_terms){0};
}

void job_enter_phase(const struct job *job, enum phase phase) {
    if (!job->link || job->link->phase == phase)
        return;
    job->link->phase = phase;
    tell(job, LINK_PHASE, &(uint32_t){phase}, sizeof(uint32_t), NULL, 0);
}

void job_keep_result(const struct job *job, const cJSON *result) {
    if (result)
        tell_json(job, LINK_KEPT, result);
    else
        tell(job, LINK_KEPT, NULL, 0, NULL, 0);
}

void job_give_up_after(const struct job *job, int64_t microseconds) {
    tell(job, LINK_DEADLINE, &microseconds, sizeof microseconds, NULL, 0);
}

static bool ask(const struct job *job, enum link_frame type, struct frame *answer) {
    return tell(job, type, NULL, 0, NULL, 0) && frame_read(job->link->supervisor, UINT32_MAX, answer);
}

char *job_take_log(const struct job *job) {
    struct frame frame;
    return ask(job, LINK_LOG, &frame) ? frame.payload : g_strdup("");
}

const char *job_take_earlier(const struct job *job, const char *name, size_t *length) {
    struct frame frame;
    bool answered = tell(job, LINK_EARLIER, name, strlen(name), NULL, 0) &&
                    frame_read(job->link->supervisor, UINT32_MAX, &frame);
    *length = answered ? frame.length : 0;
    return answered ? arena_adopt(job->arena, frame.payload, g_free) : "";
}

void job_end_compiling(const struct job *job, bool has_new_code) {
    tell(job, LINK_COMPILED, &has_new_code, sizeof has_new_code, NULL, 0);
}

struct baseline job_await_timing(const struct job *job) {
    struct frame frame;
    if (!ask(job, LINK_TIMING, &frame))
        return (struct baseline){0};
    const char *text = arena_adopt(job->arena, frame.payload, g_free);
    size_t head = strlen(text) + 1;
    if (head > frame.length)
        return (struct baseline){0};
    return (struct baseline){arena_adopt(job->arena, cJSON_Parse(text), (GDestroyNotify)cJSON_Delete),
                             text + head, frame.length - head};
}

bool link_send_result(const struct job *job, const cJSON *result) {
    return tell_json(job, LINK_RESULT, result);
}

bool job_send_artifact(const struct job *job, const char *name, const void *bytes, size_t length,
                       struct problem *problem) {
    if (length > (uint64_t)job->limits->artifact_bytes)
        return problem_set(problem, VERDICT_ERROR,
                           "%s has %zu bytes, over the limit artifact_bytes (%" PRId64 ")", name, length,
                           job->limits->artifact_bytes);
    tell(job, LINK_ARTIFACT, name, strlen(name) + 1, bytes, length);
    return true;
}
