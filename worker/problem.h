/* Why a check cannot go on: a verdict other than pass, with its message. */
#pragma once

#include "schema/verdict.h"

#include <glib.h>

struct problem {
    enum verdict verdict;
    char message[1024];
};

/* Always false, so that a failing function can end with `return problem_set(...)`. */
bool problem_set(struct problem *problem, enum verdict verdict, const char *format, ...) G_GNUC_PRINTF(3, 4);
