/* `assay reduce`: has a service shrink a job that failed, and saves what comes of it. */
#include "common/arena.h"
#include "server/cli/client/client.h"
#include "server/cli/commands.h"
#include "server/cli/terminal.h"

#include <stdio.h>

#define USUAL_URL "http://127.0.0.1:8080"

struct reduce_options {
    struct address address;
    char **jobs, *target, *llvm, *findings;
};

/* Each function that returns a string returns NULL, or what went wrong, for g_free. */

static char *read_options(struct arena *arena, struct reduce_options *options, int argc, char **argv) {
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry own[] = {
        {"target", 0, 0, text, &options->target, "Whose failure to reduce (the first that failed)", "TARGET"},
        {"llvm", 0, 0, text, &options->llvm, "On which major version of LLVM (the first that failed)", "N"},
        {"findings", 0, 0, text, &options->findings, "Where the files are saved (" FINDINGS_FOLDER ")",
         "FOLDER"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->jobs, NULL, "JOB"},
        {0},
    };
    GOptionEntry address[ADDRESS_OPTION_COUNT + 1];
    address_options(&options->address, "The service that has the job (" USUAL_URL ")", address);
    char *error = terminal_read_options(
        arena, argc, argv,
        "Shrinks a job that failed into a small reproducer, with a report that is ready to file.",
        "JOB is the job's id. Exits with 0 if it was reduced, and otherwise 2.",
        (const GOptionEntry *[]){own, address, NULL});
    options->address.url = options->address.url ?: USUAL_URL;
    if (!error && (!options->jobs || options->jobs[1]))
        error = g_strdup("give one job's id; for a file, there is `assay check --reduce`");
    return error;
}

static void append_escaped(GString *route, const char *before, const char *text, const char *after) {
    if (!text)
        return;
    g_string_append(route, before);
    g_string_append_uri_escaped(route, text, NULL, FALSE);
    g_string_append(route, after);
}

static char *show(const cJSON *job) {
    const cJSON *result = cJSON_GetArrayItem(json_member(job, "results"), 0);
    const char *message = json_member_text(result, "message") ?: "no difference was found";
    if (!json_member(job, "id"))
        return g_strdup(message);
    if (result_verdict(result) != VERDICT_FAIL)
        return g_strdup_printf("this time the verdict is %s: %s", verdict_names[result_verdict(result)],
                               message);
    if (!result_is_reduced(result))
        return g_strdup_printf("it fails again, but was not reduced: %s",
                               json_member_text(json_member(result, "reduction"), "message") ?: message);
    g_autofree char *blame = result_blame(result);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "fail on %s: %s\n", json_member_text(result, "target") ?: "", blame);
    reduction_append(text, result);
    g_autofree char *plain = terminal_plain(text->str, "");
    fputs(plain, stdout);
    return NULL;
}

static char *reduce(struct client *client, const struct reduce_options *options) {
    g_autoptr(GString) route = g_string_new(NULL);
    append_escaped(route, "/v1/jobs/", options->jobs[0], "/reduce?");
    append_escaped(route, "target=", options->target, "&");
    append_escaped(route, "llvm=", options->llvm, "&");
    struct task task = {.name = "reduction", .route = route->str};
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    g_ptr_array_add(tasks, &task);
    terminal_catch_signals();
    client_run(client, tasks, 1, NULL, NULL);
    g_autoptr(cJSON) job = task.job;
    return reductions_save(client, job, options->findings) ?: show(job);
}

int reduce_command(int argc, char **argv) {
    struct arena *arena = arena_new();
    struct reduce_options options = {0};
    g_autofree char *error = read_options(arena, &options, argc, argv);
    if (!error) {
        struct client client;
        error = client_open(&client, &options.address, 0, NULL) ?: reduce(&client, &options);
        client_close(&client);
    }
    arena_free(arena);
    return terminal_finish(error, error ? EXIT_TROUBLE : 0);
}
