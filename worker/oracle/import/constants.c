/* Constants as terms. */
#include "worker/oracle/import/importer.h"

void oracle_integer_constant(LLVMValueRef constant, mpz_t value) {
    unsigned width = LLVMGetIntTypeWidth(LLVMTypeOf(constant));
    if (width <= 64) {
        mpz_set_ui(value, LLVMConstIntGetZExtValue(constant));
        return;
    }
    /* The C API has no getter past 64 bits. The text is the type, a space and a signed decimal. */
    char *text = LLVMPrintValueToString(constant);
    mpz_set_str(value, strchr(text, ' ') + 1, 10);
    mpz_fdiv_r_2exp(value, value, width);
    LLVMDisposeMessage(text);
}

uint64_t oracle_float_constant(LLVMValueRef constant) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    unsigned width = kind == LLVMDoubleTypeKind ? 64 : kind == LLVMFloatTypeKind ? 32 : 16;
    return LLVMConstIntGetZExtValue(
        LLVMConstBitCast(constant, LLVMIntTypeInContext(LLVMGetTypeContext(type), width)));
}

term import_integer(struct importer *im, const mpz_t value, uint32_t width) {
    uint64_t *words = ARENA_NEW(im->arena, uint64_t, width_words(width));
    for (uint32_t word = 0; word < width_words(width); word++)
        words[word] = mpz_getlimbn(value, word);
    return t_words(&im->b, words, width);
}

uint64_t block_label(struct importer *im, LLVMBasicBlockRef block) {
    if (!g_hash_table_contains(im->labels, block))
        g_hash_table_insert(im->labels, block, GUINT_TO_POINTER(0x10000 + g_hash_table_size(im->labels)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(im->labels, block));
}

static struct scalar import_scalar(struct importer *im, LLVMValueRef constant, uint32_t width) {
    if (LLVMIsAConstantInt(constant)) {
        mpz_t value;
        mpz_init(value);
        oracle_integer_constant(constant, value);
        term bits = import_integer(im, value, width);
        mpz_clear(value);
        return scalar_of(bits);
    }
    if (LLVMIsAConstantFP(constant))
        return scalar_of(t_number(&im->b, oracle_float_constant(constant), width));
    if (LLVMIsABlockAddress(constant))
        return scalar_of(t_number(&im->b, block_label(im, LLVMGetBlockAddressBasicBlock(constant)), width));
    if (LLVMIsAGlobalAlias(constant))
        return value_of(im, LLVMAliasGetAliasee(constant)).at[0];
    if (!LLVMIsAGlobalVariable(constant) && !LLVMIsAFunction(constant))
        refuse_value(im, "this constant", constant);
    struct scalar pointer = pointer_to_static(im, static_serial(im, constant), width);
    pointer.origin = t_with(&im->b, P_OR, pointer.origin, im->global_promises);
    return pointer;
}

struct value import_constant(struct importer *im, LLVMValueRef constant) {
    if (!LLVMIsAConstant(constant))
        refuse_value(im, "this operand", constant);
    if (LLVMIsAConstantExpr(constant))
        return import_operation(im, constant);
    struct value value = value_new(im, LLVMTypeOf(constant));
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(constant));
    if (LLVMIsUndef(constant)) {
        for (uint32_t i = 0; i < value.count; i++)
            value.at[i] =
                (LLVMIsPoison(constant) ? scalar_poison : scalar_undef)(im, value.leaves[i].type.bits);
    } else if (LLVMIsNull(constant)) {
        return value;
    } else if (kind == LLVMVectorTypeKind || kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind) {
        for (uint32_t filled = 0, index = 0; filled < value.count; index++) {
            struct value element = import_constant(im, LLVMGetAggregateElement(constant, index));
            memcpy(value.at + filled, element.at, element.count * sizeof *element.at);
            filled += element.count;
        }
    } else {
        value.at[0] = import_scalar(im, constant, value.leaves[0].type.bits);
    }
    return value;
}
