/* The engine is the launcher's child: the only process that opens a driver. */
#pragma once

#include "worker/launcher/protocol.h"
#include "worker/process/confine.h"

/* Gives up all that a driver does not need. False, with errno, if that is refused. */
bool engine_confine(const struct filter *filter);

/* Sends a greeting, then answers orders until the socket closes. `turns` is a file of its own that every
 * engine on the host locks while its kernel runs. */
void engine_serve(int socket, uint8_t *window, int turns);
