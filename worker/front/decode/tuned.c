/* The fast kernel: the tables, then whole blocks as vectors, and singly the values that are patched or lie in
 * a partial block. A CPU is a grid of one work-item. */
#include "worker/front/decode/decoder.h"
#include "worker/lower/teams.h"
#include "worker/target/gpu/gpu.h"

#include <string.h>

struct sweep {
    struct combiner combiner;
    struct decoder decoder;
    const struct decoder *d;
    const struct emitter *e;
    const struct tiling *tiling;
    const struct generated_parameter *packed, *out;
    struct teams teams;
    LLVMValueRef stage, offset; /* the output's */
    LLVMValueRef end;           /* the block after the last whole one */
    LLVMValueRef total;         /* so far */
    unsigned totals;            /* 1 if there is one, else 0 */
};

static void barrier(const struct sweep *s) {
    if (s->d->g->on_grid)
        s->d->g->target->family->dialect->build_barrier(s->e->builder);
}

/* Sinks. */

static LLVMValueRef combine(const struct combiner *combiner, LLVMValueRef a, LLVMValueRef b) {
    const struct sweep *s = (const struct sweep *)combiner;
    if (s->d->spec->sink == SINK_MIN || s->d->spec->sink == SINK_MAX)
        return EMIT_CALL(s->e, decode_extreme(s->d->spec), a, b);
    return emit_binary(s->e, scalar_is_float(s->out->type) ? LLVMFAdd : LLVMAdd, a, b);
}

/* What values add to the total, in a type that is wide enough for a tile of them. */
static LLVMValueRef term_of(const struct sweep *s, LLVMValueRef x) {
    const struct emitter *e = s->e;
    const struct decode_type *type = s->d->spec->plan.type;
    unsigned bits = type->scalar.bits, lanes = emit_lanes_of(LLVMTypeOf(x));
    bool is_float = scalar_is_float(type->scalar);
    if (s->d->spec->sink == SINK_COUNT)
        return emit_resize(e, decoder_is_set(s->d, emit_with(e, LLVMShl, x, is_float)), CLAMP(bits, 16, 32));
    x = LLVMBuildBitCast(e->builder, x, emit_type(e, type->scalar, lanes), "");
    if (s->d->spec->sink != SINK_SUM)
        return x;
    return is_float ? LLVMBuildFPCast(e->builder, x, emit_type(e, s->out->type, lanes), "")
                    : LLVMBuildIntCast2(e->builder, x, emit_int_type(e, bits < 32 ? 32 : 64, lanes),
                                        type->is_signed, "");
}

static void add_to_total(struct sweep *s, LLVMValueRef term) {
    const struct emitter *e = s->e;
    unsigned lanes = emit_lanes_of(LLVMTypeOf(term));
    for (unsigned half = lanes / 2; half; half /= 2) {
        LLVMValueRef low = emit_slice(e, term, 0, half, NULL);
        term = combine(&s->combiner, low, emit_slice(e, term, half, half, NULL));
    }
    term = lanes ? LLVMBuildExtractElement(e->builder, term, emit_i64(e, 0), "") : term;
    if (!scalar_is_float(s->out->type))
        term =
            LLVMBuildIntCast2(e->builder, term, LLVMTypeOf(s->total), s->d->spec->plan.type->is_signed, "");
    s->total = combine(&s->combiner, s->total, term);
}

static LLVMValueRef chunk_of(const struct sweep *s, LLVMValueRef block) {
    return decoder_least(s->d, block, decoder_header(s->d, HEADER_LAST_CHUNK));
}

static LLVMValueRef patched_lanes(const struct sweep *s, const struct tile *tile, unsigned k) {
    const struct emitter *e = s->e;
    LLVMValueRef bit =
        emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, chunk_of(s, tile->block[k]), DECODE_BLOCK),
                    emit_resize(e, tile->position[k], 64));
    LLVMValueRef place =
        emit_binary(e, LLVMAdd, decoder_header(s->d, HEADER_MARKS), emit_with(e, LLVMUDiv, bit, 64));
    LLVMValueRef marks =
        emit_binary(e, LLVMLShr, decoder_word(s->d, place, 0), emit_with(e, LLVMURem, bit, 64));
    return LLVMBuildBitCast(e->builder, emit_resize(e, marks, tile->lanes), emit_int_type(e, 1, tile->lanes),
                            "");
}

static void reduce_tile(struct sweep *s, struct tile *tile) {
    const struct emitter *e = s->e;
    LLVMValueRef *terms = tile->values;
    for (unsigned k = 0; k < tile->count; k++)
        terms[k] = term_of(s, terms[k]);
    LLVMValueRef none = decode_identity(s->d->g, LLVMTypeOf(*terms));
    WHEN (s->d, decoder_is_set(s->d, decoder_header(s->d, HEADER_PATCHED)), terms, tile->count)
        for (unsigned k = 0; k < tile->count; k++)
            terms[k] = emit_select(e, patched_lanes(s, tile, k), none, terms[k]);
    for (unsigned k = 1; k < tile->count; k++) {
        if (s->d->g->on_grid)
            terms[k] = emit_select(e, emit_compare(e, LLVMIntEQ, tile->block[k], tile->block[k - 1]), none,
                                   terms[k]);
        *terms = combine(&s->combiner, *terms, terms[k]);
    }
    add_to_total(s, *terms);
}

static void store_vectors(const struct sweep *s, const struct tile *tile, unsigned align, bool streams) {
    static const char hint[] = "nontemporal";
    const struct emitter *e = s->e;
    LLVMMetadataRef one = LLVMValueAsMetadata(emit_constant(emit_int_type(e, 32, 0), 1));
    for (unsigned k = 0; k < tile->count; k++) {
        LLVMValueRef store =
            emit_store(e, tile->values[k], s->out->value, tile->index[k], MIN(align, s->out->align));
        if (streams)
            LLVMSetMetadata(store, LLVMGetMDKindIDInContext(e->context, hint, strlen(hint)),
                            LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, &one, 1)));
    }
}

/* A CPU streams only aligned vectors, and a GPU splits the others. */
static LLVMValueRef takes_fast_stores(const struct sweep *s) {
    const struct emitter *e = s->e;
    LLVMValueRef aligned = decoder_is(s->d, emit_with(e, LLVMURem, s->offset, s->tiling->lanes), 0);
    return s->d->g->on_grid
               ? aligned
               : emit_binary(e, LLVMAnd, aligned, decoder_is_set(s->d, decoder_header(s->d, HEADER_STREAMS)));
}

static void store_tile(const struct sweep *s, const struct tile *tile) {
    LLVMValueRef fast = takes_fast_stores(s);
    WHEN (s->d, fast, NULL, 0)
        store_vectors(s, tile, tile->lanes * tile->bits / 8, !s->d->g->on_grid);
    WHEN (s->d, LLVMBuildNot(s->e->builder, fast, ""), NULL, 0)
        store_vectors(s, tile, tile->bits / 8, false);
}

/* Single values. */

static LLVMValueRef decode_one(const struct sweep *s, LLVMValueRef stage, LLVMValueRef data, unsigned align,
                               LLVMValueRef index) {
    const struct emitter *e = s->e;
    LLVMValueRef position = emit_binary(e, LLVMAdd, index, decoder_word(s->d, stage, STAGE_OFFSET));
    struct tile tile = {64,
                        0,
                        1,
                        {index},
                        {emit_with(e, LLVMUDiv, position, DECODE_BLOCK)},
                        .position = {emit_resize(e, emit_with(e, LLVMURem, position, DECODE_BLOCK), 32)}};
    tile_decode(s->d, stage, data, align, &tile);
    return *tile.values;
}

static void sink_one(struct sweep *s, LLVMValueRef index) {
    unsigned bits = s->d->spec->plan.type->scalar.bits;
    LLVMValueRef x =
        emit_resize(s->e, decode_one(s, s->stage, s->packed->value, s->packed->align, index), bits);
    if (s->totals)
        add_to_total(s, term_of(s, x));
    else
        emit_store(s->e, x, s->out->value, index, MIN(s->out->align, bits / 8));
}

static void fill_tables(const struct sweep *s) {
    const struct decoder *d = s->d;
    const struct emitter *e = s->e;
    LLVMValueRef first = decoder_header(d, HEADER_TABLES);
    LLVMValueRef end = emit_binary(e, LLVMAdd, first,
                                   emit_with(e, LLVMMul, decoder_header(d, HEADER_TABLE_COUNT), STAGE_WORDS));
    EACH (stage, d, !d->spec->dynamic, NULL, 0, first, end, emit_i64(e, STAGE_WORDS)) {
        LLVMValueRef data = emit_offset(
            e, d->image, emit_with(e, LLVMMul, decoder_word(d, stage.index, STAGE_DATA), sizeof(uint64_t)));
        LLVMValueRef place = decoder_word(d, stage.index, STAGE_PLACE);
        EACH (entry, d, false, NULL, 0, s->teams.thread, decoder_word(d, stage.index, STAGE_LENGTH),
              s->teams.threads)
            emit_store(e, decode_one(s, stage.index, data, sizeof(uint64_t), entry.index), d->scratch,
                       emit_binary(e, LLVMAdd, place, entry.index), 0);
        barrier(s);
    }
}

/* Whole blocks. */

/* On a GPU a tile is the same position in neighbouring blocks, which have the same shifts; past the last
 * block it repeats that one. On a CPU it is eight rows that share their words, unless stores stream, which
 * they do best in order. */
static struct tile place_tile(const struct sweep *s, LLVMValueRef piece, LLVMValueRef number) {
    const struct emitter *e = s->e;
    const struct tiling *tiling = s->tiling;
    struct tile tile = {s->d->spec->plan.type->scalar.bits, tiling->lanes, .count = tiling->vectors};
    bool on_grid = s->d->g->on_grid, by_rows = tiling->unrolled && LLVMIsNull(takes_fast_stores(s));
    LLVMValueRef start =
        emit_with(e, LLVMMul, emit_resize(e, number, 32), tile.lanes * (on_grid || by_rows ? 1 : tile.count));
    if (on_grid)
        piece = emit_binary(
            e, LLVMAdd, piece,
            emit_resize(e, emit_with(e, LLVMMul, emit_with(e, LLVMUDiv, start, DECODE_BLOCK), tile.count),
                        64));
    for (unsigned k = 0; k < tile.count; k++) {
        tile.block[k] = on_grid && k ? decoder_least(s->d, emit_with(e, LLVMAdd, piece, k),
                                                     emit_with(e, LLVMSub, s->end, 1))
                                     : piece;
        tile.position[k] =
            on_grid ? emit_with(e, LLVMURem, start, DECODE_BLOCK)
                    : emit_with(e, LLVMAdd, start, (uint64_t)k * (by_rows ? DECODE_BLOCK / 8 : tile.lanes));
        tile.index[k] = emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, tile.block[k], DECODE_BLOCK),
                                    emit_binary(e, LLVMSub, emit_resize(e, tile.position[k], 64), s->offset));
    }
    return tile;
}

/* While stores stream, a CPU's own prefetcher falls behind. Each tile asks for its share of a later block. */
static void prefetch(const struct sweep *s, LLVMValueRef block, LLVMValueRef number) {
    enum { AHEAD_BYTES = 5 << 10 };
    const struct emitter *e = s->e;
    LLVMValueRef bytes = emit_with(e, LLVMMul, decoder_word(s->d, s->stage, STAGE_WIDTH), DECODE_BLOCK / 8);
    LLVMValueRef share = emit_with(e, LLVMUDiv, bytes, s->tiling->tiles);
    LLVMValueRef first = emit_with(e, LLVMAdd, emit_binary(e, LLVMMul, number, share), AHEAD_BYTES);
    EACH (line, s->d, s->tiling->unrolled, NULL, 0, first, emit_binary(e, LLVMAdd, first, share),
          emit_i64(e, CACHE_LINE))
        emit_prefetch(e, s->packed->value,
                      emit_binary(e, LLVMAdd, emit_binary(e, LLVMMul, block, bytes), line.index));
}

static LLVMValueRef patches_before(const struct sweep *s, LLVMValueRef block) {
    return decoder_word(
        s->d, emit_binary(s->e, LLVMAdd, decoder_header(s->d, HEADER_CHUNKS), chunk_of(s, block)), 0);
}

static void sweep_piece(struct sweep *s, LLVMValueRef piece) {
    const struct decoder *d = s->d;
    const struct emitter *e = s->e;
    EACH (number, d, s->tiling->unrolled, &s->total, s->totals, s->teams.thread,
          emit_i64(e, s->tiling->tiles), s->teams.threads) {
        struct tile tile = place_tile(s, piece, number.index);
        if (!d->g->on_grid)
            WHEN (d, decoder_is_set(d, decoder_header(d, HEADER_STREAMS)), NULL, 0)
                prefetch(s, piece, number.index);
        LLVMValueRef exists = d->g->on_grid ? emit_compare(e, LLVMIntULT, *tile.block, s->end)
                                            : decoder_is_set(d, emit_i64(e, 1));
        WHEN (d, exists, &s->total, s->totals) {
            tile_decode(d, s->stage, s->packed->value, s->packed->align, &tile);
            if (s->totals)
                reduce_tile(s, &tile);
            else
                store_tile(s, &tile);
        }
    }
    LLVMValueRef patched = decoder_header(d, HEADER_PATCHED);
    WHEN (d, decoder_is_set(d, patched), &s->total, s->totals) {
        LLVMValueRef first = emit_binary(e, LLVMAdd, patches_before(s, piece), s->teams.thread);
        LLVMValueRef end =
            patches_before(s, decoder_least(d, emit_with(e, LLVMAdd, piece, s->tiling->blocks), s->end));
        if (!s->totals)
            barrier(s);
        EACH (patch, d, false, &s->total, s->totals, first, end, s->teams.threads)
            sink_one(s, decoder_word(d, emit_binary(e, LLVMAdd, patched, patch.index), 0));
    }
}

static void sweep_all(struct sweep *s) {
    const struct decoder *d = s->d;
    const struct emitter *e = s->e;
    LLVMValueRef n = EMIT_CALL(e, "smax", generated_parameter(d->g, PARAMETER_N)->value, emit_i64(e, 0));
    LLVMValueRef first = emit_divide_up(e, s->offset, DECODE_BLOCK);
    LLVMValueRef by_blocks = decoder_is_set(d, decoder_header(d, HEADER_BY_BLOCKS));
    s->end = emit_with(e, LLVMUDiv, emit_binary(e, LLVMAdd, n, s->offset), DECODE_BLOCK);
    s->end = emit_select(e, by_blocks, EMIT_CALL(e, "umax", s->end, first), first);
    LLVMValueRef own =
        emit_binary(e, LLVMAdd, first, emit_with(e, LLVMMul, s->teams.team, s->tiling->blocks));
    if (!LLVMIsNull(by_blocks))
        EACH (piece, d, false, &s->total, s->totals, own, s->end,
              emit_with(e, LLVMMul, s->teams.count, s->tiling->blocks))
            sweep_piece(s, piece.index);
    LLVMValueRef head = emit_binary(e, LLVMSub, emit_with(e, LLVMMul, first, DECODE_BLOCK), s->offset);
    LLVMValueRef done = emit_with(e, LLVMMul, emit_binary(e, LLVMSub, s->end, first), DECODE_BLOCK);
    EACH (rest, d, false, &s->total, s->totals, s->teams.item, emit_binary(e, LLVMSub, n, done),
          s->teams.items)
        sink_one(s, emit_select(e, emit_compare(e, LLVMIntULT, rest.index, head), rest.index,
                                emit_binary(e, LLVMAdd, rest.index, done)));
}

bool decode_tuned(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    const struct emitter *e = &g->emitter;
    const struct decode_state *state = g->state;
    struct sweep s = {{combine, NULL},
                      decoder_begin(g),
                      &s.decoder,
                      e,
                      &state->tiling,
                      generated_parameter(g, PARAMETER_PACKED),
                      generated_parameter(g, PARAMETER_OUT),
                      teams_begin(e, g->target, g->on_grid ? &state->rule : NULL),
                      .stage = emit_i64(e, HEADER_WORDS)};
    s.offset = decoder_word(s.d, s.stage, STAGE_OFFSET);
    s.totals = s.d->spec->sink != SINK_STORE;
    s.total = s.combiner.identity = decode_identity(g, emit_type(e, s.out->type, 0));
    fill_tables(&s);
    sweep_all(&s);
    if (s.totals) {
        struct reduction reduction = teams_reduce(&s.teams, &s.combiner, s.total);
        emit_store(e, reduction.total, s.out->value, emit_i64(e, 0), MIN(s.out->align, s.out->type.bits / 8));
        teams_reduce_end(&s.teams, &reduction);
    } else if (!g->on_grid) {
        /* Streamed stores are not ordered before whatever tells another thread that they are done. */
        WHEN (s.d, takes_fast_stores(&s), NULL, 0)
            LLVMBuildFence(e->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
    }
    return true;
}
