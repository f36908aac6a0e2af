#include "server/history/points.h"

#include "server/store/views.h"

#include <string.h>

/* In SQL, `->` keeps a number's spelling, and `->>` unquotes text. */
#define TEXT(path) "r.summary ->> '$." path "'"
#define NUMBER(path) "r.summary -> '$." path "'"

#define COLUMNS(FIRST, NEXT)                                                        \
    FIRST(job, "j.id")                                                              \
    NEXT(submitted_at, SQL_TIME("j.submitted_at"))                                  \
    NEXT(repository, "j.repository")                                                \
    NEXT(branch, "j.branch")                                                        \
    NEXT(commit, "j.commit_id")                                                     \
    NEXT(name, "j.name")                                                            \
    NEXT(target, "r.target")                                                        \
    NEXT(machine, "r.machine")                                                      \
    NEXT(llvm, "r.llvm")                                                            \
    NEXT(verdict, "r.verdict")                                                      \
    NEXT(stage, TEXT("stage"))                                                      \
    NEXT(reason, TEXT("reason"))                                                    \
    NEXT(code_hash, TEXT("info.code_hash"))                                         \
    NEXT(median_ns, NUMBER("timing.median_ns"))                                     \
    NEXT(spread_ns, NUMBER("timing.spread_ns"))                                     \
    NEXT(slower, "json(coalesce(" NUMBER("timing.comparison.slower") ", 'false'))") \
    NEXT(ratio, NUMBER("timing.comparison.ratio"))                                  \
    NEXT(p_value, NUMBER("timing.comparison.p_value"))                              \
    NEXT(baseline_commit, TEXT("timing.comparison.commit"))                         \
    NEXT(baseline_median_ns, NUMBER("timing.comparison.baseline_median_ns"))        \
    NEXT(vgprs, NUMBER("info.vgprs"))                                               \
    NEXT(sgprs, NUMBER("info.sgprs"))                                               \
    NEXT(lds_bytes, NUMBER("info.lds_bytes"))                                       \
    NEXT(scratch_bytes, NUMBER("info.scratch_bytes"))                               \
    NEXT(instructions_executed, NUMBER("info.instructions_executed"))               \
    NEXT(instructions_per_input, NUMBER("info.instructions_per_input"))

#define MEMBER(name, sql) "'" #name "', " sql
#define NEXT_MEMBER(name, sql) ", " MEMBER(name, sql)
#define VALUE(name, sql) sql
#define NEXT_VALUE(name, sql) ", " sql
#define HEADING(name, sql) #name
#define NEXT_HEADING(name, sql) "," #name

static sqlite3_stmt *select_point(struct db *db, const char *sql, int64_t point) {
    sqlite3_stmt *row = db_rows(db, sql, "i", point);
    return db_next(db, row) ? row : NULL;
}

#define FROM_POINT \
    " FROM jobs j JOIN results r ON r.job = j.seq WHERE j.seq = ?1 / 256 AND position = ?1 % 256"

void point_append_json(struct db *db, int64_t point, GString *text) {
    sqlite3_stmt *row =
        select_point(db, "SELECT json_object(" COLUMNS(MEMBER, NEXT_MEMBER) ")" FROM_POINT, point);
    g_string_append(text, row ? db_column_text(row, 0) : "null");
    sqlite3_reset(row);
}

void point_append_csv_header(GString *text) {
    g_string_append(text, COLUMNS(HEADING, NEXT_HEADING) "\r\n");
}

/* A spreadsheet runs a cell that starts like a formula, quoted or not; an apostrophe makes it text.
 * Where it splits at semicolons or tabs, a cell also starts after each of those. */
static void append_cell(GString *text, const char *cell) {
    static const char formula_starts[] = "=+-@", separators[] = ";\t\r\n";
    bool quoted = strpbrk(cell, "\",") || strpbrk(cell, separators), at_start = true;
    g_string_append(text, quoted ? "\"" : "");
    for (const char *c = cell; *c; c++) {
        if (at_start && strchr(formula_starts, *c))
            g_string_append_c(text, '\'');
        g_string_append_len(text, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
        at_start = strchr(separators, *c) || (at_start && strchr(" \"", *c));
    }
    g_string_append(text, quoted ? "\"" : "");
}

void point_append_csv(struct db *db, int64_t point, GString *text) {
    sqlite3_stmt *row = select_point(db, "SELECT " COLUMNS(VALUE, NEXT_VALUE) FROM_POINT, point);
    for (int i = 0, count = sqlite3_column_count(row); i < count; i++) {
        const char *cell = db_column_text(row, i);
        append_cell(text, cell ? cell : "");
        g_string_append(text, i + 1 < count ? "," : "\r\n");
    }
    sqlite3_reset(row);
}
