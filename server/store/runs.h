/* A run is what a webhook's delivery asks for: one commit's checks, and their status. */
#pragma once

#include "server/store/jobs.h"

/* What a run does next. */
enum run_step {
    STEP_OPEN,     /* see whether the commit has a manifest */
    STEP_ANNOUNCE, /* post `pending` */
    STEP_READ,     /* turn the manifest into requests */
    STEP_SUBMIT,
    STEP_JUDGE, /* once its jobs are over */
    STEP_REPORT,
    STEP_DONE,
    STEP_COUNT
};

enum run_state { RUN_PENDING, RUN_SUCCESS, RUN_FAILURE, RUN_ERROR, RUN_SKIPPED, RUN_STATE_COUNT };

/* The fields are those of the table hook_runs. */
struct run {
    int64_t seq;
    const char *hook, *repository, *commit, *branch;
    int64_t pull_request;
    const char *base_branch, *base_commit;
    enum run_step step;
    enum run_state state;
    const char *description, *error;
    int64_t attempts, due_at;
};

/* False, with nothing changed, if an earlier run covers it. */
bool runs_insert(struct db *db, const struct run *run);
void runs_update(struct db *db, const struct run *run);

/* The hook's run that can go on soonest, with strings in the arena. Its due_at allows for the hook's pause.
 */
bool runs_load_next(struct db *db, const char *hook, struct arena *arena, struct run *run);

void runs_pause(struct db *db, const char *hook, int64_t until);
void runs_end_backoff(struct db *db, const char *hook);

/* A run's requests wait here until each has a job. runs_next_request gives NULL after the last. */
void runs_add_request(struct db *db, int64_t run, GBytes *request);
GBytes *runs_next_request(struct db *db, int64_t run, int64_t *ticket);
void runs_set_job(struct db *db, int64_t ticket, int64_t job_seq);

/* One target of one job. */
struct run_result {
    const char *name, *target;
    const char *verdict; /* NULL: cancelled */
    const char *message;
    double slowdown; /* new time over old; 0 unless it is slower */
};

/* Of struct run_result, owned by the arena. It includes what earlier runs of the same checks showed to be
 * wrong in this commit, since other inputs that pass do not make it right. */
GArray *runs_results(struct db *db, const struct run *run, struct arena *arena);

/* {"runs": [...]}, newest first. `repository` may be NULL. */
GBytes *view_runs(struct db *db, const char *commit, const char *repository);
