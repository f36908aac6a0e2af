/* A plan as data: 64-bit words, which the dynamic kernel reads as it runs and a fused one as it is written.
 * Places count words from the start. A table's place is negative (~place) if it lies in scratch memory. */
#pragma once

#include "schema/decode.h"

enum header_field {
    HEADER_TABLES, /* the place of the stages that fill tables in scratch memory */
    HEADER_TABLE_COUNT,
    HEADER_BY_BLOCKS, /* whether no operation is wider than the output, so that vectors can do the work */
    HEADER_STREAMS,   /* whether the output is too large for a cache to help */
    HEADER_PATCHED,   /* the place of the indices that any patch names; 0 if there are none */
    HEADER_CHUNKS,    /* the place of, for each block, how many of those come before it */
    HEADER_MARKS, /* for a sink that adds up: the place of a bit for each position, set if it is patched */
    HEADER_LAST_CHUNK, /* the last block that those two have; it has no patches, and stands for all after it
                        */
    HEADER_WORDS,      /* the stage of the output follows */
};

enum source_kind { SOURCE_WORDS, SOURCE_SEQUENCE, SOURCE_RUNS };

enum stage_field {
    STAGE_SOURCE,
    STAGE_BITS,
    STAGE_WIDTH,
    STAGE_IN_ORDER, /* the words are values one after another, not FastLanes blocks */
    STAGE_OFFSET,   /* of the first value in its block */
    STAGE_BASE,     /* a sequence's first value, or the first position among runs */
    STAGE_MULTIPLIER,
    STAGE_ENDS,
    STAGE_VALUES,
    STAGE_RUNS,
    STAGE_STEPS,
    STAGE_STEP_COUNT,
    /* Only of a table: */
    STAGE_DATA,
    STAGE_LENGTH,
    STAGE_PLACE,
    STAGE_WORDS,
};

/* Between steps, a value is zero above the width of its type. */
enum step_kind {
    STEP_ADD,    /* A */
    STEP_ZIGZAG, /* nothing */
    STEP_EXTEND, /* A: the sign bit */
    STEP_ALP32,  /* A, B: the factors' bits */
    STEP_ALP64,
    STEP_LOOK_UP, /* A: the table; B: its length */
    STEP_PATCH,   /* A: the indices, which the values follow; B: how many */
    STEP_KINDS,
};

enum step_field { STEP_KIND, STEP_MASK, STEP_A, STEP_B, STEP_WORDS };

enum { IMAGE_MOST_SCRATCH_WORDS = 4096 };

struct image {
    const uint64_t *words;
    size_t length, scratch_words;
    int tables_ahead; /* those that scratch memory has no room for, and that lie here already decoded */
};

/* The plan must be settled. */
struct image image_build(struct arena *arena, const struct decode_plan *plan, enum decode_sink sink);
