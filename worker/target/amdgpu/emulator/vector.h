/* Vector ALU instructions: their rows, and what their modules share. */
#pragma once

#include "worker/target/amdgpu/emulator/numbers.h"
#include "worker/target/amdgpu/emulator/syntax.h"

enum vector_trait {
    KEEPS_HALF = 1 << 0,  /* even before RDNA, a 16-bit result leaves the other half alone */
    HIGH_HALF = 1 << 1,   /* the result goes in the high half */
    PACKED = 1 << 2,      /* done on both halves of a register, or both registers of a pair */
    PACKS = 1 << 3,       /* done on the first source for the low half, and on the second for the high */
    SWAPS = 1 << 4,       /* done in both directions */
    MIXED = 1 << 5,       /* op_sel_hi makes a source an f16 */
    DOT = 1 << 6,         /* the meaning applies the packed modifiers itself */
    TRUTH_TABLE = 1 << 7, /* the immediate is bitop3 */
    APPROXIMATE = 1 << 8, /* hardware may round differently */
    WRITES_EXEC = 1 << 9,
    M0_SOURCE = 1 << 10, /* m0 is added to the register's number */
    M0_RESULT = 1 << 11,
};

/* Where a DOT instruction's immediate has each modifier, with a bit for each source. */
enum { DOT_OP_SEL = 0, DOT_OP_SEL_HI = 4, DOT_NEG_LO = 8, DOT_NEG_HI = 12 };

struct vector_row {
    const char *spellings, *shape;
    lane_meaning *meaning;
    unsigned traits;
    lane_meaning *clamped; /* for an integer instruction that can saturate */
};

/* The half of a DOT instruction's source that goes into the low or the high product. */
INLINED uint32_t dot_half(uint32_t pair, uint32_t immediate, unsigned source, bool high) {
    return pair >> (immediate >> ((high ? DOT_OP_SEL_HI : DOT_OP_SEL) + source) & 1) * 16 & 0xffff;
}

void vector_build(struct syntax *syntax, const void *row);
/* The quickest way to run what has been built. */
instruction_run *vector_runner(const struct vector_instruction *vector);

/* Reads the DPP modifiers. */
const struct routing *routing_build(struct syntax *syntax);
/* Routes one column into another. Returns the lanes that are to be written. */
uint64_t routing_apply(const struct routing *routing, const struct wave *wave, const uint32_t *from,
                       uint32_t *to);
