/* Runs routines over a column of inputs at once. Lanes that branch apart wait at their blocks, and
 * the blocks run in order, so lanes come together again wherever their paths do. */
#pragma once

#include "worker/oracle/lanes.h"
#include "worker/oracle/program.h"
#include "worker/oracle/routine.h"

struct machine {
    const struct program *program;
    uint32_t width;  /* lanes in a column */
    size_t stride;   /* words from one slot to the next */
    uint64_t *slots; /* of the running routine */
    struct lanes running;
    struct span span;       /* covers `running` */
    struct lanes_mask mask; /* of `running` */
    uint32_t depth;
    GPtrArray *frames; /* kept between calls, one for each depth */
    size_t frame_bytes;
    struct memory *memory;
    struct wave *wave; /* if its lanes are work-items; their ending is then the wave's to record */
    bool paused;

    /* This column's part of the evaluation, by lane. */
    uint8_t *endings;
    const char **why;
    LLVMValueRef *where;
    GStringChunk *phrases;

    struct oracle_options options;
    uint64_t seeds[MOST_LANES]; /* from each lane's input, for its choices */
    uint64_t steps, instructions, work;
    uint64_t work_limit; /* past it, all but a few lanes are left out */
};

static inline uint64_t *machine_column(const struct machine *machine, uint32_t slot) {
    return machine->slots + slot * machine->stride;
}

static inline uint64_t *step_input(const struct machine *machine, const struct step *step, uint32_t index) {
    return machine_column(machine, step->inputs[index]);
}

static inline uint64_t *step_output(const struct machine *machine, const struct step *step, uint32_t word) {
    return machine_column(machine, step->out + word);
}

/* Whether the column is not zero in some running lane. */
INLINED bool machine_any(const struct machine *machine, const uint64_t *column) {
    uint64_t any = 0;
    FOR_SPAN (lane, machine->span)
        any |= column[lane] & machine->mask.column[lane];
    return any;
}

/* Those of the running lanes where the column equals `value`; where it is not zero. Mostly that is all or
 * none, which is quicker to see. */
INLINED struct lanes machine_where_equal(const struct machine *machine, const uint64_t *column,
                                         uint64_t value) {
    enum { EQUAL = 1, OTHER = 2 };
    uint64_t seen = 0;
    FOR_SPAN (lane, machine->span)
        seen |= machine->mask.column[lane] & (column[lane] == value ? EQUAL : OTHER);
    if (seen == (EQUAL | OTHER))
        return lanes_where_equal(&machine->running, column, value);
    return seen == EQUAL ? machine->running : (struct lanes){0};
}

INLINED struct lanes machine_where(const struct machine *machine, const uint64_t *column) {
    return lanes_without(machine->running, machine_where_equal(machine, column, 0));
}

/* For some of the running lanes. */
INLINED void machine_copy(const struct machine *machine, const struct lanes *set, uint64_t *restrict to,
                          const uint64_t *restrict from) {
    if (!lanes_equal(*set, machine->running))
        lanes_copy(set, to, from);
    else
        FOR_SPAN (lane, machine->span)
            to[lane] ^= (to[lane] ^ from[lane]) & machine->mask.column[lane];
}

/* One of the values that a later stage may pick for something left open. */
static inline uint64_t machine_choice(const struct machine *machine, uint32_t lane, uint64_t site) {
    if (machine->options.way < 2)
        return -(uint64_t)machine->options.way;
    uint64_t mixed = scramble(machine->seeds[lane] + site * 0x2545f4914f6cdd1d);
    const GArray *landmarks = machine->program->landmarks;
    if (mixed % 4 == 2 && landmarks->len)
        return g_array_index(landmarks, uint64_t, mixed / 4 % landmarks->len);
    return mixed % 4 < 2 ? -(mixed % 4) : scramble(mixed);
}

void machine_init(struct machine *machine, const struct program *program);
void machine_release(struct machine *machine);

/* The slots in which the next call of `routine` will run, for its parameters and then its results. */
uint64_t *machine_prepare_call(struct machine *machine, const struct routine *routine);

/* Runs the prepared call for `lanes`, or goes on with it after a pause. Returns those that came back. */
struct lanes machine_call(struct machine *machine, const struct routine *routine, struct lanes lanes);

/* Makes machine_call return at once. The step that paused runs again when it goes on. */
void machine_pause(struct machine *machine);
/* Forgets a paused call. */
void machine_abandon(struct machine *machine);

/* Lasts until the next run. */
const char *machine_phrase(struct machine *machine, const char *format, ...) G_GNUC_PRINTF(2, 3);
extern const char machine_repeats[], machine_out_of_steps[];

/* Ends some of the running lanes. `step` may be NULL. */
void machine_end(struct machine *machine, struct lanes lanes, enum ending ending, const char *why,
                 const struct step *step);

void machine_run_wide(struct machine *machine, const struct step *step);

/* (condition): ends the lanes where it holds. `constant` is the ending, `detail` the phrase. */
extern const struct operation op_end_if;
/* (condition): notes which ways lanes go at the program's decision number `constant`. */
extern const struct operation op_decision;
/* (): the choice at site `constant`. */
extern const struct operation op_choice;
/* (): likewise, whether a use takes the second member of an undef. The solver has it take the first. */
extern const struct operation op_swap;
/* (callee's origin, parameters...) -> its results. `detail` is the call's LLVM function type and
 * `constant` its calling convention; a callee that differs is undefined behaviour. */
extern const struct operation op_call;
/* (address, parameters...) -> the results of the function `detail`. Work-items with the same address
 * run it one after another. */
extern const struct operation op_call_in_turn;
