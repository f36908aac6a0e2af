/* IR that was made for a CPU keeps everything in one address space. A GPU's back end does not take that. */
#include "worker/target/gpu/adopt.h"

LLVMValueRef gpu_build_local(LLVMBuilderRef builder, LLVMTypeRef type, unsigned align) {
    LLVMValueRef local = LLVMBuildAlloca(builder, type, "");
    LLVMSetAlignment(local, MAX(align, LLVMGetAlignment(local)));
    return local;
}

static bool calls(LLVMValueRef instruction, const char *prefix) {
    return LLVMIsACallInst(instruction) && LLVMIsAFunction(LLVMGetCalledValue(instruction)) &&
           g_str_has_prefix(ir_name(LLVMGetCalledValue(instruction)), prefix);
}

/* The replacement takes the name, so that messages still quote what the user wrote. */
static void replace(LLVMValueRef old, LLVMValueRef replacement) {
    g_autofree char *name = g_strdup(ir_name(old));
    LLVMReplaceAllUsesWith(old, replacement);
    LLVMInstructionEraseFromParent(old);
    LLVMSetValueName2(replacement, name, strlen(name));
}

static void move_alloca(LLVMBuilderRef builder, LLVMValueRef old) {
    LLVMValueRef moved = LLVMBuildArrayAlloca(builder, LLVMGetAllocatedType(old), LLVMGetOperand(old, 0), "");
    LLVMSetAlignment(moved, LLVMGetAlignment(old));
    replace(old, LLVMBuildAddrSpaceCast(builder, moved, LLVMTypeOf(old), ""));
}

/* A lifetime marker must name the alloca itself. */
static void move_marker(LLVMBuilderRef builder, LLVMValueRef old, const char *name) {
    unsigned count = LLVMGetNumArgOperands(old);
    LLVMValueRef arguments[2] = {LLVMGetOperand(old, 0)}, cast = LLVMGetOperand(old, count - 1);
    if (!LLVMIsAAddrSpaceCastInst(cast))
        return;
    arguments[count - 1] = LLVMGetOperand(cast, 0);
    ir_build_intrinsic(builder, name, (LLVMTypeRef[]){LLVMTypeOf(arguments[count - 1])}, 1, arguments, count);
    LLVMInstructionEraseFromParent(old);
}

static void move_instruction(LLVMBuilderRef builder, LLVMValueRef old, LLVMTypeRef local) {
    LLVMPositionBuilderBefore(builder, old);
    if (calls(old, "llvm.lifetime.start.p0")) {
        move_marker(builder, old, "llvm.lifetime.start");
    } else if (calls(old, "llvm.lifetime.end.p0")) {
        move_marker(builder, old, "llvm.lifetime.end");
    } else if (calls(old, "llvm.stacksave.p0")) {
        LLVMValueRef saved = ir_build_intrinsic(builder, "llvm.stacksave", &local, 1, NULL, 0);
        replace(old, LLVMBuildAddrSpaceCast(builder, saved, LLVMTypeOf(old), ""));
    } else if (calls(old, "llvm.stackrestore.p0")) {
        LLVMValueRef saved = LLVMGetOperand(old, 0);
        saved = LLVMIsAAddrSpaceCastInst(saved) ? LLVMGetOperand(saved, 0) : saved;
        saved = LLVMBuildPointerCast(builder, saved, local, "");
        ir_build_intrinsic(builder, "llvm.stackrestore", &local, 1, &saved, 1);
        LLVMInstructionEraseFromParent(old);
    }
}

static GPtrArray *instructions_of(LLVMValueRef function) {
    GPtrArray *all = g_ptr_array_new();
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            g_ptr_array_add(all, instruction);
    return all;
}

static void remove_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name) {
    if (LLVMIsAFunction(holder))
        LLVMRemoveEnumAttributeAtIndex(holder, index, ir_attribute_kind(name));
    else
        LLVMRemoveCallSiteEnumAttribute(holder, index, ir_attribute_kind(name));
}

/* Turns a flat `byval` of a function or a call into `byref`, and returns its type; or NULL. */
static LLVMTypeRef pass_by_reference(LLVMValueRef holder, unsigned index, LLVMValueRef pointer) {
    LLVMAttributeRef by_value = ir_attribute(holder, index + 1, "byval");
    if (!by_value || gpu_space_of(pointer) != GPU_FLAT)
        return NULL;
    LLVMTypeRef type = LLVMGetTypeAttributeValue(by_value);
    LLVMAttributeRef by_reference =
        LLVMCreateTypeAttribute(LLVMGetTypeContext(type), ir_attribute_kind("byref"), type);
    /* What these said of the copy is not true of the original, which is now read. */
    static const char *const stale[] = {"byval", "readnone", "writeonly", "initializes", "noalias"};
    for (size_t i = 0; i < G_N_ELEMENTS(stale); i++)
        remove_attribute(holder, index + 1, stale[i]);
    remove_attribute(holder, LLVMAttributeFunctionIndex, "memory");
    if (LLVMIsAFunction(holder)) {
        LLVMAddAttributeAtIndex(holder, index + 1, by_reference);
    } else {
        LLVMAddCallSiteAttribute(holder, index + 1, by_reference);
        LLVMSetTailCall(holder, false);
    }
    return type;
}

static void copy_parameter(LLVMBuilderRef builder, LLVMValueRef function, unsigned index, LLVMTypeRef type) {
    LLVMValueRef parameter = LLVMGetParam(function, index);
    LLVMAttributeRef stated = ir_attribute(function, index + 1, "align");
    unsigned align = stated ? LLVMGetEnumAttributeValue(stated) : 1;
    uint64_t bytes = LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)), type);
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    LLVMValueRef copy = gpu_build_local(builder, type, align);
    LLVMReplaceAllUsesWith(parameter, LLVMBuildAddrSpaceCast(builder, copy, LLVMTypeOf(parameter), ""));
    LLVMBuildMemCpy(builder, copy, align, parameter, align,
                    LLVMConstInt(LLVMInt64TypeInContext(LLVMGetTypeContext(type)), bytes, false));
}

static void move_locals(LLVMBuilderRef builder, LLVMValueRef function, LLVMTypeRef local) {
    g_autoptr(GPtrArray) all = instructions_of(function);
    for (guint i = 0; i < all->len; i++) {
        LLVMValueRef instruction = all->pdata[i];
        for (unsigned a = 0; LLVMIsACallInst(instruction) && a < LLVMGetNumArgOperands(instruction); a++)
            pass_by_reference(instruction, a, LLVMGetOperand(instruction, a));
        if (LLVMIsAAllocaInst(instruction) && gpu_space_of(instruction) == GPU_FLAT) {
            LLVMPositionBuilderBefore(builder, instruction);
            move_alloca(builder, g_steal_pointer(&all->pdata[i]));
        }
    }
    for (guint i = 0; i < all->len; i++)
        if (all->pdata[i])
            move_instruction(builder, all->pdata[i], local);
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMTypeRef type = pass_by_reference(function, i, LLVMGetParam(function, i));
        if (type && !LLVMIsDeclaration(function))
            copy_parameter(builder, function, i, type);
    }
}

static void move_global(LLVMValueRef old) {
    g_autofree char *name = g_strdup(ir_name(old));
    LLVMValueRef moved =
        LLVMAddGlobalInAddressSpace(LLVMGetGlobalParent(old), LLVMGlobalGetValueType(old), "", GPU_GLOBAL);
    LLVMSetInitializer(moved, LLVMGetInitializer(old));
    LLVMSetLinkage(moved, LLVMGetLinkage(old));
    LLVMSetAlignment(moved, LLVMGetAlignment(old));
    LLVMSetGlobalConstant(moved, LLVMIsGlobalConstant(old));
    LLVMSetUnnamedAddress(moved, LLVMGetUnnamedAddress(old));
    LLVMSetExternallyInitialized(moved, LLVMIsExternallyInitialized(old));
    LLVMReplaceAllUsesWith(old, LLVMConstAddrSpaceCast(moved, LLVMTypeOf(old)));
    LLVMDeleteGlobal(old);
    LLVMSetValueName2(moved, name, strlen(name));
}

void gpu_move_to_spaces(const struct gpu_dialect *dialect, LLVMModuleRef module) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(context);
    FOR_EACH_FUNCTION (function, module)
        if (dialect->alloca_space != GPU_FLAT)
            move_locals(builder, function, LLVMPointerTypeInContext(context, dialect->alloca_space));
    for (LLVMValueRef global = LLVMGetFirstGlobal(module), next = NULL; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (gpu_space_of(global) == GPU_FLAT && !g_str_has_prefix(ir_name(global), "llvm."))
            move_global(global);
    }
}
