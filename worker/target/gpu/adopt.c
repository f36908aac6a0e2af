/* Making a module a GPU's own, whatever it was written for. */
#include "worker/target/gpu/adopt.h"

/* They ask for things that only a CPU has. */
static const char *const cpu_flags[] = {"ssp", "sspstrong", "sspreq", "uwtable", "safestack", "nonlazybind"};
static const char *const cpu_settings[] = {"frame-pointer",       "min-legal-vector-width",
                                           "prefer-vector-width", "probe-stack",
                                           "use-soft-float",      "stack-protector-buffer-size"};

static LLVMCallConv own_convention(const struct gpu_dialect *dialect, unsigned convention) {
    if (convention == LLVMSPIRKERNELCallConv)
        return dialect->kernel_convention;
    bool foreign = convention == LLVMSPIRFUNCCallConv || convention == LLVMX8664SysVCallConv ||
                   convention == LLVMWin64CallConv || convention == LLVMX86VectorCallCallConv ||
                   convention == LLVMX86RegCallCallConv || convention == LLVMPreserveMostCallConv ||
                   convention == LLVMPreserveAllCallConv;
    return foreign ? LLVMCCallConv : convention;
}

static void shed_cpu(const struct gpu_dialect *dialect, LLVMValueRef function) {
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_flags); i++)
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind(cpu_flags[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_settings); i++)
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, cpu_settings[i],
                                         strlen(cpu_settings[i]));
    LLVMSetSection(function, "");
    LLVMSetFunctionCallConv(function, own_convention(dialect, LLVMGetFunctionCallConv(function)));
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (call, block)
            if (LLVMIsACallInst(call))
                LLVMSetInstructionCallConv(call, own_convention(dialect, LLVMGetInstructionCallConv(call)));
}

bool gpu_adopt(const struct target *target, LLVMValueRef function, struct problem *problem) {
    const struct gpu_dialect *dialect = target->family->dialect;
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    FOR_EACH_FUNCTION (each, module)
        shed_cpu(dialect, each);
    if (target_is_gpu_kernel(function) && LLVMGetFunctionCallConv(function) != dialect->kernel_convention)
        return problem_set(problem, VERDICT_UNSUPPORTED, "@%s is a kernel for another make of GPU than %s",
                           ir_name(function), target->job->target);
    target_make_globals_plain(target, module);
    gpu_define_builtins(dialect, module);
    gpu_move_to_spaces(dialect, module);
    return true;
}

/* Nothing can take its place, so it is reached directly; and a driver can still look it up. */
static void protect(LLVMValueRef global) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    if (!LLVMIsDeclaration(global) && linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage &&
        linkage != LLVMAppendingLinkage)
        LLVMSetVisibility(global, LLVMProtectedVisibility);
}

void gpu_before_emission(const struct target *target, LLVMModuleRef module) {
    gpu_define_library(target->family->dialect, module);
    gpu_move_to_spaces(target->family->dialect, module);
    FOR_EACH_FUNCTION (function, module)
        protect(function);
    FOR_EACH_GLOBAL (global, module)
        protect(global);
}
