/* The parameters of a decode plan, the inputs that it is tried on, and its launches. */
#include "worker/front/decode/decode.h"

#include "worker/lower/teams.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    USUAL_MOST_VALUES = 2 * DECODE_BLOCK + 200,
    MOST_MARKED_VALUES = 1 << 16,
    SIZES_APART = 43,
    MOST_UNROLLED_OPS = 6,
    CPU_VECTOR_BITS = 512,
    GPU_VECTOR_BITS = 128,
    MOST_ROLLED_LANES = 32, /* a dictionary takes a load for each */
};

static struct tiling choose_tiling(const struct generated *g) {
    const struct decode_spec *spec = g->details;
    const struct decode_state *state = g->state;
    unsigned bits = spec->plan.type->scalar.bits;
    if (g->on_grid) {
        unsigned lanes = GPU_VECTOR_BITS / bits, per_block = DECODE_BLOCK / lanes;
        unsigned tiles = MAX(state->rule.block / per_block, 1) * per_block;
        return (struct tiling){lanes, 4, tiles, 4 * tiles / per_block, false};
    }
    bool unrolled = !spec->dynamic && spec->plan.op_count <= MOST_UNROLLED_OPS && spec->plan.ops->bit_width &&
                    !state->image.scratch_words && !state->image.tables_ahead;
    unsigned lanes = unrolled ? CPU_VECTOR_BITS / bits : MIN(CPU_VECTOR_BITS / bits, MOST_ROLLED_LANES);
    return (struct tiling){lanes, 8, DECODE_BLOCK / 8 / lanes, 1, unrolled};
}

static bool launch(const struct generated *g, const uint64_t *scalars, struct launch *shape,
                   struct problem *problem) {
    const struct decode_state *state = g->state;
    uint64_t n = scalars[PARAMETER_N], piece = (uint64_t)state->tiling.blocks * DECODE_BLOCK;
    uint64_t trips =
        state->image.words[HEADER_BY_BLOCKS] ? (n + piece - 1) / piece * state->rule.thread_limit : n;
    /* Every team decodes the tables for itself. */
    if (state->image.scratch_words)
        trips = MIN(trips, 2 * grid_full_trips(&state->rule));
    bool planned = grid_launch(&state->rule, MAX(trips, 1), shape, problem);
    shape->shared_bytes = state->image.scratch_words * sizeof(uint64_t);
    return planned;
}

static bool prepare_grid(struct generated *g, struct decode_state *state, struct problem *problem) {
    bool stores = ((const struct decode_spec *)g->details)->sink == SINK_STORE;
    struct grid_rule *rule = &state->rule;
    if (g->target->job->request->launch.mode == LAUNCH_NO_LOOP)
        return problem_set(problem, VERDICT_INVALID, "/launch/mode: a decode plan has no `no_loop` form");
    if (!grid_rule_for(g->target, stores ? GRID_BIG_JUMP : GRID_REDUCTION, rule, problem))
        return false;
    /* A piece is made for a whole team, however few pieces there are. */
    rule->thread_limit = MIN(rule->thread_limit ? rule->thread_limit : rule->block, rule->block);
    grid_describe(rule, g->info);
    return stores || teams_can_reduce(g->target, rule, problem);
}

static struct scalar_type output_type(const struct decode_spec *spec) {
    struct scalar_type type = spec->plan.type->scalar;
    if (spec->sink == SINK_SUM || spec->sink == SINK_COUNT)
        return (struct scalar_type){
            spec->sink == SINK_SUM && scalar_is_float(type) ? SCALAR_DOUBLE : SCALAR_INT, 64};
    return type;
}

/* Where a plan reads no data, its inputs are all prefixes of one column, and a few of them say it all. */
static const cJSON *some_sizes(struct arena *arena, uint64_t most) {
    cJSON *sizes = arena_adopt(arena, cJSON_CreateArray(), (GDestroyNotify)cJSON_Delete);
    for (uint64_t n = 0; n <= most; n++)
        if (n < SIZES_APART || n % SIZES_APART == 0 || (n + 1) % DECODE_BLOCK <= 2 || n == most)
            cJSON_AddItemToArray(sizes, cJSON_CreateString(arena_printf(arena, "%" PRIu64, n)));
    return sizes;
}

static void add_size(struct generated *g, const struct decode_plan *plan) {
    uint64_t offset = plan->ops->bit_width ? plan->ops->offset : 0;
    struct generated_parameter *n =
        generated_size(g, "n", plan->count > 0, (int64_t)MIN(plan->count, USUAL_MOST_VALUES));
    const uint64_t marks[] = {0, DECODE_BLOCK - offset, DECODE_BLOCK - offset + 1, 2 * DECODE_BLOCK - offset,
                              MIN(plan->count, MOST_MARKED_VALUES)};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (marks[i] <= plan->count)
            generated_mark(n, marks[i]);
    if (!decode_packed_bytes(plan, 1) && plan->count > DECODE_BLOCK / 4)
        n->arg =
            (struct arg_spec){n->name, .values = some_sizes(g->arena, MIN(plan->count, USUAL_MOST_VALUES))};
    n->has_usual = true;
    n->usual = plan->count;
}

/* As a reference, a plan has as many of its parameters as the kernel has. */
static void add_parameters(struct generated *g, const struct decode_state *state) {
    const struct decode_spec *spec = g->details;
    const struct decode_op *source = spec->plan.ops;
    int count = g->is_kernel ? PARAMETER_PLAN + spec->dynamic : (int)LLVMCountParams(g->subject->submitted);
    const char *n = count > PARAMETER_N ? "n" : arena_printf(g->arena, "%" PRIu64, spec->plan.count);
    const char *words =
        source->bit_width
            ? arena_printf(g->arena, "(%s+%" PRIu64 ")/%d*%" PRIu64, n, source->offset + DECODE_BLOCK - 1,
                           DECODE_BLOCK, source->bit_width * DECODE_BLOCK / decode_bits(source))
        : source->kind == DECODE_LOAD ? n
                                      : "0";
    generated_buffer(g, "packed", source->type->scalar, ACCESS_IN, "%s", words);
    generated_buffer(g, "out", output_type(spec), ACCESS_OUT, "%s", spec->sink == SINK_STORE ? n : "1");
    for (int i = PARAMETER_PACKED; i <= PARAMETER_OUT; i++)
        generated_parameter(g, i)->arg.align = CPU_VECTOR_BITS / 8;
    if (count > PARAMETER_N)
        add_size(g, &spec->plan);
    if (count > PARAMETER_PLAN)
        generated_buffer(g, "plan", (struct scalar_type){SCALAR_INT, 64}, ACCESS_IN, "%zu",
                         state->image.length)
            ->contents = (const uint8_t *)state->image.words;
}

static bool prepare(struct generated *g, struct problem *problem) {
    const struct decode_spec *spec = g->details;
    const struct job *job = g->target->job;
    struct decode_state *state = g->state = ARENA_NEW(g->arena, struct decode_state, 1);
    const struct kernel_spec *other = g->is_kernel ? job->request->reference : &job->request->kernel;
    if (!decode_settle(g->arena, &spec->plan, job->seed, &state->settled, problem))
        return false;
    if (state->settled.made_up && other && !g_str_equal(other->kind, "decode"))
        return problem_set(problem, VERDICT_INVALID,
                           "/%s/ops: beside a hand-written function, a nested plan needs its `packed_hex`",
                           g->role);
    state->image = image_build(g->arena, &state->settled.plan, spec->sink);
    if (state->image.length * sizeof(uint64_t) > (uint64_t)job->limits->global_bytes)
        return problem_set(problem, VERDICT_ERROR,
                           "the plan's patches and tables are over the global_bytes limit of %" PRId64,
                           job->limits->global_bytes);
    add_parameters(g, state);
    if (g->on_grid && !prepare_grid(g, state, problem))
        return false;
    state->tiling = choose_tiling(g);
    cJSON_AddStringToObject(g->info, "dispatch", spec->dynamic ? "dynamic" : "fused");
    cJSON_AddNumberToObject(g->info, "lanes", state->image.words[HEADER_BY_BLOCKS] ? state->tiling.lanes : 1);
    cJSON_AddNumberToObject(g->info, "tables_in_kernel", (double)state->image.words[HEADER_TABLE_COUNT]);
    cJSON_AddNumberToObject(g->info, "tables_ahead", state->image.tables_ahead);
    return true;
}

/* How many of an input's values have their bytes: all of them, unless `args` gives `packed` a lesser count.
 */
static uint64_t values_of(const struct generated *g, const struct sample *sample) {
    const struct decode_plan *plan = &((const struct decode_spec *)g->details)->plan;
    uint64_t n = g->parameters->len > PARAMETER_N ? sample->scalars[PARAMETER_N] : plan->count;
    return n <= UINT64_C(1) << 40 && decode_packed_bytes(plan, n) <= sample->sizes[PARAMETER_PACKED] ? n : 0;
}

static void fill(const struct generated *g, const struct sample *sample) {
    const struct settled_plan *settled = &((const struct decode_state *)g->state)->settled;
    const struct decode_plan *plan = &settled->plan;
    uint8_t *packed = sample->buffers[PARAMETER_PACKED];
    if (sample->is_case && plan->packed)
        memcpy(packed, plan->packed,
               MIN(sample->sizes[PARAMETER_PACKED], decode_packed_bytes(plan, plan->count)));
    decode_mend_codes(settled, packed, values_of(g, sample), sample->seed);
}

static bool validate(const struct generated *g, const struct sample *sample, struct problem *problem) {
    const struct decode_state *state = g->state;
    size_t size = state->image.length * sizeof(uint64_t);
    if (g->is_kernel && g->parameters->len > PARAMETER_PLAN &&
        (sample->sizes[PARAMETER_PLAN] != size ||
         memcmp(sample->buffers[PARAMETER_PLAN], state->image.words, size) != 0))
        return problem_set(problem, VERDICT_INVALID, "plan: it is not this kernel's plan; leave it out");
    return decode_check_codes(&state->settled, sample->buffers[PARAMETER_PACKED], values_of(g, sample),
                              "packed", problem);
}

LLVMValueRef decode_identity(const struct generated *g, LLVMTypeRef type) {
    const struct decode_spec *spec = g->details;
    const struct decode_type *own = spec->plan.type;
    uint64_t sign = own->is_signed ? UINT64_C(1) << (own->scalar.bits - 1) : 0;
    if (spec->sink != SINK_MIN && spec->sink != SINK_MAX)
        return LLVMConstNull(type);
    if (!scalar_is_float(own->scalar))
        return emit_constant(type, spec->sink == SINK_MIN ? ~sign : sign);
    return emit_splat(&g->emitter,
                      LLVMConstReal(emit_element_of(type), spec->sink == SINK_MIN ? INFINITY : -INFINITY),
                      emit_lanes_of(type));
}

const char *decode_extreme(const struct decode_spec *spec) {
    static const char *const names[][2] = {{"umin", "umax"}, {"smin", "smax"}, {"minimum", "maximum"}};
    const struct decode_type *type = spec->plan.type;
    return names[scalar_is_float(type->scalar) ? 2 : type->is_signed][spec->sink == SINK_MAX];
}

LLVMValueRef decode_constant(const struct emitter *e, const char *name, const void *bytes, size_t size,
                             unsigned space) {
    LLVMValueRef global =
        emit_global(e, name, LLVMConstStringInContext2(e->context, bytes, size, true), space);
    LLVMSetGlobalConstant(global, true);
    return global;
}

const struct kind decode_kind = {"decode", prepare, decode_plain, decode_tuned, fill, validate, launch};
