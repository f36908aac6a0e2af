/* The candidates of `auto`. isl's scheduler splits the nest into parts and finds each one's band of loops
 * that may be tiled. Within a tile the original order holds, with parallel loops moved inside; and each
 * statement's instances are gathered into the largest boxes that the dependences allow. */
#include "worker/front/loops/plan.h"

#include "worker/front/loops/box.h"

struct tiling {
    const char *name;
    int block; /* for each sequential loop of a part that accumulates; a multiple of the tile's rows */
    int steps, lines, line; /* for a stencil's time, its outer dimensions, and its only one */
};

static const struct tiling tilings[] = {{"tiled", 48, 16, 16, 2048}, {"vectorized", 0, 0, 0, 0}};

/* Statements that depend on each other both ways. */
struct part {
    const struct nest *nest;
    struct plan *plan;
    isl_union_set *instances;
    isl_union_map *dependences, *order;
    isl_union_map *tiles; /* flat, and of no width if the part is not tiled */
    isl_union_map *box_times, *times;
};

static GPtrArray *new_list(const struct nest *nest) {
    return arena_adopt(nest->g->arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

static struct plan *plan_new(const struct nest *nest, const char *name) {
    struct plan *plan = ARENA_NEW(nest->g->arena, struct plan, 1);
    *plan = (struct plan){name, new_list(nest), .probes = new_list(nest)};
    return plan;
}

struct plan *plan_of_schedule(const struct nest *nest, const char *name, isl_union_map *flat) {
    struct plan *plan = plan_new(nest, name);
    plan->schedule = flat;
    g_ptr_array_add(plan->trees, tree_of(nest, flat));
    return plan;
}

isl_schedule *plan_ask_isl(const struct nest *nest, bool for_grid) {
    isl_options_set_schedule_serialize_sccs(nest->ctx, true);
    isl_options_set_schedule_outer_coincidence(nest->ctx, for_grid);
    isl_options_set_schedule_maximize_band_depth(nest->ctx, true);
    isl_schedule_constraints *constraints = isl_schedule_constraints_on_domain(COPY(nest->domain));
    constraints = isl_schedule_constraints_set_validity(constraints, COPY(nest->dependences));
    constraints = isl_schedule_constraints_set_coincidence(constraints, COPY(nest->dependences));
    constraints = isl_schedule_constraints_set_proximity(constraints, COPY(nest->dependences));
    return isl_schedule_constraints_compute_schedule(constraints);
}

static bool is_in(const struct part *part, const struct statement *s) {
    g_autoptr(isl_set) own = isl_union_set_extract_set(part->instances, isl_set_get_space(s->domain));
    return isl_set_is_empty(own) == isl_bool_false;
}

/* The order, with the loops that carry no dependence innermost, and then the indices, which break any tie. */
static isl_union_map *inner_order(const struct part *part) {
    g_autoptr(isl_union_map) order =
        isl_union_map_intersect_domain(COPY(part->nest->order), COPY(part->instances));
    isl_union_map *sides[2] = {flat_slice(order, 0, 0), flat_slice(order, 0, 0)};
    for (int d = 0; d < flat_width(order); d++) {
        bool parallel = flat_is_parallel(part->dependences, order, d);
        sides[parallel] = isl_union_map_flat_range_product(sides[parallel], flat_slice(order, d, 1));
    }
    return isl_union_map_flat_range_product(isl_union_map_flat_range_product(sides[0], sides[1]),
                                            flat_from(isl_union_set_identity(COPY(part->instances))));
}

/* The pairs of the statement's instances in which it updates one element, in the order of its indices. */
static isl_map *updates_of(const struct statement *s) {
    isl_map *pairs = isl_map_lex_lt(isl_set_get_space(s->domain));
    for (int d = 0; d < s->depth; d++)
        if (stride_of(&s->write, d))
            pairs = isl_map_equate(pairs, isl_dim_in, d, isl_dim_out, d);
    return pairs;
}

/* The pairs that must not share a box: all dependences of the statement but those updates, and those too if
 * it reads the element under another name, since a box keeps it in a register. */
static isl_union_map *hazards_of(const struct part *part, const struct statement *s) {
    g_autoptr(isl_union_set) own = isl_union_set_from_set(COPY(s->domain));
    isl_union_map *hazards =
        isl_union_map_union(isl_union_map_intersect_domain(COPY(part->dependences), COPY(own)),
                            isl_union_map_intersect_range(COPY(part->dependences), COPY(own)));
    isl_map *harmless = updates_of(s);
    for (int i = 0; i < s->spec->read_count; i++)
        if (s->reads[i].array == s->write.array && !reads_own_element(s, i))
            harmless =
                isl_map_subtract(harmless, isl_map_apply_range(COPY(s->write.elements),
                                                               isl_map_reverse(COPY(s->reads[i].elements))));
    return isl_union_map_subtract(hazards, isl_union_map_from_map(harmless));
}

/* The times at which the instances do not fill a rectangle. */
static isl_set *ragged_times(isl_map *times) {
    g_autoptr(isl_map) instances = isl_map_reset_tuple_id(isl_map_reverse(COPY(times)), isl_dim_out);
    int depth = isl_map_dim(instances, isl_dim_out);
    isl_map *hull = isl_map_project_out(COPY(instances), isl_dim_out, 0, depth);
    for (int d = 0; d < depth; d++) {
        isl_map *side = isl_map_project_out(
            isl_map_project_out(COPY(instances), isl_dim_out, d + 1, depth - d - 1), isl_dim_out, 0, d);
        hull = isl_map_flat_range_product(
            hull, isl_map_from_basic_map(isl_map_simple_hull(isl_map_remove_divs(side))));
    }
    return isl_map_domain(isl_map_subtract(hull, COPY(instances)));
}

/* A register tile is no wider than the sizes that get checked, or the step to the next would never run. */
static void narrow_until_checked(const struct nest *nest, struct box *box, GPtrArray *probes) {
    for (; box->column != NO_INDEX; box->columns /= 2) {
        nest_add_probes(nest, box_width(box) + box->lanes, probes);
        if (box->columns == 1 ||
            nest_probes_exceed(nest, probes, box->statement->spans[box->column], box_width(box)))
            return;
    }
}

/* Consumes the times, at each of which the statement's instances make a box. */
static void add_box(struct part *part, const struct statement *s, isl_map *times) {
    const struct nest *nest = part->nest;
    struct box *box = ARENA_NEW(nest->g->arena, struct box, 1);
    g_autoptr(isl_id) id = isl_id_alloc(nest->ctx, s->name, box);
    g_autoptr(isl_map) instances = isl_map_set_tuple_id(isl_map_reverse(COPY(times)), isl_dim_in, COPY(id));
    box->statement = s;
    for (int i = 0; i < 2 * s->depth; i++)
        box->bounds[i] =
            KEEP(nest->g->arena,
                 isl_pw_aff_coalesce((i % 2 ? isl_map_dim_max : isl_map_dim_min)(COPY(instances), i / 2)));
    box_shape(nest, box);
    narrow_until_checked(nest, box, part->plan->probes);
    if (box->packed)
        nest_add_probes(nest, BOX_MOST_CHUNK, part->plan->probes);
    part->box_times = isl_union_map_add_map(
        part->box_times, isl_set_identity(isl_set_coalesce(isl_map_domain(COPY(instances)))));
    for (int d = 0; d < s->depth; d++)
        if (box->roles[d] == INDEX_UPDATE) {
            isl_aff *index = isl_aff_var_on_domain(isl_local_space_from_space(isl_set_get_space(s->domain)),
                                                   isl_dim_set, d);
            times = isl_map_flat_range_product(times, isl_map_from_aff(index));
        }
    part->times = isl_union_map_add_map(part->times, times);
}

/* It updates one element over and over from other arrays, or other parts of its own: no stencil that works in
 * place. */
static bool accumulates(const struct statement *s) {
    enum { MOST_OTHER_PARTS = 2 };
    bool repeats = false, updates = false;
    int other_parts = 0;
    for (int d = 0; d < s->depth; d++)
        repeats |= !stride_of(&s->write, d);
    for (int i = 0; i < s->spec->read_count; i++) {
        updates |= reads_own_element(s, i);
        other_parts += s->reads[i].array == s->write.array && !reads_own_element(s, i);
    }
    return repeats && updates && other_parts <= MOST_OTHER_PARTS;
}

/* Makes a box of each tile that can be one, and returns the other instances. In a triangular nest that leaves
 * the tiles on the diagonal. */
static isl_set *take_whole_tiles(struct part *part, const struct statement *s, isl_union_map *hazards) {
    g_autoptr(isl_map) times = flat_times_of(part->tiles, s->domain);
    g_autoptr(isl_union_set) hit =
        isl_union_set_apply(isl_union_map_domain(flat_ties(hazards, part->tiles)), COPY(part->tiles));
    isl_set *spoilt = isl_union_set_extract_set(hit, isl_space_range(isl_map_get_space(times)));
    g_autoptr(isl_map) whole =
        isl_map_coalesce(isl_map_subtract_range(COPY(times), isl_set_union(spoilt, ragged_times(times))));
    if (isl_map_is_empty(whole) == isl_bool_false)
        add_box(part, s, COPY(whole));
    return isl_set_coalesce(isl_set_subtract(COPY(s->domain), isl_map_domain(COPY(whole))));
}

/* Goes into the order until what is left of the statement makes boxes. At the end each is one instance. */
static void gather(struct part *part, const struct statement *s) {
    g_autoptr(isl_union_map) hazards = hazards_of(part, s);
    g_autoptr(isl_set) rest =
        flat_width(part->tiles) && accumulates(s) ? take_whole_tiles(part, s, hazards) : COPY(s->domain);
    int width = flat_width(part->order);
    for (int depth = 0; isl_set_is_empty(rest) == isl_bool_false && depth <= width; depth++) {
        g_autoptr(isl_union_map) outer = flat_slice(part->order, 0, depth),
                                 inside = flat_ties(hazards, outer);
        if (!surely(isl_union_map_is_empty(inside)) && depth < width)
            continue;
        g_autoptr(isl_map) times =
            isl_map_flat_range_product(flat_times_of(part->tiles, rest), flat_times_of(outer, rest));
        g_autoptr(isl_set) ragged = ragged_times(times);
        if (surely(isl_set_is_empty(ragged)) || depth == width) {
            add_box(part, s, COPY(times));
            return;
        }
    }
}

/* Turns the call of a box into one that has its bounds. */
static isl_ast_node *bound_box(isl_ast_node *node, isl_ast_build *build, G_GNUC_UNUSED void *user) {
    g_autoptr(isl_map) schedule = isl_map_from_union_map(isl_ast_build_get_schedule(build));
    g_autoptr(isl_pw_multi_aff) time = isl_pw_multi_aff_from_map(isl_map_reverse(COPY(schedule)));
    g_autoptr(isl_id) id = isl_map_get_tuple_id(schedule, isl_dim_in);
    const struct box *box = isl_id_get_user(id);
    isl_ast_node_free(node);
    if (!box)
        return NULL;
    isl_ast_expr_list *bounds = isl_ast_expr_list_alloc(isl_id_get_ctx(id), 0);
    for (int i = 0; i < 2 * box->statement->depth; i++)
        bounds = isl_ast_expr_list_add(
            bounds, isl_ast_build_expr_from_pw_aff(
                        build, isl_pw_aff_pullback_pw_multi_aff(COPY(box->bounds[i]), COPY(time))));
    return isl_ast_node_alloc_user(isl_ast_expr_call(isl_ast_expr_from_id(COPY(id)), bounds));
}

/* `atomic` asks isl for one copy of each box, where it would split loops to save conditions. */
static isl_ast_node *tree_of_boxes(const struct nest *nest, isl_union_map *flat) {
    g_autoptr(isl_ast_build) build = isl_ast_build_from_context(isl_set_universe(COPY(nest->params)));
    isl_space *space =
        isl_space_set_tuple_name(isl_space_alloc(nest->ctx, 0, flat_width(flat), 1), isl_dim_out, "atomic");
    build = isl_ast_build_set_options(build, isl_union_map_from_map(isl_map_universe(space)));
    build = isl_ast_build_set_at_each_domain(build, bound_box, NULL);
    return KEEP(nest->g->arena, isl_ast_build_node_from_schedule_map(build, COPY(flat)));
}

/* A part that is one box blocks itself. */
static bool wants_tiles(const struct part *part, isl_schedule_node *node) {
    if (isl_schedule_node_get_type(node) != isl_schedule_node_band ||
        isl_schedule_node_band_n_member(node) < 2 || !surely(isl_schedule_node_band_get_permutable(node)))
        return false;
    FOR_EACH_STATEMENT (s, part->nest) {
        if (!is_in(part, s))
            continue;
        g_autoptr(isl_union_map) hazards = hazards_of(part, s);
        g_autoptr(isl_map) once = isl_map_from_domain(COPY(s->domain));
        g_autoptr(isl_set) ragged = ragged_times(once);
        if (!surely(isl_union_map_is_empty(hazards)) || !surely(isl_set_is_empty(ragged)))
            return true;
    }
    return false;
}

/* 0 leaves the loop whole. A box cuts its own columns into strips, and a stencil's lines are best left long.
 */
static int tile_size(const struct part *part, const struct tiling *tiling, isl_schedule_node *band,
                     int member) {
    int last = isl_schedule_node_band_n_member(band) - 1;
    bool parallel = surely(isl_schedule_node_band_member_get_coincident(band, member));
    FOR_EACH_STATEMENT (s, part->nest)
        if (is_in(part, s) && accumulates(s))
            return parallel && isl_union_set_n_set(part->instances) > 1 ? 0 : tiling->block;
    return member == 0 ? tiling->steps : member < last ? tiling->lines : last == 1 ? tiling->line : 0;
}

/* A loop whose tiles no affordable sizes would cross stays whole, or its edges would never be checked. */
static void add_tiles(struct part *part, const struct tiling *tiling, isl_schedule_node *band) {
    const struct nest *nest = part->nest;
    isl_multi_union_pw_aff *members = isl_schedule_node_band_get_partial_schedule(band);
    for (int m = 0; m < isl_schedule_node_band_n_member(band); m++) {
        int size = tile_size(part, tiling, band, m);
        if (!size)
            continue;
        isl_union_pw_aff *tile = isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(
            isl_multi_union_pw_aff_get_at(members, m), isl_val_int_from_si(nest->ctx, size)));
        g_autoptr(isl_union_map) flat =
            isl_union_map_intersect_domain(isl_union_map_from_union_pw_aff(tile), COPY(part->instances));
        nest_add_probes(nest, size == tiling->line ? size : 2 * size, part->plan->probes);
        if (nest_probes_cross(nest, part->plan->probes, flat, 0))
            part->tiles = isl_union_map_flat_range_product(part->tiles, COPY(flat));
    }
    isl_multi_union_pw_aff_free(members);
}

/* Returns whether it tiled anything. */
static bool add_part(const struct nest *nest, struct plan *plan, const struct tiling *tiling,
                     isl_schedule_node *node) {
    struct arena *arena = nest->g->arena;
    struct part part = {nest, plan, .instances = KEEP(arena, isl_schedule_node_get_domain(node)),
                        .box_times = isl_union_map_empty(COPY(nest->params)),
                        .times = isl_union_map_empty(COPY(nest->params))};
    part.dependences = KEEP(arena, pairs_within(nest->dependences, part.instances));
    part.order = KEEP(arena, inner_order(&part));
    part.tiles = flat_slice(part.order, 0, 0);
    if (tiling->block && wants_tiles(&part, node))
        add_tiles(&part, tiling, node);
    KEEP(arena, part.tiles);
    FOR_EACH_STATEMENT (s, nest)
        if (is_in(&part, s))
            gather(&part, s);
    isl_map *place = isl_map_fix_si(isl_map_universe(isl_space_alloc(nest->ctx, 0, 0, 1)), isl_dim_out, 0,
                                    (int)plan->trees->len);
    isl_union_map *placed =
        isl_union_map_apply_range(flat_slice(part.order, 0, 0), isl_union_map_from_map(place));
    plan->schedule =
        isl_union_map_union(plan->schedule, isl_union_map_flat_range_product(placed, flat_from(part.times)));
    g_ptr_array_add(plan->trees, tree_of_boxes(nest, KEEP(arena, flat_from(part.box_times))));
    return flat_width(part.tiles);
}

static bool add_parts(const struct nest *nest, struct plan *plan, const struct tiling *tiling,
                      isl_schedule_node *node) {
    enum isl_schedule_node_type type = isl_schedule_node_get_type(node);
    if (type == isl_schedule_node_band || type == isl_schedule_node_leaf)
        return add_part(nest, plan, tiling, node);
    bool tiled = false;
    for (int i = 0; i < isl_schedule_node_n_children(node); i++) {
        g_autoptr(isl_schedule_node) child = isl_schedule_node_get_child(node, i);
        tiled |= add_parts(nest, plan, tiling, child);
    }
    return tiled;
}

void plan_add_candidates(const struct nest *nest, GPtrArray *plans) {
    struct problem problem;
    nest_renew(nest);
    g_autoptr(isl_schedule) schedule = plan_ask_isl(nest, false);
    g_autoptr(isl_schedule_node) root = isl_schedule_get_root(schedule);
    bool more = nest_sound(nest, &problem);
    if (!more)
        cJSON_AddStringToObject(nest->g->info, "candidates_left_out", problem.message);
    for (size_t i = 0; more && i < G_N_ELEMENTS(tilings); i++) {
        struct plan *plan = plan_new(nest, tilings[i].name);
        nest_renew(nest);
        plan->has_boxes = true;
        plan->schedule = isl_union_map_empty(COPY(nest->params));
        bool tiled = add_parts(nest, plan, &tilings[i], root);
        plan->schedule = KEEP(nest->g->arena, flat_from(plan->schedule));
        if (!nest_sound(nest, &problem)) {
            cJSON_DeleteItemFromObject(nest->g->info, "candidates_left_out");
            cJSON_AddStringToObject(nest->g->info, "candidates_left_out", problem.message);
            continue;
        }
        /* Without tiles the two are the same. */
        plan->name = tiled ? plan->name : tilings[G_N_ELEMENTS(tilings) - 1].name;
        more = tiled;
        g_ptr_array_add(plans, plan);
    }
    nest_renew(nest);
}
