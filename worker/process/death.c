#include "worker/process/death.h"

#include "worker/process/spawn.h"
#include "worker/target/target.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum { QUOTED_BYTES = 700 };

static const char *const activities[] = {
    [PHASE_PARSE] = "reading the IR",
    [PHASE_OPTIMIZE] = "optimising",
    [PHASE_EMIT] = "generating code",
    [PHASE_CHECK] = "checking",
};

/* In lower case, as LLVM, the C++ library, GLib, GMP and the sanitizers say it. */
static const char *const out_of_memory[] = {
    "out of memory",   "bad_alloc",     "allocation failed",       "failed to allocate",
    "cannot allocate", "out-of-memory", "allocation-size-too-big", NULL};

/* How LLVM says that it lacks something, or was asked for something that it cannot do. */
static const char *const lacking[] = {"cannot select",         "unsupported",
                                      "not supported",         "not implemented",
                                      "unimplemented",         "not yet",
                                      "do not know how to",    "don't know how to",
                                      "cannot lower",          "unable to lower",
                                      "unable to legalize",    "unable to translate",
                                      "unable to expand",      "no libcall",
                                      "does not support",      "doesn't support",
                                      "only supported",        "disabled",
                                      "invalid register name", "inline asm",
                                      "requires memoryssa",    NULL};

static bool mentions(const char *text, const char *const *phrases) {
    while (*phrases && !strcasestr(text, *phrases))
        phrases++;
    return *phrases;
}

/* The part of the log that says what went wrong: from the first of these marks, or else its end. */
static char *quote(const char *log) {
    const char *start = strstr(log, TARGET_ERROR_MARK);
    start = start ? start + strlen(TARGET_ERROR_MARK) : strstr(log, "LLVM ERROR: ");
    start = start ? start : strstr(log, "ERROR: ");
    start = start ? start : log + strlen(log) - MIN(strlen(log), QUOTED_BYTES);
    return g_strstrip(g_utf8_make_valid(start, (gssize)strnlen(start, QUOTED_BYTES)));
}

/* The filter turns abort() into SIGSYS. */
static char *describe_status(int status) {
    if (!WIFSIGNALED(status))
        return g_strdup_printf("exit status %d", WEXITSTATUS(status));
    return g_strdup(g_strsignal(WTERMSIG(status) == SIGSYS ? SIGABRT : WTERMSIG(status)));
}

static bool over_limit(struct problem *problem, const struct death *death, const char *name, int64_t value) {
    return problem_set(problem, VERDICT_ERROR, "over the limit %s (%" PRId64 ") while %s", name, value,
                       activities[death->phase]);
}

static bool judge_crash(const struct death *death, const struct limits *limits, struct problem *problem) {
    const char *activity = activities[death->phase];
    if (WIFEXITED(death->status) && WEXITSTATUS(death->status) == EXIT_OUT_OF_STACK)
        return problem_set(problem, VERDICT_ERROR,
                           "over the stack limit (%d MiB) while %s: the IR nests too deeply",
                           JOB_STACK_BYTES >> 20, activity);
    if (mentions(death->log, out_of_memory))
        return death->phase == PHASE_CHECK
                   ? over_limit(problem, death, "on memory that follows from buffer_bytes",
                                limits->buffer_bytes)
                   : over_limit(problem, death, "compile_bytes", limits->compile_bytes);
    if (WIFSIGNALED(death->status) &&
        (WTERMSIG(death->status) == SIGKILL || WTERMSIG(death->status) == SIGTERM))
        return problem_set(problem, VERDICT_ERROR,
                           "the job was killed while %s; is the machine out of memory?", activity);
    g_autofree char *status = describe_status(death->status), *words = quote(death->log);
    const char *cause = *words ? words : status;
    if (death->phase == PHASE_CHECK)
        return problem_set(problem, VERDICT_ERROR, "Assay crashed while checking (%s)%s%s", status,
                           *words ? ": " : "", words);
    if (death->phase == PHASE_PARSE)
        return problem_set(problem, VERDICT_INVALID, "LLVM gave up reading the IR: %s", cause);
    /* Only the first line: the rest is often IR, with names of the user's choosing. */
    g_autofree char *headline = g_strndup(words, strcspn(words, "\n"));
    if (mentions(headline, lacking) || strstr(death->log, TARGET_ERROR_MARK))
        return problem_set(problem, VERDICT_UNSUPPORTED, "LLVM cannot compile this: %s", cause);
    return problem_set(problem, VERDICT_FAIL, "LLVM crashed while %s: %s", activity, cause);
}

static bool judge(const struct death *death, const struct limits *limits, struct problem *problem) {
    switch (death->cause) {
    case CAUSE_COMPILE_SECONDS:
        return over_limit(problem, death, "compile_seconds", limits->compile_seconds);
    case CAUSE_COMPILE_BYTES:
        return over_limit(problem, death, "compile_bytes", limits->compile_bytes);
    case CAUSE_JOB_SECONDS:
        return over_limit(problem, death, "job_seconds", limits->job_seconds);
    case CAUSE_NO_PROCESS:
        return problem_set(problem, VERDICT_ERROR, "the worker cannot start a process for the job");
    default:
        return judge_crash(death, limits, problem);
    }
}

cJSON *death_result(const struct death *death, const char *target, const struct limits *limits) {
    struct problem problem;
    judge(death, limits, &problem);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "target", target);
    cJSON_AddStringToObject(result, "verdict", verdict_names[problem.verdict]);
    if (problem.verdict == VERDICT_FAIL) {
        enum stage stage = death->phase == PHASE_OPTIMIZE ? STAGE_OPTIMIZER : STAGE_CODEGEN;
        cJSON_AddStringToObject(result, "stage", stage_names[stage]);
        cJSON_AddStringToObject(result, "reason", reason_names[REASON_COMPILER_CRASH]);
    }
    cJSON_AddStringToObject(result, "message", problem.message);
    return result;
}
