#include "worker/target/cpu/cpu.h"

#include "worker/ir.h"
#include "worker/runner/protocol.h"
#include "worker/target/record.h"

/* Caller and callee must agree on these, or they disagree on the registers that hold a vector. */
static const char *const register_attributes[] = {"min-legal-vector-width", "prefer-vector-width",
                                                  "use-soft-float"};

static bool cpu_adopt(const struct target *target, LLVMValueRef function, struct problem *problem) {
    return !target_is_gpu_kernel(function) ||
           problem_set(problem, VERDICT_UNSUPPORTED, "@%s is a GPU kernel, and %s is no GPU",
                       ir_name(function), target->job->target);
}

static bool cpu_add_entry(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                          G_GNUC_UNUSED struct object *object, struct problem *problem) {
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef pointers[] = {LLVMPointerTypeInContext(context, 0), LLVMPointerTypeInContext(context, 0)};
    LLVMValueRef entry = LLVMAddFunction(
        module, RUNNER_ENTRY, LLVMFunctionType(LLVMVoidTypeInContext(context), pointers, 2, false));
    if (strcmp(ir_name(entry), RUNNER_ENTRY) != 0)
        return problem_set(problem, VERDICT_UNSUPPORTED, "the name @" RUNNER_ENTRY " is reserved");
    for (size_t i = 0; i < G_N_ELEMENTS(register_attributes); i++) {
        LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(
            kernel, LLVMAttributeFunctionIndex, register_attributes[i], strlen(register_attributes[i]));
        if (attribute)
            LLVMAddAttributeAtIndex(entry, LLVMAttributeFunctionIndex, attribute);
    }
    /* This spares the scheduler a dependence between each load and each store of a wide argument. */
    for (unsigned record = 1; record <= 2; record++)
        LLVMAddAttributeAtIndex(entry, record,
                                LLVMCreateEnumAttribute(context, ir_attribute_kind("noalias"), 0));
    struct records records = records_lay_out(target->job->arena, signature);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, entry, ""));
    records_build_call(&records, signature, builder, kernel, LLVMGetParam(entry, 0), LLVMGetParam(entry, 1));
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    return true;
}

const struct target_family cpu_family = {
    .prefix = "cpu",
    .models = (const char *const[]){"", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", NULL},
    .describe = cpu_describe,
    .adopt = cpu_adopt,
    .before_emission = target_make_globals_plain,
    .add_entry = cpu_add_entry,
    .load = cpu_load,
    .start = cpu_start,
    .finish = cpu_finish,
};
