/* A function of the core IR, ready to run: dead nodes dropped, and a column (a slot) for each result. */
#pragma once

#include "worker/oracle/core.h"

/* Slot 0 always holds zeros, so an input of 0 also says "never anything else". */
struct step {
    column_loop *loop; /* else `run` */
    uint32_t out, x, y, z;
    uint32_t width, out_width; /* of the first operand, and of the result */
    uint64_t constant;
    void (*run)(struct machine *machine, const struct step *step);
    const uint32_t *inputs;
    uint32_t constant_inputs; /* a bit for each of the first 32 inputs that is the same in every lane */
    const struct node *node;
};

struct move {
    uint32_t to, from;
};

struct route {
    uint32_t condition, target;
    bool always;
    uint32_t move_count;
    struct move *moves;
};

struct stretch {
    const struct block *block;
    struct step *steps;
    struct route *routes;
    uint32_t step_count, route_count;
};

struct routine {
    struct stretch *stretches; /* one for each block */
    uint32_t stretch_count;
    uint32_t slot_count;
    uint32_t state_slots;           /* the first slots, which with memory decide all that a loop does next */
    uint32_t kept_slots;            /* the first slots, which outlive their block */
    uint32_t *parameters, *results; /* a slot for each word */
    uint32_t parameter_words, result_words;
};

struct routine *routine_schedule(struct arena *arena, const struct function *function);
