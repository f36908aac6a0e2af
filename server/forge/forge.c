#include "server/forge/forge.h"

#include "common/json.h"

#include <string.h>

static const struct pull_request_paths pull_request = {
    .action = "action",
    .number = "number",
    .commit = "pull_request.head.sha",
    .branch = "pull_request.head.ref",
    .head_repository = "pull_request.head.repo.id",
    .base_repository = "pull_request.base.repo.id",
    .base_branch = "pull_request.base.ref",
    .base_commit = "pull_request.base.sha",
};

static const struct pull_request_paths merge_request = {
    .action = "object_attributes.action",
    .number = "object_attributes.iid",
    .commit = "object_attributes.last_commit.id",
    .branch = "object_attributes.source_branch",
    .head_repository = "object_attributes.source_project_id",
    .base_repository = "object_attributes.target_project_id",
    .base_branch = "object_attributes.target_branch",
    .old_commit = "object_attributes.oldrev",
};

/* What Gitea copies from GitHub. */
#define LIKE_GITHUB                                                                                        \
    .push_event = "push", .pull_request_event = "pull_request", .repository_path = "repository.full_name", \
    .default_branch_path = "repository.default_branch", .pull_request = &pull_request,                     \
    .open_action = "opened", .reopen_action = "reopened", .repositories = "repos", .entries_path = "tree", \
    .state_names = {"pending", "success", "failure", "error"}

/* Forgejo keeps Gitea's headers and routes. */
#define LIKE_GITEA                                                                                           \
    LIKE_GITHUB, .proof_header = "X-Gitea-Signature", .signature_prefix = "",                                \
        .event_header = "X-Gitea-Event", .update_action = "synchronized", .api_suffix = "/api/v1",           \
        .credential = "Authorization: token ", .accept_file = "*/*", .file_route = "/raw/$path?ref=$commit", \
        .folder_route = "/git/trees/$tree?page=$page", .recursive_query = "&recursive=true",                 \
        .page_size = 1000, .description_characters = 255

const struct forge forges[FORGE_COUNT] = {
    {
        .name = "github",
        LIKE_GITHUB,
        .proof_header = "X-Hub-Signature-256",
        .signature_prefix = "sha256=",
        .event_header = "X-GitHub-Event",
        .update_action = "synchronize",
        .api_suffix = "",
        .credential = "Authorization: Bearer ",
        .accept_file = "application/vnd.github.raw+json",
        .file_route = "/contents/$path?ref=$commit",
        .folder_route = "/git/trees/$tree",
        .recursive_query = "?recursive=1",
        .description_characters = 140,
    },
    {.name = "gitea", LIKE_GITEA},
    {.name = "forgejo", LIKE_GITEA},
    {
        .name = "gitlab",
        .proof_header = "X-Gitlab-Token",
        .event_header = "X-Gitlab-Event",
        .push_event = "Push Hook",
        .pull_request_event = "Merge Request Hook",
        .repository_path = "project.path_with_namespace",
        .default_branch_path = "project.default_branch",
        .pull_request = &merge_request,
        .open_action = "open",
        .reopen_action = "reopen",
        .update_action = "update",
        .api_suffix = "/api/v4",
        .credential = "PRIVATE-TOKEN: ",
        .accept_file = "*/*",
        .repositories = "projects",
        .escapes_slashes = true,
        .file_route = "/repository/files/$path/raw?ref=$commit",
        .folder_route = "/repository/tree?ref=$commit&path=$path&per_page=100&page=$page",
        .branch_route = "/repository/branches/$branch",
        .recursive_query = "&recursive=true",
        .lists_whole_paths = true,
        .page_size = 100,
        .state_names = {"pending", "success", "failed", "failed"},
        .description_characters = 255,
        .fork_ref = "refs/merge-requests/$number/head",
        .repeated_status = "Cannot transition",
    },
};

const cJSON *json_at(const cJSON *json, const char *path) {
    g_auto(GStrv) names = g_strsplit(path ? path : "", ".", -1);
    for (char **name = names; *name; name++)
        json = json_member(json, *name);
    return json;
}

bool is_commit_id(const char *text) {
    size_t length = text ? strspn(text, "0123456789abcdef") : 0;
    return (length == 40 || length == 64) && !text[length];
}
