#include "worker/oracle/lanes.h"

/* Each word of a set is worked over the lane groups from its lowest member to its highest. */
#define FOR_EACH_GROUPED_LANE(bit, word)                                            \
    for (uint64_t bit = __builtin_ctzll(word) / LANE_GROUP * LANE_GROUP,            \
                  bit##_end = 64 - __builtin_clzll(word) / LANE_GROUP * LANE_GROUP; \
         bit < bit##_end; bit++)

VECTORISED uint32_t lanes_count(const struct lanes *set) {
    uint32_t count = 0;
    for (int i = 0; i < LANE_WORDS; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

VECTORISED struct lanes lanes_where_equal(const struct lanes *set, const uint64_t *column, uint64_t value) {
    struct lanes found = {0};
    for (int i = 0; i < LANE_WORDS; i++, column += 64) {
        uint64_t word = set->words[i], equal = 0;
        if (word)
            FOR_EACH_GROUPED_LANE(bit, word)
        equal |= (uint64_t)(column[bit] == value) << bit;
        found.words[i] = equal & word;
    }
    return found;
}

struct lanes lanes_where(const struct lanes *set, const uint64_t *column) {
    return lanes_without(*set, lanes_where_equal(set, column, 0));
}

#define BLEND(value)                                                   \
    for (size_t i = 0; i < LANE_WORDS; i++) {                          \
        uint64_t word = set->words[i];                                 \
        if (word == ~UINT64_C(0))                                      \
            for (size_t lane = i * 64; lane < i * 64 + 64; lane++)     \
                to[lane] = (value);                                    \
        else if (word)                                                 \
            FOR_EACH_GROUPED_LANE(bit, word) {                         \
                size_t lane = i * 64 + bit;                            \
                to[lane] ^= (to[lane] ^ (value)) & -(word >> bit & 1); \
            }                                                          \
    }

VECTORISED void lanes_copy(const struct lanes *set, uint64_t *restrict to,
                           const uint64_t *restrict from){BLEND(from[lane])}

VECTORISED void lanes_fill(const struct lanes *set, uint64_t *to, uint64_t value) {
    BLEND(value)
}
