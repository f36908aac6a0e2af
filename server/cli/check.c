#include "server/cli/check/report.h"
#include "server/cli/commands.h"
#include "server/cli/terminal.h"

#include <errno.h>
#include <stdio.h>

/* The jobs while they run. */
struct progress {
    const struct check *check;
    struct client client;
    struct columns columns;
    GHashTable *ended; /* a set of tasks */
    guint printed;
    char *error; /* the first in saving a reduction */
};

/* Rows are printed in the tasks' order, whichever ends first. */
static void note_end(void *context, struct task *task) {
    struct progress *progress = context;
    const struct check *check = progress->check;
    if (!progress->error)
        progress->error = reductions_save(&progress->client, task->job, check->options.findings);
    g_hash_table_add(progress->ended, task);
    while (!check->options.json && !interruption && progress->printed < check->tasks->len &&
           g_hash_table_contains(progress->ended, check->tasks->pdata[progress->printed])) {
        g_autofree char *rows = report_rows(check->tasks->pdata[progress->printed++], progress->columns);
        fputs(rows, stdout);
        fflush(stdout);
    }
}

/* Each returns NULL, or what went wrong, for g_free. */

static char *run_tasks(const struct check *check, char **unsaved) {
    const struct check_options *options = &check->options;
    int requests = 0;
    for (guint i = 0; i < check->tasks->len; i++)
        requests += ((const struct task *)check->tasks->pdata[i])->request != NULL;
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    struct progress progress = {check, .columns = report_columns(check), .ended = ended};
    char *error =
        client_open(&progress.client, &options->address, MIN(requests, options->in_flight), &options->limits);
    if (!error)
        client_run(&progress.client, check->tasks, options->in_flight, note_end, &progress);
    client_close(&progress.client);
    *unsaved = progress.error;
    return error;
}

/* In place, since the path may be a pipe, or a file that a CI system has mounted. */
static char *write_report(const struct check *check, const char *path, char *(*make)(const struct check *)) {
    if (!path)
        return NULL;
    g_autofree char *text = make(check);
    FILE *file = fopen(path, "we");
    bool written = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0)
        written = false;
    return written ? NULL : g_strdup_printf("cannot write %s: %s", path, g_strerror(errno));
}

static char *write_reports(const struct check *check) {
    g_autofree char *ending = check->options.json ? report_json(check) : report_ending(check);
    bool printed = fputs(ending, stdout) >= 0 && fflush(stdout) == 0;
    char *error = write_report(check, check->options.junit, report_junit);
    if (!error)
        error = write_report(check, check->options.markdown, report_markdown);
    return error || printed ? error : g_strdup("cannot write to standard output");
}

static char *read_files(struct check *check) {
    char *error = folder_make_temporary(&check->scratch);
    if (error)
        return error;
    char **files = check->options.files ?: (char *[]){MANIFEST_FILE, NULL};
    for (; *files && !interruption; files++)
        tasks_add_path(check, *files);
    folder_remove(check->scratch);
    g_clear_pointer(&check->scratch, g_free);
    if (check->tasks->len || interruption)
        return NULL;
    return g_strdup_printf("there is nothing to check, since the passes change none of the %d functions",
                           check->unchanged);
}

static char *run_check(struct check *check) {
    g_autofree char *unsaved = NULL;
    terminal_catch_signals();
    char *error = read_files(check) ?: run_tasks(check, &unsaved);
    if (!error)
        error = interruption ? g_strdup("interrupted") : write_reports(check);
    return error ?: g_steal_pointer(&unsaved);
}

static int exit_status(const struct check *check) {
    int counts[VERDICT_COUNT], others = 0;
    report_count(check, counts);
    for (int verdict = 0; verdict < VERDICT_PASS; verdict++)
        others += counts[verdict];
    return counts[VERDICT_FAIL] ? EXIT_FAILED : others ? EXIT_TROUBLE : 0;
}

static void forget_job(void *task) {
    cJSON_Delete(((struct task *)task)->job);
}

int check_command(int argc, char **argv) {
    struct check check = {.arena = arena_new(), .tasks = g_ptr_array_new_with_free_func(forget_job)};
    g_autofree char *error = options_read(&check, argc, argv) ?: run_check(&check);
    int status = error ? EXIT_TROUBLE : exit_status(&check);
    g_ptr_array_unref(check.tasks);
    arena_free(check.arena);
    return terminal_finish(error, status);
}
