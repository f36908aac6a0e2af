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

/* The whole bound: zero for an exact value, infinity where nothing can be said. */
static inline double slack_bound(const struct slack *slack) {
    if (slack->roundings < 2 || slack->integral)
        return slack->error;
    const struct float_format *format = &float_formats[slack->kind];
    double relative = slack->roundings / (double)(UINT64_C(1) << format->precision);
    if (relative > 0.25 || !(slack->magnitude * 2 < float_largest(format)))
        return INFINITY;
    /* Each of two groupings is within relative / (1 - relative) of the true value. An error that one
     * grouping's rounding hides can show in another, which doubles it. */
    double groupings = slack->error > 0 ? 4 : 2;
    return slack->error + groupings * relative / (1 - relative) * slack->magnitude;
}
