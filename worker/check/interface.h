/* A kernel's signature, with what the request and the reference say of each input. */
#pragma once

#include "worker/check/domain.h"
#include "worker/front/front.h"

enum contents {
    CONTENTS_GENERATED,
    CONTENTS_GARBAGE, /* `out` and `scratch`: there to be overwritten, and no part of an input's identity */
    CONTENTS_INITIAL, /* always the plan's own */
};

/* Arithmetic over the integer parameters. */
struct extent {
    const struct formula *formula; /* NULL for `fixed` */
    uint32_t *leaves;              /* for each of its names */
    uint64_t fixed;
};

struct buffer_plan {
    struct extent count;
    struct domain *domain;
    enum contents contents;
    const uint8_t *initial; /* if it is generated: what a global holds until some other code changes it */
    LLVMTypeRef mixed;      /* the type that sized it, if its elements are only that type's bytes */
};

struct interface {
    struct arena *arena;
    const struct limits *limits;
    struct signature signature;
    LLVMValueRef kernel, reference;
    struct domain **domains; /* for each input leaf */
    bool *sizes;             /* for each input leaf: some extent depends on it */
    uint64_t *own_lasts;     /* for each: its domain's `last` before Assay chose a range for it; else 0 */
    struct buffer_plan *plans;
    struct launching *launching;        /* NULL without a GPU kernel */
    struct generated *const *generated; /* as in struct subject */
    GArray *marks;                      /* sizes that those kinds want tried */
    LLVMTargetDataRef data;
    bool has_pointers;
    bool has_state;     /* a generated buffer has an initial value */
    bool sizes_assumed; /* a size had no range, so Assay chose one */
};

struct interface *interface_build(const struct target *target, const struct subject *subject,
                                  struct problem *problem);

/* Whether a buffer's final contents are among the outputs. */
static inline bool interface_compares(const struct interface *interface, int buffer) {
    enum access access = interface->signature.buffers[buffer].access;
    return access == ACCESS_OUT || access == ACCESS_INOUT;
}

/* A parameter by either function's name for it, or by position; -1 if there is none. */
int interface_find_parameter(const struct interface *interface, const char *name);

/* The buffer of a pointer parameter, or of a global named with its @; -1 if there is none. */
int interface_find_buffer(const struct interface *interface, const char *name);

/* Always false. Says that `name`, found at `path`, is none of the parameters, and lists them. */
bool interface_refuse_name(const struct interface *interface, const char *path, const char *name,
                           struct problem *problem);

/* Binds a formula's names to parameters, which become sizes. */
bool interface_bind(struct interface *interface, const struct formula *formula, const char *path,
                    struct extent *extent, struct problem *problem);

/* Its value for one input of a batch: zero if it is negative or divides by zero. */
uint64_t extent_value(const struct interface *interface, const struct extent *extent,
                      const struct batch *batch, uint32_t input);

/* The elements of a buffer, and its bytes; both stop growing far above any limit. */
uint64_t interface_count(const struct interface *interface, int buffer, const struct batch *batch,
                         uint32_t input);
uint64_t interface_bytes(const struct interface *interface, int buffer, const struct batch *batch,
                         uint32_t input);
uint64_t interface_total_bytes(const struct interface *interface, const struct batch *batch, uint32_t input);

/* Whether this byte of a buffer lies in an aligned float of a mixed struct; if so, of which type. */
bool interface_float_at(const struct interface *interface, int buffer, uint64_t byte,
                        struct scalar_type *type);

/* In buffers.c, for interface_build. */
bool interface_add_pointer(struct interface *interface, const struct target *target, int parameter,
                           const struct arg_spec *spec, struct problem *problem);
bool interface_add_globals(struct interface *interface, const struct target *target, const GPtrArray *globals,
                           struct problem *problem);
bool interface_bound_sizes(struct interface *interface, struct problem *problem);
