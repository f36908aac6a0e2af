/* One description for both dispatches. It is written as an interpreter of the plan's image. For a fused
 * kernel the image's words are constants, so its branches and loops are settled while the IR is written. */
#pragma once

#include "worker/front/decode/decode.h"

enum { TILE_MOST_VECTORS = 8 };

struct decoder {
    const struct generated *g;
    const struct emitter *e;
    const struct decode_spec *spec;
    const struct decode_state *state;
    LLVMValueRef image, scratch; /* pointers; `scratch` is NULL if no plan of this kernel needs it */
};

struct decoder decoder_begin(const struct generated *g);

/* A word of the image, as an i64. `record` is a place in it. */
LLVMValueRef decoder_word(const struct decoder *d, LLVMValueRef record, unsigned field);
LLVMValueRef decoder_header(const struct decoder *d, enum header_field field);
LLVMValueRef decoder_is(const struct decoder *d, LLVMValueRef word, uint64_t value);
LLVMValueRef decoder_is_set(const struct decoder *d, LLVMValueRef word);
LLVMValueRef decoder_least(const struct decoder *d, LLVMValueRef a, LLVMValueRef b);

/* The address of a table, wherever it lies, and one of its entries. */
LLVMValueRef decoder_table(const struct decoder *d, LLVMValueRef place);
LLVMValueRef decoder_entry(const struct decoder *d, LLVMValueRef table, LLVMValueRef index);

/* A branch or a loop, whose body may replace any of `count` values. */
struct region {
    bool open, emitted;
    LLVMValueRef *values, before[TILE_MOST_VECTORS];
    unsigned count;
    struct branch branch;
    struct loop loop;
    LLVMValueRef index, end; /* of a loop */
};

struct region region_if(const struct decoder *d, LLVMValueRef condition, LLVMValueRef *values,
                        unsigned count);
void region_if_end(const struct decoder *d, struct region *region);
struct region region_loop(const struct decoder *d, const LLVMValueRef bounds[3], bool unrolled,
                          LLVMValueRef *values, unsigned count);
void region_loop_next(const struct decoder *d, struct region *region);

/* The body is left out, or stands alone, where the condition is a constant. */
#define WHEN(d, condition, values, count) WHEN_NAMED(G_PASTE(when, __LINE__), d, condition, values, count)
#define WHEN_NAMED(name, d, condition, values, count) \
    for (struct region name = region_if(d, condition, values, count); (name).open; region_if_end(d, &(name)))

/* `name.index` goes from, to and by the last three arguments, which are constants if it is `unrolled`. */
#define EACH(name, d, unrolled, values, count, ...)                                                   \
    for (struct region name = region_loop(d, (LLVMValueRef[]){__VA_ARGS__}, unrolled, values, count); \
         (name).open; region_loop_next(d, &(name)))

/* Vectors of neighbouring values that go through a stage together. A single value is a tile too. */
struct tile {
    unsigned bits, lanes, count; /* a single value has 64 bits and 0 lanes */
    /* Of each vector's first value: its index (i64), its block (i64) and its position there (i32). */
    LLVMValueRef index[TILE_MOST_VECTORS], block[TILE_MOST_VECTORS], position[TILE_MOST_VECTORS];
    LLVMValueRef values[TILE_MOST_VECTORS];
};

/* Sets the tile's values, which are integers. Only a single value gets its patches. `data` is what the source
 * reads, with that alignment. */
void tile_decode(const struct decoder *d, LLVMValueRef stage, LLVMValueRef data, unsigned align,
                 struct tile *tile);
