#include "worker/oracle/access.h"

#include "worker/oracle/races.h"

#include <inttypes.h>

enum { IN_ADDRESS, IN_ORIGIN, IN_EXCUSED, IN_REST, ACCESS_WORK = 4 };

/* Lanes whose pointers have one origin. Nearly always that is all of them. */
struct group {
    struct lanes lanes;
    uint64_t origin;
    struct object *object; /* NULL if the origin has none */
    const uint64_t *addresses;
};

typedef void group_action(struct machine *machine, const struct step *step, const struct group *group);

INLINED void for_each_group(struct machine *machine, const struct step *step, group_action *action) {
    const uint64_t *origins = step_input(machine, step, IN_ORIGIN);
    struct lanes left = machine->running;
    if (step->inputs[IN_EXCUSED])
        left = machine_where_equal(machine, step_input(machine, step, IN_EXCUSED), 0);
    machine->work += ACCESS_WORK * (machine->span.end - machine->span.first);
    while (lanes_any(left) && !machine->paused) {
        uint64_t origin = origins[lanes_first(&left)];
        struct group group = {step->constant_inputs >> IN_ORIGIN & 1
                                  ? left
                                  : lanes_both(left, machine_where_equal(machine, origins, origin)),
                              origin, memory_object(machine->memory, origin),
                              step_input(machine, step, IN_ADDRESS)};
        left = lanes_without(left, group.lanes);
        action(machine, step, &group);
    }
}

/* Where a lane's pointer points, in each plane of its object. */
static size_t position(const struct object *object, uint32_t lane, uint64_t address) {
    return object_row(object, lane) + (address - object->address);
}

enum { FAULT_OVERRUN = 1, FAULT_POISON = 2, FAULT_MISALIGNED = 4 };

INLINED bool find_faults(const struct machine *machine, const struct group *group,
                         const uint64_t *restrict bytes, const uint64_t *restrict poison, uint64_t align,
                         uint64_t *restrict faults) {
    const uint64_t base = group->object->address, *addresses = group->addresses,
                   *sizes = group->object->sizes;
    uint64_t any = 0;
    FOR_SPAN (lane, machine->span) {
        uint64_t offset = addresses[lane] - base;
        uint64_t overrun = (offset > sizes[lane]) | (bytes[lane] > sizes[lane] - offset);
        uint64_t misaligned = (addresses[lane] & (align - 1)) != 0;
        faults[lane] = overrun * FAULT_OVERRUN | poison[lane] * FAULT_POISON | misaligned * FAULT_MISALIGNED;
        any |= faults[lane] & machine->mask.column[lane];
    }
    return any;
}

static enum ending ending_outside(enum intent intent) {
    return intent == INTENT_PROMISE ? ENDED_UNDEFINED : ENDED_MEMORY;
}

static void end_at_fault(struct machine *machine, const struct step *step, const struct group *group,
                         uint32_t lane, uint64_t faults) {
    static const char *const verbs[] = {"reads", "writes", "promises"};
    const struct object *object = group->object;
    const char *why = "uses a poison pointer";
    if (faults == FAULT_MISALIGNED)
        why = machine_phrase(machine, "uses a pointer into %s that is less aligned than it says%s",
                             object->name,
                             object->storage == &object->own ? "" : " (`align` in `args` promises more)");
    if (faults & FAULT_OVERRUN)
        why = machine_phrase(machine, "%s %" PRIu64 " bytes at offset %" PRId64 " of %s, which has %" PRIu64,
                             verbs[demand_intent(step->constant)], step_input(machine, step, IN_REST)[lane],
                             (int64_t)(group->addresses[lane] - object->address), object->name,
                             object->sizes[lane]);
    machine_end(machine, lanes_only(lane),
                faults & FAULT_OVERRUN ? ending_outside(demand_intent(step->constant)) : ENDED_UNDEFINED, why,
                step);
}

INLINED void check_group(struct machine *machine, const struct step *step, const struct group *group) {
    const struct object *object = group->object;
    enum intent intent = demand_intent(step->constant);
    uint64_t faults[MOST_LANES];
    if (!object) {
        machine_end(machine, group->lanes, ending_outside(intent), "uses a pointer to no live object", step);
        return;
    }
    if (find_faults(machine, group, step_input(machine, step, IN_REST),
                    step_input(machine, step, IN_REST + 1), demand_align(step->constant), faults)) {
        struct lanes faulty = lanes_where(&group->lanes, faults);
        FOR_EACH_LANE (lane, faulty)
            end_at_fault(machine, step, group, lane, faults[lane]);
    }
    struct lanes inside = lanes_both(group->lanes, machine->running);
    if (intent == INTENT_WRITE && !object->writable)
        machine_end(machine, inside, ENDED_MEMORY,
                    machine_phrase(machine, "writes to %s, which is read-only", object->name), step);
    else if (intent == INTENT_WRITE && group->origin & ORIGIN_NO_WRITE)
        machine_end(machine, inside, ENDED_UNDEFINED,
                    "writes to memory that an attribute says it does not write", step);
    else if (intent == INTENT_WRITE && lanes_any(lanes_without(inside, object->alive)))
        machine_end(machine, lanes_without(inside, object->alive), ENDED_MEMORY,
                    "writes to an alloca outside its lifetime", step);
    else if (intent == INTENT_READ && group->origin & ORIGIN_NO_READ && !object->is_constant)
        machine_end(machine, inside, ENDED_UNDEFINED, "reads memory that an attribute says it does not touch",
                    step);
    if (object->shadow.since && intent != INTENT_PROMISE)
        races_note(machine->wave, step, group->object, lanes_both(inside, machine->running).words[0],
                   group->addresses, step_input(machine, step, IN_REST));
}

static void read_slacks(struct machine *machine, const struct step *step, const struct group *group) {
    const struct slack *slacks = group->object->storage->slacks;
    FOR_EACH_LANE (lane, group->lanes) {
        size_t at = position(group->object, lane, group->addresses[lane]) + piece_offset(step->constant);
        uint64_t words[SLACK_WORDS] = {0};
        if (slacks && at % 2 == 0 && &float_formats[slacks[at / 2].kind] == step->node->detail)
            memcpy(words, &slacks[at / 2], sizeof words);
        for (int word = 0; word < SLACK_WORDS; word++)
            step_output(machine, step, PLANE_COUNT + word)[lane] = words[word];
    }
}

/* Runs `action` with `at` as each lane's position plus `offset`, without a call or a reload. */
#define AT_EACH_POSITION(group, offset, action)                    \
    do {                                                           \
        const size_t stride = object_lane_stride((group)->object); \
        const size_t start = position((group)->object, 0, offset); \
        const uint64_t *restrict addresses = (group)->addresses;   \
        FOR_EACH_LANE (lane, (group)->lanes) {                     \
            size_t at = start + lane * stride + addresses[lane];   \
            action;                                                \
        }                                                          \
    } while (0)

INLINED void read_group(struct machine *machine, const struct step *step, const struct group *group) {
    const uint64_t kept = low_bits(piece_bytes(step->constant) * 8);
    for (uint32_t plane = 0; plane < MIN(width_words(step->out_width), PLANE_COUNT); plane++) {
        const uint8_t *bytes = group->object->storage->planes[plane];
        uint64_t *restrict out = step_output(machine, step, plane);
        if (bytes)
            AT_EACH_POSITION(group, piece_offset(step->constant), out[lane] = load_word(bytes + at) & kept);
        else
            machine_copy(machine, &group->lanes, out, machine_column(machine, 0));
    }
    if (width_words(step->out_width) > PLANE_COUNT)
        read_slacks(machine, step, group);
}

/* Drops the slack of every float that overlaps these bytes. */
static void forget_slacks(struct slack *slacks, size_t at, size_t bytes) {
    for (size_t start = at < 6 ? 0 : (at - 6) / 2 * 2; start < at + bytes; start += 2)
        if (start + float_formats[slacks[start / 2].kind].bits / 8 > at)
            slacks[start / 2] = (struct slack){0};
}

static void write_slacks(struct machine *machine, const struct step *step, const struct group *group) {
    struct slack *slacks = storage_slacks(group->object->storage);
    FOR_EACH_LANE (lane, group->lanes) {
        size_t at = position(group->object, lane, group->addresses[lane]) + piece_offset(step->constant);
        uint64_t words[SLACK_WORDS];
        for (int word = 0; word < SLACK_WORDS; word++)
            words[word] = step_input(machine, step, IN_REST + PLANE_COUNT + word)[lane];
        forget_slacks(slacks, at, piece_bytes(step->constant));
        if (at % 2 == 0)
            memcpy(&slacks[at / 2], words, sizeof words);
    }
}

INLINED bool brings_something(const struct machine *machine, const struct step *step,
                              const struct group *group, uint32_t input) {
    return step->inputs[input] &&
           lanes_any(lanes_both(group->lanes, machine_where(machine, step_input(machine, step, input))));
}

INLINED void write_group(struct machine *machine, const struct step *step, const struct group *group) {
    struct storage *storage = group->object->storage;
    const uint64_t offset = piece_offset(step->constant), size = piece_bytes(step->constant);
    for (int plane = 0; plane < PLANE_COUNT; plane++) {
        if (!storage->planes[plane] && !brings_something(machine, step, group, IN_REST + plane))
            continue;
        uint8_t *restrict bytes = storage_plane(storage, plane);
        const uint64_t *restrict values = step_input(machine, step, IN_REST + plane);
#define STORE(count) AT_EACH_POSITION(group, offset, memcpy(bytes + at, &values[lane], count))
        if (size == 4)
            STORE(4);
        else if (size == 8)
            STORE(8);
        else if (size == 1)
            STORE(1);
        else if (size == 2)
            STORE(2);
        else
            STORE(size);
    }
    if (storage->slacks || brings_something(machine, step, group, IN_REST + PLANE_COUNT + SLACK_WORDS - 1))
        write_slacks(machine, step, group);
}

static void fill_group(struct machine *machine, const struct step *step, const struct group *group) {
    struct storage *storage = group->object->storage;
    FOR_EACH_LANE (lane, group->lanes) {
        size_t at = position(group->object, lane, group->addresses[lane]);
        uint64_t bytes = step_input(machine, step, IN_REST)[lane];
        for (int plane = 0; plane < PLANE_COUNT; plane++) {
            uint8_t value = step_input(machine, step, IN_REST + 1 + plane)[lane];
            if (value || storage->planes[plane])
                memset(storage_plane(storage, plane) + at, value, bytes);
        }
        if (storage->slacks)
            forget_slacks(storage->slacks, at, bytes);
        machine->work += bytes / 8;
    }
}

static void copy_slacks(struct storage *to, size_t to_at, const struct storage *from, size_t from_at,
                        size_t bytes) {
    bool carried = from->slacks && to_at % 2 == 0 && from_at % 2 == 0;
    g_autofree struct slack *moved =
        carried ? g_memdup2(from->slacks + from_at / 2, bytes / 2 * sizeof *moved) : NULL;
    if (to->slacks)
        forget_slacks(to->slacks, to_at, bytes);
    for (size_t i = 0; moved && i < bytes / 2; i++)
        if (moved[i].kind && i * 2 + float_formats[moved[i].kind].bits / 8 <= bytes)
            storage_slacks(to)[to_at / 2 + i] = moved[i];
}

static void copy_group(struct machine *machine, const struct step *step, const struct group *group) {
    struct storage *to = group->object->storage;
    FOR_EACH_LANE (lane, group->lanes) {
        uint64_t bytes = step_input(machine, step, IN_REST)[lane];
        const struct object *source =
            memory_object(machine->memory, step_input(machine, step, IN_REST + 2)[lane]);
        const struct storage *from = source->storage;
        size_t to_at = position(group->object, lane, group->addresses[lane]);
        size_t from_at = position(source, lane, step_input(machine, step, IN_REST + 1)[lane]);
        if (!step->constant && to == from && to_at != from_at && to_at < from_at + bytes &&
            from_at < to_at + bytes) {
            machine_end(machine, lanes_only(lane), ENDED_UNDEFINED, "copies between overlapping bytes", step);
            continue;
        }
        for (int plane = 0; plane < PLANE_COUNT; plane++)
            if (from->planes[plane])
                memmove(storage_plane(to, plane) + to_at, from->planes[plane] + from_at, bytes);
            else if (to->planes[plane])
                memset(to->planes[plane] + to_at, 0, bytes);
        copy_slacks(to, to_at, from, from_at, bytes);
        machine->work += bytes / 8;
    }
}

INLINED void stray_group(struct machine *machine, const struct step *step, const struct group *group) {
    const uint64_t *indexes = step_input(machine, step, IN_REST), *addresses = group->addresses,
                   scale = step->constant;
    uint64_t strays[MOST_LANES];
    if (group->object) {
        const uint64_t base = group->object->address, *sizes = group->object->sizes;
        FOR_SPAN (lane, machine->span) {
            uint64_t from = addresses[lane] - base, index = indexes[lane];
            /* No object has 2^32 bytes, and below that the product cannot wrap. */
            bool far = (index + (UINT64_C(1) << 32)) >> 33 != 0;
            strays[lane] = (index != 0) & (far | (from > sizes[lane]) | (from + index * scale > sizes[lane]));
        }
    } else {
        /* Only null is known to be outside every object, so only the reference gets the benefit of the doubt.
         */
        bool reference = machine->program->subject.role == ROLE_REFERENCE;
        FOR_SPAN (lane, machine->span)
            strays[lane] = indexes[lane] && (reference || !addresses[lane]);
    }
    machine_copy(machine, &group->lanes, step_output(machine, step, 0), strays);
}

#define GROUP_OPERATION(name, action, effect)                                             \
    VECTORISED static void run_##name(struct machine *machine, const struct step *step) { \
        for_each_group(machine, step, action);                                            \
    }                                                                                     \
    const struct operation op_##name = {.run = run_##name, .has_effect = effect};

GROUP_OPERATION(check_access, check_group, true)
GROUP_OPERATION(read, read_group, true)
GROUP_OPERATION(write, write_group, true)
GROUP_OPERATION(fill, fill_group, true)
GROUP_OPERATION(copy, copy_group, true)
GROUP_OPERATION(strays, stray_group, false)
