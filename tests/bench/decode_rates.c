/* Times a decode kernel, memset and a peer in turns, for bench_decode.py.
 * usage: decode_rates VALUES BYTES_EACH WIDTH CALLS. Prints each one's best values a nanosecond. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCK = 1024, PAGE = 4096, ROUNDS = 41, CONTENDERS = 3 };

void decode(const void *packed, void *out, uint64_t n);

/* Unpacks one block of u32 and adds a reference, or, for 8-byte values, also applies ALP. */
__attribute__((weak)) void peer_decode_block(const void *packed, void *out, unsigned bytes_each,
                                             unsigned width);

struct column {
    uint8_t *packed, *out;
    uint64_t values, bytes_each, width;
};

static void by_kernel(const struct column *c) {
    decode(c->packed, c->out, c->values);
}

static void by_memset(const struct column *c) {
    memset(c->out, 1, c->values * c->bytes_each);
}

static void by_peer(const struct column *c) {
    for (uint64_t first = 0; first < c->values; first += BLOCK)
        peer_decode_block(c->packed + first * c->width / 8, c->out + first * c->bytes_each, c->bytes_each,
                          c->width);
}

static double now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
    return (double)clock.tv_sec * 1e9 + (double)clock.tv_nsec;
}

int main(int argc, char **argv) {
    void (*const volatile contenders[CONTENDERS])(const struct column *) = {by_kernel, by_memset, by_peer};
    if (argc != 5)
        return 2;
    struct column c = {NULL, NULL, strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10),
                       strtoull(argv[3], NULL, 10)};
    uint64_t calls = strtoull(argv[4], NULL, 10), size = c.values * c.bytes_each;
    double best[CONTENDERS] = {0};
    c.out = aligned_alloc(PAGE, 2 * size);
    c.packed = c.out + size;
    for (uint64_t i = 0; i < 2 * size; i++)
        c.out[i] = i * 2654435761U >> 13;
    for (int round = 0; round < ROUNDS; round++)
        for (int who = 0; who < CONTENDERS - !peer_decode_block; who++) {
            /* Each meets the cache as it leaves it, and so pays for its own write-backs and no other's. */
            contenders[who](&c);
            double start = now();
            for (uint64_t call = 0; call < calls; call++)
                contenders[who](&c);
            double rate = (double)(c.values * calls) / (now() - start);
            best[who] = rate > best[who] ? rate : best[who];
        }
    printf("%f %f %f\n", best[0], best[1], best[2]);
    free(c.out);
    return 0;
}
