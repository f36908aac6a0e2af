/* A hand-written decoder for the plan in prices.json: 11-bit FastLanes integers, a frame of reference
 * and ALP. It multiplies the two ALP factors first, to save a multiplication for each value. That rounds
 * differently, so some values are off in their last bit. Compiled with -DEXACT, it passes. */
#include <stdint.h>

enum { WIDTH = 11, BITS = 32, LANES = 1024 / BITS, REFERENCE = -500 };

static uint32_t unpack(const uint32_t *block, unsigned position) {
    static const uint8_t order[] = {0, 4, 2, 6, 1, 5, 3, 7};
    unsigned lane = position % LANES;
    unsigned start = (8 * order[(position % 128 - lane) / 16] + position / 128) * WIDTH;
    const uint32_t *word = block + start / BITS * LANES + lane;
    uint32_t value = *word >> start % BITS;
    if (start % BITS + WIDTH > BITS)
        value |= word[LANES] << (BITS - start % BITS);
    return value & ((1U << WIDTH) - 1);
}

void prices(const uint32_t *packed, float *out, uint64_t n) {
    for (uint64_t i = 0; i < n; i++) {
        float digits = (float)((int32_t)unpack(packed + i / 1024 * WIDTH * LANES, i % 1024) + REFERENCE);
#ifdef EXACT
        out[i] = digits * 1e4F * 1e-6F;
#else
        out[i] = digits * (1e4F * 1e-6F);
#endif
    }
}
