/* A job's life in the database: submitted, then done or cancelled, once. */
#pragma once

#include "schema/request.h"
#include "schema/verdict.h"
#include "server/store/db.h"

enum { JOB_ID_LENGTH = 24 };

/* What it takes to run a job. It owns its pointers. */
struct job_record {
    int64_t seq;
    char id[JOB_ID_LENGTH + 1];
    uint64_t seed;
    int64_t submitted_at;
    GBytes *request;
    GStrv targets;
    bool has_commit; /* and a name, so it may have a baseline */
};

struct result {
    enum verdict verdict;
    const char *summary, *detail; /* JSON; no detail if the summary is all */
};

struct artifact {
    const char *target, *name;
    GBytes *body;
};

/* What running a job gave. Its arena owns it, and all that it points to. */
struct outcome {
    struct arena *arena;
    const char *llvm, *machine;
    int64_t started_at;
    GArray *results;   /* of struct result, following the targets */
    GArray *artifacts; /* of struct artifact */
};

static inline int64_t now_in_milliseconds(void) {
    return g_get_real_time() / 1000;
}

struct outcome *outcome_new(const char *llvm, const char *machine);
void outcome_add_result(struct outcome *outcome, enum verdict verdict, cJSON *result); /* changes `result` */
enum verdict outcome_verdict(const struct outcome *outcome);

/* What is stored of a request beside its text. It outlives the request, whose JSON tree may be large. */
struct job_tags {
    char *name, *repository, *commit, *branch;
    cJSON *labels;
    bool baseline;
};

struct job_tags job_tags_copy(const struct request *request);
void job_tags_clear(struct job_tags *tags);

void jobs_insert(struct db *db, const struct job_record *job, const struct job_tags *tags);

/* False, with nothing changed, unless the job was unfinished. */
bool jobs_finish(struct db *db, const struct job_record *job, const struct outcome *outcome);
bool jobs_cancel(struct db *db, const char *id);

/* The first unfinished job after `seq`. */
bool jobs_load_next(struct db *db, int64_t seq, struct job_record *job);
void job_record_clear(struct job_record *job);

bool jobs_is_unfinished(struct db *db, const char *id);
int64_t jobs_count_unfinished(struct db *db);
int64_t jobs_last_seq(struct db *db);
