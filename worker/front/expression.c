#include "worker/front/expression.h"

#define X(name, arity, takes, form, code) code,
static const int codes[] = {EXPRESSION_OPERATIONS(X)};
#undef X

LLVMValueRef emit_operation(const struct emitter *e, const struct operation *operation,
                            const LLVMValueRef *operands, LLVMTypeRef type) {
    int code = codes[operation - operations];
    switch (operation->form) {
    case FORM_BINARY:
        return emit_binary(e, code, operands[0], operands[1]);
    case FORM_NEGATE:
        return LLVMBuildFNeg(e->builder, operands[0], "");
    case FORM_INTRINSIC:
        return emit_call(e, operation->name, operands, operation->arity);
    case FORM_TOTAL:
        return EMIT_CALL(e, operation->name, operands[0], LLVMConstNull(emit_int_type(e, 1, 0)));
    case FORM_ICMP:
        return emit_compare(e, code, operands[0], operands[1]);
    case FORM_FCMP:
        return LLVMBuildFCmp(e->builder, code, operands[0], operands[1], "");
    case FORM_SELECT:
        return emit_select(e, operands[0], operands[1], operands[2]);
    case FORM_SATURATING_CONVERT:
        return emit_intrinsic(e, operation->name, (LLVMTypeRef[]){type, LLVMTypeOf(operands[0])}, 2, operands,
                              1);
    default:
        return LLVMBuildCast(e->builder, code, operands[0], type, "");
    }
}

static LLVMValueRef number_of(const struct emitter *e, const struct term *term) {
    LLVMTypeRef type = emit_type(e, term->type, 0);
    return term->has_bits
               ? LLVMConstBitCast(emit_constant(emit_int_type(e, term->type.bits, 0), term->bits), type)
               : LLVMConstRealOfString(type, term->text);
}

LLVMValueRef emit_expression(const struct emitter *e, const struct expression *expression,
                             const LLVMValueRef *inputs, unsigned lanes) {
    g_autofree LLVMValueRef *values = g_new0(LLVMValueRef, expression->count);
    for (int i = 0; i < expression->count; i++) {
        const struct term *term = &expression->terms[i];
        const LLVMValueRef operands[] = {values[term->operands[0]], values[term->operands[1]],
                                         values[term->operands[2]]};
        values[i] = term->kind == TERM_INPUT ? inputs[term->input]
                    : term->kind == TERM_NUMBER
                        ? emit_splat(e, number_of(e, term), lanes)
                        : emit_operation(e, term->operation, operands, emit_type(e, term->type, lanes));
    }
    return values[expression->result];
}
