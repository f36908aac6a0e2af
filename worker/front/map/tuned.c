/* Fast maps and reductions: whole vectors first, then single elements. Neighbouring work-items take
 * neighbouring vectors, and a CPU is a grid of one. */
#include "worker/front/expression.h"
#include "worker/front/map/map.h"
#include "worker/ir.h"
#include "worker/lower/elements.h"
#include "worker/lower/teams.h"

enum {
    /* A reduction has few work-items, so each needs this many bytes under way to keep a GPU's memory busy. */
    BYTES_UNDER_WAY = 256,
    MOST_UNROLLED = 16,
    MOST_GPU_ACCUMULATOR_BITS = 128,
    LONG_VECTOR = 64, /* on a CPU, what is left after vectors this long goes through shorter ones */
};

struct sweep {
    struct combiner combiner;
    const struct generated *g;
    const struct emitter *e;
    const struct map_spec *map;
    const struct map_plan *plan;
    struct teams teams;
    LLVMValueRef n, done; /* elements in all, and those that earlier loops took */
    LLVMValueRef total;   /* of a reduction, so far */
};

static LLVMValueRef combine(const struct combiner *combiner, LLVMValueRef a, LLVMValueRef b) {
    const struct sweep *s = (const struct sweep *)combiner;
    return emit_operation(s->e, s->map->combine, (LLVMValueRef[]){a, b}, NULL);
}

static struct sweep sweep_begin(const struct generated *g) {
    const struct map_plan *plan = g->state;
    return (struct sweep){{combine, NULL},
                          g,
                          &g->emitter,
                          g->details,
                          plan,
                          teams_begin(&g->emitter, g->target, g->on_grid ? &plan->rule : NULL),
                          generated_parameter(g, 0)->value,
                          emit_i64(&g->emitter, 0),
                          NULL};
}

/* The place of a buffer's `index`th vector. */
static LLVMValueRef vector_place(const struct emitter *e, const struct generated_parameter *buffer,
                                 unsigned lanes, LLVMValueRef index, unsigned *align) {
    unsigned bytes = lanes * buffer->type.bits / 8;
    *align = MIN(buffer->align, bytes);
    return emit_offset(e, buffer->value, emit_with(e, LLVMMul, index, bytes));
}

static LLVMValueRef body_of_vector(const struct sweep *s, unsigned lanes, LLVMValueRef index) {
    const struct emitter *e = s->e;
    LLVMValueRef inputs[MAP_MOST_INPUTS];
    for (int i = 0; i < s->map->input_count; i++) {
        const struct generated_parameter *input = map_input(s->g, i);
        unsigned align = 0;
        LLVMValueRef place = vector_place(e, input, lanes, index, &align);
        inputs[i] = emit_defined(e, LLVMBuildLoad2(e->builder, emit_type(e, input->type, lanes), place, ""));
        LLVMSetAlignment(inputs[i], align);
    }
    return emit_expression(e, &s->map->body, inputs, lanes);
}

static LLVMValueRef body_of_element(const void *context, LLVMValueRef index) {
    const struct sweep *s = context;
    LLVMValueRef inputs[MAP_MOST_INPUTS];
    for (int i = 0; i < s->map->input_count; i++) {
        const struct generated_parameter *input = map_input(s->g, i);
        inputs[i] = element_load(s->e, input->type, input->value, index, input->align);
    }
    return emit_expression(s->e, &s->map->body, inputs, 0);
}

/* Shares out what is left in steps of `size` elements, up to step number `end`. */
static struct loop share_out(struct sweep *s, unsigned size, LLVMValueRef end) {
    const struct emitter *e = s->e;
    LLVMValueRef first = emit_binary(e, LLVMAdd, emit_with(e, LLVMUDiv, s->done, size), s->teams.item);
    s->done = emit_with(e, LLVMMul, end, size);
    return emit_loop(e, first, end, s->teams.items);
}

static unsigned shorter_lanes(const struct sweep *s, unsigned lanes) {
    return !s->g->on_grid && lanes >= LONG_VECTOR && lanes == s->plan->lanes ? lanes / 8 : 0;
}

static void map_vectors(struct sweep *s, unsigned lanes) {
    const struct emitter *e = s->e;
    struct loop loop = share_out(s, lanes, emit_with(e, LLVMUDiv, s->n, lanes));
    unsigned align = 0;
    LLVMValueRef body = body_of_vector(s, lanes, loop.index);
    LLVMValueRef store =
        LLVMBuildStore(e->builder, body, vector_place(e, map_output(s->g), lanes, loop.index, &align));
    LLVMSetAlignment(store, align);
    emit_keep_rolled(e, emit_loop_end(e, &loop));
}

static void map_group(const struct sweep *s, LLVMValueRef index) {
    const struct generated_parameter *out = map_output(s->g);
    elements_store_group(s->e, out->type, out->value, out->align,
                         emit_with(s->e, LLVMMul, index, elements_per_group(out->type)), s->n,
                         body_of_element, s);
}

bool map_tuned(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    struct sweep s = sweep_begin(g);
    unsigned size = elements_per_group(map_output(g)->type);
    LLVMValueRef groups = emit_divide_up(s.e, s.n, size);
    if (g->on_grid && s.plan->rule.form == GRID_NO_LOOP) {
        struct branch inside = emit_if(s.e, emit_compare(s.e, LLVMIntSLT, s.teams.item, groups));
        map_group(&s, s.teams.item);
        emit_if_end(s.e, &inside);
        return true;
    }
    for (unsigned lanes = s.plan->lanes; lanes; lanes = shorter_lanes(&s, lanes))
        map_vectors(&s, lanes);
    struct loop loop = share_out(&s, size, groups);
    map_group(&s, loop.index);
    emit_keep_rolled(s.e, emit_loop_end(s.e, &loop));
    return true;
}

/* A vector's lanes combined; a scalar as it is. */
static LLVMValueRef fold(const struct sweep *s, LLVMValueRef value) {
    unsigned lanes = emit_lanes_of(LLVMTypeOf(value));
    if (!lanes)
        return value;
    if (s->map->combine->takes == TAKES_INTEGERS)
        return EMIT_CALL(s->e, arena_printf(s->g->arena, "vector.reduce.%s", s->map->combine->name), value);
    while (lanes /= 2) {
        LLVMValueRef low = emit_slice(s->e, value, 0, lanes, NULL);
        value = combine(&s->combiner, low, emit_slice(s->e, value, lanes, lanes, NULL));
    }
    return LLVMBuildExtractElement(s->e->builder, value, emit_i64(s->e, 0), "");
}

/* The rest of a loop each of whose turns takes `count` vectors, `apart` from each other. */
static void reduce_vectors(struct sweep *s, struct loop loop, unsigned lanes, unsigned count,
                           LLVMValueRef apart) {
    const struct emitter *e = s->e;
    bool folds_each = s->g->on_grid && lanes * map_output(s->g)->type.bits > MOST_GPU_ACCUMULATOR_BITS;
    LLVMValueRef carried = emit_carry(e, &loop, emit_splat(e, s->combiner.identity, folds_each ? 0 : lanes));
    LLVMValueRef next = carried;
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef body =
            body_of_vector(s, lanes, emit_binary(e, LLVMAdd, loop.index, emit_with(e, LLVMMul, apart, i)));
        next = combine(&s->combiner, next, folds_each ? fold(s, body) : body);
    }
    emit_carry_on(e, carried, next);
    emit_keep_rolled(e, emit_loop_end(e, &loop));
    s->total = combine(&s->combiner, s->total, fold(s, carried));
}

/* A team takes a tile at a time, in which each of its threads has several vectors. */
static void reduce_tiles(struct sweep *s, unsigned lanes) {
    const struct emitter *e = s->e;
    unsigned bytes = 0;
    for (int i = 0; i < s->map->input_count; i++)
        bytes += lanes * map_input(s->g, i)->type.bits / 8;
    unsigned count = MIN(BYTES_UNDER_WAY / MAX(bytes, 1), MOST_UNROLLED);
    if (count < 2)
        return;
    LLVMValueRef tile = emit_with(e, LLVMMul, s->teams.threads, count);
    LLVMValueRef tiles = emit_binary(e, LLVMUDiv, emit_with(e, LLVMUDiv, s->n, lanes), tile);
    LLVMValueRef first =
        emit_binary(e, LLVMAdd, emit_binary(e, LLVMMul, s->teams.team, tile), s->teams.thread);
    LLVMValueRef end = emit_binary(e, LLVMMul, tiles, tile);
    s->done = emit_with(e, LLVMMul, end, lanes);
    reduce_vectors(s, emit_loop(e, first, end, emit_with(e, LLVMMul, s->teams.items, count)), lanes, count,
                   s->teams.threads);
}

static LLVMValueRef the_total(const void *context, G_GNUC_UNUSED LLVMValueRef index) {
    return ((const struct reduction *)context)->total;
}

bool reduce_tuned(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    struct sweep s = sweep_begin(g);
    const struct emitter *e = s.e;
    const struct generated_parameter *out = map_output(g);
    s.total = s.combiner.identity = map_identity(g);
    if (g->on_grid && s.plan->lanes)
        reduce_tiles(&s, s.plan->lanes);
    for (unsigned lanes = s.plan->lanes; lanes; lanes = shorter_lanes(&s, lanes))
        reduce_vectors(&s, share_out(&s, lanes, emit_with(e, LLVMUDiv, s.n, lanes)), lanes, 1,
                       emit_i64(e, 0));
    struct loop loop = share_out(&s, 1, s.n);
    LLVMValueRef total = emit_carry(e, &loop, s.total);
    emit_carry_on(e, total, combine(&s.combiner, total, body_of_element(&s, loop.index)));
    emit_keep_rolled(e, emit_loop_end(e, &loop));
    struct reduction reduction = teams_reduce(&s.teams, &s.combiner, total);
    elements_store_group(e, out->type, out->value, out->align, emit_i64(e, 0), emit_i64(e, 1), the_total,
                         &reduction);
    teams_reduce_end(&s.teams, &reduction);
    return true;
}
