/* A DAG as IR, one slot of the result at a time. A rotation moves no data: it changes which slot is read. */
#include "worker/front/rotate/slots.h"
#include "worker/lower/elements.h"
#include "worker/lower/teams.h"
#include "worker/target/gpu/gpu.h"

/* A stored vector reads only the first one and the one before it, so the first keeps row 0 of the scratch
 * memory and the others take turns in rows 1 and 2. */
enum { SCRATCH_ROWS = 3, TOTALS_ROW = 1, MOST_LDS_BYTES = 32 << 10 };

struct writer {
    const struct generated *g;
    const struct emitter *e;
    const struct rotate_spec *spec;
    const struct rotate_plan *plan;
    struct teams teams;
    LLVMValueRef scratch;
    LLVMValueRef *rows;  /* by id: the row of a vector that has been stored */
    LLVMValueRef *lists; /* by id: the global of a lookup */
    LLVMValueRef indices[DAG_MOST_LOOPS], carried_row;
    LLVMValueRef lead;       /* of the stretches of the sum that is being written */
    struct stretch *stretch; /* while it is set, inputs are located and not read */
};

static LLVMValueRef index_of(struct writer *w, dag_ref node);
static LLVMValueRef value_at(struct writer *w, dag_ref node, LLVMValueRef slot);

static LLVMValueRef look_up(struct writer *w, dag_ref node) {
    LLVMTypeRef type = emit_int_type(w->e, 32, 0);
    if (!w->lists[node->id]) {
        LLVMValueRef *entries = ARENA_NEW(w->g->arena, LLVMValueRef, node->number);
        for (int64_t i = 0; i < node->number; i++)
            entries[i] = LLVMConstInt(type, node->list[i], true);
        w->lists[node->id] = emit_global(w->e, "steps", LLVMConstArray2(type, entries, node->number),
                                         w->g->on_grid ? GPU_GLOBAL : 0);
        LLVMSetGlobalConstant(w->lists[node->id], true);
    }
    LLVMValueRef entry = emit_load(w->e, type, w->lists[node->id], index_of(w, node->in[0]), 0);
    return LLVMBuildSExt(w->e->builder, entry, emit_int_type(w->e, 64, 0), "");
}

static LLVMValueRef modulo(const struct emitter *e, LLVMValueRef value, uint64_t modulus) {
    if (is_power_of_two(modulus))
        return emit_with(e, LLVMAnd, value, modulus - 1);
    LLVMValueRef rest = emit_with(e, LLVMSRem, value, modulus);
    return EMIT_CALL(e, "umin", rest, emit_with(e, LLVMAdd, rest, modulus));
}

static LLVMValueRef index_of(struct writer *w, dag_ref node) {
    LLVMOpcode opcode = node->kind == DAG_PLUS ? LLVMAdd : node->kind == DAG_TIMES ? LLVMMul : LLVMAShr;
    if (node->kind == DAG_NUMBER)
        return emit_i64(w->e, node->number);
    if (node->kind == DAG_VARIABLE)
        return w->indices[node->number];
    if (node->kind == DAG_LOOKUP)
        return look_up(w, node);
    LLVMValueRef a = index_of(w, node->in[0]);
    return node->kind == DAG_MODULO ? modulo(w->e, a, node->in[1]->number)
                                    : emit_binary(w->e, opcode, a, index_of(w, node->in[1]));
}

/* Of the sum of two slots. */
static LLVMValueRef wrap(const struct writer *w, LLVMValueRef sum) {
    uint64_t slots = w->spec->slots;
    return is_power_of_two(slots) ? modulo(w->e, sum, slots)
                                  : EMIT_CALL(w->e, "umin", sum, emit_with(w->e, LLVMSub, sum, slots));
}

/* The name marks the shifts that need a key, for whoever reads or traces the IR. */
static LLVMValueRef rotated_slot(struct writer *w, dag_ref node, LLVMValueRef slot) {
    return wrap(w,
                LLVMBuildAdd(w->e->builder, slot, index_of(w, node->in[1]), node->secret ? "rotation" : ""));
}

/* In scratch memory a word takes a power of two of bytes. */
static struct scalar_type cell_type(const struct writer *w) {
    struct scalar_type type = slots_word(w->spec);
    type.bits = 1U << g_bit_storage(MAX(type.bits, 8) - 1);
    return type;
}

static LLVMValueRef resize(const struct writer *w, LLVMValueRef value, struct scalar_type type) {
    return scalar_is_float(type) ? value : emit_resize(w->e, value, type.bits);
}

/* A row's first vector is repeated after its end, so that a vector may start at any slot. */
static uint64_t row_length(const struct writer *w) {
    return w->spec->slots + w->plan->slot_lanes;
}

static LLVMValueRef cell_index(const struct writer *w, LLVMValueRef row, LLVMValueRef slot) {
    return emit_binary(w->e, LLVMAdd, emit_with(w->e, LLVMMul, row, row_length(w)), slot);
}

static LLVMValueRef load_cells(const struct writer *w, LLVMValueRef row, LLVMValueRef slot) {
    LLVMTypeRef type = emit_type(w->e, cell_type(w), w->plan->slot_lanes);
    return resize(w, emit_load(w->e, type, w->scratch, cell_index(w, row, slot), 0), slots_word(w->spec));
}

static void store_cells(const struct writer *w, LLVMValueRef row, LLVMValueRef slot, LLVMValueRef value) {
    emit_store(w->e, resize(w, value, cell_type(w)), w->scratch, cell_index(w, row, slot), 0);
}

/* Shares out the slots. A last vector that would pass the end overlaps the one before it instead. */
static struct loop sweep_slots(const struct writer *w, LLVMValueRef *slot) {
    unsigned lanes = MAX(w->plan->slot_lanes, 1);
    uint64_t slots = w->spec->slots;
    struct loop loop = emit_loop(w->e, w->teams.item, emit_i64(w->e, slots),
                                 emit_with(w->e, LLVMMul, w->teams.items, lanes));
    *slot = slots % lanes ? EMIT_CALL(w->e, "umin", loop.index, emit_i64(w->e, slots - lanes)) : loop.index;
    return loop;
}

static struct loop open_loop(struct writer *w, dag_ref node) {
    LLVMValueRef first = index_of(w, node->in[1]);
    struct loop loop = emit_loop(w->e, first, index_of(w, node->in[2]), emit_i64(w->e, 1));
    w->indices[node->number] = loop.index;
    return loop;
}

static void close_loop(const struct writer *w, const struct loop *loop) {
    emit_keep_rolled(w->e, emit_loop_end(w->e, loop));
}

static LLVMValueRef add_terms(struct writer *w, dag_ref node, LLVMValueRef slot, LLVMValueRef total);

/* One turn takes as many of a loop's products as a machine vector holds. */
static LLVMValueRef add_stretch(struct writer *w, dag_ref sum, struct loop *loop, LLVMValueRef slot,
                                LLVMValueRef total) {
    struct stretch stretch = {emit_binary(w->e, LLVMSub, index_of(w, sum->in[2]), loop->index),
                              .lead = w->lead};
    w->stretch = &stretch;
    value_at(w, sum->in[0]->in[0], slot);
    value_at(w, sum->in[0]->in[1], slot);
    w->stretch = NULL;
    total = stretch_add(w->g, &stretch, total);
    loop->step = stretch.length;
    return total;
}

static LLVMValueRef add_loop(struct writer *w, dag_ref sum, LLVMValueRef slot, LLVMValueRef before) {
    const struct emitter *e = w->e;
    struct loop loop = open_loop(w, sum);
    LLVMValueRef total = emit_carry(e, &loop, before);
    LLVMValueRef next = w->plan->product_lanes && sum->in[0]->kind == DAG_PRODUCT
                            ? add_stretch(w, sum, &loop, slot, total)
                            : add_terms(w, sum->in[0], slot, total);
    emit_carry_on(e, total, next);
    close_loop(w, &loop);
    return total;
}

/* Adds a product to the totals of all slots, having been rotated by `shift`. The totals lie vector after
 * vector, so that a last vector which overlaps has its own. */
static void add_everywhere(struct writer *w, dag_ref product, LLVMValueRef shift) {
    LLVMValueRef slot = NULL, row = emit_i64(w->e, TOTALS_ROW);
    struct loop loop = sweep_slots(w, &slot);
    LLVMValueRef term = value_at(w, product, wrap(w, emit_binary(w->e, LLVMAdd, slot, shift)));
    store_cells(w, row, loop.index,
                slots_apply(w->g, w->spec->combine, load_cells(w, row, loop.index), term));
    close_loop(w, &loop);
}

/* One running total goes through a whole sum of products, its giant steps included. */
static LLVMValueRef add_terms(struct writer *w, dag_ref node, LLVMValueRef slot, LLVMValueRef total) {
    switch (node->kind) {
    case DAG_SUM:
        return add_loop(w, node, slot, total);
    case DAG_ADD:
        return add_terms(w, node->in[1], slot, add_terms(w, node->in[0], slot, total));
    case DAG_ROTATE:
        return add_terms(w, node->in[0], rotated_slot(w, node, slot), total);
    default:
        if (!w->plan->streams)
            return slots_apply(w->g, w->spec->combine, total, value_at(w, node, slot));
        add_everywhere(w, node, slot);
        return total;
    }
}

static LLVMValueRef zeros(const struct writer *w, unsigned lanes) {
    return LLVMConstNull(emit_type(w->e, slots_word(w->spec), lanes));
}

static LLVMValueRef sum_at(struct writer *w, dag_ref node, LLVMValueRef slot) {
    unsigned lanes = w->plan->product_lanes;
    w->lead = lanes ? stretch_lead(w->g, slot) : NULL;
    LLVMValueRef total = add_terms(w, node, slot, zeros(w, MAX(lanes, w->plan->slot_lanes)));
    if (!lanes)
        return total;
    while (lanes /= 2) {
        LLVMValueRef low = emit_slice(w->e, total, 0, lanes, NULL);
        total = slots_apply(w->g, w->spec->combine, low, emit_slice(w->e, total, lanes, lanes, NULL));
    }
    return LLVMBuildExtractElement(w->e->builder, total, emit_i64(w->e, 0), "");
}

static LLVMValueRef input_at(struct writer *w, dag_ref node, LLVMValueRef slot) {
    LLVMValueRef step = node->in[0] ? index_of(w, node->in[0]) : NULL;
    if (!w->stretch)
        return slots_read(w->g, (int)node->number, step, slot);
    stretch_locate(w->g, w->stretch, (int)node->number, step, slot);
    return NULL;
}

static LLVMValueRef choice_at(struct writer *w, dag_ref node, LLVMValueRef slot) {
    struct branch branch =
        emit_if(w->e, emit_compare(w->e, LLVMIntNE, index_of(w, node->in[0]), emit_i64(w->e, 0)));
    LLVMValueRef if_so = value_at(w, node->in[1], slot);
    emit_else(w->e, &branch);
    LLVMValueRef if_not = value_at(w, node->in[2], slot);
    emit_if_end(w->e, &branch);
    return emit_merge(w->e, &branch, if_so, if_not);
}

static LLVMValueRef value_at(struct writer *w, dag_ref node, LLVMValueRef slot) {
    dag_ref a = node->in[0], b = node->in[1];
    if (w->rows[node->id])
        return load_cells(w, w->rows[node->id], slot);
    switch (node->kind) {
    case DAG_ZERO:
        return zeros(w, w->plan->slot_lanes);
    case DAG_CIPHERTEXT:
    case DAG_PLAINTEXT:
        return input_at(w, node, slot);
    case DAG_CARRIED:
        return load_cells(w, w->carried_row, slot);
    case DAG_ROTATE:
        return value_at(w, a, rotated_slot(w, node, slot));
    case DAG_PICK:
        w->indices[a->number] = index_of(w, b);
        return value_at(w, a->in[0], slot);
    case DAG_IF:
        return choice_at(w, node, slot);
    case DAG_ADD:
    case DAG_SUM:
        return sum_at(w, node, slot);
    default: {
        LLVMValueRef left = value_at(w, a, slot);
        return slots_apply(w->g, node->kind == DAG_PRODUCT ? w->spec->multiply : w->spec->combine, left,
                           value_at(w, b, slot));
    }
    }
}

static void store_vector(struct writer *w, dag_ref node, LLVMValueRef row) {
    LLVMValueRef slot = NULL;
    struct loop loop = sweep_slots(w, &slot);
    store_cells(w, row, slot, value_at(w, node, slot));
    close_loop(w, &loop);
    if (w->plan->slot_lanes)
        store_cells(w, row, emit_i64(w->e, w->spec->slots), load_cells(w, row, emit_i64(w->e, 0)));
    if (w->g->on_grid)
        w->g->target->family->dialect->build_barrier(w->e->builder);
}

/* Returns the row that the last turn wrote. */
static LLVMValueRef store_turns(struct writer *w, dag_ref repeat) {
    store_vector(w, repeat->in[3], emit_i64(w->e, 1));
    struct loop loop = open_loop(w, repeat);
    w->carried_row = emit_carry(w->e, &loop, emit_i64(w->e, 1));
    LLVMValueRef other_row = emit_with(w->e, LLVMXor, w->carried_row, 1 ^ 2);
    store_vector(w, repeat->in[0], other_row);
    emit_carry_on(w->e, w->carried_row, other_row);
    close_loop(w, &loop);
    return w->carried_row;
}

static LLVMValueRef make_scratch(const struct writer *w) {
    uint64_t cells = row_length(w) * (w->plan->root->kind == DAG_REPEAT
                                          ? SCRATCH_ROWS
                                          : MIN(w->plan->stored_count + w->plan->streams, SCRATCH_ROWS));
    LLVMTypeRef type = LLVMArrayType2(emit_type(w->e, cell_type(w), 0), cells);
    if (!w->g->on_grid) {
        LLVMValueRef local = emit_local(w->e, type);
        LLVMSetAlignment(local, CACHE_LINE);
        return local;
    }
    return cells * cell_type(w).bits / 8 <= MOST_LDS_BYTES
               ? emit_global(w->e, "scratch", LLVMGetUndef(type), GPU_SHARED)
               : emit_global(w->e, "scratch", LLVMConstNull(type), GPU_GLOBAL);
}

static void store_vectors(struct writer *w) {
    w->scratch = make_scratch(w);
    for (uint32_t id = 0, row = 0; id <= w->plan->root->id; id++) {
        dag_ref node = w->plan->dag->nodes->pdata[id];
        if (node->kind == DAG_REPEAT && w->plan->stored[id]) {
            w->rows[id] = store_turns(w, node);
        } else if (w->plan->stored[id]) {
            store_vector(w, node, emit_i64(w->e, row));
            w->rows[id] = emit_i64(w->e, row);
            row = row == 1 ? 2 : 1;
        }
    }
}

static void stream_products(struct writer *w) {
    LLVMValueRef slot = NULL, zero = emit_i64(w->e, 0);
    struct loop loop = sweep_slots(w, &slot);
    store_cells(w, emit_i64(w->e, TOTALS_ROW), loop.index, zeros(w, w->plan->slot_lanes));
    close_loop(w, &loop);
    add_terms(w, w->plan->root, zero, zero);
    w->rows[w->plan->root->id] = emit_i64(w->e, TOTALS_ROW);
}

static LLVMValueRef output_at(const void *context, LLVMValueRef index) {
    struct writer w = *(const struct writer *)context;
    return resize(&w, value_at(&w, w.plan->root, slots_of_output(w.g, index)), w.spec->type);
}

static void write_output(const struct writer *w) {
    const struct emitter *e = w->e;
    const struct generated_parameter *out = rotate_output(w->g);
    struct loop loop;
    if (w->plan->slot_lanes) {
        LLVMValueRef slot = NULL;
        loop = sweep_slots(w, &slot);
        emit_store(e, output_at(w, w->plan->streams ? loop.index : slot), out->value, slot, 1);
    } else {
        unsigned group = elements_per_group(out->type);
        LLVMValueRef count = emit_i64(e, rotate_output_count(w->spec)),
                     first = emit_with(e, LLVMMul, w->teams.item, group);
        loop = emit_loop(e, first, count, emit_with(e, LLVMMul, w->teams.items, group));
        elements_store_group(e, out->type, out->value, out->align, loop.index, count, output_at, w);
    }
    close_loop(w, &loop);
}

bool rotate_tuned(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    const struct rotate_plan *plan = g->state;
    struct writer w = {g,
                       &g->emitter,
                       g->details,
                       plan,
                       teams_begin(&g->emitter, g->target, g->on_grid ? &plan->rule : NULL),
                       .rows = ARENA_NEW(g->arena, LLVMValueRef, plan->root->id + 1),
                       .lists = ARENA_NEW(g->arena, LLVMValueRef, plan->root->id + 1)};
    if (plan->stored_count)
        store_vectors(&w);
    if (plan->streams)
        stream_products(&w);
    write_output(&w);
    return true;
}
