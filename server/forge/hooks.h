/* The service's hooks, each with a thread, so that a slow forge holds up no other. */
#pragma once

#include "server/forge/hook.h"
#include "server/queue/queue.h"
#include "server/service.h"

struct hooks *hooks_new(const struct service *service, const struct settings *settings);

/* Once the service has a store and a queue. */
void hooks_start(struct hooks *hooks);

/* Unfinished runs stay in the database. hooks_wake may be called until hooks_free. */
void hooks_stop(struct hooks *hooks);
void hooks_free(struct hooks *hooks);

/* NULL if there is none of that name. */
const struct hook *hooks_find(const struct hooks *hooks, const char *name);

/* Stores the run, and says in `is_new` whether no earlier one covers it. Both must last until `stored`. */
void hooks_add_run(struct hooks *hooks, const struct run *run, bool *is_new, queue_stored *stored,
                   void *context);

/* Call it when a job is over. */
void hooks_wake(struct hooks *hooks);
