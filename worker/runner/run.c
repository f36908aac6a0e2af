/* One run: every input in turn, timed if asked. */
#include "worker/runner/runner.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { CHUNKS_WANTED = 16, LONGEST_CHUNK = 256, CLOCK_PROBES = 64 };

struct work {
    struct code *code;
    uint8_t *shared;
    const struct run_order *order;
    double clock_cost;
};

static int64_t now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return clock.tv_sec * 1000000000 + clock.tv_nsec;
}

/* The mean over a quiet stretch, since one reading can be as coarse as its own cost. */
static double measure_clock_cost(void) {
    double cost = INFINITY;
    for (int attempt = 0; attempt < 4; attempt++) {
        int64_t start = now(), end = start;
        for (int i = 0; i < CLOCK_PROBES; i++)
            end = now();
        cost = fmin(cost, (double)(end - start) / CLOCK_PROBES);
    }
    return cost;
}

static void call_inputs(const struct work *work, uint32_t first, uint32_t count) {
    const struct run_order *order = work->order;
    ((struct runner_control *)work->shared)->current = first;
    int64_t start = order->nanoseconds ? now() : 0;
    guard_call(work->code, order, work->shared, count);
    if (!order->nanoseconds)
        return;
    double each = fmax((double)(now() - start) - work->clock_cost, 0) / count;
    double *times = (double *)(work->shared + order->nanoseconds);
    for (uint32_t i = first; i < first + count; i++)
        times[i] = each;
}

/* For code that keeps nothing in memory between calls. */
static void run_in_chunks(void *context) {
    const struct work *work = context;
    uint32_t count = work->order->count, chunk = count;
    if (work->order->nanoseconds)
        chunk = count >= CHUNKS_WANTED * LONGEST_CHUNK ? LONGEST_CHUNK : (count - 1) / CHUNKS_WANTED + 1;
    for (uint32_t first = 0; first < count; first += chunk)
        call_inputs(work, first, count - first < chunk ? count - first : chunk);
}

static void run_one_by_one(void *context) {
    const struct work *work = context;
    const struct run_order *order = work->order;
    struct code *code = work->code;
    const uint32_t *sizes = (const uint32_t *)(work->shared + order->sizes);
    uint8_t *contents = work->shared + order->contents;
    for (uint32_t i = 0; i < order->count; i++, sizes += code->slot_count) {
        memcpy(code->writable.start, code->initial, code->writable.size);
        buffers_set_up(code, order, sizes, contents,
                       (uint64_t *)(work->shared + order->inputs + i * order->input_bytes));
        call_inputs(work, i, 1);
        contents = buffers_collect(code, sizes, contents);
    }
}

void code_run(struct code *code, uint8_t *shared, const struct run_order *order, struct runner_reply *reply) {
    if (!buffers_reserve(code, (const uint32_t *)(shared + order->sizes), order->count)) {
        refuse_for_memory(reply);
        return;
    }
    struct work work = {code, shared, order, 0};
    if (order->nanoseconds) {
        work.clock_cost = measure_clock_cost();
        /* Page faults on the records would count as the kernel's time. */
        for (uint64_t at = order->inputs; at < order->sizes; at += PAGE_BYTES / 2)
            *(volatile uint8_t *)(shared + at) = shared[at];
    }
    bool has_memory = code->slot_count || code->writable.size;
    reply->fault = guard_run(has_memory ? run_one_by_one : run_in_chunks, &work, order->seconds);
    if (reply->fault.kind == FAULT_ACCESS)
        buffers_locate(code, &reply->fault);
}
