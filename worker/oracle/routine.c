/* Gives each live node its slots.
 *
 * A primitive runs over a whole range of lanes, waiting ones included. That is harmless: from the
 * same operands it makes what it made before. So the results that cannot be made again (variables,
 * and operations inside a loop) and those used by other blocks keep slots of their own. The rest
 * share slots within their block, which keeps the columns in cache. */
#include "worker/oracle/routine.h"

#include "worker/oracle/machine.h"

enum { NO_SLOT = UINT32_MAX, UNTIL_THE_END = UINT32_MAX };

struct usage {
    bool live, escapes;
    uint32_t slot;
    uint32_t last_user;
    GSList *sources; /* of a variable: the struct copy that set it */
};

struct scheduler {
    struct arena *arena;
    const struct function *function;
    struct usage *usage;
    struct routine *routine;
    uint32_t next_slot;
    GHashTable *spare; /* words -> GArray of the first slots of freed results of that size */
};

#define FOR_EACH(type, item, array)                                                           \
    for (type *item = (type *)(array)->data, *item##_end = item ? item + (array)->len : NULL; \
         item < item##_end; item++)

static void mark_live(struct scheduler *s) {
    const struct function *function = s->function;
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < function->nodes->len; i++)
        if (function_node(function, i)->op->has_effect && function_node(function, i)->op != &op_variable)
            g_array_append_val(pending, i);
    FOR_EACH(term, parameter, function->parameters)
    g_array_append_val(pending, parameter->node);
    FOR_EACH(term, result, function->results)
    g_array_append_val(pending, result->node);
    for (uint32_t i = 0; i < function->block_count; i++)
        FOR_EACH(struct edge, edge, function->blocks[i].edges) {
            g_array_append_val(pending, edge->condition.node);
            FOR_EACH(struct copy, copy, edge->copies)
            s->usage[copy->to.node].sources = g_slist_prepend(s->usage[copy->to.node].sources, copy);
        }
    for (guint next = 0; next < pending->len; next++) {
        uint32_t index = g_array_index(pending, uint32_t, next);
        const struct node *node = function_node(function, index);
        if (s->usage[index].live)
            continue;
        s->usage[index].live = true;
        for (uint32_t i = 0; i < node->input_count; i++)
            g_array_append_val(pending, node->inputs[i].node);
        for (const GSList *source = s->usage[index].sources; source; source = source->next)
            g_array_append_val(pending, ((const struct copy *)source->data)->from.node);
    }
}

static void note_use(struct scheduler *s, term used, uint32_t block, uint32_t user) {
    s->usage[used.node].escapes |= function_node(s->function, used.node)->block != block;
    s->usage[used.node].last_user = user;
}

static void note_uses(struct scheduler *s, uint32_t index) {
    const struct block *block = &s->function->blocks[index];
    FOR_EACH(uint32_t, user, block->nodes) {
        const struct node *node = function_node(s->function, *user);
        s->usage[*user].last_user = *user;
        for (uint32_t i = 0; s->usage[*user].live && i < node->input_count; i++)
            note_use(s, node->inputs[i], index, *user);
    }
    FOR_EACH(struct edge, edge, block->edges) {
        note_use(s, edge->condition, index, UNTIL_THE_END);
        FOR_EACH(struct copy, copy, edge->copies)
        if (s->usage[copy->to.node].live)
            note_use(s, copy->from, index, UNTIL_THE_END);
    }
}

static bool is_narrow_primitive(const struct node *node) {
    return node->op->loop && node->width <= 64 && node->inputs[0].width <= 64;
}

static bool holds_state(const struct scheduler *s, const struct node *node) {
    return node->op == &op_variable ||
           (s->function->blocks[node->block].in_loop && !is_narrow_primitive(node) && node->op != &op_splat);
}

static void give_own_slots(struct scheduler *s, bool state) {
    for (uint32_t i = 1; i < s->function->nodes->len; i++) {
        struct usage *usage = &s->usage[i];
        const struct node *node = function_node(s->function, i);
        if (usage->live && usage->slot == NO_SLOT && (state ? holds_state(s, node) : usage->escapes)) {
            usage->slot = s->next_slot;
            usage->last_user = UNTIL_THE_END;
            s->next_slot += width_words(node->width);
        }
    }
}

static GArray *spare_slots(struct scheduler *s, uint32_t words) {
    GArray *spare = g_hash_table_lookup(s->spare, GUINT_TO_POINTER(words));
    if (!spare)
        g_hash_table_insert(s->spare, GUINT_TO_POINTER(words),
                            spare = g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    return spare;
}

static uint32_t borrow_slots(struct scheduler *s, uint32_t words) {
    GArray *spare = spare_slots(s, words);
    if (!spare->len) {
        s->next_slot += words;
        return s->next_slot - words;
    }
    uint32_t slot = g_array_index(spare, uint32_t, spare->len - 1);
    g_array_set_size(spare, spare->len - 1);
    return slot;
}

static void release_after(struct scheduler *s, uint32_t index, uint32_t user) {
    struct usage *usage = &s->usage[index];
    if (index == 0 || usage->last_user != user)
        return;
    usage->last_user = UNTIL_THE_END;
    g_array_append_val(spare_slots(s, width_words(function_node(s->function, index)->width)), usage->slot);
}

static uint32_t slot_of(const struct scheduler *s, term t) {
    return s->usage[t.node].slot + t.word;
}

static struct step make_step(struct scheduler *s, uint32_t index) {
    const struct node *node = function_node(s->function, index);
    if (s->usage[index].slot == NO_SLOT)
        s->usage[index].slot = borrow_slots(s, width_words(node->width));
    uint32_t *inputs = ARENA_NEW(s->arena, uint32_t, MAX(node->input_count, 3));
    for (uint32_t i = 0; i < node->input_count; i++)
        inputs[i] = slot_of(s, node->inputs[i]);
    for (uint32_t i = 0; i < node->input_count; i++)
        release_after(s, node->inputs[i].node, index);
    release_after(s, index, index);
    struct step step = {.out = s->usage[index].slot,
                        .x = inputs[0],
                        .y = inputs[1],
                        .z = inputs[2],
                        .width = node->input_count ? node->inputs[0].width : 0,
                        .out_width = node->width,
                        .constant = node->constant,
                        .inputs = inputs,
                        .node = node};
    for (uint32_t i = 0; i < MIN(node->input_count, 32); i++)
        step.constant_inputs |= (uint32_t)(function_node(s->function, node->inputs[i].node)->op == &op_splat)
                                << i;
    if (is_narrow_primitive(node))
        step.loop = node->has_constant ? node->op->constant_loop : node->op->loop;
    else
        step.run = node->op->run ? node->op->run : machine_run_wide;
    return step;
}

static struct route make_route(const struct scheduler *s, const struct edge *edge) {
    struct route route = {slot_of(s, edge->condition), edge->target, .always = edge->always};
    uint32_t words = 0;
    FOR_EACH(struct copy, copy, edge->copies)
    words += width_words(copy->to.width);
    route.moves = ARENA_NEW(s->arena, struct move, words);
    FOR_EACH(struct copy, copy, edge->copies)
    for (uint32_t word = 0; s->usage[copy->to.node].live && word < width_words(copy->to.width); word++)
        route.moves[route.move_count++] =
            (struct move){slot_of(s, copy->to) + word, slot_of(s, copy->from) + word};
    return route;
}

static struct stretch make_stretch(struct scheduler *s, const struct block *block) {
    struct stretch stretch = {block, ARENA_NEW(s->arena, struct step, block->nodes->len),
                              .routes = ARENA_NEW(s->arena, struct route, block->edges->len)};
    uint32_t first_shared = s->next_slot;
    FOR_EACH(uint32_t, index, block->nodes)
    if (s->usage[*index].live)
        stretch.steps[stretch.step_count++] = make_step(s, *index);
    FOR_EACH(struct edge, edge, block->edges)
    stretch.routes[stretch.route_count++] = make_route(s, edge);
    s->routine->slot_count = MAX(s->routine->slot_count, s->next_slot);
    s->next_slot = first_shared;
    g_hash_table_remove_all(s->spare);
    return stretch;
}

static uint32_t *list_slots(const struct scheduler *s, const GArray *terms, uint32_t *count) {
    uint32_t words = 0;
    FOR_EACH(term, t, terms)
    words += width_words(t->width);
    uint32_t *slots = ARENA_NEW(s->arena, uint32_t, words);
    FOR_EACH(term, t, terms)
    for (uint32_t word = 0; word < width_words(t->width); word++)
        slots[(*count)++] = slot_of(s, *t) + word;
    return slots;
}

struct routine *routine_schedule(struct arena *arena, const struct function *function) {
    g_autofree struct usage *usage = g_new0(struct usage, function->nodes->len);
    g_autoptr(GHashTable) spare = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct routine *routine = ARENA_NEW(arena, struct routine, 1);
    struct scheduler s = {arena, function, usage, routine, 1, spare};
    mark_live(&s);
    for (uint32_t i = 0; i < function->nodes->len; i++) {
        usage[i].slot = i ? NO_SLOT : 0;
        g_slist_free(usage[i].sources);
    }
    for (uint32_t i = 0; i < function->block_count; i++)
        note_uses(&s, i);
    give_own_slots(&s, true);
    routine->state_slots = s.next_slot;
    give_own_slots(&s, false);
    routine->kept_slots = s.next_slot;
    routine->stretch_count = function->block_count;
    routine->stretches = ARENA_NEW(arena, struct stretch, function->block_count);
    for (uint32_t i = 0; i < function->block_count; i++)
        routine->stretches[i] = make_stretch(&s, &function->blocks[i]);
    routine->parameters = list_slots(&s, function->parameters, &routine->parameter_words);
    routine->results = list_slots(&s, function->results, &routine->result_words);
    return routine;
}
