/* The operations that check, read and write memory. The first three inputs of each are a pointer's
 * address and origin, and a bit that excuses a lane from the operation. */
#pragma once

#include "worker/oracle/core.h"

enum intent { INTENT_READ, INTENT_WRITE, INTENT_PROMISE /* `dereferenceable` */ };

/* Of a work-item's access. */
enum {
    TRAIT_SCOPE = 3, /* an atomic one's enum scope */
    TRAIT_READS = 4, /* an atomic one reads, whether or not it also writes */
    TRAIT_POLLS = 8, /* and what it reads is used */
    TRAIT_VOLATILE = 16,
};

static inline uint64_t access_demand(enum intent intent, uint32_t traits, uint64_t align) {
    return align << 8 | traits << 2 | intent;
}

static inline enum intent demand_intent(uint64_t demand) {
    return demand & 3;
}

static inline uint32_t demand_traits(uint64_t demand) {
    return demand >> 2 & 63;
}

static inline uint64_t demand_align(uint64_t demand) {
    return demand >> 8;
}

/* (..., bytes, the pointer's poison): ends the lanes that may not do this. `constant` is the demand.
 * Every other operation here relies on it having run. */
extern const struct operation op_check_access;

/* Which up to 8 bytes after the pointer are meant: an operation's `constant`. */
static inline uint64_t access_piece(uint64_t offset, unsigned bytes) {
    return offset << 4 | bytes;
}

static inline uint64_t piece_offset(uint64_t piece) {
    return piece >> 4;
}

static inline unsigned piece_bytes(uint64_t piece) {
    return piece & 15;
}

/* (...) -> one word for each plane, then for a float (`detail` is its format) its slack. The width
 * says how many of these are wanted. */
extern const struct operation op_read;
/* (..., one word for each plane, a slack) */
extern const struct operation op_write;
/* (..., bytes, one byte for each plane) */
extern const struct operation op_fill;
/* (..., bytes, the source's address and origin). `constant` says whether the two may overlap. */
extern const struct operation op_copy;

/* (..., index) -> whether adding index * `constant` bytes breaks `inbounds`. */
extern const struct operation op_strays;
