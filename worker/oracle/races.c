/* Each granule of shared memory remembers its last plain write, and two each of the reads and atomic
 * writes since. Every race reported is real. One can hide behind two later, ordered accesses of the
 * same kind, which keeping the one from furthest away makes rare. */
#include "worker/oracle/races.h"

#include "worker/oracle/access.h"
#include "worker/oracle/ordering.h"

#include <inttypes.h>

/* A stamp is a time, a work-item, and the scope of an atomic access. */
enum { SCOPE_BITS = 2, ITEM_BITS = WAVE_NUMBER_BITS + 6, TIME_SHIFT = ITEM_BITS + SCOPE_BITS };
enum { USUAL_SHIFT = 2, GRANULE_WORK = 16 };

static const uint32_t kept_stamps[TRACE_COUNT] = {1, 2, 2};

struct toucher {
    struct wave *wave;
    const struct viewpoint *view;
    uint64_t stamp;
    uint64_t stale; /* stamps below this are of an earlier launch or workgroup */
    bool is_volatile;
};

static uint32_t stamp_item(uint64_t stamp) {
    return stamp >> SCOPE_BITS & low_bits(ITEM_BITS);
}

static enum scope stamp_scope(uint64_t stamp) {
    return stamp & low_bits(SCOPE_BITS);
}

static enum scope distance(const struct wave *wave, uint64_t stamp) {
    uint32_t other = stamp_item(stamp) / WAVE_MOST_LANES;
    return other == wave->number                                          ? SCOPE_WAVE
           : other - wave->group->first_wave < wave->dispatch->waves_each ? SCOPE_GROUP
                                                                          : SCOPE_DEVICE;
}

void races_watch(const struct dispatch *dispatch, struct object *object) {
    struct shadow *shadow = &object->shadow;
    if (shadow->bytes < object->sizes[0] || !shadow->since) {
        uint32_t shift = shadow->since ? shadow->shift : USUAL_SHIFT;
        shadow_release(shadow);
        *shadow = (struct shadow){.bytes = object->sizes[0] + (1 << USUAL_SHIFT), .shift = shift};
    }
    shadow->since = dispatch->clock;
}

static size_t trace_length(const struct shadow *shadow, enum trace trace) {
    return (shadow->bytes >> shadow->shift) * kept_stamps[trace];
}

static void halve_granules(struct shadow *shadow) {
    for (enum trace trace = 0; trace < TRACE_COUNT; trace++) {
        size_t length = trace_length(shadow, trace), each = kept_stamps[trace];
        uint64_t *coarse = shadow->traces[trace];
        if (!coarse)
            continue;
        uint64_t *fine = shadow->traces[trace] = g_new0(uint64_t, 2 * (length + each));
        for (size_t i = 0; i < length; i++)
            if (coarse[i])
                fine[2 * i - i % each] = fine[2 * i - i % each + each] = coarse[i];
        g_free(coarse);
    }
    shadow->shift--;
}

static bool is_foreign(const struct toucher *t, uint64_t stamp) {
    return stamp >= t->stale && stamp_item(stamp) != stamp_item(t->stamp);
}

static bool comes_after(const struct toucher *t, uint64_t stamp) {
    struct dispatch *dispatch = t->wave->dispatch;
    if (MIN(stamp_scope(stamp), stamp_scope(t->stamp)) >= distance(t->wave, stamp)) {
        dispatch->contended = true;
        return true;
    }
    uint32_t known = t->view->known;
    /* A volatile read goes past the caches, which is all that an acquiring fence would add. */
    if (t->is_volatile)
        known = history_join(dispatch->history, known, ordering_heard(t->wave, t->view, SCOPE_DEVICE));
    return history_includes(dispatch->history, known, stamp_item(stamp), stamp >> TIME_SHIFT);
}

/* How likely a stamp is to race with what this work-item's neighbours do next. */
static int worth(const struct toucher *t, uint64_t stamp) {
    if (!is_foreign(t, stamp))
        return -1;
    enum scope far = distance(t->wave, stamp);
    return far < SCOPE_DEVICE && stamp >> TIME_SHIFT <= t->wave->group->barrier_time ? 0 : (int)far;
}

static void remember(const struct toucher *t, uint64_t pair[2]) {
    if (is_foreign(t, pair[0]) && worth(t, pair[0]) >= worth(t, pair[1]))
        pair[1] = pair[0];
    pair[0] = t->stamp;
}

static void report(const struct toucher *t, const struct step *step, const struct object *object,
                   size_t granule, enum trace own, enum trace trace, uint64_t stamp) {
    static const char *const verbs[TRACE_COUNT] = {"writes", "updates", "reads"};
    struct machine *machine = &t->wave->machine;
    const struct dispatch *dispatch = t->wave->dispatch;
    bool atomics = stamp_scope(stamp) && stamp_scope(t->stamp);
    machine_end(
        machine, lanes_only(stamp_item(t->stamp) % WAVE_MOST_LANES), ENDED_RACE,
        machine_phrase(machine, "has a race on offset %zu of %s: %s %s it and %s %s it, %s",
                       granule << object->shadow.shift, object->name,
                       dispatch_name_item(dispatch, stamp_item(stamp)), verbs[trace],
                       dispatch_name_item(dispatch, stamp_item(t->stamp)), verbs[own],
                       atomics ? "by atomics whose scope does not hold both" : "with no order between them"),
        step);
}

static inline bool touch(const struct toucher *t, const struct step *step, const struct object *object,
                         size_t granule, enum trace own) {
    uint64_t *const *traces = object->shadow.traces;
    for (enum trace trace = 0; trace < (own == TRACE_READS ? TRACE_READS : TRACE_COUNT); trace++)
        for (uint32_t i = 0; traces[trace] && i < kept_stamps[trace]; i++) {
            uint64_t *stamp = &traces[trace][granule * kept_stamps[trace] + i];
            if (is_foreign(t, *stamp) && !comes_after(t, *stamp)) {
                report(t, step, object, granule, own, trace, *stamp);
                return false;
            }
            if (own == TRACE_WRITES)
                *stamp = 0;
        }
    if (own == TRACE_WRITES)
        traces[own][granule] = t->stamp;
    else
        remember(t, &traces[own][granule * 2]);
    return true;
}

/* Those that miss a barrier may only end: to go on beside the others shows that they were wanted there. */
static bool rejoins(struct wave *wave, const struct step *step) {
    uint64_t running = wave->machine.running.words[0];
    if (!(running & wave->absent) || !(running & ~wave->absent) || wave->machine.program->subject.optimized)
        return false;
    ordering_report_absent(wave, step, "rejoins the others");
    return true;
}

void races_note(struct wave *wave, const struct step *step, struct object *object, uint64_t lanes,
                const uint64_t *addresses, const uint64_t *bytes) {
    struct shadow *shadow = &object->shadow;
    const uint32_t traits = demand_traits(step->constant), scope = traits & TRAIT_SCOPE;
    const bool writes = demand_intent(step->constant) == INTENT_WRITE;
    const enum trace own = !writes ? TRACE_READS : scope ? TRACE_UPDATES : TRACE_WRITES;
    const uint64_t first_stamp =
        wave->dispatch->clock << TIME_SHIFT | wave_item(wave, 0) << SCOPE_BITS | scope;
    struct toucher t = {wave, .stale = shadow->since << TIME_SHIFT, .is_volatile = traits & TRAIT_VOLATILE};
    if (!lanes || rejoins(wave, step))
        return;
    wave->shares = true;
    if (!shadow->traces[own])
        shadow->traces[own] = g_new0(uint64_t, trace_length(shadow, own));
    for (; lanes; lanes &= lanes - 1) {
        uint32_t lane = __builtin_ctzll(lanes);
        uint64_t offset = addresses[lane] - object->address;
        while ((offset | bytes[lane]) & ((1U << shadow->shift) - 1))
            halve_granules(shadow);
        t.view = &wave->views[lane];
        t.stamp = first_stamp | lane << SCOPE_BITS;
        size_t granule = offset >> shadow->shift, count = bytes[lane] >> shadow->shift;
        wave->machine.work += GRANULE_WORK * count;
        for (size_t i = 0; i < count; i++)
            if (!touch(&t, step, object, granule + i, own))
                return;
        if (scope)
            ordering_note_atomic(wave, lane, object, addresses[lane], traits, writes);
    }
}
