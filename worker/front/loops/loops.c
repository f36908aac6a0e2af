/* The `loops` kind: statements over affine domains. */
#include "worker/front/loops/loops.h"

#include "worker/front/loops/launches.h"
#include "worker/front/loops/plan.h"

#include <inttypes.h>

/* Drawn sizes reach this, or as far as this many statement instances allow. */
enum { MOST_DRAWN_SIZE = 100, DRAWN_WORK = 1 << 13, DRAWN_WORK_ON_GRID = 1 << 9, LEAST_TOP_SIZE = 4 };

struct loops {
    struct nest nest;
    isl_ast_node *definition;
    const struct plan *plan;         /* on a CPU */
    const struct launches *launches; /* on a GPU */
};

static bool is_written(const struct nest *nest, int array) {
    FOR_EACH_STATEMENT (s, nest)
        if (s->write.array == array)
            return true;
    return false;
}

/* A parameter that is in no shape still counts as a size, once some `count` names it. */
static void declare_parameters(const struct nest *nest) {
    const struct loops_spec *spec = nest->spec;
    int64_t top =
        (int64_t)nest_even_size(nest, MOST_DRAWN_SIZE, nest->g->on_grid ? DRAWN_WORK_ON_GRID : DRAWN_WORK);
    for (int i = 0; i < spec->param_count; i++)
        generated_size(nest->g, spec->params[i], nest->least_size, MAX(top, LEAST_TOP_SIZE));
    for (int i = 0; i < spec->array_count; i++) {
        const struct loops_array *array = &spec->arrays[i];
        g_autoptr(GString) count = g_string_new("1");
        for (int d = 0; d < array->rank; d++)
            g_string_append_printf(count, "*max(0,%s)", array->shape[d]);
        for (int p = 0; i == 0 && p < spec->param_count; p++)
            g_string_append_printf(count, "+0*%s", spec->params[p]);
        generated_buffer(nest->g, array->name, array->type, is_written(nest, i) ? ACCESS_INOUT : ACCESS_IN,
                         "%s", count->str);
    }
}

static bool check_work(const struct nest *nest, struct problem *problem) {
    int64_t steps = nest->g->target->job->limits->steps;
    return nest->spec->param_count || nest_work(nest, NULL) <= (double)steps ||
           problem_set(problem, VERDICT_ERROR,
                       "one run of the loop nest is over the limit steps (%" PRId64
                       "); make its sizes `params`, and give the real ones in `timing`",
                       steps);
}

static void describe(const struct nest *nest, isl_union_map *schedule, const char *code) {
    g_autoptr(isl_union_map) brief =
        isl_union_map_coalesce(isl_union_map_gist_domain(COPY(schedule), COPY(nest->domain)));
    g_autofree char *text = isl_union_map_to_str(brief);
    cJSON_AddStringToObject(nest->g->info, "schedule", text ?: "");
    cJSON_AddStringToObject(nest->g->info, "code", code);
}

/* Assay's own schedule answers to the same test as the request's. */
static bool check_own_schedule(const struct nest *nest, isl_union_map *schedule, struct problem *problem) {
    g_autoptr(isl_union_map) broken = flat_violations(nest->dependences, schedule);
    g_autoptr(isl_union_set) timed = isl_union_map_domain(COPY(schedule));
    bool legal =
        surely(isl_union_map_is_empty(broken)) && surely(isl_union_set_is_subset(nest->domain, timed));
    return nest_sound(nest, problem) &&
           (legal ||
            problem_set(problem, VERDICT_ERROR, "Assay's own schedule is not legal; `original` avoids it"));
}

static void mark(const struct nest *nest, const GPtrArray *probes) {
    for (guint i = 0; i < probes->len; i++)
        generated_mark_together(nest->g, probes->pdata[i], nest->spec->param_count);
}

static bool prepare_cpu(struct loops *loops, struct problem *problem) {
    const struct nest *nest = &loops->nest;
    g_autoptr(GPtrArray) plans = g_ptr_array_new();
    g_autoptr(GString) code = g_string_new(NULL);
    struct plan *given = plan_of_schedule(nest, nest->spec->schedule ? "given" : "original", nest->schedule);
    nest_probe_schedule(nest, nest->schedule, given->probes);
    if (!nest_sound(nest, problem))
        return false;
    if (nest->spec->automatic)
        plan_add_candidates(nest, plans);
    g_ptr_array_add(plans, given);
    plan_tune(nest, plans, &loops->plan);
    nest_renew(nest);
    if (loops->plan != given && !check_own_schedule(nest, loops->plan->schedule, problem))
        return false;
    /* Every candidate's, so that a seed's sizes do not depend on a timing. */
    for (guint i = 0; i < plans->len; i++)
        mark(nest, ((const struct plan *)plans->pdata[i])->probes);
    for (guint i = 0; i < loops->plan->trees->len; i++)
        print_tree(nest, loops->plan->trees->pdata[i], 0, code);
    cJSON_AddStringToObject(nest->g->info, "plan", loops->plan->name);
    describe(nest, loops->plan->schedule, code->str);
    return nest_sound(nest, problem);
}

static bool prepare_gpu(struct loops *loops, struct problem *problem) {
    const struct nest *nest = &loops->nest;
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    g_autoptr(GString) code = g_string_new(NULL);
    isl_union_map *flat = nest->schedule;
    nest_renew(nest);
    if (nest->spec->automatic) {
        g_autoptr(isl_schedule) tree = plan_ask_isl(nest, true);
        flat =
            KEEP(nest->g->arena,
                 flat_from(isl_union_map_intersect_domain(isl_schedule_get_map(tree), COPY(nest->domain))));
        if (!check_own_schedule(nest, flat, problem))
            return false;
    }
    if (!(loops->launches = launches_plan(nest, flat, problem)))
        return false;
    nest_probe_schedule(nest, nest->schedule, probes);
    mark(nest, probes);
    launches_print(loops->launches, code);
    describe(nest, flat, code->str);
    return nest_sound(nest, problem);
}

static bool prepare(struct generated *g, struct problem *problem) {
    struct loops *loops = g->state = ARENA_NEW(g->arena, struct loops, 1);
    struct nest *nest = &loops->nest;
    if (!nest_read(nest, g, problem) || !nest_decide(nest, problem) || !check_work(nest, problem))
        return false;
    declare_parameters(nest);
    loops->definition = tree_of(nest, nest->order);
    return nest_sound(nest, problem) &&
           (!g->is_kernel || (g->on_grid ? prepare_gpu : prepare_cpu)(loops, problem));
}

/* Writing takes time in proportion to the trees, so it needs no quota. */
static struct writer *begin_writing(const struct nest *nest) {
    isl_ctx_set_max_operations(nest->ctx, 0);
    return writer_new(nest);
}

static bool end_writing(const struct nest *nest, struct problem *problem) {
    isl_ctx_reset_operations(nest->ctx);
    isl_ctx_set_max_operations(nest->ctx, nest->g->target->job->limits->isl_operations);
    return nest_sound(nest, problem);
}

static bool plain(struct generated *g, struct problem *problem) {
    const struct loops *loops = g->state;
    struct writer *w = begin_writing(&loops->nest);
    w->is_plain = true;
    write_tree(w, loops->definition);
    return end_writing(&loops->nest, problem);
}

static bool tuned(struct generated *g, struct problem *problem) {
    const struct loops *loops = g->state;
    struct writer *w = begin_writing(&loops->nest);
    if (loops->launches)
        launches_write(loops->launches, w);
    w->keep_rolled = loops->plan && loops->plan->has_boxes;
    for (guint i = 0; loops->plan && i < loops->plan->trees->len; i++)
        write_tree(w, loops->plan->trees->pdata[i]);
    return end_writing(&loops->nest, problem);
}

static bool launch(const struct generated *g, const uint64_t *scalars, struct launch *shape,
                   struct problem *problem) {
    const struct loops *loops = g->state;
    return launches_shape(loops->launches, scalars, shape, problem);
}

const struct kind loops_kind = {"loops", prepare, plain, tuned, .launch = launch};
