/* The nvptx:SM targets. */
#pragma once

#include "worker/target/gpu/gpu.h"

extern const struct target_family nvptx_family;

/* Whether a device, such as "sm_90", runs PTX for a model. */
bool nvptx_runs_on(const char *model, const char *device);
