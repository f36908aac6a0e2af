#include "worker/process/supervisor.h"

#include "common/json.h"
#include "worker/process/death.h"
#include "worker/process/spawn.h"
#include "worker/process/stock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    TICK_MS = 10, /* between looks at the clock and at the job's memory */
    IDLE_MS = 20, /* without a job, after which dead processes are collected */
    LOG_BYTES = 1 << 20,
    WANTED_LOG_BYTES = 128 << 20, /* once the job has asked to read it */
    CHECK_COPIES = 12,            /* of an input's buffers, with their poison, that checking may hold */
};

/* One job, over all its targets. */
struct task {
    int server;
    struct job_order order;
    const char *text;
    size_t length;
    const GArray *baselines; /* of struct frame */
    int64_t deadline;        /* all times are monotonic microseconds */
    bool cancelled, server_gone, crippled;
};

/* One target of it. */
struct watch {
    struct task *task;
    const char *target;
    struct crew crew;
    struct death death;
    GString *log;
    GHashTable *shelf; /* of the stocked kernel that the job may use, or NULL */
    bool fills_shelf;  /* the request is the supervisor's own */
    char *result;      /* the final result, or the last one kept */
    bool over, answered, awaits_timing, wants_log;
    int64_t phase_began, compile_time;
    int64_t own_deadline; /* that the job asked for, or 0 */
    int64_t bytes_before_compiling;
};

struct memory_use {
    int64_t resident, mapped; /* private bytes */
};

static struct memory_use memory_of(pid_t pid) {
    enum { RESIDENT = 1, SHARED, DATA = 5, FIELDS };
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid), *text = NULL;
    int64_t bytes[FIELDS] = {0};
    if (g_file_get_contents(path, &text, NULL, NULL)) {
        char *next = text;
        for (int i = 0; i < FIELDS; i++)
            bytes[i] = g_ascii_strtoll(next, &next, 10) * getpagesize();
    }
    return (struct memory_use){bytes[RESIDENT] - bytes[SHARED], bytes[DATA]};
}

/* The kernel holds a job to this at all times; compile_bytes is applied more closely by watching. */
static bool cap_memory(struct watch *watch) {
    const struct limits *limits = &watch->task->order.limits;
    struct memory_use use = memory_of(watch->crew.job);
    watch->bytes_before_compiling = use.resident;
    double checked =
        (double)limits->buffer_bytes + (double)limits->global_bytes + (double)limits->stack_bytes;
    rlim_t most = (rlim_t)MIN((double)limits->compile_bytes + CHECK_COPIES * checked + (1 << 30), 0x1p60);
    const struct {
        __rlimit_resource_t resource;
        rlim_t most;
    } caps[] = {{RLIMIT_DATA, use.mapped + most}, {RLIMIT_FSIZE, most}};
    for (size_t i = 0; i < G_N_ELEMENTS(caps); i++) {
        struct rlimit limit;
        if (prlimit(watch->crew.job, caps[i].resource, NULL, &limit))
            return false;
        limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, caps[i].most);
        if (prlimit(watch->crew.job, caps[i].resource, &limit, NULL))
            return false;
    }
    return true;
}

/* Tries twice, since a process that waited for work may have been killed meanwhile. */
static bool dispatch(struct watch *watch, const char *text, size_t length, int target) {
    const struct task *task = watch->task;
    struct link_order order = {task->order, target};
    for (int attempt = 0; attempt < 2 && crew_take(&watch->crew); attempt++) {
        if (cap_memory(watch) &&
            frame_write(watch->crew.link, (enum frame_type)LINK_ORDER, &order, sizeof order, text, length))
            return true;
        crew_dismiss(&watch->crew);
    }
    return false;
}

static void tell_server(struct task *task, enum frame_type type, const char *head, size_t head_length,
                        const char *body, size_t body_length) {
    if (!task->server_gone && !frame_write(task->server, type, head, head_length, body, body_length))
        task->server_gone = task->cancelled = true;
}

static void hear_server(struct task *task) {
    struct frame frame;
    task->server_gone = !frame_read(task->server, 0, &frame) || frame.type != FRAME_CANCEL;
    task->cancelled = true;
    g_free(frame.payload);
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
        g_free(watch->result);
        watch->result = g_steal_pointer(&text);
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

static bool take_artifact(struct watch *watch, const struct frame *frame) {
    size_t head = strlen(frame->payload) + 1;
    if (head > frame->length)
        return false;
    if (watch->fills_shelf)
        g_hash_table_insert(watch->shelf, g_strdup(frame->payload),
                            g_bytes_new(frame->payload + head, frame->length - head));
    else
        tell_server(watch->task, FRAME_ARTIFACT, watch->target, strlen(watch->target) + 1, frame->payload,
                    frame->length);
    return true;
}

static bool hand_over_stocked(struct watch *watch, const char *name) {
    GBytes *bytes = watch->shelf ? g_hash_table_lookup(watch->shelf, name) : NULL;
    gsize length = 0;
    const void *data = bytes && !watch->fills_shelf ? g_bytes_get_data(bytes, &length) : NULL;
    return frame_write(watch->crew.link, (enum frame_type)LINK_STOCKED, data, length, NULL, 0);
}

static bool take_frame(struct watch *watch, const struct frame *frame) {
    uint32_t phase = 0;
    int64_t allowed = 0;
    switch ((enum link_frame)frame->type) {
    case LINK_PHASE:
        memcpy(&phase, frame->payload, MIN(frame->length, sizeof phase));
        enter_phase(watch, MIN(phase, PHASE_CHECK));
        return true;
    case LINK_ARTIFACT:
        return take_artifact(watch, frame);
    case LINK_STOCKED:
        return hand_over_stocked(watch, frame->payload);
    case LINK_KEPT:
        if (!frame->length)
            g_clear_pointer(&watch->result, g_free);
        return !frame->length || keep_result(watch, frame);
    case LINK_DEADLINE:
        memcpy(&allowed, frame->payload, MIN(frame->length, sizeof allowed));
        watch->own_deadline =
            allowed > 0 && watch->result ? g_get_monotonic_time() + MIN(allowed, INT64_MAX / 2) : 0;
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
    const struct limits *limits = &watch->task->order.limits;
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
    const struct limits *limits = &watch->task->order.limits;
    bool compiling = watch->death.phase != PHASE_CHECK;
    int64_t compile_time = watch->compile_time + (compiling ? now - watch->phase_began : 0);
    if (compiling && compile_time / G_USEC_PER_SEC >= limits->compile_seconds)
        watch->death.cause = CAUSE_COMPILE_SECONDS;
    else if (now >= watch->task->deadline)
        watch->death.cause = CAUSE_JOB_SECONDS;
    else if (compiling &&
             memory_of(watch->crew.job).resident - watch->bytes_before_compiling > limits->compile_bytes)
        watch->death.cause = CAUSE_COMPILE_BYTES;
    watch->over = watch->death.cause != CAUSE_CRASH || (watch->own_deadline && now >= watch->own_deadline);
}

static struct frame baseline_for(const struct watch *watch) {
    for (guint i = 0; i < watch->task->baselines->len; i++) {
        struct frame frame = g_array_index(watch->task->baselines, struct frame, i);
        g_autoptr(cJSON) facts = cJSON_Parse(frame.payload);
        if (g_strcmp0(json_member_text(facts, "target"), watch->target) == 0)
            return frame;
    }
    return (struct frame){0};
}

/* Never blocks, so that a job that waits for its turn can still be cancelled. */
static void offer_timing(struct watch *watch) {
    if (flock(WORKER_TIMING_LOCK_FD, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return;
    struct frame baseline = baseline_for(watch);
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
            hear_server(watch->task);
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

static void answer(struct watch *watch) {
    if (!watch->result) {
        watch->death.log = watch->log->str;
        cJSON *result = death_result(&watch->death, watch->target, &watch->task->order.limits);
        char *text = cJSON_PrintUnformatted(result);
        watch->result = g_utf8_make_valid(text, -1);
        cJSON_free(text);
        cJSON_Delete(result);
    }
    tell_server(watch->task, FRAME_RESULT, watch->result, strlen(watch->result), NULL, 0);
}

static struct watch watch_new(struct task *task, const char *target, GString *log, GHashTable *shelf) {
    return (struct watch){.task = task,
                          .target = target,
                          .death = {.phase = PHASE_CHECK},
                          .log = log,
                          .shelf = shelf,
                          .phase_began = g_get_monotonic_time()};
}

/* If compiling fails, the shelf stays empty, and the job meets the failure for itself. */
static GHashTable *filled_shelf(struct task *task, const struct request *request, const char *target) {
    g_autofree char *order = stock_order(request, target);
    g_autoptr(GString) log = g_string_new(NULL);
    struct watch watch = watch_new(task, target, log, stock_shelf(order));
    watch.fills_shelf = !g_hash_table_size(watch.shelf);
    if (watch.fills_shelf && dispatch(&watch, order, strlen(order), 0)) {
        crews_prepare();
        follow(&watch);
        crew_dismiss(&watch.crew);
    }
    if (!g_hash_table_contains(watch.shelf, "kernel.o"))
        g_hash_table_remove_all(watch.shelf);
    g_free(watch.result);
    return watch.shelf;
}

static void run_target(struct task *task, const struct request *request, int index) {
    g_autoptr(GString) log = g_string_new(NULL);
    const char *target = request->targets[index];
    struct watch watch =
        watch_new(task, target, log, stock_serves(request) ? filled_shelf(task, request, target) : NULL);
    if (watch.phase_began >= task->deadline) {
        watch.death.cause = CAUSE_JOB_SECONDS;
    } else if (dispatch(&watch, task->text, task->length, index)) {
        crews_prepare();
        follow(&watch);
    } else {
        watch.death.cause = CAUSE_NO_PROCESS;
        task->crippled = true;
    }
    if (!task->cancelled)
        answer(&watch);
    /* Before the killing, which would keep the server waiting for a processor. */
    if (task->cancelled || index == request->target_count - 1)
        tell_server(task, FRAME_DONE, NULL, 0, NULL, 0);
    (watch.answered ? crew_retire : crew_dismiss)(&watch.crew);
    g_free(watch.result);
}

/* The server has read the request under the same limits, so this takes a server of another version. */
static void refuse_request(struct task *task, const struct refusal *refusal) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "verdict", verdict_names[VERDICT_ERROR]);
    cJSON_AddStringToObject(result, "message", refusal->message);
    char *text = cJSON_PrintUnformatted(result);
    tell_server(task, FRAME_RESULT, text, strlen(text), NULL, 0);
    tell_server(task, FRAME_DONE, NULL, 0, NULL, 0);
    cJSON_free(text);
    cJSON_Delete(result);
}

static void run_job(struct task *task, const struct frame *frame) {
    memcpy(&task->order, frame->payload, sizeof task->order);
    task->text = frame->payload + sizeof task->order;
    task->length = frame->length - sizeof task->order;
    task->deadline = g_get_monotonic_time() + MIN(task->order.limits.job_seconds, INT32_MAX) * G_USEC_PER_SEC;
    struct arena *arena = arena_new();
    struct refusal refusal;
    const struct request *request =
        request_read(arena, task->text, task->length, &task->order.limits, &refusal);
    if (!request)
        refuse_request(task, &refusal);
    for (int i = 0; request && i < request->target_count && !task->cancelled; i++)
        run_target(task, request, i);
    arena_free(arena);
}

static void frame_clear(void *frame) {
    g_free(((struct frame *)frame)->payload);
}

bool supervise(int server) {
    g_autoptr(GArray) baselines = g_array_new(FALSE, FALSE, sizeof(struct frame));
    g_array_set_clear_func(baselines, frame_clear);
    for (;;) {
        if (poll(&(struct pollfd){server, POLLIN, 0}, 1, IDLE_MS) == 0)
            crews_prepare();
        struct frame frame;
        if (!frame_read(server, UINT32_MAX, &frame))
            return true;
        if (frame.type == FRAME_BASELINE) {
            g_array_append_val(baselines, frame);
            continue;
        }
        struct task task = {.server = server, .baselines = baselines};
        if (frame.type == FRAME_JOB && frame.length >= sizeof task.order) {
            run_job(&task, &frame);
            g_array_set_size(baselines, 0);
        }
        g_free(frame.payload);
        if (task.server_gone || task.crippled)
            return !task.crippled;
    }
}
