/* The oracle: what LLVM IR means, by the Language Reference and without LLVM's optimiser or back ends. */
#pragma once

#include "worker/batch.h"
#include "worker/oracle/slack.h"
#include "worker/problem.h"

#include <gmp.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

enum role {
    ROLE_REFERENCE, /* what the IR leaves open is tracked, as unspecified bits and error bounds */
    ROLE_LATER,     /* what the IR leaves open is chosen, by `way` */
    ROLE_WARY,      /* likewise, but whatever may depend on undef is unspecified; see import/undef.c */
};

/* The freedoms that give a reference's floats an error bound. */
enum {
    FREEDOM_CONTRACT = 1 << 0,
    FREEDOM_REGROUP = 1 << 1,
    FREEDOM_LIBRARY = 1 << 2,
    FREEDOM_APPROXIMATE = 1 << 3,
    FREEDOM_FLUSH = 1 << 4,
};

struct oracle_facts {
    unsigned freedoms;
    bool makes_choices; /* a later stage whose result can depend on `way` */
    bool chooses_bits;  /* and not only in a NaN or a rounding */
    bool freezes;       /* a reference that may freeze poison, and so choose a value once */
    bool has_undef;     /* or that has any looser freedom in its bits; an alloca counts */
    bool meets_undef;   /* it has an `undef`, or memory that starts as one */
    bool accesses_memory;
    bool sees_addresses;     /* its result can depend on `layout` */
    bool inspects_addresses; /* it turns one into a number, or compares those of two objects */
    bool may_wait;           /* a GPU kernel that looks at what its atomics return */
    bool has_waited;         /* and in a run so far, one of its workgroups waited for another */
};

struct oracle_subject {
    LLVMValueRef function; /* must stay unchanged while the oracle lives */
    LLVMTargetDataRef data;
    const struct signature *signature;
    const struct limits *limits;
    enum role role;
    bool poison_inputs;
    uint32_t wave_size;
    bool optimized; /* its blocks may have been merged, so its barriers need only work as on hardware */
};

/* Bytes and what is known of them: one row for each input, or a single row if `stride` is zero. */
enum plane { PLANE_DATA, PLANE_UNKNOWN, PLANE_POISON, PLANE_COUNT };

struct storage {
    uint8_t *planes[PLANE_COUNT]; /* bit for bit; NULL stands for zeros */
    struct slack *slacks;         /* for the float that starts at each even byte; or NULL */
    size_t stride, rows;
};

/* An outcome, with what only the oracle knows. It is valid until the oracle's next run. */
struct evaluation {
    struct outcome outcome;
    LLVMValueRef *where; /* for each input that ended abnormally: the instruction, or NULL */
    /* Of the returned leaves; NULL where there can be none. */
    uint64_t *unknown;    /* like outcome.words */
    uint8_t *poison;      /* [leaf * capacity + input] */
    struct slack *slacks; /* likewise */
    struct storage *buffers;
    bool only_frozen;      /* its unspecified bits are never undef: each has one value for all its uses */
    uint64_t most_steps;   /* no input ran more instructions than this */
    uint64_t instructions; /* over all inputs */
    uint64_t work;         /* a measure of the oracle's own effort that does not depend on the clock */
};

enum { ORACLE_WAYS = 4 };

struct oracle_options {
    const uint8_t *endings; /* run only the inputs that are ENDED_NORMALLY here; NULL for all */
    uint32_t way;           /* 0 chooses zeros, 1 ones, and the others mix; it also orders work-items */
    uint32_t layout;        /* where objects lie in memory */
    uint64_t step_limit;
};

/* NULL if the function uses something that the oracle does not know. */
struct oracle *oracle_new(const struct oracle_subject *subject, struct problem *problem);
void oracle_free(struct oracle *oracle);

const struct oracle_facts *oracle_facts(const struct oracle *oracle);

/* A later stage's twin of ROLE_WARY, which it owns and shares its coverage with; or itself, if it has no
 * undef. */
struct oracle *oracle_wary(struct oracle *oracle);

/* An input may come back ENDED_NOT_RUN when its column would take too long; the first few never do. */
const struct evaluation *oracle_run(struct oracle *oracle, const struct batch *batch,
                                    struct oracle_options options);

/* Writes the bytes that a global starts with over zeros that have 8 to spare. False if they hold an address,
 * or a type that is not known. */
bool oracle_initial_bytes(LLVMValueRef global, LLVMTargetDataRef data, uint8_t *bytes);

/* Reads the `range` attribute of a parameter, a result or a call's: [low, high), which may wrap. */
bool oracle_range_attribute(LLVMValueRef holder, LLVMAttributeIndex index, mpz_t low, mpz_t high);

/* An integer constant of any width, as an unsigned number. */
void oracle_integer_constant(LLVMValueRef constant, mpz_t value);

/* The bits of a float constant, signalling NaNs included. */
uint64_t oracle_float_constant(LLVMValueRef constant);

/* The bit of `nofpclass` and llvm.is.fpclass that a value belongs to. */
unsigned oracle_float_class(const struct float_format *format, uint64_t bits);
