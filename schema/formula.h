/* Arithmetic over parameters, such as "rows*(%1+1)/2": integers, names, + - * / %, min, max, brackets. */
#pragma once

#include "common/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct formula {
    const char *text;
    const char **names; /* each parameter once, without its % sign: "rows", "1" */
    int name_count;
    struct formula_step *steps;
    int step_count;
};

/* NULL and a message, owned by the arena, if the text is no formula. */
struct formula *formula_parse(struct arena *arena, const char *text, const char **message);

/* `values` follows `names`. False on overflow or division by zero. */
bool formula_evaluate(const struct formula *formula, const int64_t *values, int64_t *result);
