/* A batch that owns its memory. */
#pragma once

#include "worker/check/interface.h"

typedef struct inputs {
    struct batch batch;
    const struct interface *interface;
    size_t *room; /* allocated for each buffer */
} inputs_t;

struct inputs *inputs_new(const struct interface *interface, uint32_t capacity);
void inputs_free(struct inputs *inputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inputs_t, inputs_free)

/* How many inputs a batch should hold, so that it stays in cache. */
uint32_t inputs_capacity(const struct interface *interface);

/* How many inputs of this many bytes of buffers belong in one batch: at least one. */
uint32_t inputs_that_fit(const struct inputs *inputs, uint64_t bytes_each);

static inline uint64_t *batch_word(const struct batch *batch, const struct leaf *leaf, uint32_t input) {
    return &batch->words[(size_t)leaf->word * batch->capacity + input];
}

static inline uint8_t *batch_poison(const struct batch *batch, uint32_t leaf, uint32_t input) {
    return &batch->poison[(size_t)leaf * batch->capacity + input];
}

static inline uint8_t *batch_row(const struct batch *batch, int buffer, uint32_t input) {
    return batch->buffers[buffer].bytes + input * batch->buffers[buffer].stride;
}

static inline struct spot inputs_leaf(const struct inputs *inputs, uint32_t leaf, uint32_t input) {
    return spot_of_leaf(inputs->batch.words, inputs->batch.capacity,
                        &inputs->interface->signature.inputs.leaves[leaf], input);
}

static inline struct spot inputs_element(const struct inputs *inputs, int buffer, uint64_t index,
                                         uint32_t input) {
    return spot_of_element(batch_row(&inputs->batch, buffer, input),
                           inputs->interface->signature.buffers[buffer].element, index);
}

bool inputs_within_limit(const struct interface *interface, uint64_t bytes, struct problem *problem);

/* Gives the buffers the sizes that the scalars call for, and the launches too. Their contents are lost. */
bool inputs_size_buffers(struct inputs *inputs, struct problem *problem);

/* The garbage that an input has where a case or a counterexample does not say. */
void inputs_fill_usual_garbage(struct inputs *inputs, int buffer, uint32_t input);
bool inputs_has_usual_garbage(const struct inputs *inputs, int buffer, uint32_t input);

void inputs_copy_scalars(struct inputs *to, uint32_t to_input, const struct inputs *from,
                         uint32_t from_input);

/* Makes `to` a batch of that one input. */
void inputs_extract(struct inputs *to, const struct inputs *from, uint32_t input);

/* Equal for inputs that differ at most in garbage. */
uint64_t inputs_hash(const struct inputs *inputs, uint32_t input);

/* Whether some global does not hold its initial value. */
bool inputs_change_state(const struct inputs *inputs, uint32_t input);
