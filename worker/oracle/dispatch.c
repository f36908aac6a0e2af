/* Workgroups run one after another. Only when one waits, as on a flag, are more started beside it. */
#include "worker/oracle/dispatch.h"

#include "worker/oracle/races.h"

enum {
    STEPS_PER_INSTRUCTION = 8, /* a wave's instruction takes about as long as this many of one input */
    START_INSTRUCTIONS = 16,
    START_WORK = 1000,
    FACT_WORK = 100,
    POLLS_PER_TURN = 16,
    PATIENT_ROUNDS = 64, /* enough for a wait to be seen repeating itself */
    MOST_RUNNING_WAVES = 2048,
    RUNNING_BYTES = 256 << 20,
    STALLED_PASSES = 4,
};

static void wave_free(void *pointer) {
    machine_release(&((struct wave *)pointer)->machine);
    g_free(pointer);
}

struct dispatch *dispatch_new(struct machine *host) {
    struct dispatch *dispatch = g_new0(struct dispatch, 1);
    dispatch->host = host;
    dispatch->groups = g_ptr_array_new();
    dispatch->history = history_new();
    dispatch->published = g_hash_table_new(NULL, NULL);
    return dispatch;
}

static uint32_t object_count(const struct dispatch *dispatch) {
    return memory_mark(dispatch->host->memory);
}

static struct object *host_object(const struct dispatch *dispatch, uint32_t index) {
    return memory_object(dispatch->host->memory, index + 1);
}

void dispatch_free(struct dispatch *dispatch) {
    for (guint i = 0; i < dispatch->groups->len; i++) {
        struct workgroup *group = dispatch->groups->pdata[i];
        g_ptr_array_unref(group->waves);
        for (uint32_t index = 0; index < object_count(dispatch); index++)
            if (host_object(dispatch, index)->is_local)
                object_free(group->objects[index]);
        g_free(group->objects);
        g_free(group);
    }
    g_ptr_array_unref(dispatch->groups);
    history_free(dispatch->history);
    g_hash_table_unref(dispatch->published);
    g_free(dispatch);
}

static bool has_ended(const struct dispatch *dispatch) {
    return dispatch->host->endings[0] != ENDED_NORMALLY;
}

static void end_launch(struct dispatch *dispatch, enum ending ending, const char *why,
                       const struct step *step) {
    if (!has_ended(dispatch))
        machine_end(dispatch->host, lanes_only(0), ending, why, step);
}

static void split_index(uint64_t index, const uint32_t sizes[3], uint32_t id[3]) {
    for (int d = 0; d < 3; index /= sizes[d++])
        id[d] = index % sizes[d];
}

static const char *name_index(struct machine *host, uint64_t index, const uint32_t sizes[3]) {
    uint32_t id[3];
    split_index(index, sizes, id);
    return sizes[2] > 1   ? machine_phrase(host, "(%u, %u, %u)", id[0], id[1], id[2])
           : sizes[1] > 1 ? machine_phrase(host, "(%u, %u)", id[0], id[1])
                          : machine_phrase(host, "%u", id[0]);
}

const char *dispatch_name_item(const struct dispatch *dispatch, uint32_t item) {
    struct machine *host = dispatch->host;
    uint32_t wave = item / WAVE_MOST_LANES;
    uint32_t within = wave % dispatch->waves_each * host->width + item % WAVE_MOST_LANES;
    return machine_phrase(host, "work-item %s of workgroup %s",
                          name_index(host, within, dispatch->launch.block),
                          name_index(host, wave / dispatch->waves_each, dispatch->launch.grid));
}

void dispatch_end(struct wave *wave, uint32_t lane, enum ending ending, const char *why,
                  const struct step *step) {
    struct dispatch *dispatch = wave->dispatch;
    if (ending != ENDED_RACE && ending != ENDED_AT_LIMIT)
        why = machine_phrase(dispatch->host, "%s, in %s", why,
                             dispatch_name_item(dispatch, wave_item(wave, lane)));
    end_launch(dispatch, ending, why, step);
}

void wave_goes_round(struct wave *wave, struct lanes endless) {
    bool idle = !lanes_any(lanes_without(wave->machine.running, endless));
    if (idle && wave->was_idle && !wave->shares) {
        machine_end(&wave->machine, endless, ENDED_HANG, machine_repeats, NULL);
    } else if (idle || wave->polls >= POLLS_PER_TURN) {
        wave->state = idle ? WAVE_IDLE : WAVE_POLLING;
        wave->polls = 0;
        machine_pause(&wave->machine);
    }
}

/* The one that comes at `place`, of `count` in the launch's order. */
static uint64_t in_order(const struct dispatch *dispatch, uint64_t place, uint64_t count) {
    /* Primes above any count, so that stepping by one visits everything. */
    static const uint64_t steps[] = {2654435761, 2246822519, 3266489917, 668265263};
    if (dispatch->order < 2)
        return dispatch->order ? count - 1 - place : place;
    uint64_t seed = scramble(dispatch->order ^ dispatch->host->seeds[0]);
    return (place * steps[seed % G_N_ELEMENTS(steps)] + (seed >> 32)) % count;
}

static struct wave *wave_of(const struct workgroup *group, uint32_t index) {
    return group->waves->pdata[index];
}

static void start_wave(struct dispatch *dispatch, struct workgroup *group, uint32_t index,
                       const uint64_t *inputs) {
    const struct machine *host = dispatch->host;
    const struct routine *routine = host->program->entry->routine;
    if (group->waves->len == index) {
        g_ptr_array_add(group->waves, g_new0(struct wave, 1));
        machine_init(&wave_of(group, index)->machine, host->program);
    }
    struct wave *wave = wave_of(group, index);
    struct machine *machine = &wave->machine;
    machine_abandon(machine);
    memory_borrow(machine->memory, host->memory, group->objects);
    memset(&wave->dispatch, 0, sizeof *wave - offsetof(struct wave, dispatch));
    wave->dispatch = dispatch;
    wave->group = group;
    wave->number = group->first_wave + index;
    wave->first_item = index * host->width;
    wave->lanes = low_bits(MIN(host->width, launch_threads(&dispatch->launch) - wave->first_item));
    machine->wave = wave;
    machine->options = host->options;
    machine->work_limit = UINT64_MAX;
    g_string_chunk_clear(machine->phrases);
    const struct lanes lanes = {{wave->lanes}};
    uint64_t *slots = machine_prepare_call(machine, routine);
    lanes_fill(&lanes, machine->seeds, host->seeds[0]);
    for (const uint32_t *slot = routine->parameters; slot < routine->parameters + routine->parameter_words;
         slot++)
        lanes_fill(&lanes, slots + *slot * machine->stride, inputs[*slot * host->stride]);
}

static void start_workgroup(struct dispatch *dispatch, uint64_t index, const uint64_t *inputs) {
    if (dispatch->groups->len == dispatch->running) {
        struct workgroup *group = g_new0(struct workgroup, 1);
        group->waves = g_ptr_array_new_with_free_func(wave_free);
        group->objects = g_new0(struct object *, object_count(dispatch) + 1);
        for (uint32_t i = 0; i < object_count(dispatch); i++)
            group->objects[i] =
                host_object(dispatch, i)->is_local ? g_new0(struct object, 1) : host_object(dispatch, i);
        g_ptr_array_add(dispatch->groups, group);
    }
    struct workgroup *group = dispatch->groups->pdata[dispatch->running++];
    *group = (struct workgroup){
        .first_wave = index * dispatch->waves_each, .waves = group->waves, .objects = group->objects};
    split_index(index, dispatch->launch.grid, group->id);
    dispatch->clock++;
    for (uint32_t i = 0; i < object_count(dispatch); i++) {
        if (!host_object(dispatch, i)->is_local)
            continue;
        object_start_local(dispatch->host, group->objects[i], host_object(dispatch, i));
        races_watch(dispatch, group->objects[i]);
    }
    for (uint32_t i = 0; i < dispatch->waves_each; i++)
        start_wave(dispatch, group, i, inputs);
    dispatch->host->work += START_WORK * dispatch->waves_each;
}

static void take_turn(struct dispatch *dispatch, struct wave *wave) {
    struct machine *host = dispatch->host, *machine = &wave->machine;
    uint64_t limit = host->options.step_limit;
    machine->steps = machine->instructions = machine->work = 0;
    machine->options.step_limit = (limit - host->steps) / STEPS_PER_INSTRUCTION;
    wave->was_idle = wave->state == WAVE_IDLE;
    wave->shares = false;
    wave->state = WAVE_ENDED;
    machine_call(machine, host->program->entry->routine, (struct lanes){{wave->lanes}});
    uint64_t facts = history_take_effort(dispatch->history);
    host->steps += machine->steps * STEPS_PER_INSTRUCTION + facts;
    host->instructions += machine->instructions;
    host->work += machine->work + facts * FACT_WORK;
    if (host->steps > limit)
        end_launch(dispatch, ENDED_AT_LIMIT, machine_out_of_steps, NULL);
}

/* Waves that have ended do not count. False if all have. */
static bool pass_barrier(struct dispatch *dispatch, struct workgroup *group) {
    const struct wave *first = NULL;
    for (uint32_t i = 0; i < dispatch->waves_each; i++) {
        struct wave *wave = wave_of(group, i);
        if (wave->state != WAVE_AT_BARRIER)
            continue;
        wave->state = WAVE_READY;
        first = first ? first : wave;
        if (wave->barrier != first->barrier && !dispatch->host->program->subject.optimized)
            end_launch(
                dispatch, ENDED_RACE,
                machine_phrase(
                    dispatch->host, "has %s at another barrier while %s waits at this one",
                    dispatch_name_item(dispatch, wave_item(wave, lanes_first(&wave->machine.running))),
                    dispatch_name_item(dispatch, wave_item(first, lanes_first(&first->machine.running)))),
                first->barrier);
    }
    group->passed = group->arriving;
    group->arriving = 0;
    group->barrier_time = dispatch->clock++;
    return first;
}

/* Gives each wave that can run a turn. Returns a bit for each state that the turns ended in. */
static unsigned run_round(struct dispatch *dispatch, struct workgroup *group) {
    unsigned turns = 0;
    for (uint32_t i = 0; i < dispatch->waves_each && !has_ended(dispatch); i++) {
        struct wave *wave = wave_of(group, in_order(dispatch, i, dispatch->waves_each));
        if (wave->state < WAVE_AT_BARRIER) {
            take_turn(dispatch, wave);
            turns |= 1U << wave->state;
        }
    }
    return turns;
}

/* Until it ends, or seems to wait for another. Returns run_round's bits; only WAVE_ENDED's if it is over. */
static unsigned run_workgroup(struct dispatch *dispatch, struct workgroup *group) {
    unsigned all_turns = 0;
    for (uint32_t waits = 0, idle_rounds = 0; waits < PATIENT_ROUNDS;) {
        unsigned turns = run_round(dispatch, group);
        all_turns |= turns;
        idle_rounds = turns == 1 << WAVE_IDLE ? idle_rounds + 1 : 0;
        if (idle_rounds == 2) {
            dispatch->awaited |= launch_teams(&dispatch->launch) > 1;
            break;
        }
        if (turns & (1 << WAVE_POLLING | 1 << WAVE_IDLE))
            waits++;
        else if (has_ended(dispatch) || !pass_barrier(dispatch, group))
            return 1 << WAVE_ENDED;
    }
    return all_turns;
}

/* Returns whether any wave did more than repeat itself. */
static bool run_each_workgroup(struct dispatch *dispatch) {
    void **groups = dispatch->groups->pdata;
    uint32_t kept = 0;
    bool progress = false;
    for (uint32_t i = 0; i < dispatch->running; i++) {
        struct workgroup *group = groups[i];
        unsigned turns = run_workgroup(dispatch, group);
        progress |= turns != 1 << WAVE_IDLE;
        if (turns == 1 << WAVE_ENDED)
            continue;
        groups[i] = groups[kept];
        groups[kept++] = group;
    }
    dispatch->running = kept;
    return progress;
}

static uint64_t hash_shared_memory(const struct dispatch *dispatch) {
    uint64_t hash = 0;
    for (uint32_t g = 0; g < dispatch->running; g++)
        for (uint32_t i = 0; i < object_count(dispatch); i++) {
            const struct object *object = ((struct workgroup *)dispatch->groups->pdata[g])->objects[i];
            if (object->is_local || !g) {
                hash = object_hash(object, 0, hash);
                dispatch->host->work += object->sizes[0];
            }
        }
    return hash;
}

/* Nothing that runs will ever change. That is a hang only if nothing else could have been run. */
static void end_stalled(struct dispatch *dispatch, bool all_started) {
    const char *doubt = all_started ? NULL : "waits with more workgroups than the oracle runs at once";
    for (uint32_t g = 0; g < dispatch->running; g++)
        for (uint32_t i = 0; i < dispatch->waves_each; i++) {
            const struct wave *wave = wave_of(dispatch->groups->pdata[g], i);
            if (wave->state == WAVE_IDLE && wave->machine.running.words[0] != wave->lanes)
                doubt = "waits in some lanes of a wave, and only some GPUs run the other lanes meanwhile";
        }
    end_launch(dispatch, doubt ? ENDED_UNTOLD : ENDED_HANG,
               doubt ? doubt : "waits for ever, with every work-item repeating its state", NULL);
}

static uint32_t most_running(const struct dispatch *dispatch) {
    const struct machine *host = dispatch->host;
    uint64_t bytes =
        (host->program->entry->routine->slot_count * 8 + host->program->fixed_bytes) * host->stride;
    return MAX(MIN(RUNNING_BYTES / bytes, MOST_RUNNING_WAVES) / dispatch->waves_each, 2);
}

static void run_workgroups(struct dispatch *dispatch, uint64_t teams, const uint64_t *inputs) {
    uint64_t started = 0, last_hash = 0;
    uint32_t most = most_running(dispatch), stalled = 0;
    while (!has_ended(dispatch) && (started < teams || dispatch->running)) {
        uint32_t wanted = CLAMP(2 * dispatch->running, 1, most);
        while (dispatch->running < wanted && started < teams)
            start_workgroup(dispatch, in_order(dispatch, started++, teams), inputs);
        if (run_each_workgroup(dispatch) || (started < teams && dispatch->running < most)) {
            stalled = 0;
            continue;
        }
        uint64_t hash = hash_shared_memory(dispatch);
        stalled = hash == last_hash ? stalled + 1 : 0;
        last_hash = hash;
        if (stalled == STALLED_PASSES)
            end_stalled(dispatch, started == teams);
    }
}

/* Both layouts are in LLVM's AMDGPUUsage. What the runtime alone knows stays unspecified. */
static void describe_launch(struct object *object, enum static_kind kind, const struct launch *launch) {
    uint8_t *data = object->storage->planes[PLANE_DATA], *unknown = object->storage->planes[PLANE_UNKNOWN];
    uint32_t dimensions = 1;
#define SET(offset, bytes, value)                           \
    do {                                                    \
        bits_write(data, 8 * (offset), 8 * (bytes), value); \
        if (unknown)                                        \
            memset(unknown + (offset), 0, bytes);           \
    } while (0)
    for (uint32_t d = 0; d < 3; d++) {
        dimensions = launch->grid[d] > 1 || launch->block[d] > 1 ? d + 1 : dimensions;
        if (kind == STATIC_PACKET) {
            SET(4 + 2 * d, 2, launch->block[d]);
            SET(12 + 4 * d, 4, launch->grid[d] * launch->block[d]);
        } else {
            SET(4 * d, 4, launch->grid[d]);
            SET(12 + 2 * d, 2, launch->block[d]);
            SET(18 + 2 * d, 2, 0);
            SET(40 + 8 * d, 8, 0);
        }
    }
    SET(kind == STATIC_PACKET ? 2 : 64, 2, dimensions);
    if (kind == STATIC_HIDDEN_ARGUMENTS)
        SET(120, 4, launch->shared_bytes);
#undef SET
}

static void prepare_objects(struct dispatch *dispatch) {
    const struct program *program = dispatch->host->program;
    uint32_t buffers = program->subject.signature->buffer_count;
    for (uint32_t i = 0; i < object_count(dispatch); i++) {
        struct object *object = host_object(dispatch, i);
        enum static_kind kind =
            i < buffers ? STATIC_PLAIN : ((struct static_object *)program->statics->pdata[i - buffers])->kind;
        uint64_t size = kind == STATIC_DYNAMIC_LDS ? dispatch->launch.shared_bytes : object->sizes[0];
        lanes_fill(&(struct lanes){{UINT64_MAX}}, object->sizes, size);
        if (kind == STATIC_PACKET || kind == STATIC_HIDDEN_ARGUMENTS)
            describe_launch(object, kind, &dispatch->launch);
        if (object->writable && !object->is_local)
            races_watch(dispatch, object);
    }
}

static void number_items(struct dispatch *dispatch) {
    const uint32_t *block = dispatch->launch.block;
    uint32_t item = 0;
    for (uint32_t z = 0; z < block[2]; z++)
        for (uint32_t y = 0; y < block[1]; y++)
            for (uint32_t x = 0; x < block[0]; x++, item++) {
                dispatch->item_ids[0][item] = x;
                dispatch->item_ids[1][item] = y;
                dispatch->item_ids[2][item] = z;
            }
    for (uint32_t turn = 0; turn < dispatch->host->width; turn++)
        dispatch->turns[turn] = in_order(dispatch, turn, dispatch->host->width);
}

void dispatch_run(struct dispatch *dispatch, const struct launch *launch, const uint64_t *slots,
                  uint32_t order) {
    struct machine *host = dispatch->host;
    uint64_t teams = launch_teams(launch);
    host->steps = 0;
    dispatch->contended = false;
    if (!teams)
        return;
    dispatch->launch = *launch;
    dispatch->order = order;
    dispatch->running = 0;
    dispatch->waves_each = (launch_threads(launch) + host->width - 1) / host->width;
    uint64_t most_waves = host->options.step_limit / STEPS_PER_INSTRUCTION / START_INSTRUCTIONS;
    if (teams > MIN(most_waves, 1 << WAVE_NUMBER_BITS) / dispatch->waves_each) {
        end_launch(dispatch, ENDED_AT_LIMIT, "launches more work-items than the steps limit allows", NULL);
        return;
    }
    dispatch->clock++;
    history_clear(dispatch->history);
    g_hash_table_remove_all(dispatch->published);
    number_items(dispatch);
    prepare_objects(dispatch);
    run_workgroups(dispatch, teams, slots);
    host->steps = MAX(host->steps, teams * dispatch->waves_each * STEPS_PER_INSTRUCTION * START_INSTRUCTIONS);
}
