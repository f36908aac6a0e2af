/* A job's life in the database: submitted, then done or cancelled, once. */
#pragma once

#include "schema/request.h"
#include "schema/verdict.h"
#include "server/store/db.h"

enum { JOB_ID_LENGTH = 24 };

/* One target with one LLVM: what a result answers. */
struct part {
    char *target;
    int llvm; /* the major version that was asked for, or 0 */
    bool has_result;
};

/* What it takes to run a job, but for its request. It owns its pointers. */
struct job_record {
    int64_t seq;
    char id[JOB_ID_LENGTH + 1];
    char *owner; /* a token's name, "hook:NAME", or "" without either */
    uint64_t seed;
    int64_t submitted_at;
    struct part *parts; /* every target for the first version, then for the next */
    int part_count;
    bool has_commit; /* and a name, so it may have a baseline */
};

/* With a fresh id, and no seq yet. */
struct job_record job_record_new(const struct request *request, const char *owner);
void job_record_clear(struct job_record *job);

struct result {
    int position; /* of its part */
    enum verdict verdict;
    const char *summary, *detail; /* JSON; no detail if the summary is all */
};

struct artifact {
    int position;
    const char *name;
    GBytes *body;
};

/* What one worker made of some of a job's parts. Its arena owns it, and all that it points to. */
struct outcome {
    struct arena *arena;
    const char *llvm, *machine; /* NULL if no worker had them */
    int64_t started_at;
    GArray *results;   /* of struct result */
    GArray *artifacts; /* of struct artifact */
};

static inline int64_t now_in_milliseconds(void) {
    return g_get_real_time() / 1000;
}

struct outcome *outcome_new(const char *llvm, const char *machine, int64_t started_at);

/* Changes `result`. */
void outcome_add_result(struct outcome *outcome, int position, enum verdict verdict, cJSON *result);

/* What is stored of a request beside its text. It outlives the request, whose JSON tree may be large. */
struct job_tags {
    char *name, *repository, *commit, *branch;
    cJSON *labels;
    bool baseline;
};

struct job_tags job_tags_copy(const struct request *request);
void job_tags_clear(struct job_tags *tags);

void jobs_insert(struct db *db, const struct job_record *job, GBytes *request, const struct job_tags *tags);

/* A part keeps its first result. True, with the job's verdict, if these were the last that it lacked. */
bool jobs_add_outcome(struct db *db, const char *id, const struct outcome *outcome, enum verdict *verdict);

/* False, with nothing changed, unless the job was unfinished. */
bool jobs_cancel(struct db *db, const char *id);

/* The first unfinished job after `seq`. */
bool jobs_load_next(struct db *db, int64_t seq, struct job_record *job);

bool jobs_is_unfinished(struct db *db, const char *id);
bool jobs_is_anothers(struct db *db, const char *id, const char *owner);
int64_t jobs_last_seq(struct db *db);

/* A submission under an Idempotency-Key, which made `count` jobs in a row. */
struct keyed_submission {
    const char *owner, *key, *fingerprint;
    int64_t first_job, count;
};

/* False, with nothing changed, if the owner has used the key. */
bool jobs_claim_key(struct db *db, const struct keyed_submission *submission);

/* The ids of the jobs that the owner's key made, until NULL; NULL if it is new. `same` says whether that
 * submission had this fingerprint. */
const char **jobs_find_key(struct db *db, const struct keyed_submission *submission, struct arena *arena,
                           bool *same);
