/* The system calls that a job, a runner, the launcher and llvm-reduce may make. */
#pragma once

#include "worker/process/confine.h"

/* Any other call fails with EPERM, so that LLVM reports a file that it cannot open. */
bool filter_for_job(struct filter *filter);

/* Any other call raises SIGSYS, which ends the input in progress. */
bool filter_for_runner(struct filter *filter);

/* No one can list the calls that a GPU's driver makes, so this one lists those that fail. */
bool filter_for_launcher(struct filter *filter);

/* For llvm-reduce and the shell that it starts. Any other call fails with EPERM. */
bool filter_for_reducer(struct filter *filter);

/* For another program to load. If `*file` is negative, makes it one that holds the filter. */
bool filter_keep_in_file(bool (*build)(struct filter *filter), int *file);
