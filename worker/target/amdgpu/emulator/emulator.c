/* Runs a launch: one workgroup at a time, and its waves in turn from barrier to barrier. */
#include "worker/target/amdgpu/emulator/machine.h"

#include <inttypes.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <string.h>

enum {
    TURN_STEPS = 1 << 16, /* then other waves get a turn, since this one may be waiting for their stores */
    CONSTANT_SLACK = 64,  /* the widest scalar load */
};

static const struct generation generations[] = {
    {.gfx = "gfx90a", .lanes = 64, .lds_bytes = 64 << 10, .buffer_scratch = true, .flushing_atomics = true},
    {.gfx = "gfx942", .lanes = 64, .lds_bytes = 64 << 10},
    {.gfx = "gfx950", .lanes = 64, .lds_bytes = 160 << 10},
    {.gfx = "gfx1100", .lanes = 32, .lds_bytes = 64 << 10, .rdna = true},
};

static const struct generation *find_generation(const char *gfx) {
    for (size_t i = 0; i < G_N_ELEMENTS(generations); i++)
        if (g_str_equal(generations[i].gfx, gfx))
            return &generations[i];
    return NULL;
}

bool emulator_supports(const char *gfx) {
    return find_generation(gfx) != NULL;
}

static void release(void *object) {
    struct emulator *emulator = object;
    for (size_t i = 0; i < MOST_WAVES && emulator->waves[i]; i++) {
        g_free(emulator->waves[i]->scratch);
        g_aligned_free(emulator->waves[i]);
    }
    LLVMDisasmDispose(emulator->disassembler);
    g_array_unref(emulator->regions);
    g_byte_array_unref(emulator->kernarg);
    g_free(emulator->lds);
}

static void map_image(struct emulator *emulator) {
    const struct code_object *object = emulator->object;
    /* The first region is for the kernel's arguments. */
    emulator->own_regions[1] = (struct emulator_region){
        "the dispatch packet", PACKET_ADDRESS, emulator->packet, sizeof emulator->packet, 0, false};
    emulator->own_region_count = 2;
    for (const struct code_segment *s = object->segments; s < object->segments + object->segment_count; s++) {
        if (s->executable) {
            emulator->code_offset = s->offset;
            emulator->code_words = s->size / 4;
        }
        emulator->own_regions[emulator->own_region_count++] = (struct emulator_region){
            .name = s->writable     ? "the global variables"
                    : s->executable ? "the code"
                                    : "the constants",
            .address = CODE_OBJECT_ADDRESS + s->offset,
            .bytes = object->image + s->offset,
            .size = s->size,
            .slack = CONSTANT_SLACK,
            .writable = s->writable,
        };
    }
    emulator->code = ARENA_NEW(emulator->arena, const struct instruction *, emulator->code_words + 1);
}

struct emulator *emulator_new(struct arena *arena, const struct code_object *object,
                              struct problem *problem) {
    const struct generation *generation = find_generation(object->gfx);
    if (!generation) {
        problem_set(problem, VERDICT_UNSUPPORTED, "the emulator does not run code for %s", object->gfx);
        return NULL;
    }
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    struct emulator *emulator = ARENA_NEW(arena, struct emulator, 1);
    emulator->arena = arena;
    emulator->object = object;
    emulator->generation = generation;
    emulator->disassembler = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", generation->gfx, NULL, 0, NULL, NULL);
    emulator->regions = g_array_new(false, false, sizeof(struct emulator_region));
    emulator->kernarg = g_byte_array_new();
    emulator->lds = g_malloc(generation->lds_bytes);
    map_image(emulator);
    return arena_adopt(arena, emulator, release);
}

static int by_address(const void *left, const void *right) {
    const struct emulator_region *a = left, *b = right;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : (a->size > b->size) - (a->size < b->size);
}

void emulator_set_regions(struct emulator *emulator, const struct emulator_region *regions, size_t count) {
    g_array_set_size(emulator->regions, 0);
    g_array_append_vals(emulator->regions, regions, count);
    g_array_sort(emulator->regions, by_address);
}

/* Which of `count` things has the nth turn. Steps of a prime above any count visit each one once. */
static uint32_t in_order(enum emulator_order order, uint32_t seed, uint32_t nth, uint32_t count) {
    static const uint64_t prime = UINT64_C(6949403093);
    if (order == EMULATOR_SCATTERED)
        return (nth * (prime % count) + seed + count / 2) % count;
    return order == EMULATOR_BACKWARD ? count - 1 - nth : nth;
}

static struct wave *wave_in_slot(struct emulator *emulator, uint32_t slot) {
    if (!emulator->waves[slot]) {
        /* Not cleared: most of the registers are never touched. */
        struct wave *wave = emulator->waves[slot] = g_aligned_alloc(1, sizeof *wave, _Alignof(struct wave));
        wave->scratch = NULL;
        wave->scratch_capacity = 0;
    }
    return emulator->waves[slot];
}

/* False after a fault. */
static bool take_turn(struct wave *wave) {
    uint64_t limit = wave->emulator->launch.step_limit;
    wave_run(wave, MIN(limit - wave->steps, TURN_STEPS));
    if (wave->state == WAVE_RUNNING && wave->steps == limit)
        wave_fault(wave, ENDED_HANG, wave_exec(wave), "is still running after %" PRIu64 " instructions",
                   limit);
    return wave->state != WAVE_FAULTED;
}

static bool run_workgroup(struct emulator *emulator) {
    const struct emulator_launch *launch = &emulator->launch;
    uint32_t lanes = emulator->generation->lanes, count = (emulator->items + lanes - 1) / lanes, live = 0;
    emulator_garbage(emulator, emulator->lds, 0, rounded_up(emulator->lds_bytes, LDS_GRANULE));
    /* A wave that ends in its first turn hands its slot, still in the cache, to the next. */
    for (uint32_t i = 0; i < count; i++) {
        struct wave *wave = wave_in_slot(emulator, live);
        wave_start(emulator, wave, lanes * in_order(launch->wave_order, launch->seed, i, count));
        if (!take_turn(wave))
            return false;
        live += wave->state != WAVE_ENDED;
    }
    for (bool busy = live > 0; busy;) {
        bool all_arrived = true;
        for (uint32_t i = 0; i < live; i++)
            all_arrived &= emulator->waves[i]->state != WAVE_RUNNING;
        busy = false;
        for (uint32_t i = 0; i < live; i++) {
            struct wave *wave = emulator->waves[i];
            if (all_arrived && wave->state == WAVE_AT_BARRIER)
                wave->state = WAVE_RUNNING;
            if (!take_turn(wave))
                return false;
            busy |= wave->state != WAVE_ENDED;
        }
    }
    return true;
}

static void run_grid(struct emulator *emulator) {
    const struct emulator_launch *launch = &emulator->launch;
    uint32_t nth[3];
    for (nth[2] = 0; nth[2] < launch->grid[2]; nth[2]++) {
        for (nth[1] = 0; nth[1] < launch->grid[1]; nth[1]++) {
            for (nth[0] = 0; nth[0] < launch->grid[0]; nth[0]++) {
                for (unsigned d = 0; d < 3; d++)
                    emulator->workgroup[d] =
                        in_order(launch->workgroup_order, launch->seed, nth[d], launch->grid[d]);
                if (!run_workgroup(emulator))
                    return;
            }
        }
    }
}

bool emulator_run(struct emulator *emulator, const struct emulator_launch *launch,
                  struct emulator_report *report, struct problem *problem) {
    *report = (struct emulator_report){.ending = ENDED_NORMALLY};
    emulator->launch = *launch;
    emulator->report = report;
    emulator->problem = problem;
    emulator->refused = false;
    emulator->approximate = 0;
    if (!emulator_prepare(emulator))
        return false;
    emulator->own_regions[0] =
        (struct emulator_region){"the kernel's arguments", KERNARG_ADDRESS, emulator->kernarg->data,
                                 emulator->kernarg->len,   CONSTANT_SLACK,  false};
    run_grid(emulator);
    for (uint32_t left = emulator->approximate; left; left &= left - 1)
        report->approximate[report->approximate_count++] = emulator->approximate_names[__builtin_ctz(left)];
    return !emulator->refused;
}
