#include "server/store/views.h"

#include <inttypes.h>
#include <string.h>

/* SQL for a row `j` of jobs, with `running` as ?1. */
#define RUNNING_SINCE "iif(j.state = 'queued', ?1 ->> ('$.\"' || j.id || '\"'), NULL)"
#define STATE "iif(" RUNNING_SINCE " IS NULL, j.state, 'running')"
#define TIME(milliseconds) "strftime('%Y-%m-%dT%H:%M:%fZ', " milliseconds " / 1000.0, 'unixepoch')"
/* clang-format off */
#define JOB_JSON(result)                                                                                   \
    "json_object('id', j.id, 'name', j.name, 'state', " STATE ", 'verdict', j.verdict, 'seed', j.seed,"    \
    " 'llvm', j.llvm, 'machine', j.machine, 'commit', j.commit_id, 'branch', j.branch,"                    \
    " 'repository', j.repository, 'baseline', json(iif(j.baseline, 'true', 'false')),"                     \
    " 'labels', json((SELECT json_group_object(name, value) FROM labels WHERE job = j.seq)),"              \
    " 'targets', json((SELECT json_group_array(target) FROM"                                               \
    "   (SELECT target FROM results WHERE job = j.seq ORDER BY position))),"                               \
    " 'submitted_at', " TIME("j.submitted_at") ","                                                         \
    " 'started_at', " TIME("coalesce(j.started_at, " RUNNING_SINCE ")") ","                                \
    " 'finished_at', " TIME("j.finished_at") ","                                                           \
    " 'results', json((SELECT json_group_array(json(text)) FROM (SELECT " result " AS text FROM results r" \
    "   WHERE job = j.seq AND summary IS NOT NULL ORDER BY position))),"                                   \
    " 'artifacts', json((SELECT json_group_object(target, json(names)) FROM (SELECT target,"               \
    "   json_group_array(name) AS names FROM artifacts WHERE job = j.seq GROUP BY target))))"
#define WHOLE_RESULT \
    "coalesce((SELECT body FROM result_details d WHERE d.job = r.job AND d.position = r.position), summary)"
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

/* A list walks the index of its first filter, newest first, and tests the others on each job that it
 * meets. The index is named, so that a query's cost never depends on the planner's guess. */
static const struct filter_sql {
    const char *source, *seq, *seek, *test;
} filter_sql[FILTER_COUNT] = {
    [FILTER_COMMIT] = {"jobs j INDEXED BY jobs_by_commit", "j.seq", "1", "j.commit_id = ?2"},
    [FILTER_NAME] = {"jobs j INDEXED BY jobs_by_name", "j.seq", "1", "j.name = ?3"},
    [FILTER_LABEL] = {"labels s INDEXED BY labels_by_text CROSS JOIN jobs j ON j.seq = s.job", "s.job",
                      "s.name || '=' || s.value = ?4",
                      "EXISTS (SELECT 1 FROM labels WHERE job = j.seq AND name || '=' || value = ?4)"},
    [FILTER_BRANCH] = {"jobs j INDEXED BY jobs_by_branch", "j.seq", "1", "j.branch = ?5"},
    [FILTER_VERDICT] = {"jobs j INDEXED BY jobs_by_verdict", "j.seq", "1", "j.verdict = ?6"},
    [FILTER_REPOSITORY] = {"jobs j INDEXED BY jobs_by_repository", "j.seq", "1", "j.repository = ?7"},
    [FILTER_STATE] = {"jobs j INDEXED BY jobs_by_state", "j.seq",
                      "j.state = iif(?8 = 'running', 'queued', ?8)", STATE " = ?8"},
    [FILTER_TARGET] = {"results s INDEXED BY results_by_target CROSS JOIN jobs j ON j.seq = s.job", "s.job",
                       "s.target = ?9", "EXISTS (SELECT 1 FROM results WHERE job = j.seq AND target = ?9)"},
};

static const struct filter_sql *leading_filter(const struct job_query *query) {
    static const struct filter_sql none = {"jobs j", "j.seq", "1", "1"};
    const char *state = query->filters[FILTER_STATE];
    if (state && (strcmp(state, "queued") == 0 || strcmp(state, "running") == 0))
        return &filter_sql[FILTER_STATE]; /* these are few, however many jobs are stored */
    for (int i = 0; i < FILTER_COUNT; i++)
        if (query->filters[i] && !(i == FILTER_STATE && query->filters[FILTER_TARGET]))
            return &filter_sql[i];
    return &none;
}

static char *list_sql(const struct job_query *query) {
    const struct filter_sql *leader = leading_filter(query);
    GString *sql = g_string_new("SELECT j.seq, " JOB_JSON("summary"));
    g_string_append_printf(sql, " FROM %s WHERE %s AND %s < ?10", leader->source, leader->seek, leader->seq);
    for (int i = 0; i < FILTER_COUNT; i++)
        if (query->filters[i])
            g_string_append_printf(sql, " AND %s", filter_sql[i].test);
    g_string_append_printf(sql, " ORDER BY %s DESC LIMIT ?11", leader->seq);
    return g_string_free(sql, FALSE);
}

GBytes *view_job_list(struct db *db, const char *running, const struct job_query *query) {
    g_autofree char *sql = list_sql(query);
    const char *const *given = query->filters;
    G_STATIC_ASSERT(FILTER_COUNT == 8);
    sqlite3_stmt *rows = db_rows(db, sql, "tttttttttii", running, given[0], given[1], given[2], given[3],
                                 given[4], given[5], given[6], given[7], query->before, query->limit + 1);
    GString *page = g_string_new("{\"jobs\":[");
    int64_t found = 0, last = 0;
    while (db_next(db, rows))
        if (found++ < query->limit) {
            g_string_append(page, last ? "," : "");
            g_string_append(page, db_column_text(rows, 1));
            last = sqlite3_column_int64(rows, 0);
        }
    if (found > query->limit)
        g_string_append_printf(page, "],\"next\":\"%" PRId64 "\"}", last);
    else
        g_string_append(page, "],\"next\":null}");
    return g_string_free_to_bytes(page);
}

GBytes *view_request(struct db *db, const char *id) {
    return db_bytes(db, "SELECT body FROM jobs JOIN requests ON job = seq WHERE id = ?", "t", id);
}

GBytes *view_artifact(struct db *db, const char *id, const char *target, const char *name) {
    return db_bytes(
        db, "SELECT body FROM jobs JOIN artifacts a ON job = seq WHERE id = ? AND target = ? AND a.name = ?",
        "ttt", id, target, name);
}
