/* As on the hardware, a releasing atomic is a fence and then a relaxed one, and an acquiring atomic
 * is a relaxed one and then a fence. */
#include "worker/oracle/ordering.h"

#include "worker/oracle/access.h"

enum { FENCE_WORK = 500 };

static uint32_t join(const struct wave *wave, uint32_t one, uint32_t other) {
    return !one || !other ? one | other : history_join(wave->dispatch->history, one, other);
}

uint32_t ordering_heard(const struct wave *wave, const struct viewpoint *view, enum scope scope) {
    return join(wave, view->heard[scope], scope == SCOPE_DEVICE ? wave->group->heard : 0);
}

static void fence(struct wave *wave, uint64_t kind) {
    enum scope widest = kind % SCOPE_COUNT;
    FOR_EACH_LANE (lane, wave->machine.running) {
        struct viewpoint *view = &wave->views[lane];
        for (enum scope scope = SCOPE_WAVE; kind & FENCE_ACQUIRES && scope <= widest; scope++) {
            view->known = join(wave, view->known, ordering_heard(wave, view, scope));
            view->heard[scope] = 0;
        }
        for (enum scope scope = SCOPE_WAVE; kind & FENCE_RELEASES && scope <= widest; scope++)
            view->released[scope] = (struct release){view->known, wave->dispatch->clock};
    }
    wave->dispatch->clock++;
    wave->machine.work += FENCE_WORK;
}

/* What these lanes released to a scope after a time. Lanes that are alike share a fact. */
static uint32_t gather(const struct wave *wave, uint64_t lanes, enum scope scope, uint64_t after) {
    uint32_t all = 0;
    while (lanes) {
        struct release first = wave->views[__builtin_ctzll(lanes)].released[scope];
        uint64_t alike = 0;
        for (uint64_t left = lanes; left; left &= left - 1) {
            const struct release *other = &wave->views[__builtin_ctzll(left)].released[scope];
            alike |= other->known == first.known && other->time == first.time ? left & -left : 0;
        }
        lanes &= ~alike;
        if (first.time > after)
            all = join(wave, all,
                       history_add(wave->dispatch->history, first.known, wave->number, alike, first.time));
    }
    return all;
}

static void note_poll(struct wave *wave, uint64_t address) {
    wave->polls += address == wave->polled[0] || address == wave->polled[1];
    wave->polled[1] = wave->polled[0];
    wave->polled[0] = address;
}

void ordering_note_atomic(struct wave *wave, uint32_t lane, const struct object *object, uint64_t address,
                          uint32_t traits, bool writes) {
    GHashTable *published = wave->dispatch->published;
    struct viewpoint *view = &wave->views[lane];
    const uint64_t owners[SCOPE_COUNT] = {0, wave->number, wave->group->first_wave, 0};
    enum scope widest = MIN(traits & TRAIT_SCOPE, object->is_local ? SCOPE_GROUP : SCOPE_DEVICE);
    if (traits & TRAIT_POLLS && lane == lanes_first(&wave->machine.running))
        note_poll(wave, address);
    for (enum scope scope = SCOPE_WAVE; scope <= widest; scope++) {
        void *key = GSIZE_TO_POINTER(scramble(address) + owners[scope] * SCOPE_COUNT + scope);
        uint32_t before = GPOINTER_TO_UINT(g_hash_table_lookup(published, key));
        /* An update carries on what was released before it; a store starts again. */
        uint32_t carried = traits & TRAIT_READS ? before : 0;
        view->heard[scope] = join(wave, view->heard[scope], carried);
        if (!writes)
            continue;
        uint32_t own = join(wave, gather(wave, UINT64_C(1) << lane, scope, 0),
                            scope == SCOPE_DEVICE ? wave->group->released : 0);
        uint32_t after = join(wave, carried, own);
        if (after != before)
            g_hash_table_insert(published, key, GUINT_TO_POINTER(after));
    }
}

static void learn(struct wave *wave, enum scope scope, uint32_t gathered) {
    FOR_EACH_LANE (lane, wave->machine.running) {
        struct viewpoint *view = &wave->views[lane];
        bool brought_all = view->released[scope].time && view->released[scope].known == view->known;
        view->known = brought_all ? gathered : join(wave, view->known, gathered);
    }
}

void ordering_report_absent(struct wave *wave, const struct step *step, const char *what) {
    struct machine *machine = &wave->machine;
    uint32_t lane = __builtin_ctzll(machine->running.words[0] & wave->absent);
    machine_end(machine, lanes_only(lane), ENDED_RACE,
                machine_phrase(machine,
                               "has a barrier that not all work-items reach: %s misses it, and then %s",
                               dispatch_name_item(wave->dispatch, wave_item(wave, lane)), what),
                step);
}

static void arrive(struct wave *wave, const struct step *step) {
    struct workgroup *group = wave->group;
    uint64_t running = wave->machine.running.words[0];
    wave->absent = wave->lanes & ~running;
    group->arriving = join(wave, group->arriving, gather(wave, running, SCOPE_GROUP, 0));
    group->released = join(wave, group->released, gather(wave, running, SCOPE_DEVICE, group->barrier_time));
    FOR_EACH_LANE (lane, wave->machine.running) {
        group->heard = join(wave, group->heard, wave->views[lane].heard[SCOPE_DEVICE]);
        wave->views[lane].heard[SCOPE_DEVICE] = 0;
    }
    wave->barrier = step;
    wave->state = WAVE_AT_BARRIER;
    wave->machine.work += 2 * FENCE_WORK;
    machine_pause(&wave->machine);
}

/* Runs twice: on arriving, and when the wave goes on. */
static void run_barrier(struct machine *machine, const struct step *step) {
    struct wave *wave = machine->wave;
    if (wave->barrier) {
        wave->barrier = NULL;
        learn(wave, SCOPE_GROUP, wave->group->passed);
    } else if (machine->running.words[0] & wave->absent) {
        ordering_report_absent(wave, step, "waits at a barrier itself");
    } else {
        arrive(wave, step);
    }
}

static void run_wave_barrier(struct machine *machine, G_GNUC_UNUSED const struct step *step) {
    struct wave *wave = machine->wave;
    fence(wave, SCOPE_WAVE | FENCE_RELEASES);
    learn(wave, SCOPE_WAVE, gather(wave, machine->running.words[0], SCOPE_WAVE, 0));
}

static void run_fence(struct machine *machine, const struct step *step) {
    fence(machine->wave, step->constant);
}

const struct operation op_fence = {.run = run_fence, .has_effect = true};
const struct operation op_barrier = {.run = run_barrier, .has_effect = true};
const struct operation op_wave_barrier = {.run = run_wave_barrier, .has_effect = true};
