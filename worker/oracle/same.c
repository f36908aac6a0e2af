/* Routines are compared, not functions: they have no dead nodes, and the same steps get the same slots. */
#include "worker/oracle/same.h"

#include "worker/oracle/across.h"
#include "worker/oracle/arithmetic.h"
#include "worker/oracle/dispatch.h"
#include "worker/oracle/memory.h"

static bool same_bytes(const void *x, const void *y, size_t size) {
    return x == y || !size || (x && y && memcmp(x, y, size) == 0);
}

#define SAME_ITEMS(x, y, count) same_bytes(x, y, (count) * sizeof *(x))

static bool same_routine(const struct routine *x, const struct routine *y);

static bool same_float_call(const struct float_call *x, const struct float_call *y) {
    return x->function == y->function && SAME_ITEMS(&x->formats, &y->formats, 1) &&
           x->result.kind == y->result.kind && x->parameter == y->parameter && x->flags == y->flags &&
           x->may_flush == y->may_flush && x->stated_ulps == y->stated_ulps;
}

/* A detail that this does not know is the same only if it is the very same. */
static bool same_detail(const struct node *x, const struct node *y) {
    const struct operation *op = x->op;
    if (x->detail == y->detail || op == &op_end_if || op == &op_alloca || op == &op_narrow_alloca)
        return true;
    if (op == &op_float || op == &op_choose_nan)
        return same_float_call(x->detail, y->detail);
    if (op == &op_call_in_turn)
        return same_routine(((const struct function *)x->detail)->routine,
                            ((const struct function *)y->detail)->routine);
    size_t words = op == &op_splat ? width_words(x->width) : op == &op_by_lane ? WAVE_MOST_LANES : 0;
    return words && same_bytes(x->detail, y->detail, words * sizeof(uint64_t));
}

static bool same_step(const struct step *x, const struct step *y) {
    const struct node *a = x->node, *b = y->node;
    bool same = a->op == b->op && a->width == b->width && a->constant == b->constant &&
                a->has_constant == b->has_constant && a->input_count == b->input_count && x->out == y->out &&
                SAME_ITEMS(x->inputs, y->inputs, a->input_count) && same_detail(a, b);
    for (uint32_t i = 0; same && i < a->input_count; i++)
        same = a->inputs[i].width == b->inputs[i].width;
    return same;
}

static bool same_route(const struct route *x, const struct route *y) {
    return x->condition == y->condition && x->target == y->target && x->always == y->always &&
           x->move_count == y->move_count && SAME_ITEMS(x->moves, y->moves, x->move_count);
}

static bool same_stretch(const struct stretch *x, const struct stretch *y) {
    bool same = x->step_count == y->step_count && x->route_count == y->route_count;
    for (uint32_t i = 0; same && i < x->step_count; i++)
        same = same_step(&x->steps[i], &y->steps[i]);
    for (uint32_t i = 0; same && i < x->route_count; i++)
        same = same_route(&x->routes[i], &y->routes[i]);
    return same;
}

static bool same_routine(const struct routine *x, const struct routine *y) {
    bool same = x->stretch_count == y->stretch_count && x->parameter_words == y->parameter_words &&
                x->result_words == y->result_words &&
                SAME_ITEMS(x->parameters, y->parameters, x->parameter_words) &&
                SAME_ITEMS(x->results, y->results, x->result_words);
    for (uint32_t i = 0; same && i < x->stretch_count; i++)
        same = same_stretch(&x->stretches[i], &y->stretches[i]);
    return same;
}

static bool same_relocations(const GArray *x, const GArray *y) {
    return x && y ? x->len == y->len && same_bytes(x->data, y->data, x->len * sizeof(struct relocation))
                  : x == y;
}

static bool same_static(const struct static_object *x, const struct static_object *y) {
    bool same = x->kind == y->kind && x->size == y->size && x->align == y->align &&
                x->writable == y->writable && x->is_narrow == y->is_narrow &&
                x->function_type == y->function_type && x->convention == y->convention &&
                same_relocations(x->relocations, y->relocations);
    for (enum plane plane = 0; same && plane < PLANE_COUNT; plane++)
        same = same_bytes(x->planes[plane], y->planes[plane], x->size);
    return same && (!x->function || same_routine(x->function->routine, y->function->routine));
}

bool programs_are_same(const struct program *x, const struct program *y) {
    const struct signature *signature = x->subject.signature;
    bool same = x->is_kernel == y->is_kernel && x->statics->len == y->statics->len &&
                SAME_ITEMS(x->returned, y->returned, signature->returns.count) &&
                SAME_ITEMS(x->buffer_aligns, y->buffer_aligns, signature->buffer_count) &&
                SAME_ITEMS(x->buffer_is_narrow, y->buffer_is_narrow, signature->buffer_count) &&
                SAME_ITEMS(x->buffer_is_local, y->buffer_is_local, signature->buffer_count);
    for (guint i = 0; same && i < x->statics->len; i++)
        same = same_static(x->statics->pdata[i], y->statics->pdata[i]);
    return same && same_routine(x->entry->routine, y->entry->routine);
}
