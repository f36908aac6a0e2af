#include "worker/target/gpu/pool.h"

#include <inttypes.h>
#include <string.h>

enum { CANARY_BYTES = 64, WIDEST_LOAD = 64, TIMED_ALIGN = 256, UNWRITTEN = 0xa5 };

static const uint8_t *canary(void) {
    static uint8_t bytes[CANARY_BYTES];
    for (size_t i = 0; !bytes[CANARY_BYTES - 1]; i++)
        bytes[i] = 0x81 + i * 37 % 113;
    return bytes;
}

static uint8_t *address_cell(const struct pool *pool, uint32_t nth, int buffer) {
    return pool->image + nth * pool->records.input.bytes + buffer * sizeof(uint64_t);
}

uint64_t pool_address(const struct pool *pool, uint32_t nth, int buffer) {
    uint64_t address = 0;
    memcpy(&address, address_cell(pool, nth, buffer), sizeof address);
    return address;
}

/* One buffer of one input. */
struct held {
    const struct buffer *buffer;
    const uint8_t *before;
    uint8_t *after; /* NULL if it is not compared */
    uint32_t size;
};

static struct held held_by(const struct pool *pool, uint32_t nth, int buffer) {
    const struct buffer_column *column = &pool->run->batch->buffers[buffer];
    size_t input = pool->chosen[nth];
    uint8_t *after = pool->run->outcome->buffers[buffer];
    return (struct held){&pool->signature->buffers[buffer], column->bytes + input * column->stride,
                         after ? after + input * column->stride : NULL, column->sizes[input]};
}

static size_t bytes_needed(const struct pool *pool) {
    size_t bytes = pool->outputs + pool->count * pool->records.output.bytes + WIDEST_LOAD;
    for (int b = 0; b < pool->signature->buffer_count; b++) {
        size_t align = MAX(pool->signature->buffers[b].align, pool->run->nanoseconds ? TIMED_ALIGN : 1);
        for (uint32_t nth = 0; nth < pool->count; nth++)
            bytes += held_by(pool, nth, b).size + 2 * CANARY_BYTES + 3 * align;
    }
    return bytes;
}

static void add_region(struct pool *pool, struct gpu_region region) {
    g_array_append_val(pool->regions, region);
}

/* On odd variants a buffer has no more alignment than it was promised. */
static uint64_t place_buffer(struct pool *pool, struct held held, uint64_t *end) {
    uint64_t align = MAX(held.buffer->align, 1);
    uint64_t address = pool->run->nanoseconds ? rounded_up(*end + CANARY_BYTES, MAX(align, TIMED_ALIGN))
                                              : rounded_up(*end + CANARY_BYTES, 2 * align) +
                                                    pool->run->batch->variant % 2 * align;
    uint8_t *bytes = pool->image + (address - pool->address);
    memcpy(bytes - CANARY_BYTES, canary(), CANARY_BYTES);
    memcpy(mempcpy(bytes, held.before, held.size), canary(), CANARY_BYTES);
    add_region(pool, (struct gpu_region){held.buffer->name, address, held.size,
                                         MIN(rounded_up(held.size, align) - held.size, WIDEST_LOAD),
                                         held.buffer->access != ACCESS_IN});
    *end = address + held.size + CANARY_BYTES;
    return address;
}

/* A name that starts with \1 is emitted without it. The passes may have left the global out. */
static bool find_global(const struct pool *pool, struct held *held, uint64_t *address,
                        struct problem *problem) {
    const char *symbol = held->buffer->symbol;
    uint64_t size = 0;
    if (!pool->device->find_global(pool->module, symbol + (*symbol == '\1'), address, &size, problem))
        return false;
    held->size = MIN(held->size, size);
    return true;
}

static bool send_buffer(struct pool *pool, uint32_t nth, int buffer, uint64_t *end, struct problem *problem) {
    struct held held = held_by(pool, nth, buffer);
    uint64_t address = 0;
    if (pool->in_memory[buffer])
        address = place_buffer(pool, held, end);
    else if (held.buffer->symbol &&
             (!find_global(pool, &held, &address, problem) ||
              (held.size && !pool->device->copy_in(pool->module, address, held.before, held.size, problem))))
        return false;
    memcpy(address_cell(pool, nth, buffer), &address, sizeof address);
    return true;
}

bool pool_send(struct pool *pool, struct problem *problem) {
    size_t input_bytes = pool->count * pool->records.input.bytes,
           output_bytes = pool->count * pool->records.output.bytes;
    pool->outputs = rounded_up(input_bytes + WIDEST_LOAD, TIMED_ALIGN);
    size_t bytes = bytes_needed(pool);
    if (bytes > pool->capacity) {
        g_free(pool->image);
        pool->image = g_malloc0(pool->capacity = bytes + bytes / 4);
    }
    if ((pool->plan->alone && !pool->device->reset_globals(pool->module, problem)) ||
        !pool->device->reserve(pool->module, bytes, &pool->address, problem))
        return false;
    records_pack(&pool->records, pool->run->batch, pool->chosen, pool->count, pool->image);
    memset(pool->image + pool->outputs, UNWRITTEN, output_bytes);
    g_array_set_size(pool->regions, 0);
    add_region(pool, (struct gpu_region){"the arguments", pool->address, input_bytes, WIDEST_LOAD, false});
    add_region(pool,
               (struct gpu_region){"the results", pool->address + pool->outputs, output_bytes, 0, true});
    uint64_t end = pool->address + pool->outputs + output_bytes;
    for (uint32_t nth = 0; pool->signature->buffer_count && nth < pool->count; nth++)
        for (int b = 0; b < pool->signature->buffer_count; b++)
            if (!send_buffer(pool, nth, b, &end, problem))
                return false;
    pool->end = end - pool->address;
    return pool->device->copy_in(pool->module, pool->address, pool->image, pool->end, problem);
}

/* `size` bytes from `offset` on must be as they were. */
static void require_unchanged(struct held held, const uint8_t *bytes, int64_t offset, const uint8_t *original,
                              size_t size, struct gpu_report *report) {
    if (report->ending || !memcmp(bytes + offset, original, size))
        return;
    while (bytes[offset] == *original++)
        offset++;
    report->ending = ENDED_MEMORY;
    g_snprintf(report->why, sizeof report->why, "a write%s at offset %" PRId64 " of %s, which has %u bytes",
               (uint64_t)offset < held.size ? " to an `in` buffer," : "", offset, held.buffer->name,
               held.size);
}

static void take_contents(struct held held, const uint8_t *bytes, struct gpu_report *report) {
    if (held.buffer->access == ACCESS_IN)
        require_unchanged(held, bytes, 0, held.before, held.size, report);
    else if (held.after)
        memcpy(held.after, bytes, held.size);
}

static bool receive_buffer(const struct pool *pool, uint32_t nth, int buffer, struct gpu_report *report,
                           struct problem *problem) {
    struct held held = held_by(pool, nth, buffer);
    uint64_t address = pool_address(pool, nth, buffer);
    if (pool->in_memory[buffer]) {
        const uint8_t *bytes = pool->image + (address - pool->address);
        require_unchanged(held, bytes, -CANARY_BYTES, canary(), CANARY_BYTES, report);
        require_unchanged(held, bytes, held.size, canary(), CANARY_BYTES, report);
        take_contents(held, bytes, report);
        return true;
    }
    take_contents(held, held.before, report);
    if (!held.buffer->symbol)
        return true;
    g_autofree uint8_t *bytes = g_malloc(held.size + 1);
    if (!find_global(pool, &held, &address, problem) ||
        (held.size && !pool->device->copy_out(pool->module, bytes, address, held.size, problem)))
        return false;
    take_contents(held, bytes, report);
    return true;
}

bool pool_receive(struct pool *pool, struct gpu_report *report, uint32_t *culprit, struct problem *problem) {
    if (pool->end > pool->outputs &&
        !pool->device->copy_out(pool->module, pool->image + pool->outputs, pool->address + pool->outputs,
                                pool->end - pool->outputs, problem))
        return false;
    records_unpack(&pool->records, pool->signature, pool->run->batch, pool->chosen, pool->count, pool->image,
                   pool->image + pool->outputs, pool->run->outcome);
    for (uint32_t nth = 0; pool->signature->buffer_count && !report->ending && nth < pool->count; nth++) {
        *culprit = nth;
        for (int b = 0; b < pool->signature->buffer_count; b++)
            if (!receive_buffer(pool, nth, b, report, problem))
                return false;
    }
    return true;
}
