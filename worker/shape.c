#include "worker/shape.h"

#include <inttypes.h>
#include <llvm-c/Core.h>

struct flattening {
    GArray *leaves;
    LLVMTargetDataRef data;
    const struct limits *limits;
    struct problem *problem;
};

static bool read_scalar(const struct flattening *f, LLVMTypeRef type, struct scalar_type *scalar) {
    static const struct scalar_type known[] = {
        [LLVMHalfTypeKind] = {SCALAR_HALF, 16},       [LLVMBFloatTypeKind] = {SCALAR_BFLOAT, 16},
        [LLVMFloatTypeKind] = {SCALAR_FLOAT, 32},     [LLVMDoubleTypeKind] = {SCALAR_DOUBLE, 64},
        [LLVMPointerTypeKind] = {SCALAR_POINTER, 64},
    };
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMIntegerTypeKind) {
        *scalar = (struct scalar_type){SCALAR_INT, LLVMGetIntTypeWidth(type)};
        return scalar->bits <= f->limits->integer_bits ||
               problem_set(f->problem, VERDICT_ERROR, "i%u is over the integer_bits limit of %" PRId64,
                           scalar->bits, f->limits->integer_bits);
    }
    unsigned space = kind == LLVMPointerTypeKind ? LLVMGetPointerAddressSpace(type) : 0;
    if ((space == SPACE_WORKGROUP || space == SPACE_PRIVATE) && LLVMSizeOfTypeInBits(f->data, type) == 32) {
        *scalar = (struct scalar_type){SCALAR_POINTER, 32};
        return true;
    }
    if (kind < G_N_ELEMENTS(known) && known[kind].bits &&
        known[kind].bits == LLVMSizeOfTypeInBits(f->data, type)) {
        *scalar = known[kind];
        return true;
    }
    char *name = LLVMPrintTypeToString(type);
    problem_set(f->problem, VERDICT_UNSUPPORTED, "the type %s is not supported", name);
    LLVMDisposeMessage(name);
    return false;
}

static bool add_run(const struct flattening *f, LLVMTypeRef element, uint32_t count, uint64_t offset) {
    struct shape_leaf leaf = {.run = count, .offset = offset};
    if ((int64_t)f->leaves->len + count > f->limits->lanes)
        return problem_set(f->problem, VERDICT_ERROR,
                           "a value has more scalars than the lanes limit of %" PRId64, f->limits->lanes);
    if (!read_scalar(f, element, &leaf.type))
        return false;
    for (uint32_t i = 0; i < count; i++, leaf.run = 0)
        g_array_append_val(f->leaves, leaf);
    return true;
}

static bool flatten(const struct flattening *f, LLVMTypeRef type, uint64_t offset) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMVoidTypeKind:
        return true;
    case LLVMVectorTypeKind:
        return add_run(f, LLVMGetElementType(type), LLVMGetVectorSize(type), offset);
    case LLVMArrayTypeKind: {
        LLVMTypeRef element = LLVMGetElementType(type);
        uint64_t size = LLVMABISizeOfType(f->data, element);
        for (uint64_t i = 0; size && i < LLVMGetArrayLength2(type); i++)
            if (!flatten(f, element, offset + i * size))
                return false;
        return true;
    }
    case LLVMStructTypeKind:
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            if (!flatten(f, LLVMStructGetTypeAtIndex(type, i),
                         offset + LLVMOffsetOfElement(f->data, type, i)))
                return false;
        return true;
    default:
        return add_run(f, type, 1, offset);
    }
}

bool shape_of_type(struct arena *arena, LLVMTargetDataRef data, LLVMTypeRef type, const struct limits *limits,
                   struct shape *shape, struct problem *problem) {
    g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(struct shape_leaf));
    if (!flatten(&(struct flattening){leaves, data, limits, problem}, type, 0))
        return false;
    *shape =
        (struct shape){arena_copy(arena, leaves->data, leaves->len * sizeof(struct shape_leaf)), leaves->len};
    return true;
}
