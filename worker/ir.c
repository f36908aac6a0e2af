#include "worker/ir.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* LLVM 19's clone gives a global's block address the new function, but the original's block. */
static void mend_block_addresses(LLVMValueRef original, LLVMValueRef copy) {
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    for (LLVMUseRef use = LLVMGetFirstUse(copy); use; use = LLVMGetNextUse(use))
        if (LLVMIsABlockAddress(LLVMGetUser(use)))
            g_hash_table_insert(addresses, LLVMGetBlockAddressBasicBlock(LLVMGetUser(use)), LLVMGetUser(use));
    LLVMBasicBlockRef twin = LLVMGetFirstBasicBlock(copy);
    FOR_EACH_BLOCK (block, original) {
        LLVMValueRef stale = g_hash_table_lookup(addresses, block);
        if (stale)
            LLVMReplaceAllUsesWith(stale, LLVMBlockAddress(copy, twin));
        twin = LLVMGetNextBasicBlock(twin);
    }
}

LLVMModuleRef ir_copy_module(LLVMModuleRef module) {
    LLVMModuleRef copy = LLVMCloneModule(module);
    LLVMValueRef twin = LLVMGetFirstFunction(copy);
    FOR_EACH_FUNCTION (function, module) {
        mend_block_addresses(function, twin);
        twin = LLVMGetNextFunction(twin);
    }
    return copy;
}

LLVMValueRef ir_build_intrinsic(LLVMBuilderRef builder, const char *name, LLVMTypeRef *overloads,
                                size_t overload_count, LLVMValueRef *arguments, unsigned argument_count) {
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)),
                                                      overloads, overload_count);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments, argument_count, "");
}

void ir_run_pass(LLVMModuleRef module, const char *pass, LLVMTargetMachineRef machine) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMConsumeError(LLVMRunPasses(module, pass, machine, options));
    LLVMDisposePassBuilderOptions(options);
}

bool ir_verify(LLVMModuleRef module, enum verdict verdict, const char *complaint, struct problem *problem) {
    char *text = NULL;
    bool sound = !LLVMVerifyModule(module, LLVMReturnStatusAction, &text) ||
                 problem_set(problem, verdict, "%s: %s", complaint, g_strstrip(text));
    LLVMDisposeMessage(text);
    return sound;
}
