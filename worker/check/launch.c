#include "worker/check/launch.h"

#include "worker/check/inputs.h"
#include "worker/ir.h"

/* What a kernel's attributes let its launches be. */
struct launch_limits {
    uint32_t fewest_items, most_items;
    uint32_t block[3]; /* zeros if any will do */
    uint32_t most_grid[3];
};

struct launching {
    const struct launch_planner *planner;
    struct extent grid[3], block[3], shared_bytes;
    struct launch_limits limits;
};

uint32_t launch_wave_size(const struct target *target) {
    return g_str_has_prefix(target->cpu, "gfx9") || strstr(target->features, "+wavefrontsize64") ? 64 : 32;
}

/* Overwrites as many of `numbers` as the attribute lists. */
static bool read_attribute(LLVMValueRef function, const char *key, uint32_t numbers[3]) {
    LLVMAttributeRef attribute =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
    unsigned length = 0;
    if (!attribute)
        return false;
    const char *value = LLVMGetStringAttributeValue(attribute, &length);
    g_autofree char *text = g_strndup(value, length);
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ",", 3);
    for (int i = 0; parts[i]; i++)
        numbers[i] = g_ascii_strtoull(parts[i], NULL, 10);
    return true;
}

static void read_required_block(LLVMValueRef function, uint32_t block[3]) {
    static const char name[] = "reqd_work_group_size";
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef node = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i));
        if (LLVMValueMetadataEntriesGetKind(entries, i) !=
            LLVMGetMDKindIDInContext(context, name, strlen(name)))
            continue;
        for (int d = 0; d < MIN(LLVMGetNumOperands(node), 3); d++)
            if (LLVMIsAConstantInt(LLVMGetOperand(node, d)))
                block[d] = LLVMConstIntGetZExtValue(LLVMGetOperand(node, d));
    }
    LLVMDisposeValueMetadataEntries(entries);
}

static void add_limits(struct launch_limits *limits, LLVMValueRef kernel) {
    uint32_t range[3] = {1, MOST_WORKGROUP_ITEMS}, most[3] = {MOST_WORKGROUP_ITEMS, 1, 1},
             required[3] = {1, 1, 1};
    read_attribute(kernel, "amdgpu-flat-work-group-size", range);
    read_attribute(kernel, "nvvm.maxntid", most);
    limits->fewest_items = MAX(limits->fewest_items, range[0]);
    limits->most_items = MIN(limits->most_items, MIN(range[1], most[0] * most[1] * most[2]));
    read_attribute(kernel, "amdgpu-max-num-workgroups", limits->most_grid);
    read_required_block(kernel, limits->block);
    if (read_attribute(kernel, "nvvm.reqntid", required))
        memcpy(limits->block, required, sizeof required);
}

static bool bind_size(struct interface *interface, const struct formula *formula, uint64_t otherwise,
                      const char *path, struct extent *extent, struct problem *problem) {
    extent->fixed = otherwise;
    return !formula || interface_bind(interface, formula, path, extent, problem);
}

static bool bind_request(struct interface *interface, const struct launch_spec *spec,
                         struct problem *problem) {
    struct launching *launching = interface->launching;
    if (!spec->grid[0] || !spec->block[0])
        return problem_set(problem, VERDICT_INVALID,
                           "/launch/%s: a GPU kernel needs a `launch`, such as {\"grid\": \"(n+255)/256\", "
                           "\"block\": 256}",
                           spec->grid[0] ? "block" : "grid");
    for (int d = 0; d < 3; d++)
        if (!bind_size(interface, spec->grid[d], 1, "/launch/grid", &launching->grid[d], problem) ||
            !bind_size(interface, spec->block[d], 1, "/launch/block", &launching->block[d], problem))
            return false;
    return bind_size(interface, spec->shared_bytes, 0, "/launch/shared_bytes", &launching->shared_bytes,
                     problem);
}

bool launch_bind(struct interface *interface, const struct target *target, const struct subject *subject,
                 struct problem *problem) {
    const struct launch_spec *spec = &target->job->request->launch;
    const LLVMValueRef functions[] = {subject->kernel, subject->reference};
    if (!target_is_gpu_kernel(functions[0]) && !target_is_gpu_kernel(functions[1]))
        return !spec->grid[0] || problem_set(problem, VERDICT_INVALID,
                                             "/launch/grid: @%s is a plain function, not a GPU kernel",
                                             ir_name(subject->kernel));
    struct launching *launching = interface->launching = ARENA_NEW(interface->arena, struct launching, 1);
    launching->planner = subject->planner;
    launching->limits =
        (struct launch_limits){1, MOST_WORKGROUP_ITEMS, .most_grid = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    for (size_t f = 0; f < G_N_ELEMENTS(functions); f++)
        if (target_is_gpu_kernel(functions[f]))
            add_limits(&launching->limits, functions[f]);
    return subject->planner || bind_request(interface, spec, problem);
}

static uint32_t size_of(const struct interface *interface, const struct extent *extent,
                        const struct batch *batch, uint32_t input) {
    uint64_t value = extent_value(interface, extent, batch, input);
    return MIN(value, UINT32_MAX);
}

static bool work_out(const struct interface *interface, struct batch *batch, uint32_t input,
                     struct problem *problem) {
    const struct launching *launching = interface->launching;
    const struct signature *signature = &interface->signature;
    struct launch *launch = &batch->launches[input];
    for (int d = 0; d < 3; d++) {
        launch->grid[d] = launching->planner ? 1 : size_of(interface, &launching->grid[d], batch, input);
        launch->block[d] = launching->planner ? 1 : size_of(interface, &launching->block[d], batch, input);
    }
    launch->shared_bytes = size_of(interface, &launching->shared_bytes, batch, input);
    if (!launching->planner)
        return true;
    g_autofree uint64_t *scalars = g_new0(uint64_t, signature->parameter_count);
    for (int i = 0; i < signature->parameter_count; i++)
        if (signature->parameters[i].leaf_count)
            scalars[i] =
                *batch_word(batch, &signature->inputs.leaves[signature->parameters[i].first_leaf], input);
    return launching->planner->plan(launching->planner, scalars, launch, problem);
}

static bool within_limits(const struct launch_limits *limits, const struct launch *launch,
                          struct problem *problem) {
    const uint32_t *block = launch->block;
    double items = (double)block[0] * block[1] * block[2];
    if (items < MAX(limits->fewest_items, 1) || items > limits->most_items)
        return problem_set(problem, VERDICT_INVALID,
                           "/launch/block: it has %.0f work-items, but the kernel takes from %u to %u", items,
                           limits->fewest_items, limits->most_items);
    if (limits->block[0] && memcmp(limits->block, block, sizeof limits->block) != 0)
        return problem_set(problem, VERDICT_INVALID,
                           "/launch/block: it is %u x %u x %u, but the kernel requires %u x %u x %u",
                           block[0], block[1], block[2], limits->block[0], limits->block[1],
                           limits->block[2]);
    for (int d = 0; d < 3; d++) {
        uint32_t most = MIN(limits->most_grid[d], (UINT32_MAX - 1) / block[d]);
        if (launch->grid[d] > most)
            return problem_set(problem, VERDICT_INVALID,
                               "/launch/grid: the kernel takes at most %u of these workgroups along %c", most,
                               "xyz"[d]);
    }
    return launch->shared_bytes <= MOST_SHARED_BYTES ||
           problem_set(problem, VERDICT_INVALID, "/launch/shared_bytes: no GPU has %u", launch->shared_bytes);
}

bool launch_fill(const struct interface *interface, struct batch *batch, struct problem *problem) {
    for (uint32_t input = 0; interface->launching && input < batch->count; input++) {
        struct launch *launch = &batch->launches[input];
        if (!work_out(interface, batch, input, problem))
            return false;
        if (launch_teams(launch) && !within_limits(&interface->launching->limits, launch, problem))
            return false;
    }
    return true;
}
