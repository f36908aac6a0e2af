/* Calls to one hook's forge, from one thread. The token goes to the hook's `api` and nowhere else. */
#pragma once

#include "server/forge/hook.h"

enum { MOST_COMMIT_BYTES = 256 << 20 }; /* fetched for one run */

struct client {
    const struct hook *hook;
    const struct limits *limits;
    const gint *stopping; /* atomic; once set, calls fail at once */
    void *curl;

    /* Set by a call that failed in a way that may pass, until client_clear_fault. */
    char *fault; /* never has the forge's own words, which could repeat the token */
    bool rate_limited;
    int64_t wait_seconds; /* that the forge asked for, or 0 */

    /* What a commit holds never changes, so a run that is tried again need not fetch it again. */
    GHashTable *fetched; /* route to GBytes */
    size_t fetched_bytes;
};

struct client *client_new(const struct hook *hook, const struct limits *limits, const gint *stopping);
void client_free(struct client *client);
void client_clear_fault(struct client *client);
void client_forget(struct client *client);

/* Fills in a route of the forge's row from names and values, in pairs until NULL. For g_free. */
char *client_route(const struct client *client, const char *pattern, ...) G_GNUC_NULL_TERMINATED;

/* The answer, which lasts until client_forget and has a NUL after it. Or NULL: with a fault; or with a
 * message for g_free in `too_large`. */
GBytes *client_get(struct client *client, const char *route, const char *accept, char **too_large);

/* For cJSON_Delete; or NULL, with a fault. */
cJSON *client_get_json(struct client *client, const char *route);

/* False with a fault. A refusal that contains `harmless` counts as success. */
bool client_post(struct client *client, const char *route, const cJSON *body, const char *harmless);

/* Sets the fault. Returns false. */
bool client_fail(struct client *client, const char *format, ...) G_GNUC_PRINTF(2, 3);
