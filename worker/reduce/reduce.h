/* Making failures into small reproducers. This is the supervisor's side, which only passes IR along. */
#pragma once

#include "worker/process/watch.h"

/* `answers` follows the request's targets. Each that failed gains its `reduction`, and is otherwise as it
 * was. */
void reduce_failures(struct task *task, const struct request *request, struct answer *answers);
