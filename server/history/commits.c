#include "server/history/history.h"
#include "server/history/points.h"
#include "server/store/views.h"

/* Rows `j` and `r` of the repository ?1, on any branch or pull request. A condition on j.commit_id follows.
 */
#define RESULTS_WHERE                                                         \
    " jobs j INDEXED BY jobs_by_commit CROSS JOIN results r ON r.job = j.seq" \
    " WHERE coalesce(j.repository, '') = coalesce(?1, '') AND"
#define SUBMITTED_AT SQL_TIME("submitted_at")
#define POINT POINT_OF("r.job", "r.position")

static GBytes *list_rows(struct db *db, const char *member, sqlite3_stmt *row, int64_t limit) {
    struct page page = page_start(member, limit);
    while (db_next(db, row))
        if (page_admit(&page, sqlite3_column_int64(row, 0)))
            g_string_append(page.text, db_column_text(row, 1));
    return page_end(&page);
}

GBytes *history_branches(struct db *db, const struct history_query *query) {
    static const char sql[] =
        "SELECT last_job, json_object('repository', nullif(b.repository, ''), 'branch', nullif(b.name, ''),"
        " 'submitted_at', " SUBMITTED_AT ") FROM branches b CROSS JOIN jobs ON seq = last_job"
        " WHERE last_job < ? ORDER BY last_job DESC LIMIT ?";
    return list_rows(db, "branches", db_rows(db, sql, "ii", query->before, query->limit + 1), query->limit);
}

GBytes *history_commits(struct db *db, const struct history_query *query) {
    static const char sql[] =
        "SELECT first_job, json_object('commit', c.commit_id, 'submitted_at', " SUBMITTED_AT ","
        " 'verdicts', json((SELECT json_group_object(verdict, results) FROM"
        "  (SELECT verdict, count(*) AS results FROM (SELECT r.verdict, max(j.seq) FROM" RESULTS_WHERE
        "   j.commit_id = c.commit_id AND j.state = 'done' AND j.baseline"
        "   AND coalesce(j.branch, '') = coalesce(?2, '') "
        "   GROUP BY coalesce(j.name, j.seq), r.target, r.wanted_llvm)"
        "  GROUP BY verdict))))"
        " FROM commits c CROSS JOIN jobs ON seq = first_job WHERE first_job < ?3 AND c.branch ="
        " (SELECT id FROM branches WHERE (repository, name) = (coalesce(?1, ''), coalesce(?2, '')))"
        " ORDER BY first_job DESC LIMIT ?4";
    sqlite3_stmt *rows =
        db_rows(db, sql, "ttii", query->repository, query->branch, query->before, query->limit + 1);
    return list_rows(db, "commits", rows, query->limit);
}

/* For g_free; NULL if the commit is the first on each of its branches. */
static char *previous_commit(struct db *db, const char *repository, const char *commit) {
    sqlite3_stmt *row = db_rows(
        db,
        "SELECT (SELECT commit_id FROM commits WHERE branch = c.branch AND first_job < c.first_job"
        "  ORDER BY first_job DESC LIMIT 1) AS previous"
        " FROM commits c CROSS JOIN branches b ON b.id = c.branch"
        " WHERE commit_id = ?2 AND repository = coalesce(?1, '') AND previous IS NOT NULL ORDER BY first_job",
        "tt", repository, commit);
    char *previous = db_next(db, row) ? g_strdup(db_column_text(row, 0)) : NULL;
    sqlite3_reset(row);
    return previous;
}

/* The last result of each kernel and target, at either commit. A job without a name pairs with none. */
GBytes *history_compare(struct db *db, const struct history_query *query, const char *base,
                        const char *head) {
    static const char sql[] =
        "WITH sides (is_head, commit_id) AS (VALUES (0, ?2), (1, ?3)),"
        " found AS (SELECT is_head, j.name, iif(j.name IS NULL, j.seq, 0) AS alone, r.target, wanted_llvm,"
        "  " POINT " AS point FROM sides s CROSS JOIN" RESULTS_WHERE " j.commit_id = s.commit_id"
        "  AND j.state = 'done' AND (?4 IS NULL OR r.machine = ?4) AND (?5 IS NULL OR r.llvm = ?5))"
        " SELECT max(point) FILTER (WHERE NOT is_head), max(point) FILTER (WHERE is_head) FROM found"
        " GROUP BY name, alone, target, wanted_llvm ORDER BY name, alone, target, wanted_llvm";
    g_autofree char *chosen = base ? g_strdup(base) : previous_commit(db, query->repository, head);
    g_autoptr(GBytes) opening = db_bytes(
        db, "SELECT '{\"base\":' || json_quote(?) || ',\"head\":' || json_quote(?) || ',\"pairs\":['", "tt",
        chosen, head);
    GString *text = opening
                        ? g_string_new_len(g_bytes_get_data(opening, NULL), (gssize)g_bytes_get_size(opening))
                        : g_string_new("");
    sqlite3_stmt *row =
        db_rows(db, sql, "ttttt", query->repository, chosen, head, query->machine, query->llvm);
    for (const char *comma = ""; db_next(db, row); comma = ",") {
        g_string_append_printf(text, "%s{\"base\":", comma);
        point_append_json(db, sqlite3_column_int64(row, 0), text);
        g_string_append(text, ",\"head\":");
        point_append_json(db, sqlite3_column_int64(row, 1), text);
        g_string_append_c(text, '}');
    }
    return g_string_free_to_bytes(g_string_append(text, "]}"));
}
