#include "worker/oracle/machine.h"

#include "worker/oracle/dispatch.h"
#include "worker/oracle/repeat.h"

enum {
    COLUMN_BYTES = 4 << 20,   /* the slots of one routine should stay in cache */
    MEMORY_BYTES = 128 << 20, /* all lanes' copies of globals and allocas */
    FRAME_BYTES = 1 << 30,
    STEP_WORK = 24, /* what starting a step costs, in lanes */
    WIDE_WORK = 100,
};

const char machine_repeats[] = "loops for ever, repeating its state";
const char machine_out_of_steps[] = "is still running at the steps limit";

/* How far a call has got. */
struct progress {
    bool started;
    uint32_t stack; /* a mark */
    uint32_t block;
    const struct step *step; /* where it paused; NULL before the block */
    struct lanes returned;
    struct lanes to_call, called; /* of the step that is calling: the lanes yet to, and those that are back */
    struct repeat_watch watch;
};

struct frame {
    struct progress progress;
    uint64_t *slots;
    size_t slot_count;
    struct lanes *waiting; /* at each block */
    size_t block_count;
};

static void frame_free(void *pointer) {
    struct frame *frame = pointer;
    g_aligned_free(frame->slots);
    g_free(frame->waiting);
    g_free(frame);
}

void machine_init(struct machine *machine, const struct program *program) {
    uint32_t width = MOST_LANES;
    while (width > 4 * LANE_GROUP && (size_t)program->entry->routine->slot_count * width * 8 > COLUMN_BYTES)
        width /= 2;
    while (width > LANE_GROUP && program->fixed_bytes * width > MEMORY_BYTES)
        width /= 2;
    if (program->is_kernel)
        width = program->subject.wave_size;
    /* The spare group keeps columns from falling into the same cache sets. */
    *machine = (struct machine){.program = program,
                                .width = width,
                                .stride = width + LANE_GROUP,
                                .mask.column = g_aligned_alloc0(MAX(width, 64), sizeof(uint64_t), 64),
                                .frames = g_ptr_array_new_with_free_func(frame_free),
                                .memory = memory_new(),
                                .phrases = g_string_chunk_new(1024)};
}

void machine_abandon(struct machine *machine) {
    for (guint i = 0; machine->paused && i < machine->frames->len; i++) {
        struct frame *frame = machine->frames->pdata[i];
        repeat_watch_release(&frame->progress.watch);
        frame->progress = (struct progress){0};
        memset(frame->waiting, 0, frame->block_count * sizeof *frame->waiting);
    }
    machine->paused = false;
}

void machine_pause(struct machine *machine) {
    machine->paused = true;
    machine->span = (struct span){0, 0};
}

const char *machine_phrase(struct machine *machine, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(machine->phrases, text);
}

void machine_release(struct machine *machine) {
    machine_abandon(machine);
    g_ptr_array_unref(machine->frames);
    g_aligned_free(machine->mask.column);
    memory_free(machine->memory);
    g_string_chunk_free(machine->phrases);
}

INLINED void set_running(struct machine *machine, struct lanes lanes) {
    machine->running = lanes;
    if (!lanes_equal(lanes, machine->mask.set))
        lanes_mask_set(&machine->mask, &machine->running);
    machine->span = machine->mask.span;
}

void machine_end(struct machine *machine, struct lanes lanes, enum ending ending, const char *why,
                 const struct step *step) {
    if (!lanes_any(lanes))
        return;
    if (machine->wave) {
        dispatch_end(machine->wave, lanes_first(&lanes), ending, why, step);
        machine->running = (struct lanes){0};
        machine_pause(machine);
        return;
    }
    FOR_EACH_LANE (lane, lanes) {
        machine->endings[lane] = ending;
        machine->why[lane] = why;
        machine->where[lane] = step ? step->node->source : NULL;
    }
    set_running(machine, lanes_without(machine->running, lanes));
}

uint64_t *machine_prepare_call(struct machine *machine, const struct routine *routine) {
    if (machine->frames->len == machine->depth)
        g_ptr_array_add(machine->frames, g_new0(struct frame, 1));
    struct frame *frame = machine->frames->pdata[machine->depth];
    if (frame->slot_count < routine->slot_count) {
        machine->frame_bytes += (routine->slot_count - frame->slot_count) * machine->stride * 8;
        g_aligned_free(frame->slots);
        frame->slot_count = routine->slot_count;
        frame->slots = g_aligned_alloc0(frame->slot_count, machine->stride * 8, 64);
    }
    if (frame->block_count < routine->stretch_count) {
        g_free(frame->waiting);
        frame->block_count = routine->stretch_count;
        frame->waiting = g_new0(struct lanes, frame->block_count);
    }
    return frame->slots;
}

/* Returns where it stopped. */
INLINED const struct step *run_steps(struct machine *machine, const struct stretch *stretch,
                                     const struct step *step) {
    const size_t stride = machine->stride;
    for (const struct step *end = stretch->steps + stretch->step_count; step < end; step++) {
        if (step->loop) {
            uint64_t *base = machine->slots + machine->span.first;
            step->loop(base + step->out * stride, base + step->x * stride, base + step->y * stride,
                       base + step->z * stride, machine->span.end - machine->span.first, step);
            continue;
        }
        step->run(machine, step);
        if (machine->span.end == 0)
            break;
    }
    return step;
}

INLINED void follow_routes(struct machine *machine, const struct stretch *stretch, struct lanes *waiting,
                           struct lanes *returned) {
    struct lanes left = machine->running;
    for (uint32_t i = 0; i < stretch->route_count && lanes_any(left); i++) {
        const struct route *route = &stretch->routes[i];
        struct lanes taken =
            route->always
                ? left
                : lanes_both(left, machine_where(machine, machine_column(machine, route->condition)));
        if (!lanes_any(taken))
            continue;
        left = lanes_without(left, taken);
        for (const struct move *move = route->moves; move < route->moves + route->move_count; move++)
            machine_copy(machine, &taken, machine_column(machine, move->to),
                         machine_column(machine, move->from));
        struct lanes *target = route->target == EDGE_RETURNS ? returned : &waiting[route->target];
        *target = lanes_either(*target, taken);
    }
}

INLINED void count_effort(struct machine *machine, const struct stretch *stretch) {
    machine->steps += stretch->block->weight;
    machine->instructions += (uint64_t)stretch->block->weight * machine->mask.count;
    machine->work +=
        (uint64_t)(stretch->step_count + 2) * (machine->span.end - machine->span.first + STEP_WORK);
}

/* Only where lanes loop or call, so that those which were waiting for them can still finish. */
static void enforce_budget(struct machine *machine) {
    if (machine->steps > machine->options.step_limit) {
        machine_end(machine, machine->running, ENDED_AT_LIMIT, machine_out_of_steps, NULL);
    } else if (machine->work > machine->work_limit && machine->span.end > LANE_GROUP) {
        struct lanes late = machine->running;
        late.words[0] &= ~low_bits(LANE_GROUP);
        machine_end(machine, late, ENDED_NOT_RUN, NULL, NULL);
    }
}

/* The head of a loop that ends here and has lanes waiting; else the next block. */
INLINED uint32_t next_block(const struct stretch *stretch, uint32_t index, const struct lanes *waiting) {
    const GArray *closes = stretch->block->closes;
    for (guint i = 0; i < closes->len; i++)
        if (lanes_any(waiting[g_array_index(closes, uint32_t, i)]))
            return g_array_index(closes, uint32_t, i);
    return index + 1;
}

static void go_round(struct machine *machine, const struct routine *routine, struct progress *progress,
                     uint32_t block) {
    struct lanes endless = repeat_watch_visit(&progress->watch, machine, routine, block);
    if (!machine->wave)
        machine_end(machine, endless, ENDED_HANG, machine_repeats, NULL);
    enforce_budget(machine);
    if (machine->wave && !machine->paused)
        wave_goes_round(machine->wave, endless);
}

VECTORISED static void run_blocks(struct machine *machine, const struct routine *routine,
                                  struct frame *frame) {
    struct progress *progress = &frame->progress;
    const struct step *step = progress->step;
    bool went_back = false;
    for (uint32_t index = progress->block; index < routine->stretch_count; step = NULL) {
        const struct stretch *stretch = &routine->stretches[index];
        if (step || lanes_any(frame->waiting[index])) {
            set_running(machine, step ? machine->running : frame->waiting[index]);
            if (went_back)
                go_round(machine, routine, progress, index);
            if (!step && !machine->paused) {
                frame->waiting[index] = (struct lanes){0};
                count_effort(machine, stretch);
            }
            if (machine->span.end)
                step = run_steps(machine, stretch, step ? step : stretch->steps);
            if (machine->paused) {
                progress->block = index;
                progress->step = step;
                return;
            }
            follow_routes(machine, stretch, frame->waiting, &progress->returned);
        }
        uint32_t next = next_block(stretch, index, frame->waiting);
        went_back = next <= index;
        index = next;
    }
}

struct lanes machine_call(struct machine *machine, const struct routine *routine, struct lanes lanes) {
    struct frame *frame = machine->frames->pdata[machine->depth++];
    struct progress *progress = &frame->progress;
    uint64_t *callers_slots = machine->slots;
    machine->slots = frame->slots;
    machine->paused = false;
    if (!progress->started) {
        *progress = (struct progress){true, .stack = memory_mark(machine->memory)};
        frame->waiting[0] = lanes;
    }
    run_blocks(machine, routine, frame);
    machine->slots = callers_slots;
    machine->depth--;
    if (machine->paused)
        return (struct lanes){0};
    progress->started = false;
    repeat_watch_release(&progress->watch);
    memory_pop(machine->memory, progress->stack);
    return progress->returned;
}

/* Every input of a call after the first is one or more words of the callee's parameters. */
static struct lanes call_routine(struct machine *machine, const struct step *step,
                                 const struct routine *routine, struct lanes lanes) {
    uint64_t *slots = machine_prepare_call(machine, routine);
    const uint32_t *parameter = routine->parameters;
    for (uint32_t i = 1; i < step->node->input_count; i++)
        for (uint32_t word = 0; word < width_words(step->node->inputs[i].width); word++)
            lanes_copy(&lanes, slots + *parameter++ * machine->stride,
                       machine_column(machine, step->inputs[i] + word));
    struct lanes returned = machine_call(machine, routine, lanes);
    for (uint32_t word = 0; word < routine->result_words; word++)
        lanes_copy(&returned, step_output(machine, step, word),
                   slots + routine->results[word] * machine->stride);
    return returned;
}

static void run_call(struct machine *machine, const struct step *step) {
    const struct oracle_subject *subject = &machine->program->subject;
    const uint64_t *origins = step_input(machine, step, 0);
    struct progress *progress = &((struct frame *)machine->frames->pdata[machine->depth - 1])->progress;
    if (!lanes_any(progress->to_call)) {
        enforce_budget(machine);
        if (machine->depth > subject->limits->call_depth || machine->frame_bytes > FRAME_BYTES)
            machine_end(machine, machine->running, ENDED_AT_LIMIT,
                        machine_phrase(machine, "nests calls past the call_depth limit of %" G_GINT64_FORMAT,
                                       subject->limits->call_depth),
                        step);
        progress->to_call = machine->running;
        progress->called = (struct lanes){0};
    }
    while (!machine->paused && lanes_any(progress->to_call)) {
        uint64_t origin = origins[lanes_first(&progress->to_call)];
        struct lanes group = lanes_where_equal(&progress->to_call, origins, origin);
        uint64_t index = (origin & ORIGIN_SERIAL) - 1 - subject->signature->buffer_count;
        const GPtrArray *statics = machine->program->statics;
        const struct static_object *callee = index < statics->len ? statics->pdata[index] : NULL;
        if (callee && callee->function_type == step->node->detail && callee->convention == step->constant)
            progress->called =
                lanes_either(progress->called, call_routine(machine, step, callee->function->routine, group));
        else
            machine_end(machine, group, ENDED_UNDEFINED,
                        "calls what is no function of that type and convention", step);
        if (!machine->paused)
            progress->to_call = lanes_without(progress->to_call, group);
    }
    if (!machine->paused)
        set_running(machine, progress->called);
}

static void run_call_in_turn(struct machine *machine, const struct step *step) {
    const struct routine *routine = ((const struct function *)step->node->detail)->routine;
    const uint64_t *addresses = step_input(machine, step, 0);
    const struct lanes all = machine->running;
    struct lanes together = {0};
    uint64_t taken = 0; /* a bit for each of their addresses, or one that hashes alike */
    for (uint32_t turn = 0; turn < machine->width && !machine->paused; turn++) {
        uint32_t lane = machine->wave->dispatch->turns[turn];
        if (!lanes_have(&all, lane))
            continue;
        uint64_t bit = UINT64_C(1) << (addresses[lane] * 0x9e3779b97f4a7c15 >> 58);
        if (taken & bit) {
            call_routine(machine, step, routine, together);
            together = (struct lanes){0};
            taken = 0;
        }
        taken |= bit;
        lanes_add(&together, lane);
    }
    if (!machine->paused)
        call_routine(machine, step, routine, together);
    if (!machine->paused)
        set_running(machine, all);
}

void machine_run_wide(struct machine *machine, const struct step *step) {
    FOR_EACH_LANE (lane, machine->running) {
        const uint64_t *operands[3] = {step_input(machine, step, 0) + lane,
                                       step_input(machine, step, 1) + lane,
                                       step_input(machine, step, 2) + lane};
        primitive_evaluate_wide(step->node, step_output(machine, step, 0) + lane, operands, machine->stride);
        machine->work += WIDE_WORK + step->width / 4;
    }
}

VECTORISED static void run_splat(struct machine *machine, const struct step *step) {
    const uint64_t *words = step->node->detail;
    const struct span span = machine->span;
    for (uint32_t word = 0; word < width_words(step->out_width); word++) {
        uint64_t value = words ? words[word] : word ? 0 : step->constant;
        uint64_t *out = step_output(machine, step, word);
        FOR_SPAN (lane, span)
            out[lane] = value;
    }
}

VECTORISED static void run_end_if(struct machine *machine, const struct step *step) {
    const uint64_t *condition = machine_column(machine, step->x);
    if (machine_any(machine, condition))
        machine_end(machine, lanes_where(&machine->running, condition), step->constant, step->node->detail,
                    step);
}

VECTORISED static void run_decision(struct machine *machine, const struct step *step) {
    struct decision *decision = machine->program->decisions->pdata[step->constant];
    if (!decision_is_untaken(decision, false) && !decision_is_untaken(decision, true))
        return;
    struct lanes holds = machine_where(machine, step_input(machine, step, 0));
    decision->taken[true] |= lanes_any(holds);
    decision->taken[false] |= lanes_any(lanes_without(machine->running, holds));
}

static void run_choice(struct machine *machine, const struct step *step) {
    for (uint32_t word = 0; word < width_words(step->out_width); word++) {
        uint64_t *out = step_output(machine, step, word),
                 kept = low_bits(bits_in_word(step->out_width, word));
        FOR_EACH_LANE (lane, machine->running)
            out[lane] = machine_choice(machine, lane, step->constant << 8 ^ word) & kept;
    }
}

const struct operation op_splat = {.run = run_splat};
const struct operation op_choice = {.run = run_choice}, op_swap = {.run = run_choice};
const struct operation op_decision = {.run = run_decision, .has_effect = true};
const struct operation op_end_if = {.run = run_end_if, .has_effect = true};
const struct operation op_call = {.run = run_call, .has_effect = true};
const struct operation op_call_in_turn = {.run = run_call_in_turn, .has_effect = true};
