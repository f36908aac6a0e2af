/* Lays the rows out, in each format. */
#include "server/cli/check/report.h"

#include "server/cli/terminal.h"

#include <string.h>

enum { LEAST_TARGET_WIDTH = 14, MOST_NAME_WIDTH = 48 };

static GArray *all_rows(const struct check *check) {
    return rows_of((const struct task *const *)check->tasks->pdata, check->tasks->len,
                   check->options.address.url);
}

void report_count(const struct check *check, int counts[VERDICT_COUNT]) {
    memset(counts, 0, VERDICT_COUNT * sizeof *counts);
    for (guint i = 0; i < check->tasks->len; i++) {
        const struct task *task = check->tasks->pdata[i];
        const cJSON *result = NULL;
        cJSON_ArrayForEach (result, json_member(task->job, "results"))
            counts[result_verdict(result)]++;
    }
}

static void append_counts(GString *text, const struct check *check) {
    int counts[VERDICT_COUNT];
    const char *separator = "";
    report_count(check, counts);
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (counts[verdict]) {
            g_string_append_printf(text, "%s%d %s", separator, counts[verdict], verdict_names[verdict]);
            separator = ", ";
        }
    if (check->unchanged)
        g_string_append_printf(text, "; %d unchanged by the passes", check->unchanged);
    g_string_append_c(text, '\n');
}

static void append_lines(GString *text, const char *margin, const char *lines) {
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);
    for (char **line = split; *line && (line[1] || **line); line++)
        g_string_append_printf(text, "%s%s\n", margin, *line);
}

struct columns report_columns(const struct check *check) {
    struct columns columns = {LEAST_TARGET_WIDTH, 0};
    for (guint i = 0; i < check->tasks->len; i++) {
        const struct task *task = check->tasks->pdata[i];
        columns.name = MAX(columns.name, MIN((int)g_utf8_strlen(task->name, -1), MOST_NAME_WIDTH));
        if (cJSON_GetArraySize(json_member(task->request, "llvm")) > 1)
            columns.target = LEAST_TARGET_WIDTH + (int)strlen(", LLVM 22");
    }
    return columns;
}

char *report_rows(const struct task *task, struct columns columns) {
    g_autoptr(GArray) rows = rows_of(&task, 1, false);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_string_append_printf(text, "%-12s %-*s %s%*s  %s\n", verdict_names[row->verdict], columns.target,
                               row->target, row->name,
                               MAX(0, columns.name - (int)g_utf8_strlen(row->name, -1)), "", row->summary);
    }
    return g_string_free(text, FALSE);
}

/* No line starts with a user's text, which a CI system could take for a command. */
char *report_ending(const struct check *check) {
    g_autoptr(GArray) rows = all_rows(check);
    GString *text = g_string_new("\n");
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_autofree char *already_shown = g_strconcat(row->summary, "\n", NULL);
        if (!*row->details || strcmp(row->details, already_shown) == 0)
            continue;
        g_string_append_printf(text, "%s: %s%s%s\n", verdict_names[row->verdict], row->name,
                               *row->target == '-' ? "" : " on ", *row->target == '-' ? "" : row->target);
        append_lines(text, "  | ", row->details);
        g_string_append_c(text, '\n');
    }
    append_counts(text, check);
    return g_string_free(text, FALSE);
}

char *report_json(const struct check *check) {
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON *jobs = cJSON_AddArrayToObject(json, "jobs");
    for (guint i = 0; i < check->tasks->len; i++)
        cJSON_AddItemToArray(jobs, cJSON_Duplicate(((const struct task *)check->tasks->pdata[i])->job, true));
    g_autofree char *text = json_print(json), *line = g_strconcat(text, "\n", NULL);
    return terminal_plain(line, ""); /* its escapes are JSON's too */
}

static void G_GNUC_PRINTF(2, 3) append_xml(GString *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(text, escaped);
}

/* Only a pass is a success, so nothing counts as skipped. */
char *report_junit(const struct check *check) {
    g_autoptr(GArray) rows = all_rows(check);
    int counts[VERDICT_COUNT], total = (int)rows->len;
    report_count(check, counts);
    GString *text = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    append_xml(text, "  <testsuite name=\"assay\" tests=\"%d\" failures=\"%d\" errors=\"%d\">\n", total,
               counts[VERDICT_FAIL], total - counts[VERDICT_PASS] - counts[VERDICT_FAIL]);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        const char *element = row->verdict == VERDICT_FAIL ? "failure" : "error";
        append_xml(text, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">", row->target, row->name,
                   row->seconds);
        if (row->verdict == VERDICT_PASS)
            append_xml(text, "<system-out>%s\n%s</system-out>", row->summary, row->details);
        else
            append_xml(text, "<%s type=\"%s\" message=\"%s\">%s</%s>", element, verdict_names[row->verdict],
                       row->summary, row->details, element);
        g_string_append(text, "</testcase>\n");
    }
    g_string_append(text, "  </testsuite>\n</testsuites>\n");
    return g_string_free(text, FALSE);
}

/* Markdown reads nothing inside a code span, but a backtick would end the span and a bar its cell. */
static void append_code(GString *text, const char *before, const char *code) {
    g_autofree char *quoted = g_strdelimit(g_strdup(code), "`", '\''), *plain = terminal_plain(quoted, "|");
    g_string_append_printf(text, "%s`%s`", before, *plain ? plain : " ");
}

char *report_markdown(const struct check *check) {
    g_autoptr(GArray) rows = all_rows(check);
    GString *text = g_string_new("## Assay: ");
    append_counts(text, check);
    g_string_append(text, "\n| Verdict | Target | Job | Result |\n|---|---|---|---|\n");
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_string_append_printf(text, row->verdict == VERDICT_PASS ? "| %s" : "| **%s**",
                               verdict_names[row->verdict]);
        append_code(text, " | ", row->target);
        append_code(text, " | ", row->name);
        append_code(text, " | ", row->summary);
        g_string_append(text, " |\n");
    }
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        if (!*row->details)
            continue;
        append_code(text, "\n### ", row->name);
        append_code(text, " ", row->target);
        g_string_append(text, "\n\n");
        append_lines(text, "    ", row->details);
    }
    return g_string_free(text, FALSE);
}
