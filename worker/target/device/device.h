/* A real GPU as a `struct gpu_device`: the job's end of the launcher. */
#pragma once

#include "worker/process/launcher.h"
#include "worker/target/gpu/gpu.h"

/* What a driver cannot tell about an object. */
struct device_image {
    enum vendor vendor;
    bool has_data;      /* it has globals, constant or not */
    bool dynamic_stack; /* it recurses, or has allocas of any size */
    /* Globals are reset by loading the object again, or else by restoring these, up to a NULL. */
    bool reset_by_loading;
    const char *const *variables;
    char *(*rename)(const char *name); /* gives a global's name in the object, to be freed. May be NULL */
    const char *approximate;           /* an instruction in it that is not correctly rounded, or NULL */
};

/* Makes the vendor's device the target's executor. */
void device_take(struct target *target, enum vendor vendor, const struct gpu_device *device);

struct gpu_module *device_load(const struct target *target, struct object object, struct device_image image,
                               struct problem *problem);
bool device_reserve(struct gpu_module *module, size_t bytes, uint64_t *address, struct problem *problem);
bool device_copy_in(struct gpu_module *module, uint64_t to, const void *from, size_t bytes,
                    struct problem *problem);
bool device_copy_out(struct gpu_module *module, void *to, uint64_t from, size_t bytes,
                     struct problem *problem);
bool device_reset_globals(struct gpu_module *module, struct problem *problem);
bool device_find_global(struct gpu_module *module, const char *name, uint64_t *address, uint64_t *size,
                        struct problem *problem);
bool device_launch(struct gpu_module *module, const struct gpu_launch *launch, struct gpu_report *report,
                   struct problem *problem);
void device_add_info(const struct gpu_module *module, cJSON *info);
const char *device_approximation(const struct gpu_module *module);

/* Adds the time of an empty kernel. In overhead.c. */
void device_add_overhead(const struct target *target, cJSON *info);

/* A vendor has only its own `load`, which calls device_load. */
#define DEVICE_WITH_LOAD(load) \
    {load,                     \
     device_reserve,           \
     device_copy_in,           \
     device_copy_out,          \
     device_reset_globals,     \
     device_find_global,       \
     device_launch,            \
     device_add_info,          \
     device_approximation}

/* The same code objects as the emulator's, through HIP. */
extern const struct gpu_device hip_device;
