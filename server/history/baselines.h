/* The earlier machine code that a worker times a job's own against. */
#pragma once

#include "server/store/jobs.h"
#include "server/store/store.h"

/* Sends a FRAME_BASELINE for each of the job's targets that has one. False if the worker is gone. */
bool baselines_send(struct store *store, int socket, const char *machine, const struct job_record *job,
                    const struct limits *limits);
