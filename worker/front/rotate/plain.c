/* What the three kinds mean: for each output, one term after another. Nothing here packs, rotates or skips.
 */
#include "worker/front/plain.h"
#include "worker/front/expression.h"
#include "worker/front/rotate/rotate.h"

/* An output's term k reads element `first + k * stride` of a buffer, modulo `cycle` if there is one. */
struct walk {
    const struct generated_parameter *buffer;
    LLVMValueRef first;
    uint64_t stride, cycle;
};

/* Residues get room for a product and a sum, so that each remainder is the true one. */
static LLVMValueRef read_operand(const struct generated *g, struct walk walk, LLVMValueRef index) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    LLVMValueRef value =
        plain_load(e, walk.buffer, walk.cycle ? emit_with(e, LLVMURem, index, walk.cycle) : index);
    return spec->modulus ? emit_resize(e, value, spec->modulus >> 32 ? 128 : 64) : value;
}

static LLVMValueRef apply(const struct emitter *e, const struct operation *operation, LLVMValueRef a,
                          LLVMValueRef b) {
    LLVMValueRef result = emit_operation(e, operation, (LLVMValueRef[]){a, b}, NULL);
    if (operation->takes == TAKES_FLOATS && operation->form == FORM_BINARY)
        LLVMSetFastMathFlags(result, LLVMFastMathAllowReassoc);
    return result;
}

/* Returns how many terms the output has. Without products, the second walk is not used. */
static uint64_t find_terms(const struct generated *g, LLVMValueRef output, struct walk walks[2]) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    const struct generated_parameter *first = generated_parameter(g, 0), *second = generated_parameter(g, 1);
    if (spec->form == ROTATE_REDUCE) {
        walks[0] = (struct walk){first, output, spec->period, spec->slots};
        walks[1] = (struct walk){second, output, spec->slots, 0};
        return spec->steps;
    }
    if (spec->form == ROTATE_MATVEC) {
        walks[0] = (struct walk){first, emit_with(e, LLVMMul, output, spec->cols), 1, 0};
        walks[1] = (struct walk){second, emit_i64(e, 0), 1, 0};
        return spec->cols;
    }
    LLVMValueRef row = emit_with(e, LLVMUDiv, output, spec->cols),
                 col = emit_with(e, LLVMURem, output, spec->cols);
    LLVMValueRef matrix =
        emit_with(e, LLVMMul, emit_with(e, LLVMUDiv, row, spec->rows), spec->inner * spec->cols);
    walks[0] = (struct walk){first, emit_with(e, LLVMMul, row, spec->inner), 1, 0};
    walks[1] = (struct walk){second, emit_binary(e, LLVMAdd, matrix, col), spec->cols, 0};
    return spec->inner;
}

static LLVMValueRef define_output(const struct generated *g, LLVMValueRef output) {
    const struct rotate_spec *spec = g->details;
    const struct emitter *e = &g->emitter;
    struct walk walks[2];
    uint64_t count = find_terms(g, output, walks), stride = walks[0].stride;
    bool products = rotate_has_products(spec);
    /* A sum of products starts from zero, and anything else from its first term. */
    LLVMValueRef first_term = read_operand(g, walks[0], walks[0].first);
    LLVMValueRef from = emit_with(e, LLVMAdd, walks[0].first, products ? 0 : stride);
    struct loop loop =
        emit_loop(e, from, emit_with(e, LLVMAdd, walks[0].first, count * stride), emit_i64(e, stride));
    LLVMValueRef total = emit_carry(e, &loop, products ? LLVMConstNull(LLVMTypeOf(first_term)) : first_term);
    LLVMValueRef term = read_operand(g, walks[0], loop.index);
    if (products) {
        LLVMValueRef other = emit_carry(e, &loop, walks[1].first);
        term = apply(e, spec->multiply, term, read_operand(g, walks[1], other));
        emit_carry_on(e, other, emit_with(e, LLVMAdd, other, walks[1].stride));
    }
    LLVMValueRef next = apply(e, spec->combine, total, term);
    emit_carry_on(e, total, spec->modulus ? emit_with(e, LLVMURem, next, spec->modulus) : next);
    emit_loop_end(e, &loop);
    return spec->modulus ? emit_resize(e, total, spec->type.bits) : total;
}

bool rotate_plain(struct generated *g, G_GNUC_UNUSED struct problem *problem) {
    const struct emitter *e = &g->emitter;
    const struct generated_parameter *out = rotate_output(g);
    uint64_t count = rotate_output_count(g->details);
    if (generated_is_packed(out))
        LLVMBuildMemSet(e->builder, out->value, LLVMConstNull(emit_int_type(e, 8, 0)),
                        emit_i64(e, (count * out->type.bits + 7) / 8), 1);
    struct loop outputs = emit_count(e, emit_i64(e, count));
    plain_store(e, out, outputs.index, define_output(g, outputs.index));
    emit_loop_end(e, &outputs);
    return true;
}
