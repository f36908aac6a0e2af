/* Answers the parts that no worker can run, so that they do not wait for ever. */
#pragma once

#include "server/queue/queue.h"

struct clerk *clerk_start(struct queue *queue);
void clerk_stop(struct clerk *clerk);
