#include "worker/check/inputs.h"

#include "worker/check/launch.h"

#include <inttypes.h>

enum {
    SCALAR_BYTES = 2 << 20,
    BUFFER_BYTES = 16 << 20,
    WITH_BUFFERS = 256,
    FEWEST = 32,
    CACHE_LINE = 64,
    HASHED_BYTES = 1 << 20
};

struct inputs *inputs_new(const struct interface *interface, uint32_t capacity) {
    const struct signature *signature = &interface->signature;
    struct inputs *inputs = g_new0(struct inputs, 1);
    *inputs = (struct inputs){{.capacity = capacity,
                               .words = g_new0(uint64_t, (size_t)signature->inputs.words *capacity),
                               .poison = g_new0(uint8_t, (size_t)signature->inputs.count *capacity),
                               .buffers = g_new0(struct buffer_column, signature->buffer_count)},
                              interface,
                              g_new0(size_t, signature->buffer_count)};
    for (int i = 0; i < signature->buffer_count; i++)
        inputs->batch.buffers[i].sizes = g_new0(uint32_t, capacity);
    inputs->batch.launches = interface->launching ? g_new0(struct launch, capacity) : NULL;
    return inputs;
}

void inputs_free(struct inputs *inputs) {
    for (int i = 0; i < inputs->interface->signature.buffer_count; i++) {
        g_free(inputs->batch.buffers[i].bytes);
        g_free(inputs->batch.buffers[i].sizes);
    }
    g_free(inputs->batch.words);
    g_free(inputs->batch.poison);
    g_free(inputs->batch.buffers);
    g_free(inputs->batch.launches);
    g_free(inputs->room);
    g_free(inputs);
}

uint32_t inputs_capacity(const struct interface *interface) {
    const struct signature *signature = &interface->signature;
    uint32_t capacity = signature->buffer_count ? WITH_BUFFERS : BATCH_MOST_INPUTS;
    while (capacity > FEWEST &&
           (size_t)capacity * (signature->inputs.words + signature->returns.words) * 8 > SCALAR_BYTES)
        capacity /= 2;
    return capacity;
}

uint32_t inputs_that_fit(const struct inputs *inputs, uint64_t bytes_each) {
    return CLAMP(BUFFER_BYTES / (bytes_each + 1), 1, inputs->batch.capacity);
}

bool inputs_within_limit(const struct interface *interface, uint64_t bytes, struct problem *problem) {
    return bytes <= (uint64_t)MIN(interface->limits->buffer_bytes, INT32_MAX) ||
           problem_set(problem, VERDICT_ERROR,
                       "the buffers of one input would take %" PRIu64
                       " bytes, over the buffer_bytes limit of %" PRId64,
                       bytes, MIN(interface->limits->buffer_bytes, INT32_MAX));
}

bool inputs_size_buffers(struct inputs *inputs, struct problem *problem) {
    const struct interface *interface = inputs->interface;
    struct batch *batch = &inputs->batch;
    uint64_t total = 0;
    for (int i = 0; i < interface->signature.buffer_count; i++) {
        struct buffer_column *column = &batch->buffers[i];
        uint64_t most = 0;
        for (uint32_t input = 0; input < batch->count; input++) {
            uint64_t bytes = interface_bytes(interface, i, batch, input);
            column->sizes[input] = (uint32_t)bytes;
            most = MAX(most, bytes);
        }
        if (!inputs_within_limit(interface, total += most, problem))
            return false;
        /* An odd number of cache lines keeps the same element of each input in a different cache set. */
        column->stride = most < CACHE_LINE / 2 ? (most + 15) / 8 * 8
                                               : ((most + 8 + CACHE_LINE - 1) / CACHE_LINE | 1) * CACHE_LINE;
        if (inputs->room[i] < column->stride * batch->count) {
            g_free(column->bytes);
            column->bytes = g_malloc0(inputs->room[i] = column->stride * batch->count);
        }
    }
    return launch_fill(interface, batch, problem);
}

static uint8_t usual_garbage(int buffer, size_t offset) {
    return (uint8_t)(scramble((uint64_t)buffer << 40 | offset / 8) >> offset % 8 * 8);
}

void inputs_fill_usual_garbage(struct inputs *inputs, int buffer, uint32_t input) {
    uint8_t *row = batch_row(&inputs->batch, buffer, input);
    for (size_t offset = 0, size = inputs->batch.buffers[buffer].sizes[input]; offset < size; offset++)
        row[offset] = usual_garbage(buffer, offset);
}

bool inputs_has_usual_garbage(const struct inputs *inputs, int buffer, uint32_t input) {
    const uint8_t *row = batch_row(&inputs->batch, buffer, input);
    for (size_t offset = 0; offset < inputs->batch.buffers[buffer].sizes[input]; offset++)
        if (row[offset] != usual_garbage(buffer, offset))
            return false;
    return true;
}

void inputs_copy_scalars(struct inputs *to, uint32_t to_input, const struct inputs *from,
                         uint32_t from_input) {
    const struct leaves *leaves = &to->interface->signature.inputs;
    for (size_t word = 0; word < leaves->words; word++)
        to->batch.words[word * to->batch.capacity + to_input] =
            from->batch.words[word * from->batch.capacity + from_input];
    for (uint32_t leaf = 0; leaf < leaves->count; leaf++)
        *batch_poison(&to->batch, leaf, to_input) = *batch_poison(&from->batch, leaf, from_input);
}

void inputs_extract(struct inputs *to, const struct inputs *from, uint32_t input) {
    struct problem impossible;
    to->batch.count = 1;
    to->batch.variant = from->batch.variant;
    inputs_copy_scalars(to, 0, from, input);
    inputs_size_buffers(to, &impossible);
    for (int i = 0; i < to->interface->signature.buffer_count; i++)
        memcpy(batch_row(&to->batch, i, 0), batch_row(&from->batch, i, input), to->batch.buffers[i].sizes[0]);
}

bool inputs_change_state(const struct inputs *inputs, uint32_t input) {
    const struct interface *interface = inputs->interface;
    for (int i = 0; interface->has_state && i < interface->signature.buffer_count; i++)
        if (interface->plans[i].initial &&
            memcmp(interface->plans[i].initial, batch_row(&inputs->batch, i, input),
                   inputs->batch.buffers[i].sizes[input]) != 0)
            return true;
    return false;
}

uint64_t inputs_hash(const struct inputs *inputs, uint32_t input) {
    const struct interface *interface = inputs->interface;
    const struct batch *batch = &inputs->batch;
    uint64_t hash = 0;
    for (size_t word = 0; word < interface->signature.inputs.words; word++)
        hash = scramble(hash ^ batch->words[word * batch->capacity + input]);
    for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++)
        hash = hash * 3 + *batch_poison(batch, leaf, input);
    for (int i = 0; i < interface->signature.buffer_count; i++)
        if (interface->plans[i].contents == CONTENTS_GENERATED)
            hash = hash_bytes(hash, batch_row(batch, i, input),
                              MIN(batch->buffers[i].sizes[input], HASHED_BYTES));
    return hash;
}
