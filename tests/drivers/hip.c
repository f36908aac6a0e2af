/* A stand-in for libamdhip64 whose one device is the emulator. It aborts on any misuse of the API, and
 * reports a kernel's fault as the real runtime does: by printing it and aborting. */
#include "worker/target/amdgpu/emulator/emulator.h"

#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, INVALID_CONFIGURATION = 9, WRONG_TARGET = 209, NOT_FOUND = 500, NOT_READY = 600 };
enum { STEPS_OF_A_HANG = 1 << 21, LAUNCH_NANOSECONDS = 5000 };

/* The host cannot follow these addresses. */
#define FIRST_ADDRESS UINT64_C(0x7e0000000000)
#define REQUIRE g_assert

struct module {
    struct arena *arena;
    struct code_object *object;
    struct emulator *emulator;
};

struct function {
    struct module *module;
    const struct code_kernel *kernel;
};

static GArray *allocations; /* of struct emulator_region */
static bool chosen, hanging;
static double clock_nanoseconds; /* one for each instruction */
/* The globals of all modules have the same addresses, so these mean the module that was last asked. */
static struct module *asked;

int hipInit(unsigned flags) {
    REQUIRE(!flags && !allocations);
    allocations = g_array_new(false, false, sizeof(struct emulator_region));
    return 0;
}

int hipSetDevice(int device) {
    REQUIRE(allocations && device == 0);
    chosen = true;
    return 0;
}

const char *hipGetErrorString(int code) {
    return code == INVALID_CONFIGURATION ? "invalid configuration argument" : "some error";
}

/* The offsets are those of hipDeviceProp_t in HIP 5. */
int hipGetDeviceProperties(char *properties, int device) {
    REQUIRE(allocations && device == 0);
    memset(properties, 0, 792);
    g_stpcpy(properties, "Stand-in");
    memcpy(properties + 276, &(int){64}, sizeof(int));
    memcpy(properties + 336, (int[]){7, 1 << 20}, 2 * sizeof(int));
    g_stpcpy(properties + 396, "gfx942:sramecc+:xnack-");
    return 0;
}

/* As in HIP, only the file itself says how long it is. */
int hipModuleLoadDataEx(struct module **loaded, const uint8_t *image, unsigned option_count) {
    REQUIRE(chosen && !option_count && !memcmp(image, "\177ELF", 4));
    uint64_t sections = 0;
    uint16_t count = 0;
    memcpy(&sections, image + 40, sizeof sections);
    memcpy(&count, image + 60, sizeof count);
    struct problem problem;
    struct arena *arena = arena_new();
    struct module *module = *loaded = ARENA_NEW(arena, struct module, 1);
    *module = (struct module){arena, code_object_load(arena, image, sections + count * 64UL, &problem), NULL};
    REQUIRE(module->object);
    module->emulator = emulator_new(arena, module->object, &problem);
    return g_str_equal(module->object->gfx, "gfx942") ? 0 : WRONG_TARGET;
}

int hipModuleUnload(struct module *module) {
    asked = asked == module ? NULL : asked;
    arena_free(module->arena);
    return 0;
}

int hipModuleGetFunction(struct function **found, struct module *module, const char *name) {
    *found = ARENA_NEW(module->arena, struct function, 1);
    **found = (struct function){module, code_object_kernel(module->object, name)};
    return (*found)->kernel ? 0 : NOT_FOUND;
}

int hipFuncGetAttribute(int *value, int which, const struct function *function) {
    REQUIRE(which == 1 || which == 3);
    const struct code_resources *resources = &function->kernel->resources;
    *value = (int)(which == 1 ? resources->lds_bytes : resources->scratch_bytes);
    return 0;
}

int hipModuleGetGlobal(uint64_t *address, size_t *bytes, struct module *module, const char *name) {
    const struct code_symbol *symbol = code_object_symbol((asked = module)->object, name);
    if (!symbol)
        return NOT_FOUND;
    *address = symbol->address;
    *bytes = symbol->size;
    return 0;
}

int hipMalloc(uint64_t *address, size_t bytes) {
    static uint64_t next = FIRST_ADDRESS;
    REQUIRE(chosen && bytes);
    struct emulator_region region = {"an allocation", *address = next, g_malloc0(bytes), bytes, 0, true};
    g_array_append_val(allocations, region);
    next += (bytes >> 20 << 20) + (2 << 20);
    return 0;
}

static struct emulator_region *allocation_at(uint64_t address, size_t bytes) {
    struct emulator_region *regions = (struct emulator_region *)allocations->data;
    for (guint i = 0; i < allocations->len; i++)
        if (address >= regions[i].address && address + bytes <= regions[i].address + regions[i].size)
            return &regions[i];
    g_error("HIP is misused: no allocation has these bytes");
}

static uint8_t *bytes_at(uint64_t address, size_t bytes) {
    REQUIRE(!hanging);
    if (address >= CODE_OBJECT_ADDRESS)
        return asked->object->image + (address - CODE_OBJECT_ADDRESS);
    const struct emulator_region *region = allocation_at(address, bytes);
    return (uint8_t *)region->bytes + (address - region->address);
}

/* HIP would hand the same bytes to the next job. */
int hipFree(uint64_t address) {
    struct emulator_region *region = allocation_at(address, 1);
    uint8_t *bytes = region->bytes;
    bool wiped = !bytes[0] && !memcmp(bytes, bytes + 1, region->size - 1);
    REQUIRE(region->address == address && wiped);
    g_free(bytes);
    g_array_remove_index(allocations, region - (struct emulator_region *)allocations->data);
    return 0;
}

int hipMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, void *stream) {
    REQUIRE(!stream);
    memset(bytes_at(to, bytes), value, bytes);
    clock_nanoseconds += (double)bytes;
    return 0;
}

int hipMemcpyHtoD(uint64_t to, const void *from, size_t bytes) {
    memcpy(bytes_at(to, bytes), from, bytes);
    return 0;
}

int hipMemcpyDtoH(void *to, uint64_t from, size_t bytes) {
    memcpy(to, bytes_at(from, bytes), bytes);
    return 0;
}

int hipModuleLaunchKernel(const struct function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                          void *stream, void **parameters, void **extra) {
    REQUIRE(!stream && !parameters && !hanging && grid_x && grid_y && grid_z);
    REQUIRE(extra ? extra[0] == (void *)1 && extra[2] == (void *)2 && extra[4] == (void *)3
                  : !function->kernel->explicit_count);
    struct emulator_launch launch = {function->kernel,
                                     {grid_x, grid_y, grid_z},
                                     {block_x, block_y, block_z},
                                     extra ? extra[1] : "",
                                     extra ? *(size_t *)extra[3] : 0,
                                     shared_bytes,
                                     .step_limit = STEPS_OF_A_HANG};
    struct emulator_report report;
    struct problem problem;
    emulator_set_regions(function->module->emulator, (struct emulator_region *)allocations->data,
                         allocations->len);
    if (!emulator_run(function->module->emulator, &launch, &report, &problem))
        return problem.verdict == VERDICT_INVALID ? INVALID_CONFIGURATION : INVALID_VALUE;
    clock_nanoseconds += LAUNCH_NANOSECONDS + (double)report.instructions;
    hanging = report.ending == ENDED_HANG;
    if (!report.ending || hanging)
        return 0;
    g_printerr(report.ending == ENDED_MEMORY ? "Memory access fault by GPU node-1\n"
                                             : "Queue aborting with error : HSA_STATUS_ERROR_EXCEPTION\n");
    abort();
}

int hipDeviceSynchronize(void) {
    REQUIRE(!hanging);
    return 0;
}

int hipEventCreateWithFlags(double **event, unsigned flags) {
    REQUIRE(chosen && !flags);
    *event = g_new0(double, 1);
    return 0;
}

int hipEventRecord(double *event, void *stream) {
    REQUIRE(!stream);
    *event = hanging ? -1 : clock_nanoseconds;
    return 0;
}

int hipEventQuery(const double *event) {
    return *event < 0 ? NOT_READY : 0;
}

int hipEventElapsedTime(float *milliseconds, const double *start, const double *stop) {
    REQUIRE(*start > 0 && *stop >= *start);
    *milliseconds = (float)((*stop - *start) / 1e6);
    return 0;
}
