/* Compiled code that the supervisor keeps, as a job's artifacts, for jobs that repeat a kernel.
 *
 * The supervisor makes each key from the request, and takes only what a job sent before it ran any input. So
 * a job that its request subverts can plant code only for requests that would subvert their own job alike. */
#pragma once

#include "schema/request.h"

/* A hash of all in the request that the compiler may see, for g_free. */
char *cache_key(const cJSON *request, const char *target, const struct limits *limits);

/* Valid until the next cache_keep; or NULL. */
const GPtrArray *cache_find(const char *key);

/* Keeps the first `count` artifacts, and forgets the entries unused for longest until all fit. */
void cache_keep(const char *key, const GPtrArray *artifacts, guint count, int64_t most_bytes);
