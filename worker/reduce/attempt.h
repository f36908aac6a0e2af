/* One request of a reduction, checked by an ordinary job process. */
#pragma once

#include "worker/process/watch.h"

#include <cjson/cJSON.h>

/* What all attempts on one target share. */
struct bench {
    struct task *task;
    const char *target;
    struct limits limits;
    int64_t trials; /* after the request's case */
};

typedef struct attempt {
    cJSON *request;
    cJSON *result, *facts; /* either may be NULL; see candidate.h for the facts */
    GPtrArray *artifacts;
    int64_t took; /* microseconds */
} attempt_t;

/* Takes the request, and gives it the bench's target and trials, no proof and no timing. */
struct attempt *attempt_run(const struct bench *bench, cJSON *request, struct errand terms);

void attempt_free(struct attempt *attempt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(attempt_t, attempt_free)

int attempt_instructions(const struct attempt *attempt);

/* Whether it failed only in, or only by way of, the entry points that Assay adds around a kernel. */
bool attempt_needs_entry(const struct attempt *attempt);

/* Whether it failed at the stage and for the reason that `failure` has, and if it crashed, with like words.
 */
bool attempt_fails_like(const struct attempt *attempt, const cJSON *failure);

/* Whether a field of a result has this text. */
bool result_says(const cJSON *result, const char *field, const char *text);

/* For cJSON_Delete; NULL if `text` is. */
cJSON *result_parse(const char *text);
