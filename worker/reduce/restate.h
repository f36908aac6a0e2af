/* In a job process: any request as one that llvm-reduce can work on. */
#pragma once

#include "worker/check/interface.h"

/* A request, for cJSON_Delete, whose kernel is the lowered IR alone and its own reference. Its sizes and
 * launch are those of the first case, and all goes by name, so that parameters may come and go. It changes
 * the kernel's module. */
cJSON *restate_request(const struct target *target, struct interface *interface, struct problem *problem);

/* Makes a copy of these arguments the request's only case. */
void restate_set_case(cJSON *request, const cJSON *arguments);
