#include "server/cli/check/report.h"
#include "server/cli/commands.h"
#include "server/service.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>

enum { MOST_NAME_WIDTH = 48 };

static _Atomic int interruption;
static int name_width;

static void note_interruption(int number) {
    interruption = number;
}

_Atomic int *catch_interruptions(void) {
    const struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    return &interruption;
}

static void print_rows(const struct check *check, const struct task *task) {
    if (check->options.json || interruption)
        return;
    g_autofree char *rows = report_rows(task, name_width);
    fputs(rows, stdout);
    fflush(stdout);
}

struct service *start_private_service(const struct check *check, int workers, char **error) {
    struct settings settings = settings_default();
    g_free(settings.listen);
    g_free(settings.db);
    settings.listen = g_strdup("127.0.0.1:0");
    settings.db = g_build_filename(check->scratch, "assay.db", NULL);
    settings.workers = workers;
    settings.limits = check->options.limits;
    settings.scratch = true;
    struct service *service = service_start(&settings, error);
    settings_clear(&settings);
    return service;
}

/* Each returns NULL, or what went wrong, for g_free. */

static char *run_tasks(const struct check *check) {
    int requests = 0;
    for (guint i = 0; i < check->tasks->len; i++) {
        const struct task *task = check->tasks->pdata[i];
        name_width = MAX(name_width, MIN((int)g_utf8_strlen(task->name, -1), MOST_NAME_WIDTH));
        requests += task->request != NULL;
    }
    char *error = NULL;
    const char *url = check->options.server;
    struct service *service = NULL;
    if (!url && requests) {
        if (!(service = start_private_service(check, MIN(requests, check->options.in_flight), &error)))
            return error;
        url = service->url;
    }
    client_run(check, url ? url : "", &interruption, print_rows);
    if (service)
        service_stop(service);
    return interruption ? g_strdup("interrupted") : NULL;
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

static char *run_check(struct check *check) {
    g_autoptr(GError) trouble = NULL;
    if (!(check->scratch = g_dir_make_tmp("assay-XXXXXX", &trouble)))
        return g_strdup(trouble->message);
    catch_interruptions();
    char **files = check->options.files ? check->options.files : (char *[]){MANIFEST_FILE, NULL};
    for (; *files && !interruption; files++)
        tasks_add_file(check, *files);
    char *error = run_tasks(check);
    folder_remove(check->scratch);
    g_clear_pointer(&check->scratch, g_free);
    return error ? error : write_reports(check);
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
    g_autofree char *error = options_read(&check, argc, argv);
    if (!error)
        error = run_check(&check);
    int status = error ? EXIT_TROUBLE : exit_status(&check);
    if (error) {
        g_autofree char *plain = report_plain(error, "\n");
        warnx("%s", plain);
    }
    g_ptr_array_unref(check.tasks);
    arena_free(check.arena);
    if (interruption)
        raise(interruption); /* so that a shell's loop stops too */
    return status;
}
