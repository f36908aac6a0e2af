#include "worker/oracle/across.h"

#include "worker/oracle/dispatch.h"

static void run_index(struct machine *machine, const struct step *step) {
    const struct wave *wave = machine->wave;
    const struct launch *launch = &wave->dispatch->launch;
    const uint32_t *uniform[] = {NULL, wave->group->id, launch->block, launch->grid};
    uint64_t *out = step_output(machine, step, 0), axis = step->constant % 3;
    if (step->constant < INDEX_GROUP)
        lanes_copy(&machine->running, out, wave->dispatch->item_ids[axis] + wave->first_item);
    else
        lanes_fill(&machine->running, out, uniform[step->constant / 3][axis]);
}

static void run_by_lane(struct machine *machine, const struct step *step) {
    lanes_copy(&machine->running, step_output(machine, step, 0), step->node->detail);
}

static void run_ballot(struct machine *machine, const struct step *step) {
    lanes_fill(&machine->running, step_output(machine, step, 0),
               lanes_where(&machine->running, step_input(machine, step, 0)).words[0]);
}

static void run_from_lane(struct machine *machine, const struct step *step) {
    const uint64_t *words = step_input(machine, step, 0), *sources = step_input(machine, step, 1);
    const uint64_t last = machine->width - 1, kept = low_bits(step->out_width);
    uint64_t *restrict out = step_output(machine, step, 0);
    FOR_EACH_LANE (lane, machine->running)
        out[lane] = words[sources[lane] & last] & kept;
}

static void run_sender(struct machine *machine, const struct step *step) {
    const uint64_t *targets = step_input(machine, step, 0);
    uint64_t *out = step_output(machine, step, 0);
    lanes_fill(&machine->running, out, WAVE_MOST_LANES);
    FOR_EACH_LANE (lane, machine->running)
        if (lanes_have(&machine->running, targets[lane]))
            out[targets[lane]] = lane;
}

static void run_reduce_lanes(struct machine *machine, const struct step *step) {
    const struct operation *primitive = &primitives[step->constant];
    const uint64_t *words = step_input(machine, step, 0);
    const uint32_t first = lanes_first(&machine->running);
    uint64_t total[LANE_GROUP] = {words[first]}, next[LANE_GROUP] = {0}, result[LANE_GROUP];
    FOR_EACH_LANE (lane, machine->running) {
        if (lane == first)
            continue;
        next[0] = words[lane];
        primitive->loop(result, total, next, next, LANE_GROUP, step);
        total[0] = !primitive->is_test ? result[0] : result[0] ? total[0] : next[0];
    }
    lanes_fill(&machine->running, step_output(machine, step, 0), total[0]);
}

const struct operation op_index = {.run = run_index};
const struct operation op_by_lane = {.run = run_by_lane};
const struct operation op_ballot = {.run = run_ballot};
const struct operation op_from_lane = {.run = run_from_lane};
const struct operation op_sender = {.run = run_sender};
const struct operation op_reduce_lanes = {.run = run_reduce_lanes};
