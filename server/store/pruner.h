/* Deletes the artifacts of old jobs, at the start and then every hour. */
#pragma once

#include "server/store/store.h"

struct pruner *pruner_start(struct store *store, int64_t days);
void pruner_stop(struct pruner *pruner);
