/* One entry of the setting `hooks`. */
#pragma once

#include "schema/reader.h"
#include "server/forge/forge.h"

struct hook {
    struct arena *arena; /* owns the hook and its strings */
    const char *name;
    const struct forge *forge;
    const char *api; /* without a slash at its end */
    const char *repository, *secret, *token;
    bool fork_pull_requests, fail_on_slowdown;
};

/* Adds each hook to `hooks`, with the contents of its files; a relative path starts at `folder`. */
bool read_hooks(struct reader *reader, const cJSON *json, const char *folder, GPtrArray *hooks);
void hook_free(void *hook);

/* An http or https URL without credentials, query or final slash, for g_free; NULL if it is none.
 * One that has no path gets `default_path`. */
char *base_url(const char *text, const char *default_path);
