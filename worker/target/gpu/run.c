/* Runs a batch on a device: as few launches as it takes, and more to find whose a fault is. */
#include "worker/bits.h"
#include "worker/target/gpu/pool.h"

#include <math.h>

/* A run's seconds allow this many IR instructions each. */
#define STEPS_PER_SECOND 1e6
/* A wave is not followed further than this. If it may need more, it has met a limit and does not hang. */
#define MOST_INSTRUCTIONS 1e9

enum { MOST_LAUNCH_BYTES = 16 << 20 };

struct loaded_code {
    struct arena *arena;
    struct pool pool;
    uint8_t *arguments;
    uint64_t instructions, inputs; /* of the usual way */
    uint64_t second_inputs;
    const char *approximation;
};

static void release(void *object) {
    struct pool *pool = object;
    g_free(pool->image);
    g_array_unref(pool->regions);
}

struct loaded_code *gpu_load(const struct target *target, struct object object,
                             const struct signature *signature, struct problem *problem) {
    struct arena *arena = target->job->arena;
    const struct gpu_plan *plan = object.plan;
    if (target->cannot_run || !plan) {
        problem_set(problem, VERDICT_UNSUPPORTED, "%s",
                    target->cannot_run ? target->cannot_run : "a GPU runs only code that this job compiled");
        return NULL;
    }
    struct gpu_module *module = target->device->load(target, object, problem);
    if (!module)
        return NULL;
    bool *in_memory = ARENA_NEW(arena, bool, signature->buffer_count + 1);
    for (int i = 0; i < signature->parameter_count; i++)
        if (signature->parameters[i].buffer >= 0)
            in_memory[signature->parameters[i].buffer] =
                !plan->arguments || plan->arguments[i].kind == GPU_ADDRESS;
    struct loaded_code *code = ARENA_NEW(arena, struct loaded_code, 1);
    *code = (struct loaded_code){arena,
                                 {target->device, module, plan, signature, records_lay_out(arena, signature),
                                  in_memory, .regions = g_array_new(false, false, sizeof(struct gpu_region))},
                                 .arguments = ARENA_NEW(arena, uint8_t, plan->argument_bytes + 32)};
    arena_adopt(arena, &code->pool, release);
    return code;
}

static void write_value(const struct pool *pool, int index, uint8_t *bytes) {
    const struct parameter *parameter = &pool->signature->parameters[index];
    const struct batch *batch = pool->run->batch;
    for (uint32_t i = 0; i < parameter->leaf_count; i++) {
        const struct leaf *leaf = &pool->signature->inputs.leaves[parameter->first_leaf + i];
        for (uint32_t word = 0; word < scalar_words(leaf->type); word++)
            bits_write(bytes, pool->plan->arguments[index].leaf_bits[i] + 64 * (uint64_t)word,
                       bits_in_word(leaf->type.bits, word),
                       batch->words[(size_t)(leaf->word + word) * batch->capacity + pool->chosen[0]]);
    }
}

static void aim_at_kernel(const struct loaded_code *code, struct gpu_launch *launch) {
    const struct pool *pool = &code->pool;
    const struct gpu_plan *plan = pool->plan;
    const struct batch *batch = pool->run->batch;
    size_t input = pool->chosen[0];
    launch->shape = batch->launches ? batch->launches[input] : (struct launch){{1, 1, 1}, {1, 1, 1}, 0, 0};
    launch->argument_bytes = plan->argument_bytes;
    launch->reversed = pool->run->second_way;
    for (int i = 0; i < pool->signature->parameter_count; i++) {
        const struct gpu_argument *argument = &plan->arguments[i];
        uint8_t *bytes = code->arguments + argument->offset;
        int buffer = pool->signature->parameters[i].buffer;
        if (argument->kind == GPU_VALUE) {
            write_value(pool, i, bytes);
            continue;
        }
        const struct buffer_column *column = &batch->buffers[buffer];
        uint64_t address = pool_address(pool, 0, buffer);
        if (argument->kind == GPU_SHARED_OFFSET) {
            address = rounded_up(plan->static_shared_bytes + launch->shape.shared_bytes,
                                 MAX(pool->signature->buffers[buffer].align, 16));
            launch->shape.shared_bytes = address + column->sizes[input] - plan->static_shared_bytes;
        }
        if (argument->kind == GPU_CONTENTS)
            memcpy(bytes, column->bytes + input * column->stride, MIN(argument->size, column->sizes[input]));
        else
            memcpy(bytes, &address, argument->size);
    }
}

static uint32_t entry_block(const struct pool *pool) {
    return pool->run->second_way || pool->count == 1 ? 1 : GPU_ENTRY_BLOCK;
}

static void aim_at_entry(const struct loaded_code *code, struct gpu_launch *launch) {
    const struct pool *pool = &code->pool;
    const uint64_t arguments[] = {pool->address, pool->address + pool->outputs, pool->count};
    uint32_t block = entry_block(pool);
    launch->kernel = pool->run->second_way ? GPU_UNIFORM_ENTRY : GPU_ENTRY;
    launch->shape = (struct launch){{(pool->count + block - 1) / block, 1, 1}, {block, 1, 1}, 0, 0};
    launch->argument_bytes = 2 * sizeof(uint64_t) + sizeof(uint32_t);
    memcpy(code->arguments, arguments, launch->argument_bytes);
}

/* The lanes of a hand-written kernel's wave take their different paths one after another. */
static double instructions_allowed(const struct pool *pool) {
    return pool->run->seconds * STEPS_PER_SECOND * pool->plan->step_cost * (pool->plan->arguments ? 4 : 1);
}

/* The inputs among which a fault lies, as places in a launch. */
struct suspects {
    uint32_t first, end;
};

static struct suspects suspects_of(const struct pool *pool, const struct gpu_report *report) {
    if (!report->located || pool->count == 1)
        return (struct suspects){0, pool->count};
    uint32_t first = report->workgroup * entry_block(pool);
    if (report->ending == ENDED_HANG)
        return (struct suspects){first, MIN(first + entry_block(pool), pool->count)};
    first = MIN(first + report->work_item, pool->count - 1);
    return (struct suspects){first, first + 1};
}

/* The report is the last launch's, with the costs of all. */
static bool launch_and_repeat(const struct pool *pool, const struct gpu_launch *launch,
                              struct gpu_report *report, struct problem *problem) {
    *report = (struct gpu_report){0};
    /* Drivers refuse an empty grid. */
    if (!launch->shape.grid[0] || !launch->shape.grid[1] || !launch->shape.grid[2])
        return true;
    for (uint32_t i = 0; i <= launch->shape.repeats && !report->ending; i++) {
        struct gpu_report last = {0};
        if (!pool->device->launch(pool->module, launch, &last, problem))
            return false;
        last.instructions += report->instructions;
        last.nanoseconds += report->nanoseconds;
        *report = last;
    }
    return true;
}

static bool launch_once(struct loaded_code *code, const uint16_t *chosen, uint32_t count,
                        struct gpu_report *report, struct suspects *suspects, struct problem *problem) {
    struct pool *pool = &code->pool;
    const struct run *run = pool->run;
    pool->chosen = chosen;
    pool->count = count;
    if (!pool_send(pool, problem))
        return false;
    struct gpu_launch launch = {pool->plan->kernel,
                                .arguments = code->arguments,
                                .regions = (const struct gpu_region *)pool->regions->data,
                                .region_count = pool->regions->len,
                                .seconds = run->seconds,
                                .step_limit = (uint64_t)fmin(instructions_allowed(pool), MOST_INSTRUCTIONS),
                                .variant = run->batch->variant,
                                .timed = run->nanoseconds};
    (pool->plan->arguments ? aim_at_kernel : aim_at_entry)(code, &launch);
    if (!launch_and_repeat(pool, &launch, report, problem))
        return false;
    if (!code->approximation && pool->device->approximation)
        code->approximation = pool->device->approximation(pool->module);
    if (report->ending) {
        *suspects = suspects_of(pool, report);
        return true;
    }
    code->instructions += run->second_way ? 0 : report->instructions;
    *(run->second_way ? &code->second_inputs : &code->inputs) += count;
    for (uint32_t i = 0; run->nanoseconds && i < count; i++)
        run->nanoseconds[chosen[i]] = report->nanoseconds / count;
    bool received = pool_receive(pool, report, &suspects->first, problem);
    suspects->end = suspects->first + 1;
    return received;
}

static void blame(const struct loaded_code *code, uint32_t input, const struct gpu_report *report) {
    struct outcome *outcome = code->pool.run->outcome;
    bool cut_short = report->ending == ENDED_HANG && report->instructions &&
                     instructions_allowed(&code->pool) > MOST_INSTRUCTIONS;
    outcome->endings[input] = cut_short ? ENDED_AT_LIMIT : report->ending;
    outcome->why[input] =
        arena_printf(code->arena, "%s%s", cut_short ? "meets the emulator's limit: " : "", report->why);
}

/* Runs inputs up to the first that ends abnormally. `*done` counts those before it. */
static bool run_together(struct loaded_code *code, const uint16_t *chosen, uint32_t count, uint32_t *done,
                         struct problem *problem) {
    struct gpu_report report;
    struct suspects suspects = {0};
    uint32_t more = 0;
    *done = 0;
    if (!count || !launch_once(code, chosen, count, &report, &suspects, problem))
        return !count;
    *done = report.ending ? 0 : count;
    if (!report.ending)
        return true;
    if (!run_together(code, chosen, suspects.first, done, problem))
        return false;
    if (*done < suspects.first)
        return true;
    uint64_t before = code->instructions;
    for (; suspects.end - suspects.first > 1 && *done < suspects.end; *done += more) {
        if (!run_together(code, chosen + *done, 1, &more, problem))
            return false;
        if (!more)
            return true;
    }
    /* Inputs that each finish may well take too long together, as a wave follows all their paths. */
    bool only_slow =
        report.ending == ENDED_HANG && *done == suspects.end &&
        (double)(code->instructions - before) * 2 >=
            (report.instructions ? fmin(instructions_allowed(&code->pool), MOST_INSTRUCTIONS) : 0);
    if (!only_slow) {
        blame(code, chosen[ *done = suspects.first], &report);
        return true;
    }
    bool ran = run_together(code, chosen + *done, count - *done, &more, problem);
    *done += more;
    return ran;
}

/* How many of these inputs go into one launch. */
static uint32_t launch_size(const struct pool *pool, const uint16_t *chosen, uint32_t count) {
    size_t bytes = 0;
    uint32_t taken = 0;
    if (pool->plan->alone || !pool->signature->buffer_count)
        return pool->plan->alone ? 1 : count;
    for (; taken < count && bytes < MOST_LAUNCH_BYTES; taken++)
        for (int b = 0; b < pool->signature->buffer_count; b++)
            bytes += pool->run->batch->buffers[b].sizes[chosen[taken]] + pool->signature->buffers[b].align;
    return taken;
}

/* Every device works in the foreground, so all is done in gpu_finish. */
bool gpu_start(struct loaded_code *code, const struct run *run, G_GNUC_UNUSED struct problem *problem) {
    code->pool.run = run;
    return true;
}

bool gpu_finish(struct loaded_code *code, const struct run *run, struct problem *problem) {
    uint16_t chosen[BATCH_MOST_INPUTS];
    uint32_t count = 0, first = 0;
    for (uint32_t input = 0; input < run->batch->count; input++)
        if (run->outcome->endings[input] == ENDED_NORMALLY)
            chosen[count++] = input;
    code->approximation = NULL;
    for (uint32_t size = 0, done = 0; first < count && done == size; first += done)
        if (!run_together(code, chosen + first,
                          size = launch_size(&code->pool, chosen + first, count - first), &done, problem))
            return false;
    for (first++; first < count; first++)
        run->outcome->endings[chosen[first]] = ENDED_NOT_RUN;
    return true;
}

void gpu_add_info(const struct loaded_code *code, cJSON *info) {
    const struct pool *pool = &code->pool;
    if (code->instructions && code->inputs)
        cJSON_AddNumberToObject(info, "instructions_per_input",
                                round(1000.0 * (double)code->instructions / (double)code->inputs) / 1000);
    if (pool->plan->has_uniform_entry)
        cJSON_AddNumberToObject(info, "uniform_inputs", (double)code->second_inputs);
    if (pool->device->add_info)
        pool->device->add_info(pool->module, info);
}

const char *gpu_second_way(const struct loaded_code *code) {
    const struct pool *pool = &code->pool;
    if (pool->plan->has_uniform_entry)
        return "with uniform arguments";
    return pool->plan->arguments && code->instructions ? "with its waves in another order" : NULL;
}

const char *gpu_approximation(const struct loaded_code *code) {
    return code->approximation;
}
