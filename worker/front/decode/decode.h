/* The `decode` kind. Its parameters are packed, out, n and, for the dynamic kernel, plan. */
#pragma once

#include "worker/front/decode/data.h"
#include "worker/front/decode/image.h"
#include "worker/front/generated.h"
#include "worker/lower/grid.h"

extern const struct kind decode_kind;

enum { PARAMETER_PACKED, PARAMETER_OUT, PARAMETER_N, PARAMETER_PLAN };

/* How the tuned function shares out whole blocks. A team takes a piece at a time, and a work-item a tile. */
struct tiling {
    unsigned lanes, vectors; /* of a tile */
    unsigned tiles, blocks;  /* of a piece */
    bool unrolled;           /* each tile of a piece has code of its own, with constant shifts */
};

/* A kind's `state`. */
struct decode_state {
    struct settled_plan settled;
    struct image image;
    struct tiling tiling;
    struct grid_rule rule; /* on a grid */
};

/* What a sink other than `store` gives for no values. */
LLVMValueRef decode_identity(const struct generated *g, LLVMTypeRef type);

/* The intrinsic of the `min` or `max` sink. */
const char *decode_extreme(const struct decode_spec *spec);

/* A constant of the module that holds these bytes. */
LLVMValueRef decode_constant(const struct emitter *e, const char *name, const void *bytes, size_t size,
                             unsigned space);

bool decode_plain(struct generated *g, struct problem *problem);
bool decode_tuned(struct generated *g, struct problem *problem);
