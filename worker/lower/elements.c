#include "worker/lower/elements.h"

#include <glib.h>

static unsigned element_alignment(struct scalar_type type, unsigned align) {
    unsigned bytes = type.bits / 8;
    return MIN(align, bytes & -bytes);
}

LLVMValueRef element_load(const struct emitter *e, struct scalar_type type, LLVMValueRef base,
                          LLVMValueRef index, unsigned align) {
    if (type.bits % 8 == 0)
        return emit_load(e, emit_type(e, type, 0), base, index, element_alignment(type, align));
    LLVMValueRef position = emit_with(e, LLVMMul, index, type.bits);
    LLVMValueRef first = emit_with(e, LLVMLShr, position, 3);
    LLVMValueRef last = emit_with(e, LLVMLShr, emit_with(e, LLVMAdd, position, type.bits - 1), 3);
    unsigned most_bytes = 8 % type.bits == 0 ? 1 : (type.bits + 14) / 8, width = (most_bytes + 3) / 4 * 32;
    LLVMValueRef bits = LLVMConstNull(emit_int_type(e, width, 0));
    /* A byte that the element does not reach may not exist: its last is read again instead. */
    for (unsigned i = 0; i < most_bytes; i++) {
        LLVMValueRef at = i ? EMIT_CALL(e, "umin", emit_with(e, LLVMAdd, first, i), last) : first;
        LLVMValueRef byte = emit_resize(e, emit_load(e, emit_int_type(e, 8, 0), base, at, 1), width);
        bits = emit_binary(e, LLVMOr, bits, emit_with(e, LLVMShl, byte, (uint64_t)8 * i));
    }
    LLVMValueRef skipped = emit_resize(e, emit_with(e, LLVMAnd, position, 7), width);
    return emit_resize(e, emit_binary(e, LLVMLShr, bits, skipped), type.bits);
}

unsigned elements_per_group(struct scalar_type type) {
    return 8 / MIN(type.bits & -type.bits, 8);
}

void elements_store_group(const struct emitter *e, struct scalar_type type, LLVMValueRef base, unsigned align,
                          LLVMValueRef first, LLVMValueRef end, element_maker *make, const void *context) {
    unsigned group = elements_per_group(type), width = (group * type.bits + 31) / 32 * 32;
    if (group == 1) {
        emit_store(e, make(context, first), base, first, element_alignment(type, align));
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
