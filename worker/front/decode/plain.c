/* What a plan means: each value on its own, straight from the format's definition. */
#include "worker/front/decode/decode.h"

/* Ascending numbers: a plan's values, or else an array of i64. */
struct keys {
    const struct decode_plan *plan;
    LLVMValueRef array;
    uint64_t count;
};

static LLVMValueRef value_at(const struct emitter *e, const struct decode_plan *plan, LLVMValueRef packed,
                             LLVMValueRef index);

static LLVMValueRef nested_at(const struct emitter *e, const struct decode_plan *plan, LLVMValueRef index) {
    return value_at(e, plan,
                    decode_constant(e, "nested", plan->packed, decode_packed_bytes(plan, plan->count), 0),
                    index);
}

static LLVMValueRef array_at(const struct emitter *e, LLVMValueRef array, LLVMValueRef index) {
    return emit_load(e, emit_int_type(e, 64, 0), array, index, 0);
}

/* How many of the keys are at most `bound`, by bisection. */
static LLVMValueRef count_up_to(const struct emitter *e, struct keys keys, LLVMValueRef bound) {
    struct loop loop = emit_count(e, emit_i64(e, g_bit_storage(keys.count)));
    LLVMValueRef low = emit_carry(e, &loop, emit_i64(e, 0)),
                 high = emit_carry(e, &loop, emit_i64(e, keys.count));
    LLVMValueRef middle = emit_with(e, LLVMUDiv, emit_binary(e, LLVMAdd, low, high), 2);
    middle = EMIT_CALL(e, "umin", middle, emit_i64(e, keys.count - 1));
    LLVMValueRef key = keys.plan ? nested_at(e, keys.plan, middle) : array_at(e, keys.array, middle);
    LLVMValueRef within = emit_compare(e, LLVMIntULE, emit_resize(e, key, 64), bound);
    emit_carry_on(e, low, emit_select(e, within, emit_with(e, LLVMAdd, middle, 1), low));
    emit_carry_on(e, high, emit_select(e, within, high, middle));
    emit_loop_end(e, &loop);
    return low;
}

static LLVMValueRef bitunpack(const struct emitter *e, const struct decode_op *op, LLVMValueRef packed,
                              LLVMValueRef index) {
    uint64_t bits = decode_bits(op), lanes = DECODE_BLOCK / bits;
    LLVMTypeRef type = emit_int_type(e, bits, 0);
    if (!op->bit_width)
        return LLVMConstNull(type);
    index = emit_with(e, LLVMAdd, index, op->offset);
    LLVMValueRef position = emit_with(e, LLVMURem, index, DECODE_BLOCK),
                 lane = emit_with(e, LLVMURem, index, lanes);
    LLVMValueRef column = emit_binary(e, LLVMSub, emit_with(e, LLVMURem, position, 128), lane);
    LLVMValueRef order = EMIT_CALL(e, "bitreverse", emit_resize(e, emit_with(e, LLVMUDiv, column, 16), 8));
    order = emit_resize(e, emit_with(e, LLVMLShr, order, 8 - 3), 64);
    LLVMValueRef row =
        emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, order, 8), emit_with(e, LLVMUDiv, position, 128));
    /* A lane is a stream of bits that goes on from one block to the next. */
    row = emit_binary(e, LLVMAdd, row,
                      emit_with(e, LLVMMul, emit_with(e, LLVMUDiv, index, DECODE_BLOCK), bits));
    LLVMValueRef first = emit_with(e, LLVMMul, row, op->bit_width), words[2];
    for (int i = 0; i < 2; i++) {
        LLVMValueRef word =
            emit_with(e, LLVMUDiv, emit_with(e, LLVMAdd, first, i * (op->bit_width - 1)), bits);
        words[i] =
            emit_load(e, type, packed, emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, word, lanes), lane), 1);
    }
    return emit_with(e, LLVMAnd, EMIT_CALL(e, "fshr", words[1], words[0], emit_resize(e, first, bits)),
                     UINT64_MAX >> (64 - op->bit_width));
}

static LLVMValueRef alp(const struct emitter *e, const struct decode_op *op, LLVMValueRef x) {
    LLVMTypeRef type = emit_type(e, op->type->scalar, 0);
    LLVMValueRef value = LLVMBuildSIToFP(e->builder, x, type, "");
    double factors[2];
    decode_alp_factors(op, factors);
    for (int i = 0; i < 2; i++)
        value = emit_binary(e, LLVMFMul, value, LLVMConstReal(type, factors[i]));
    return LLVMBuildBitCast(e->builder, value, LLVMTypeOf(x), "");
}

static LLVMValueRef widen(const struct emitter *e, const struct decode_op *op, LLVMValueRef x,
                          unsigned bits) {
    return LLVMBuildIntCast2(e->builder, x, emit_int_type(e, bits, 0), decode_keeps_sign(op), "");
}

static LLVMValueRef read_source(const struct emitter *e, const struct decode_op *op, LLVMValueRef packed,
                                LLVMValueRef index) {
    if (op->kind == DECODE_BITUNPACK)
        return bitunpack(e, op, packed, index);
    if (op->kind == DECODE_LOAD)
        return emit_load(e, emit_int_type(e, decode_bits(op), 0), packed, index, 1);
    if (op->kind == DECODE_SEQUENCE)
        return emit_resize(e, emit_with(e, LLVMAdd, emit_with(e, LLVMMul, index, op->multiplier), op->base),
                           decode_bits(op));
    LLVMValueRef run = count_up_to(e, (struct keys){op->ends, NULL, op->ends->count},
                                   emit_with(e, LLVMAdd, index, op->offset));
    return nested_at(e, op->values, EMIT_CALL(e, "umin", run, emit_i64(e, op->ends->count - 1)));
}

static LLVMValueRef apply(const struct emitter *e, const struct decode_op *op, LLVMValueRef x) {
    if (op->kind == DECODE_DICT) {
        x = emit_resize(e, x, 64);
        EMIT_CALL(e, "assume", emit_compare(e, LLVMIntULT, x, emit_i64(e, op->values->count)));
        return nested_at(e, op->values, x);
    }
    x = widen(e, op - 1, x, decode_bits(op));
    if (op->kind == DECODE_ZIGZAG)
        return emit_binary(e, LLVMXor, emit_with(e, LLVMLShr, x, 1),
                           LLVMBuildNeg(e->builder, emit_with(e, LLVMAnd, x, 1), ""));
    return op->kind == DECODE_ALP ? alp(e, op, x) : emit_with(e, LLVMAdd, x, op->reference);
}

static LLVMValueRef patch(const struct emitter *e, const struct decode_op *op, LLVMValueRef index,
                          LLVMValueRef x) {
    size_t size = op->patches.count * sizeof(uint64_t);
    if (!size)
        return x;
    LLVMValueRef indices = decode_constant(e, "patch_indices", op->patches.indices, size, 0),
                 values = decode_constant(e, "patch_values", op->patches.values, size, 0);
    LLVMValueRef nearest =
        EMIT_CALL(e, "usub.sat", count_up_to(e, (struct keys){NULL, indices, op->patches.count}, index),
                  emit_i64(e, 1));
    return emit_select(e, emit_compare(e, LLVMIntEQ, array_at(e, indices, nearest), index),
                       emit_resize(e, array_at(e, values, nearest), decode_bits(op)), x);
}

/* Floats travel as their bits. */
static LLVMValueRef value_at(const struct emitter *e, const struct decode_plan *plan, LLVMValueRef packed,
                             LLVMValueRef index) {
    const struct decode_op *op = plan->ops;
    LLVMValueRef x = patch(e, op, index, read_source(e, op, packed, index));
    while (++op < plan->ops + plan->op_count)
        x = patch(e, op, index, apply(e, op, x));
    return widen(e, op - 1, x, plan->type->scalar.bits);
}

static LLVMValueRef accumulate(const struct emitter *e, const struct decode_spec *spec, LLVMValueRef total,
                               LLVMValueRef bits) {
    const struct decode_type *type = spec->plan.type;
    bool is_float = scalar_is_float(type->scalar);
    LLVMValueRef x = LLVMBuildBitCast(e->builder, bits, emit_type(e, type->scalar, 0), "");
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(x));
    if (spec->sink == SINK_COUNT) {
        x = is_float ? LLVMBuildFCmp(e->builder, LLVMRealUNE, x, zero, "")
                     : emit_compare(e, LLVMIntNE, x, zero);
        return emit_binary(e, LLVMAdd, total, emit_resize(e, x, 64));
    }
    if (spec->sink != SINK_SUM)
        return EMIT_CALL(e, decode_extreme(spec), total, x);
    if (!is_float)
        return emit_binary(e, LLVMAdd, total,
                           LLVMBuildIntCast2(e->builder, x, LLVMTypeOf(total), type->is_signed, ""));
    total = emit_binary(e, LLVMFAdd, total, LLVMBuildFPCast(e->builder, x, LLVMTypeOf(total), ""));
    LLVMSetFastMathFlags(total, LLVMFastMathAllowReassoc);
    return total;
}

bool decode_plain(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    const struct emitter *e = &g->emitter;
    const struct decode_spec *spec = g->details;
    const struct decode_plan *plan = &((const struct decode_state *)g->state)->settled.plan;
    const struct generated_parameter *out = generated_parameter(g, PARAMETER_OUT);
    struct loop loop =
        emit_count(e, g->parameters->len > PARAMETER_N ? generated_parameter(g, PARAMETER_N)->value
                                                       : emit_i64(e, plan->count));
    LLVMValueRef x = value_at(e, plan, generated_parameter(g, PARAMETER_PACKED)->value, loop.index);
    if (spec->sink == SINK_STORE) {
        emit_store(e, x, out->value, loop.index, 1);
        emit_loop_end(e, &loop);
        return true;
    }
    LLVMValueRef total = emit_carry(e, &loop, decode_identity(g, emit_type(e, out->type, 0)));
    emit_carry_on(e, total, accumulate(e, spec, total, x));
    emit_loop_end(e, &loop);
    emit_store(e, total, out->value, emit_i64(e, 0), 1);
    return true;
}
