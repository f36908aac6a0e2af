/* A nest on a GPU. The schedule's outermost parallel loops are the grid; the sequential loops and the
 * sequence of statements around them become launches of one kernel, which counts them to know what to do. */
#pragma once

#include "worker/front/loops/write.h"

struct launches;

/* `flat` is a legal schedule. The job's arena owns the result. */
struct launches *launches_plan(const struct nest *nest, isl_union_map *flat, struct problem *problem);

bool launches_shape(const struct launches *launches, const uint64_t *sizes, struct launch *launch,
                    struct problem *problem);
void launches_write(const struct launches *launches, struct writer *w);
void launches_print(const struct launches *launches, GString *text);
