/* The IR that calls a kernel of any signature on a record. */
#include "worker/ir.h"
#include "worker/target/record.h"

#include <llvm-c/Target.h>

/* The attributes that change how a value is passed. */
static const char *const abi_attributes[] = {"zeroext",    "signext", "noext",     "inreg",
                                             "byval",      "byref",   "sret",      "align",
                                             "alignstack", "nest",    "swiftself", "swiftasync"};

/* Walks the leaves of a record, in step with a type. */
struct cursor {
    LLVMBuilderRef builder;
    LLVMValueRef base;
    const struct record *record;
    uint32_t leaf;
};

static LLVMValueRef address_at(const struct cursor *cursor, size_t offset) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(cursor->base));
    LLVMValueRef index = LLVMConstInt(LLVMInt32TypeInContext(context), offset, false);
    return LLVMBuildInBoundsGEP2(cursor->builder, LLVMInt8TypeInContext(context), cursor->base, &index, 1,
                                 "");
}

static LLVMValueRef load_at(const struct cursor *cursor, LLVMTypeRef type, size_t offset) {
    LLVMValueRef load = LLVMBuildLoad2(cursor->builder, type, address_at(cursor, offset), "");
    LLVMSetAlignment(load, 1U << __builtin_ctzll(offset | 8));
    return load;
}

/* A GPU's scalar unit loads only whole words. Anything less would go to the vector unit. */
static LLVMValueRef load_as_words(const struct cursor *cursor, LLVMTypeRef type, size_t offset) {
    enum { SCALAR_SPACE = 4, MOST_BITS = 512 };
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(cursor->builder)));
    LLVMContextRef context = LLVMGetModuleContext(module);
    uint64_t bits = LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(module), type), skipped = offset % 4 * 8;
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(cursor->base)) != SCALAR_SPACE ||
        (!skipped && bits % 32 == 0) || bits > MOST_BITS || LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        return load_at(cursor, type, offset);
    LLVMTypeRef words = LLVMIntTypeInContext(context, (skipped + bits + 31) / 32 * 32);
    LLVMValueRef value = load_at(cursor, words, offset / 4 * 4);
    value = LLVMBuildLShr(cursor->builder, value, LLVMConstInt(words, skipped, false), "");
    value = LLVMBuildTrunc(cursor->builder, value, LLVMIntTypeInContext(context, bits), "");
    return LLVMBuildBitCast(cursor->builder, value, type, "");
}

static void store_at(const struct cursor *cursor, LLVMValueRef value, size_t offset) {
    LLVMValueRef store = LLVMBuildStore(cursor->builder, value, address_at(cursor, offset));
    LLVMSetAlignment(store, 1U << __builtin_ctzll(offset | 8));
}

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static bool is_aggregate(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind || LLVMGetTypeKind(type) == LLVMArrayTypeKind;
}

static unsigned member_count(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMCountStructElementTypes(type)
                                                       : (unsigned)LLVMGetArrayLength2(type);
}

static LLVMTypeRef member_type(LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

/* An array that lies in a record as it would in memory. Moving it whole keeps compiling linear. */
static bool is_plain_array(const struct cursor *cursor, LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) != LLVMArrayTypeKind || !member_count(type) ||
        is_vector(member_type(type, 0)) || is_aggregate(member_type(type, 0)))
        return false;
    struct scalar_type scalar = cursor->record->leaves->leaves[cursor->leaf].type;
    return scalar.bits <= 64 && scalar.bits == 8 * record_container_bytes(scalar);
}

/* A scalar, a vector or a plain array, as the record holds it. */
struct piece {
    LLVMTypeRef type;
    size_t offset;
    bool pointers;
};

static struct piece next_piece(struct cursor *cursor, LLVMTypeRef type) {
    struct scalar_type scalar = cursor->record->leaves->leaves[cursor->leaf].type;
    struct piece piece = {type, cursor->record->offsets[cursor->leaf], false};
    cursor->leaf += is_vector(type) ? LLVMGetVectorSize(type) : is_aggregate(type) ? member_count(type) : 1;
    if (is_aggregate(type) || scalar_is_float(scalar))
        return piece;
    LLVMTypeRef container =
        LLVMIntTypeInContext(LLVMGetTypeContext(type), 8 * record_container_bytes(scalar));
    piece.type = is_vector(type) ? LLVMVectorType(container, LLVMGetVectorSize(type)) : container;
    piece.pointers = scalar.kind == SCALAR_POINTER;
    return piece;
}

static LLVMValueRef load_value(struct cursor *cursor, LLVMTypeRef type) {
    if (is_aggregate(type) && !is_plain_array(cursor, type)) {
        LLVMValueRef value = LLVMGetPoison(type);
        for (unsigned i = 0; i < member_count(type); i++)
            value =
                LLVMBuildInsertValue(cursor->builder, value, load_value(cursor, member_type(type, i)), i, "");
        return value;
    }
    struct piece piece = next_piece(cursor, type);
    LLVMValueRef held = load_as_words(cursor, piece.type, piece.offset);
    return LLVMBuildCast(cursor->builder, piece.pointers ? LLVMIntToPtr : LLVMTrunc, held, type, "");
}

static void store_value(struct cursor *cursor, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (is_aggregate(type) && !is_plain_array(cursor, type)) {
        for (unsigned i = 0; i < member_count(type); i++)
            store_value(cursor, LLVMBuildExtractValue(cursor->builder, value, i, ""));
        return;
    }
    struct piece piece = next_piece(cursor, type);
    LLVMOpcode widen = piece.pointers ? LLVMPtrToInt : LLVMZExt;
    store_at(cursor, LLVMBuildCast(cursor->builder, widen, value, piece.type, ""), piece.offset);
}

static void copy_abi(LLVMValueRef kernel, LLVMValueRef call) {
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(kernel));
    for (unsigned index = LLVMAttributeReturnIndex; index <= LLVMCountParams(kernel); index++) {
        for (size_t i = 0; i < G_N_ELEMENTS(abi_attributes); i++) {
            LLVMAttributeRef attribute = ir_attribute(kernel, index, abi_attributes[i]);
            if (attribute)
                LLVMAddCallSiteAttribute(call, index, attribute);
        }
    }
}

LLVMValueRef records_build_call(const struct records *records, const struct signature *signature,
                                LLVMBuilderRef builder, LLVMValueRef kernel, LLVMValueRef input,
                                LLVMValueRef output) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(kernel));
    g_autofree LLVMValueRef *arguments = g_new(LLVMValueRef, signature->parameter_count);
    for (int i = 0; i < signature->parameter_count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        struct cursor cursor = {builder, input, &records->input, parameter->first_leaf};
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(kernel, i));
        if (parameter->buffer < 0) {
            arguments[i] = load_value(&cursor, type);
            continue;
        }
        LLVMValueRef address =
            load_at(&cursor, LLVMInt64TypeInContext(context), parameter->buffer * sizeof(uint64_t));
        arguments[i] = LLVMBuildIntToPtr(builder, address, type, "");
    }
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(kernel), kernel, arguments,
                                       signature->parameter_count, "");
    copy_abi(kernel, call);
    LLVMRemoveEnumAttributeAtIndex(kernel, LLVMAttributeFunctionIndex, ir_attribute_kind("alwaysinline"));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(context, ir_attribute_kind("noinline"), 0));
    if (signature->returns.count)
        store_value(&(struct cursor){builder, output, &records->output, 0}, call);
    return call;
}
