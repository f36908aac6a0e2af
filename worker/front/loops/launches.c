#include "worker/front/loops/launches.h"

#include "worker/lower/teams.h"
#include "worker/target/gpu/gpu.h"

#include <math.h>

enum { MOST_LAUNCHES = 1 << 20, MOST_GRID_LOOPS = 6 };

/* A dimension of the schedule, which the trees inside it see as a parameter. Its span is the widest that it
 * ever has; where a value has no instances, the trees do nothing. */
struct axis {
    isl_id *id;
    struct span span;
};

/* With a tree it is one launch, whose axes are the grid. Otherwise its parts run in turn, for each value of
 * its axis if it has one. */
struct section {
    struct axis axes[MOST_GRID_LOOPS];
    int axis_count;
    isl_ast_node *tree;
    GPtrArray *parts;
    bool has_grid; /* here or inside */
};

struct launches {
    const struct nest *nest;
    isl_union_map *flat;
    struct grid_rule rule;
    const struct section *root;
};

/* What is still to be planned. Its objects belong to the arena. */
struct region {
    isl_union_set *instances;
    isl_union_set *current; /* those at the present values of the axes */
    isl_union_map *dependences;
    int dimension;
};

static struct section *plan_region(const struct launches *l, struct region region);

static isl_union_map *times_in(const struct launches *l, const struct region *region) {
    return isl_union_map_intersect_domain(flat_slice(l->flat, region->dimension, 1), COPY(region->instances));
}

static void add_axis(const struct launches *l, struct region *region, struct section *section,
                     const char *word) {
    struct arena *arena = l->nest->g->arena;
    g_autoptr(isl_union_map) times = times_in(l, region);
    g_autoptr(isl_set) values = isl_set_from_union_set(isl_union_map_range(COPY(times)));
    isl_id *id = KEEP(
        arena, isl_id_alloc(l->nest->ctx, arena_printf(arena, "%s%d", word, region->dimension), section));
    isl_multi_id *name = isl_multi_id_from_id_list(isl_set_get_space(values), isl_id_list_from_id(COPY(id)));
    section->axes[section->axis_count++] = (struct axis){id, span_of(l->nest, values, 0)};
    region->current = KEEP(
        arena, isl_union_set_intersect(COPY(region->current), isl_union_map_bind_range(COPY(times), name)));
}

/* If each statement has one number in this dimension, those numbers in order; else NULL. */
static isl_set *statement_places(const struct launches *l, const struct region *region) {
    g_autoptr(isl_union_map) times = times_in(l, region);
    g_autoptr(isl_map_list) maps = isl_union_map_get_map_list(times);
    g_autoptr(isl_set) places = isl_set_empty(isl_space_set_alloc(l->nest->ctx, 0, 1));
    for (int i = 0; i < isl_map_list_size(maps); i++) {
        g_autoptr(isl_set) own = isl_set_project_out_all_params(isl_map_range(isl_map_list_get_at(maps, i)));
        if (!surely(isl_set_is_singleton(own)))
            return NULL;
        places = isl_set_union(places, COPY(own));
    }
    return COPY(places);
}

static void add_part(struct section *section, struct section *part) {
    g_ptr_array_add(section->parts, part);
    section->has_grid |= part->has_grid;
}

/* Consumes the places. */
static void add_statements(const struct launches *l, const struct region *region, isl_set *places,
                           struct section *section) {
    struct arena *arena = l->nest->g->arena;
    while (isl_set_is_empty(places) == isl_bool_false) {
        g_autoptr(isl_set) first = isl_set_lexmin(COPY(places));
        isl_union_set *own = KEEP(arena, isl_union_map_domain(isl_union_map_intersect_range(
                                             times_in(l, region), isl_union_set_from_set(COPY(first)))));
        add_part(
            section,
            plan_region(l, (struct region){
                               own, KEEP(arena, isl_union_set_intersect(COPY(region->current), COPY(own))),
                               KEEP(arena, pairs_within(region->dependences, own)), region->dimension + 1}));
        places = isl_set_subtract(places, COPY(first));
    }
    isl_set_free(places);
}

static void add_grid(const struct launches *l, struct region *region, struct section *section) {
    for (; region->dimension < flat_width(l->flat) && section->axis_count < MOST_GRID_LOOPS &&
           flat_is_parallel(region->dependences, l->flat, region->dimension);
         region->dimension++) {
        g_autoptr(isl_set) places = statement_places(l, region);
        if (!places)
            add_axis(l, region, section, "item");
    }
    section->has_grid = true;
}

static void add_steps(const struct launches *l, struct region region, struct section *section) {
    g_autoptr(isl_union_map) times = times_in(l, &region);
    add_axis(l, &region, section, "step");
    region.dependences = KEEP(l->nest->g->arena, flat_ties(region.dependences, times));
    region.dimension++;
    add_part(section, plan_region(l, region));
}

/* Loops with no parallel loop inside them stay in the kernel. */
static struct section *plan_region(const struct launches *l, struct region region) {
    struct arena *arena = l->nest->g->arena;
    struct section *section = ARENA_NEW(arena, struct section, 1);
    section->parts = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    if (region.dimension < flat_width(l->flat)) {
        isl_set *places = statement_places(l, &region);
        if (places)
            add_statements(l, &region, places, section);
        else if (flat_is_parallel(region.dependences, l->flat, region.dimension))
            add_grid(l, &region, section);
        else
            add_steps(l, region, section);
    }
    if (section->has_grid && section->parts->len)
        return section->parts->len == 1 && !section->axis_count ? section->parts->pdata[0] : section;
    g_autoptr(isl_union_map) inside =
        isl_union_map_intersect_domain(COPY(l->nest->schedule), COPY(region.current));
    section->axis_count = section->has_grid ? section->axis_count : 0;
    section->tree = tree_of(l->nest, inside);
    return section;
}

struct launches *launches_plan(const struct nest *nest, isl_union_map *flat, struct problem *problem) {
    const struct target *target = nest->g->target;
    struct launches *l = ARENA_NEW(nest->g->arena, struct launches, 1);
    *l = (struct launches){nest, .flat = flat};
    if (!grid_rule_for(target,
                       target->job->request->launch.mode == LAUNCH_NO_LOOP ? GRID_NO_LOOP : GRID_BIG_JUMP,
                       &l->rule, problem))
        return NULL;
    grid_describe(&l->rule, nest->g->info);
    /* Work-items that wrote neighbours in a packed array would race for their byte, so no loop is shared out.
     */
    int dimension = 0;
    FOR_EACH_STATEMENT (s, nest)
        dimension = generated_is_packed(buffer_of(nest, &s->write)) ? flat_width(flat) : dimension;
    l->root = plan_region(l, (struct region){nest->domain, nest->domain, nest->dependences, dimension});
    return nest_sound(nest, problem) ? l : NULL;
}

/* Returns the launches, and raises `items` to the largest grid. */
static double measure(const struct nest *nest, const struct section *section, const uint64_t *sizes,
                      double *items) {
    double extent = 1, each = 0;
    for (int i = 0; i < section->axis_count; i++)
        extent *= nest_value_at(nest, section->axes[i].span.count, sizes);
    if (section->tree) {
        *items = fmax(*items, extent);
        return 1;
    }
    for (guint i = 0; i < section->parts->len; i++)
        each += measure(nest, section->parts->pdata[i], sizes, items);
    return extent * each;
}

bool launches_shape(const struct launches *l, const uint64_t *sizes, struct launch *launch,
                    struct problem *problem) {
    double items = 0;
    nest_renew(l->nest);
    double count = measure(l->nest, l->root, sizes, &items);
    if (count > MOST_LAUNCHES)
        return problem_set(problem, VERDICT_ERROR,
                           "these sizes need %.0f launches; Assay makes at most %d for one input", count,
                           MOST_LAUNCHES);
    if (!nest_sound(l->nest, problem) ||
        !grid_launch(&l->rule, (uint64_t)fmin(items, 0x1p62), launch, problem))
        return false;
    launch->grid[0] = count ? launch->grid[0] : 0;
    launch->repeats = count ? (uint32_t)count - 1 : 0;
    return true;
}

static LLVMValueRef write_launch_count(struct writer *w, const struct section *section);

static LLVMValueRef write_count_of_parts(struct writer *w, const struct section *section) {
    LLVMValueRef count = emit_i64(w->e, 0);
    for (guint i = 0; i < section->parts->len; i++)
        count = emit_binary(w->e, LLVMAdd, count, write_launch_count(w, section->parts->pdata[i]));
    return count;
}

static LLVMValueRef write_extent(struct writer *w, const struct section *section) {
    LLVMValueRef extent = emit_i64(w->e, 1);
    for (int i = 0; i < section->axis_count; i++)
        extent = emit_binary(w->e, LLVMMul, extent, write_function(w, section->axes[i].span.count));
    return extent;
}

static LLVMValueRef write_launch_count(struct writer *w, const struct section *section) {
    if (section->tree)
        return emit_i64(w->e, 1);
    LLVMValueRef extent = write_extent(w, section);
    return emit_binary(w->e, LLVMMul, extent, write_count_of_parts(w, section));
}

/* `place` counts through the values of all axes, the last one fastest. */
static void bind_axes(struct writer *w, const struct section *section, LLVMValueRef place) {
    g_assert(section->axis_count >= 0 && section->axis_count <= MOST_GRID_LOOPS);
    for (int i = section->axis_count - 1; i >= 0; i--) {
        const struct axis *axis = &section->axes[i];
        LLVMValueRef own = place;
        if (i) {
            LLVMValueRef count = write_function(w, axis->span.count);
            own = emit_binary(w->e, LLVMURem, place, count);
            place = emit_binary(w->e, LLVMUDiv, place, count);
        }
        g_hash_table_insert(w->values, axis->id,
                            emit_binary(w->e, LLVMAdd, own, write_function(w, axis->span.first)));
    }
}

/* `turn` is below the section's count of launches. */
static void write_section(struct writer *w, const struct teams *teams, const struct section *section,
                          LLVMValueRef turn) {
    const struct emitter *e = w->e;
    if (section->tree) {
        struct loop items = emit_loop(e, teams->item, write_extent(w, section), teams->items);
        bind_axes(w, section, items.index);
        write_tree(w, section->tree);
        emit_keep_rolled(e, emit_loop_end(e, &items));
        return;
    }
    if (section->axis_count) {
        LLVMValueRef each = write_count_of_parts(w, section);
        bind_axes(w, section, emit_binary(e, LLVMUDiv, turn, each));
        turn = emit_binary(e, LLVMURem, turn, each);
    }
    for (guint i = 0; i < section->parts->len; i++) {
        LLVMValueRef count = write_launch_count(w, section->parts->pdata[i]);
        struct branch own_turn = emit_if(e, emit_compare(e, LLVMIntULT, turn, count));
        write_section(w, teams, section->parts->pdata[i], turn);
        emit_if_end(e, &own_turn);
        turn = emit_binary(e, LLVMSub, turn, count);
    }
}

/* Which launch this is. Each team draws a ticket, and the last of the last launch starts the count again. */
static LLVMValueRef write_turn(const struct teams *teams, LLVMValueRef launches) {
    const struct emitter *e = teams->emitter;
    LLVMValueRef zero = emit_i64(e, 0), one = emit_i64(e, 1);
    LLVMValueRef tickets = emit_global(e, "tickets", zero, GPU_GLOBAL),
                 turn = emit_global(e, "turn", LLVMGetUndef(LLVMTypeOf(zero)), GPU_SHARED);
    struct branch first_thread = emit_if(e, emit_compare(e, LLVMIntEQ, teams->thread, zero));
    LLVMValueRef ticket = LLVMBuildAtomicRMW(e->builder, LLVMAtomicRMWBinOpAdd, tickets, one,
                                             LLVMAtomicOrderingMonotonic, false);
    emit_store(e, emit_binary(e, LLVMUDiv, ticket, teams->count), turn, zero, 0);
    LLVMValueRef drawn = emit_binary(e, LLVMAdd, ticket, one);
    struct branch last =
        emit_if(e, emit_compare(e, LLVMIntEQ, drawn, emit_binary(e, LLVMMul, launches, teams->count)));
    LLVMSetOrdering(emit_store(e, zero, tickets, zero, 0), LLVMAtomicOrderingMonotonic);
    emit_if_end(e, &last);
    emit_if_end(e, &first_thread);
    teams->target->family->dialect->build_barrier(e->builder);
    return emit_load(e, LLVMTypeOf(zero), turn, zero, 0);
}

void launches_write(const struct launches *l, struct writer *w) {
    struct teams teams = teams_begin(w->e, l->nest->g->target, &l->rule);
    write_section(w, &teams, l->root,
                  l->root->tree ? NULL : write_turn(&teams, write_launch_count(w, l->root)));
}

static void print_section(const struct nest *nest, const struct section *section, int indent, GString *text) {
    g_autoptr(isl_ast_build) build = isl_ast_build_from_context(isl_set_universe(COPY(nest->params)));
    if (section->tree)
        g_string_append_printf(text, "%*s// one launch, %s\n", indent, "",
                               section->axis_count ? "with these loops as its grid" : "of one work-item");
    for (int i = 0; i < section->axis_count; i++, indent += 2) {
        const struct axis *axis = &section->axes[i];
        const char *name = isl_id_get_name(axis->id);
        g_autofree char *first =
            expression_take_text(isl_ast_build_expr_from_pw_aff(build, COPY(axis->span.first)));
        g_autofree char *end = expression_take_text(isl_ast_build_expr_from_pw_aff(
            build, isl_pw_aff_coalesce(isl_pw_aff_add(COPY(axis->span.first), COPY(axis->span.count)))));
        g_string_append_printf(text, "%*sfor (long %s = %s; %s < %s; %s += 1) {\n", indent, "", name, first,
                               name, end, name);
    }
    if (section->tree)
        print_tree(nest, section->tree, indent, text);
    for (guint i = 0; !section->tree && i < section->parts->len; i++)
        print_section(nest, section->parts->pdata[i], indent, text);
    for (int i = 0; i < section->axis_count; i++)
        g_string_append_printf(text, "%*s}\n", indent -= 2, "");
}

void launches_print(const struct launches *l, GString *text) {
    print_section(l->nest, l->root, 0, text);
}
