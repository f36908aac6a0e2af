/* The frame for kinds whose IR Assay writes itself. A kind is a reader in schema/ (a row of schema/kernel.c),
 * a folder here, and a struct kind (a row of front.c). worker/front/map/ is a small example.
 *
 * A kind gives two functions with the same parameters and no result. The plain one is the definition: it is
 * the reference, or stage `kernel` if the request has another. The tuned one is compiled: after the sub-byte
 * lowering it is stage `lowering`. A kind that serves as `reference` gives only the plain one. */
#pragma once

#include "worker/front/emit.h"
#include "worker/front/front.h"

struct generated_parameter {
    const char *name;
    struct scalar_type type; /* of the scalar, or of the buffer's elements */
    bool is_buffer;
    struct arg_spec arg; /* its default `args`; the request's own fields win */
    GArray *marks;       /* of uint64_t: see generated_mark */
    bool has_usual;      /* of a size: cases and timings that leave it out take `usual` */
    uint64_t usual;
    const uint8_t *contents; /* of a buffer that is the same for every input; else NULL */
    LLVMValueRef value;      /* in the function that is being written */
    unsigned align;          /* of a buffer: what that function may assume */
};

/* One input, by parameter position. */
struct sample {
    const uint64_t *scalars; /* zero above the type's width */
    uint8_t *const *buffers; /* each with 8 bytes to spare */
    const size_t *sizes;     /* in bytes */
    uint64_t seed;           /* for `fill`: fresh for each input, and settled by the job's seed */
    bool is_case;            /* for `fill`: one of `cases`, whose given buffers are copied in afterwards */
};

struct generated {
    struct launch_planner planner; /* the frame's */
    const struct kind *kind;
    const struct target *target;
    struct arena *arena;
    const void *details; /* what the kind's reader made of the request */
    void *state;         /* the kind's own */
    const char *role;    /* "kernel" or "reference", as paths in messages call it */
    bool is_kernel;
    cJSON *info;           /* the result's */
    GPtrArray *parameters; /* of struct generated_parameter */
    /* Set where the target is a GPU and the kind has `launch`: the tuned function is then a GPU kernel. If
     * `prepare` clears it, that is a plain function, and each work-item runs an input of its own. */
    bool on_grid;
    /* For `prepare` to set if the sizes are fixed and no branch or address depends on the data: how many
     * terms the definition combines for one input. Where that is very many, a pass needs fewer inputs. */
    uint64_t fixed_terms;
    struct emitter emitter; /* at the end of the function that is being written */
    struct subject *subject;
    GPtrArray *joint_marks; /* of GArray of uint64_t: see generated_mark_together */
};

struct kind {
    const char *name;
    /* Declares the parameters, in order, and works out whatever else both functions need. */
    bool (*prepare)(struct generated *g, struct problem *problem);
    /* Each writes a function's body; the frame adds the last `ret void`. */
    bool (*plain)(struct generated *g, struct problem *problem);
    bool (*tuned)(struct generated *g, struct problem *problem);

    /* The rest may be NULL. */

    /* Rewrites an input's buffers, which hold generated elements, so that they are valid. */
    void (*fill)(const struct generated *g, const struct sample *sample);
    /* A kind with `fill` needs this too. False, with a message such as "packed: ...", refuses a given case,
     * and keeps enumeration and shrinking among valid inputs. */
    bool (*validate)(const struct generated *g, const struct sample *sample, struct problem *problem);
    /* The launch of the tuned GPU kernel for one input's scalars: see worker/lower/grid.h and teams.h. */
    bool (*launch)(const struct generated *g, const uint64_t *scalars, struct launch *launch,
                   struct problem *problem);
};

/* For `prepare`. A size is an i64 that is drawn from `low` to `high`; cases and timings may go beyond.
 * `count` is a formula over the sizes, printed like printf. */
struct generated_parameter *generated_size(struct generated *g, const char *name, int64_t low, int64_t high);
struct generated_parameter *generated_buffer(struct generated *g, const char *name, struct scalar_type type,
                                             enum access access, const char *count, ...) G_GNUC_PRINTF(5, 6);

/* The default range of a scalar or of a buffer's elements. */
void generated_range(struct generated *g, struct generated_parameter *parameter, int64_t low, int64_t high);

/* A value of a size that is tried once, even beyond its default range. Mark both sides of a threshold. */
void generated_mark(struct generated_parameter *size, uint64_t value);

/* Values of the first `count` parameters, all sizes, that are tried once in the same input. */
void generated_mark_together(struct generated *g, const uint64_t *values, int count);

static inline struct generated_parameter *generated_parameter(const struct generated *g, int position) {
    return g->parameters->pdata[position];
}

/* Its elements are no whole bytes. */
static inline bool generated_is_packed(const struct generated_parameter *buffer) {
    return buffer->type.bits % 8;
}

/* Always false. Fails the job at stage `kernel` without running it. The result takes `counterexample`, which
 * may be NULL. */
bool generated_fail(struct generated *g, enum reason reason, cJSON *counterexample, struct problem *problem,
                    const char *format, ...) G_GNUC_PRINTF(5, 6);

/* For front.c. */
struct generated *generated_open(const struct kind *kind, const struct target *target,
                                 const struct kernel_spec *spec, LLVMContextRef context,
                                 struct subject *subject, struct problem *problem);

/* A verified function in a module of its own, which the context owns; or NULL. */
LLVMValueRef generated_write(struct generated *g, bool tuned, struct problem *problem);
