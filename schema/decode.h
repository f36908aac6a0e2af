/* The `decode` kind, as a request describes it: Vortex's column encodings. See docs/decode.md. */
#pragma once

#include "schema/reader.h"

enum { DECODE_BLOCK = 1024, DECODE_MOST_OPS = 64 };

struct decode_type {
    const char *name;
    struct scalar_type scalar;
    bool is_signed;
};

/* Sources come first. */
enum decode_op_kind {
    DECODE_BITUNPACK,
    DECODE_LOAD,
    DECODE_SEQUENCE,
    DECODE_RUNEND,
    DECODE_FOR,
    DECODE_ZIGZAG,
    DECODE_ALP,
    DECODE_DICT,
};

struct decode_patches {
    size_t count;
    uint64_t *indices, *values; /* the indices ascend, and count from the first output */
};

/* What an operation does not have is zero. Numbers are bits, cut to the type's width. */
struct decode_op {
    enum decode_op_kind kind;
    const struct decode_type *type;
    uint64_t bit_width, offset, reference, base, multiplier, e, f;
    struct decode_patches patches;
    const struct decode_plan *values, *ends;
};

struct decode_plan {
    const char *path; /* in the request */
    const struct decode_type *type;
    uint64_t count;
    struct decode_op *ops;
    int op_count;
    const uint8_t *packed;   /* NULL if it is left to Assay */
    const uint64_t *decoded; /* of a nested plan, once the worker has settled it */
};

enum decode_sink { SINK_STORE, SINK_SUM, SINK_MIN, SINK_MAX, SINK_COUNT };

extern const char *const decode_sink_names[SINK_COUNT + 1];

struct decode_spec {
    struct decode_plan plan;
    bool dynamic;
    enum decode_sink sink;
};

/* Fills in a struct kernel_spec, whose `details` become a struct decode_spec. */
read_function read_decode;

static inline unsigned decode_bits(const struct decode_op *op) {
    return op->type->scalar.bits;
}

/* Whether a wider type takes the operation's result with its sign. */
static inline bool decode_keeps_sign(const struct decode_op *op) {
    return op->type->is_signed && op->kind != DECODE_BITUNPACK;
}

/* How many bytes the source reads for the plan's first `count` values. */
uint64_t decode_packed_bytes(const struct decode_plan *plan, uint64_t count);

/* 10^f and the value nearest 10^-e, in the type of an `alp`. */
void decode_alp_factors(const struct decode_op *op, double factors[2]);
