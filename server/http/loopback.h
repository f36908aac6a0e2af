/* The service has no access control, so it keeps to this machine, and keeps web pages out. */
#pragma once

#include <stdbool.h>

/* A listening socket and its URL; or -1 and a message. The strings are for g_free. */
int loopback_listen(const char *host_and_port, char **url, char **error);

/* For a Host header. Another name that resolves to loopback may be a page's own, rebound. */
bool loopback_is_host(const char *host_and_port);
