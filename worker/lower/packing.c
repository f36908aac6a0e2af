#include "worker/lower/packing.h"

#include <glib.h>

/* NULL unless every lane is a number, poison or undef. */
static LLVMValueRef pack_constant(const struct emitter *e, LLVMValueRef vector, unsigned lanes,
                                  unsigned bits) {
    unsigned count = carrier_words(lanes, bits), each = CARRIER_BITS / bits;
    g_autofree LLVMValueRef *words = g_new(LLVMValueRef, count);
    for (unsigned word = 0; word < count; word++) {
        uint64_t fields = 0;
        for (unsigned i = 0; i < each && word * each + i < lanes; i++) {
            LLVMValueRef lane = LLVMGetAggregateElement(vector, word * each + i);
            if (lane && LLVMIsAConstantInt(lane))
                fields |= LLVMConstIntGetZExtValue(lane) << i * bits;
            else if (!lane || !LLVMIsUndef(lane))
                return NULL;
        }
        words[word] = emit_constant(emit_int_type(e, CARRIER_BITS, 0), fields);
    }
    return LLVMConstVector(words, count);
}

struct packed packed_from_lanes(const struct emitter *e, LLVMValueRef vector, unsigned bits) {
    unsigned lanes = emit_lanes_of(LLVMTypeOf(vector));
    struct packed packed = {NULL, lanes, bits, bits};
    if (LLVMIsConstant(vector) &&
        (packed.carrier = pack_constant(e, emit_resize(e, vector, bits), lanes, bits)))
        return packed;
    /* Machines have instructions that gather one bit of each lane. */
    unsigned through = bits == 1 ? 1 : 8;
    LLVMValueRef frozen = LLVMBuildFreeze(e->builder, emit_resize(e, vector, through), "");
    packed.carrier = fields_resize((struct fields){e, through}, carrier_from(e, frozen), lanes, bits);
    return packed;
}

LLVMValueRef packed_with_width(const struct emitter *e, struct packed packed, unsigned width) {
    LLVMValueRef carrier =
        fields_resize((struct fields){e, packed.width}, packed.carrier, packed.lanes, width);
    return packed.bits == 1 && width > packed.width
               ? fields_extend((struct fields){e, width}, carrier, 1, true)
               : carrier;
}

/* Each lane takes a copy of its word, and shifts its field to the top and back down. */
static LLVMValueRef fields_as_words(const struct emitter *e, struct packed packed, bool is_signed) {
    LLVMTypeRef word = emit_int_type(e, CARRIER_BITS, 0);
    unsigned each = CARRIER_BITS / packed.width;
    g_autofree LLVMValueRef *sources = g_new(LLVMValueRef, packed.lanes),
                            *above = g_new(LLVMValueRef, packed.lanes);
    for (unsigned i = 0; i < packed.lanes; i++) {
        sources[i] = emit_constant(word, i / each);
        above[i] = emit_constant(word, CARRIER_BITS - packed.bits - i % each * packed.width);
    }
    LLVMValueRef words =
        LLVMBuildShuffleVector(e->builder, packed.carrier, LLVMGetPoison(LLVMTypeOf(packed.carrier)),
                               LLVMConstVector(sources, packed.lanes), "");
    return emit_with(e, is_signed ? LLVMAShr : LLVMLShr,
                     emit_binary(e, LLVMShl, words, LLVMConstVector(above, packed.lanes)),
                     CARRIER_BITS - packed.bits);
}

static LLVMValueRef fields_as_bytes(const struct emitter *e, struct packed packed, bool is_signed) {
    LLVMValueRef bytes = fields_resize((struct fields){e, packed.width}, packed.carrier, packed.lanes, 8);
    return carrier_as(e, fields_extend((struct fields){e, 8}, bytes, packed.bits, is_signed), 8,
                      packed.lanes);
}

LLVMValueRef packed_to_lanes(const struct emitter *e, struct packed packed, unsigned bits, bool is_signed) {
    LLVMValueRef lanes = packed.width == 1      ? carrier_as(e, packed.carrier, 1, packed.lanes)
                         : bits >= CARRIER_BITS ? fields_as_words(e, packed, is_signed)
                                                : fields_as_bytes(e, packed, is_signed);
    return LLVMBuildIntCast2(e->builder, lanes, emit_int_type(e, bits, packed.lanes), is_signed, "");
}

struct packed packed_from_bits(const struct emitter *e, LLVMValueRef value, unsigned lanes, unsigned bits) {
    unsigned words = carrier_words(lanes, bits);
    LLVMValueRef whole = LLVMBuildBitCast(e->builder, LLVMBuildFreeze(e->builder, value, ""),
                                          emit_int_type(e, lanes * bits, 0), "");
    return (struct packed){LLVMBuildBitCast(e->builder, emit_resize(e, whole, words * CARRIER_BITS),
                                            emit_int_type(e, CARRIER_BITS, words), ""),
                           lanes, bits, bits};
}

LLVMValueRef packed_to_bits(const struct emitter *e, struct packed packed, LLVMTypeRef type) {
    LLVMTypeRef whole = emit_int_type(e, carrier_words(packed.lanes, packed.bits) * CARRIER_BITS, 0);
    LLVMValueRef padded = LLVMBuildBitCast(e->builder, packed_with_width(e, packed, packed.bits), whole, "");
    return LLVMBuildBitCast(e->builder, emit_resize(e, padded, packed.lanes * packed.bits), type, "");
}
