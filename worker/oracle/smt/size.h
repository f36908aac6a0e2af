/* How large a question is for the solver, and a smaller one that stands for it. */
#pragma once

#include "worker/oracle/smt/symbol.h"

/* Roughly the gates of its circuit. */
uint64_t smt_gates(struct symbol x);

/* `x` with a variable for each large term that the reference and a later stage both compute. If that can
 * never be set, neither can `x`; but its witness may be none of x's. */
struct symbol smt_outline(struct symbol x);
