/* Starting and ending an `assay-worker` process. */
#pragma once

#include <glib.h>
#include <sys/types.h>

struct worker_process {
    pid_t pid;
    int socket;
};

/* The program beside this one, for g_free: assay-worker, or with a version, assay-worker-19. */
char *worker_program(const char *version);

/* The versions that have such a program. */
GStrv worker_versions(void);

/* The file that workers lock while they time a kernel; or -1 and errno. */
int worker_timing_lock(void);

/* Returns 0 or an errno. */
int worker_spawn(const char *program, int timing_lock, struct worker_process *process);

/* Ends the worker and what it started. Returns how it ended ("exited with status 1"), for g_free. */
char *worker_end(const struct worker_process *process);
