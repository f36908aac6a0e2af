/* Runs a GPU kernel. Each wave is a machine of its own, whose lanes are work-items; it runs until it
 * ends, meets a barrier or waits for another. */
#pragma once

#include "worker/oracle/history.h"
#include "worker/oracle/memory.h"

/* How far an atomic operation or a fence reaches; also how far apart two work-items are. */
enum scope { SCOPE_ITEM, SCOPE_WAVE, SCOPE_GROUP, SCOPE_DEVICE, SCOPE_COUNT };

enum { WAVE_NUMBER_BITS = 22 };

/* One work-item's knowledge, in the terms of history.h. */
struct viewpoint {
    uint32_t known;
    uint32_t heard[SCOPE_COUNT]; /* through atomics; an acquiring fence makes it known */
    struct release {
        uint32_t known;
        uint64_t time;
    } released[SCOPE_COUNT]; /* at its last releasing fence */
};

enum wave_state { WAVE_READY, WAVE_POLLING, WAVE_IDLE, WAVE_AT_BARRIER, WAVE_ENDED };

struct wave {
    struct machine machine;
    struct dispatch *dispatch;
    struct workgroup *group;
    uint32_t number;     /* in the launch */
    uint32_t first_item; /* in its workgroup */
    enum wave_state state;
    uint64_t lanes;
    uint64_t absent;            /* the lanes that missed a barrier */
    const struct step *barrier; /* the one that it is at */
    bool was_idle, shares;      /* before its present turn; whether it has touched shared memory in it */
    uint32_t polls;
    uint64_t polled[2]; /* the last addresses */
    struct viewpoint views[WAVE_MOST_LANES];
};

struct workgroup {
    uint32_t id[3];
    uint32_t first_wave;
    GPtrArray *waves;        /* may have more than the launch needs */
    struct object **objects; /* buffers and statics, with its own LDS */
    uint64_t barrier_time;
    uint32_t arriving, passed; /* what its waves bring to the next barrier; what they brought to the last */
    /* A barrier shares these, so that one work-item's atomic may serve its whole workgroup's fences. */
    uint32_t heard, released;
};

struct dispatch {
    struct machine *host; /* holds the input, the buffers and the globals, and receives the ending */
    struct launch launch;
    uint32_t waves_each;
    uint64_t item_ids[3][MOST_WORKGROUP_ITEMS];
    uint32_t order;
    uint8_t turns[WAVE_MOST_LANES]; /* the order in which lanes do their atomics */
    GPtrArray *groups;              /* those that are running, then spare ones */
    uint32_t running;

    struct history *history;
    GHashTable *published; /* what was released through each atomic location */
    uint64_t clock;        /* never goes back, so old stamps need no clearing */
    bool contended;        /* atomics of different work-items met */
    bool awaited;          /* in some launch, a workgroup could not go on without another */
};

struct dispatch *dispatch_new(struct machine *host);
void dispatch_free(struct dispatch *dispatch);

/* Runs lane 0 of the host's prepared call, after memory_reset. Order 0 is forwards, 1 backwards,
 * and the others are shuffles. */
void dispatch_run(struct dispatch *dispatch, const struct launch *launch, const uint64_t *slots,
                  uint32_t order);

/* Such as "work-item 5 of workgroup (1, 0)". */
const char *dispatch_name_item(const struct dispatch *dispatch, uint32_t item);

static inline uint32_t wave_item(const struct wave *wave, uint32_t lane) {
    return wave->number * WAVE_MOST_LANES + lane;
}

/* Ends the whole launch, unless it has ended. */
void dispatch_end(struct wave *wave, uint32_t lane, enum ending ending, const char *why,
                  const struct step *step);

/* Call when the running lanes jump back; `endless` are in a state that they had before. May pause. */
void wave_goes_round(struct wave *wave, struct lanes endless);
