/* The rules of freedom.c for one input, which the column loops of freedom_columns.c fall back on. */
#pragma once

#include "worker/oracle/freedom.h"
#include "worker/oracle/oracle.h"

enum { MOST_CANDIDATES = 6, WIDEST_SPAN = 9999 };

struct operand {
    uint64_t bits, unknown;
    struct slack slack;
    double value, error;
    uint64_t candidates[MOST_CANDIDATES];
    int count;
};

static inline bool may_signal(const struct float_format *format, uint64_t bits, uint64_t unknown) {
    return float_is_nan(format, bits) & (((~bits | unknown) & format->quiet) != 0);
}

static inline uint64_t nan_freedom(const struct float_format *format, bool may_be_signalling) {
    return format->sign | (format->quiet - 1) | (may_be_signalling ? format->quiet : 0);
}

/* Given each operand's bits, unspecified bits and slack: the result's unspecified bits, and its slack. */
uint64_t freedom_of(const struct float_call *call, struct operand *x, uint64_t exact, struct slack *slack);
