/* The device memory of one launch, and the host's copy of it: the input records, the output records, then
 * each input's buffers between canaries. */
#pragma once

#include "common/extent.h"
#include "worker/target/gpu/gpu.h"
#include "worker/target/record.h"

struct pool {
    const struct gpu_device *device;
    struct gpu_module *module;
    const struct gpu_plan *plan;
    const struct signature *signature;
    struct records records;
    const bool *in_memory; /* for each buffer: false for a global, and for what is passed some other way */

    const struct run *run;
    const uint16_t *chosen; /* the launch's inputs */
    uint32_t count;
    uint64_t address;
    size_t outputs, end; /* where the output records start, and where all ends */
    uint8_t *image;      /* owned */
    size_t capacity;     /* of the image */
    GArray *regions; /* owned: struct gpu_region, for the two kinds of record and then each buffer in turn */
};

/* Puts the chosen inputs on the device. */
bool pool_send(struct pool *pool, struct problem *problem);

/* Brings their results back into the run's outcome. A stray write that only shows now goes into `report`,
 * with the input's place among the chosen in `culprit`. */
bool pool_receive(struct pool *pool, struct gpu_report *report, uint32_t *culprit, struct problem *problem);

/* Where a buffer of the nth chosen input lies on the device. */
uint64_t pool_address(const struct pool *pool, uint32_t nth, int buffer);
