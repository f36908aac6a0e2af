/* Takes a hook's runs through their steps. The database has all that matters between two steps. */
#pragma once

#include "server/forge/client.h"
#include "server/service.h"

struct stepper {
    const struct service *service;
    const char *public_url;
    struct client *client;
    int64_t fetched_for; /* the run whose files the client holds */
};

/* Runs that were backing off go on at once: the restart may have brought a new token. */
void stepper_begin(struct stepper *stepper);

/* Takes one step, if a run is due. Returns when to call again, in milliseconds since 1970; INT64_MAX if only
 * a delivery or a job's end can bring more to do. */
int64_t stepper_step(struct stepper *stepper);
