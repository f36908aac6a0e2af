#include "worker/target/record.h"

#include "common/extent.h"

#include <string.h>

/* Inputs moved together, so that their records stay in the cache from one leaf to the next. */
enum { TILE = 128 };

enum { CACHE_LINE_BYTES = 64 };

uint32_t record_container_bytes(struct scalar_type type) {
    return type.bits <= 8 ? 1 : type.bits <= 16 ? 2 : type.bits <= 32 ? 4 : 8 * scalar_words(type);
}

static struct record lay_out(struct arena *arena, const struct leaves *leaves, size_t offset) {
    struct record record = {leaves, ARENA_NEW(arena, uint32_t, leaves->count), 0};
    for (uint32_t i = 0; i < leaves->count; i++) {
        uint32_t bytes = record_container_bytes(leaves->leaves[i].type);
        record.offsets[i] = rounded_up(offset, MIN(bytes, 8));
        offset = record.offsets[i] + bytes;
    }
    record.bytes = rounded_up(offset, 8);
    /* At such a stride, the records of a tile would compete for a few sets of the cache. */
    if (record.bytes && record.bytes % (8 * CACHE_LINE_BYTES) == 0)
        record.bytes += CACHE_LINE_BYTES;
    return record;
}

struct records records_lay_out(struct arena *arena, const struct signature *signature) {
    return (struct records){lay_out(arena, &signature->inputs, signature->buffer_count * sizeof(uint64_t)),
                            lay_out(arena, &signature->returns, 0)};
}

/* One word of one leaf, for a tile of inputs. */
struct strip {
    uint64_t *column;
    uint8_t *cell;
    size_t stride;
    const uint16_t *chosen;
    uint32_t count;
    uint64_t mask;
};

/* Inlined with a constant size, which makes each copy one move. */
static inline __attribute__((always_inline)) void move_cells(struct strip strip, size_t bytes, bool packing) {
    if (packing) {
        for (uint32_t i = 0; i < strip.count; i++)
            memcpy(strip.cell + i * strip.stride, &strip.column[strip.chosen[i]], bytes);
        return;
    }
    for (uint32_t i = 0; i < strip.count; i++) {
        uint64_t word = 0;
        memcpy(&word, strip.cell + i * strip.stride, bytes);
        strip.column[strip.chosen[i]] = word & strip.mask;
    }
}

static void move_strip(struct strip strip, uint32_t bytes, bool packing) {
    if (bytes == 1)
        move_cells(strip, 1, packing);
    else if (bytes == 2)
        move_cells(strip, 2, packing);
    else if (bytes == 4)
        move_cells(strip, 4, packing);
    else
        move_cells(strip, 8, packing);
}

static void transpose(const struct record *record, uint64_t *words, size_t capacity, const uint16_t *chosen,
                      uint32_t count, uint8_t *rows, bool packing) {
    for (uint32_t first = 0; first < count; first += TILE) {
        for (uint32_t i = 0; i < record->leaves->count; i++) {
            const struct leaf *leaf = &record->leaves->leaves[i];
            for (uint32_t word = 0; word < scalar_words(leaf->type); word++) {
                struct strip strip = {words + (leaf->word + word) * capacity,
                                      rows + first * record->bytes + record->offsets[i] + 8 * word,
                                      record->bytes,
                                      chosen + first,
                                      MIN(count - first, TILE),
                                      UINT64_MAX >> (64 - MIN(leaf->type.bits - 64 * word, 64))};
                move_strip(strip, record_container_bytes(leaf->type), packing);
            }
        }
    }
}

void records_pack(const struct records *records, const struct batch *batch, const uint16_t *chosen,
                  uint32_t count, uint8_t *inputs) {
    transpose(&records->input, batch->words, batch->capacity, chosen, count, inputs, true);
}

/* One global can start where another ends; then the one that holds the byte is meant. */
static uint64_t portable_pointer(uint64_t pointer, const struct signature *signature,
                                 const struct batch *batch, uint32_t input, const uint8_t *record) {
    uint64_t portable = pointer;
    for (int b = 0; b < signature->buffer_count; b++) {
        uint64_t start = 0;
        memcpy(&start, record + b * sizeof start, sizeof start);
        if (!start || pointer - start > batch->buffers[b].sizes[input])
            continue;
        portable = buffer_pointer(b) + (pointer - start);
        if (pointer - start < batch->buffers[b].sizes[input])
            break;
    }
    return portable;
}

void records_unpack(const struct records *records, const struct signature *signature,
                    const struct batch *batch, const uint16_t *chosen, uint32_t count, const uint8_t *inputs,
                    const uint8_t *outputs, struct outcome *outcome) {
    transpose(&records->output, outcome->words, batch->capacity, chosen, count, (uint8_t *)outputs, false);
    for (uint32_t i = 0; i < signature->returns.count; i++) {
        const struct leaf *leaf = &signature->returns.leaves[i];
        uint64_t *column = outcome->words + (size_t)leaf->word * batch->capacity;
        for (uint32_t row = 0; leaf->type.kind == SCALAR_POINTER && row < count; row++)
            column[chosen[row]] = portable_pointer(column[chosen[row]], signature, batch, chosen[row],
                                                   inputs + row * records->input.bytes);
    }
}
