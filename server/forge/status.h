/* A run's status: what it says, and posting it. */
#pragma once

#include "server/forge/client.h"

/* Sets the run's state and description from an array of struct run_result. */
void status_judge(const struct hook *hook, const GArray *results, struct arena *arena, struct run *run);

/* False with a fault in the client. */
bool status_post(struct client *client, const char *public_url, const struct run *run);
