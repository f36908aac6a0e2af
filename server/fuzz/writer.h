/* What the parts of the generator share: types, the values in scope, and the text so far.
 *
 * A fault of LLVM that nearly every run would find again is steered around, and marked "Known fault" with its
 * name in tests/llvm-faults. */
#pragma once

#include "common/arena.h"
#include "schema/scalar.h"

struct type {
    enum scalar_kind kind;
    uint32_t bits, lanes; /* one lane is a scalar */
};

struct value {
    struct type type;
    const char *text;
    bool used;
};

/* Every piece of memory has this size and alignment, and is wholly initialised. */
enum { REGION_BYTES = 64, REGION_ALIGN = 16 };

struct region {
    const char *pointer;
    bool writable;
};

enum { PALETTE_SIZE = 4 };

struct writer {
    struct arena *arena;
    GRand *random;
    bool on_cpu;
    struct type palette[PALETTE_SIZE]; /* a kernel keeps to a few types, so that its operations meet */
    GString *module;                   /* globals and finished functions */
    unsigned names;
    int fuel; /* operations still to be written */

    /* Of the function being written. */
    GString *body;
    const char *block;
    GArray *values, *regions; /* those in scope */
};

static inline struct type integer_type(uint32_t bits, uint32_t lanes) {
    return (struct type){SCALAR_INT, bits, lanes};
}

static inline struct type with_lanes(struct type type, uint32_t lanes) {
    return (struct type){type.kind, type.bits, lanes};
}

/* The widest integer that is converted to this type. Known fault: amdgpu-integer-to-bfloat. */
static inline uint32_t convertible_bits(struct type type) {
    return type.kind == SCALAR_BFLOAT ? 24 : 64;
}

static inline uint32_t below(struct writer *w, uint32_t end) {
    return (uint32_t)g_rand_int_range(w->random, 0, (gint32)end);
}

static inline bool one_in(struct writer *w, uint32_t count) {
    return below(w, count) == 0;
}

#define PICK(w, array) ((array)[below(w, G_N_ELEMENTS(array))])

/* values.c */
void choose_palette(struct writer *w);
bool can_be_passed(const struct writer *w, struct type type);
bool can_be_extended(const struct writer *w, struct type type);
struct type any_type(struct writer *w);
struct type any_element(struct writer *w, bool is_float);
const char *type_text(struct writer *w, struct type type);
const char *splat(struct writer *w, struct type type, const char *scalar);
const char *any_constant(struct writer *w, struct type type);
const char *any_shuffle_mask(struct writer *w, uint32_t lanes, uint32_t choices);
const char *new_name(struct writer *w, const char *prefix);
void write_line(struct writer *w, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Writes `%NAME = ...`, and returns the name. */
const char *write_value(struct writer *w, const char *format, ...) G_GNUC_PRINTF(2, 3);
void offer(struct writer *w, struct type type, const char *text);
/* A value of this type, made from one in scope if need be. `operand` may also give a constant. */
const char *variable(struct writer *w, struct type type);
const char *operand(struct writer *w, struct type type);
const char *convert(struct writer *w, struct value value, struct type type);
/* The value with any NaN replaced by a number, so that all its bits are specified. */
const char *without_nan(struct writer *w, struct type type, const char *text);
/* One value that depends on all those from number `first` on that nothing uses yet. */
const char *gather_unused(struct writer *w, uint32_t first, struct type type);

/* operations.c */
void write_operation(struct writer *w);
/* A float with an error bound. Anything made from it would go uncompared, so it can only be returned. */
struct value write_inexact(struct writer *w);

/* memory.c */
void add_regions(struct writer *w);
void write_access(struct writer *w);
