/* What the reference leaves open about a float operation's result: which bits, and how large an error. */
#pragma once

#include "worker/oracle/arithmetic.h"

/* The FREEDOM_ bits by which this use may give another number than the exact one. */
unsigned float_call_freedoms(const struct float_call *call);

enum { FREEDOM_OPERAND_INPUTS = 2 + SLACK_WORDS };

/* (the exact result; then for each of three operands its bits, unspecified bits and slack)
 * -> the result's unspecified bits and, if the width has room for it, its slack. */
extern const struct operation op_freedom;

/* (an exact result, whether an operand may be a signalling NaN) -> its unspecified bits, which only a
 * NaN has. `detail` is its format. */
extern const struct operation op_nan_freedom;
