/* HIP and CUDA's driver API as one set of calls. Each returns 0 or an error's number. */
#pragma once

#include "worker/launcher/protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum { DRIVER_NOT_FOUND = 500, DRIVER_NOT_READY = 600 };
enum { FUNCTION_SHARED_BYTES = 1, FUNCTION_LOCAL_BYTES = 3, FUNCTION_MOST_DYNAMIC_SHARED = 8 };
enum { LIMIT_STACK_BYTES = 0 };

/* Field, HIP's symbol, CUDA's symbol, parameters. A device address is a pointer in HIP and an integer in
 * CUDA; both are passed alike. A symbol that starts with '?' may be missing. */
#define DRIVER_CALLS(X)                                                                                    \
    X(init, "hipInit", "cuInit", unsigned flags)                                                           \
    X(load, "hipModuleLoadDataEx", "cuModuleLoadDataEx", void **module, const void *image,                 \
      unsigned option_count, int *options, void **values)                                                  \
    X(unload, "hipModuleUnload", "cuModuleUnload", void *module)                                           \
    X(find_function, "hipModuleGetFunction", "cuModuleGetFunction", void **function, void *module,         \
      const char *name)                                                                                    \
    X(find_global, "hipModuleGetGlobal", "cuModuleGetGlobal_v2", uint64_t *address, size_t *bytes,         \
      void *module, const char *name)                                                                      \
    X(get_attribute, "hipFuncGetAttribute", "cuFuncGetAttribute", int *value, int which, void *function)   \
    X(set_attribute, "?", "cuFuncSetAttribute", void *function, int which, int value)                      \
    X(set_limit, "?hipDeviceSetLimit", "cuCtxSetLimit", int which, size_t value)                           \
    X(allocate, "hipMalloc", "cuMemAlloc_v2", uint64_t *address, size_t bytes)                             \
    X(release, "hipFree", "cuMemFree_v2", uint64_t address)                                                \
    X(fill, "hipMemsetD8Async", "cuMemsetD8Async", uint64_t to, unsigned char value, size_t bytes,         \
      void *stream)                                                                                        \
    X(copy_in, "hipMemcpyHtoD", "cuMemcpyHtoD_v2", uint64_t to, const void *from, size_t bytes)            \
    X(copy_out, "hipMemcpyDtoH", "cuMemcpyDtoH_v2", void *to, uint64_t from, size_t bytes)                 \
    X(launch, "hipModuleLaunchKernel", "cuLaunchKernel", void *function, unsigned grid_x, unsigned grid_y, \
      unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,        \
      void *stream, void **parameters, void **extra)                                                       \
    X(synchronize, "hipDeviceSynchronize", "cuCtxSynchronize", void)                                       \
    X(create_event, "hipEventCreateWithFlags", "cuEventCreate", void **event, unsigned flags)              \
    X(record_event, "hipEventRecord", "cuEventRecord", void *event, void *stream)                          \
    X(query_event, "hipEventQuery", "cuEventQuery", void *event)                                           \
    X(elapsed, "hipEventElapsedTime", "cuEventElapsedTime", float *milliseconds, void *start, void *stop)

struct driver {
    const struct dialect *dialect;
    void *library;
#define DECLARE(field, hip, cuda, ...) int (*field)(__VA_ARGS__);
    DRIVER_CALLS(DECLARE)
#undef DECLARE
};

/* Where the two differ by more than names. */
struct dialect {
    const char *libraries[5];
    void *extra_end; /* ends a launch's `extra` list */
    bool compiles;   /* a load takes text, and can give a log */
    int (*describe)(const struct driver *driver, struct device_facts *facts);
    int (*enter)(const struct driver *driver); /* makes a context on the first device current */
    const char *(*explain)(const struct driver *driver, int code);
};

/* Opens the vendor's library, if the host shows any sign of one, and describes its first device. */
bool driver_open(enum vendor vendor, struct driver *driver, struct device_facts *facts);
