/* Whole inputs: drawn at random, or all of them in turn. */
#pragma once

#include "worker/check/draw.h"
#include "worker/check/inputs.h"

struct generator {
    const struct interface *interface;
    struct drawing *drawing;
    bool poison_inputs;
    uint32_t batches;
    /* Scalars are drawn ahead and handed out by size, so that the inputs of a column loop alike. */
    struct inputs *ahead;
    struct ranked *ranking;
    uint32_t handed_out, marks_done;
    uint32_t size_combinations, unswept; /* where they are few, each is tried; else 0 */
    uint64_t *digits;                    /* of the next input of an enumeration, one for each leaf */
    uint64_t contents;                   /* and the number of its buffers' contents */
    bool enumerated;
};

struct generator *generator_new(const struct interface *interface, struct drawing *drawing,
                                bool poison_inputs);

/* Fills the batch with at least one input and at most `most`. */
bool generate_random(struct generator *generator, struct inputs *inputs, uint32_t most,
                     struct problem *problem);

/* The two halves of that, for inputs that the caller completes. STYLE_COUNT means the usual mix.
 * The first fills batch.count inputs; the second sizes the buffers before it fills them. */
void generate_scalars(struct generator *generator, struct inputs *inputs, enum style integers,
                      enum style floats);
bool generate_buffers(struct generator *generator, struct inputs *inputs, enum style integers,
                      enum style floats, struct problem *problem);

/* How many inputs there are; anything above `most` if there are more. */
uint64_t enumeration_size(struct generator *generator, uint64_t most);

/* The next of them. The batch is empty after the last. */
bool enumerate(struct generator *generator, struct inputs *inputs, uint32_t most, struct problem *problem);
