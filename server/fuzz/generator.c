/* Functions, their control flow, and the request around them. Every loop has a counter that ends it. */
#include "server/fuzz/generator.h"

#include "server/fuzz/writer.h"

#include <inttypes.h>

enum { LEAST_FUEL = 3, MOST_FUEL = 11, MOST_DEPTH = 3, MOST_RESULTS = 3, TRIALS = 256 };

static void write_statements(struct writer *w, int count, int depth);

static void start_block(struct writer *w, const char *label) {
    g_string_append_printf(w->body, "%s:\n", label);
    w->block = label;
}

/* One that inputs decide both ways, far more often than `a == b` is. */
static const char *write_condition(struct writer *w) {
    static const char *const tests[] = {"ult", "ugt", "slt", "sge"};
    struct type type = with_lanes(any_type(w), 1);
    if (one_in(w, 3))
        return variable(w, integer_type(1, 1));
    const char *left = variable(w, type), *right = operand(w, type);
    if (type.kind != SCALAR_INT)
        return write_value(w, "fcmp %s %s %s, %s", one_in(w, 2) ? "olt" : "uge", type_text(w, type), left,
                           right);
    return write_value(w, "icmp %s %s %s, %s", PICK(w, tests), type_text(w, type), left, right);
}

/* Statements in a scope of their own, and a value that depends on them. */
static const char *write_scope(struct writer *w, uint32_t first, struct type type, int depth) {
    write_statements(w, (int)below(w, 4), depth + 1);
    const char *result = gather_unused(w, first, type);
    g_array_set_size(w->values, first);
    return result;
}

/* The arms of a branch or a switch, and the block where they meet. */
static void write_arms(struct writer *w, const char *const *labels, uint32_t count, int depth) {
    struct type type = any_type(w);
    const char *join = new_name(w, "join");
    g_autoptr(GString) sources = g_string_new(NULL);
    for (uint32_t arm = 0; arm < count; arm++) {
        start_block(w, labels[arm]);
        const char *result = write_scope(w, w->values->len, type, depth);
        g_string_append_printf(sources, "%s[ %s, %%%s ]", arm ? ", " : "", result, w->block);
        if (arm + 1 < count && one_in(w, 5))
            write_line(w, "br i1 %s, label %%%s, label %%%s", write_condition(w), join, labels[arm + 1]);
        else
            write_line(w, "br label %%%s", join);
    }
    start_block(w, join);
    offer(w, type, write_value(w, "phi %s %s", type_text(w, type), sources->str));
}

static void write_branch(struct writer *w, int depth) {
    const char *labels[2];
    labels[0] = new_name(w, "then");
    labels[1] = new_name(w, "else");
    write_line(w, "br i1 %s, label %%%s, label %%%s", write_condition(w), labels[0], labels[1]);
    write_arms(w, labels, 2, depth);
}

static void write_switch(struct writer *w, int depth) {
    const char *labels[4];
    /* Known fault: amdgpu-switch-phi, which shared arms make far likelier. */
    uint32_t count = one_in(w, 2) ? 3 : 4, cases = count - 1 + (w->on_cpu ? below(w, 4) : 0);
    for (uint32_t arm = 0; arm < count; arm++)
        labels[arm] = new_name(w, "case");
    const char *key = write_value(w, "and i32 %s, 15", variable(w, integer_type(32, 1)));
    write_line(w, "switch i32 %s, label %%%s [", key, labels[count - 1]);
    for (uint32_t i = 0, number = 0; i < cases; i++, number += 1 + below(w, 2))
        write_line(w, "  i32 %u, label %%%s", number, labels[i % (count - 1)]);
    write_line(w, "]");
    write_arms(w, labels, count, depth);
}

/* Inputs differ in their number of rounds, and may leave from the middle. */
static void write_loop(struct writer *w, int depth) {
    struct type type = any_type(w);
    const char *name = type_text(w, type), *start = operand(w, type), *before = w->block;
    const char *last =
        one_in(w, 4) ? "3"
                     : write_value(w, "and i32 %s, %d", variable(w, integer_type(32, 1)), depth ? 3 : 15);
    const char *head = new_name(w, "loop");
    uint32_t first = w->values->len;
    write_line(w, "br label %%%s", head);
    start_block(w, head);
    const char *round = write_value(w, "phi i32 [ 0, %%%s ], [ %%%s.round, %%%s.latch ]", before, head, head);
    const char *carried =
        write_value(w, "phi %s [ %s, %%%s ], [ %%%s.next, %%%s.latch ]", name, start, before, head, head);
    offer(w, integer_type(32, 1), round);
    offer(w, type, carried);
    write_statements(w, 1, depth + 1);
    const char *early = "";
    if (one_in(w, 3)) {
        write_line(w, "br i1 %s, label %%%s.exit, label %%%s.rest", write_condition(w), head, head);
        early = arena_printf(w->arena, ", [ %s, %%%s ]", carried, w->block);
        start_block(w, arena_printf(w->arena, "%s.rest", head));
    }
    const char *result = write_scope(w, first, type, depth);
    write_line(w, "br label %%%s.latch", head);
    start_block(w, arena_printf(w->arena, "%s.latch", head));
    write_line(w, "%%%s.next = %s %s %s, %s", head,
               type.kind != SCALAR_INT ? "fadd"
               : one_in(w, 2)          ? "add"
                                       : "xor",
               name, result, one_in(w, 2) ? carried : start);
    write_line(w, "%%%s.round = add nuw nsw i32 %s, 1", head, round);
    write_line(w, "br i1 %s, label %%%s, label %%%s.exit", write_value(w, "icmp ult i32 %s, %s", round, last),
               head, head);
    start_block(w, arena_printf(w->arena, "%s.exit", head));
    offer(w, type, write_value(w, "phi %s [ %%%s.next, %%%s.latch ]%s", name, head, head, early));
}

/* Starts a function with a few parameters in scope, and returns their list. */
static GString *start_function(struct writer *w) {
    GString *parameters = g_string_new(NULL);
    w->body = g_string_new(NULL);
    w->values = g_array_new(FALSE, FALSE, sizeof(struct value));
    w->regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    start_block(w, "entry");
    for (uint32_t i = 0, count = 2 + below(w, 3); i < count; i++) {
        const char *name = arena_printf(w->arena, "%%%c", 'a' + i);
        g_string_append_printf(parameters, "%s%s %s", i ? ", " : "", type_text(w, w->palette[i]), name);
        offer(w, w->palette[i], name);
    }
    return parameters;
}

static void add_pointer(struct writer *w, GString *parameters, struct region region) {
    g_string_append_printf(parameters, ", ptr %s", region.pointer);
    g_array_append_val(w->regions, region);
}

static void finish_function(struct writer *w, const char *heading, const GString *parameters,
                            const char *attributes) {
    g_string_append_printf(w->module, "define %s(%s)%s {\n%s}\n\n", heading, parameters->str, attributes,
                           w->body->str);
    g_string_free(w->body, TRUE);
    g_array_unref(w->values);
    g_array_unref(w->regions);
}

static void write_call(struct writer *w, int depth) {
    struct writer callee = *w;
    struct type type = any_type(w);
    const char *heading = arena_printf(w->arena, "%s %s", type_text(w, type), new_name(&callee, "@f"));
    g_autoptr(GString) parameters = start_function(&callee);
    g_autoptr(GString) arguments = g_string_new(NULL);
    uint32_t count = callee.values->len;
    const struct region *region =
        w->regions->len ? &g_array_index(w->regions, struct region, below(w, w->regions->len)) : NULL;
    if (region)
        add_pointer(&callee, parameters, (struct region){"%memory", region->writable});
    write_statements(&callee, 1, depth + 1);
    write_line(&callee, "ret %s %s", type_text(w, type), write_scope(&callee, 0, type, depth));
    finish_function(&callee, arena_printf(w->arena, "internal %s", heading), parameters,
                    one_in(w, 4) ? "" : " noinline");
    w->names = callee.names;
    w->fuel = callee.fuel;
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(arguments, "%s%s %s", i ? ", " : "", type_text(w, w->palette[i]),
                               operand(w, w->palette[i]));
    if (region)
        g_string_append_printf(arguments, ", ptr %s", region->pointer);
    offer(w, type, write_value(w, "call %s(%s)", heading, arguments->str));
}

static void write_statements(struct writer *w, int count, int depth) {
    static void (*const nested[])(struct writer *, int) = {write_branch, write_branch, write_loop, write_loop,
                                                           write_loop,   write_switch, write_call};
    for (; count > 0 && w->fuel > 0; count--) {
        w->fuel--;
        if (depth < MOST_DEPTH && w->fuel > 1 && one_in(w, 7))
            PICK(w, nested)(w, depth);
        else if (w->regions->len && one_in(w, 3))
            write_access(w);
        else
            write_operation(w);
    }
}

/* Returns the newest unused values as they are, and the others mixed into one. */
static const char *write_return(struct writer *w) {
    struct value results[MOST_RESULTS + 1];
    struct type mixed = integer_type(w->palette[0].bits, w->palette[0].lanes);
    int count = 0;
    bool unused = false;
    if (one_in(w, 8))
        results[count++] = write_inexact(w);
    for (uint32_t i = w->values->len; i-- > 0;) {
        struct value *value = &g_array_index(w->values, struct value, i);
        /* Parameters are of no interest in themselves. */
        value->used |= strlen(value->text) == 2;
        /* Known fault: x86-third-returned-float. */
        if (!value->used && count < MOST_RESULTS - (value->type.kind != SCALAR_INT) &&
            can_be_passed(w, value->type)) {
            results[count++] = *value;
            value->used = true;
        }
        unused |= !value->used;
    }
    if (unused || !count)
        results[count++] = (struct value){mixed, gather_unused(w, 0, mixed), true};
    const char *type = type_text(w, results[0].type), *all = count > 1 ? "poison" : results[0].text;
    for (int i = 1; i < count; i++)
        type = arena_printf(w->arena, "%s%s, %s%s", i == 1 ? "{ " : "", type, type_text(w, results[i].type),
                            i + 1 == count ? " }" : "");
    for (int i = 0; count > 1 && i < count; i++)
        all = write_value(w, "insertvalue %s %s, %s %s, %d", type, all, type_text(w, results[i].type),
                          results[i].text, i);
    write_line(w, "ret %s %s", type, all);
    return type;
}

static void write_kernel(struct writer *w, cJSON *args) {
    static const struct region buffers[] = {{"%in", false}, {"%inout", true}};
    g_autoptr(GString) parameters = start_function(w);
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++) {
        if (!one_in(w, 5))
            continue;
        add_pointer(w, parameters, buffers[i]);
        cJSON *arg = cJSON_AddObjectToObject(args, buffers[i].pointer + 1);
        cJSON_AddStringToObject(arg, "type", "i32");
        cJSON_AddNumberToObject(arg, "count", REGION_BYTES / 4.0);
        cJSON_AddNumberToObject(arg, "align", REGION_ALIGN);
        cJSON_AddStringToObject(arg, "access", buffers[i].pointer + 1);
    }
    add_regions(w);
    write_statements(w, MOST_FUEL, 0);
    finish_function(w, arena_printf(w->arena, "%s @kernel", write_return(w)), parameters, "");
}

cJSON *fuzz_request(uint64_t seed, const char *target) {
    /* Without passes the back end sees forms that the optimiser would have tidied away. */
    static const char *const pipelines[] = {"", "", "default<O3>", "default<O3>", "default<O1>"};
    g_autoptr(GRand) random = g_rand_new_with_seed_array((guint32[]){(guint32)seed, seed >> 32}, 2);
    g_autoptr(GString) module = g_string_new(NULL);
    struct writer w = {arena_new(), random, g_str_has_prefix(target, "cpu"), .module = module};
    cJSON *request = cJSON_CreateObject(), *kernel = cJSON_AddObjectToObject(request, "kernel");
    cJSON_AddStringToObject(request, "name", arena_printf(w.arena, "fuzz-%" PRIu64, seed));
    cJSON_AddItemToObject(request, "targets", cJSON_CreateStringArray(&target, 1));
    cJSON_AddStringToObject(request, "seed", arena_printf(w.arena, "%" PRIu64, seed));
    cJSON_AddStringToObject(request, "passes", PICK(&w, pipelines));
    cJSON_AddNumberToObject(request, "trials", TRIALS);
    cJSON_AddFalseToObject(request, "timing");
    cJSON_AddFalseToObject(request, "prove");
    choose_palette(&w);
    w.fuel = LEAST_FUEL + (int)below(&w, MOST_FUEL - LEAST_FUEL + 1);
    write_kernel(&w, cJSON_AddObjectToObject(request, "args"));
    cJSON_AddStringToObject(kernel, "kind", "llvm");
    cJSON_AddStringToObject(kernel, "source", module->str);
    arena_free(w.arena);
    return request;
}
