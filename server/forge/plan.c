#include "server/forge/plan.h"

#include "server/forge/checkout.h"

#include <inttypes.h>
#include <string.h>

static const char *commit_with_checks(const struct run *run) {
    return run->base_commit ? run->base_commit : run->commit;
}

static bool find_base_commit(struct arena *arena, struct client *client, struct run *run) {
    g_autofree char *route =
        client_route(client, client->hook->forge->branch_route, "$branch", run->base_branch, NULL);
    g_autoptr(cJSON) branch = client_get_json(client, route);
    const char *commit = json_text_at(branch, "commit.id");
    if (!is_commit_id(commit))
        return branch && client_fail(client, "the answer to GET %s names no commit", route);
    run->base_commit = arena_printf(arena, "%s", commit);
    return true;
}

bool plan_exists(struct arena *arena, struct client *client, struct run *run) {
    return (!run->base_branch || run->base_commit || find_base_commit(arena, client, run)) &&
           checkout_has(checkout_open(arena, client, commit_with_checks(run)), MANIFEST_FILE);
}

/* All that a fork decides is the text of a kernel's file. A reference in that file stays the base's. */
static bool take_kernel_from_fork(cJSON *request, const char *path, const struct tree *fork,
                                  const struct limits *limits, char **error) {
    g_autofree char *why = NULL;
    g_autoptr(GBytes) bytes = fork->read(fork->context, path, limits->source_bytes, &why);
    size_t size = 0;
    const char *source = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    if (!source || !g_utf8_validate_len(source, size, NULL)) {
        *error = g_strdup_printf("cannot read %s: %s", path, why ? why : "the text is not UTF-8");
        return false;
    }
    cJSON *kernel = json_member(request, "kernel"), *reference = json_member(request, "reference");
    if (g_strcmp0(json_member_text(reference, "kind"), "llvm") == 0 && !json_member(reference, "source"))
        cJSON_AddStringToObject(reference, "source", json_member_text(kernel, "source"));
    json_set(kernel, "source", cJSON_CreateString(source));
    return true;
}

/* A fork's branch may be called "main" too, and is no part of that history. */
static void add_origin(cJSON *request, const struct run *run) {
    g_autofree char *pull = g_strdup_printf("pull/%" PRId64, run->pull_request);
    json_set(request, "repository", cJSON_CreateString(run->repository));
    json_set(request, "commit", cJSON_CreateString(run->commit));
    json_set(request, "branch", cJSON_CreateString(run->base_branch ? pull : run->branch));
    if (run->pull_request)
        json_set(request, "baseline", cJSON_CreateFalse());
}

static GPtrArray *read_jobs(struct arena *arena, const struct tree *tree, const struct limits *limits,
                            char **error) {
    g_autoptr(GBytes) bytes = tree->read(tree->context, MANIFEST_FILE, limits->body_bytes, error);
    size_t size = 0;
    const char *text = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    return text ? manifest_read(arena, text, size, tree, limits, error) : NULL;
}

GPtrArray *plan_requests(struct arena *arena, struct client *client, const struct run *run, char **error) {
    const struct tree *fork = run->base_branch ? checkout_open(arena, client, run->commit) : NULL;
    const GPtrArray *jobs =
        read_jobs(arena, checkout_open(arena, client, commit_with_checks(run)), client->limits, error);
    if (!jobs)
        return NULL;
    GPtrArray *requests = arena_adopt(arena, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                                      (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0, bytes = 0; i < jobs->len; i++) {
        const struct manifest_job *job = jobs->pdata[i];
        struct json_error unused;
        g_autoptr(cJSON) request = json_parse(job->request, strlen(job->request), SIZE_MAX, &unused);
        if (fork && job->kernel_path &&
            !take_kernel_from_fork(request, job->kernel_path, fork, client->limits, error))
            return NULL;
        add_origin(request, run);
        g_ptr_array_add(requests, json_print_bytes(request));
        if ((bytes += g_bytes_get_size(requests->pdata[i])) > MOST_COMMIT_BYTES) {
            *error = g_strdup_printf("the jobs together are over a commit's limit of %d MiB",
                                     MOST_COMMIT_BYTES >> 20);
            return NULL;
        }
    }
    return requests;
}
