/* What a worker is told about a task. */
#pragma once

#include "server/queue/queue.h"

/* Its baselines for this machine, then its FRAME_JOB. */
GBytes *order_frames(struct queue *queue, const struct task *task, const char *machine);

/* Monotonic, for a task that starts now. A worker enforces job_seconds itself; this is for one that cannot.
 */
int64_t order_deadline(const struct limits *limits);
