/* Makes a failing input small: its sizes first, then as many zeros as it can bear, then each value. */
#pragma once

#include "worker/check/stages.h"

/* `best` holds the one input, and ends as the smallest found that fails like `finding`. */
void shrink(struct stages *stages, struct inputs *best, const struct finding *finding);
