/* A set of lanes. Each lane runs one input; a column holds one value for each lane. */
#pragma once

#include "worker/oracle/core.h"

enum { MOST_LANES = 256, LANE_WORDS = MOST_LANES / 64 };

struct lanes {
    uint64_t words[LANE_WORDS];
};

/* The lanes from `first` up to `end`, both multiples of LANE_GROUP, which cover a set. */
struct span {
    uint32_t first, end;
};

static inline bool lanes_any(struct lanes set) {
    uint64_t any = 0;
    for (int i = 0; i < LANE_WORDS; i++)
        any |= set.words[i];
    return any != 0;
}

static inline bool lanes_have(const struct lanes *set, uint32_t lane) {
    return set->words[lane / 64] >> lane % 64 & 1;
}

static inline void lanes_add(struct lanes *set, uint32_t lane) {
    set->words[lane / 64] |= UINT64_C(1) << lane % 64;
}

#define LANES_OPERATOR(name, expression)                              \
    static inline struct lanes name(struct lanes a, struct lanes b) { \
        for (int i = 0; i < LANE_WORDS; i++)                          \
            a.words[i] = expression;                                  \
        return a;                                                     \
    }
LANES_OPERATOR(lanes_both, a.words[i] & b.words[i])
LANES_OPERATOR(lanes_either, a.words[i] | b.words[i])
LANES_OPERATOR(lanes_without, a.words[i] & ~b.words[i])

static inline bool lanes_equal(struct lanes a, struct lanes b) {
    uint64_t differing = 0;
    for (int i = 0; i < LANE_WORDS; i++)
        differing |= a.words[i] ^ b.words[i];
    return !differing;
}

static inline struct lanes lanes_only(uint32_t lane) {
    struct lanes set = {0};
    lanes_add(&set, lane);
    return set;
}

/* MOST_LANES for an empty set. */
static inline uint32_t lanes_first(const struct lanes *set) {
    for (uint32_t i = 0; i < LANE_WORDS; i++)
        if (set->words[i])
            return i * 64 + __builtin_ctzll(set->words[i]);
    return MOST_LANES;
}

static inline struct span lanes_span(const struct lanes *set) {
    for (uint32_t i = LANE_WORDS; i-- > 0;)
        if (set->words[i])
            return (struct span){lanes_first(set) / LANE_GROUP * LANE_GROUP,
                                 i * 64 + 64 - __builtin_clzll(set->words[i]) / LANE_GROUP * LANE_GROUP};
    return (struct span){0, 0};
}

/* `break` leaves only the current word of lanes. */
#define FOR_EACH_LANE(lane, set)                                                            \
    for (uint32_t lane##_word = 0, lane = 0; lane##_word < LANE_WORDS; lane##_word++)       \
        for (uint64_t lane##_left = (set).words[lane##_word];                               \
             lane##_left && (lane = lane##_word * 64 + __builtin_ctzll(lane##_left), true); \
             lane##_left &= lane##_left - 1)

/* Saying that it is whole groups spares the loop its scalar end. */
#define FOR_SPAN(lane, span)                                                                            \
    for (size_t lane = (span).first, lane##_end = lane + ((span).end - lane) / LANE_GROUP * LANE_GROUP; \
         lane != lane##_end; lane++)

/* What follows from a set, kept while it stays the same. */
struct lanes_mask {
    struct lanes set;
    struct span span;
    uint32_t count;
    uint64_t *column; /* over the span: all ones for a member, else zero */
};

void lanes_mask_set(struct lanes_mask *mask, const struct lanes *set);

/* Those of `set` where the column is not zero; where it equals `value`. */
struct lanes lanes_where(const struct lanes *set, const uint64_t *column);
struct lanes lanes_where_equal(const struct lanes *set, const uint64_t *column, uint64_t value);

void lanes_copy(const struct lanes *set, uint64_t *restrict to, const uint64_t *restrict from);
void lanes_fill(const struct lanes *set, uint64_t *to, uint64_t value);
