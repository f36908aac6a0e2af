/* Passing descriptors over a packet socket. The launcher links this too: no GLib. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_DESCRIPTORS = 8 };

/* Does not wait for room. */
bool descriptors_send(int socket, const int *fds, size_t count);

/* How many came: 0 at the end of the stream. */
size_t descriptors_receive(int socket, int *fds, size_t most);
