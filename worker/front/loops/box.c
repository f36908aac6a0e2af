/* The IR of a box. Past its last row, or last scalar column, a tile repeats that one; vectors are masked. So
 * one copy of the tile serves for every edge. */
#include "worker/front/loops/box.h"

#include "worker/front/expression.h"
#include "worker/ir.h"

#include <string.h>

struct painter {
    const struct writer *w;
    const struct emitter *e;
    const struct box *box;
    const struct statement *s;
    LLVMValueRef first[NEST_MOST_DEPTH], end[NEST_MOST_DEPTH];
    LLVMValueRef at[NEST_MOST_DEPTH];     /* the tile's corner */
    LLVMValueRef masks[BOX_MOST_COLUMNS]; /* NULL for a whole vector */
    LLVMValueRef panels[LOOPS_MOST_READS];
    LLVMValueRef tile[BOX_MOST_ROWS][BOX_MOST_COLUMNS];
};

static LLVMValueRef plus(const struct painter *p, LLVMValueRef value, int number) {
    return number ? LLVMBuildNSWAdd(p->e->builder, value, emit_i64(p->e, number), "") : value;
}

static LLVMValueRef minus(const struct painter *p, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildNSWSub(p->e->builder, a, b, "");
}

static struct loop begin(struct painter *p, int index, int step) {
    struct loop loop = emit_loop(p->e, p->first[index], p->end[index], emit_i64(p->e, step));
    p->at[index] = loop.index;
    return loop;
}

static void finish(const struct painter *p, const struct loop *loop) {
    emit_keep_rolled(p->e, emit_loop_end(p->e, loop));
}

static LLVMValueRef clamped(const struct painter *p, int index, int distance) {
    return distance ? EMIT_CALL(p->e, "smin", plus(p, p->at[index], distance), plus(p, p->end[index], -1))
                    : p->at[index];
}

/* The instance at a place in the tile; for vectors, at the start of that row. */
static void locate(const struct painter *p, int row, int column, LLVMValueRef *indices) {
    memcpy(indices, p->at, sizeof p->at);
    if (row)
        indices[p->box->row] = clamped(p, p->box->row, row);
    if (column && !p->box->lanes)
        indices[p->box->column] = clamped(p, p->box->column, column);
}

/* Keeps the lanes before `end`. */
static void set_masks(struct painter *p, LLVMValueRef end) {
    const struct box *box = p->box;
    LLVMValueRef left =
        EMIT_CALL(p->e, "smin", minus(p, end, p->at[box->column]), emit_i64(p->e, box_width(box)));
    left = emit_splat(p->e, emit_resize(p->e, left, 32), box->lanes);
    g_autofree LLVMValueRef *numbers = g_new(LLVMValueRef, box->lanes);
    for (int column = 0; column < box->columns; column++) {
        for (unsigned lane = 0; lane < box->lanes; lane++)
            numbers[lane] = emit_constant(emit_int_type(p->e, 32, 0), column * box->lanes + lane);
        p->masks[column] = emit_compare(p->e, LLVMIntSLT, LLVMConstVector(numbers, box->lanes), left);
    }
}

/* Loads a vector, or stores `value`. The address may be past the array if no lane is kept. */
static LLVMValueRef access_vector(const struct painter *p, const struct reference *reference,
                                  const LLVMValueRef *indices, int column, LLVMValueRef value) {
    const struct emitter *e = p->e;
    const struct generated_parameter *buffer = buffer_of(p->w->nest, reference);
    LLVMTypeRef type = emit_type(e, buffer->type, p->box->lanes);
    LLVMValueRef offset = write_offset(p->w, reference, indices), mask = p->masks[column],
                 number = emit_i64(e, column);
    unsigned align = emit_alignment(buffer->type, buffer->align);
    if (!mask)
        return value ? emit_store(e, value, buffer->value, offset, align)
                     : emit_load(e, type, buffer->value, offset, align);
    LLVMValueRef row = LLVMBuildGEP2(e->builder, emit_element_of(type), buffer->value, &offset, 1, "");
    return emit_masked(e, type, LLVMBuildGEP2(e->builder, type, row, &number, 1, ""), align, mask, value);
}

static bool varies(const struct reference *reference, int index) {
    return index != NO_INDEX && stride_of(reference, index);
}

static LLVMValueRef load(const struct painter *p, const struct reference *reference, int row, int column) {
    LLVMValueRef indices[NEST_MOST_DEPTH];
    locate(p, row, column, indices);
    if (p->box->lanes && varies(reference, p->box->column))
        return access_vector(p, reference, indices, column, NULL);
    return emit_splat(p->e, write_load(p->w, reference, indices), p->box->lanes);
}

/* A convolution's tile goes along too many rows at once for the processor's own prefetching. */
static void prefetch(const struct painter *p, const struct reference *reference, int row) {
    enum { STRIPS_AHEAD = 2 };
    const struct generated_parameter *buffer = buffer_of(p->w->nest, reference);
    int each = (int)buffer->type.bits / 8, width = box_width(p->box) * each;
    LLVMValueRef indices[NEST_MOST_DEPTH];
    locate(p, row, 0, indices);
    LLVMValueRef start = emit_with(p->e, LLVMMul, write_offset(p->w, reference, indices), each);
    for (int bytes = 0; bytes < width; bytes += CACHE_LINE)
        emit_prefetch(p->e, buffer->value, plus(p, start, STRIPS_AHEAD * width + bytes));
}

/* A panel has one row of the tile's width for each update of the chunk. */
static LLVMValueRef panel_offset(const struct painter *p, int column) {
    int update = p->box->update;
    g_assert(update >= 0);
    LLVMValueRef row = LLVMBuildNSWMul(p->e->builder, minus(p, p->at[update], p->first[update]),
                                       emit_i64(p->e, box_width(p->box)), "");
    return plus(p, row, column * (int)p->box->lanes);
}

static LLVMValueRef read_input(const struct painter *p, int read, int row, int column) {
    const struct reference *reference = &p->s->reads[read];
    if (!p->panels[read])
        return load(p, reference, row, column);
    return emit_load(p->e, emit_type(p->e, buffer_of(p->w->nest, reference)->type, p->box->lanes),
                     p->panels[read], panel_offset(p, column), 0);
}

typedef LLVMValueRef tile_inputs[BOX_MOST_COLUMNS][LOOPS_MOST_READS];

/* `inputs` has the sliding reads, and what the row above read. */
static void update_row(struct painter *p, int row, tile_inputs inputs) {
    const struct box *box = p->box;
    for (int column = 0; column < box->columns; column++) {
        for (int i = 0; i < p->s->spec->read_count; i++) {
            const struct reference *reference = &p->s->reads[i];
            if (box->update != NO_INDEX && reads_own_element(p->s, i))
                inputs[column][i] = p->tile[row][column];
            else if (column && !varies(reference, box->column))
                inputs[column][i] = inputs[0][i];
            else if (box->sliding ? !(box->sliding >> i & 1) : !row || varies(reference, box->row))
                inputs[column][i] = read_input(p, i, row, column);
        }
        p->tile[row][column] = emit_expression(p->e, &p->s->spec->body, inputs[column], box->lanes);
        /* As its store would, were it not kept in a register. */
        if (generated_is_packed(buffer_of(p->w->nest, &p->s->write)))
            p->tile[row][column] = LLVMBuildFreeze(p->e->builder, p->tile[row][column], "");
    }
}

static void update_lagging_row(struct painter *p, int row, tile_inputs inputs) {
    int lag = p->box->lag;
    LLVMValueRef leading = p->at[lag], before[BOX_MOST_COLUMNS];
    memcpy(before, p->tile[row], sizeof before);
    p->at[lag] = plus(p, leading, -row);
    struct branch under_way =
        emit_if(p->e, emit_compare(p->e, LLVMIntULT, minus(p, p->at[lag], p->first[lag]),
                                   minus(p, p->end[lag], p->first[lag])));
    update_row(p, row, inputs);
    emit_if_end(p->e, &under_way);
    for (int column = 0; column < p->box->columns; column++)
        p->tile[row][column] = emit_merge(p->e, &under_way, p->tile[row][column], before[column]);
    p->at[lag] = leading;
}

static void update_tile(struct painter *p) {
    const struct box *box = p->box;
    tile_inputs inputs = {0};
    for (int i = 0; i < p->s->spec->read_count; i++)
        for (int column = 0; box->sliding >> i & 1 && column < box->columns; column++)
            inputs[column][i] = read_input(p, i, 0, column);
    for (int row = 0; row < box->rows; row++)
        (box->sliding ? update_lagging_row : update_row)(p, row, inputs);
}

/* The loop that lags goes on until the last real row is done. */
static struct loop begin_updates(struct painter *p, int index) {
    const struct box *box = p->box;
    LLVMValueRef end = p->end[index];
    if (index == box->lag)
        end = emit_binary(p->e, LLVMAdd, end, minus(p, clamped(p, box->row, box->rows - 1), p->at[box->row]));
    struct loop loop = emit_loop(p->e, p->first[index], end, emit_i64(p->e, 1));
    p->at[index] = loop.index;
    return loop;
}

/* From the last row up, so that a real row is stored after the spare ones that repeat its place. */
#define FOR_EACH_PLACE(p)                               \
    for (int row = (p)->box->rows - 1; row >= 0; row--) \
        for (int column = 0; column < (p)->box->columns; column++)

/* The loops over updates, from this index on. They carry the tile. */
static void run_updates(struct painter *p, int index) {
    while (index < p->s->depth && p->box->roles[index] != INDEX_UPDATE)
        index++;
    if (index == p->s->depth) {
        update_tile(p);
        return;
    }
    LLVMValueRef carried[BOX_MOST_ROWS][BOX_MOST_COLUMNS] = {0};
    struct loop loop = begin_updates(p, index);
    FOR_EACH_PLACE (p)
        p->tile[row][column] = carried[row][column] = emit_carry(p->e, &loop, p->tile[row][column]);
    for (int i = 0; index == p->box->lag && i < p->s->spec->read_count; i++)
        if (p->box->sliding >> i & 1)
            prefetch(p, &p->s->reads[i], 0);
    run_updates(p, index + 1);
    FOR_EACH_PLACE (p)
        emit_carry_on(p->e, carried[row][column], p->tile[row][column]);
    finish(p, &loop);
    memcpy(p->tile, carried, sizeof carried);
}

static void run_tile(struct painter *p) {
    LLVMValueRef indices[NEST_MOST_DEPTH];
    if (p->box->update != NO_INDEX)
        FOR_EACH_PLACE (p)
            p->tile[row][column] = load(p, &p->s->write, row, column);
    for (int row = 0; p->box->sliding && row < p->box->rows; row++)
        prefetch(p, &p->s->write, row);
    run_updates(p, 0);
    FOR_EACH_PLACE (p) {
        locate(p, row, column, indices);
        if (p->box->lanes)
            access_vector(p, &p->s->write, indices, column, p->tile[row][column]);
        else
            write_store(p->w, &p->s->write, indices, p->tile[row][column]);
    }
}

/* A first, short vector brings the stores to a multiple of the lanes, so that they do not straddle cache
 * lines. */
static void run_line(struct painter *p) {
    const struct emitter *e = p->e;
    int index = p->box->column, lanes = (int)p->box->lanes;
    LLVMValueRef first = p->first[index], end = p->end[index];
    p->at[index] = first;
    LLVMValueRef gap =
        emit_with(e, LLVMAnd, minus(p, emit_i64(e, 0), write_offset(p->w, &p->s->write, p->at)), lanes - 1);
    LLVMValueRef aligned = EMIT_CALL(e, "smin", emit_binary(e, LLVMAdd, first, gap), end);
    set_masks(p, aligned);
    run_tile(p);
    struct loop loop = emit_loop(e, aligned, plus(p, end, 1 - lanes), emit_i64(e, lanes));
    p->at[index] = loop.index;
    p->masks[0] = NULL;
    run_tile(p);
    finish(p, &loop);
    set_masks(p, end);
    run_tile(p);
}

static void pack_vectors(struct painter *p, int read) {
    struct loop updates = begin(p, p->box->update, 1);
    for (int column = 0; column < p->box->columns; column++) {
        LLVMValueRef vector = load(p, &p->s->reads[read], 0, column);
        emit_store(p->e, vector, p->panels[read], panel_offset(p, column), 0);
    }
    finish(p, &updates);
}

/* One vector's worth of the source's lines at a time, each read along its length. */
static void pack_scalars(struct painter *p, int read) {
    const struct emitter *e = p->e;
    const struct box *box = p->box;
    enum { TOGETHER = 8 };
    int together = MIN(TOGETHER, (int)box->lanes);
    LLVMValueRef corner = p->at[box->column], indices[NEST_MOST_DEPTH];
    struct loop groups = emit_loop(e, emit_i64(e, 0), emit_i64(e, box_width(box)), emit_i64(e, together));
    struct loop updates = begin(p, box->update, 1);
    LLVMValueRef vector =
        LLVMGetPoison(emit_type(e, buffer_of(p->w->nest, &p->s->reads[read])->type, together));
    memcpy(indices, p->at, sizeof indices);
    for (int lane = 0; lane < together; lane++) {
        LLVMValueRef wanted = plus(p, emit_binary(e, LLVMAdd, corner, groups.index), lane);
        indices[box->column] = EMIT_CALL(e, "smin", wanted, plus(p, p->end[box->column], -1));
        vector = LLVMBuildInsertElement(e->builder, vector, write_load(p->w, &p->s->reads[read], indices),
                                        emit_i64(e, lane), "");
    }
    emit_store(e, vector, p->panels[read], emit_binary(e, LLVMAdd, panel_offset(p, 0), groups.index), 0);
    finish(p, &updates);
    finish(p, &groups);
}

/* Each strip of columns packs its panels, and then goes down the rows. */
static void run_strips(struct painter *p) {
    const struct box *box = p->box;
    struct loop columns = begin(p, box->column, box_width(box));
    if (box->lanes)
        set_masks(p, p->end[box->column]);
    for (int i = 0; i < p->s->spec->read_count; i++)
        if (p->panels[i])
            (stride_of(&p->s->reads[i], box->column) == STRIDE_UNIT ? pack_vectors : pack_scalars)(p, i);
    if (box->packed) {
        struct loop rows = begin(p, box->row, box->rows);
        run_tile(p);
        finish(p, &rows);
    } else {
        run_tile(p);
    }
    finish(p, &columns);
}

/* A short run of updates is split too, so that small sizes reach the code that goes from one chunk to the
 * next. */
static void run_chunks(struct painter *p) {
    enum { SHORT_RUN = 32, SHORT_CHUNK = 11 };
    const struct emitter *e = p->e;
    int index = p->box->update;
    LLVMValueRef first = p->first[index], end = p->end[index];
    LLVMValueRef is_short = emit_compare(e, LLVMIntSLT, minus(p, end, first), emit_i64(e, SHORT_RUN));
    LLVMValueRef chunk = emit_select(e, is_short, emit_i64(e, SHORT_CHUNK), emit_i64(e, BOX_MOST_CHUNK));
    struct loop chunks = emit_loop(e, first, end, chunk);
    p->first[index] = chunks.index;
    p->end[index] = EMIT_CALL(e, "smin", emit_binary(e, LLVMAdd, chunks.index, chunk), end);
    run_strips(p);
    finish(p, &chunks);
}

static void run_plane(struct painter *p) {
    const struct box *box = p->box;
    if (box->packed) {
        run_chunks(p);
    } else if (box->row != NO_INDEX) {
        struct loop rows = begin(p, box->row, box->rows);
        run_strips(p);
        finish(p, &rows);
    } else {
        (box->column == NO_INDEX                 ? run_tile
         : box->lanes && box->update == NO_INDEX ? run_line
                                                 : run_strips)(p);
    }
}

static void run_outer(struct painter *p, int index) {
    while (index < p->s->depth && p->box->roles[index] != INDEX_OUTER)
        index++;
    if (index == p->s->depth) {
        run_plane(p);
        return;
    }
    struct loop loop = begin(p, index, 1);
    run_outer(p, index + 1);
    finish(p, &loop);
}

void write_box(const struct writer *w, const struct box *box, const LLVMValueRef *bounds) {
    struct painter p = {w, w->e, box, .s = box->statement};
    for (int d = 0; d < p.s->depth; d++, bounds += 2) {
        p.at[d] = p.first[d] = bounds[0];
        p.end[d] = plus(&p, bounds[1], 1);
    }
    for (int i = 0; i < p.s->spec->read_count; i++) {
        if (!(box->packed >> i & 1))
            continue;
        LLVMTypeRef element = emit_type(p.e, buffer_of(w->nest, &p.s->reads[i])->type, 0);
        p.panels[i] = emit_local(p.e, LLVMArrayType2(element, (uint64_t)BOX_MOST_CHUNK * box_width(box)));
        LLVMSetAlignment(p.panels[i], CACHE_LINE);
    }
    run_outer(&p, 0);
}
