/* Each source and each step, for one value or for vectors.
 *
 * A GPU has no arithmetic on bytes, so there narrow lanes travel side by side in 32-bit words. */
#include "worker/bits.h"
#include "worker/front/decode/decoder.h"

struct work {
    const struct decoder *d;
    const struct emitter *e;
    struct tile *tile;
    LLVMValueRef stage;
    LLVMTypeRef lanes, carrier; /* a vector's type, and the type that it travels in */
};

static unsigned element_bits(LLVMTypeRef type) {
    return LLVMGetIntTypeWidth(emit_element_of(type));
}

static LLVMTypeRef in_words(const struct emitter *e, unsigned bits, unsigned lanes) {
    unsigned total = bits * MAX(lanes, 1), word = MAX(bits, MIN(total, 32));
    return emit_int_type(e, word, total > word ? total / word : 0);
}

static LLVMValueRef cast(const struct work *w, LLVMValueRef value, LLVMTypeRef type) {
    return LLVMBuildBitCast(w->e->builder, value, type, "");
}

/* The scalar's low `bits`, again and again all through the type. */
static LLVMValueRef spread(const struct emitter *e, LLVMValueRef scalar, unsigned bits, LLVMTypeRef type) {
    unsigned word = element_bits(type);
    scalar = emit_resize(e, emit_resize(e, scalar, bits), word);
    uint64_t copies = 0;
    for (unsigned at = 0; at < word; at += bits)
        copies |= UINT64_C(1) << at;
    return emit_splat(e, copies > 1 ? emit_with(e, LLVMMul, scalar, copies) : scalar, emit_lanes_of(type));
}

static LLVMValueRef in_each_lane(const struct work *w, LLVMValueRef scalar) {
    return spread(w->e, scalar, w->tile->bits, w->carrier);
}

static LLVMValueRef masked(const struct work *w, LLVMValueRef value, uint64_t mask) {
    return emit_binary(w->e, LLVMAnd, value, in_each_lane(w, emit_i64(w->e, mask)));
}

/* The low `count` bits of an i64, from 1 to 64 of them. */
static LLVMValueRef ones(const struct emitter *e, LLVMValueRef count) {
    return emit_binary(e, LLVMLShr, emit_i64(e, UINT64_MAX), emit_binary(e, LLVMSub, emit_i64(e, 64), count));
}

static LLVMValueRef lane_numbers(const struct work *w) {
    LLVMValueRef numbers[64];
    for (unsigned i = 0; i < MAX(w->tile->lanes, 1); i++)
        numbers[i] = emit_constant(emit_element_of(w->lanes), i);
    return w->tile->lanes ? LLVMConstVector(numbers, w->tile->lanes) : numbers[0];
}

/* How many of a table's first `count` entries are at most `bound`, found one bit at a time. */
static LLVMValueRef count_up_to(const struct work *w, LLVMValueRef table, LLVMValueRef count,
                                LLVMValueRef bound) {
    const struct emitter *e = w->e;
    LLVMValueRef found = emit_i64(e, 0), one = emit_i64(e, 1);
    LLVMValueRef unused = EMIT_CALL(e, "ctlz", count, emit_constant(emit_int_type(e, 1, 0), 0));
    EACH (bit, w->d, false, &found, 1, unused, emit_i64(e, 64), one) {
        LLVMValueRef more = emit_binary(e, LLVMLShr, emit_i64(e, UINT64_C(1) << 63), bit.index);
        more = decoder_least(w->d, emit_binary(e, LLVMAdd, found, more), count);
        LLVMValueRef key = decoder_entry(w->d, table, emit_binary(e, LLVMSub, more, one));
        found = emit_select(e, emit_compare(e, LLVMIntULE, key, bound), more, found);
    }
    return found;
}

/* Sources. */

static LLVMValueRef stage_word(const struct work *w, enum stage_field field) {
    return decoder_word(w->d, w->stage, field);
}

/* Each lane's `mask` of bits from `shift` up in `low`, going on in `high` if there is one. */
static LLVMValueRef extract(const struct emitter *e, unsigned bits, LLVMValueRef low, LLVMValueRef high,
                            LLVMValueRef shift, LLVMValueRef mask) {
    LLVMTypeRef type = LLVMTypeOf(low);
    unsigned word = element_bits(type);
    LLVMValueRef down = spread(e, shift, word, type);
    if (!high || word == bits)
        return emit_binary(e, LLVMAnd,
                           high ? EMIT_CALL(e, "fshr", high, low, down) : emit_binary(e, LLVMLShr, low, down),
                           spread(e, mask, bits, type));
    LLVMTypeRef i32 = LLVMTypeOf(shift);
    mask = emit_resize(e, mask, 32);
    LLVMValueRef own =
        emit_binary(e, LLVMAnd, mask, emit_binary(e, LLVMLShr, emit_constant(i32, low_bits(bits)), shift));
    high = emit_binary(e, LLVMShl, high,
                       spread(e, emit_binary(e, LLVMSub, emit_constant(i32, bits), shift), word, type));
    return emit_binary(
        e, LLVMOr, extract(e, bits, low, NULL, shift, own),
        emit_binary(e, LLVMAnd, high, spread(e, emit_binary(e, LLVMXor, mask, own), bits, type)));
}

static LLVMValueRef load_words(const struct work *w, unsigned bits, LLVMValueRef block, LLVMValueRef word,
                               unsigned align) {
    const struct emitter *e = w->e;
    LLVMValueRef place = emit_offset(e, block, emit_resize(e, emit_with(e, LLVMMul, word, bits / 8), 64));
    LLVMValueRef load = LLVMBuildLoad2(e->builder, in_words(e, bits, w->tile->lanes), place, "");
    LLVMSetAlignment(load, MIN(align, MAX(w->tile->lanes, 1) * bits / 8));
    return load;
}

static LLVMValueRef unpack(const struct work *w, unsigned bits, LLVMValueRef data, unsigned align,
                           unsigned k) {
    static const uint32_t order = 0x73516240; /* of the groups of eight rows, four bits for each */
    const struct emitter *e = w->e;
    const unsigned lanes = DECODE_BLOCK / bits;
    LLVMValueRef position = w->tile->position[k], width = stage_word(w, STAGE_WIDTH), mask = ones(e, width);
    LLVMTypeRef i32 = LLVMTypeOf(position);
    LLVMValueRef block = emit_offset(
        e, data, emit_binary(e, LLVMMul, w->tile->block[k], emit_with(e, LLVMMul, width, DECODE_BLOCK / 8)));
    LLVMValueRef nibble = emit_with(e, LLVMLShr, emit_with(e, LLVMAnd, position, 128 - lanes), 2);
    LLVMValueRef group =
        emit_with(e, LLVMAnd, emit_binary(e, LLVMLShr, emit_constant(i32, order), nibble), 7);
    LLVMValueRef row =
        emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, group, 8), emit_with(e, LLVMUDiv, position, 128));
    width = emit_resize(e, width, 32);
    LLVMValueRef start = emit_binary(e, LLVMMul, row, width), shift = emit_with(e, LLVMURem, start, bits);
    LLVMValueRef word =
        emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, emit_with(e, LLVMUDiv, start, bits), lanes),
                    emit_with(e, LLVMURem, position, lanes));
    word = emit_select(e, decoder_is_set(w->d, stage_word(w, STAGE_IN_ORDER)), position, word);
    /* The next word may lie past the data unless the value reaches into it. */
    LLVMValueRef straddles =
        emit_compare(e, LLVMIntUGT, emit_binary(e, LLVMAdd, shift, width), emit_constant(i32, bits));
    LLVMValueRef low = load_words(w, bits, block, word, align), high = NULL;
    if (!LLVMIsNull(straddles))
        high = load_words(w, bits, block, emit_select(e, straddles, emit_with(e, LLVMAdd, word, lanes), word),
                          align);
    LLVMValueRef value = extract(e, bits, low, high, shift, mask);
    if (bits < w->tile->bits)
        value = emit_resize(e, cast(w, value, emit_int_type(e, bits, w->tile->lanes)), w->tile->bits);
    return cast(w, value, w->carrier);
}

static LLVMValueRef sequence(const struct work *w, unsigned k) {
    const struct emitter *e = w->e;
    unsigned bits = w->tile->bits;
    LLVMValueRef step = stage_word(w, STAGE_MULTIPLIER);
    LLVMValueRef first =
        emit_binary(e, LLVMAdd, stage_word(w, STAGE_BASE), emit_binary(e, LLVMMul, w->tile->index[k], step));
    LLVMValueRef value =
        emit_binary(e, LLVMAdd, spread(e, first, bits, w->lanes),
                    emit_binary(e, LLVMMul, lane_numbers(w), spread(e, step, bits, w->lanes)));
    return emit_binary(e, LLVMAnd, cast(w, value, w->carrier),
                       in_each_lane(w, ones(e, stage_word(w, STAGE_BITS))));
}

/* A vector starts as its first run's value, and each later run takes over from its own first lane. */
static LLVMValueRef runs(const struct work *w, unsigned k) {
    const struct decoder *d = w->d;
    const struct emitter *e = w->e;
    unsigned bits = w->tile->bits;
    LLVMValueRef ends = decoder_table(d, stage_word(w, STAGE_ENDS)),
                 values = decoder_table(d, stage_word(w, STAGE_VALUES));
    LLVMValueRef count = emit_with(e, LLVMSub, stage_word(w, STAGE_RUNS), 1);
    LLVMValueRef position = emit_binary(e, LLVMAdd, w->tile->index[k], stage_word(w, STAGE_BASE));
    LLVMValueRef first = count_up_to(w, ends, count, position);
    LLVMValueRef value = spread(e, decoder_entry(d, values, first), bits, w->lanes);
    if (!w->tile->lanes)
        return value;
    LLVMValueRef last = count_up_to(w, ends, count, emit_with(e, LLVMAdd, position, w->tile->lanes - 1));
    EACH (run, d, false, &value, 1, first, last, emit_i64(e, 1)) {
        LLVMValueRef lane = emit_binary(e, LLVMSub, decoder_entry(d, ends, run.index), position);
        LLVMValueRef next = decoder_entry(d, values, emit_with(e, LLVMAdd, run.index, 1));
        value = emit_select(e, emit_compare(e, LLVMIntUGE, lane_numbers(w), spread(e, lane, bits, w->lanes)),
                            spread(e, next, bits, w->lanes), value);
    }
    return cast(w, value, w->carrier);
}

static void read_source(const struct work *w, LLVMValueRef data, unsigned align) {
    const struct decoder *d = w->d;
    struct tile *t = w->tile;
    LLVMValueRef source = stage_word(w, STAGE_SOURCE);
    for (unsigned k = 0; k < t->count; k++)
        t->values[k] = LLVMConstNull(w->carrier);
    WHEN (d, decoder_is(d, source, SOURCE_WORDS), t->values, t->count)
        for (unsigned bits = 8; bits <= t->bits; bits *= 2)
            WHEN (d, decoder_is(d, stage_word(w, STAGE_BITS), bits), t->values, t->count)
                for (unsigned k = 0; k < t->count; k++)
                    t->values[k] = unpack(w, bits, data, align, k);
    for (enum source_kind kind = SOURCE_SEQUENCE; kind <= SOURCE_RUNS; kind++)
        WHEN (d, decoder_is(d, source, kind), t->values, t->count)
            for (unsigned k = 0; k < t->count; k++)
                t->values[k] = (kind == SOURCE_RUNS ? runs : sequence)(w, k);
}

/* Steps. */

struct step {
    enum step_kind kind;
    LLVMValueRef a, b;
};

static LLVMValueRef add(const struct work *w, const struct step *step, LLVMValueRef x) {
    const struct emitter *e = w->e;
    LLVMValueRef y = in_each_lane(w, step->a);
    uint64_t rest = low_bits(w->tile->bits - 1);
    if (w->carrier == w->lanes)
        return emit_binary(e, LLVMAdd, x, y);
    /* Without their top bits, lanes cannot carry into each other. */
    return emit_binary(e, LLVMXor, emit_binary(e, LLVMAdd, masked(w, x, rest), masked(w, y, rest)),
                       masked(w, emit_binary(e, LLVMXor, x, y), ~rest));
}

static LLVMValueRef zigzag(const struct work *w, G_GNUC_UNUSED const struct step *step, LLVMValueRef x) {
    const struct emitter *e = w->e;
    return emit_binary(e, LLVMXor, masked(w, emit_with(e, LLVMLShr, x, 1), low_bits(w->tile->bits - 1)),
                       emit_with(e, LLVMMul, masked(w, x, 1), low_bits(w->tile->bits)));
}

static LLVMValueRef extend(const struct work *w, const struct step *step, LLVMValueRef x) {
    return add(w, &(struct step){.a = LLVMBuildNeg(w->e->builder, step->a, "")},
               emit_binary(w->e, LLVMXor, x, in_each_lane(w, step->a)));
}

static LLVMValueRef alp(const struct work *w, const struct step *step, LLVMValueRef x) {
    const struct emitter *e = w->e;
    struct scalar_type scalar = step->kind == STEP_ALP32 ? (struct scalar_type){SCALAR_FLOAT, 32}
                                                         : (struct scalar_type){SCALAR_DOUBLE, 64};
    LLVMTypeRef type = emit_type(e, scalar, w->tile->lanes),
                integers = emit_int_type(e, scalar.bits, w->tile->lanes);
    x = LLVMBuildSIToFP(e->builder, emit_resize(e, x, scalar.bits), type, "");
    x = emit_binary(e, LLVMFMul, x, cast(w, spread(e, step->a, scalar.bits, integers), type));
    x = emit_binary(e, LLVMFMul, x, cast(w, spread(e, step->b, scalar.bits, integers), type));
    return emit_resize(e, cast(w, x, integers), w->tile->bits);
}

/* A lane that is patched later may hold any code, so codes are kept within the table. */
static LLVMValueRef look_up(const struct work *w, const struct step *step, LLVMValueRef x) {
    const struct emitter *e = w->e;
    LLVMValueRef table = decoder_table(w->d, step->a), last = emit_with(e, LLVMSub, step->b, 1);
    last = decoder_least(w->d, last, emit_i64(e, low_bits(w->tile->bits)));
    LLVMValueRef codes = EMIT_CALL(e, "umin", cast(w, x, w->lanes), spread(e, last, w->tile->bits, w->lanes));
    if (!w->tile->lanes)
        return decoder_entry(w->d, table, codes);
    x = LLVMConstNull(w->lanes);
    for (unsigned lane = 0; lane < w->tile->lanes; lane++) {
        LLVMValueRef code =
            emit_resize(e, LLVMBuildExtractElement(e->builder, codes, emit_i64(e, lane), ""), 64);
        LLVMValueRef entry = emit_offset(e, table, emit_with(e, LLVMMul, code, sizeof(uint64_t)));
        x = LLVMBuildInsertElement(
            e->builder, x, emit_defined(e, emit_load(e, emit_element_of(w->lanes), entry, emit_i64(e, 0), 0)),
            emit_i64(e, lane), "");
    }
    return cast(w, x, w->carrier);
}

static LLVMValueRef patch(const struct work *w, const struct step *step, LLVMValueRef x) {
    const struct emitter *e = w->e;
    LLVMValueRef indices = emit_offset(e, w->d->image, emit_with(e, LLVMMul, step->a, sizeof(uint64_t)));
    LLVMValueRef nearest =
        EMIT_CALL(e, "usub.sat", count_up_to(w, indices, step->b, *w->tile->index), emit_i64(e, 1));
    return emit_select(e, emit_compare(e, LLVMIntEQ, decoder_entry(w->d, indices, nearest), *w->tile->index),
                       decoder_entry(w->d, indices, emit_binary(e, LLVMAdd, nearest, step->b)), x);
}

static const struct {
    LLVMValueRef (*apply)(const struct work *w, const struct step *step, LLVMValueRef x);
    unsigned vector_bits; /* the widths of the lanes that it can be asked to do, as a set */
} steps[STEP_KINDS] = {
    [STEP_ADD] = {add, ~0U},   [STEP_ZIGZAG] = {zigzag, ~0U}, [STEP_EXTEND] = {extend, ~8U},
    [STEP_ALP32] = {alp, 32},  [STEP_ALP64] = {alp, 64},      [STEP_LOOK_UP] = {look_up, ~0U},
    [STEP_PATCH] = {patch, 0},
};

static void run_step(const struct work *w, LLVMValueRef record) {
    const struct decoder *d = w->d;
    struct tile *t = w->tile;
    LLVMValueRef kind = emit_resize(w->e, decoder_word(d, record, STEP_KIND), 32);
    LLVMValueRef mask = decoder_word(d, record, STEP_MASK);
    struct step step = {.a = decoder_word(d, record, STEP_A), .b = decoder_word(d, record, STEP_B)};
    for (step.kind = 0; step.kind < STEP_KINDS; step.kind++)
        if (!t->lanes || steps[step.kind].vector_bits & t->bits)
            WHEN (d, decoder_is(d, kind, step.kind), t->values, t->count)
                for (unsigned k = 0; k < t->count; k++)
                    t->values[k] = steps[step.kind].apply(w, &step, t->values[k]);
    WHEN (d, emit_compare(w->e, LLVMIntNE, mask, emit_i64(w->e, low_bits(t->bits))), t->values, t->count)
        for (unsigned k = 0; k < t->count; k++)
            t->values[k] = emit_binary(w->e, LLVMAnd, t->values[k], in_each_lane(w, mask));
}

void tile_decode(const struct decoder *d, LLVMValueRef stage, LLVMValueRef data, unsigned align,
                 struct tile *tile) {
    const struct emitter *e = d->e;
    LLVMTypeRef lanes = emit_int_type(e, tile->bits, tile->lanes);
    struct work w = {d, e, tile, stage, lanes, d->g->on_grid ? in_words(e, tile->bits, tile->lanes) : lanes};
    LLVMValueRef first = stage_word(&w, STAGE_STEPS);
    LLVMValueRef end =
        emit_binary(e, LLVMAdd, first, emit_with(e, LLVMMul, stage_word(&w, STAGE_STEP_COUNT), STEP_WORDS));
    read_source(&w, data, align);
    EACH (step, d, !d->spec->dynamic, tile->values, tile->count, first, end, emit_i64(e, STEP_WORDS))
        run_step(&w, step.index);
    for (unsigned k = 0; k < tile->count; k++)
        tile->values[k] = cast(&w, tile->values[k], lanes);
}
