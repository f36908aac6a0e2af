/* Scalars of any width between JSON, GMP and rows of words. */
#pragma once

#include "worker/batch.h"
#include "worker/bits.h"
#include "worker/problem.h"

#include <gmp.h>

/* An mpz_t that is cleared when it goes out of scope. */
#define NUMBER(name)                                   \
    __attribute__((cleanup(number_clear))) mpz_t name; \
    mpz_init(name)

static inline void number_clear(mpz_t *number) {
    mpz_clear(*number);
}

/* Where the words of one scalar are: `stride` apart in a batch, or at a bit position in a buffer. */
struct spot {
    uint64_t *words;
    size_t stride;
    uint8_t *bytes;
    uint64_t position;
    uint32_t bits;
};

static inline struct spot spot_of_leaf(uint64_t *words, size_t capacity, const struct leaf *leaf,
                                       uint32_t input) {
    return (struct spot){words + leaf->word * capacity + input, capacity, .bits = leaf->type.bits};
}

static inline struct spot spot_of_element(uint8_t *row, struct scalar_type type, uint64_t index) {
    return (struct spot){.bytes = row, .position = index * type.bits, .bits = type.bits};
}

void spot_read(struct spot spot, mpz_t value);
void spot_write(struct spot spot, const mpz_t value); /* a negative value in two's complement */

/* A VALUE other than "poison": a float's bits, or an integer that may be negative. `path` is for the message.
 */
bool number_from_json(const cJSON *json, struct scalar_type type, mpz_t value, const char *path,
                      struct problem *problem);

/* "0x...", for g_free. */
char *number_to_hex(const mpz_t value);

/* The bits and, where it helps, what they mean: "0xbf800000 (-1)". For g_free. */
char *number_explain(const mpz_t value, struct scalar_type type);
