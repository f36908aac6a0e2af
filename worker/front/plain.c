#include "worker/front/plain.h"

/* The bytes that hold an element of a packed buffer, copied to a local integer. */
struct window {
    LLVMValueRef place, bytes, local, contents, skipped;
};

static struct window open_window(const struct emitter *e, const struct generated_parameter *buffer,
                                 LLVMValueRef index) {
    unsigned bits = buffer->type.bits, width = bits + 7 > 64 ? 128 : 64;
    LLVMTypeRef type = emit_int_type(e, width, 0);
    LLVMValueRef position = emit_with(e, LLVMMul, index, bits), skipped = emit_with(e, LLVMURem, position, 8);
    struct window window = {.local = emit_local(e, type), .skipped = emit_resize(e, skipped, width)};
    window.place = emit_offset(e, buffer->value, emit_with(e, LLVMUDiv, position, 8));
    window.bytes = emit_divide_up(e, emit_with(e, LLVMAdd, skipped, bits), 8);
    LLVMBuildStore(e->builder, LLVMConstNull(type), window.local);
    LLVMBuildMemCpy(e->builder, window.local, 1, window.place, 1, window.bytes);
    window.contents = LLVMBuildLoad2(e->builder, type, window.local, "");
    return window;
}

LLVMValueRef plain_load(const struct emitter *e, const struct generated_parameter *buffer,
                        LLVMValueRef index) {
    if (!generated_is_packed(buffer))
        return emit_load(e, emit_type(e, buffer->type, 0), buffer->value, index,
                         emit_alignment(buffer->type, buffer->align));
    struct window window = open_window(e, buffer, index);
    return emit_resize(e, emit_binary(e, LLVMLShr, window.contents, window.skipped), buffer->type.bits);
}

static LLVMValueRef into_window(const struct emitter *e, const struct window *window, LLVMValueRef value) {
    return emit_binary(e, LLVMShl, emit_resize(e, value, LLVMGetIntTypeWidth(LLVMTypeOf(window->contents))),
                       window->skipped);
}

void plain_store(const struct emitter *e, const struct generated_parameter *buffer, LLVMValueRef index,
                 LLVMValueRef value) {
    if (!generated_is_packed(buffer)) {
        emit_store(e, value, buffer->value, index, emit_alignment(buffer->type, buffer->align));
        return;
    }
    struct window window = open_window(e, buffer, index);
    LLVMValueRef others =
        LLVMBuildNot(e->builder, into_window(e, &window, LLVMConstAllOnes(LLVMTypeOf(value))), "");
    value = into_window(e, &window, LLVMBuildFreeze(e->builder, value, ""));
    LLVMBuildStore(e->builder,
                   emit_binary(e, LLVMOr, emit_binary(e, LLVMAnd, window.contents, others), value),
                   window.local);
    LLVMBuildMemCpy(e->builder, window.place, 1, window.local, 1, window.bytes);
}
