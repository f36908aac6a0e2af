#include "worker/lower/elements.h"

#include <glib.h>

/* The bytes that may hold part of a packed element, seen as one integer. */
struct reach {
    LLVMValueRef first, last, skipped;
    unsigned bytes, width;
};

static struct reach reach_of(const struct emitter *e, struct scalar_type type, LLVMValueRef index) {
    LLVMValueRef position = emit_with(e, LLVMMul, index, type.bits);
    unsigned bytes = 8 % type.bits == 0 ? 1 : (type.bits + 14) / 8;
    struct reach reach = {emit_with(e, LLVMLShr, position, 3), .bytes = bytes, .width = (bytes + 3) / 4 * 32};
    reach.last = emit_with(e, LLVMLShr, emit_with(e, LLVMAdd, position, type.bits - 1), 3);
    reach.skipped = emit_resize(e, emit_with(e, LLVMAnd, position, 7), reach.width);
    return reach;
}

/* A byte that the element does not reach may not exist: its last stands in for it. */
static LLVMValueRef byte_index(const struct emitter *e, const struct reach *reach, unsigned byte) {
    return byte ? EMIT_CALL(e, "umin", emit_with(e, LLVMAdd, reach->first, byte), reach->last) : reach->first;
}

LLVMValueRef element_load(const struct emitter *e, struct scalar_type type, LLVMValueRef base,
                          LLVMValueRef index, unsigned align) {
    if (type.bits % 8 == 0)
        return emit_load(e, emit_type(e, type, 0), base, index, emit_alignment(type, align));
    struct reach reach = reach_of(e, type, index);
    LLVMValueRef bits = LLVMConstNull(emit_int_type(e, reach.width, 0));
    for (unsigned i = 0; i < reach.bytes; i++) {
        LLVMValueRef byte = emit_load(e, emit_int_type(e, 8, 0), base, byte_index(e, &reach, i), 1);
        bits = emit_binary(e, LLVMOr, bits,
                           emit_with(e, LLVMShl, emit_resize(e, byte, reach.width), (uint64_t)8 * i));
    }
    return emit_resize(e, emit_binary(e, LLVMLShr, bits, reach.skipped), type.bits);
}

/* Byte number `byte` of an element's bits, once they are in their place. */
static LLVMValueRef byte_of(const struct emitter *e, const struct reach *reach, LLVMValueRef value,
                            unsigned byte) {
    value = emit_binary(e, LLVMShl, emit_resize(e, value, reach->width), reach->skipped);
    return emit_resize(e, emit_with(e, LLVMLShr, value, (uint64_t)8 * byte), 8);
}

void element_store(const struct emitter *e, struct scalar_type type, LLVMValueRef base, LLVMValueRef index,
                   unsigned align, LLVMValueRef value) {
    if (type.bits % 8 == 0) {
        emit_store(e, value, base, index, emit_alignment(type, align));
        return;
    }
    struct reach reach = reach_of(e, type, index);
    value = LLVMBuildFreeze(e->builder, value, "");
    for (unsigned i = 0; i < reach.bytes; i++) {
        LLVMValueRef at = byte_index(e, &reach, i),
                     own = byte_of(e, &reach, LLVMConstAllOnes(LLVMTypeOf(value)), i);
        LLVMValueRef old = emit_load(e, emit_int_type(e, 8, 0), base, at, 1);
        LLVMValueRef others = emit_binary(e, LLVMAnd, old, LLVMBuildNot(e->builder, own, ""));
        emit_store(e, emit_binary(e, LLVMOr, others, byte_of(e, &reach, value, i)), base, at, 1);
    }
}

unsigned elements_per_group(struct scalar_type type) {
    return 8 / MIN(type.bits & -type.bits, 8);
}

void elements_store_group(const struct emitter *e, struct scalar_type type, LLVMValueRef base, unsigned align,
                          LLVMValueRef first, LLVMValueRef end, element_maker *make, const void *context) {
    unsigned group = elements_per_group(type), width = (group * type.bits + 31) / 32 * 32;
    if (group == 1) {
        element_store(e, type, base, first, align, make(context, first));
        return;
    }
    LLVMValueRef count = EMIT_CALL(e, "umin", emit_binary(e, LLVMSub, end, first), emit_i64(e, group));
    struct loop lanes = emit_count(e, count);
    LLVMValueRef bits = emit_carry(e, &lanes, LLVMConstNull(emit_int_type(e, width, 0)));
    /* Frozen, a poison element cannot spoil the others of its byte. */
    LLVMValueRef element =
        LLVMBuildFreeze(e->builder, make(context, emit_binary(e, LLVMAdd, first, lanes.index)), "");
    LLVMValueRef position = emit_resize(e, emit_with(e, LLVMMul, lanes.index, type.bits), width);
    emit_carry_on(
        e, bits,
        emit_binary(e, LLVMOr, bits, emit_binary(e, LLVMShl, emit_resize(e, element, width), position)));
    emit_keep_rolled(e, emit_loop_end(e, &lanes));

    LLVMValueRef start = emit_with(e, LLVMLShr, emit_with(e, LLVMMul, first, type.bits), 3);
    struct loop bytes =
        emit_count(e, group * type.bits == 8 ? emit_i64(e, 1)
                                             : emit_divide_up(e, emit_with(e, LLVMMul, count, type.bits), 8));
    LLVMValueRef skipped = emit_resize(e, emit_with(e, LLVMShl, bytes.index, 3), width);
    LLVMValueRef byte = emit_resize(e, emit_binary(e, LLVMLShr, bits, skipped), 8);
    emit_store(e, byte, base, emit_binary(e, LLVMAdd, start, bytes.index), 1);
    LLVMValueRef back = emit_loop_end(e, &bytes);
    if (group * type.bits > 8)
        emit_keep_rolled(e, back);
}
