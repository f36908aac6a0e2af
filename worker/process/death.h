/* The result for a job process that gave none. */
#pragma once

#include "worker/job.h"

enum cause { CAUSE_CRASH, CAUSE_COMPILE_SECONDS, CAUSE_COMPILE_BYTES, CAUSE_JOB_SECONDS, CAUSE_NO_PROCESS };

struct death {
    enum cause cause;
    enum phase phase;
    int status;      /* from wait, for a crash */
    const char *log; /* its standard error */
};

/* An entry of `results`, for the caller to delete. */
cJSON *death_result(const struct death *death, const char *target, const struct limits *limits);
