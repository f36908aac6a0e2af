/* One request on one target, in a confined process of its own. */
#pragma once

#include "schema/request.h"
#include "worker/problem.h"

/* What a job is doing, so that its supervisor can judge a crash and apply the compile limits. */
enum phase {
    PHASE_PARSE,    /* LLVM reads the source: a crash is `invalid` or a limit */
    PHASE_OPTIMIZE, /* a crash is LLVM's, at stage optimizer */
    PHASE_EMIT,  /* a crash is LLVM's, at stage codegen, unless the back end says that it lacks something */
    PHASE_CHECK, /* a crash is Assay's own */
};

/* What a job process is for. All but the first serve a reduction: see worker/reduce/. */
enum purpose {
    PURPOSE_VERDICT,
    PURPOSE_RESTATE,    /* nothing is compiled: the result has a `request` for the lowered IR */
    PURPOSE_TRY_PASSES, /* a candidate, without machine code */
    PURPOSE_TRY_OBJECT, /* a candidate, without assembly */
    PURPOSE_TRY_ALL,
};

/* What the supervisor wants of this process. */
struct job_terms {
    enum purpose purpose;
    struct request *candidate; /* the job's request if it is one, for fitting to its kernel; else NULL */
    bool has_earlier_code;
};

struct job {
    struct arena *arena; /* lives as long as the process */
    const struct request *request;
    const struct limits *limits;
    const char *target;
    uint64_t seed;
    struct job_link *link; /* to the supervisor and the runner */
};

/* Checks the kernel, and returns its entry of `results`. */
cJSON *job_run(const struct job *job);

struct job_terms job_terms(const struct job *job);

void job_enter_phase(const struct job *job, enum phase phase);

/* From now on, if this process crashes or meets a limit, `result` is the answer. It lets a verdict
 * that is already known survive what comes after it: shrinking, or compiling the reference to time it.
 * NULL takes that back, as is due before running the kernel on any further input. */
void job_keep_result(const struct job *job, const cJSON *result);

/* If this much time passes, the kept result is the answer; 0 takes that back. It also ends the job's
 * turn at timing. */
void job_give_up_after(const struct job *job, int64_t microseconds);

/* What this process wrote to standard error since the last call, for g_free. */
char *job_take_log(const struct job *job);

/* An earlier commit's code for this kernel and target, owned by the job's arena. */
struct baseline {
    const cJSON *facts; /* as FRAME_BASELINE has them; NULL if there is no baseline */
    const void *object;
    size_t length;
};

/* Waits until no other job on this machine is timing a kernel. This job then has its turn until it ends. */
struct baseline job_await_timing(const struct job *job);

/* An artifact of the earlier code, with a NUL after it; see worker/process/cache.h. It is empty if there is
 * none. */
const char *job_take_earlier(const struct job *job, const char *name, size_t *length);

/* Due before any input is run. With new code, the artifacts so far may serve later jobs. */
void job_end_compiling(const struct job *job, bool has_new_code);

/* Stores an artifact with the job. False if it is over the artifact_bytes limit. */
bool job_send_artifact(const struct job *job, const char *name, const void *bytes, size_t length,
                       struct problem *problem);
