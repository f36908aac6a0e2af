/* The parameters of the three kinds, their costs, and the plan for their tuned functions. */
#include "worker/front/rotate/rotate.h"

#include "worker/front/rotate/slots.h"
#include "worker/lower/elements.h"

#include <inttypes.h>

enum {
    MOST_UNROLLED_PRODUCTS = 64,
    VECTOR_BITS = 2048,
    MOST_LANES = 64,
    FEW_VECTORS = 4,
    FEWEST_STEPS_A_TERM = 8, /* IR instructions of the plain function */
};

uint64_t rotate_input_count(const struct rotate_spec *spec, int position) {
    if (spec->form == ROTATE_MATMUL)
        return spec->batch * spec->inner * (position ? spec->cols : spec->rows);
    if (spec->form == ROTATE_MATVEC)
        return spec->cols * (position ? 1 : spec->rows);
    return spec->slots * (position ? spec->steps : 1);
}

static void add_parameters(struct generated *g) {
    static const char *const names[][2] = {
        [ROTATE_REDUCE] = {"v", "p"}, [ROTATE_MATVEC] = {"a", "x"}, [ROTATE_MATMUL] = {"a", "b"}};
    const struct rotate_spec *spec = g->details;
    for (int i = 0; i < (rotate_has_products(spec) ? 2 : 1); i++) {
        struct generated_parameter *input = generated_buffer(g, names[spec->form][i], spec->type, ACCESS_IN,
                                                             "%" PRIu64, rotate_input_count(spec, i));
        if (spec->modulus)
            generated_range(g, input, 0, (int64_t)spec->modulus - 1);
    }
    generated_buffer(g, "out", spec->type, ACCESS_OUT, "%" PRIu64, rotate_output_count(spec));
}

static bool has_diagonals(const struct rotate_spec *spec) {
    return spec->plaintexts && spec->form != ROTATE_MATMUL;
}

static void report_split(const struct generated *g, struct split split, uint64_t rotations) {
    const struct rotate_spec *spec = g->details;
    struct split usual = split_square_root(spec);
    if (usual.size != split.size || usual.first != split.first) {
        struct dag *dag = dag_new(g->arena, (int64_t)spec->slots, true);
        rotations = dag_analyse(dag, algorithm_build(dag, spec, usual)).rotations;
    }
    cJSON *json = cJSON_AddObjectToObject(g->info, "split");
    cJSON_AddNumberToObject(json, "size", (double)split.size);
    cJSON_AddNumberToObject(json, "first", (double)split.first);
    cJSON_AddNumberToObject(json, "square_root_rotations", (double)rotations);
}

static void report_cost(const struct generated *g, dag_ref rolled, struct split split) {
    const struct rotate_plan *plan = g->state;
    struct dag_cost of_rolled = dag_analyse(plan->dag, rolled),
                    cost = plan->root == rolled ? of_rolled : dag_analyse(plan->dag, plan->root);
    cJSON_AddNumberToObject(g->info, "slots", (double)plan->dag->slots);
    cJSON_AddNumberToObject(g->info, "rotations", (double)cost.rotations);
    cJSON_AddNumberToObject(g->info, "rotations_with_zero_shifts",
                            (double)(cost.rotations + of_rolled.zero_shifts));
    cJSON_AddNumberToObject(g->info, "multiplicative_depth", cost.depth);
    cJSON *keys = cJSON_AddArrayToObject(g->info, "rotation_keys");
    for (int64_t shift = 0; shift < plan->dag->slots; shift++)
        if (cost.keys[shift])
            cJSON_AddItemToArray(keys, cJSON_CreateNumber((double)shift));
    if (has_diagonals(g->details))
        report_split(g, split, of_rolled.rotations);
}

/* Straight-line code for thousands of products would take LLVM minutes, and be slower. */
static bool keeps_products(const struct rotate_spec *spec) {
    uint64_t products = 0;
    for (uint64_t step = 0; step < spec->steps; step++)
        products += step_is_needed(spec, (int64_t)step);
    return spec->plaintexts && products > MOST_UNROLLED_PRODUCTS;
}

static unsigned lanes_up_to(uint64_t most) {
    return most < 2 ? 0 : 1U << (g_bit_storage(MIN(most, MOST_LANES)) - 1);
}

/* A machine vector follows memory: plaintexts lie slot after slot, but a matrix's row lies step after step.
 */
static void choose_lanes(const struct generated *g, struct rotate_plan *plan, struct split split) {
    const struct rotate_spec *spec = g->details;
    unsigned bits = spec->type.bits, word = slots_word(spec).bits;
    if (g->on_grid || bits < 8 || !is_power_of_two(bits) || (spec->modulus && word == 64))
        return;
    bits = spec->modulus ? 2 * word : bits;
    bool loops_over_products =
        spec->plaintexts && plan->root->kind != DAG_ZERO && (!spec->unroll || keeps_products(spec));
    /* Unrolled giant steps keep loops of two turns, or LLVM would gather all their prefetches in one place.
     */
    int64_t most_products =
        spec->unroll && !spec->zero && split.size >= MOST_LANES ? split.size / 2 : 2 * split.size - 1;
    if (spec->form == ROTATE_REDUCE)
        plan->slot_lanes = lanes_up_to(MIN(spec->slots, VECTOR_BITS / bits));
    else if (spec->form == ROTATE_MATVEC && loops_over_products)
        plan->product_lanes = lanes_up_to(MIN(most_products, VECTOR_BITS / bits));
    plan->whole_stretches = plan->product_lanes && !spec->zero && spec->rows == spec->padded_rows &&
                            spec->cols == spec->padded_cols &&
                            (split.size | split.first | spec->steps) % plan->product_lanes == 0;
    plan->streams =
        loops_over_products && plan->slot_lanes && spec->slots > FEW_VECTORS * (uint64_t)plan->slot_lanes;
}

/* Working out a slot wherever it is read would double the work at each turn of a log-step sum. */
static void choose_stored(struct rotate_plan *plan, struct arena *arena) {
    uint32_t count = plan->root->id + 1;
    uint32_t *uses = ARENA_NEW(arena, uint32_t, count);
    bool *combined = ARENA_NEW(arena, bool, count);
    plan->stored = ARENA_NEW(arena, bool, count);
    uses[plan->root->id] = 1;
    for (uint32_t id = count; id--;) {
        dag_ref node = plan->dag->nodes->pdata[id];
        if (!uses[id])
            continue;
        for (int i = 0; i < DAG_OPERANDS && node->in[i]; i++) {
            uses[node->in[i]->id]++;
            combined[node->in[i]->id] |= node->kind == DAG_COMBINE;
        }
        plan->stored[id] = node->kind == DAG_REPEAT || (node->kind == DAG_CIPHERTEXT && plan->slot_lanes) ||
                           (combined[id] && uses[id] > 1 && node->computed && !node->variables);
        plan->stored_count += plan->stored[id];
    }
}

static bool launch(const struct generated *g, G_GNUC_UNUSED const uint64_t *scalars, struct launch *shape,
                   struct problem *problem) {
    const struct rotate_spec *spec = g->details;
    const struct rotate_plan *plan = g->state;
    unsigned group = elements_per_group(spec->type);
    return grid_launch(&plan->rule, (rotate_output_count(spec) + group - 1) / group, shape, problem);
}

static bool prepare_grid(struct generated *g, struct rotate_plan *plan, struct problem *problem) {
    struct grid_rule *rule = &plan->rule;
    if (g->target->job->request->launch.mode == LAUNCH_NO_LOOP)
        return problem_set(problem, VERDICT_INVALID, "/launch/mode: a %s kernel has no `no_loop` form",
                           g->kind->name);
    if (!grid_rule_for(g->target, GRID_BIG_JUMP, rule, problem))
        return false;
    if (plan->stored_count && rule->num_teams > 1)
        return problem_set(problem, VERDICT_INVALID,
                           "/launch/num_teams: a log-step sum needs barriers, so it runs as one team");
    if (plan->stored_count) {
        rule->num_teams = 1;
        rule->thread_limit = rule->thread_limit ? rule->thread_limit : (uint32_t)plan->dag->slots;
    }
    grid_describe(rule, g->info);
    return true;
}

static bool plan_tuned(struct generated *g, struct problem *problem) {
    const struct rotate_spec *spec = g->details;
    struct rotate_plan *plan = g->state = ARENA_NEW(g->arena, struct rotate_plan, 1);
    struct split split = has_diagonals(spec) ? split_cheapest(spec) : split_square_root(spec);
    plan->dag = dag_new(g->arena, (int64_t)spec->slots, true);
    dag_ref rolled = algorithm_build(plan->dag, spec, split);
    plan->root = spec->unroll ? dag_unroll(plan->dag, rolled, keeps_products(spec)) : rolled;
    report_cost(g, rolled, split);
    choose_lanes(g, plan, split);
    choose_stored(plan, g->arena);
    return !g->on_grid || prepare_grid(g, plan, problem);
}

static bool prepare(struct generated *g, struct problem *problem) {
    const struct rotate_spec *spec = g->details;
    int64_t limit = g->target->job->limits->steps;
    add_parameters(g);
    g->fixed_terms = rotate_output_count(spec) * (spec->form == ROTATE_MATVEC ? spec->cols : spec->steps);
    if (g->is_kernel && !plan_tuned(g, problem))
        return false;
    return g->fixed_terms * FEWEST_STEPS_A_TERM <= (uint64_t)limit ||
           problem_set(problem, VERDICT_ERROR,
                       "the definition of the %s has %" PRIu64
                       " terms, too many for the steps limit of %" PRId64,
                       g->role, g->fixed_terms, limit);
}

#define KIND(name) {name, prepare, rotate_plain, rotate_tuned, rotate_fill, rotate_validate, launch}
const struct kind rotate_reduce_kind = KIND("rotate_reduce"), matvec_kind = KIND("matvec"),
                  matmul_kind = KIND("matmul");
