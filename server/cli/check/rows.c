/* Puts results into words. */
#include "server/cli/check/report.h"
#include "server/cli/terminal.h"

#include <string.h>

static const char *text_or(const cJSON *object, const char *name, const char *otherwise) {
    const char *text = json_member_text(object, name);
    return text ? text : otherwise;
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
    g_autofree char *blame = result_blame(result);
    if (result_verdict(result) == VERDICT_PASS)
        summarise_pass(text, task, result);
    else if (json_member(result, "stage"))
        g_string_append(text, blame);
    else
        g_string_append_len(text, message, (gssize)strcspn(message, "\n"));
    return terminal_plain(text->str, "\n\t");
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

static char *explain(const struct task *task, const cJSON *result, bool remote) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (result_verdict(result) == VERDICT_PASS)
        append_gaps(text, result);
    else
        g_string_append_printf(text, "%s\n", text_or(result, "message", ""));
    counterexample_append(text, task->request, result);
    if (json_member(result, "counterexample"))
        g_string_append_printf(text, "--seed %s repeats this run\n", text_or(task->job, "seed", ""));
    reduction_append(text, result);
    if (remote && result_verdict(result) == VERDICT_FAIL && json_member_text(task->job, "id"))
        g_string_append_printf(text, "the service has it as job %s\n", json_member_text(task->job, "id"));
    g_string_replace(text, "\r\n", "\n", 0);
    return terminal_plain(text->str, "");
}

static char *name_target(const cJSON *job, const cJSON *result) {
    const char *target = text_or(result, "target", "-");
    g_autofree char *versioned = g_strdup_printf("%s, LLVM %d", target, result_llvm(result));
    return terminal_plain(job_compares_versions(job) && result_llvm(result) ? versioned : target, "\n\t");
}

static void row_clear(void *data) {
    struct row *row = data;
    g_free(row->name);
    g_free(row->target);
    g_free(row->summary);
    g_free(row->details);
}

GArray *rows_of(const struct task *const *tasks, guint count, bool remote) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    g_array_set_clear_func(rows, row_clear);
    for (guint i = 0; i < count; i++) {
        const cJSON *result = NULL, *spent = NULL;
        cJSON_ArrayForEach (result, json_member(tasks[i]->job, "results")) {
            struct row row = {result_verdict(result),
                              terminal_plain(tasks[i]->name, "\n\t"),
                              name_target(tasks[i]->job, result),
                              summarise(tasks[i], result),
                              explain(tasks[i], result, remote),
                              0};
            cJSON_ArrayForEach (spent, json_member(result, "spent_ms"))
                row.seconds += spent->valuedouble / 1000;
            g_array_append_val(rows, row);
        }
    }
    return rows;
}
