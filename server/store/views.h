/* Jobs as the API shows them. NULL means that there is no such thing.
 *
 * `running` is a JSON object from the id of each running job to when it started: see queue_running. */
#pragma once

#include "server/store/db.h"

#define SQL_TIME(milliseconds) "strftime('%Y-%m-%dT%H:%M:%fZ', " milliseconds " / 1000.0, 'unixepoch')"

/* The JSON of a list, {MEMBER: [...], "next": CURSOR}. Offer it rows newest first, up to one over the limit.
 */
struct page {
    GString *text;
    int64_t room, last;
};

struct page page_start(const char *member, int64_t limit);
bool page_admit(struct page *page, int64_t cursor); /* if so, the caller appends the row to `text` */
GBytes *page_end(struct page *page);

enum job_filter {
    FILTER_COMMIT,
    FILTER_NAME,
    FILTER_LABEL, /* NAME=VALUE */
    FILTER_BRANCH,
    FILTER_VERDICT,
    FILTER_REPOSITORY,
    FILTER_STATE,
    FILTER_TARGET,
    FILTER_COUNT
};

extern const char *const filter_names[FILTER_COUNT];

struct job_query {
    const char *filters[FILTER_COUNT]; /* NULL: any */
    int64_t before, limit;             /* `before` is a page's `next` */
};

GBytes *view_job(struct db *db, const char *running, const char *id, bool *done);
GBytes *view_job_list(struct db *db, const char *running, const struct job_query *query);
GBytes *view_request(struct db *db, const char *id);
GBytes *view_result(struct db *db, const char *id, const char *index);
GBytes *view_batch(struct db *db, const char *running, const char *const *ids, bool *done);

/* `llvm` is a major version, or 0 for any. */
GBytes *view_artifact(struct db *db, const char *id, const char *target, int64_t llvm, const char *name);

/* The fields of a request that repeat the job's first failure, on this target unless it is NULL. */
GBytes *view_failure(struct db *db, const char *id, const char *target, int64_t llvm);
