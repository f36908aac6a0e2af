#include "worker/front/rotate/slots.h"

#include "worker/front/expression.h"
#include "worker/lower/elements.h"

struct scalar_type slots_word(const struct rotate_spec *spec) {
    return spec->modulus ? (struct scalar_type){SCALAR_INT, spec->modulus >> 30 ? 64 : 32} : spec->type;
}

/* Less `modulus`, unless that would wrap. */
static LLVMValueRef reduce_once(const struct emitter *e, LLVMValueRef value, uint64_t modulus) {
    return EMIT_CALL(e, "umin", value, emit_with(e, LLVMSub, value, modulus));
}

/* Barrett's reduction, whose quotient is at most two too small. */
static LLVMValueRef multiply_residues(const struct emitter *e, const struct rotate_spec *spec, LLVMValueRef a,
                                      LLVMValueRef b) {
    unsigned word = slots_word(spec).bits, bits = g_bit_storage(spec->modulus);
    uint64_t reciprocal = (uint64_t)(((unsigned __int128)1 << 2 * bits) / spec->modulus);
    LLVMValueRef product = emit_binary(e, LLVMMul, emit_resize(e, a, 2 * word), emit_resize(e, b, 2 * word));
    LLVMValueRef top = emit_resize(e, emit_with(e, LLVMLShr, product, bits - 1), word);
    LLVMValueRef scaled = emit_with(e, LLVMMul, emit_resize(e, top, 2 * word), reciprocal);
    LLVMValueRef quotient = emit_resize(e, emit_with(e, LLVMLShr, scaled, bits + 1), word);
    LLVMValueRef rest = emit_binary(e, LLVMSub, emit_resize(e, product, word),
                                    emit_with(e, LLVMMul, quotient, spec->modulus));
    return reduce_once(e, reduce_once(e, rest, spec->modulus), spec->modulus);
}

LLVMValueRef slots_apply(const struct generated *g, const struct operation *operation, LLVMValueRef a,
                         LLVMValueRef b) {
    const struct rotate_spec *spec = g->details;
    if (spec->modulus && operation == spec->multiply)
        return multiply_residues(&g->emitter, spec, a, b);
    LLVMValueRef result = emit_operation(&g->emitter, operation, (LLVMValueRef[]){a, b}, NULL);
    return spec->modulus ? reduce_once(&g->emitter, result, spec->modulus) : result;
}

/* `index * size + slot % size`. */
static LLVMValueRef add_axis(const struct emitter *e, LLVMValueRef index, LLVMValueRef slot, uint64_t size) {
    LLVMValueRef within = emit_resize(e, emit_with(e, LLVMURem, emit_resize(e, slot, 32), size), 64);
    return index ? emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, index, size), within) : within;
}

static LLVMValueRef mask_below(const struct emitter *e, LLVMValueRef count, unsigned lanes) {
    LLVMValueRef all = emit_i64(e, UINT64_MAX), unused = emit_binary(e, LLVMSub, emit_i64(e, 64), count);
    LLVMValueRef bits = emit_resize(e, emit_binary(e, LLVMLShr, all, unused), lanes);
    return LLVMBuildBitCast(e->builder, bits, emit_int_type(e, 1, lanes), "");
}

static LLVMValueRef masked_load(const struct emitter *e, const struct generated_parameter *buffer,
                                LLVMValueRef index, LLVMValueRef mask) {
    LLVMTypeRef type = emit_type(e, buffer->type, emit_lanes_of(LLVMTypeOf(mask)));
    LLVMValueRef place = emit_offset(e, buffer->value, emit_with(e, LLVMMul, index, buffer->type.bits / 8));
    const LLVMValueRef arguments[] = {place,
#if ASSAY_LLVM < 22
                                      emit_constant(emit_int_type(e, 32, 0), 1), /* the alignment */
#endif
                                      mask, LLVMConstNull(type)};
    return emit_intrinsic(e, "masked.load", (LLVMTypeRef[]){type, LLVMTypeOf(place)}, 2, arguments,
                          G_N_ELEMENTS(arguments));
}

static LLVMValueRef is_below(const struct emitter *e, LLVMValueRef index, uint64_t size, uint64_t padded) {
    return size == padded ? emit_constant(emit_int_type(e, 1, 0), 1)
                          : emit_compare(e, LLVMIntULT, index, emit_i64(e, size));
}

/* Slot s of diagonal d is a[s mod R][(s + d) mod C], and that of the vector is x[s mod C]. Padding is zero.
 */
static LLVMValueRef read_matvec_input(const struct generated *g, const struct generated_parameter *buffer,
                                      LLVMValueRef step, LLVMValueRef slot, struct stretch *stretch) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    LLVMValueRef col =
        add_axis(e, NULL, step ? emit_binary(e, LLVMAdd, slot, step) : slot, spec->padded_cols);
    LLVMValueRef index = col, exists = is_below(e, col, spec->cols, spec->padded_cols);
    if (step) {
        LLVMValueRef row = add_axis(e, NULL, slot, spec->padded_rows);
        exists = emit_binary(e, LLVMAnd, exists, is_below(e, row, spec->rows, spec->padded_rows));
        index = emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, row, spec->cols), col);
    }
    index = emit_select(e, exists, index, emit_i64(e, 0));
    if (!stretch) {
        LLVMValueRef element = element_load(e, spec->type, buffer->value, index, buffer->align);
        return emit_select(e, exists, element, LLVMConstNull(LLVMTypeOf(element)));
    }
    if (!stretch->mask) {
        LLVMValueRef within = is_below(e, col, spec->cols, spec->padded_cols);
        LLVMValueRef end = emit_select(e, within, emit_i64(e, spec->cols), emit_i64(e, spec->padded_cols));
        stretch->length = EMIT_CALL(e, "umin", stretch->length, emit_binary(e, LLVMSub, end, col));
        LLVMValueRef mask =
            mask_below(e, stretch->length, ((const struct rotate_plan *)g->state)->product_lanes);
        stretch->mask = emit_select(e, exists, mask, LLVMConstNull(LLVMTypeOf(mask)));
    }
    return masked_load(e, buffer, index, stretch->mask);
}

static LLVMValueRef read_elements(const struct generated *g, int position, LLVMValueRef step,
                                  LLVMValueRef slot, struct stretch *stretch) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    const struct generated_parameter *buffer = generated_parameter(g, position);
    unsigned lanes = ((const struct rotate_plan *)g->state)->slot_lanes;
    LLVMValueRef index = slot;
    if (spec->form == ROTATE_MATVEC)
        return read_matvec_input(g, buffer, step, slot, stretch);
    if (spec->form == ROTATE_MATMUL) {
        /* Bicyclic: slot s has the element whose every index is s modulo that size. */
        index = add_axis(e, add_axis(e, NULL, slot, spec->batch), slot, position ? spec->inner : spec->rows);
        index = add_axis(e, index, slot, position ? spec->cols : spec->inner);
    } else if (step) {
        index = emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, step, spec->slots), slot);
    }
    return lanes ? emit_load(e, emit_type(e, spec->type, lanes), buffer->value, index, 1)
                 : element_load(e, spec->type, buffer->value, index, buffer->align);
}

LLVMValueRef slots_read(const struct generated *g, int position, LLVMValueRef step, LLVMValueRef slot,
                        struct stretch *stretch) {
    const struct rotate_spec *spec = g->details;
    LLVMValueRef elements = read_elements(g, position, step, slot, stretch);
    return spec->modulus ? emit_resize(&g->emitter, elements, slots_word(spec).bits) : elements;
}

/* For a matmul, by the Chinese remainder theorem. */
LLVMValueRef slots_of_output(const struct generated *g, LLVMValueRef index) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    const uint64_t sizes[] = {spec->cols, spec->rows, spec->batch}, count = rotate_output_count(spec);
    LLVMValueRef slot = emit_i64(e, 0);
    if (spec->form != ROTATE_MATMUL)
        return index;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        int64_t unit = unit_multiple((int64_t)(count / sizes[i]), (int64_t)sizes[i]);
        slot = emit_binary(e, LLVMAdd, slot, emit_with(e, LLVMMul, add_axis(e, NULL, index, sizes[i]), unit));
        index = emit_with(e, LLVMUDiv, index, sizes[i]);
    }
    return emit_with(e, LLVMURem, slot, count);
}
