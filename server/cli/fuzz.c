/* `assay fuzz`: rounds of random kernels, each held against itself, with reductions among them. */
#include "common/arena.h"
#include "server/cli/commands.h"
#include "server/cli/terminal.h"
#include "server/fuzz/findings.h"
#include "server/fuzz/generator.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Each round has a private service of its own, so that a long run does not fill the disk with passes. */
enum { ROUND_FOR_EACH_JOB = 128, MOST_MINUTES = 1000000, SECONDS_BETWEEN_LINES = 10 };

struct fuzz {
    char *target, *llvm, *seed_text, *folder;
    double minutes;
    gint64 kernels;
    int in_flight;
    uint64_t seed, begun, done, counts[VERDICT_COUNT];
    gint64 start, last_line;
    struct client client;
    struct findings *findings;
    char *error;
};

/* Each function that returns a string returns NULL, or what went wrong, for g_free. */

static char *read_options(struct arena *arena, struct fuzz *fuzz, int argc, char **argv) {
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"target", 0, 0, text, &fuzz->target, "The target to test (cpu)", "TARGET"},
        {"llvm", 0, 0, text, &fuzz->llvm, "The major version of LLVM to test", "N"},
        {"minutes", 0, 0, G_OPTION_ARG_DOUBLE, &fuzz->minutes, "Stop after this long", "N"},
        {"kernels", 0, 0, G_OPTION_ARG_INT64, &fuzz->kernels, "Stop after this many", "N"},
        {"seed", 0, 0, text, &fuzz->seed_text, "The first kernel's seed (a fresh one)", "N"},
        {"findings", 0, 0, text, &fuzz->folder, "Where findings are saved (" FINDINGS_FOLDER ")", "FOLDER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &fuzz->in_flight, "Jobs in flight (one for each processor)", "N"},
        {0},
    };
    g_autoptr(GError) trouble = NULL;
    fuzz->in_flight = (int)MIN(g_get_num_processors(), MOST_IN_FLIGHT);
    fuzz->seed = g_random_int();
    char *error = terminal_read_options(
        arena, argc, argv,
        "Tests LLVM on random kernels that have no undefined behaviour, and reduces each distinct failure.",
        "Exits with 0 if all passed, 1 if any failed, and otherwise 2.",
        (const GOptionEntry *[]){entries, NULL});
    if (error)
        return error;
    if (fuzz->kernels < 0 || !(fuzz->minutes >= 0 && fuzz->minutes <= MOST_MINUTES) ||
        (!fuzz->kernels && fuzz->minutes == 0))
        return g_strdup_printf("give --kernels, from 1, or --minutes, above 0 and up to %d", MOST_MINUTES);
    if (fuzz->in_flight < 1 || fuzz->in_flight > MOST_IN_FLIGHT)
        return g_strdup_printf("--jobs: expected 1 to %d", MOST_IN_FLIGHT);
    if (fuzz->seed_text &&
        !g_ascii_string_to_unsigned(fuzz->seed_text, 10, 0, UINT64_MAX, &fuzz->seed, &trouble))
        return g_strdup_printf("--seed: %s", trouble->message);
    fuzz->target = fuzz->target ?: "cpu";
    return NULL;
}

/* On a terminal, it takes the place of the progress line. */
static void announce(const char *lines) {
    g_autofree char *plain = terminal_plain(lines, "");
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    puts(plain);
    fflush(stdout);
}

static void append_counts(GString *text, const struct fuzz *fuzz) {
    g_string_append_printf(text, "%" PRIu64 " kernels on %s from seed %" PRIu64, fuzz->done, fuzz->target,
                           fuzz->seed);
    const char *separator = ":";
    for (int verdict = VERDICT_COUNT; verdict-- > 0;)
        if (fuzz->counts[verdict]) {
            g_string_append_printf(text, "%s %" PRIu64 " %s", separator, fuzz->counts[verdict],
                                   verdict_names[verdict]);
            separator = ",";
        }
}

/* A log gets a line now and then; a terminal gets one that is written over. */
static void print_progress(struct fuzz *fuzz) {
    gint64 seconds = (g_get_monotonic_time() - fuzz->start) / G_USEC_PER_SEC;
    bool on_terminal = isatty(STDERR_FILENO);
    if (!on_terminal && seconds < fuzz->last_line + SECONDS_BETWEEN_LINES)
        return;
    fuzz->last_line = seconds;
    g_autoptr(GString) text = g_string_new(NULL);
    append_counts(text, fuzz);
    g_autofree char *plain = terminal_plain(text->str, "\n");
    fprintf(stderr, "%" PRId64 ":%02" PRId64 " %s%s", seconds / 60, seconds % 60, plain,
            on_terminal ? "\r" : "\n");
}

/* The request was refused, or no worker has its target or its LLVM, so no kernel will fare better. */
static bool is_hopeless(const cJSON *result) {
    enum verdict verdict = result_verdict(result);
    return !json_member(result, "executor") &&
           (verdict == VERDICT_INVALID || verdict == VERDICT_UNSUPPORTED ||
            (verdict == VERDICT_ERROR && json_member(result, "spent_ms")));
}

static void note_end(void *context, struct task *task) {
    struct fuzz *fuzz = context;
    const cJSON *result = cJSON_GetArrayItem(json_member(task->job, "results"), 0);
    enum verdict verdict = result_verdict(result);
    if (fuzz->error || (interruption && !json_member(task->job, "id")))
        return;
    if (is_hopeless(result))
        fuzz->error = g_strdup(json_member_text(result, "message"));
    else
        fuzz->error = findings_note(fuzz->findings, &fuzz->client, task);
    if (fuzz->error) {
        interruption = interruption ?: SIGALRM;
    } else if (!json_member(task->request, "reduce")) {
        fuzz->done++;
        fuzz->counts[verdict]++;
        print_progress(fuzz);
    }
}

static void free_task(void *pointer) {
    struct task *task = pointer;
    cJSON_Delete(task->request);
    cJSON_Delete(task->job);
    g_free(task);
}

static void add_task(GPtrArray *tasks, cJSON *request) {
    struct task task = {json_member_text(request, "name"), .request = request};
    g_ptr_array_add(tasks, g_memdup2(&task, sizeof task));
}

/* The reductions take longest, so they come first, on half of the workers. */
static GPtrArray *plan_round(struct fuzz *fuzz) {
    uint64_t left = (fuzz->kernels ? (uint64_t)fuzz->kernels : UINT64_MAX) - fuzz->begun;
    GPtrArray *tasks = g_ptr_array_new_with_free_func(free_task);
    guint most = left ? MAX(1, fuzz->in_flight / 2) : fuzz->in_flight;
    for (cJSON *request; tasks->len < most && (request = findings_next_request(fuzz->findings, !left));)
        add_task(tasks, request);
    for (left = MIN(left, (uint64_t)ROUND_FOR_EACH_JOB * fuzz->in_flight); left > 0; left--) {
        cJSON *request = fuzz_request(fuzz->seed + fuzz->begun++, fuzz->target);
        if (fuzz->llvm)
            cJSON_AddStringToObject(request, "llvm", fuzz->llvm);
        add_task(tasks, request);
    }
    return tasks;
}

static void run_rounds(struct fuzz *fuzz) {
    terminal_catch_signals();
    alarm((unsigned)(fuzz->minutes * 60 + 0.999));
    fuzz->start = g_get_monotonic_time();
    while (!interruption && !fuzz->error) {
        g_autoptr(GPtrArray) tasks = plan_round(fuzz);
        if (!tasks->len)
            break;
        int workers = MIN(fuzz->in_flight, (int)tasks->len);
        if (!(fuzz->error = client_open(&fuzz->client, &(struct address){0}, workers, &default_limits)))
            client_run(&fuzz->client, tasks, workers, note_end, fuzz);
        client_close(&fuzz->client);
    }
    alarm(0);
}

static void run(struct fuzz *fuzz) {
    fuzz->findings = findings_new(fuzz->folder, announce);
    run_rounds(fuzz);
    g_autoptr(GString) text = g_string_new(NULL);
    findings_append(text, fuzz->findings);
    if (text->len)
        g_string_prepend_c(text, '\n');
    append_counts(text, fuzz);
    if (fuzz->done || !fuzz->error)
        announce(text->str);
    findings_free(fuzz->findings);
}

int fuzz_command(int argc, char **argv) {
    struct arena *arena = arena_new();
    struct fuzz fuzz = {0};
    if (!(fuzz.error = read_options(arena, &fuzz, argc, argv)))
        run(&fuzz);
    arena_free(arena);
    g_autofree char *error = fuzz.error;
    bool troubled = error || !fuzz.done || fuzz.counts[VERDICT_PASS] < fuzz.done;
    return terminal_finish(error, fuzz.counts[VERDICT_FAIL] ? EXIT_FAILED : troubled ? EXIT_TROUBLE : 0);
}
