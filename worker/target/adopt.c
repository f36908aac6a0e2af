/* Making a module the target's own, and cutting it down to one kernel. */
#include "worker/ir.h"
#include "worker/target/target.h"

#include <llvm-c/Comdat.h>

static const char *const foreign_attributes[] = {"target-cpu", "target-features", "tune-cpu"};

bool target_is_gpu_kernel(LLVMValueRef function) {
    unsigned convention = LLVMGetFunctionCallConv(function);
    return convention == LLVMAMDGPUKERNELCallConv || convention == LLVMPTXKernelCallConv ||
           convention == LLVMSPIRKERNELCallConv;
}

/* Nothing is linked in, so there is no other copy to choose from or to fall back on. */
static void stand_alone(LLVMValueRef global) {
    LLVMSetComdat(global, NULL);
    if (LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage)
        LLVMSetLinkage(global, LLVMLinkOnceODRLinkage);
}

static void adopt_function(LLVMValueRef function) {
    stand_alone(function);
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_attributes); i++)
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, foreign_attributes[i],
                                         strlen(foreign_attributes[i]));
    /* clang -O0 adds this pair to everything, and `passes` would then check nothing. */
    if (ir_attribute(function, LLVMAttributeFunctionIndex, "optnone")) {
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind("optnone"));
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind("noinline"));
    }
}

bool target_adopt(const struct target *target, LLVMValueRef function, struct problem *problem) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMSetTarget(module, target->triple);
    LLVMSetModuleDataLayout(module, target->data);
    FOR_EACH_FUNCTION (each, module)
        adopt_function(each);
    FOR_EACH_GLOBAL (each, module)
        stand_alone(each);
    LLVMSetLinkage(function, LLVMExternalLinkage);
    /* The copy that is emitted finds its kernel by name. */
    if (!*ir_name(function))
        LLVMSetValueName2(function, "kernel", strlen("kernel"));
    return !target->family->adopt || target->family->adopt(target, function, problem);
}

static void bypass_calls(LLVMValueRef identity) {
    for (LLVMUseRef use; (use = LLVMGetFirstUse(identity));) {
        LLVMValueRef call = LLVMGetUser(use);
        LLVMReplaceAllUsesWith(call, LLVMGetOperand(call, 0));
        LLVMInstructionEraseFromParent(call);
    }
}

void target_make_globals_plain(const struct target *target, LLVMModuleRef module) {
    (void)target;
    FOR_EACH_FUNCTION (function, module)
        if (g_str_has_prefix(ir_name(function), "llvm.threadlocal.address"))
            bypass_calls(function);
    FOR_EACH_GLOBAL (global, module) {
        LLVMSetThreadLocal(global, false);
        if (LLVMGetLinkage(global) == LLVMCommonLinkage)
            LLVMSetLinkage(global, LLVMWeakAnyLinkage);
    }
}

void target_isolate(LLVMValueRef function) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    g_autoptr(GHashTable) linkages = g_hash_table_new(NULL, NULL);
    FOR_EACH_FUNCTION (other, module) {
        if (other == function || LLVMIsDeclaration(other))
            continue;
        g_hash_table_insert(linkages, other, GUINT_TO_POINTER(LLVMGetLinkage(other)));
        LLVMSetLinkage(other, LLVMInternalLinkage);
    }
    if (!g_hash_table_size(linkages))
        return;
    ir_run_pass(module, "globaldce", NULL);
    FOR_EACH_FUNCTION (other, module) {
        gpointer linkage = NULL;
        if (g_hash_table_lookup_extended(linkages, other, NULL, &linkage))
            LLVMSetLinkage(other, GPOINTER_TO_UINT(linkage));
    }
}
