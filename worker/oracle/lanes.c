#include "worker/oracle/lanes.h"

/* Shifting by the lane is slower than loading its bit. */
#define BITS4(n) UINT64_C(1) << (n), UINT64_C(2) << (n), UINT64_C(4) << (n), UINT64_C(8) << (n)
#define BITS16(n) BITS4(n), BITS4(n + 4), BITS4(n + 8), BITS4(n + 12)
static const uint64_t lane_bits[64] = {BITS16(0), BITS16(16), BITS16(32), BITS16(48)};

/* A word of a set is worked over the lane groups from its lowest member to its highest. Loops of a fixed
 * length need no prologue. */
#define OVER_WORD(word, statement)                                         \
    do {                                                                   \
        size_t first = __builtin_ctzll(word) / LANE_GROUP * LANE_GROUP;    \
        size_t end = 64 - __builtin_clzll(word) / LANE_GROUP * LANE_GROUP; \
        if (end - first == 64)                                             \
            for (size_t bit = 0; bit < 64; bit++)                          \
                statement;                                                 \
        else                                                               \
            for (; first < end; first += LANE_GROUP)                       \
                for (size_t bit = first; bit < first + LANE_GROUP; bit++)  \
                    statement;                                             \
    } while (0)

VECTORISED void lanes_mask_set(struct lanes_mask *mask, const struct lanes *set) {
    mask->set = *set;
    mask->span = lanes_span(set);
    mask->count = 0;
    for (size_t i = mask->span.first / 64; i * 64 < mask->span.end; i++) {
        const uint64_t word = set->words[i];
        mask->count += __builtin_popcountll(word);
        for (size_t bit = 0; bit < 64; bit++)
            mask->column[i * 64 + bit] = -(uint64_t)((word & lane_bits[bit]) != 0);
    }
}

VECTORISED struct lanes lanes_where_equal(const struct lanes *set, const uint64_t *column, uint64_t value) {
    struct lanes found = {0};
    for (int i = 0; i < LANE_WORDS; i++, column += 64) {
        uint64_t word = set->words[i], equal = 0;
        if (word && !(word & (word - 1)))
            equal = -(uint64_t)(column[__builtin_ctzll(word)] == value);
        else if (word)
            OVER_WORD(word, equal |= lane_bits[bit] & -(uint64_t)(column[bit] == value));
        found.words[i] = equal & word;
    }
    return found;
}

struct lanes lanes_where(const struct lanes *set, const uint64_t *column) {
    return lanes_without(*set, lanes_where_equal(set, column, 0));
}

VECTORISED void lanes_copy(const struct lanes *set, uint64_t *restrict to, const uint64_t *restrict from) {
    for (int i = 0; i < LANE_WORDS; i++, to += 64, from += 64) {
        uint64_t word = set->words[i];
        if (word)
            OVER_WORD(word, to[bit] ^= (to[bit] ^ from[bit]) & -(uint64_t)((word & lane_bits[bit]) != 0));
    }
}

VECTORISED void lanes_fill(const struct lanes *set, uint64_t *to, uint64_t value) {
    for (int i = 0; i < LANE_WORDS; i++, to += 64) {
        uint64_t word = set->words[i];
        if (word)
            OVER_WORD(word, to[bit] ^= (to[bit] ^ value) & -(uint64_t)((word & lane_bits[bit]) != 0));
    }
}
