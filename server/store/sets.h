/* The jobs that pass a list's filters. An index finds the jobs of one filter, but two common filters may
 * have no job in common, and an index learns that only by visiting them all. So each filter's jobs are a
 * bitmap, in the table job_sets, and a list intersects those. */
#pragma once

#include "server/store/db.h"

/* Adds the SQL functions with which the schema's triggers write the bitmaps. */
void sets_define_functions(struct db *db);

/* Says whether to go on. */
typedef bool job_visitor(void *context, int64_t seq);

/* Visits each seq from `newest` down to `oldest` that has all the terms (FILTER=VALUE); it reorders them. */
void sets_intersect(struct db *db, GPtrArray *terms, int64_t newest, int64_t oldest, job_visitor *visit,
                    void *context);
