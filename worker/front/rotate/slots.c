#include "worker/front/rotate/slots.h"

#include "worker/front/expression.h"
#include "worker/lower/elements.h"

enum { BITS_AHEAD = 64 << 10 };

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

static LLVMValueRef is_below(const struct emitter *e, LLVMValueRef index, uint64_t size, uint64_t padded) {
    return size == padded ? emit_constant(emit_int_type(e, 1, 0), 1)
                          : emit_compare(e, LLVMIntULT, index, emit_i64(e, size));
}

struct cell {
    LLVMValueRef col, exists;
    LLVMValueRef index; /* 0 for padding */
};

/* Slot s of a matvec's diagonal d is a[s mod R][(s + d) mod C], and that of its vector is x[s mod C]. */
static struct cell find_cell(const struct generated *g, LLVMValueRef step, LLVMValueRef slot,
                             LLVMValueRef lead) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    LLVMValueRef col = step ? emit_binary(e, LLVMAdd, slot, step) : slot;
    if (lead)
        col = emit_binary(e, LLVMSub, emit_with(e, LLVMAdd, col, spec->slots), lead);
    col = add_axis(e, NULL, col, spec->padded_cols);
    struct cell cell = {col, is_below(e, col, spec->cols, spec->padded_cols), col};
    if (step) {
        LLVMValueRef row = add_axis(e, NULL, slot, spec->padded_rows);
        cell.exists = emit_binary(e, LLVMAnd, cell.exists, is_below(e, row, spec->rows, spec->padded_rows));
        cell.index = emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, row, spec->cols), col);
    }
    cell.index = emit_select(e, cell.exists, cell.index, emit_i64(e, 0));
    return cell;
}

static LLVMValueRef place_of(const struct generated *g, int position, LLVMValueRef index) {
    const struct generated_parameter *buffer = generated_parameter(g, position);
    return emit_offset(&g->emitter, buffer->value,
                       emit_with(&g->emitter, LLVMMul, index, buffer->type.bits / 8));
}

/* A processor's own prefetching falls far behind on these loops. */
static void prefetch(const struct generated *g, LLVMValueRef place, uint64_t elements_ahead, unsigned lanes) {
    uint64_t bytes = ((const struct rotate_spec *)g->details)->type.bits / 8;
    for (uint64_t offset = 0; offset < lanes * bytes; offset += CACHE_LINE)
        emit_prefetch(&g->emitter, place, emit_i64(&g->emitter, elements_ahead * bytes + offset));
}

static LLVMValueRef to_words(const struct generated *g, LLVMValueRef elements) {
    const struct rotate_spec *spec = g->details;
    return spec->modulus ? emit_resize(&g->emitter, elements, slots_word(spec).bits) : elements;
}

LLVMValueRef slots_read(const struct generated *g, int position, LLVMValueRef step, LLVMValueRef slot) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    const struct generated_parameter *buffer = generated_parameter(g, position);
    unsigned lanes = ((const struct rotate_plan *)g->state)->slot_lanes;
    struct cell cell = {.index = slot};
    if (spec->form == ROTATE_MATVEC) {
        cell = find_cell(g, step, slot, NULL);
    } else if (spec->form == ROTATE_MATMUL) {
        /* Bicyclic: slot s has the element whose every index is s modulo that size. */
        cell.index =
            add_axis(e, add_axis(e, NULL, slot, spec->batch), slot, position ? spec->inner : spec->rows);
        cell.index = add_axis(e, cell.index, slot, position ? spec->cols : spec->inner);
    } else if (step) {
        cell.index = emit_binary(e, LLVMAdd, emit_with(e, LLVMMul, step, spec->slots), slot);
        if (((const struct rotate_plan *)g->state)->streams)
            prefetch(g, place_of(g, position, cell.index), BITS_AHEAD / spec->type.bits, lanes);
    }
    LLVMValueRef elements = lanes
                                ? emit_load(e, emit_type(e, spec->type, lanes), buffer->value, cell.index, 1)
                                : element_load(e, spec->type, buffer->value, cell.index, buffer->align);
    return to_words(g, cell.exists
                           ? emit_select(e, cell.exists, elements, LLVMConstNull(LLVMTypeOf(elements)))
                           : elements);
}

/* Without zero diagonals a row's terms go right round it, so they may as well start at its first column. Its
 * vectors are then aligned and in memory's order, which is a quarter faster. */
LLVMValueRef stretch_lead(const struct generated *g, LLVMValueRef slot) {
    const struct rotate_spec *spec = g->details;
    return spec->zero ? NULL : add_axis(&g->emitter, NULL, slot, spec->padded_rows);
}

void stretch_locate(const struct generated *g, struct stretch *stretch, int position, LLVMValueRef step,
                    LLVMValueRef slot) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    struct cell cell = find_cell(g, step, slot, stretch->lead);
    stretch->places[position] = place_of(g, position, cell.index);
    if (!step)
        return;
    LLVMValueRef end = emit_select(e, is_below(e, cell.col, spec->cols, spec->padded_cols),
                                   emit_i64(e, spec->cols), emit_i64(e, spec->padded_cols));
    stretch->length = EMIT_CALL(e, "umin", stretch->length, emit_binary(e, LLVMSub, end, cell.col));
    stretch->exists = cell.exists;
}

static LLVMValueRef load_factors(const struct generated *g, LLVMValueRef place, unsigned lanes,
                                 LLVMValueRef mask) {
    const struct emitter *e = &g->emitter;
    LLVMTypeRef type = emit_type(e, ((const struct rotate_spec *)g->details)->type, lanes);
    return to_words(g, mask ? emit_masked(e, type, place, 1, mask, NULL)
                            : emit_load(e, type, place, emit_i64(e, 0), 1));
}

static LLVMValueRef add_products(const struct generated *g, const struct stretch *stretch, LLVMValueRef total,
                                 LLVMValueRef mask) {
    const struct rotate_spec *spec = g->details;
    unsigned lanes = emit_lanes_of(LLVMTypeOf(total));
    LLVMValueRef a = load_factors(g, stretch->places[0], lanes, mask),
                 x = load_factors(g, stretch->places[1], lanes, mask);
    return slots_apply(g, spec->combine, total, slots_apply(g, spec->multiply, a, x));
}

static LLVMValueRef mask_of(const struct emitter *e, const struct stretch *stretch, unsigned lanes) {
    LLVMValueRef count = emit_select(e, stretch->exists, stretch->length, emit_i64(e, 0));
    LLVMValueRef bits = emit_with(e, LLVMSub, emit_binary(e, LLVMShl, emit_i64(e, 1), count), 1);
    return LLVMBuildBitCast(e->builder, emit_resize(e, bits, lanes), emit_int_type(e, 1, lanes), "");
}

LLVMValueRef stretch_add(const struct generated *g, struct stretch *stretch, LLVMValueRef total) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    unsigned lanes = emit_lanes_of(LLVMTypeOf(total));
    prefetch(g, stretch->places[0], (BITS_AHEAD / (spec->cols * spec->type.bits) + 1) * spec->cols, lanes);
    if (((const struct rotate_plan *)g->state)->whole_stretches) {
        stretch->length = emit_i64(e, lanes);
        return add_products(g, stretch, total, NULL);
    }
    LLVMValueRef is_whole = emit_compare(e, LLVMIntUGE, stretch->length, emit_i64(e, lanes));
    struct branch branch = emit_if(e, emit_binary(e, LLVMAnd, is_whole, stretch->exists));
    LLVMValueRef whole = add_products(g, stretch, total, NULL);
    emit_else(e, &branch);
    LLVMValueRef part = add_products(g, stretch, total, mask_of(e, stretch, lanes));
    emit_if_end(e, &branch);
    total = emit_merge(e, &branch, whole, part);
    stretch->length = emit_merge(e, &branch, emit_i64(e, lanes), stretch->length);
    return total;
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
