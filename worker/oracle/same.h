/* Whether two programs are one and the same core IR, so that each refines the other without a solver. */
#pragma once

#include "worker/oracle/program.h"

bool programs_are_same(const struct program *x, const struct program *y);
