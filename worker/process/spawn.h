/* Starting and ending the processes that work on one target of one job. */
#pragma once

#include "worker/process/link.h"

#include <sys/types.h>

enum { JOB_STACK_BYTES = 120 << 20, EXIT_OUT_OF_STACK = 86 };

struct runner_process {
    pid_t pid; /* also its process group */
    int socket, memory;
};

/* Where a program is, if it lies in this folder relative to the running program's. To be freed. */
char *program_path(const char *relative, const char *name);

/* Starts it in a process group of its own, with these as descriptors 3 to 5. False with errno. */
bool program_spawn(const char *path, const int fds[3], char *const *environment, pid_t *pid);

/* Starts the assay-runner at `path`. It confines itself. */
bool runner_spawn(const char *path, struct runner_process *runner);

/* A confined job process and its runner, both children of the caller. */
struct crew {
    pid_t job, runner;
    int link;
    int log; /* the job's standard error, not blocking */
};

/* Forks the template from which all job processes are copied. Call it when LLVM is warm, and before
 * any job is read: a job inherits only what the caller holds now. False, with a reason on standard
 * error, if processes cannot be confined here. */
bool crews_start(const char *runner, bool (*serve)(struct job_link *link));

/* Starts the next crew without waiting for it, and collects those that were dismissed. */
void crews_prepare(void);

/* The crew that was prepared, or else a new one. */
bool crew_take(struct crew *crew);

/* Kills the job process, and gives its wait status. */
int crew_stop_job(struct crew *crew);

/* Kills both processes, without waiting for them. */
void crew_dismiss(struct crew *crew);

/* For a crew that is idle: it is dismissed by the next crews_prepare, when no one waits for that. */
void crew_retire(struct crew *crew);

/* Ends every process, and waits for them. */
void crews_stop(void);
