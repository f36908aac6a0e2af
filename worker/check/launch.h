/* How a GPU kernel is launched for each input: as the request says, or as its kind plans. */
#pragma once

#include "worker/check/interface.h"

/* Sets the interface's `launching`, if the kernel or the reference is a GPU kernel. */
bool launch_bind(struct interface *interface, const struct target *target, const struct subject *subject,
                 struct problem *problem);

/* Fills a batch's launches from its scalars. `invalid` if a kernel cannot be launched so. */
bool launch_fill(const struct interface *interface, struct batch *batch, struct problem *problem);

/* Work-items in one of the target's waves. */
uint32_t launch_wave_size(const struct target *target);
