/* Measuring and capping another process's memory. */
#pragma once

#include "schema/limits.h"

#include <stdbool.h>
#include <sys/types.h>

struct memory_use {
    int64_t resident, mapped; /* private bytes */
};

struct memory_use memory_of(pid_t pid);

/* The kernel holds a job to this at all times; compile_bytes is applied more closely by watching. */
bool memory_cap_job(pid_t job, struct memory_use use, const struct limits *limits);
