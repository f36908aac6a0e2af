/* What maps and reductions mean: one element after another.
 *
 * Elements that are no whole bytes go through a vector of eight, so that LLVM's own layout defines their
 * packing and a poison element stays in its lane. */
#include "worker/front/plain.h"
#include "worker/front/expression.h"
#include "worker/front/map/map.h"

enum { GROUP = 8 };

/* Up to eight elements, from element `first` on. */
struct group {
    LLVMValueRef first, count;
};

/* Copies the bytes of a group between its buffer and `local`. */
static void copy_group(const struct emitter *e, const struct generated_parameter *buffer, struct group group,
                       LLVMValueRef local) {
    LLVMValueRef start = emit_with(e, LLVMMul, emit_with(e, LLVMUDiv, group.first, GROUP), buffer->type.bits);
    LLVMValueRef place = emit_offset(e, buffer->value, start);
    LLVMValueRef bytes = emit_divide_up(e, emit_with(e, LLVMMul, group.count, buffer->type.bits), 8);
    bool reads = buffer->arg.access == ACCESS_IN;
    LLVMBuildMemCpy(e->builder, reads ? local : place, 1, reads ? place : local, 1, bytes);
}

static LLVMValueRef read_group(const struct emitter *e, const struct generated_parameter *buffer,
                               struct group group) {
    LLVMTypeRef type = emit_type(e, buffer->type, GROUP);
    LLVMValueRef local = emit_local(e, type);
    LLVMBuildStore(e->builder, LLVMConstNull(type), local);
    copy_group(e, buffer, group, local);
    return LLVMBuildLoad2(e->builder, type, local, "");
}

static void write_group(const struct emitter *e, const struct generated_parameter *buffer, struct group group,
                        LLVMValueRef vector) {
    LLVMValueRef local = emit_local(e, LLVMTypeOf(vector));
    LLVMBuildStore(e->builder, vector, local);
    copy_group(e, buffer, group, local);
}

/* A loop over all elements, which runs by groups if any buffer is packed. */
struct walk {
    bool by_groups;
    struct loop groups, lanes;
    struct group group;
    LLVMValueRef index, body;
};

static struct walk walk_begin(const struct generated *g) {
    const struct emitter *e = &g->emitter;
    const struct map_spec *map = g->details;
    LLVMValueRef n = generated_parameter(g, 0)->value, inputs[MAP_MOST_INPUTS] = {0};
    struct walk walk = {.group = {emit_i64(e, 0), n}};
    for (int i = 0; i <= map->input_count; i++)
        walk.by_groups |= generated_is_packed(map_input(g, i));
    if (walk.by_groups) {
        walk.groups = emit_loop(e, walk.group.first, n, emit_i64(e, GROUP));
        walk.group.first = walk.groups.index;
        walk.group.count =
            EMIT_CALL(e, "umin", emit_binary(e, LLVMSub, n, walk.group.first), emit_i64(e, GROUP));
    }
    for (int i = 0; i < map->input_count; i++)
        if (generated_is_packed(map_input(g, i)))
            inputs[i] = read_group(e, map_input(g, i), walk.group);
    walk.lanes = emit_count(e, walk.group.count);
    walk.index = emit_binary(e, LLVMAdd, walk.group.first, walk.lanes.index);
    for (int i = 0; i < map->input_count; i++) {
        const struct generated_parameter *input = map_input(g, i);
        inputs[i] = generated_is_packed(input)
                        ? LLVMBuildExtractElement(e->builder, inputs[i], walk.lanes.index, "")
                        : plain_load(e, input, walk.index);
    }
    walk.body = emit_expression(e, &map->body, inputs, 0);
    return walk;
}

bool map_plain(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    const struct emitter *e = &g->emitter;
    const struct generated_parameter *out = map_output(g);
    struct walk walk = walk_begin(g);
    LLVMValueRef vector = NULL;
    if (generated_is_packed(out)) {
        vector = emit_carry(e, &walk.lanes, LLVMConstNull(emit_type(e, out->type, GROUP)));
        emit_carry_on(e, vector, LLVMBuildInsertElement(e->builder, vector, walk.body, walk.lanes.index, ""));
    } else {
        plain_store(e, out, walk.index, walk.body);
    }
    emit_loop_end(e, &walk.lanes);
    if (vector)
        write_group(e, out, walk.group, vector);
    if (walk.by_groups)
        emit_loop_end(e, &walk.groups);
    return true;
}

bool reduce_plain(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    const struct emitter *e = &g->emitter;
    const struct map_spec *map = g->details;
    const struct generated_parameter *out = map_output(g);
    struct walk walk = walk_begin(g);
    LLVMValueRef before = walk.by_groups ? emit_carry(e, &walk.groups, map_identity(g)) : map_identity(g);
    LLVMValueRef total = emit_carry(e, &walk.lanes, before), zero = emit_i64(e, 0);
    LLVMValueRef next = emit_operation(e, map->combine, (LLVMValueRef[]){total, walk.body}, NULL);
    if (scalar_is_float(out->type) && map->combine->form == FORM_BINARY)
        LLVMSetFastMathFlags(next, LLVMFastMathAllowReassoc);
    emit_carry_on(e, total, next);
    emit_loop_end(e, &walk.lanes);
    if (walk.by_groups) {
        emit_carry_on(e, before, total);
        emit_loop_end(e, &walk.groups);
        total = before;
    }
    if (generated_is_packed(out))
        write_group(e, out, (struct group){zero, emit_i64(e, 1)},
                    LLVMBuildInsertElement(e->builder, LLVMConstNull(emit_type(e, out->type, GROUP)), total,
                                           zero, ""));
    else
        plain_store(e, out, zero, total);
    return true;
}
