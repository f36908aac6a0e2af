#include "worker/process/watch.h"

#include "common/json.h"
#include "worker/process/death.h"
#include "worker/process/memory.h"
#include "worker/process/spawn.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    TICK_MS = 10, /* between looks at the clock and at the job's memory */
    LOG_BYTES = 1 << 20,
    WANTED_LOG_BYTES = 128 << 20, /* once the job has asked to read it */
    MOST_ARTIFACTS = 12,
};

struct watch {
    struct task *task;
    const struct errand *errand;
    struct crew crew;
    struct death death;
    GString *log;
    struct answer answer; /* its result is the last one kept, until the final one comes */
    bool over, answered, awaits_timing, wants_log, compiling_ended;
    int64_t phase_began, compile_time;
    int64_t own_deadline; /* that the job asked for, or 0 */
    int64_t bytes_before_compiling;
};

/* Tries twice, since a process that waited for work may have been killed meanwhile. */
static bool dispatch(struct watch *watch) {
    const struct errand *errand = watch->errand;
    struct link_order order = {{watch->task->order.seed, *errand->limits},
                               errand->target_index,
                               errand->purpose,
                               errand->earlier_code != NULL};
    for (int attempt = 0; attempt < 2 && crew_take(&watch->crew); attempt++) {
        struct memory_use use = memory_of(watch->crew.job);
        watch->bytes_before_compiling = use.resident;
        if (memory_cap_job(watch->crew.job, use, errand->limits) &&
            frame_write(watch->crew.link, (enum frame_type)LINK_ORDER, &order, sizeof order, errand->text,
                        errand->length))
            return true;
        crew_dismiss(&watch->crew);
    }
    return false;
}

/* False at the end of the log. */
static bool read_log(struct watch *watch) {
    char bytes[64 << 10];
    ssize_t got = read(watch->crew.log, bytes, sizeof bytes);
    if (watch->log->len > (watch->wants_log ? WANTED_LOG_BYTES : LOG_BYTES))
        g_string_erase(watch->log, 0, (gssize)watch->log->len / 2);
    for (ssize_t i = 0; i < got; i++)
        g_string_append_c(watch->log, bytes[i] ? bytes[i] : ' ');
    return got > 0;
}

static void enter_phase(struct watch *watch, enum phase phase) {
    int64_t now = g_get_monotonic_time();
    if (watch->death.phase != PHASE_CHECK)
        watch->compile_time += now - watch->phase_began;
    else if (now - watch->phase_began > TICK_MS * G_TIME_SPAN_MILLISECOND)
        watch->bytes_before_compiling = memory_of(watch->crew.job).resident;
    watch->phase_began = now;
    watch->death.phase = phase;
}

/* The server stores a result as it comes, so it must be sound even if the job is not. */
static bool keep_result(struct watch *watch, const struct frame *frame) {
    g_autofree char *text = g_utf8_make_valid(frame->payload, frame->length);
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, "verdict"));
    enum verdict verdict = VERDICT_ERROR;
    bool sound = name && verdict_from_name(name, &verdict);
    cJSON_Delete(json);
    if (sound) {
        g_free(watch->answer.result);
        watch->answer.result = g_steal_pointer(&text);
        watch->over = verdict == VERDICT_FAIL && watch->errand->first_failure_will_do;
    }
    return sound;
}

static bool hand_over_log(struct watch *watch) {
    while (poll(&(struct pollfd){watch->crew.log, POLLIN, 0}, 1, 0) > 0 && read_log(watch))
        continue;
    watch->wants_log =
        frame_write(watch->crew.link, (enum frame_type)LINK_LOG, watch->log->str, watch->log->len, NULL, 0);
    g_string_truncate(watch->log, 0);
    return watch->wants_log;
}

static bool take_artifact(struct watch *watch, struct frame *frame) {
    if (strlen(frame->payload) >= frame->length || watch->answer.artifacts->len == MOST_ARTIFACTS)
        return false;
    g_ptr_array_add(watch->answer.artifacts,
                    g_bytes_new_take(g_steal_pointer(&frame->payload), frame->length));
    return true;
}

static bool hand_over_earlier(struct watch *watch, const char *name) {
    size_t length = 0;
    const char *bytes = artifacts_find(watch->errand->earlier_code, name, &length);
    return frame_write(watch->crew.link, (enum frame_type)LINK_EARLIER, bytes, length, NULL, 0);
}

/* Only the first word counts: by the second, the job may have run inputs that no key covers. */
static bool end_compiling(struct watch *watch, bool has_new_code) {
    if (!watch->compiling_ended && has_new_code)
        watch->answer.compiled = watch->answer.artifacts->len;
    return watch->compiling_ended = true;
}

static bool take_frame(struct watch *watch, struct frame *frame) {
    uint32_t phase = 0;
    int64_t allowed = 0;
    switch ((enum link_frame)frame->type) {
    case LINK_PHASE:
        memcpy(&phase, frame->payload, MIN(frame->length, sizeof phase));
        enter_phase(watch, MIN(phase, PHASE_CHECK));
        return true;
    case LINK_ARTIFACT:
        return take_artifact(watch, frame);
    case LINK_EARLIER:
        return hand_over_earlier(watch, frame->payload);
    case LINK_COMPILED:
        return end_compiling(watch, frame->payload[0]);
    case LINK_KEPT:
        if (!frame->length)
            g_clear_pointer(&watch->answer.result, g_free);
        return !frame->length || keep_result(watch, frame);
    case LINK_DEADLINE:
        memcpy(&allowed, frame->payload, MIN(frame->length, sizeof allowed));
        watch->own_deadline =
            allowed > 0 && watch->answer.result ? g_get_monotonic_time() + MIN(allowed, INT64_MAX / 2) : 0;
        flock(WORKER_TIMING_LOCK_FD, LOCK_UN);
        return true;
    case LINK_LOG:
        return hand_over_log(watch);
    case LINK_TIMING:
        return watch->awaits_timing = true;
    case LINK_RESULT:
        return watch->over = watch->answered = keep_result(watch, frame);
    default:
        return false;
    }
}

static void hear_job(struct watch *watch) {
    const struct limits *limits = watch->errand->limits;
    /* Generous, so that the server can refuse a result with large buffers by the name of its limit. */
    double most =
        (double)limits->artifact_bytes + (double)limits->result_bytes + 6.0 * (double)limits->buffer_bytes;
    struct frame frame;
    if (!frame_read(watch->crew.link, (size_t)MIN(most, INT32_MAX), &frame) || !take_frame(watch, &frame)) {
        watch->death.status = crew_stop_job(&watch->crew);
        watch->over = true;
    }
    g_free(frame.payload);
}

static void apply_limits(struct watch *watch, int64_t now) {
    const struct limits *limits = watch->errand->limits;
    bool compiling = watch->death.phase != PHASE_CHECK;
    int64_t compile_time = watch->compile_time + (compiling ? now - watch->phase_began : 0);
    if (compiling && compile_time / G_USEC_PER_SEC >= limits->compile_seconds)
        watch->death.cause = CAUSE_COMPILE_SECONDS;
    else if (now >= watch->errand->deadline)
        watch->death.cause = CAUSE_JOB_SECONDS;
    else if (compiling &&
             memory_of(watch->crew.job).resident - watch->bytes_before_compiling > limits->compile_bytes)
        watch->death.cause = CAUSE_COMPILE_BYTES;
    watch->over = watch->death.cause != CAUSE_CRASH || (watch->own_deadline && now >= watch->own_deadline);
}

/* Never blocks, so that a job that waits for its turn can still be cancelled. */
static void offer_timing(struct watch *watch) {
    if (flock(WORKER_TIMING_LOCK_FD, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return;
    struct frame baseline = task_baseline(watch->task, watch->errand->target);
    watch->awaits_timing = false;
    frame_write(watch->crew.link, (enum frame_type)LINK_TIMING, baseline.payload, baseline.length, NULL, 0);
}

static void follow(struct watch *watch) {
    enum { SERVER, LINK, LOG };
    struct pollfd fds[] = {
        {watch->task->server, POLLIN, 0}, {watch->crew.link, POLLIN, 0}, {watch->crew.log, POLLIN, 0}};
    int64_t last_look = watch->phase_began;
    while (!watch->over && !watch->task->cancelled) {
        if (poll(fds, G_N_ELEMENTS(fds), watch->awaits_timing ? 1 : TICK_MS) < 0)
            continue;
        if (fds[LOG].revents && !read_log(watch))
            fds[LOG].fd = -1;
        if (fds[LINK].revents)
            hear_job(watch);
        if (fds[SERVER].revents)
            task_hear_server(watch->task);
        if (watch->awaits_timing && !watch->over)
            offer_timing(watch);
        int64_t now = g_get_monotonic_time();
        if (!watch->over && now - last_look >= TICK_MS * G_TIME_SPAN_MILLISECOND) {
            last_look = now;
            apply_limits(watch, now);
        }
    }
    flock(WORKER_TIMING_LOCK_FD, LOCK_UN);
    while (!watch->crew.job && read_log(watch))
        continue;
}

static char *epitaph(struct watch *watch) {
    watch->death.log = watch->log->str;
    g_autoptr(cJSON) result = death_result(&watch->death, watch->errand->target, watch->errand->limits);
    g_autofree char *text = json_print(result);
    return g_utf8_make_valid(text, -1);
}

struct answer watch_errand(struct task *task, const struct errand *errand) {
    g_autoptr(GString) log = g_string_new(NULL);
    struct watch watch = {task,
                          errand,
                          .death = {.phase = PHASE_CHECK},
                          .log = log,
                          .answer = {.artifacts = artifacts_new()},
                          .phase_began = g_get_monotonic_time()};
    if (watch.phase_began >= errand->deadline || task->cancelled) {
        watch.death.cause = CAUSE_JOB_SECONDS;
    } else if (dispatch(&watch)) {
        crews_prepare();
        follow(&watch);
    } else {
        watch.death.cause = CAUSE_NO_PROCESS;
        task->crippled = true;
    }
    if (task->cancelled)
        g_clear_pointer(&watch.answer.result, g_free);
    else if (!watch.answer.result)
        watch.answer.result = epitaph(&watch);
    (watch.answered ? crew_retire : crew_dismiss)(&watch.crew);
    return watch.answer;
}

void answer_clear(struct answer *answer) {
    g_clear_pointer(&answer->result, g_free);
    g_clear_pointer(&answer->artifacts, g_ptr_array_unref);
}
