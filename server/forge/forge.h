/* How forges differ: one row each. Everything else in this folder is the same for all of them. */
#pragma once

#include "server/store/runs.h"

/* Where a pull request's payload keeps each fact. A path is member names joined by dots. */
struct pull_request_paths {
    const char *action, *number, *commit, *branch, *head_repository, *base_repository, *base_branch;
    const char *base_commit; /* NULL: ask for the tip of the base branch */
    const char *old_commit;  /* if set, an `update_action` without it brought no commits */
};

struct forge {
    const char *name;

    /* Deliveries. */
    const char *proof_header;
    const char *signature_prefix; /* before the HMAC in hex; NULL if the proof is the secret itself */
    const char *event_header, *push_event, *pull_request_event;
    const char *repository_path, *default_branch_path;
    const struct pull_request_paths *pull_request;
    const char *open_action, *reopen_action, *update_action;

    /* The API. Routes follow the repository's own, and have $commit, $path, $tree, $page and $branch. */
    const char *api_suffix; /* added to an `api` that is only a host */
    const char *credential, *accept_file;
    const char *repositories;
    bool escapes_slashes;
    const char *file_route, *folder_route, *branch_route;
    const char *recursive_query; /* added to folder_route */
    const char *entries_path;    /* in a folder's listing; NULL if that is the array */
    bool lists_whole_paths;      /* else they start at the folder */
    int page_size;               /* of a listing; 0 if it comes whole */

    /* Statuses. */
    const char *state_names[RUN_ERROR + 1];
    int description_characters;
    const char *fork_ref;        /* with $number; if set, a status names its ref */
    const char *repeated_status; /* in the refusal of a status that the commit already has */
};

enum { FORGE_COUNT = 4 };
extern const struct forge forges[FORGE_COUNT];

/* The value at a dotted path, or NULL. */
const cJSON *json_at(const cJSON *json, const char *path);

static inline const char *json_text_at(const cJSON *json, const char *path) {
    return cJSON_GetStringValue(json_at(json, path));
}

/* Forty or sixty-four hexadecimal digits. */
bool is_commit_id(const char *text);
