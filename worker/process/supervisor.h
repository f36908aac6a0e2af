/* The worker's first process: it talks to the server and watches job processes, and reads no IR. */
#pragma once

#include <stdbool.h>

/* Serves jobs until the socket closes. False if it had to give up before that. */
bool supervise(int server);
