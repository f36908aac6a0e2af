/* Kernels that are Assay's own and serve many requests: the interpreters of dynamic decode plans. The
 * supervisor has each compiled once, by a job whose request it writes itself, and keeps the artifacts. Jobs
 * get copies, and nothing that they send goes into the stock. */
#pragma once

#include "schema/request.h"

/* Whether a stocked kernel could be the request's. */
bool stock_serves(const struct request *request);

/* The request, for g_free, that compiles that kernel for the target. */
char *stock_order(const struct request *request, const char *target);

/* That order's artifacts, as GBytes by name. The table is empty until the caller fills it. */
GHashTable *stock_shelf(const char *order);
