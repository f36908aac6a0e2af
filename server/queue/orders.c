#include "server/queue/orders.h"

#include "schema/protocol.h"
#include "server/history/baselines.h"

static int count_targets(const struct job_record *job) {
    int count = 0;
    while (count < job->part_count && job->parts[count].llvm == job->parts[0].llvm)
        count++;
    return count;
}

static void append_baselines(GString *frames, struct store *store, const struct task *task,
                             const struct request *request, const char *machine) {
    struct db *db = store_borrow(store);
    for (guint i = 0; i < task->positions->len; i++) {
        g_autoptr(GBytes) baseline = baselines_find(db, machine, task->job->seq, request, task_part(task, i));
        size_t length = baseline ? g_bytes_get_size(baseline) : 0;
        if (baseline)
            frame_append(frames, (struct frame_header){FRAME_BASELINE, length},
                         g_bytes_get_data(baseline, NULL), length);
    }
    store_return(store, db);
}

/* The request with only the task's targets. They keep their spelling, so that the text does not grow. */
static GBytes *narrow(const struct task *task, const struct request *request) {
    cJSON *all = json_member(request->json, "targets"), *targets = cJSON_CreateArray();
    for (guint i = 0; i < task->positions->len; i++)
        cJSON_AddItemToArray(
            targets,
            cJSON_Duplicate(cJSON_GetArrayItem(all, task_position(task, i) % request->target_count), true));
    cJSON_ReplaceItemInObjectCaseSensitive((cJSON *)request->json, "targets", targets);
    return json_print_bytes(request->json);
}

GBytes *order_frames(struct queue *queue, const struct task *task, const char *machine) {
    struct job_order order = {task->job->seed, *queue_limits(queue)};
    bool is_whole = (int)task->positions->len == count_targets(task->job);
    struct arena *arena = arena_new();
    struct refusal refusal;
    /* The job's row may not be on disk yet, so its request is read again. */
    const struct request *request =
        task->job->has_commit || !is_whole
            ? request_read(arena, g_bytes_get_data(task->request, NULL), g_bytes_get_size(task->request),
                           &order.limits, &refusal)
            : NULL;
    GString *frames = g_string_new("");
    if (request && task->job->has_commit && request->timing)
        append_baselines(frames, queue_store(queue), task, request, machine);
    g_autoptr(GBytes) text = request && !is_whole ? narrow(task, request) : g_bytes_ref(task->request);
    arena_free(arena);
    size_t length = g_bytes_get_size(text);
    frame_append(frames, (struct frame_header){FRAME_JOB, sizeof order + length}, &order, sizeof order);
    return g_string_free_to_bytes(g_string_append_len(frames, g_bytes_get_data(text, NULL), (gssize)length));
}

int64_t order_deadline(const struct limits *limits) {
    return g_get_monotonic_time() +
           (int64_t)((1.05 * (double)MIN(limits->job_seconds, INT32_MAX) + 2) * G_USEC_PER_SEC);
}
