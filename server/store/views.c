#include "server/store/views.h"

#include "server/store/jobs.h"
#include "server/store/sets.h"

#include <inttypes.h>
#include <string.h>

/* SQL for a row `j` of jobs, with `running` as ?1. */
#define RUNNING_SINCE "iif(j.state = 'queued', ?1 ->> ('$.\"' || j.id || '\"'), NULL)"
#define STATE "iif(" RUNNING_SINCE " IS NULL, j.state, 'running')"
/* clang-format off */
#define OF_DONE_JOB "job = j.seq AND j.state = 'done'"
#define FIRST_RESULTS(column) \
    "(SELECT " column " FROM results WHERE " OF_DONE_JOB " AND " column " IS NOT NULL ORDER BY position)"
#define JOB_JSON(result)                                                                                     \
    "json_object('id', j.id, 'name', j.name, 'state', " STATE ", 'verdict', j.verdict, 'seed', j.seed,"      \
    " 'llvm', " FIRST_RESULTS("llvm") ", 'machine', " FIRST_RESULTS("machine") ", 'commit', j.commit_id,"    \
    " 'branch', j.branch, 'repository', j.repository, 'baseline', json(iif(j.baseline, 'true', 'false')),"   \
    " 'labels', json((SELECT json_group_object(name, value) FROM labels WHERE job = j.seq)),"                \
    " 'targets', json((SELECT json_group_array(DISTINCT target) FROM"                                        \
    "   (SELECT target FROM results WHERE job = j.seq ORDER BY position))),"                                 \
    " 'submitted_by', nullif(j.owner, ''), 'submitted_at', " SQL_TIME("j.submitted_at") ","                  \
    " 'started_at', " SQL_TIME("coalesce(j.started_at, " RUNNING_SINCE ")") ","                              \
    " 'finished_at', " SQL_TIME("j.finished_at") ","                                                         \
    " 'results', json((SELECT json_group_array(json(text)) FROM (SELECT " result " AS text FROM results r"   \
    "   WHERE " OF_DONE_JOB " ORDER BY position))),"                                                         \
    " 'artifacts', json((SELECT json_group_object(target, json(names)) FROM (SELECT target,"                 \
    "   json_group_array(DISTINCT a.name) AS names FROM results CROSS JOIN artifacts a USING (job, position)" \
    "   WHERE " OF_DONE_JOB " GROUP BY target))))"
#define DETAIL(column) "(SELECT " column " FROM result_details d WHERE (d.job, d.position) = (r.job, r.position))"
/* A job shows 64 MiB of counterexamples and cases, or its first if that is more. */
#define WHOLE_RESULT                                                                                          \
    "CASE WHEN " DETAIL("1") " IS NULL THEN summary WHEN (SELECT count(*) = 1 OR sum(bytes) <= 64 << 20"      \
    "  FROM result_details d WHERE d.job = r.job AND d.position <= r.position) THEN " DETAIL("body")          \
    " ELSE json_set(summary, '$.shortened', json('true')) END"
/* clang-format on */

GBytes *view_job(struct db *db, const char *running, const char *id, bool *done) {
    sqlite3_stmt *row = db_rows(
        db, "SELECT " JOB_JSON(WHOLE_RESULT) ", state = 'done' FROM jobs j WHERE id = ?2", "tt", running, id);
    if (!db_next(db, row))
        return NULL;
    GBytes *job = db_column_bytes(row, 0);
    *done = sqlite3_column_int(row, 1);
    sqlite3_reset(row);
    return job;
}

GBytes *view_batch(struct db *db, const char *running, const char *const *ids, bool *done) {
    GString *text = g_string_new("{\"jobs\":[");
    *done = true;
    for (const char *const *id = ids; *id; id++) {
        sqlite3_stmt *row =
            db_rows(db, "SELECT " JOB_JSON("summary") ", state = 'done' FROM jobs j WHERE id = ?2", "tt",
                    running, *id);
        if (db_next(db, row)) {
            g_string_append_printf(text, "%s%s", id == ids ? "" : ",", db_column_text(row, 0));
            *done &= sqlite3_column_int(row, 1);
        }
        sqlite3_reset(row);
    }
    return g_string_free_to_bytes(g_string_append(text, "]}"));
}

struct page page_start(const char *member, int64_t limit) {
    struct page page = {g_string_new(""), limit, 0};
    g_string_printf(page.text, "{\"%s\":[", member);
    return page;
}

bool page_admit(struct page *page, int64_t cursor) {
    if (--page->room < 0)
        return false;
    g_string_append(page->text, page->last ? "," : "");
    page->last = cursor;
    return true;
}

GBytes *page_end(struct page *page) {
    if (page->room < 0)
        g_string_append_printf(page->text, "],\"next\":\"%" PRId64 "\"}", page->last);
    else
        g_string_append(page->text, "],\"next\":null}");
    return g_string_free_to_bytes(page->text);
}

const char *const filter_names[FILTER_COUNT] = {
    [FILTER_COMMIT] = "commit",   [FILTER_NAME] = "name",
    [FILTER_LABEL] = "label",     [FILTER_BRANCH] = "branch",
    [FILTER_VERDICT] = "verdict", [FILTER_STATE] = "state",
    [FILTER_TARGET] = "target",   [FILTER_REPOSITORY] = "repository"};

struct listing {
    struct db *db;
    const char *running, *state;
    struct page page;
};

static bool list_job(void *context, int64_t seq) {
    struct listing *listing = context;
    sqlite3_stmt *row = db_rows(
        listing->db,
        "SELECT " JOB_JSON("summary") " FROM jobs j WHERE seq = ?2 AND (?3 IS NULL OR " STATE " = ?3)", "tit",
        listing->running, seq, listing->state);
    if (db_next(listing->db, row) && page_admit(&listing->page, seq))
        g_string_append(listing->page.text, db_column_text(row, 0));
    sqlite3_reset(row);
    return listing->page.room >= 0 && listing->db->status == SQLITE_OK;
}

GBytes *view_job_list(struct db *db, const char *running, const struct job_query *query) {
    struct listing listing = {db, running, query->filters[FILTER_STATE], page_start("jobs", query->limit)};
    db_run(db, "BEGIN", ""); /* one snapshot, and one lock for many statements */
    /* Unfinished jobs have no set. They are recent, so they lie close together. */
    bool unfinished = g_strcmp0(listing.state, "queued") == 0 || g_strcmp0(listing.state, "running") == 0;
    int64_t oldest = unfinished ? db_integer(db, "SELECT min(seq) FROM jobs WHERE state = 'queued'", "") : 1;
    int64_t newest = unfinished ? db_integer(db, "SELECT max(seq) FROM jobs WHERE state = 'queued'", "")
                                : jobs_last_seq(db);
    g_autoptr(GPtrArray) terms = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < FILTER_COUNT; i++)
        if (query->filters[i] && !(i == FILTER_STATE && unfinished))
            g_ptr_array_add(terms, g_strconcat(filter_names[i], "=", query->filters[i], NULL));
    sets_intersect(db, terms, MIN(newest, query->before - 1), MAX(oldest, 1), list_job, &listing);
    db_run(db, "COMMIT", "");
    return page_end(&listing.page);
}

GBytes *view_request(struct db *db, const char *id) {
    return db_bytes(db, "SELECT body FROM jobs JOIN requests ON job = seq WHERE id = ?", "t", id);
}

GBytes *view_result(struct db *db, const char *id, const char *index) {
    return db_bytes(
        db,
        "SELECT coalesce(" DETAIL("body") ", summary) FROM jobs CROSS JOIN results r ON r.job = seq"
                                          " WHERE id = ? AND state = 'done' AND position = ?",
        "tt", id, index);
}

/* SQL for a row `r` of results: it has the major version ?3, unless that is 0. */
#define WITH_LLVM " AND ?3 IN (0, CAST(r.llvm AS INTEGER))"

GBytes *view_artifact(struct db *db, const char *id, const char *target, int64_t llvm, const char *name) {
    return db_bytes(db,
                    "SELECT body FROM jobs CROSS JOIN results r ON r.job = seq"
                    " CROSS JOIN artifacts a USING (job, position) WHERE id = ?1 AND state = 'done'"
                    " AND target = ?2" WITH_LLVM " AND a.name = ?4 ORDER BY position",
                    "ttit", id, target, llvm, name);
}

GBytes *view_failure(struct db *db, const char *id, const char *target, int64_t llvm) {
    return db_bytes(
        db,
        "SELECT json_object('targets', json_array(target), 'llvm', CAST(r.llvm AS INTEGER), 'seed', seed)"
        " FROM jobs CROSS JOIN results r ON r.job = seq WHERE id = ?1 AND state = 'done'"
        " AND target = coalesce(?2, target)" WITH_LLVM " AND r.verdict = 'fail' ORDER BY position",
        "tti", id, target, llvm);
}
