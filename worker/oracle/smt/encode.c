#include "worker/oracle/smt/encoder.h"

#include "worker/oracle/access.h"
#include "worker/oracle/arithmetic.h"
#include "worker/oracle/memory.h"

enum {
    MOST_STEPS = 1 << 20,
    MOST_SYMBOLS = 1 << 17,
    MOST_DEPTH = 20,
    MOST_ROUNDS = 128, /* of a loop whose end depends on the input */
    MOST_LAPS = 4096,  /* of one that only some inputs enter, and that no input decides */
    LOOP_EFFORT = 100000,
};

/* The inputs that wait at a block, and the slots that they bring. */
struct arrival {
    struct symbol guard;
    struct symbol *slots;
    uint32_t rounds, laps;
};

void encoder_refuse(struct encoder *e, const char *why) {
    problem_set(e->problem, VERDICT_UNSUPPORTED, "%s", why);
    longjmp(e->refusal, 1);
}

struct symbol encoder_input(const struct encoder *e, const struct step *step, uint32_t index) {
    return s_resize(e->slots[step->inputs[index]], step->node->inputs[index].width);
}

/* What an input does after it has ended does not matter, so the guard need not leave it out. */
void encoder_end_if(struct encoder *e, struct symbol condition, enum ending ending) {
    struct behaviour *behaviour = e->behaviour;
    struct symbol now = s_and(e->guard, condition);
    if (ending == ENDED_MEMORY && !s_is(now, 0))
        behaviour->overran = s_or(behaviour->overran, s_and(now, s_not(behaviour->ended)));
    behaviour->ended = s_or(behaviour->ended, now);
}

struct symbol encoder_choice(struct encoder *e, const char *kind, uint64_t site, uint32_t width) {
    guint visit = GPOINTER_TO_UINT(g_hash_table_lookup(e->visits, GSIZE_TO_POINTER(site)));
    g_hash_table_insert(e->visits, GSIZE_TO_POINTER(site), GUINT_TO_POINTER(visit + 1));
    return s_variable(width, "%s.%" G_GUINT64_FORMAT ".%u", kind, site, visit);
}

static void encode_splat(struct encoder *e, const struct step *step) {
    mpz_t wide;
    e->slots[step->out] =
        step->node->detail
            ? s_integer(mpz_roinit_n(wide, step->node->detail, width_words(step->out_width)), step->out_width)
            : s_number(step->constant, step->out_width);
}

static void encode_choice(struct encoder *e, const struct step *step) {
    e->slots[step->out] = encoder_choice(e, "choice", step->constant, step->out_width);
    g_array_append_val(e->behaviour->choices, e->slots[step->out].ast);
}

static void encode_swap(struct encoder *e, const struct step *step) {
    e->slots[step->out] = s_number(0, 1);
}

static void encode_end_if(struct encoder *e, const struct step *step) {
    encoder_end_if(e, encoder_input(e, step, 0), step->constant);
}

static void encode_decision(struct encoder *e, const struct step *step) {
    struct symbol condition = encoder_input(e, step, 0), *ways = e->behaviour->decisions[step->constant];
    ways[0] = s_or(ways[0], s_and(e->guard, s_not(condition)));
    ways[1] = s_or(ways[1], s_and(e->guard, condition));
}

static struct symbol *encode_routine(struct encoder *e, const struct routine *routine, struct symbol *slots);

static void encode_call(struct encoder *e, const struct step *step) {
    struct symbol origin = encoder_input(e, step, 0);
    if (origin.ast)
        encoder_refuse(e, "it calls a function that depends on the input");
    uint64_t index = (origin.number & ORIGIN_SERIAL) - 1 - e->program->subject.signature->buffer_count;
    const struct static_object *callee =
        index < e->program->statics->len ? e->program->statics->pdata[index] : NULL;
    if (!callee || callee->function_type != step->node->detail || callee->convention != step->constant)
        encoder_refuse(e, "it calls what is no function of that type");
    const struct routine *routine = callee->function->routine;
    struct symbol *slots = ARENA_NEW(e->arena, struct symbol, routine->slot_count), *own = e->slots;
    for (uint32_t i = 1, word = 0; i < step->node->input_count;
         word += width_words(step->node->inputs[i++].width))
        slots[routine->parameters[word]] = encoder_input(e, step, i);
    slots = encode_routine(e, routine, slots);
    e->slots = own;
    for (uint32_t word = 0; word < routine->result_words; word++)
        own[step->out + word] = slots[routine->results[word]];
}

/* Memory steps stop short once there are too many terms, so no result counts until this has passed. */
static void check_size(struct encoder *e) {
    if (e->steps > MOST_STEPS || symbols_made() >= e->last_symbol)
        encoder_refuse(e, "it is too large");
}

static void encode_step(struct encoder *e, const struct step *step) {
    static const struct {
        const struct operation *op;
        step_encoder *encode;
    } encoders[] = {
        {&op_splat, encode_splat},
        {&op_choice, encode_choice},
        {&op_swap, encode_swap},
        {&op_end_if, encode_end_if},
        {&op_decision, encode_decision},
        {&op_call, encode_call},
        {&op_address, encode_address},
        {&op_origin, encode_origin},
        {&op_alloca, encode_alloca},
        {&op_lifetime, encode_lifetime},
        {&op_check_access, encode_check_access},
        {&op_read, encode_read},
        {&op_write, encode_write},
        {&op_fill, encode_fill},
        {&op_copy, encode_copy},
        {&op_strays, encode_strays},
        {&op_float, encode_float},
        {&op_integer_to_float, encode_integer_to_float},
        {&op_choose_nan, encode_nan_choice},
    };
    const struct node *node = step->node;
    e->steps++;
    check_size(e);
    if (node->op == &primitives[P_SELECT]) {
        e->slots[step->out] =
            s_select(encoder_input(e, step, 2), encoder_input(e, step, 0), encoder_input(e, step, 1));
        return;
    }
    if (node->op->loop) {
        struct symbol second =
            node->input_count > 1 ? encoder_input(e, step, 1) : s_number(step->constant, step->width);
        e->slots[step->out] =
            s_apply(node->op - primitives, encoder_input(e, step, 0), second, step->out_width);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(encoders); i++)
        if (encoders[i].op == node->op) {
            encoders[i].encode(e, step);
            return;
        }
    encoder_refuse(e, "it uses an operation that has no encoding");
}

/* The inputs that take a route join those that wait at its end. */
static void arrive(struct encoder *e, const struct routine *routine, const struct route *route,
                   struct symbol taken, struct arrival *at) {
    struct symbol *slots = ARENA_NEW(e->arena, struct symbol, routine->slot_count);
    memcpy(slots, e->slots, routine->kept_slots * sizeof *slots);
    for (const struct move *move = route->moves; move < route->moves + route->move_count; move++)
        slots[move->to] = e->slots[move->from];
    for (uint32_t slot = 0; at->slots && slot < routine->kept_slots; slot++) {
        struct symbol mine = slots[slot], theirs = at->slots[slot];
        uint32_t width = MAX(mine.width, theirs.width);
        if (width && (mine.ast != theirs.ast || mine.number != theirs.number))
            slots[slot] = s_select(taken, s_resize(mine, width), s_resize(theirs, width));
    }
    e->steps += routine->slot_count / 8;
    at->guard = at->slots ? s_or(at->guard, taken) : taken;
    at->slots = slots;
}

/* Now and then asks whether any input is still in the loop. One that a constant bounds never asks. */
static bool goes_round_again(struct encoder *e, struct arrival *head, struct symbol before) {
    if (!head->slots)
        return false;
    if (!head->guard.ast || (head->guard.ast == before.ast && ++head->laps <= MOST_LAPS))
        return true;
    uint32_t rounds = head->laps > MOST_LAPS ? MOST_ROUNDS + 1 : ++head->rounds;
    struct symbol still = s_and(s_and(e->inputs->allowed, head->guard), s_not(e->behaviour->ended));
    bool asks = rounds > 1 && !((rounds - 1) & (rounds - 2));
    bool empty = asks && smt_solve(still, LOOP_EFFORT, NULL) == ANSWER_NEVER;
    if (!empty && rounds <= MOST_ROUNDS)
        return true;
    if (!empty)
        e->behaviour->cut_off = s_or(e->behaviour->cut_off, head->guard);
    head->slots = NULL;
    return false;
}

/* Follows the same order of blocks as the machine. Returns the slots that come back. */
static struct symbol *encode_routine(struct encoder *e, const struct routine *routine, struct symbol *slots) {
    struct arrival *waiting = ARENA_NEW(e->arena, struct arrival, routine->stretch_count + 1),
                   *returned = waiting + routine->stretch_count;
    struct symbol *entered = ARENA_NEW(e->arena, struct symbol, routine->stretch_count), guard = e->guard;
    guint first_alloca = e->objects->len;
    if (++e->depth > MOST_DEPTH)
        encoder_refuse(e, "its calls nest too deeply");
    waiting[0] = (struct arrival){e->guard, .slots = slots};
    for (uint32_t index = 0; index < routine->stretch_count;) {
        const struct stretch *stretch = &routine->stretches[index];
        if (waiting[index].slots) {
            struct symbol left = entered[index] = e->guard = waiting[index].guard;
            e->slots = g_steal_pointer(&waiting[index].slots);
            for (uint32_t i = 0; i < stretch->step_count; i++)
                encode_step(e, &stretch->steps[i]);
            for (const struct route *route = stretch->routes; route < stretch->routes + stretch->route_count;
                 route++) {
                struct symbol condition =
                    route->always ? s_number(1, 1) : s_resize(e->slots[route->condition], 1);
                struct symbol taken = s_and(left, condition);
                if (!s_is(taken, 0))
                    arrive(e, routine, route, taken,
                           route->target == EDGE_RETURNS ? returned : &waiting[route->target]);
                left = s_and(left, s_not(condition));
            }
        }
        uint32_t next = index + 1;
        for (guint i = 0; next > index && i < stretch->block->closes->len; i++) {
            uint32_t head = g_array_index(stretch->block->closes, uint32_t, i);
            if (goes_round_again(e, &waiting[head], entered[head]))
                next = head;
            else
                waiting[head].rounds = waiting[head].laps = 0;
        }
        index = next;
    }
    e->guard = guard;
    e->depth--;
    encoder_free_allocas(e, first_alloca);
    return returned->slots ? returned->slots : ARENA_NEW(e->arena, struct symbol, routine->slot_count);
}

static void take_results(struct encoder *e, const struct symbol *slots) {
    static const enum plane planes[] = {
        [PART_BITS] = PLANE_DATA, [PART_POISON] = PLANE_POISON, [PART_UNKNOWN] = PLANE_UNKNOWN};
    const struct leaves *returns = &e->program->subject.signature->returns;
    const uint32_t *slot = e->program->entry->routine->results;
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++)
        e->behaviour->results[plane] = ARENA_NEW(e->arena, struct symbol, returns->count);
    for (uint32_t i = 0; i < returns->count; i++) {
        for (enum part part = 0; part < G_N_ELEMENTS(planes); part++) {
            uint32_t width = part == PART_POISON ? 1 : returns->leaves[i].type.bits;
            bool is_there = e->program->returned[i] >> part & 1;
            e->behaviour->results[planes[part]][i] =
                is_there ? s_resize(slots[*slot], width) : s_number(0, width);
            slot += is_there ? width_words(width) : 0;
        }
        slot += e->program->returned[i] >> PART_ORIGIN & 1;
    }
}

static bool encode_entry(struct encoder *e) {
    const struct leaves *inputs = &e->program->subject.signature->inputs;
    const struct routine *routine = e->program->entry->routine;
    if (setjmp(e->refusal))
        return false;
    struct symbol *slots = ARENA_NEW(e->arena, struct symbol, routine->slot_count);
    for (uint32_t i = 0; i < inputs->count; i++) {
        slots[routine->parameters[inputs->leaves[i].word]] = e->inputs->leaves[i];
        if (e->program->subject.poison_inputs)
            slots[routine->parameters[inputs->words + i]] = e->inputs->poison[i];
    }
    encoder_create_objects(e);
    take_results(e, encode_routine(e, routine, slots));
    check_size(e);
    return true;
}

static GArray *new_variables(struct arena *arena) {
    return arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Z3_ast)), (GDestroyNotify)g_array_unref);
}

bool smt_encode(struct arena *arena, const struct program *program, const struct symbolic_inputs *inputs,
                struct encoding encoding, struct behaviour *behaviour, struct problem *problem) {
    const struct signature *signature = program->subject.signature;
    const struct symbol no = s_number(0, 1);
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    *behaviour = (struct behaviour){
        no,
        no,
        no,
        .buffers = ARENA_NEW(arena, struct symbolic_bytes, signature->buffer_count),
        .decisions = arena_alloc(arena, program->decisions->len, sizeof *behaviour->decisions),
        .nan_choices = new_variables(arena),
        .choices = new_variables(arena)};
    for (guint i = 0; i < program->decisions->len; i++)
        behaviour->decisions[i][0] = behaviour->decisions[i][1] = no;
    struct encoder e = {arena,
                        program,
                        inputs,
                        behaviour,
                        encoding,
                        .guard = s_number(1, 1),
                        .objects = objects,
                        .visits = visits,
                        .last_symbol = symbols_made() + MOST_SYMBOLS,
                        .problem = problem};
    return encode_entry(&e);
}
