/* What a vector instruction computes: one expression, looped over a wave's lanes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif
#define INLINED static inline __attribute__((always_inline))

/* A lane reads only its own inputs, and before it writes, so a result may be one of the sources. */
#ifdef __clang__
#define INDEPENDENT_LANES
#else
#define INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

enum { MOST_LANES = 64, LANE_BLOCK = 32 };

/* Loops over `count` lanes in blocks of a constant length, which vectorise with no remainder. */
#define EVERY_LANE(i, count)                                     \
    for (size_t block = 0; block < (count); block += LANE_BLOCK) \
    INDEPENDENT_LANES for (size_t i##_in_block = 0, i = block; i##_in_block < LANE_BLOCK; i##_in_block++, i++)

/* All ones if lane i of EVERY_LANE is in the mask. */
#define LANE_IN(mask, i) (((uint32_t)((mask) >> block) & lane_bits[i##_in_block]) ? UINT32_MAX : 0)

typedef uint32_t column[MOST_LANES] __attribute__((aligned(64)));

#define FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const uint32_t lane_bits[LANE_BLOCK] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                               FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

/* A 64-bit value has its high words in the column after its low words. */
struct lanes {
    const uint32_t *sources[3];
    uint32_t *result;
    uint64_t mask;
    uint32_t count, immediate;
};

/* Returns each lane's flag: a carry, or the outcome of a comparison. */
typedef uint64_t lane_meaning(const struct lanes *lanes);

#define SAME_BITS(name, To, From) \
    INLINED To name(From from) {  \
        return (union {           \
                   From from;     \
                   To to;         \
               }){from}           \
            .to;                  \
    }
SAME_BITS(bits_f32, uint32_t, float)
SAME_BITS(bits_f64, uint64_t, double)
SAME_BITS(as_f32, float, uint32_t)
SAME_BITS(as_f64, double, uint64_t)

#define GET_NO(words, i) 0
#define GET_U32(words, i) (words)[i]
#define GET_I32(words, i) ((int32_t)(words)[i])
#define GET_F32(words, i) as_f32((words)[i])
#define GET_U64(words, i) ((words)[i] | (uint64_t)(words)[(i) + MOST_LANES] << 32)
#define GET_I64(words, i) ((int64_t)GET_U64(words, i))
#define GET_F64(words, i) as_f64(GET_U64(words, i))

INLINED void put_wide(uint32_t *words, size_t i, uint64_t value) {
    words[i] = value;
    words[i + MOST_LANES] = value >> 32;
}

#define PUT_FLAG(words, i, value) flag = (value)
#define PUT_U32(words, i, value) (words)[i] = (uint32_t)(value)
#define PUT_F32(words, i, value) (words)[i] = bits_f32(value)
#define PUT_U64(words, i, value) put_wide(words, i, value)
#define PUT_F64(words, i, value) put_wide(words, i, bits_f64(value))

/* The expression sees the sources `a`, `b` and `c`, its `lane`, that lane's bit `in` of the mask read, and
 * the instruction's `immediate`. It may set `flag`. */
#define LANE_LOOP(name, D, A, B, C, ...)                                           \
    static uint64_t name(const struct lanes *lanes) {                              \
        const struct lanes l = *lanes;                                             \
        G_GNUC_UNUSED const uint32_t immediate = l.immediate;                      \
        uint64_t flags = 0;                                                        \
        for (size_t block = 0; block < l.count; block += LANE_BLOCK) {             \
            uint32_t mask = l.mask >> block, block_flags = 0;                      \
            INDEPENDENT_LANES for (size_t i = 0; i < LANE_BLOCK; i++) {            \
                size_t lane = block + i;                                           \
                G_GNUC_UNUSED __auto_type a = GET_##A(l.sources[0], lane);         \
                G_GNUC_UNUSED __auto_type b = GET_##B(l.sources[1], lane);         \
                G_GNUC_UNUSED __auto_type c = GET_##C(l.sources[2], lane);         \
                G_GNUC_UNUSED uint32_t in = mask & lane_bits[i] ? 1 : 0, flag = 0; \
                PUT_##D(l.result, lane, (__VA_ARGS__));                            \
                block_flags |= lane_bits[i] & -(uint32_t)(flag != 0);              \
            }                                                                      \
            flags |= (uint64_t)block_flags << block;                               \
        }                                                                          \
        return flags;                                                              \
    }

/* A meaning that is rare, or calls the maths library, is a plain LANE_LOOP. */
#define MEANING(...) VECTORISED LANE_LOOP(__VA_ARGS__)
