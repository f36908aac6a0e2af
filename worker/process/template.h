/* The template is a copy of the warm worker that never sees a job. Each job process is forked from
 * it, so that none can find an earlier job in its memory. */
#pragma once

#include "worker/process/link.h"

#include <sys/types.h>

/* All that a job process has open. */
struct job_fds {
    int link, log, runner_socket, runner_memory;
    int launcher; /* -1 on a host without a GPU */
};

/* Each job process calls `serve` once it is confined. False if confinement does not work here. */
bool template_start(bool (*serve)(struct job_link *link));

/* Asks for a job process, which will be the caller's child. */
bool template_order(const struct job_fds *fds);

/* The process id for the oldest order, or -1. */
pid_t template_collect(void);

void template_stop(void);
