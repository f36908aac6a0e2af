/* Making a module fit for PTX, and reading the text that comes of it. */
#pragma once

#include "worker/target/device/device.h"

/* Gives symbols names that PTX allows, and leaves in the text what ptx_survey needs to find. */
void ptx_prepare(LLVMModuleRef module);

/* False, and `unsupported`, if the text needs a symbol that it does not define. */
bool ptx_stands_alone(struct object ptx, struct problem *problem);

struct device_image ptx_survey(struct arena *arena, struct object ptx);
