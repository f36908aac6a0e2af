#include "worker/check/executable.h"

static void executable_free(void *pointer) {
    struct executable *executable = pointer;
    for (int i = 0; executable->room[i] != SIZE_MAX; i++)
        g_free(executable->evaluation.outcome.buffers[i]);
    g_free(executable->evaluation.outcome.words);
}

struct executable *executable_load(const struct target *target, struct object object,
                                   const struct signature *signature, struct problem *problem) {
    struct arena *arena = target->job->arena;
    struct loaded_code *code = target->family->load(target, object, signature, problem);
    if (!code)
        return NULL;
    struct executable *executable = ARENA_NEW(arena, struct executable, 1);
    *executable = (struct executable){
        code, target->family, .object = object, .room = ARENA_NEW(arena, size_t, signature->buffer_count + 1),
        .evaluation = {.outcome = {ARENA_NEW(arena, uint8_t, BATCH_MOST_INPUTS),
                                   ARENA_NEW(arena, const char *, BATCH_MOST_INPUTS),
                                   .buffers = ARENA_NEW(arena, uint8_t *, signature->buffer_count)},
                       .buffers = ARENA_NEW(arena, struct storage, signature->buffer_count)}};
    executable->room[signature->buffer_count] = SIZE_MAX;
    return arena_adopt(arena, executable, executable_free);
}

static void make_room(struct executable *executable, const struct inputs *inputs) {
    const struct signature *signature = &inputs->interface->signature;
    const struct batch *batch = &inputs->batch;
    struct outcome *outcome = &executable->evaluation.outcome;
    if (executable->capacity < batch->capacity) {
        g_free(outcome->words);
        executable->capacity = batch->capacity;
        outcome->words = g_new0(uint64_t, (size_t)signature->returns.words * batch->capacity);
    }
    for (int i = 0; i < signature->buffer_count; i++) {
        size_t bytes = batch->buffers[i].stride * batch->count;
        if (interface_compares(inputs->interface, i) && executable->room[i] < bytes) {
            g_free(outcome->buffers[i]);
            outcome->buffers[i] = g_malloc0(executable->room[i] = bytes);
        }
        executable->evaluation.buffers[i] =
            (struct storage){{outcome->buffers[i]}, NULL, batch->buffers[i].stride, batch->count};
    }
}

bool executable_start(struct executable *executable, const struct inputs *inputs, const uint8_t *endings,
                      double seconds, double *nanoseconds, struct problem *problem) {
    struct outcome *outcome = &executable->evaluation.outcome;
    uint8_t *restrict wanted = outcome->endings;
    make_room(executable, inputs);
    for (size_t input = 0, count = inputs->batch.count; input < count; input++)
        wanted[input] = endings && endings[input] != ENDED_NORMALLY ? ENDED_NOT_RUN : ENDED_NORMALLY;
    executable->run = (struct run){&inputs->batch, outcome, seconds, nanoseconds, executable->second_way};
    return executable->family->start(executable->code, &executable->run, problem);
}

bool executable_run(struct executable *executable, const struct inputs *inputs, const uint8_t *endings,
                    double seconds, double *nanoseconds, struct problem *problem) {
    return executable_start(executable, inputs, endings, seconds, nanoseconds, problem) &&
           executable->family->finish(executable->code, &executable->run, problem);
}
