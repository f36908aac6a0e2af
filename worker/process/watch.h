/* Sending one job process on an errand, and holding it to the limits until it answers. */
#pragma once

#include "worker/job.h"
#include "worker/process/artifacts.h"
#include "worker/process/task.h"

struct errand {
    const char *text; /* a request */
    size_t length;
    const char *target;
    int target_index;
    enum purpose purpose;
    const struct limits *limits;
    int64_t deadline;
    const GPtrArray *earlier_code; /* artifacts that the job may use instead of compiling; or NULL */
    bool first_failure_will_do;    /* neither shrunk nor blamed on a pass */
};

struct answer {
    char *result; /* JSON with a verdict, whatever became of the process; NULL once the task is cancelled */
    GPtrArray *artifacts;
    guint compiled; /* how many of them came with newly compiled code, before any input was run */
};

struct answer watch_errand(struct task *task, const struct errand *errand);

void answer_clear(struct answer *answer);

typedef struct answer answer_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(answer_t, answer_clear)
