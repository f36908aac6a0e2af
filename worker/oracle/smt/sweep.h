/* Two long computations that differ here and there are hopeless as one question, but easy piece by piece. */
#pragma once

#include "worker/oracle/smt/symbol.h"

/* A term with the same value as `x` for all inputs, in which parts that were proved equal are one. */
struct symbol smt_sweep(struct symbol x);
