/* A job request, read the same way by the server (to refuse it) and the worker (to run it).
 *
 * The reader checks all that needs no LLVM. VALUEs stay JSON, since their meaning depends on the
 * kernel's types; every JSON number keeps its exact spelling in `valuestring`. */
#pragma once

#include "common/arena.h"
#include "schema/formula.h"
#include "schema/limits.h"
#include "schema/scalar.h"

#include <cjson/cJSON.h>

struct kernel_spec {
    const char *kind;
    const char *source;   /* llvm: NULL for a reference in the kernel's module */
    const char *function; /* llvm: without its @; NULL for the default */
    const cJSON *json;    /* the whole object */
    const void *details;  /* the other kinds: what their reader made of it */
};

enum access { ACCESS_INOUT, ACCESS_IN, ACCESS_OUT, ACCESS_SCRATCH };

/* One entry of `args`. What was not given is NULL, zero or false. */
struct arg_spec {
    const char *key;
    const cJSON *low, *high; /* `range`: two scalar VALUEs */
    const cJSON *values;     /* a non-empty array of VALUEs */
    const cJSON *fill;       /* a scalar VALUE for every element */
    uint64_t multiple_of;
    bool has_type, has_access;
    struct scalar_type type;
    const struct formula *count;
    enum access access;
    uint32_t align; /* a power of two, at most 4096 */
};

struct case_spec {
    const cJSON *args, *expect; /* objects from name to VALUE, or NULL */
};

struct tolerance {
    bool given;
    double ulp, rel, abs;
};

enum launch_mode { LAUNCH_PLANNED, LAUNCH_NO_LOOP, LAUNCH_BIG_JUMP };

struct launch_spec {
    const struct formula *grid[3], *block[3], *shared_bytes; /* NULL where not given */
    enum launch_mode mode;
    uint32_t num_teams, thread_limit, block_size, compute_units;
};

enum { MOST_LLVM_VERSIONS = 4 };

struct request {
    const cJSON *json;
    const char *name, *repository, *commit, *branch; /* NULL where not given */
    bool baseline;                                   /* later timings may be held against this job's */
    const cJSON *labels;                             /* an object of strings, or NULL */
    struct kernel_spec kernel;
    const struct kernel_spec *reference; /* NULL: the kernel is its own */
    const char **targets;                /* distinct, with their prefix; never empty */
    int target_count;
    int llvm_versions[MOST_LLVM_VERSIONS]; /* major versions, distinct */
    int llvm_count;                        /* 0: the service's default */
    bool reduce;                           /* a failure is also made into a small reproducer */
    const char *passes;                    /* never NULL; free of forbidden passes */
    bool lower_subbyte;
    struct arg_spec *args;
    int arg_count;
    int64_t trials; /* -1: the default */
    bool has_seed;
    uint64_t seed;
    struct case_spec *cases;
    int case_count;
    struct tolerance tolerance;
    double prove_seconds; /* 0: no proof */
    bool poison_inputs;
    struct launch_spec launch;
    bool timing;
    const cJSON *timing_args; /* an object from name to VALUE, or NULL */
};

/* Why a request was refused. The strings belong to the arena. */
struct refusal {
    int status; /* HTTP */
    const char *code, *message;
    const char *path; /* a JSON Pointer */
};

/* The request, owned by the arena; or NULL and the refusal. */
struct request *request_read(struct arena *arena, const char *text, size_t length,
                             const struct limits *limits, struct refusal *refusal);

/* A target's name with its prefix ("gfx942" gives "amdgpu:gfx942"), for g_free; NULL if it is no target. */
char *target_full_name(const char *name);
