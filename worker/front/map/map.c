/* The parameters of maps and reductions, the sizes that they are tried at, and their launches. */
#include "worker/front/map/map.h"

#include "worker/lower/teams.h"

#include <math.h>

enum {
    USUAL_MOST_ELEMENTS = 1100,
    /* A threshold of the planner beyond this is straddled only if the request's range for n reaches it. */
    MOST_MARKED_ELEMENTS = 1 << 19,
};

/* The most bits of one access to memory, and of any vector on the way. */
struct widths {
    unsigned access, term, alignment;
};

static const struct widths on_cpu = {512, 2048, 64}, on_gpu = {128, 1024, 16};

static unsigned choose_lanes(const struct generated *g, struct widths widths) {
    const struct map_spec *map = g->details;
    unsigned widest_access = 1, widest_term = 1, fewest = 1;
    for (int i = 0; i < map->input_count + !map->combine; i++) {
        unsigned bits = map_input(g, i)->type.bits;
        if (!bits || !is_power_of_two(bits))
            return 0;
        widest_access = MAX(widest_access, bits);
        fewest = MAX(fewest, 8 / bits);
    }
    for (int i = 0; i < map->body.count; i++)
        widest_term = MAX(widest_term, map->body.terms[i].type.bits);
    /* On a CPU, a reduction's second register hides the latency of the first. */
    unsigned access = widths.access * (map->combine && !g->on_grid ? 2 : 1);
    unsigned lanes = MIN(access / widest_access, widths.term / widest_term);
    return 1U << (g_bit_storage(MAX(lanes, fewest)) - 1);
}

static bool launch(const struct generated *g, const uint64_t *scalars, struct launch *shape,
                   struct problem *problem) {
    const struct map_plan *plan = g->state;
    uint64_t n = scalars[0], trips = n;
    /* Past a full grid, more teams than there are vectors to take would only start and stop. */
    if (plan->rule.form == GRID_BIG_JUMP && plan->lanes &&
        g->target->job->request->launch.mode == LAUNCH_PLANNED)
        trips = MAX(n / plan->lanes, MIN(n, grid_full_trips(&plan->rule)));
    return grid_launch(&plan->rule, plan->rule.form == GRID_REDUCTION ? MAX(trips, 1) : trips, shape,
                       problem);
}

/* The greatest n of the request's own range or values; 0 if it has neither. */
static uint64_t greatest_given_size(const struct request *request) {
    uint64_t greatest = 0;
    for (const struct arg_spec *arg = request->args; arg < request->args + request->arg_count; arg++) {
        if (!g_strv_contains((const char *const[]){"n", "%n", "0", "%0", NULL}, arg->key))
            continue;
        const cJSON *first = arg->fill ? arg->fill : arg->values ? arg->values->child : arg->high;
        for (const cJSON *item = first; item; item = arg->values && !arg->fill ? item->next : NULL) {
            double value = item->valuestring ? g_ascii_strtod(item->valuestring, NULL) : 0;
            greatest = MAX(greatest, (uint64_t)fmin(fmax(value, 1), 0x1p62));
        }
    }
    return greatest;
}

static bool prepare_grid(struct generated *g, struct map_plan *plan, struct problem *problem) {
    const struct request *request = g->target->job->request;
    const struct map_spec *map = g->details;
    bool no_loop = request->launch.mode == LAUNCH_NO_LOOP;
    if (map->combine && no_loop)
        return problem_set(problem, VERDICT_INVALID, "/launch/mode: a reduction has no `no_loop` form");
    enum grid_form form = map->combine ? GRID_REDUCTION : no_loop ? GRID_NO_LOOP : GRID_BIG_JUMP;
    if (!grid_rule_for(g->target, form, &plan->rule, problem) ||
        (map->combine && !teams_can_reduce(g->target, &plan->rule, problem)))
        return false;
    plan->lanes = no_loop ? 0 : plan->lanes;
    grid_describe(&plan->rule, g->info);
    uint64_t thresholds[GRID_MOST_THRESHOLDS], given = greatest_given_size(request);
    for (int i = grid_thresholds(&plan->rule, thresholds) - 1; i >= 0; i--)
        for (uint64_t n = thresholds[i]; n <= thresholds[i] + 1 && n <= MAX(given, MOST_MARKED_ELEMENTS); n++)
            generated_mark(generated_parameter(g, 0), n);
    return grid_launch(&plan->rule, given ? given : USUAL_MOST_ELEMENTS, &(struct launch){0}, problem);
}

static bool prepare(struct generated *g, struct problem *problem) {
    const struct map_spec *map = g->details;
    struct widths widths = g->on_grid ? on_gpu : on_cpu;
    struct map_plan *plan = g->state = ARENA_NEW(g->arena, struct map_plan, 1);
    struct generated_parameter *n = generated_size(g, "n", 0, USUAL_MOST_ELEMENTS);
    for (int i = 0; i < map->input_count; i++)
        generated_buffer(g, map->inputs[i].name, map->inputs[i].type, ACCESS_IN, "n");
    generated_buffer(g, "out", expression_type(&map->body), ACCESS_OUT, "%s", map->combine ? "1" : "n");
    if (!g->is_kernel)
        return true;
    for (int i = 0; i <= map->input_count; i++)
        generated_parameter(g, 1 + i)->arg.align = widths.alignment;
    plan->lanes = choose_lanes(g, widths);
    if (g->on_grid && !prepare_grid(g, plan, problem))
        return false;
    /* Enough for every loop of the tuned function to run, and for the widest to run twice. */
    uint64_t vectors = map->combine && g->on_grid ? 2 * 8 * 32 + 3 : 3;
    if (plan->lanes)
        generated_mark(n, vectors * plan->lanes + plan->lanes - 1);
    cJSON_AddNumberToObject(g->info, "lanes", MAX(plan->lanes, 1));
    return true;
}

LLVMValueRef map_identity(const struct generated *g) {
    const struct map_spec *map = g->details;
    struct scalar_type type = expression_type(&map->body);
    uint64_t sign = UINT64_C(1) << (type.bits - 1);
    const double floats[] = {
        [IDENTITY_ONE] = 1, [IDENTITY_LEAST] = -INFINITY, [IDENTITY_GREATEST] = INFINITY};
    const uint64_t integers[] = {[IDENTITY_ONE] = 1,
                                 [IDENTITY_ALL_ONES] = UINT64_MAX,
                                 [IDENTITY_LEAST] = sign,
                                 [IDENTITY_GREATEST] = sign - 1};
    return scalar_is_float(type) ? LLVMConstReal(emit_type(&g->emitter, type, 0), floats[map->identity])
                                 : emit_constant(emit_type(&g->emitter, type, 0), integers[map->identity]);
}

const struct kind map_kind = {"map", prepare, map_plain, map_tuned, .launch = launch};
const struct kind reduce_kind = {"reduce", prepare, reduce_plain, reduce_tuned, .launch = launch};
