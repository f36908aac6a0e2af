/* What goes into a kernel and what comes out, flattened: the one description that the input
 * generator, the oracle, the targets and the comparison share. */
#pragma once

#include "schema/request.h"

/* One scalar of a value. Vectors, arrays and structs are flattened in order, depth first. */
struct leaf {
    struct scalar_type type;
    uint32_t word; /* its first row in a batch's `words`; an integer past 64 bits has more, lowest first */
};

/* Memory that a kernel is given: behind a pointer parameter, or an externally visible global. */
struct buffer {
    const char *name;
    const char *symbol; /* the global's name; NULL for a parameter */
    struct scalar_type element;
    enum access access; /* the kernel may change all but ACCESS_IN; SCRATCH is not compared */
    uint32_t align;
    size_t most_bytes; /* over all inputs, timed ones included */
};

struct parameter {
    const char *name;
    int buffer;                      /* its index in `buffers`, or -1 for a value */
    uint32_t first_leaf, leaf_count; /* of a value, in `inputs` */
};

struct leaves {
    struct leaf *leaves;
    uint32_t count, words;
};

struct signature {
    struct parameter *parameters;
    int parameter_count;
    struct buffer *buffers;
    int buffer_count;
    struct leaves inputs, returns;
};

/* Buffers lie elsewhere in each executor, so a returned pointer into buffer B, or just past its end,
 * is given as this plus its offset. Any other pointer is given as it is. */
static inline uint64_t buffer_pointer(int buffer) {
    return (uint64_t)(0xb000 + buffer) << 48;
}
