/* Which requests a run makes. A function here that fails for a reason that may pass leaves a fault in the
 * client. */
#pragma once

#include "server/forge/client.h"

/* Whether there is a manifest. Fills in a fork's base_commit, if the delivery had none. */
bool plan_exists(struct arena *arena, struct client *client, struct run *run);

/* An array of GBytes, owned by the arena; or NULL and a message for g_free. */
GPtrArray *plan_requests(struct arena *arena, struct client *client, const struct run *run, char **error);
