#include "server/store/runs.h"

#include "server/store/views.h"

#include <string.h>

#define RECEIVED_AT SQL_TIME("received_at")

static const char *const step_names[STEP_COUNT] = {"open",  "announce", "read", "submit",
                                                   "judge", "report",   "done"};
static const char *const state_names[RUN_STATE_COUNT] = {"pending", "success", "failure", "error", "skipped"};

/* A pull request adds nothing to a run that had the commit's own checks; a push adds to its branch's history.
 */
bool runs_insert(struct db *db, const struct run *run) {
    return db_run(db,
                  "INSERT INTO hook_runs (hook, repository, commit_id, branch, pull_request, base_branch,"
                  "  base_commit, received_at, step, state)"
                  " SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 'open', 'pending' WHERE ?5 = 0 OR NOT EXISTS"
                  "  (SELECT 1 FROM hook_runs WHERE commit_id = ?3 AND repository = ?2 AND hook = ?1"
                  "   AND base_branch IS NULL)"
                  " ON CONFLICT DO NOTHING",
                  "ttttitti", run->hook, run->repository, run->commit, run->branch, run->pull_request,
                  run->base_branch, run->base_commit, now_in_milliseconds());
}

void runs_update(struct db *db, const struct run *run) {
    db_run(db,
           "UPDATE hook_runs SET base_commit = ?, step = ?, state = ?, description = ?, error = ?,"
           " attempts = ?, due_at = ? WHERE seq = ?",
           "tttttiii", run->base_commit, step_names[run->step], state_names[run->state], run->description,
           run->error, run->attempts, run->due_at, run->seq);
}

static const char *copy_column(struct arena *arena, sqlite3_stmt *row, int column) {
    const char *text = db_column_text(row, column);
    return text ? arena_printf(arena, "%s", text) : NULL;
}

/* The table's constraints allow only these names. */
static int column_choice(sqlite3_stmt *row, int column, const char *const *names, int count) {
    int index = count - 1;
    while (index > 0 && strcmp(names[index], db_column_text(row, column)) != 0)
        index--;
    return index;
}

/* A run's last job ends last, as a rule, so the search for an unfinished one starts there.
 * Runs of one commit take turns, or a status that was held up could replace a later one. */
bool runs_load_next(struct db *db, const char *hook, struct arena *arena, struct run *run) {
    sqlite3_stmt *row = db_rows(
        db,
        "SELECT seq, repository, commit_id, branch, pull_request, base_branch, base_commit, step, state,"
        "  description, error, attempts, max(due_at, iif(step IN ('submit', 'judge'), 0,"
        "  coalesce((SELECT until FROM hook_pauses WHERE hook = ?1), 0))) AS due"
        " FROM hook_runs r WHERE hook = ?1 AND step != 'done' AND (step != 'judge' OR"
        "  (SELECT 1 FROM hook_jobs h CROSS JOIN jobs j ON j.seq = h.job"
        "   WHERE run = r.seq AND j.state = 'queued' ORDER BY h.seq DESC) IS NULL)"
        "  AND NOT EXISTS (SELECT 1 FROM hook_runs WHERE commit_id = r.commit_id"
        "   AND repository = r.repository AND hook = ?1 AND seq < r.seq AND step != 'done')"
        " ORDER BY max(due, ?2), seq LIMIT 1",
        "ti", hook, now_in_milliseconds());
    if (!db_next(db, row))
        return false;
    *run = (struct run){
        .seq = sqlite3_column_int64(row, 0),
        .hook = hook,
        .repository = copy_column(arena, row, 1),
        .commit = copy_column(arena, row, 2),
        .branch = copy_column(arena, row, 3),
        .pull_request = sqlite3_column_int64(row, 4),
        .base_branch = copy_column(arena, row, 5),
        .base_commit = copy_column(arena, row, 6),
        .step = column_choice(row, 7, step_names, STEP_COUNT),
        .state = column_choice(row, 8, state_names, RUN_STATE_COUNT),
        .description = copy_column(arena, row, 9),
        .error = copy_column(arena, row, 10),
        .attempts = sqlite3_column_int64(row, 11),
        .due_at = sqlite3_column_int64(row, 12),
    };
    sqlite3_reset(row);
    return true;
}

void runs_pause(struct db *db, const char *hook, int64_t until) {
    db_run(db, "INSERT OR REPLACE INTO hook_pauses VALUES (?, ?)", "ti", hook, until);
}

void runs_end_backoff(struct db *db, const char *hook) {
    db_run(db, "UPDATE hook_runs SET due_at = 0 WHERE hook = ? AND step != 'done'", "t", hook);
}

void runs_add_request(struct db *db, int64_t run, GBytes *request) {
    db_run(db, "INSERT INTO hook_jobs (run, request) VALUES (?, ?)", "ib", run, request);
}

GBytes *runs_next_request(struct db *db, int64_t run, int64_t *ticket) {
    *ticket =
        db_integer(db, "SELECT seq FROM hook_jobs WHERE run = ? AND seq > ? AND job IS NULL ORDER BY seq",
                   "ii", run, *ticket);
    return db_bytes(db, "SELECT request FROM hook_jobs WHERE seq = ?", "i", *ticket);
}

void runs_set_job(struct db *db, int64_t ticket, int64_t job_seq) {
    db_run(db, "UPDATE hook_jobs SET job = ?, request = NULL WHERE seq = ?", "ii", job_seq, ticket);
}

GArray *runs_results(struct db *db, const struct run *run, struct arena *arena) {
    sqlite3_stmt *rows = db_rows(
        db,
        "SELECT j.name, s.target || iif(wanted_llvm, ' with LLVM ' || wanted_llvm, ''), s.verdict,"
        " summary ->> 'message',"
        "  iif(summary ->> '$.timing.comparison.slower', summary ->> '$.timing.comparison.ratio', 0)"
        " FROM hook_runs r CROSS JOIN hook_jobs h ON h.run = r.seq CROSS JOIN jobs j ON j.seq = h.job"
        "  CROSS JOIN results s ON s.job = j.seq"
        " WHERE r.commit_id = ?2 AND r.repository = ?3 AND r.hook = ?4 AND r.base_commit IS ?5"
        "  AND (r.seq = ?1 OR s.verdict = 'fail' AND NOT EXISTS (SELECT 1 FROM hook_jobs CROSS JOIN results"
        "   USING (job) WHERE run = ?1 AND verdict = 'fail'))"
        " ORDER BY h.seq, s.position",
        "itttt", run->seq, run->commit, run->repository, run->hook, run->base_commit);
    GArray *results = g_array_new(FALSE, FALSE, sizeof(struct run_result));
    while (db_next(db, rows)) {
        struct run_result result = {copy_column(arena, rows, 0), copy_column(arena, rows, 1),
                                    copy_column(arena, rows, 2), copy_column(arena, rows, 3),
                                    sqlite3_column_double(rows, 4)};
        g_array_append_val(results, result);
    }
    return arena_adopt(arena, results, (GDestroyNotify)g_array_unref);
}

GBytes *view_runs(struct db *db, const char *commit, const char *repository) {
    return db_bytes(
        db,
        "SELECT json_object('runs', json_group_array(json_object('hook', hook, 'repository', repository,"
        "  'commit', commit_id, 'branch', branch, 'pull_request', nullif(pull_request, 0),"
        "  'fork', json(iif(base_branch IS NULL, 'false', 'true')), 'base_commit', base_commit,"
        "  'state', state, 'description', description, 'error', coalesce(error, (SELECT description"
        "   FROM (SELECT count(*) = 0 OR count(job) < count(*) AS cut_short FROM hook_jobs WHERE run = r.seq)"
        "   WHERE cut_short AND state IN ('failure', 'error'))),"
        "  'finished', json(iif(step = 'done', 'true', 'false')),"
        "  'received_at', " RECEIVED_AT ","
        "  'jobs', json((SELECT json_group_array(id) FROM (SELECT j.id FROM hook_jobs h"
        "    JOIN jobs j ON j.seq = h.job WHERE run = r.seq ORDER BY h.seq))))))"
        " FROM (SELECT * FROM hook_runs WHERE commit_id = ?1 AND (?2 IS NULL OR repository = ?2)"
        "  ORDER BY seq DESC) r",
        "tt", commit, repository);
}
