#include "worker/launcher/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Calls what only one vendor has. */
#define CALL(driver, name, parameters, ...)                       \
    ({                                                            \
        int(*call) parameters = dlsym((driver)->library, (name)); \
        call ? call(__VA_ARGS__) : DRIVER_NOT_FOUND;              \
    })

/* hipDeviceProp_t up to HIP 5. Later versions keep this layout under the symbol without a suffix. */
struct hip_properties {
    char name[256], before_wave_size[20];
    int wave_size;
    char before_compute_units[56];
    int compute_units, cache_bytes;
    char before_architecture[52], architecture[256];
    uint64_t rest[512];
};

static int hip_describe(const struct driver *driver, struct device_facts *facts) {
    struct hip_properties found = {0};
    int code = CALL(driver, "hipGetDeviceProperties", (void *, int), &found, 0);
    /* As in "gfx942:sramecc+:xnack-". */
    snprintf(facts->model, sizeof facts->model, "%.*s", (int)strcspn(found.architecture, ":"),
             found.architecture);
    memcpy(facts->name, found.name, sizeof facts->name - 1);
    facts->compute_units = found.compute_units;
    facts->wave_size = found.wave_size;
    facts->cache_bytes = found.cache_bytes;
    return code;
}

static int hip_enter(const struct driver *driver) {
    return CALL(driver, "hipSetDevice", (int), 0);
}

static const char *hip_explain(const struct driver *driver, int code) {
    const char *(*explain)(int) = dlsym(driver->library, "hipGetErrorString");
    return explain ? explain(code) : NULL;
}

static int cuda_first_device(const struct driver *driver, int *device) {
    return CALL(driver, "cuDeviceGet", (int *, int), device, 0);
}

static int cuda_describe(const struct driver *driver, struct device_facts *facts) {
    uint32_t major = 0, minor = 0;
    const struct {
        int number;
        uint32_t *value;
    } attributes[] = {{10, &facts->wave_size},
                      {16, &facts->compute_units},
                      {38, &facts->cache_bytes},
                      {75, &major},
                      {76, &minor}};
    int device = 0, code = cuda_first_device(driver, &device);
    for (size_t i = 0; !code && i < sizeof attributes / sizeof *attributes; i++)
        code = CALL(driver, "cuDeviceGetAttribute", (uint32_t *, int, int), attributes[i].value,
                    attributes[i].number, device);
    snprintf(facts->model, sizeof facts->model, "sm_%u%u", major, minor);
    return code
               ?: CALL(driver, "cuDeviceGetName", (char *, int, int), facts->name, sizeof facts->name - 1,
                       device);
}

static int cuda_enter(const struct driver *driver) {
    int device = 0;
    void *context = NULL;
    int code = cuda_first_device(driver, &device);
    code = code ?: CALL(driver, "cuDevicePrimaryCtxRetain", (void **, int), &context, device);
    return code ?: CALL(driver, "cuCtxSetCurrent", (void *), context);
}

static const char *cuda_explain(const struct driver *driver, int code) {
    const char *text = NULL;
    return CALL(driver, "cuGetErrorString", (int, const char **), code, &text) ? NULL : text;
}

static const struct dialect dialects[VENDOR_COUNT] = {
    [VENDOR_AMD] = {{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                     "/opt/rocm/lib/libamdhip64.so"},
                    (void *)3,
                    false,
                    hip_describe,
                    hip_enter,
                    hip_explain},
    [VENDOR_NVIDIA] = {{"libcuda.so.1"}, NULL, true, cuda_describe, cuda_enter, cuda_explain},
};

static const struct {
    size_t field;
    const char *names[VENDOR_COUNT];
} symbols[] = {
#define ROW(field, hip, cuda, ...) {offsetof(struct driver, field), {hip, cuda}},
    DRIVER_CALLS(ROW)
#undef ROW
};

static bool bind_symbols(enum vendor vendor, struct driver *driver) {
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const char *name = symbols[i].names[vendor];
        bool optional = *name == '?';
        void *call = dlsym(driver->library, name + optional);
        if (!call && !optional)
            return false;
        memcpy((char *)driver + symbols[i].field, &call, sizeof call);
    }
    return true;
}

bool driver_open(enum vendor vendor, struct driver *driver, struct device_facts *facts) {
    const char *chosen = getenv(vendor_signs[vendor].variable);
    if (!vendor_is_wanted(vendor))
        return false;
    driver->dialect = &dialects[vendor];
    const char *const *name = chosen ? (const char *const[]){chosen, NULL} : driver->dialect->libraries;
    while (*name && !(driver->library = dlopen(*name, RTLD_NOW)))
        name++;
    if (!driver->library || !bind_symbols(vendor, driver)) {
        snprintf(facts->name, sizeof facts->name, "%s", dlerror());
        return false;
    }
    int code = driver->init(0) ?: driver->dialect->describe(driver, facts);
    if (code) {
        *facts = (struct device_facts){0};
        snprintf(facts->name, sizeof facts->name, "%s says: %s (%d)", *name,
                 driver->dialect->explain(driver, code) ?: "error", code);
    }
    return !code;
}
