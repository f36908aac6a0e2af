#include "worker/front/decode/image.h"

#include "worker/bits.h"

#include <string.h>

/* Stores that bypass the cache are several times slower while the output fits in it. */
enum { STREAMED_BYTES = 16 << 20 };

struct builder {
    GArray *words;
    struct image image;
    GArray *tables; /* their stages, each after those that it reads */
};

static uint64_t *word_at(const struct builder *b, size_t place) {
    return &g_array_index(b->words, uint64_t, place);
}

static size_t add_zeros(struct builder *b, size_t count) {
    return g_array_set_size(b->words, b->words->len + count)->len - count;
}

static size_t add_bytes(struct builder *b, const void *bytes, size_t size) {
    size_t place = add_zeros(b, (size + 7) / 8);
    memcpy(word_at(b, place), bytes, size);
    return place;
}

static void describe_stage(struct builder *b, const struct decode_plan *plan, uint64_t stage[STAGE_WORDS]);

static uint64_t add_table(struct builder *b, const struct decode_plan *plan) {
    if (b->image.scratch_words + plan->count > IMAGE_MOST_SCRATCH_WORDS) {
        b->image.tables_ahead++;
        return add_bytes(b, plan->decoded, plan->count * sizeof(uint64_t));
    }
    uint64_t stage[STAGE_WORDS] = {[STAGE_LENGTH] = plan->count, [STAGE_PLACE] = b->image.scratch_words};
    b->image.scratch_words += plan->count;
    stage[STAGE_DATA] = add_bytes(b, plan->packed, decode_packed_bytes(plan, plan->count));
    describe_stage(b, plan, stage);
    g_array_append_vals(b->tables, stage, STAGE_WORDS);
    return ~stage[STAGE_PLACE];
}

static void add_step(GArray *steps, enum step_kind kind, unsigned bits, uint64_t a, uint64_t b) {
    const uint64_t step[STEP_WORDS] = {kind, low_bits(bits), a, b};
    g_array_append_vals(steps, step, STEP_WORDS);
}

static void add_alp(GArray *steps, const struct decode_op *op) {
    double factors[2];
    uint64_t bits[2] = {0};
    decode_alp_factors(op, factors);
    for (int i = 0; i < 2; i++) {
        float narrow = (float)factors[i];
        memcpy(&bits[i], decode_bits(op) == 32 ? (void *)&narrow : (void *)&factors[i], decode_bits(op) / 8);
    }
    add_step(steps, decode_bits(op) == 32 ? STEP_ALP32 : STEP_ALP64, decode_bits(op), bits[0], bits[1]);
}

/* `next_bits` is the width at which its result is used. */
static void add_op(struct builder *b, GArray *steps, const struct decode_op *op, unsigned next_bits) {
    unsigned bits = decode_bits(op);
    size_t patch_bytes = op->patches.count * sizeof(uint64_t);
    if (op->kind == DECODE_FOR || op->kind == DECODE_ZIGZAG)
        add_step(steps, op->kind == DECODE_FOR ? STEP_ADD : STEP_ZIGZAG, bits, op->reference, 0);
    else if (op->kind == DECODE_ALP)
        add_alp(steps, op);
    else if (op->kind == DECODE_DICT)
        add_step(steps, STEP_LOOK_UP, bits, add_table(b, op->values), op->values->count);
    if (patch_bytes) {
        add_step(steps, STEP_PATCH, bits, add_bytes(b, op->patches.indices, patch_bytes), op->patches.count);
        add_bytes(b, op->patches.values, patch_bytes);
    }
    if (decode_keeps_sign(op) && next_bits > bits)
        add_step(steps, STEP_EXTEND, next_bits, UINT64_C(1) << (bits - 1), 0);
}

static void describe_stage(struct builder *b, const struct decode_plan *plan, uint64_t stage[STAGE_WORDS]) {
    const struct decode_op *source = plan->ops, *last = source + plan->op_count - 1;
    bool has_runs = source->kind == DECODE_RUNEND;
    stage[STAGE_BITS] = decode_bits(source);
    stage[STAGE_IN_ORDER] = source->kind == DECODE_LOAD;
    stage[STAGE_WIDTH] = stage[STAGE_IN_ORDER] ? stage[STAGE_BITS] : source->bit_width;
    /* Values of no bits are a sequence of zeros, which reads nothing. */
    stage[STAGE_SOURCE] = has_runs ? SOURCE_RUNS : stage[STAGE_WIDTH] ? SOURCE_WORDS : SOURCE_SEQUENCE;
    stage[STAGE_OFFSET] = stage[STAGE_WIDTH] ? source->offset : 0;
    stage[STAGE_BASE] = has_runs ? source->offset : source->base;
    stage[STAGE_MULTIPLIER] = source->multiplier;
    if (has_runs) {
        stage[STAGE_ENDS] = add_table(b, source->ends);
        stage[STAGE_VALUES] = add_table(b, source->values);
        stage[STAGE_RUNS] = source->ends->count;
    }
    g_autoptr(GArray) steps = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), STEP_WORDS);
    for (const struct decode_op *op = source; op <= last; op++)
        add_op(b, steps, op,
               op == last ? plan->type->scalar.bits : decode_bits(op[1].kind == DECODE_DICT ? op : op + 1));
    stage[STAGE_STEPS] = add_bytes(b, steps->data, steps->len * sizeof(uint64_t));
    stage[STAGE_STEP_COUNT] = steps->len / STEP_WORDS;
}

static int by_value(const void *left, const void *right) {
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void add_patched(struct builder *b, const struct decode_plan *plan, uint64_t offset, bool with_marks,
                        uint64_t header[HEADER_WORDS]) {
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (int i = 0; i < plan->op_count; i++)
        g_array_append_vals(all, plan->ops[i].patches.indices, plan->ops[i].patches.count);
    if (!all->len)
        return;
    g_array_sort(all, by_value);
    const uint64_t *indices = (const uint64_t *)all->data;
    uint64_t chunks = (indices[all->len - 1] + offset) / DECODE_BLOCK + 2;
    header[HEADER_LAST_CHUNK] = chunks - 1;
    header[HEADER_CHUNKS] = add_zeros(b, chunks);
    header[HEADER_MARKS] = add_zeros(b, with_marks ? chunks * DECODE_BLOCK / 64 : 0);
    header[HEADER_PATCHED] = b->words->len;
    for (guint i = 0; i < all->len; i++) {
        uint64_t position = indices[i] + offset;
        if (i && indices[i] == indices[i - 1])
            continue;
        g_array_append_val(b->words, indices[i]);
        ++*word_at(b, header[HEADER_CHUNKS] + position / DECODE_BLOCK + 1);
        if (with_marks)
            *word_at(b, header[HEADER_MARKS] + position / 64) |= UINT64_C(1) << position % 64;
    }
    for (uint64_t *before = word_at(b, header[HEADER_CHUNKS]), i = 1; i < chunks; i++)
        before[i] += before[i - 1];
}

struct image image_build(struct arena *arena, const struct decode_plan *plan, enum decode_sink sink) {
    g_autoptr(GArray) tables = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), STAGE_WORDS);
    struct builder b = {
        arena_adopt(arena, g_array_new(FALSE, TRUE, sizeof(uint64_t)), (GDestroyNotify)g_array_unref),
        .tables = tables};
    uint64_t header[HEADER_WORDS] = {[HEADER_BY_BLOCKS] = true}, output[STAGE_WORDS] = {0};
    unsigned bits = plan->type->scalar.bits;
    add_zeros(&b, HEADER_WORDS + STAGE_WORDS);
    describe_stage(&b, plan, output);
    add_patched(&b, plan, output[STAGE_OFFSET], sink != SINK_STORE, header);
    for (int i = 0; i < plan->op_count; i++)
        header[HEADER_BY_BLOCKS] &= decode_bits(&plan->ops[i]) <= bits;
    /* A patch would have to fetch a streamed line back. */
    header[HEADER_STREAMS] = plan->count * bits / 8 >= STREAMED_BYTES && !header[HEADER_PATCHED];
    header[HEADER_TABLES] = add_bytes(&b, tables->data, tables->len * sizeof(uint64_t));
    header[HEADER_TABLE_COUNT] = tables->len / STAGE_WORDS;
    memcpy(word_at(&b, 0), header, sizeof header);
    memcpy(word_at(&b, HEADER_WORDS), output, sizeof output);
    b.image.words = word_at(&b, 0);
    b.image.length = b.words->len;
    return b.image;
}
