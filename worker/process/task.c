#include "worker/process/task.h"

#include "common/json.h"

void task_tell_server(struct task *task, enum frame_type type, const char *head, size_t head_length,
                      const char *body, size_t body_length) {
    if (!task->server_gone && !frame_write(task->server, type, head, head_length, body, body_length))
        task->server_gone = task->cancelled = true;
}

void task_hear_server(struct task *task) {
    struct frame frame;
    task->server_gone = !frame_read(task->server, 0, &frame) || frame.type != FRAME_CANCEL;
    task->cancelled = true;
    g_free(frame.payload);
}

struct frame task_baseline(const struct task *task, const char *target) {
    for (guint i = 0; i < task->baselines->len; i++) {
        struct frame frame = g_array_index(task->baselines, struct frame, i);
        g_autoptr(cJSON) facts = cJSON_Parse(frame.payload);
        if (g_strcmp0(json_member_text(facts, "target"), target) == 0)
            return frame;
    }
    return (struct frame){0};
}
