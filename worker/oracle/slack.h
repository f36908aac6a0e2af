/* How far a float of the reference may be from the value that the oracle computed for it.
 *
 * A value with an error has all its bits marked unspecified, so whatever cannot use the bound (an
 * integer view of it, say) stays safe by ignoring it. All zeros means "no bound known". */
#pragma once

#include "worker/floats.h"

#include <math.h>

enum { SLACK_WORDS = 3 };

struct slack {
    double error;       /* apart from regrouping */
    double magnitude;   /* the regroupable expression that made it, over absolute values */
    uint32_t roundings; /* in that expression */
    uint16_t span;      /* any product of its factors lies within 2^span and 2^-span */
    uint8_t kind;       /* the value's enum scalar_kind, so never zero */
    bool integral : 1;  /* every term of that expression is a small integer: all groupings agree */
    bool fusable : 1;   /* a rounded product, which a `contract` sum may take unrounded */
};

_Static_assert(sizeof(struct slack) == SLACK_WORDS * sizeof(uint64_t), "a slack travels as three terms");

/* Without a branch, which would keep a column loop from running in vectors. */
static inline uint64_t pick_word(uint64_t condition, uint64_t if_so, uint64_t if_not) {
    return if_not ^ ((if_so ^ if_not) & -condition);
}

static inline double pick_double(uint64_t condition, double if_so, double if_not) {
    return as_double(pick_word(condition, double_bits(if_so), double_bits(if_not)));
}

/* Each of two groupings is within relative / (1 - relative) of the true value. */
static inline double regrouping_bound(int precision, double largest, double roundings, double magnitude) {
    double relative = roundings / (double)(UINT64_C(1) << precision);
    return pick_double((relative <= 0.25) & (magnitude * 2 < largest),
                       2 * relative / (1 - relative) * magnitude, INFINITY);
}

/* The whole bound: zero for an exact value, infinity where nothing can be said. */
static inline double slack_bound(const struct slack *slack) {
    if (slack->roundings < 2 || slack->integral)
        return slack->error;
    const struct float_format *format = &float_formats[slack->kind];
    /* An error that one grouping's rounding hides can show in another, which doubles it. */
    return slack->error + (slack->error > 0 ? 2 : 1) * regrouping_bound(format->precision,
                                                                        float_largest(format),
                                                                        slack->roundings, slack->magnitude);
}
