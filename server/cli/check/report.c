#include "server/cli/check/report.h"

#include <string.h>

/* One result, in words that are plain. */
struct row {
    enum verdict verdict;
    char *name, *target, *summary; /* one line each */
    char *details;                 /* lines */
    double seconds;
};

static bool is_unsafe(gunichar c) {
    GUnicodeType type = g_unichar_type(c);
    return c != '\n' && c != '\t' && c <= 0xffff &&
           (c >= 0xfffe || type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
            type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR);
}

char *report_plain(const char *text, const char *also) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *plain = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (is_unsafe(c) || strchr(also, *at))
            g_string_append_printf(plain, "\\u%04x", c);
        else
            g_string_append_unichar(plain, c);
    }
    return g_string_free(plain, FALSE);
}

static const char *text_or(const cJSON *object, const char *name, const char *otherwise) {
    const char *text = json_member_text(object, name);
    return text ? text : otherwise;
}

static enum verdict verdict_of(const cJSON *result) {
    enum verdict verdict = VERDICT_ERROR;
    verdict_from_name(json_member_text(result, "verdict"), &verdict);
    return verdict;
}

static void append_duration(GString *text, const char *before, const cJSON *nanoseconds) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    if (!cJSON_IsNumber(nanoseconds))
        return;
    double amount = nanoseconds->valuedouble;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        amount /= 1000;
    g_string_append_printf(text, "%s%.3g %s", before, amount, units[unit]);
}

/* A pass says little until one knows what the kernel was held against. */
static void append_reference(GString *text, const cJSON *request) {
    const cJSON *reference = json_member(request, "reference");
    if (json_member_text(reference, "function") && !json_member(reference, "source"))
        g_string_append_printf(text, " against @%s", json_member_text(reference, "function"));
    else if (reference)
        g_string_append(text, " against its reference");
    else if (strcmp(text_or(json_member(request, "kernel"), "kind", ""), "llvm") == 0)
        g_string_append(text, " against its own IR");
    else
        g_string_append(text, " against its plain definition");
}

static double number_in(const cJSON *object, const char *name) {
    return cJSON_GetNumberValue(json_member(object, name)); /* NaN if there is none */
}

static void summarise_pass(GString *text, const struct task *task, const cJSON *result) {
    const cJSON *timing = json_member(result, "timing"), *comparison = json_member(timing, "comparison");
    const cJSON *compared = json_member(json_member(result, "trials"), "compared"), *stage = NULL;
    const cJSON *coverage = json_member(result, "coverage");
    g_string_append(text, text_or(result, "evidence", ""));
    if (cJSON_IsNumber(compared))
        g_string_append_printf(text, ", %.0f input%s", compared->valuedouble,
                               compared->valuedouble == 1 ? "" : "s");
    append_reference(text, task->request);
    if (number_in(coverage, "taken") < number_in(coverage, "ways"))
        g_string_append_printf(text, "; %.0f of %.0f ways taken", number_in(coverage, "taken"),
                               number_in(coverage, "ways"));
    cJSON_ArrayForEach (stage, json_member(result, "unchecked"))
        if (cJSON_IsString(stage))
            g_string_append_printf(text, "; %s unchecked", stage->valuestring);
    append_duration(text, "; ", json_member(timing, "median_ns"));
    append_duration(text, ", reference ", json_member(timing, "reference_median_ns"));
    if (cJSON_IsTrue(json_member(comparison, "slower")))
        g_string_append_printf(text, "; slower, %.2fx as long as at %s", number_in(comparison, "ratio"),
                               text_or(comparison, "commit", ""));
}

static char *summarise(const struct task *task, const cJSON *result) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char *message = text_or(result, "message", "");
    if (verdict_of(result) == VERDICT_PASS)
        summarise_pass(text, task, result);
    else if (json_member(result, "stage"))
        g_string_append_printf(text, "stage %s, reason %s%s%s", text_or(result, "stage", ""),
                               text_or(result, "reason", ""), json_member(result, "pass") ? ", in " : "",
                               text_or(result, "pass", ""));
    else
        g_string_append_len(text, message, (gssize)strcspn(message, "\n"));
    return report_plain(text->str, "\n\t");
}

/* What a pass that was only sampled leaves open. */
static void append_gaps(GString *text, const cJSON *result) {
    const cJSON *way = NULL;
    if (strcmp(text_or(result, "evidence", ""), "sampled") != 0)
        return;
    if (json_member_text(result, "proof"))
        g_string_append_printf(text, "%s\n", json_member_text(result, "proof"));
    cJSON_ArrayForEach (way, json_member(json_member(result, "coverage"), "never_taken"))
        if (cJSON_IsString(way))
            g_string_append_printf(text, "never taken: %s\n", way->valuestring);
}

static char *explain(const struct task *task, const cJSON *result) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (verdict_of(result) == VERDICT_PASS)
        append_gaps(text, result);
    else
        g_string_append_printf(text, "%s\n", text_or(result, "message", ""));
    counterexample_append(text, task->request, result);
    if (json_member(result, "counterexample"))
        g_string_append_printf(text, "--seed %s repeats this run\n", text_or(task->job, "seed", ""));
    g_string_replace(text, "\r\n", "\n", 0);
    return report_plain(text->str, "");
}

static void row_clear(void *data) {
    struct row *row = data;
    g_free(row->name);
    g_free(row->target);
    g_free(row->summary);
    g_free(row->details);
}

static GArray *rows_of(const struct task *const *tasks, guint count) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    g_array_set_clear_func(rows, row_clear);
    for (guint i = 0; i < count; i++) {
        const cJSON *result = NULL, *spent = NULL;
        cJSON_ArrayForEach (result, json_member(tasks[i]->job, "results")) {
            struct row row = {verdict_of(result),
                              report_plain(tasks[i]->name, "\n\t"),
                              report_plain(text_or(result, "target", "-"), "\n\t"),
                              summarise(tasks[i], result),
                              explain(tasks[i], result),
                              0};
            cJSON_ArrayForEach (spent, json_member(result, "spent_ms"))
                row.seconds += spent->valuedouble / 1000;
            g_array_append_val(rows, row);
        }
    }
    return rows;
}

static GArray *all_rows(const struct check *check) {
    return rows_of((const struct task *const *)check->tasks->pdata, check->tasks->len);
}

void report_count(const struct check *check, int counts[VERDICT_COUNT]) {
    memset(counts, 0, VERDICT_COUNT * sizeof *counts);
    for (guint i = 0; i < check->tasks->len; i++) {
        const struct task *task = check->tasks->pdata[i];
        const cJSON *result = NULL;
        cJSON_ArrayForEach (result, json_member(task->job, "results"))
            counts[verdict_of(result)]++;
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
    g_string_append_c(text, '\n');
}

static void append_lines(GString *text, const char *margin, const char *lines) {
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);
    for (char **line = split; *line && (line[1] || **line); line++)
        g_string_append_printf(text, "%s%s\n", margin, *line);
}

char *report_rows(const struct task *task, int name_width) {
    g_autoptr(GArray) rows = rows_of(&task, 1);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_string_append_printf(text, "%-12s %-14s %s%*s  %s\n", verdict_names[row->verdict], row->target,
                               row->name, MAX(0, name_width - (int)g_utf8_strlen(row->name, -1)), "",
                               row->summary);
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
    return report_plain(line, ""); /* its escapes are JSON's too */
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
    g_autofree char *quoted = g_strdelimit(g_strdup(code), "`", '\''), *plain = report_plain(quoted, "|");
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
