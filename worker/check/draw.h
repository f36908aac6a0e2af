/* Random scalars, in the styles that find faults. */
#pragma once

#include "worker/check/domain.h"

#include <llvm-c/Types.h>

enum style {
    STYLE_UNIFORM,
    STYLE_EDGE,     /* the type's ends, powers of two and their neighbours; zeros, infinities and NaNs */
    STYLE_HINT,     /* the IR's constants and their neighbours */
    STYLE_SMALL,    /* whole numbers from -8 to 8, on which float arithmetic is exact */
    STYLE_INDEX,    /* a shift amount; a float from 0 to 1 */
    STYLE_POSITIVE, /* moderate, and above zero */
    STYLE_NEGATIVE,
    STYLE_MODERATE, /* any number of significant bits; a float within 2^-8 and 2^8 */
    STYLE_SPARSE,   /* few bits set or few clear; a float that invites a tie */
    STYLE_PIECES,   /* edge values in each byte, or text; a float near a whole number */
    STYLE_MIXED,    /* each value in a style of its own */
    STYLE_COUNT,
    STYLE_SIZE = STYLE_COUNT, /* around 0, 1, and vector, wave and block widths */
};

struct drawing {
    uint64_t state;
    GArray *integers; /* of uint64_t, sign-extended */
    GArray *floats;   /* of double */
    GPtrArray *wide;  /* LLVM's constants past 64 bits */
};

enum { DRAW_MOST = 256 };

/* `numbers` are LLVM constants. The arena owns the result. */
struct drawing *drawing_new(struct arena *arena, uint64_t seed, const GPtrArray *numbers);

static inline uint64_t draw_bits(struct drawing *drawing) {
    return scramble(drawing->state += 0x9e3779b97f4a7c15);
}

static inline uint64_t draw_below(struct drawing *drawing, uint64_t end) {
    return (unsigned __int128)draw_bits(drawing) * end >> 64;
}

/* Whole words, so `bytes` needs 7 to spare. */
void draw_bytes(struct drawing *drawing, uint8_t *bytes, size_t size);

/* At most DRAW_MOST members of a domain of up to 64 bits. */
void draw_narrow(struct drawing *drawing, const struct domain *domain, enum style style, uint64_t *out,
                 size_t count);

void draw_wide(struct drawing *drawing, const struct domain *domain, enum style style, mpz_t out);
