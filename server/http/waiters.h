/* Calls that are suspended until a job is over, or their time is. */
#pragma once

#include "server/http/call.h"

/* Past `most`, a call is answered without waiting. */
struct waiters *waiters_new(unsigned most);
void waiters_free(struct waiters *waiters);

/* Suspends the call until its job_id is done or cancelled, or its deadline. False if there is nothing to
 * wait for. */
bool waiters_add(struct waiters *waiters, struct call *call, handler *next);

/* A queue_settled. */
void waiters_wake(void *waiters, const char *job_id);

/* Resumes every call, and takes no more. */
void waiters_close(struct waiters *waiters);
