/* The worker's side of assay-launcher, which holds the host's GPUs for all of its jobs. */
#pragma once

#include "worker/launcher/protocol.h"

#include <cjson/cJSON.h>

/* On a host with a sign of a GPU, starts the launcher and asks it what there is. Call it before
 * crews_start, so that jobs inherit the answer and the window. */
void launcher_start(void);

/* The vendor's first device. Its model is empty if there is none. */
const struct device_facts *launcher_device(enum vendor vendor);

/* The `devices` of a HELLO. */
cJSON *launcher_list(void);

uint8_t *launcher_window(void);

/* A socket for one job, or -1 without a device. Jobs are served in the order of these calls, each until
 * its socket is closed. */
int launcher_connect(void);

void launcher_stop(void);
