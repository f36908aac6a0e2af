/* What a driver's errors say about a kernel. */
#pragma once

#include "worker/launcher/protocol.h"
#include "worker/target/gpu/gpu.h"

/* Fills the report if the reply to a launch shows a fault of the kernel's own. A failure that might be the
 * driver's or the hardware's gives false. */
bool device_blame_kernel(const struct launcher_order *order, const struct launcher_reply *reply,
                         struct gpu_report *report);

/* Any other reply but LAUNCHER_DONE. Always false. */
bool device_complain(const struct launcher_order *order, const struct launcher_reply *reply,
                     struct problem *problem);
