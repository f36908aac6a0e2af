#include "worker/process/supervisor.h"

#include "common/json.h"
#include "worker/process/cache.h"
#include "worker/process/spawn.h"
#include "worker/process/stock.h"
#include "worker/reduce/reduce.h"

#include <poll.h>
#include <string.h>

enum {
    IDLE_MS = 20,          /* without a job, after which dead processes are collected */
    STOCK_BYTES = 4 << 20, /* a smaller cache might not hold what was compiled only to be kept */
};

static struct answer run_and_keep_code(struct task *task, const struct errand *errand, const char *key) {
    struct answer answer = watch_errand(task, errand);
    cache_keep(key, answer.artifacts, answer.compiled, errand->limits->reuse_bytes);
    return answer;
}

/* If compiling fails there is none, and the job meets the failure for itself. */
static const GPtrArray *stocked_code(struct task *task, struct errand errand, const cJSON *order) {
    g_autofree char *key = cache_key(order, errand.target, errand.limits), *text = json_print(order);
    errand.text = text;
    errand.length = strlen(text);
    errand.target_index = 0;
    if (!cache_find(key) && errand.limits->reuse_bytes >= STOCK_BYTES) {
        struct answer answer = run_and_keep_code(task, &errand, key);
        answer_clear(&answer);
    }
    return cache_find(key);
}

static struct answer run_target(struct task *task, const struct request *request, struct errand errand) {
    g_autoptr(cJSON) order = stock_order(request, errand.target);
    if (order) {
        errand.earlier_code = stocked_code(task, errand, order);
        return watch_errand(task, &errand);
    }
    g_autofree char *key = cache_key(request->json, errand.target, errand.limits);
    errand.earlier_code = cache_find(key);
    return run_and_keep_code(task, &errand, key);
}

/* Clears the answer. */
static void send_answer(struct task *task, const char *target, struct answer *answer) {
    for (guint i = 0; !task->cancelled && i < answer->artifacts->len; i++) {
        size_t length = 0;
        const char *bytes = g_bytes_get_data(answer->artifacts->pdata[i], &length);
        task_tell_server(task, FRAME_ARTIFACT, target, strlen(target) + 1, bytes, length);
    }
    if (!task->cancelled)
        task_tell_server(task, FRAME_RESULT, answer->result, strlen(answer->result), NULL, 0);
    answer_clear(answer);
}

/* Reducing comes after every verdict, so that it takes no target's time. */
static void run_targets(struct task *task, const struct request *request, const char *text, size_t length) {
    g_autofree struct answer *answers = g_new0(struct answer, request->target_count);
    for (int i = 0; i < request->target_count; i++) {
        answers[i] = run_target(task, request,
                                (struct errand){text, length, request->targets[i], i,
                                                .limits = &task->order.limits, .deadline = task->deadline});
        if (!request->reduce)
            send_answer(task, request->targets[i], &answers[i]);
    }
    if (!request->reduce)
        return;
    reduce_failures(task, request, answers);
    for (int i = 0; i < request->target_count; i++)
        send_answer(task, request->targets[i], &answers[i]);
}

/* The server has read the request under the same limits, so this takes a server of another version. */
static void refuse_request(struct task *task, const struct refusal *refusal) {
    g_autoptr(cJSON) result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "verdict", verdict_names[VERDICT_ERROR]);
    cJSON_AddStringToObject(result, "message", refusal->message);
    g_autofree char *text = json_print(result);
    task_tell_server(task, FRAME_RESULT, text, strlen(text), NULL, 0);
}

static void run_job(struct task *task, const struct frame *frame) {
    memcpy(&task->order, frame->payload, sizeof task->order);
    const char *text = frame->payload + sizeof task->order;
    size_t length = frame->length - sizeof task->order;
    task->deadline = g_get_monotonic_time() + MIN(task->order.limits.job_seconds, INT32_MAX) * G_USEC_PER_SEC;
    struct arena *arena = arena_new();
    struct refusal refusal;
    const struct request *request = request_read(arena, text, length, &task->order.limits, &refusal);
    if (request)
        run_targets(task, request, text, length);
    else
        refuse_request(task, &refusal);
    task_tell_server(task, FRAME_DONE, NULL, 0, NULL, 0);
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
