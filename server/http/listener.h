/* The listening socket, and which addresses are this machine's alone. */
#pragma once

#include <stdbool.h>

struct listener {
    int socket;
    char *address; /* HOST:PORT, with the port that was picked; for g_free */
    bool is_loopback;
};

/* Returns NULL, or what is wrong, for g_free. */
char *listener_open(const char *host_and_port, struct listener *listener);

/* For a Host header. Another name that resolves to loopback may be a page's own, rebound. */
bool host_is_loopback(const char *host_and_port);
