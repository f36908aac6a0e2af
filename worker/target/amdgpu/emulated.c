/* The emulator as a device. */
#include "worker/target/amdgpu/amdgpu.h"
#include "worker/target/amdgpu/emulator/emulator.h"

#include <string.h>

/* The same in every run, so that messages are too. */
#define POOL_ADDRESS UINT64_C(0x7e5500000000)

struct gpu_module {
    const struct code_object *object;
    struct emulator *emulator;
    uint8_t *pool;
    size_t pool_bytes;
    GArray *regions;
    GPtrArray *approximate; /* the names of all that ran */
    const char *last_approximate;
    uint64_t instructions;
};

static void release(void *object) {
    struct gpu_module *module = object;
    g_free(module->pool);
    g_array_unref(module->regions);
    g_ptr_array_unref(module->approximate);
}

static struct gpu_module *load(const struct target *target, struct object object, struct problem *problem) {
    struct arena *arena = target->job->arena;
    struct gpu_module *module = ARENA_NEW(arena, struct gpu_module, 1);
    if (!(module->object = code_object_load(arena, object.bytes, object.length, problem)) ||
        !(module->emulator = emulator_new(arena, module->object, problem)))
        return NULL;
    module->regions = g_array_new(false, false, sizeof(struct emulator_region));
    module->approximate = g_ptr_array_new();
    return arena_adopt(arena, module, release);
}

static bool reserve(struct gpu_module *module, size_t bytes, uint64_t *address,
                    G_GNUC_UNUSED struct problem *problem) {
    if (bytes > module->pool_bytes) {
        g_free(module->pool);
        module->pool = g_malloc(module->pool_bytes = bytes + bytes / 4);
    }
    *address = POOL_ADDRESS;
    return true;
}

static uint8_t *bytes_at(const struct gpu_module *module, uint64_t address) {
    return address >= CODE_OBJECT_ADDRESS ? module->object->image + (address - CODE_OBJECT_ADDRESS)
                                          : module->pool + (address - POOL_ADDRESS);
}

static bool copy_in(struct gpu_module *module, uint64_t to, const void *from, size_t bytes,
                    G_GNUC_UNUSED struct problem *problem) {
    memcpy(bytes_at(module, to), from, bytes);
    return true;
}

static bool copy_out(struct gpu_module *module, void *to, uint64_t from, size_t bytes,
                     G_GNUC_UNUSED struct problem *problem) {
    memcpy(to, bytes_at(module, from), bytes);
    return true;
}

static bool reset_globals(struct gpu_module *module, G_GNUC_UNUSED struct problem *problem) {
    code_object_reset(module->object);
    return true;
}

static bool find_global(struct gpu_module *module, const char *name, uint64_t *address, uint64_t *size,
                        G_GNUC_UNUSED struct problem *problem) {
    const struct code_symbol *symbol = code_object_symbol(module->object, name);
    *address = symbol ? symbol->address : 0;
    *size = symbol ? symbol->size : 0;
    return true;
}

static void set_regions(struct gpu_module *module, const struct gpu_launch *launch) {
    struct emulator_region *regions = (void *)g_array_set_size(module->regions, launch->region_count)->data;
    for (size_t i = 0; i < launch->region_count; i++) {
        const struct gpu_region *region = &launch->regions[i];
        regions[i] =
            (struct emulator_region){region->name, region->address, bytes_at(module, region->address),
                                     region->size, region->slack,   region->writable};
    }
    emulator_set_regions(module->emulator, regions, launch->region_count);
}

static enum emulator_order order_of(uint32_t choice, bool reversed) {
    enum emulator_order order = choice % 3;
    return !reversed ? order : order == EMULATOR_BACKWARD ? EMULATOR_FORWARD : EMULATOR_BACKWARD;
}

static void note_run(struct gpu_module *module, const struct emulator_report *ran) {
    module->instructions += ran->instructions;
    module->last_approximate = ran->approximate_count ? ran->approximate[0] : NULL;
    for (uint32_t i = 0; i < ran->approximate_count; i++)
        if (!g_ptr_array_find(module->approximate, ran->approximate[i], NULL))
            g_ptr_array_add(module->approximate, (gpointer)ran->approximate[i]);
}

static bool run(struct gpu_module *module, const struct gpu_launch *launch, struct gpu_report *report,
                struct problem *problem) {
    /* Around a plain function, the first fault must be the earliest input's. */
    bool wrapped = g_str_equal(launch->kernel, GPU_ENTRY) || g_str_equal(launch->kernel, GPU_UNIFORM_ENTRY);
    uint32_t choice = wrapped ? 0 : launch->variant;
    struct emulator_launch order = {code_object_kernel(module->object, launch->kernel),
                                    .arguments = launch->arguments,
                                    .argument_bytes = launch->argument_bytes,
                                    .dynamic_lds_bytes = launch->shape.shared_bytes,
                                    .step_limit = launch->step_limit,
                                    .wave_order = order_of(choice, launch->reversed),
                                    .workgroup_order = order_of(choice + choice / 3, launch->reversed),
                                    .seed = launch->variant};
    struct emulator_report ran;
    memcpy(order.grid, launch->shape.grid, sizeof order.grid);
    memcpy(order.block, launch->shape.block, sizeof order.block);
    set_regions(module, launch);
    if (!emulator_run(module->emulator, &order, &ran, problem))
        return false;
    note_run(module, &ran);
    *report = (struct gpu_report){ran.ending, .located = true, ran.workgroup[0], ran.work_item[0],
                                  ran.instructions};
    if (ran.ending)
        g_snprintf(report->why, sizeof report->why, "%s%.480s",
                   ran.ending == ENDED_AT_LIMIT ? "meets a limit: " : "a fault: ", ran.why);
    return true;
}

static void add_info(const struct gpu_module *module, cJSON *info) {
    cJSON_AddNumberToObject(info, "instructions_executed", (double)module->instructions);
    cJSON *names = cJSON_AddArrayToObject(info, "approximate_instructions");
    for (guint i = 0; i < module->approximate->len; i++)
        cJSON_AddItemToArray(names, cJSON_CreateString(module->approximate->pdata[i]));
}

static const char *approximation(const struct gpu_module *module) {
    return module->last_approximate;
}

const struct gpu_device amdgpu_emulated = {load,        reserve, copy_in,  copy_out,     reset_globals,
                                           find_global, run,     add_info, approximation};
