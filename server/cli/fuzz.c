/* `assay fuzz`: random kernels, each held against itself, and a file for each that does not pass. */
#include "server/cli/check/report.h"
#include "server/cli/commands.h"
#include "server/fuzz/generator.h"
#include "server/service.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Each round has a private service of its own, so that a long run does not fill the disk with passes. */
enum { ROUND_FOR_EACH_JOB = 256, MOST_JOBS = 256, MOST_MINUTES = 1000000 };

struct fuzz {
    struct check check; /* first, since the client's callback gets only this */
    char *target, *seed_text, *folder;
    double minutes;
    gint64 kernels;
    uint64_t seed, done, counts[VERDICT_COUNT];
    _Atomic int *stop;
    char *error;
    bool on_terminal;
};

/* Each function that returns a string returns NULL, or what went wrong, for g_free. */

static char *read_options(struct fuzz *fuzz, int argc, char **argv) {
    int *jobs = &fuzz->check.options.in_flight;
    const GOptionEntry entries[] = {
        {"target", 0, 0, G_OPTION_ARG_STRING, &fuzz->target, "The target to test (cpu)", "TARGET"},
        {"minutes", 0, 0, G_OPTION_ARG_DOUBLE, &fuzz->minutes, "Stop after this long", "N"},
        {"kernels", 0, 0, G_OPTION_ARG_INT64, &fuzz->kernels, "Stop after this many", "N"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &fuzz->seed_text, "The first kernel's seed (a fresh one)", "N"},
        {"findings", 0, 0, G_OPTION_ARG_FILENAME, &fuzz->folder, "Where findings are saved (findings)",
         "FOLDER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, jobs, "Jobs in flight (one for each processor)", "N"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) trouble = NULL;
    g_option_context_set_summary(context, "Tests LLVM on random kernels that have no undefined behaviour.");
    g_option_context_add_main_entries(context, entries, NULL);
    *jobs = (int)MIN(g_get_num_processors(), MOST_JOBS);
    fuzz->seed = g_random_int();
    if (!g_option_context_parse(context, &argc, &argv, &trouble))
        return g_strdup(trouble->message);
    if (argc > 1)
        return g_strdup_printf("\"%s\" is no option", argv[1]);
    if (fuzz->kernels < 0 || !(fuzz->minutes >= 0 && fuzz->minutes <= MOST_MINUTES) ||
        (!fuzz->kernels && fuzz->minutes == 0))
        return g_strdup_printf("give --kernels, from 1, or --minutes, above 0 and up to %d", MOST_MINUTES);
    if (*jobs < 1 || *jobs > MOST_JOBS)
        return g_strdup_printf("--jobs: expected 1 to %d", MOST_JOBS);
    if (fuzz->seed_text &&
        !g_ascii_string_to_unsigned(fuzz->seed_text, 10, 0, UINT64_MAX, &fuzz->seed, &trouble))
        return g_strdup_printf("--seed: %s", trouble->message);
    fuzz->target = fuzz->target ? fuzz->target : g_strdup("cpu");
    fuzz->folder = fuzz->folder ? fuzz->folder : g_strdup("findings");
    return NULL;
}

static void print_counts(const struct fuzz *fuzz, const char *ending) {
    printf("%" PRIu64 " kernels on %s from seed %" PRIu64, fuzz->done, fuzz->target, fuzz->seed);
    const char *separator = ":";
    for (int verdict = VERDICT_COUNT; verdict-- > 0;)
        if (fuzz->counts[verdict]) {
            printf("%s %" PRIu64 " %s", separator, fuzz->counts[verdict], verdict_names[verdict]);
            separator = ",";
        }
    fputs(ending, stdout);
    fflush(stdout);
}

static char *save_finding(const struct fuzz *fuzz, const struct task *task, const cJSON *result) {
    g_autofree char *path = g_strdup_printf("%s/%s-%s.json", fuzz->folder, task->name, fuzz->target);
    g_autofree char *request = json_print(task->request);
    g_autoptr(GError) trouble = NULL;
    if (g_mkdir_with_parents(fuzz->folder, 0777) != 0)
        return g_strdup_printf("cannot make %s: %s", fuzz->folder, g_strerror(errno));
    if (!g_file_set_contents(path, request, -1, &trouble))
        return g_strdup(trouble->message);
    const char *stage = json_member_text(result, "stage");
    g_autofree char *line =
        g_strdup_printf("%s: %s%s%s: %s", path, json_member_text(result, "verdict"), stage ? " in " : "",
                        stage ? stage : "", json_member_text(result, "message"));
    g_autofree char *plain = report_plain(line, "\n");
    printf("%s%s\n", fuzz->on_terminal ? "\033[K" : "", plain);
    return NULL;
}

static void note_result(const struct check *check, const struct task *task) {
    struct fuzz *fuzz = (struct fuzz *)check;
    const cJSON *result = cJSON_GetArrayItem(json_member(task->job, "results"), 0);
    enum verdict verdict = VERDICT_ERROR;
    if (*fuzz->stop)
        return;
    verdict_from_name(json_member_text(result, "verdict"), &verdict);
    /* If the request is refused, or the job ends without finding its target, no kernel will fare better. */
    if (!json_member(result, "executor") && (verdict == VERDICT_INVALID || json_member(result, "spent_ms")))
        fuzz->error = g_strdup(json_member_text(result, "message"));
    else if (verdict != VERDICT_PASS)
        fuzz->error = save_finding(fuzz, task, result);
    if (fuzz->error) {
        *fuzz->stop = SIGALRM;
        return;
    }
    fuzz->done++;
    fuzz->counts[verdict]++;
    if (fuzz->on_terminal)
        print_counts(fuzz, "\r");
}

static void free_task(void *pointer) {
    struct task *task = pointer;
    cJSON_Delete(task->request);
    cJSON_Delete(task->job);
    g_free(task);
}

static void run_round(struct fuzz *fuzz, uint64_t count) {
    struct check *check = &fuzz->check;
    g_autoptr(GError) trouble = NULL;
    g_autofree char *scratch = check->scratch = g_dir_make_tmp("assay-XXXXXX", &trouble);
    if (!scratch) {
        fuzz->error = g_strdup(trouble->message);
        return;
    }
    g_autoptr(GPtrArray) tasks = check->tasks = g_ptr_array_new_with_free_func(free_task);
    for (uint64_t i = 0; i < count; i++) {
        cJSON *request = fuzz_request(fuzz->seed + fuzz->done + i, fuzz->target);
        g_ptr_array_add(tasks, g_memdup2(&(struct task){json_member_text(request, "name"), request, NULL},
                                         sizeof(struct task)));
    }
    struct service *service = start_private_service(check, check->options.in_flight, &fuzz->error);
    if (service) {
        client_run(check, service->url, fuzz->stop, note_result);
        service_stop(service);
    }
    folder_remove(scratch);
}

static void run_rounds(struct fuzz *fuzz) {
    uint64_t most = fuzz->kernels ? (uint64_t)fuzz->kernels : UINT64_MAX;
    fuzz->stop = catch_interruptions();
    alarm((unsigned)(fuzz->minutes * 60 + 0.999));
    while (fuzz->done < most && !*fuzz->stop && !fuzz->error) {
        if (fuzz->done && !fuzz->on_terminal)
            print_counts(fuzz, "\n");
        run_round(fuzz, MIN(most - fuzz->done, (uint64_t)ROUND_FOR_EACH_JOB * fuzz->check.options.in_flight));
    }
    alarm(0);
    if (fuzz->done || !fuzz->error)
        print_counts(fuzz, "\n");
}

int fuzz_command(int argc, char **argv) {
    struct fuzz fuzz = {.check.options.limits = default_limits, .on_terminal = isatty(STDOUT_FILENO)};
    if (!(fuzz.error = read_options(&fuzz, argc, argv)))
        run_rounds(&fuzz);
    bool troubled = fuzz.error || !fuzz.done || fuzz.counts[VERDICT_PASS] < fuzz.done;
    if (fuzz.error) {
        g_autofree char *plain = report_plain(fuzz.error, "\n");
        warnx("%s", plain);
    }
    g_free(fuzz.error);
    g_free(fuzz.target);
    g_free(fuzz.seed_text);
    g_free(fuzz.folder);
    if (fuzz.stop && *fuzz.stop && *fuzz.stop != SIGALRM)
        raise(*fuzz.stop);
    return fuzz.counts[VERDICT_FAIL] ? EXIT_FAILED : troubled ? EXIT_TROUBLE : 0;
}
