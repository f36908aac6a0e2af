#include "worker/oracle/repeat.h"

#include "worker/oracle/memory.h"

enum { FIRST_NOTE = 256, BYTES_HASHED_PER_VISIT = 4 };

struct repeat_note {
    uint32_t block;
    uint32_t changing; /* the slot that last differed, which nearly always does again */
    struct lanes lanes;
    uint64_t memory[MOST_LANES]; /* a hash for each lane */
    uint64_t slots[];
};

static void take_note(struct repeat_watch *watch, const struct machine *machine,
                      const struct routine *routine, uint32_t block) {
    size_t bytes = routine->state_slots * machine->stride * sizeof(uint64_t);
    if (!watch->note)
        watch->note = g_malloc(sizeof *watch->note + bytes);
    watch->note->block = block;
    watch->note->changing = 0;
    watch->note->lanes = machine->running;
    memcpy(watch->note->slots, machine->slots, bytes);
    FOR_EACH_LANE (lane, machine->running)
        watch->note->memory[lane] = memory_hash(machine, lane);
}

static bool repeats(struct repeat_note *note, const struct machine *machine, const struct routine *routine,
                    uint32_t lane) {
    for (uint32_t tried = 0; tried < routine->state_slots; tried++) {
        size_t at = note->changing * machine->stride + lane;
        if (note->slots[at] != machine->slots[at])
            return false;
        note->changing = note->changing + 1 < routine->state_slots ? note->changing + 1 : 0;
    }
    if (note->memory[lane] == memory_hash(machine, lane))
        return true;
    /* Only memory changes: hashing it in every round would cost more than the loop. */
    note->lanes = lanes_without(note->lanes, lanes_only(lane));
    return false;
}

struct lanes repeat_watch_visit(struct repeat_watch *watch, struct machine *machine,
                                const struct routine *routine, uint32_t block) {
    uint64_t visits = ++watch->visits;
    struct lanes endless = {0};
    if (watch->note && watch->note->block == block) {
        struct lanes watched = lanes_both(watch->note->lanes, machine->running);
        /* The first lane stands for all: one that is merely slow ends, and the next takes its turn. */
        if (lanes_any(watched) && repeats(watch->note, machine, routine, lanes_first(&watched)))
            FOR_EACH_LANE (lane, watched)
                if (repeats(watch->note, machine, routine, lane))
                    lanes_add(&endless, lane);
    }
    if (visits >= FIRST_NOTE && !(visits & (visits - 1)) &&
        visits * BYTES_HASHED_PER_VISIT >= memory_writable_bytes(machine->memory))
        take_note(watch, machine, routine, block);
    return endless;
}

void repeat_watch_release(struct repeat_watch *watch) {
    g_clear_pointer(&watch->note, g_free);
}
