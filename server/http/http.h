/* The HTTP server. */
#pragma once

#include "server/service.h"

/* Takes over the listening socket. On failure, NULL and a message for g_free. */
struct http *http_start(struct service *service, int listener, const struct settings *settings, char **error);

/* Waits for the calls that are suspended, so close the waiters first. */
void http_stop(struct http *http);

/* What counts towards the limit transfer_bytes now. */
size_t http_held_bytes(struct http *http);

/* How many calls may wait for jobs, so that connections are left for others. */
unsigned http_most_waiters(void);
