/* The system calls that a job and a runner may make. */
#pragma once

#include "worker/process/confine.h"

/* Any other call fails with EPERM, so that LLVM reports a file that it cannot open. */
bool filter_for_job(struct filter *filter);

/* Any other call raises SIGSYS, which ends the input in progress. */
bool filter_for_runner(struct filter *filter);
