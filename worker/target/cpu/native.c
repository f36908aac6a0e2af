/* The job's end of the runner. Sizes and places come from the job's own data, never from what it
 * reads back. */
#include "common/extent.h"
#include "worker/process/link.h"
#include "worker/runner/protocol.h"
#include "worker/target/cpu/cpu.h"
#include "worker/target/record.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FRAME_BYTES = 64 << 10, /* allowed for each call, beside its allocas */
    SPARE_STACK_BYTES = 16 << 20,
    SHARED_ALIGN = 64,
};

struct runner {
    int socket, memory;
    uint8_t *shared;
    size_t shared_bytes;
    uint32_t serial;
    uint32_t generation; /* counts from 1, and up each time the runner is replaced */
    bool busy;
    struct run_order order;             /* the run in flight */
    uint16_t chosen[BATCH_MOST_INPUTS]; /* and its inputs */
};

struct loaded_code {
    const struct job *job;
    struct runner *runner;
    struct object object;
    const struct signature *signature;
    struct records records;
    uint64_t handle;
    uint32_t generation; /* of the runner that has it */
};

static void runner_release(void *object) {
    struct runner *runner = object;
    if (runner->shared)
        munmap(runner->shared, runner->shared_bytes);
}

static struct runner *runner_of(const struct job *job) {
    struct job_link *link = job->link;
    if (!link->runner) {
        link->runner = arena_adopt(job->arena, ARENA_NEW(job->arena, struct runner, 1), runner_release);
        link->runner->socket = link->runner_socket;
        link->runner->memory = link->runner_memory;
        link->runner->generation = 1;
    }
    return link->runner;
}

/* Gives `bytes` of the shared memory, from `*end` on. */
static uint64_t claim(uint64_t *end, uint64_t bytes) {
    uint64_t start = *end;
    *end += rounded_up(bytes, SHARED_ALIGN);
    return start;
}

/* Makes sure that the runner is idle and that there are `bytes` to share. */
static bool prepare(struct runner *runner, uint64_t bytes, struct problem *problem) {
    if (runner->busy)
        return problem_set(problem, VERDICT_ERROR, "the runner is still busy with another run");
    if (bytes <= runner->shared_bytes)
        return true;
    bytes = MAX(bytes + bytes / 4, 1 << 20);
    void *shared = bytes > RUNNER_WINDOW_BYTES || ftruncate(runner->memory, (off_t)bytes)
                       ? MAP_FAILED
                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, runner->memory, 0);
    if (shared == MAP_FAILED)
        return problem_set(problem, VERDICT_ERROR, "no memory to share with the runner (limit buffer_bytes)");
    runner_release(runner);
    runner->shared = shared;
    runner->shared_bytes = bytes;
    return true;
}

static bool runner_gone(struct problem *problem) {
    return problem_set(problem, VERDICT_ERROR, "the runner is gone");
}

static bool send_order(struct runner *runner, struct runner_order *order, struct problem *problem) {
    order->serial = ++runner->serial;
    order->shared_bytes = runner->shared_bytes;
    runner->busy =
        TEMP_FAILURE_RETRY(send(runner->socket, order, sizeof *order, MSG_NOSIGNAL)) == sizeof *order;
    return runner->busy || runner_gone(problem);
}

/* Skips all that is no reply to the last order, since the code itself can write to the socket. */
static bool await_reply(struct runner *runner, struct runner_reply *reply, struct problem *problem) {
    runner->busy = false;
    for (bool awaited = false; !awaited;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(runner->socket, reply, sizeof *reply, 0));
        if (got <= 0)
            return runner_gone(problem);
        awaited = got == sizeof *reply && reply->fault.kind < FAULT_KIND_COUNT &&
                  (reply->serial == runner->serial || reply->fault.kind == FAULT_DIED);
    }
    runner->generation += reply->fault.kind == FAULT_DIED;
    if (!reply->refusal)
        return true;
    g_autofree char *message =
        g_utf8_make_valid(reply->message, (gssize)strnlen(reply->message, sizeof reply->message));
    return problem_set(problem, reply->refusal == REFUSED_UNSUPPORTED ? VERDICT_UNSUPPORTED : VERDICT_ERROR,
                       "%s", message);
}

static uint64_t bounded(double bytes) {
    return (uint64_t)fmin(bytes, 0x1p44);
}

/* Padding and red zones come on top of the allocas; areas that were outgrown, on top of the buffers. */
static void set_allowances(const struct limits *limits, struct load_order *order) {
    order->stack_bytes = bounded(4.0 * (double)limits->stack_bytes +
                                 (double)limits->call_depth * FRAME_BYTES + SPARE_STACK_BYTES);
    order->memory_bytes = order->stack_bytes + bounded(8.0 * (double)limits->buffer_bytes +
                                                       16.0 * (double)limits->global_bytes + 0x1p31);
}

/* A name that starts with this byte is emitted without it. */
static const char *emitted_name(const char *symbol) {
    return symbol + (*symbol == '\1');
}

static bool upload(struct loaded_code *code, struct problem *problem) {
    struct runner *runner = code->runner;
    const struct signature *signature = code->signature;
    uint64_t end = RUNNER_CONTROL_BYTES;
    struct load_order load = {.object_bytes = code->object.length, .buffer_count = signature->buffer_count};
    load.object = claim(&end, load.object_bytes);
    load.buffers = claim(&end, load.buffer_count * sizeof(struct runner_buffer));
    set_allowances(code->job->limits, &load);
    for (int b = 0; b < signature->buffer_count; b++)
        claim(&end, signature->buffers[b].symbol ? strlen(signature->buffers[b].symbol) + 1 : 0);
    if (!prepare(runner, end, problem))
        return false;

    memcpy(runner->shared + load.object, code->object.bytes, load.object_bytes);
    struct runner_buffer *described = (struct runner_buffer *)(runner->shared + load.buffers);
    char *names = (char *)(described + load.buffer_count);
    for (int b = 0; b < signature->buffer_count; b++) {
        const struct buffer *buffer = &signature->buffers[b];
        described[b] = (struct runner_buffer){.symbol = buffer->symbol ? names - (char *)runner->shared : 0,
                                              .align = MAX(buffer->align, 1),
                                              .read_only = buffer->access == ACCESS_IN,
                                              .copied_back = buffer->access != ACCESS_SCRATCH};
        if (buffer->symbol)
            names = stpcpy(names, emitted_name(buffer->symbol)) + 1;
    }
    struct runner_reply reply;
    if (!send_order(runner, &(struct runner_order){.type = ORDER_LOAD, .load = load}, problem) ||
        !await_reply(runner, &reply, problem))
        return false;
    code->handle = reply.code;
    code->generation = runner->generation;
    return !reply.fault.kind || problem_set(problem, VERDICT_ERROR, "the runner died while loading the code");
}

struct loaded_code *cpu_load(const struct target *target, struct object object,
                             const struct signature *signature, struct problem *problem) {
    const struct job *job = target->job;
    if (target->cannot_run) {
        problem_set(problem, VERDICT_UNSUPPORTED, "%s", target->cannot_run);
        return NULL;
    }
    struct loaded_code *code = ARENA_NEW(job->arena, struct loaded_code, 1);
    *code = (struct loaded_code){
        job, runner_of(job), object, signature, records_lay_out(job->arena, signature), 0, 0};
    return upload(code, problem) ? code : NULL;
}

/* Chooses the inputs and lays out the shared memory for them. Returns its size. */
static uint64_t plan_run(const struct loaded_code *code, const struct run *run) {
    struct runner *runner = code->runner;
    const struct batch *batch = run->batch;
    const uint8_t *endings = run->outcome->endings;
    uint64_t count = 0, content_bytes = 0, end = RUNNER_CONTROL_BYTES;
    for (uint32_t input = 0, inputs = batch->count; input < inputs; input++)
        if (endings[input] == ENDED_NORMALLY)
            runner->chosen[count++] = input;
    for (int b = 0; b < code->signature->buffer_count; b++)
        for (uint32_t i = 0; i < count; i++)
            content_bytes += batch->buffers[b].sizes[runner->chosen[i]];
    struct run_order *order = &runner->order;
    *order = (struct run_order){.code = code->handle,
                                .count = count,
                                .variant = batch->variant,
                                .input_bytes = code->records.input.bytes,
                                .output_bytes = code->records.output.bytes,
                                .seconds = run->seconds};
    order->inputs = claim(&end, count * order->input_bytes);
    order->outputs = claim(&end, count * order->output_bytes);
    order->sizes = claim(&end, count * code->signature->buffer_count * sizeof(uint32_t));
    order->nanoseconds = run->nanoseconds ? claim(&end, count * sizeof(double)) : 0;
    order->contents = claim(&end, content_bytes);
    return end;
}

static void send_buffers(const struct loaded_code *code, const struct batch *batch) {
    const struct runner *runner = code->runner;
    uint32_t *sizes = (uint32_t *)(runner->shared + runner->order.sizes);
    uint8_t *contents = runner->shared + runner->order.contents;
    for (uint32_t i = 0; code->signature->buffer_count && i < runner->order.count; i++) {
        for (int b = 0; b < code->signature->buffer_count; b++) {
            const struct buffer_column *column = &batch->buffers[b];
            uint32_t input = runner->chosen[i];
            *sizes++ = column->sizes[input];
            contents = mempcpy(contents, column->bytes + input * column->stride, column->sizes[input]);
        }
    }
}

static void receive_buffers(const struct loaded_code *code, const struct run *run, uint32_t count) {
    const struct runner *runner = code->runner;
    const uint8_t *contents = runner->shared + runner->order.contents;
    for (uint32_t i = 0; code->signature->buffer_count && i < count; i++) {
        for (int b = 0; b < code->signature->buffer_count; b++) {
            const struct buffer_column *column = &run->batch->buffers[b];
            uint32_t input = runner->chosen[i];
            if (run->outcome->buffers[b])
                memcpy(run->outcome->buffers[b] + input * column->stride, contents, column->sizes[input]);
            contents += column->sizes[input];
        }
    }
}

bool cpu_start(struct loaded_code *code, const struct run *run, struct problem *problem) {
    struct runner *runner = code->runner;
    g_assert(run->batch->count <= BATCH_MOST_INPUTS);
    if (!prepare(runner, 0, problem) || (code->generation != runner->generation && !upload(code, problem)) ||
        !prepare(runner, plan_run(code, run), problem))
        return false;
    if (!runner->order.count)
        return true;
    ((struct runner_control *)runner->shared)->current = 0;
    records_pack(&code->records, run->batch, runner->chosen, runner->order.count,
                 runner->shared + runner->order.inputs);
    send_buffers(code, run->batch);
    return send_order(runner, &(struct runner_order){.type = ORDER_RUN, .run = runner->order}, problem);
}

bool cpu_finish(struct loaded_code *code, const struct run *run, struct problem *problem) {
    struct runner *runner = code->runner;
    const struct run_order *order = &runner->order;
    struct runner_reply reply;
    if (!order->count)
        return true;
    if (!await_reply(runner, &reply, problem))
        return false;
    uint32_t done = order->count;
    if (reply.fault.kind) {
        uint32_t current = *(volatile uint32_t *)&((struct runner_control *)runner->shared)->current;
        done = MIN(current, order->count - 1);
        cpu_report_fault(code->job->arena, &reply.fault, code->signature, run, runner->chosen[done]);
        for (uint32_t i = done + 1; i < order->count; i++)
            run->outcome->endings[runner->chosen[i]] = ENDED_NOT_RUN;
    }
    records_unpack(&code->records, code->signature, run->batch, runner->chosen, done,
                   runner->shared + order->inputs, runner->shared + order->outputs, run->outcome);
    receive_buffers(code, run, done);
    const double *times = (const double *)(runner->shared + order->nanoseconds);
    for (uint32_t i = 0; run->nanoseconds && i < done; i++)
        run->nanoseconds[runner->chosen[i]] = fmin(fmax(times[i], 0), 1e18);
    return true;
}
