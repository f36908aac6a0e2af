/* The operations by which a work-item learns where it is, and sees the other lanes of its wave. */
#pragma once

#include "worker/oracle/core.h"

enum { INDEX_ITEM = 0, INDEX_GROUP = 3, INDEX_BLOCK = 6, INDEX_GRID = 9 };

/* (): `constant` is an INDEX_, plus the axis. */
extern const struct operation op_index;
/* (): `detail` has a word for each lane. */
extern const struct operation op_by_lane;
/* (condition) -> a bit for each running lane where it holds. */
extern const struct operation op_ballot;
/* (word, lane) -> that lane's word, which means nothing unless it is running. */
extern const struct operation op_from_lane;
/* (lane) -> the highest running lane that names this one; else 64. */
extern const struct operation op_sender;
/* (word) -> all running lanes' together. `constant` is a primitive; a comparison keeps its winner. */
extern const struct operation op_reduce_lanes;
