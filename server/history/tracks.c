#include "schema/verdict.h"
#include "server/history/history.h"
#include "server/history/points.h"
#include "server/store/views.h"

/* Every statement here takes the query as ?1 to ?8, and one more text as ?9. `t` is a track or a tally. */
#define IN_SCOPE                                                                                           \
    "t.branch = (SELECT id FROM branches WHERE (repository, name) = (coalesce(?1, ''), coalesce(?2, '')))" \
    " AND t.machine = coalesce(?5, '') AND t.llvm = coalesce(?6, '') AND (?4 IS NULL OR t.target = ?4)"

/* A range, so that one statement seeks with a name and scans without. Any text sorts before a blob. */
#define NAMED " AND t.name BETWEEN coalesce(?3, '') AND coalesce(?3, x'')"

/* Each verdict that a track has had is a list of points of its own. */
#define BY_VERDICT \
    " CROSS JOIN (VALUES ('invalid'), ('fail'), ('error'), ('unsupported'), ('inconclusive'), ('pass')) v"
#define ON_LIST "p.track = t.id AND p.verdict = v.column1"
#define LAST_POINT "(SELECT max(point) FROM points p WHERE " ON_LIST " AND point < ?7)"
G_STATIC_ASSERT(VERDICT_COUNT == 6);

static sqlite3_stmt *ask(struct db *db, const char *sql, const struct history_query *query,
                         const char *more) {
    return db_rows(db, sql, more ? "ttttttiit" : "ttttttii", query->repository, query->branch, query->name,
                   query->target, query->machine, query->llvm, query->before, query->limit + 1, more);
}

/* Up to one over the limit. SQLite leaves a list as soon as one of its points is too old for the page. */
static sqlite3_stmt *newest_points(struct db *db, const struct history_query *query) {
    return ask(db,
               "SELECT p.point FROM tracks t" BY_VERDICT " CROSS JOIN points p ON " ON_LIST
               " WHERE " IN_SCOPE NAMED " AND p.point < ?7 ORDER BY p.point DESC LIMIT ?8",
               query, NULL);
}

GBytes *history_series(struct db *db, const struct history_query *query) {
    struct page page = page_start("points", query->limit);
    for (sqlite3_stmt *row = newest_points(db, query); db_next(db, row);)
        if (page_admit(&page, sqlite3_column_int64(row, 0)))
            point_append_json(db, page.last, page.text);
    return page_end(&page);
}

int64_t history_append_csv(struct db *db, const struct history_query *query, GString *text) {
    int64_t found = 0, last = 0;
    for (sqlite3_stmt *row = newest_points(db, query); db_next(db, row);)
        if (found++ < query->limit)
            point_append_csv(db, last = sqlite3_column_int64(row, 0), text);
    return found > query->limit ? last : 0;
}

static void append_member(struct db *db, GString *text, const char *prefix, sqlite3_stmt *row, int column) {
    g_string_append(text, prefix);
    point_append_json(db, sqlite3_column_int64(row, column), text);
}

GBytes *history_changes(struct db *db, const struct history_query *query) {
    /* The verdict whose last point is newest holds now; the runner-up's last point ends the run before it. */
    static const char sql[] =
        "WITH lasts AS MATERIALIZED (SELECT t.id, target, v.column1 AS verdict, " LAST_POINT " AS point"
        "  FROM tracks t" BY_VERDICT " WHERE " IN_SCOPE " AND t.name = ?3),"
        " ends AS (SELECT *, rank() OVER newest AS place, lead(point) OVER newest AS before"
        "  FROM lasts WHERE point WINDOW newest AS (PARTITION BY id ORDER BY point DESC))"
        " SELECT point, before, (SELECT min(point) FROM points p"
        "  WHERE p.track = e.id AND p.verdict = e.verdict AND p.point > coalesce(e.before, 0))"
        " FROM ends e WHERE place = 1 ORDER BY target LIMIT ?8";
    GString *text = g_string_new("{\"changes\":[");
    const char *opening = "{\"latest\":";
    for (sqlite3_stmt *row = ask(db, sql, query, NULL); db_next(db, row); opening = ",{\"latest\":") {
        append_member(db, text, opening, row, 0);
        append_member(db, text, ",\"before\":", row, 1);
        append_member(db, text, ",\"first\":", row, 2);
        g_string_append_c(text, '}');
    }
    return g_string_free_to_bytes(g_string_append(text, "]}"));
}

GBytes *history_summary(struct db *db, const struct history_query *query) {
    static const char sql[] =
        "SELECT json_object('target', target, 'verdict', verdict, 'results', results, 'slower', slower)"
        " FROM tallies t WHERE " IN_SCOPE " ORDER BY target, verdict LIMIT ?8";
    GString *text = g_string_new("{\"counts\":[");
    const char *comma = "";
    for (sqlite3_stmt *row = ask(db, sql, query, NULL); db_next(db, row); comma = ",")
        g_string_append_printf(text, "%s%s", comma, db_column_text(row, 0));
    return g_string_free_to_bytes(g_string_append(text, "]}"));
}

GBytes *history_matrix(struct db *db, const struct history_query *query, const char *after_name) {
    static const char sql[] =
        "WITH names AS MATERIALIZED"
        " (SELECT DISTINCT name FROM tracks t WHERE " IN_SCOPE " AND name > ?9 ORDER BY name LIMIT ?8)"
        " SELECT max(" LAST_POINT "), json_quote(n.name), dense_rank() OVER (ORDER BY n.name)"
        " FROM names n CROSS JOIN tracks t ON t.name = n.name" BY_VERDICT " WHERE " IN_SCOPE
        " GROUP BY n.name, target ORDER BY n.name, target";
    GString *text = g_string_new("{\"points\":[");
    g_autofree char *last_name = NULL;
    bool more = false;
    for (sqlite3_stmt *row = ask(db, sql, query, after_name ? after_name : ""); db_next(db, row);) {
        if ((more = sqlite3_column_int64(row, 2) > query->limit))
            continue;
        append_member(db, text, last_name ? "," : "", row, 0);
        g_free(last_name);
        last_name = g_strdup(db_column_text(row, 1));
    }
    g_string_append_printf(text, "],\"next\":%s}", more ? last_name : "null");
    return g_string_free_to_bytes(text);
}
