/* What is decided for all sizes: that accesses stay in their arrays, and that a schedule keeps the
 * dependences. */
#include "worker/front/loops/nest.h"

#include <inttypes.h>
#include <string.h>

/* The smallest pair of a relation: the least sum of sizes, then the least sizes and indices in turn. */
struct witness {
    bool found;
    int64_t total, sizes[LOOPS_MOST_PARAMS];
    const char *ends[2]; /* "S[0,1]" */
};

static int64_t coordinate(isl_point *point, int position) {
    return value_take(isl_point_get_coordinate_val(point, isl_dim_set, position));
}

static isl_point *least_point(const struct nest *nest, isl_map *pairs) {
    int count = nest->spec->param_count;
    isl_set *set = isl_set_flatten(isl_map_wrap(isl_map_align_params(COPY(pairs), COPY(nest->params))));
    set = isl_set_insert_dims(isl_set_move_dims(set, isl_dim_set, 0, isl_dim_param, 0, count), isl_dim_set, 0,
                              1);
    isl_aff *excess = isl_aff_zero_on_domain_space(isl_set_get_space(set));
    for (int i = 0; i <= count; i++)
        excess = isl_aff_set_coefficient_si(excess, isl_dim_in, i, i ? 1 : -1);
    set = isl_set_intersect(set, isl_pw_aff_zero_set(isl_pw_aff_from_aff(excess)));
    return isl_set_sample_point(isl_set_lexmin(set));
}

static struct witness find_witness(const struct nest *nest, isl_union_map *relation, isl_set *sizes) {
    g_autoptr(isl_union_map) within = isl_union_map_intersect_params(COPY(relation), COPY(sizes));
    g_autoptr(isl_map_list) maps = isl_union_map_get_map_list(within);
    struct witness best = {0};
    for (int m = 0; m < isl_map_list_size(maps); m++) {
        g_autoptr(isl_map) pairs = isl_map_list_get_at(maps, m);
        g_autoptr(isl_point) point = least_point(nest, pairs);
        if (isl_point_is_void(point) != isl_bool_false)
            continue;
        int at = 0;
        struct witness witness = {true, .total = coordinate(point, at++)};
        for (int i = 0; i < nest->spec->param_count; i++)
            witness.sizes[i] = coordinate(point, at++);
        for (int end = 0; end < 2; end++) {
            enum isl_dim_type side = end ? isl_dim_out : isl_dim_in;
            g_autoptr(GString) indices = g_string_new(NULL);
            for (int d = 0; d < isl_map_dim(pairs, side); d++)
                g_string_append_printf(indices, "%s%" PRId64, d ? "," : "", coordinate(point, at++));
            witness.ends[end] =
                arena_printf(nest->g->arena, "%s[%s]", isl_map_get_tuple_name(pairs, side), indices->str);
        }
        if (!best.found || witness.total < best.total)
            best = witness;
    }
    return best;
}

static const char *describe_sizes(const struct nest *nest, const struct witness *witness) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < nest->spec->param_count; i++)
        g_string_append_printf(text, "%s %s = %" PRId64, i ? "," : ", with", nest->spec->params[i],
                               witness->sizes[i]);
    return arena_printf(nest->g->arena, "%s", text->str);
}

static cJSON *counterexample(const struct nest *nest, const struct witness *witness, int instances) {
    cJSON *object = cJSON_CreateObject(), *args = cJSON_AddObjectToObject(object, "args");
    for (int i = 0; i < nest->spec->param_count; i++)
        cJSON_AddStringToObject(args, nest->spec->params[i],
                                arena_printf(nest->g->arena, "0x%" PRIx64, witness->sizes[i]));
    cJSON_AddItemToObject(object, "instances", cJSON_CreateStringArray(witness->ends, instances));
    if (instances == 1)
        cJSON_AddStringToObject(object, "element", witness->ends[1]);
    return object;
}

static int64_t number_of(const cJSON *value) {
    const char *text = value->valuestring ?: "";
    return g_ascii_strtoll(text, NULL, g_str_has_prefix(text, "0x") ? 16 : 10);
}

/* What the request's `args` leave of one parameter; from `least` on if they say nothing. */
static isl_set *allowed_values(const struct nest *nest, int position, int64_t least) {
    const struct request *request = nest->g->target->job->request;
    const char *name = nest->spec->params[position];
    const struct arg_spec *arg = &(struct arg_spec){0};
    for (int i = 0; i < request->arg_count; i++) {
        const char *key = request->args[i].key + (*request->args[i].key == '%');
        if (strcmp(key, name) == 0 || (key[0] == '0' + position && !key[1]))
            arg = &request->args[i];
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "[%s] -> { : %s mod %" PRIu64 " = 0 and (", name, name, MAX(arg->multiple_of, 1));
    if (arg->values)
        for (const cJSON *value = arg->values->child; value; value = value->next)
            g_string_append_printf(text, "%s = %" PRId64 "%s", name, number_of(value),
                                   value->next ? " or " : "");
    else if (arg->low || arg->fill)
        g_string_append_printf(text, "%" PRId64 " <= %s <= %" PRId64, number_of(arg->fill ?: arg->low), name,
                               number_of(arg->fill ?: arg->high));
    else
        g_string_append_printf(text, "%s >= %" PRId64, name, least);
    return isl_set_read_from_str(nest->ctx, g_string_append(text, ") }")->str);
}

/* A relation that holds only where a size is zero is no fault: sizes then start at one. */
static struct witness look_for(struct nest *nest, isl_union_map *relation) {
    for (int64_t least = nest->least_size;; least++) {
        g_autoptr(isl_set) sizes = isl_set_universe(COPY(nest->params));
        for (int i = 0; i < nest->spec->param_count; i++)
            sizes = isl_set_intersect(sizes, allowed_values(nest, i, least));
        struct witness witness = find_witness(nest, relation, sizes);
        nest->least_size = least;
        if (!witness.found || least == 1)
            return witness;
    }
}

static isl_set *elements_of(const struct nest *nest, int index) {
    const struct loops_array *array = &nest->spec->arrays[index];
    g_autoptr(isl_space) space =
        isl_space_add_dims(isl_space_set_from_params(COPY(nest->params)), isl_dim_set, array->rank);
    isl_set *elements = isl_set_nat_universe(COPY(space));
    for (int d = 0; d < array->rank; d++) {
        isl_aff *subscript = isl_aff_var_on_domain(isl_local_space_from_space(COPY(space)), isl_dim_set, d);
        isl_pw_aff *extent =
            isl_pw_aff_insert_domain(isl_pw_aff_from_aff(COPY(nest->extents[index][d])), COPY(space));
        elements = isl_set_intersect(elements, isl_pw_aff_lt_set(isl_pw_aff_from_aff(subscript), extent));
    }
    return isl_set_set_tuple_name(elements, array->name);
}

static bool check_bounds(struct nest *nest, struct problem *problem) {
    g_autoptr(isl_union_map) strays = isl_union_map_union(COPY(nest->reads), COPY(nest->writes));
    for (int i = 0; i < nest->spec->array_count; i++)
        strays = isl_union_map_subtract_range(strays, isl_union_set_from_set(elements_of(nest, i)));
    struct witness witness = look_for(nest, strays);
    if (!nest_sound(nest, problem) || !witness.found)
        return nest_sound(nest, problem);
    const char *message = arena_printf(nest->g->arena, "%s touches %s, which is outside the array%s",
                                       witness.ends[0], witness.ends[1], describe_sizes(nest, &witness));
    if (!nest->g->is_kernel)
        return problem_set(problem, VERDICT_INVALID, "/reference: %s", message);
    return generated_fail(nest->g, REASON_MEMORY, counterexample(nest, &witness, 1), problem, "%s", message);
}

/* The pairs in which an element that the first instance touches in one way is touched by the second in
 * another. */
static isl_union_map *meetings(isl_union_map *first, isl_union_map *second) {
    return isl_union_map_apply_range(COPY(first), isl_union_map_reverse(COPY(second)));
}

static bool find_dependences(struct nest *nest, struct problem *problem) {
    const struct {
        const char *name;
        isl_union_map *first, *second;
    } kinds[] = {{"flow", nest->writes, nest->reads},
                 {"anti", nest->reads, nest->writes},
                 {"output", nest->writes, nest->writes}};
    g_autoptr(isl_union_map) before = isl_union_map_lex_lt_union_map(COPY(nest->order), COPY(nest->order));
    g_autoptr(isl_union_map) conflicts = isl_union_map_empty(COPY(nest->params));
    isl_union_map *all = COPY(conflicts);
    cJSON *info = cJSON_AddObjectToObject(nest->g->info, "dependences");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(isl_union_map) pairs = meetings(kinds[i].first, kinds[i].second);
        conflicts = isl_union_map_union(conflicts, COPY(pairs));
        pairs = isl_union_map_coalesce(isl_union_map_intersect(pairs, COPY(before)));
        all = isl_union_map_union(all, COPY(pairs));
        pairs = isl_union_map_gist_range(isl_union_map_gist_domain(pairs, COPY(nest->domain)),
                                         COPY(nest->domain));
        g_autofree char *text = isl_union_map_to_str(pairs);
        cJSON_AddStringToObject(info, kinds[i].name, text ?: "");
    }
    nest->dependences = KEEP(nest->g->arena, isl_union_map_coalesce(all));
    g_autoptr(isl_union_map) ties =
        isl_union_map_subtract(flat_ties(conflicts, nest->order), isl_union_set_identity(COPY(nest->domain)));
    struct witness witness = look_for(nest, ties);
    return nest_sound(nest, problem) &&
           (!witness.found ||
            problem_set(
                problem, VERDICT_INVALID,
                "/%s/order: %s and %s have the same time, but one writes an element that the other touches%s",
                nest->g->role, witness.ends[0], witness.ends[1], describe_sizes(nest, &witness)));
}

static bool check_schedule(struct nest *nest, struct problem *problem) {
    g_autoptr(isl_union_map) broken = flat_violations(nest->dependences, nest->schedule);
    struct witness witness = look_for(nest, broken);
    return nest_sound(nest, problem) &&
           (!witness.found ||
            generated_fail(nest->g, REASON_SCHEDULE, counterexample(nest, &witness, 2), problem,
                           "the schedule does not run %s before %s, which depends on it%s", witness.ends[0],
                           witness.ends[1], describe_sizes(nest, &witness)));
}

bool nest_decide(struct nest *nest, struct problem *problem) {
    return check_bounds(nest, problem) && find_dependences(nest, problem) &&
           (nest->schedule == nest->order || check_schedule(nest, problem));
}
