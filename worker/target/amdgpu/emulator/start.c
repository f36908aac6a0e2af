/* What a launch and each of its waves start with, as the kernel's descriptor asks. */
#include "worker/target/amdgpu/emulator/machine.h"

#include "worker/target/amdgpu/emulator/numbers.h"

#include <string.h>

enum { MOST_WORK_ITEMS = 1024, MOST_SCRATCH_BYTES = 256 << 10, PRELOAD_PROLOGUE_BYTES = 256 };

struct dispatch_packet {
    uint16_t header, dimensions, block[3], reserved;
    uint32_t work_items[3], scratch_bytes, lds_bytes;
    uint64_t descriptor, kernarg, more_reserved, signal;
};

static uint32_t bit_field(uint32_t word, unsigned start, unsigned width) {
    return word >> start & low_ones(width);
}

INLINED uint32_t garbage_word(uint32_t seed, uint32_t index) {
    uint32_t word = (index + 1) * 0x9e3779b1 + seed * 0x85ebca6b;
    return (word ^ word >> 15) * 0x2c1b3c6d;
}

VECTORISED static void fill_words(uint32_t seed, uint32_t *words, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        words[i] = garbage_word(seed, i);
}

void emulator_garbage(const struct emulator *emulator, void *base, size_t offset, size_t size) {
    fill_words(emulator->launch.seed, base, offset / 4, (offset + size) / 4);
}

VECTORISED static void fill_registers(struct wave *wave, uint32_t seed, uint32_t first, uint32_t count) {
    const uint32_t lanes = wave->lanes;
    for (uint32_t r = first; r < first + count; r++) {
        uint32_t word = garbage_word(~seed, r), *words = wave->v[r];
        EVERY_LANE(i, lanes)
        words[i] = word;
    }
}

static uint32_t dimensions_of(const struct emulator_launch *launch) {
    uint32_t count = 3;
    while (count > 1 && launch->grid[count - 1] == 1 && launch->block[count - 1] == 1)
        count--;
    return count;
}

/* Remainders and global offsets are zero, and the runtime's services are null. */
static uint64_t hidden_argument(const struct emulator_launch *launch, const char *kind) {
    unsigned axis = (unsigned)(kind[strlen(kind) - 1] - 'x');
    if (axis < 3 && g_str_has_prefix(kind, "hidden_block_count_"))
        return launch->grid[axis];
    if (axis < 3 && g_str_has_prefix(kind, "hidden_group_size_"))
        return launch->block[axis];
    if (g_str_equal(kind, "hidden_grid_dims"))
        return dimensions_of(launch);
    return g_str_equal(kind, "hidden_dynamic_lds_size") ? launch->dynamic_lds_bytes : 0;
}

static void fill_arguments(struct emulator *emulator) {
    const struct emulator_launch *launch = &emulator->launch;
    const struct code_kernel *kernel = launch->kernel;
    /* Never empty, so that it has an address. */
    GByteArray *kernarg = g_byte_array_set_size(emulator->kernarg, MAX(kernel->descriptor.kernarg_bytes, 4));
    memset(kernarg->data, 0, kernarg->len);
    if (launch->argument_bytes)
        memcpy(kernarg->data, launch->arguments, MIN(launch->argument_bytes, kernarg->len));
    for (uint32_t i = kernel->explicit_count; i < kernel->argument_count; i++) {
        const struct code_argument *argument = &kernel->arguments[i];
        uint64_t value = hidden_argument(launch, argument->kind);
        memcpy(kernarg->data + argument->offset, &value, MIN(argument->size, sizeof value));
    }
    struct dispatch_packet packet = {.dimensions = dimensions_of(launch),
                                     .scratch_bytes = emulator->scratch_bytes,
                                     .lds_bytes = emulator->lds_bytes,
                                     .kernarg = KERNARG_ADDRESS};
    for (unsigned d = 0; d < 3; d++) {
        packet.block[d] = launch->block[d];
        packet.work_items[d] = launch->grid[d] * launch->block[d];
    }
    G_STATIC_ASSERT(sizeof packet == sizeof emulator->packet);
    memcpy(emulator->packet, &packet, sizeof packet);
}

static bool check_shape(struct emulator *emulator) {
    struct emulator_launch *launch = &emulator->launch;
    uint32_t most = MIN(launch->kernel->resources.most_work_items, MOST_WORK_ITEMS);
    uint64_t items = 1;
    for (unsigned d = 0; d < 3; d++) {
        launch->grid[d] = MAX(launch->grid[d], 1);
        launch->block[d] = MAX(launch->block[d], 1);
        items *= launch->block[d];
        if (items > most)
            return problem_set(emulator->problem, VERDICT_INVALID,
                               "the block is over the kernel's limit of %u work-items", most);
        if ((uint64_t)launch->grid[d] * launch->block[d] > UINT32_MAX)
            return problem_set(emulator->problem, VERDICT_INVALID,
                               "the grid is over the limit of %u work-items in a dimension", UINT32_MAX);
    }
    const uint32_t *required = launch->kernel->resources.required_block;
    if (required[0] && memcmp(required, launch->block, sizeof launch->block) != 0)
        return problem_set(emulator->problem, VERDICT_INVALID, "the kernel requires a block of %u x %u x %u",
                           required[0], required[1], required[2]);
    emulator->items = items;
    return true;
}

static uint64_t entry_of(const struct code_kernel *kernel) {
    return kernel->entry + (bit_field(kernel->descriptor.preload, 0, 7) ? PRELOAD_PROLOGUE_BYTES : 0);
}

static bool check_kernel(const struct emulator *emulator) {
    const struct emulator_launch *launch = &emulator->launch;
    const struct code_kernel *kernel = launch->kernel;
    const struct generation *generation = emulator->generation;
    struct problem *problem = emulator->problem;
    if (kernel->resources.wave_size != generation->lanes)
        return problem_set(problem, VERDICT_UNSUPPORTED, "the %s emulator does not run waves of %u lanes",
                           generation->gfx, kernel->resources.wave_size);
    if ((uint64_t)kernel->resources.lds_bytes + launch->dynamic_lds_bytes > generation->lds_bytes)
        return problem_set(problem, VERDICT_INVALID, "the launch is over %s's limit of %u bytes of LDS",
                           generation->gfx, generation->lds_bytes);
    if (kernel->resources.scratch_bytes > MOST_SCRATCH_BYTES)
        return problem_set(problem, VERDICT_UNSUPPORTED,
                           "the kernel is over the limit of %d bytes of scratch for a work-item",
                           MOST_SCRATCH_BYTES);
    const struct code_argument *last =
        kernel->explicit_count ? &kernel->arguments[kernel->explicit_count - 1] : NULL;
    if (last && launch->argument_bytes < last->offset + last->size)
        return problem_set(problem, VERDICT_INVALID, "the kernel takes %u bytes of arguments, not %zu",
                           last->offset + last->size, launch->argument_bytes);
    if (!launch->step_limit)
        return problem_set(problem, VERDICT_INVALID, "the launch has no step limit");
    uint64_t entry = entry_of(kernel) - emulator->code_offset;
    return (entry % 4 == 0 && entry / 4 < emulator->code_words) ||
           amdgpu_elf_malformed(problem, "entry point");
}

static void number_work_items(struct emulator *emulator) {
    const uint32_t *block = emulator->launch.block;
    uint32_t wanted = low_ones(10 * (bit_field(emulator->launch.kernel->descriptor.rsrc2, 11, 2) + 1));
    uint32_t *id = emulator->item_ids;
    for (uint32_t z = 0; z < block[2]; z++)
        for (uint32_t y = 0; y < block[1]; y++)
            for (uint32_t x = 0; x < block[0]; x++)
                *id++ = (x | y << 10 | z << 20) & wanted;
}

bool emulator_prepare(struct emulator *emulator) {
    if (!check_shape(emulator) || !check_kernel(emulator))
        return false;
    const struct code_kernel *kernel = emulator->launch.kernel;
    /* Where there are AGPRs, they follow the VGPRs in one allocation. */
    uint32_t registers = 8 * (bit_field(kernel->descriptor.rsrc1, 0, 6) + 1);
    uint32_t first_agpr =
        emulator->generation->rdna ? FIRST_AGPR : 4 * (bit_field(kernel->descriptor.rsrc3, 0, 6) + 1);
    emulator->vgprs = MIN(registers, first_agpr);
    emulator->agprs = MIN(registers - emulator->vgprs, VECTOR_REGISTERS - FIRST_AGPR);
    emulator->lds_bytes = kernel->resources.lds_bytes + emulator->launch.dynamic_lds_bytes;
    emulator->scratch_bytes = kernel->resources.scratch_bytes +
                              (kernel->resources.dynamic_stack ? EMULATOR_DYNAMIC_STACK_BYTES : 0);
    /* An odd number of cache lines keeps the lanes out of each other's way in the host's cache. */
    emulator->scratch_stride = rounded_up(emulator->scratch_bytes, 64) | 64;
    fill_words(emulator->launch.seed + 1, emulator->scalar_garbage, 0, SCALAR_REGISTERS);
    fill_arguments(emulator);
    number_work_items(emulator);
    return true;
}

static void load_user_registers(const struct emulator *emulator, struct wave *wave) {
    const struct code_descriptor *descriptor = &emulator->launch.kernel->descriptor;
    /* In the order of their bits in the descriptor's properties. */
    const struct {
        unsigned words;
        uint64_t value[2];
    } inputs[] = {
        {4, {SCRATCH_BACKING | (uint64_t)SCRATCH_SWIZZLE << 48, UINT32_MAX | (uint64_t)SCRATCH_FORMAT << 32}},
        {2, {PACKET_ADDRESS}},
        {2, {0}}, /* the queue */
        {2, {KERNARG_ADDRESS}},
        {2, {0}}, /* the dispatch id */
        {2, {SCRATCH_BACKING}},
        {1, {emulator->scratch_bytes}},
    };
    uint32_t *next = wave->s;
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        for (unsigned w = 0; descriptor->properties >> i & 1 && w < inputs[i].words; w++)
            *next++ = inputs[i].value[w / 2] >> w % 2 * 32;
    size_t at = 4 * (size_t)bit_field(descriptor->preload, 7, 9),
           size = 4 * (size_t)bit_field(descriptor->preload, 0, 5);
    if (size && at < emulator->kernarg->len)
        memcpy(next, emulator->kernarg->data + at, MIN(size, emulator->kernarg->len - at));
}

static void load_system_registers(const struct emulator *emulator, struct wave *wave) {
    uint32_t rsrc2 = emulator->launch.kernel->descriptor.rsrc2, *next = wave->s + bit_field(rsrc2, 1, 5);
    for (unsigned d = 0; d < 3; d++)
        if (bit_field(rsrc2, 7 + d, 1))
            *next++ = emulator->workgroup[d];
    if (bit_field(rsrc2, 10, 1))
        *next++ = (uint32_t)(wave->first_item == 0) << 31 | (emulator->items + wave->lanes - 1) / wave->lanes;
    if (emulator->generation->buffer_scratch && bit_field(rsrc2, 0, 1))
        *next = SCRATCH_WAVE_OFFSET;
    wave_set_pair(wave, SHARED_BASE, SHARED_APERTURE);
    wave_set_pair(wave, PRIVATE_BASE, PRIVATE_APERTURE);
    wave_set_pair(wave, ZERO, 0);
}

void wave_start(struct emulator *emulator, struct wave *wave, uint32_t first_item) {
    const struct code_kernel *kernel = emulator->launch.kernel;
    uint32_t rsrc1 = kernel->descriptor.rsrc1, seed = emulator->launch.seed;
    wave->emulator = emulator;
    wave->next = (entry_of(kernel) - emulator->code_offset) / 4;
    wave->state = WAVE_RUNNING;
    wave->scc = seed & 1;
    wave->mode = bit_field(rsrc1, 12, 8) | bit_field(rsrc1, 21, 1) << 8 | bit_field(rsrc1, 23, 1) << 9;
    wave->lanes = emulator->generation->lanes;
    wave->all_lanes = low_ones(wave->lanes);
    wave->first_item = first_item;
    wave->indexed = wave->steps = wave->awaited = wave->load_count = wave->scratch_ready = 0;
    memset(wave->issued, 0, sizeof wave->issued);

    memcpy(wave->s, emulator->scalar_garbage, sizeof wave->s);
    load_user_registers(emulator, wave);
    load_system_registers(emulator, wave);
    uint32_t items = MIN(wave->lanes, emulator->items - first_item);
    wave_set_pair(wave, EXEC, low_ones(items));
    fill_registers(wave, seed, 0, emulator->vgprs);
    fill_registers(wave, seed, FIRST_AGPR, emulator->agprs);
    memcpy(wave->v[0], emulator->item_ids + first_item, items * sizeof(uint32_t));

    size_t scratch = (size_t)emulator->scratch_stride * wave->lanes;
    if (scratch > wave->scratch_capacity) {
        g_free(wave->scratch);
        wave->scratch = g_malloc(wave->scratch_capacity = scratch);
    }
}
