/* Kernels that are Assay's own and serve many requests: the interpreters of dynamic decode plans. Each is
 * compiled for the cache from a request that the supervisor writes itself. */
#pragma once

#include "schema/request.h"

/* The request, for cJSON_Delete, that compiles the same code as this one; NULL if there is none. */
cJSON *stock_order(const struct request *request, const char *target);
