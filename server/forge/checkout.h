/* The files of one commit, read through a forge's API. */
#pragma once

#include "server/forge/client.h"
#include "server/manifest.h"

/* The tree belongs to the arena. A callback that fails with no fault in the client will always fail. */
const struct tree *checkout_open(struct arena *arena, struct client *client, const char *commit);

/* False also with a fault in the client. */
bool checkout_has(const struct tree *tree, const char *path);
