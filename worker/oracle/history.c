#include "worker/oracle/history.h"

struct fact {
    uint32_t parents[2];
    uint32_t wave;
    uint32_t search; /* the last that reached it */
    uint64_t lanes, time;
};

/* How much of one wave the current search has found. */
struct sighting {
    uint32_t wave;
    uint64_t times[WAVE_MOST_LANES];
};

/* One breadth-first search is kept half done, since the next question is mostly about the same knowledge. */
struct history {
    GArray *facts;
    uint32_t root, search;
    GArray *queue; /* of facts */
    guint next;
    GArray *sightings;
    GArray *places; /* for each wave, where its sighting is if it has one */
    uint64_t effort;
};

struct history *history_new(void) {
    struct history *history = g_new0(struct history, 1);
    history->facts = g_array_new(FALSE, TRUE, sizeof(struct fact));
    history->queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    history->sightings = g_array_new(FALSE, TRUE, sizeof(struct sighting));
    history->places = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    return history;
}

void history_free(struct history *history) {
    g_array_unref(history->facts);
    g_array_unref(history->queue);
    g_array_unref(history->sightings);
    g_array_unref(history->places);
    g_free(history);
}

void history_clear(struct history *history) {
    g_array_set_size(history->facts, 1);
    history->root = 0;
}

static struct fact *fact_at(const struct history *history, uint32_t index) {
    return &g_array_index(history->facts, struct fact, index);
}

static uint32_t add_fact(struct history *history, struct fact fact) {
    g_array_append_val(history->facts, fact);
    history->effort++;
    return history->facts->len - 1;
}

uint32_t history_add(struct history *history, uint32_t known, uint32_t wave, uint64_t lanes, uint64_t time) {
    return add_fact(history, (struct fact){{known}, wave, .lanes = lanes, .time = time});
}

uint32_t history_join(struct history *history, uint32_t one, uint32_t other) {
    uint32_t early = MIN(one, other), late = MAX(one, other), last = history->facts->len - 1;
    if (!early || early == late || fact_at(history, late)->parents[0] == early ||
        fact_at(history, late)->parents[1] == early)
        return late;
    /* The lanes of a wave mostly ask for the same join, one after another. */
    if (fact_at(history, last)->parents[0] == late && fact_at(history, last)->parents[1] == early)
        return last;
    return add_fact(history, (struct fact){.parents = {late, early}});
}

static struct sighting *find_sighting(const struct history *history, uint32_t wave) {
    uint32_t place =
        wave < history->places->len ? g_array_index(history->places, uint32_t, wave) : UINT32_MAX;
    if (place >= history->sightings->len)
        return NULL;
    struct sighting *sighting = &g_array_index(history->sightings, struct sighting, place);
    return sighting->wave == wave ? sighting : NULL;
}

static struct sighting *add_sighting(struct history *history, uint32_t wave) {
    guint place = history->sightings->len;
    g_array_set_size(history->places, MAX(history->places->len, wave + 1));
    g_array_index(history->places, uint32_t, wave) = place;
    g_array_set_size(history->sightings, place + 1);
    struct sighting *sighting = &g_array_index(history->sightings, struct sighting, place);
    sighting->wave = wave;
    return sighting;
}

static void enqueue(struct history *history, uint32_t index) {
    if (!index || fact_at(history, index)->search == history->search)
        return;
    fact_at(history, index)->search = history->search;
    g_array_append_val(history->queue, index);
}

static void take_next(struct history *history) {
    const struct fact *fact = fact_at(history, g_array_index(history->queue, uint32_t, history->next++));
    history->effort++;
    enqueue(history, fact->parents[0]);
    enqueue(history, fact->parents[1]);
    if (!fact->lanes)
        return;
    struct sighting *sighting = find_sighting(history, fact->wave);
    uint64_t *times = (sighting ? sighting : add_sighting(history, fact->wave))->times;
    for (uint64_t left = fact->lanes; left; left &= left - 1)
        times[__builtin_ctzll(left)] = MAX(times[__builtin_ctzll(left)], fact->time);
}

bool history_includes(struct history *history, uint32_t known, uint32_t item, uint64_t time) {
    if (!known)
        return false;
    if (history->root != known) {
        history->root = known;
        history->search++;
        history->next = 0;
        g_array_set_size(history->queue, 0);
        g_array_set_size(history->sightings, 0);
        enqueue(history, known);
    }
    for (;; take_next(history)) {
        const struct sighting *sighting = find_sighting(history, item / WAVE_MOST_LANES);
        if (sighting && sighting->times[item % WAVE_MOST_LANES] >= time)
            return true;
        if (history->next == history->queue->len)
            return false;
    }
}

uint64_t history_take_effort(struct history *history) {
    uint64_t effort = history->effort;
    history->effort = 0;
    return effort;
}
