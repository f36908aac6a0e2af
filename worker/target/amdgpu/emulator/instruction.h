/* An instruction after decoding, with every operand and modifier resolved. */
#pragma once

#include "worker/target/amdgpu/emulator/lanes.h"

struct wave;
struct instruction;
typedef void instruction_run(struct wave *wave, const struct instruction *instruction);

/* s0 to s105 come first. Each name is the low word of a pair. */
enum scalar_register {
    NUMBERED_SGPRS = 106,
    VCC = NUMBERED_SGPRS,
    FLAT_SCRATCH = 108,
    M0 = 110,
    EXEC = 112,
    SHARED_BASE = 114,
    PRIVATE_BASE = 116,
    ZERO = 118, /* never written */
    SINK = 120, /* never read */
    SCALAR_REGISTERS = 128,
};

enum { FIRST_AGPR = 256, VECTOR_REGISTERS = 512, MOST_SPANS = 10, INDEXED_RESULT = 1 << 3 };

enum counter { COUNTER_VM, COUNTER_LDS, COUNTER_SCALAR, COUNTERS };
enum { IN_VM = 1 << COUNTER_VM, IN_LDS = 1 << COUNTER_LDS, IN_SCALAR = 1 << COUNTER_SCALAR };

/* A scalar operand is its constant, or-ed with two registers that may be ZERO. */
struct operand {
    uint64_t constant;
    uint16_t low, high;
    bool vector;
};

/* Registers that an instruction touches, in halves of a register: scalar ones, then vector ones. */
struct span {
    uint16_t first, count;
};

enum number_format { FORMAT_BITS, FORMAT_F16, FORMAT_BF16, FORMAT_F32, FORMAT_F64 };

/* A field of the operand, extended to 32 bits, then masked by `keep` and flipped by `flip`. Meanings get
 * 16-bit floats as 32-bit ones. */
struct source {
    struct operand from;
    uint8_t format, shift, width;
    bool wide, sign_extends, edited;
    uint32_t keep, flip;
};

/* The result is shifted into `field` of the register, whose `kept` bits stay. */
struct result {
    uint16_t to;
    uint8_t words, format, shift;
    bool clamps, sign_fills, edited;
    uint32_t field, kept;
};

struct operation {
    lane_meaning *meaning;
    uint32_t immediate;
    uint8_t source_count;
    bool uses_floats, writes_mask;
    struct result result;
    struct source sources[3];
    struct operand mask_in, mask_out;
};

/* DPP: where each lane takes its first source from, or -1. */
struct routing {
    int8_t from[MOST_LANES];
    uint64_t enabled;
    bool zero_if_invalid, reads_inactive;
};

/* Packed and dual-issue instructions are two operations, which both read before either writes. */
struct vector_instruction {
    uint8_t count, indexed;
    bool writes_exec;
    uint32_t approximate; /* its bit among the emulator's names */
    const struct routing *routing;
    struct operation operations[2];
};

typedef uint64_t scalar_meaning(uint64_t a, uint64_t b, unsigned bits, bool *scc);

/* Scalar, control and cross-lane instructions. */
struct plain_instruction {
    scalar_meaning *meaning;
    struct operand result, sources[3];
    uint32_t immediate;
    uint8_t bits;
};

enum space { SPACE_GLOBAL, SPACE_FLAT, SPACE_SCRATCH, SPACE_BUFFER, SPACE_LDS };

typedef uint64_t atomic_meaning(uint64_t old, uint64_t data, uint64_t other, unsigned bits);

/* The address is `base` plus the VGPRs at `address` plus an offset. LDS pairs have two parts. */
struct memory_access {
    uint8_t space, bytes, parts, address_words, shift, counted;
    bool writes, returns, sign_extends, keeps_half;
    uint16_t address, result, data[2], descriptor;
    int32_t offsets[2];
    struct operand base, scalar_offset;
    atomic_meaning *atomic;
};

struct instruction {
    instruction_run *run;
    uint64_t summary;      /* of its spans, to rule out most waits at once */
    uint16_t vgprs, agprs; /* how many the kernel must declare */
    uint8_t words, span_count;
    uint8_t ordered_with; /* counters whose pending loads cannot overtake its own */
    union {
        struct vector_instruction vector;
        struct plain_instruction plain;
        struct memory_access access;
        uint8_t allowed[COUNTERS]; /* s_waitcnt: how many may stay pending */
    };
    struct span loaded, spans[MOST_SPANS];
    uint64_t loaded_summary;
    uint32_t word;
    const char *text, *refusal;
};
