/* Small operations on bit patterns, shared by the oracle and the checks. */
#pragma once

#include "worker/floats.h"

/* Column loops are built for three generations of x86-64; the loader picks one. */
#ifdef __clang_analyzer__
#define VECTORISED
#else
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
/* Into each generation of its caller. */
#define INLINED static inline __attribute__((always_inline))

static inline int64_t sign_extend(uint64_t bits, unsigned width) {
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* SplitMix64's finaliser. */
static inline uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static inline uint64_t load_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t hash_bytes(uint64_t hash, const uint8_t *bytes, size_t size) {
    uint64_t tail = 0;
    for (; size >= 8; bytes += 8, size -= 8)
        hash = scramble(hash ^ load_word(bytes));
    memcpy(&tail, bytes, size);
    return scramble(hash ^ tail) + size;
}

/* Up to 64 bits at any bit position of little-endian bytes that have 8 spare ones after them. */
static inline uint64_t bits_read(const uint8_t *bytes, uint64_t position, unsigned count) {
    unsigned shift = position % 8;
    uint64_t word = load_word(bytes + position / 8) >> shift;
    if (shift + count > 64)
        word |= (uint64_t)bytes[position / 8 + 8] << (64 - shift);
    return word & low_bits(count);
}

static inline void bits_write(uint8_t *bytes, uint64_t position, unsigned count, uint64_t value) {
    unsigned shift = position % 8;
    uint8_t *at = bytes + position / 8;
    value &= low_bits(count);
    uint64_t word = (load_word(at) & ~(low_bits(count) << shift)) | value << shift;
    memcpy(at, &word, sizeof word);
    if (shift + count > 64)
        at[8] = (uint8_t)((at[8] & ~low_bits(shift + count - 64)) | value >> (64 - shift));
}

/* How many of a scalar's bits are in its word number `word`. */
static inline unsigned bits_in_word(uint32_t bits, uint32_t word) {
    return bits - word * 64 < 64 ? bits - word * 64 : 64;
}
