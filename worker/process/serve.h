/* What a job process does, from its first moment to its result. */
#pragma once

#include "worker/process/link.h"

/* Compiles a tiny kernel for the host, so that LLVM's lazy set-up is done before any fork. */
bool serve_warm_up(struct problem *problem);

/* Waits for the order, runs the job and sends its result. False if the supervisor is gone. */
bool serve_job(struct job_link *link);
