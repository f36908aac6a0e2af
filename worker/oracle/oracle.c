/* Runs a batch through the machine, a column at a time; or for a GPU kernel, a launch at a time. */
#include "worker/oracle/dispatch.h"

#define COLUMN_WORK (UINT64_C(1) << 32)

struct oracle {
    struct program *program;
    struct machine machine;
    struct arena *arena; /* of the evaluation, which is made again for a batch of another capacity */
    uint32_t capacity;
    struct evaluation evaluation;
    size_t *buffer_room;
    struct dispatch *dispatch; /* NULL for a plain function */
    struct oracle *wary;
    bool follows_order; /* its outputs have been seen to depend on the order of its atomics */
};

struct oracle *oracle_new(const struct oracle_subject *subject, struct problem *problem) {
    struct program *program = program_import(subject, problem);
    if (!program)
        return NULL;
    struct oracle *oracle = g_new0(struct oracle, 1);
    oracle->program = program;
    machine_init(&oracle->machine, program);
    oracle->dispatch = program->is_kernel ? dispatch_new(&oracle->machine) : NULL;
    return oracle;
}

static void free_evaluation(struct oracle *oracle) {
    for (int i = 0; oracle->arena && i < oracle->program->subject.signature->buffer_count; i++) {
        storage_forget(&oracle->evaluation.buffers[i]);
        if (oracle->buffer_room[i])
            g_free(oracle->evaluation.buffers[i].planes[PLANE_DATA]);
    }
    arena_free(oracle->arena);
}

void oracle_free(struct oracle *oracle) {
    if (!oracle)
        return;
    oracle_free(oracle->wary);
    free_evaluation(oracle);
    g_clear_pointer(&oracle->dispatch, dispatch_free);
    machine_release(&oracle->machine);
    arena_free(oracle->program->arena);
    g_free(oracle);
}

const struct program *oracle_program(const struct oracle *oracle) {
    return oracle->program;
}

const struct oracle_facts *oracle_facts(const struct oracle *oracle) {
    return &oracle->program->facts;
}

struct oracle *oracle_wary(struct oracle *oracle) {
    struct oracle_subject subject = oracle->program->subject;
    struct problem problem;
    if (subject.role != ROLE_LATER || !oracle->program->facts.meets_undef)
        return oracle;
    subject.role = ROLE_WARY;
    if (!oracle->wary && !(oracle->wary = oracle_new(&subject, &problem)))
        g_error("%s", problem.message);
    oracle->wary->program->decisions = oracle->program->decisions;
    return oracle->wary;
}

static bool only_freezes(const struct program *program) {
    bool only = program->facts.freezes && !program->facts.has_undef;
    for (int i = 0; i < program->subject.signature->buffer_count; i++)
        only &= !program->buffer_starts_unknown[i];
    return only;
}

static void make_evaluation(struct oracle *oracle, size_t capacity) {
    const struct signature *signature = oracle->program->subject.signature;
    const struct leaves *returns = &signature->returns;
    unsigned parts = 0;
    for (uint32_t leaf = 0; leaf < returns->count; leaf++)
        parts |= oracle->program->returned[leaf] |
                 (returns->leaves[leaf].type.kind == SCALAR_POINTER ? 1U << PART_UNKNOWN : 0);
    free_evaluation(oracle);
    struct arena *arena = oracle->arena = arena_new();
    oracle->capacity = capacity;
    oracle->buffer_room = ARENA_NEW(arena, size_t, signature->buffer_count);
    oracle->evaluation = (struct evaluation){
        .outcome = {ARENA_NEW(arena, uint8_t, capacity), ARENA_NEW(arena, const char *, capacity),
                    ARENA_NEW(arena, uint64_t, returns->words *capacity),
                    ARENA_NEW(arena, uint8_t *, signature->buffer_count)},
        .where = ARENA_NEW(arena, LLVMValueRef, capacity),
        .unknown = parts >> PART_UNKNOWN & 1 ? ARENA_NEW(arena, uint64_t, returns->words *capacity) : NULL,
        .poison = parts >> PART_POISON & 1 ? ARENA_NEW(arena, uint8_t, returns->count *capacity) : NULL,
        .slacks = parts >> PART_SLACK ? ARENA_NEW(arena, struct slack, returns->count * capacity) : NULL,
        .buffers = ARENA_NEW(arena, struct storage, signature->buffer_count),
        .only_frozen = only_freezes(oracle->program),
    };
}

/* An `in` buffer is read where it is; the others are copied. */
static void take_buffer(struct oracle *oracle, const struct batch *batch, int index) {
    const struct buffer_column *column = &batch->buffers[index];
    struct storage *storage = &oracle->evaluation.buffers[index];
    enum access access = oracle->program->subject.signature->buffers[index].access;
    size_t bytes = column->stride * batch->count;
    storage_forget(storage);
    storage->stride = column->stride;
    storage->rows = batch->count;
    if (access == ACCESS_IN) {
        storage->planes[PLANE_DATA] = column->bytes;
        return;
    }
    if (oracle->buffer_room[index] < bytes) {
        g_free(storage->planes[PLANE_DATA]);
        storage->planes[PLANE_DATA] = g_malloc(oracle->buffer_room[index] = bytes);
    }
    for (size_t input = 0; input < batch->count; input++)
        memcpy(storage->planes[PLANE_DATA] + input * column->stride, column->bytes + input * column->stride,
               column->sizes[input]);
    oracle->evaluation.outcome.buffers[index] = access == ACCESS_SCRATCH ? NULL : storage->planes[PLANE_DATA];
}

static void pass_inputs(struct oracle *oracle, const struct batch *batch, uint32_t first, uint32_t count,
                        uint64_t *slots) {
    struct machine *machine = &oracle->machine;
    const struct routine *routine = oracle->program->entry->routine;
    uint32_t words = oracle->program->subject.signature->inputs.words;
    bool seeded = oracle->program->facts.makes_choices && machine->options.way >= 2;
    for (uint32_t lane = 0; seeded && lane < count; lane++)
        machine->seeds[lane] = (uint64_t)batch->variant << 32 | machine->options.way;
    for (uint32_t word = 0; word < routine->parameter_words; word++) {
        uint64_t *column = slots + routine->parameters[word] * machine->stride;
        if (word < words)
            memcpy(column, batch->words + (size_t)word * batch->capacity + first, count * sizeof *column);
        for (uint32_t lane = 0; word >= words && lane < count; lane++)
            column[lane] = batch->poison[(size_t)(word - words) * batch->capacity + first + lane];
        for (uint32_t lane = 0; seeded && lane < count; lane++)
            machine->seeds[lane] = machine->seeds[lane] * 0x100000001b3 + column[lane];
    }
}

/* Where other objects lie is not specified, so neither is a pointer to one. One into a shared global has a
 * name all the same, by which the IR stages are compared. */
static void name_pointer(const struct oracle *oracle, uint32_t lane, uint64_t origin, uint64_t *address,
                         uint64_t *unknown) {
    uint32_t serial = origin & ORIGIN_SERIAL;
    if (!serial)
        return;
    const struct signature *signature = oracle->program->subject.signature;
    const struct object *object = memory_object(oracle->machine.memory, origin);
    bool has_name =
        serial <= (uint32_t)signature->buffer_count && *address - object->address <= object->sizes[lane];
    bool is_global = has_name && signature->buffers[serial - 1].symbol;
    if (has_name && !(is_global && (*unknown || oracle->program->buffer_is_narrow[serial - 1])))
        *address += buffer_pointer((int)serial - 1) - object->address;
    if (!has_name || is_global)
        *unknown = ~UINT64_C(0);
}

static void take_part(struct oracle *oracle, uint32_t index, enum part part, uint32_t word,
                      const uint64_t *column, uint32_t first, uint32_t count) {
    struct evaluation *evaluation = &oracle->evaluation;
    const struct leaf *leaf = &oracle->program->subject.signature->returns.leaves[index];
    size_t by_word = (size_t)(leaf->word + word) * oracle->capacity + first;
    size_t by_leaf = (size_t)index * oracle->capacity + first;
    if (part == PART_BITS || part == PART_UNKNOWN) {
        memcpy((part == PART_BITS ? evaluation->outcome.words : evaluation->unknown) + by_word, column,
               count * sizeof *column);
    } else if (part == PART_POISON) {
        uint8_t *restrict poison = evaluation->poison + by_leaf;
        for (size_t lane = 0; lane < count; lane++)
            poison[lane] = column[lane];
    } else if (part == PART_ORIGIN) {
        for (uint32_t lane = 0; lane < count; lane++) {
            name_pointer(oracle, lane, column[lane], &evaluation->outcome.words[by_word + lane],
                         &evaluation->unknown[by_word + lane]);
            evaluation->unknown[by_word + lane] &= low_bits(leaf->type.bits);
        }
    } else {
        for (uint32_t lane = 0; lane < count; lane++)
            memcpy((uint64_t *)&evaluation->slacks[by_leaf + lane] + (part - PART_SLACK), &column[lane],
                   sizeof *column);
    }
}

static void take_results(struct oracle *oracle, uint32_t first, uint32_t count, const uint64_t *slots) {
    const struct leaves *returns = &oracle->program->subject.signature->returns;
    const uint32_t *slot = oracle->program->entry->routine->results;
    for (uint32_t index = 0; index < returns->count; index++) {
        const struct leaf *leaf = &returns->leaves[index];
        if (leaf->type.kind == SCALAR_POINTER)
            memset(oracle->evaluation.unknown + (size_t)leaf->word * oracle->capacity + first, 0,
                   count * sizeof(uint64_t));
        for (enum part part = 0; part < PART_COUNT; part++) {
            uint32_t words = part == PART_BITS || part == PART_UNKNOWN ? scalar_words(leaf->type) : 1;
            for (uint32_t word = 0; oracle->program->returned[index] >> part & 1 && word < words; word++)
                take_part(oracle, index, part, word, slots + *slot++ * oracle->machine.stride, first, count);
        }
    }
}

static void aim_endings(struct oracle *oracle, uint32_t first) {
    oracle->machine.endings = oracle->evaluation.outcome.endings + first;
    oracle->machine.why = oracle->evaluation.outcome.why + first;
    oracle->machine.where = oracle->evaluation.where + first;
}

static void run_column(struct oracle *oracle, const struct batch *batch, uint32_t first, uint32_t count) {
    struct machine *machine = &oracle->machine;
    struct evaluation *evaluation = &oracle->evaluation;
    const struct routine *routine = oracle->program->entry->routine;
    struct lanes lanes = {0};
    aim_endings(oracle, first);
    for (uint32_t word = 0; word * 64 < count; word++) {
        uint64_t wanted = 0;
        for (uint32_t bit = 0; bit < MIN(64, count - word * 64); bit++)
            wanted |= (uint64_t)(machine->endings[word * 64 + bit] == ENDED_NORMALLY) << bit;
        lanes.words[word] = wanted;
    }
    if (!lanes_any(lanes))
        return;
    machine->steps = 0;
    /* A later stage runs all that the reference ran, or it could not be judged. */
    machine->work_limit =
        machine->program->subject.role == ROLE_REFERENCE ? machine->work + COLUMN_WORK : UINT64_MAX;
    uint64_t *slots = machine_prepare_call(machine, routine);
    pass_inputs(oracle, batch, first, count, slots);
    memory_reset(machine, batch, evaluation->buffers, first, count);
    machine_call(machine, routine, lanes);
    take_results(oracle, first, count, slots);
    evaluation->most_steps = MAX(evaluation->most_steps, machine->steps);
}

static void run_launch(struct oracle *oracle, const struct batch *batch, uint32_t input, uint32_t order) {
    struct machine *machine = &oracle->machine;
    uint64_t *slots = machine_prepare_call(machine, oracle->program->entry->routine);
    pass_inputs(oracle, batch, input, 1, slots);
    memory_reset(machine, batch, oracle->evaluation.buffers, input, 1);
    for (uint32_t i = 0; i <= batch->launches[input].repeats && machine->endings[0] == ENDED_NORMALLY; i++) {
        dispatch_run(oracle->dispatch, &batch->launches[input], slots, order);
        oracle->evaluation.most_steps = MAX(oracle->evaluation.most_steps, machine->steps);
    }
}

/* Of the bits that the reference specifies. */
static uint64_t digest_outputs(const struct oracle *oracle, const struct batch *batch, uint32_t input) {
    uint64_t digest = 0;
    for (int i = 0; i < oracle->program->subject.signature->buffer_count; i++) {
        const struct storage *storage = &oracle->evaluation.buffers[i];
        size_t size = oracle->evaluation.outcome.buffers[i] ? batch->buffers[i].sizes[input] : 0;
        for (size_t offset = 0, row = input * storage->stride; offset < size; offset += 8) {
            uint64_t open = ~low_bits(8 * MIN(8, size - offset));
            for (enum plane plane = PLANE_UNKNOWN; plane < PLANE_COUNT; plane++)
                open |= storage->planes[plane] ? load_word(storage->planes[plane] + row + offset) : 0;
            digest = scramble(digest ^ (load_word(storage->planes[PLANE_DATA] + row + offset) & ~open));
        }
    }
    return digest;
}

static void restore_buffers(struct oracle *oracle, const struct batch *batch, uint32_t input) {
    for (int i = 0; i < oracle->program->subject.signature->buffer_count; i++) {
        struct storage *storage = &oracle->evaluation.buffers[i];
        size_t row = input * storage->stride;
        if (oracle->program->subject.signature->buffers[i].access == ACCESS_IN)
            continue;
        memcpy(storage->planes[PLANE_DATA] + row, batch->buffers[i].bytes + row,
               batch->buffers[i].sizes[input]);
        for (enum plane plane = PLANE_UNKNOWN; plane < PLANE_COUNT; plane++)
            if (storage->planes[plane])
                memset(storage->planes[plane] + row, 0, storage->stride);
        if (storage->slacks)
            memset(storage->slacks + row / 2, 0, storage->stride / 2 * sizeof *storage->slacks);
    }
}

/* Where its atomics meet, a reference says something only if other orders agree. */
static void try_other_orders(struct oracle *oracle, const struct batch *batch, uint32_t input) {
    struct machine *machine = &oracle->machine;
    uint64_t digest = digest_outputs(oracle, batch, input);
    for (uint32_t order = 1; order < ORACLE_WAYS && !oracle->follows_order; order++) {
        restore_buffers(oracle, batch, input);
        run_launch(oracle, batch, input, order);
        if (machine->endings[0] != ENDED_NORMALLY)
            return;
        oracle->follows_order = digest_outputs(oracle, batch, input) != digest;
    }
    if (oracle->follows_order)
        machine_end(machine, lanes_only(0), ENDED_UNTOLD,
                    "gives a result that depends on the order of its atomics", NULL);
}

static void run_launches(struct oracle *oracle, const struct batch *batch) {
    struct machine *machine = &oracle->machine;
    bool reference = oracle->program->subject.role == ROLE_REFERENCE, stopped = false;
    for (uint32_t input = 0; input < batch->count; input++) {
        aim_endings(oracle, input);
        if (stopped || (reference && machine->work > COLUMN_WORK && input >= LANE_GROUP))
            machine->endings[0] = ENDED_NOT_RUN;
        if (machine->endings[0] != ENDED_NORMALLY)
            continue;
        run_launch(oracle, batch, input, machine->options.way);
        if (reference && oracle->dispatch->contended && machine->endings[0] == ENDED_NORMALLY)
            try_other_orders(oracle, batch, input);
        /* Neither can end in a pass, and the rest might each take as long. */
        stopped = machine->endings[0] == ENDED_AT_LIMIT || machine->endings[0] == ENDED_UNTOLD;
    }
    oracle->program->facts.has_waited = oracle->dispatch->awaited;
}

const struct evaluation *oracle_run(struct oracle *oracle, const struct batch *batch,
                                    struct oracle_options options) {
    struct machine *machine = &oracle->machine;
    struct evaluation *evaluation = &oracle->evaluation;
    if (oracle->capacity != batch->capacity)
        make_evaluation(oracle, batch->capacity);
    for (int i = 0; i < oracle->program->subject.signature->buffer_count; i++)
        take_buffer(oracle, batch, i);
    for (uint32_t input = 0; input < batch->count; input++)
        evaluation->outcome.endings[input] =
            !options.endings || options.endings[input] == ENDED_NORMALLY ? ENDED_NORMALLY : ENDED_NOT_RUN;
    g_string_chunk_clear(machine->phrases);
    machine->options = options;
    machine->instructions = machine->work = evaluation->most_steps = 0;
    if (oracle->dispatch)
        run_launches(oracle, batch);
    for (uint32_t first = 0; !oracle->dispatch && first < batch->count; first += machine->width)
        run_column(oracle, batch, first, MIN(machine->width, batch->count - first));
    evaluation->instructions = machine->instructions;
    evaluation->work = machine->work;
    return evaluation;
}
