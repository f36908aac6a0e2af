/* The earlier machine code that a worker times a job's own against. */
#pragma once

#include "server/store/jobs.h"

/* The payload of a FRAME_BASELINE for this part of the job, or NULL. */
GBytes *baselines_find(struct db *db, const char *machine, int64_t seq, const struct request *request,
                       const struct part *part);
