/* Counts bits in parallel. In C too, functions named src and tgt are a pair. */
#include <stdint.h>

int src(uint32_t x) {
    int count = 0;
    for (; x; x >>= 1)
        count += x & 1;
    return count;
}

int tgt(uint32_t x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}
