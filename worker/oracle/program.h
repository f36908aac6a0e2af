/* What the importer hands to the machine: a function, all that it calls, and the globals they use. */
#pragma once

#include "worker/oracle/core.h"
#include "worker/oracle/oracle.h"

/* A pointer is an address and an origin: the serial number of the object that it was derived from
 * (0 for none), with the promises made about it. Buffer i has serial i + 1; the statics follow. */
enum {
    ORIGIN_SERIAL_BITS = 20,
    ORIGIN_SERIAL = (1 << ORIGIN_SERIAL_BITS) - 1,
    ORIGIN_NO_WRITE = 1 << ORIGIN_SERIAL_BITS,
    ORIGIN_NO_READ = 2 << ORIGIN_SERIAL_BITS,
};

/* An object that 32-bit pointers reach is narrow: its address is this, plus those 32 bits. */
#define NARROW_BASE (UINT64_C(1) << 48)

/* Where an initial value holds the address of a static, plus the offset that is there already. */
struct relocation {
    uint64_t offset;
    uint32_t serial, bits;
};

enum static_kind {
    STATIC_PLAIN,
    STATIC_LDS,
    STATIC_DYNAMIC_LDS, /* as large as the launch says */
    STATIC_PACKET,      /* these two describe the launch */
    STATIC_HIDDEN_ARGUMENTS,
};

/* A global variable, or a function. */
struct static_object {
    const char *name;
    uint64_t size;
    uint32_t align;
    bool writable, is_narrow;
    enum static_kind kind;
    uint8_t *planes[PLANE_COUNT]; /* its initial value, with 8 spare bytes; NULL for zeros */
    GArray *relocations;
    LLVMTypeRef function_type;
    unsigned convention;
    struct function *function;
};

/* The terms that stand for one LLVM scalar. */
enum part {
    PART_BITS,
    PART_POISON,  /* one bit */
    PART_UNKNOWN, /* the bits that the reference leaves unspecified */
    PART_ORIGIN,  /* of a pointer */
    PART_SLACK,   /* of a float: SLACK_WORDS parts */
    PART_COUNT = PART_SLACK + SLACK_WORDS
};

/* A branch, a switch case or a select, and which ways inputs have gone at it. */
struct decision {
    LLVMValueRef source;
    const char *names[2]; /* for its condition false and true; NULL for a way that is none of its own */
    bool taken[2];
};

static inline bool decision_is_untaken(const struct decision *decision, int way) {
    return decision->names[way] && !decision->taken[way];
}

struct program {
    struct arena *arena;
    struct oracle_subject subject;
    struct oracle_facts facts;
    bool is_kernel; /* a GPU kernel: its lanes are work-items, not inputs */
    /* Its parameters are the words of the signature's inputs, then with poison_inputs a poison flag
     * for each leaf. Its results are, for each returned leaf, the parts in `returned`. */
    struct function *entry;
    unsigned *returned;      /* for each leaf, a bit for each enum part that it can have */
    GPtrArray *decisions;    /* of struct decision, in the same order for either role */
    GArray *landmarks;       /* of uint64_t: constants that it compares with, for choices to hit */
    GPtrArray *statics;      /* of struct static_object */
    uint32_t *buffer_aligns; /* a global's may differ from stage to stage */
    bool *buffer_starts_unknown, *buffer_is_narrow, *buffer_is_local;
    uint64_t fixed_bytes; /* of writable globals and fixed allocas, for one input */
};

/* NULL if the function uses something unknown. Free the program by its arena. */
struct program *program_import(const struct oracle_subject *subject, struct problem *problem);

const struct program *oracle_program(const struct oracle *oracle);
