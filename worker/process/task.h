/* One job over all its targets, as the supervisor holds it, and its line to the server. */
#pragma once

#include "schema/protocol.h"

struct task {
    int server;
    struct job_order order;
    const GArray *baselines; /* of struct frame */
    int64_t deadline;        /* all times are monotonic microseconds */
    bool cancelled, server_gone, crippled;
};

void task_tell_server(struct task *task, enum frame_type type, const char *head, size_t head_length,
                      const char *body, size_t body_length);

/* For when the server's socket can be read, which always cancels the task. */
void task_hear_server(struct task *task);

/* Without a payload if the server sent none for this target. */
struct frame task_baseline(const struct task *task, const char *target);
