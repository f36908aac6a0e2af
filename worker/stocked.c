#include "worker/stocked.h"

#include "worker/front/llvm.h"
#include "worker/ir.h"
#include "worker/process/stock.h"

static struct object artifact(const struct job *job, const char *name) {
    struct object object = {0};
    object.bytes = job_take_stocked(job, name, &object.length);
    return object;
}

static bool is_stocked(const struct job *job, LLVMModuleRef module) {
    char *text = LLVMPrintModuleToString(module);
    bool same = g_strcmp0(text, artifact(job, "lowered.ll").bytes) == 0;
    LLVMDisposeMessage(text);
    return same;
}

/* Running the object takes what adding its entry point finds out. */
static bool plan_entry(const struct target *target, const struct signature *signature,
                       struct stocked *stocked) {
    struct problem problem;
    LLVMModuleRef copy = ir_copy_module(LLVMGetGlobalParent(stocked->optimized));
    bool planned = target->family->add_entry(target, LLVMGetNamedFunction(copy, ir_name(stocked->optimized)),
                                             signature, &stocked->object, &problem);
    LLVMDisposeModule(copy);
    return planned;
}

bool stocked_take(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                  struct stocked *stocked) {
    const struct job *job = target->job;
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    if (!stock_serves(job->request) || !is_stocked(job, module))
        return false;
    char *message = NULL;
    module = front_parse_text(LLVMGetModuleContext(module), artifact(job, "optimized.ll").bytes,
                              ir_name(kernel), &message);
    LLVMDisposeMessage(message);
    if (!module)
        return false;
    *stocked = (struct stocked){LLVMGetNamedFunction(module, ir_name(kernel)), artifact(job, "kernel.s"),
                                artifact(job, "kernel.o")};
    return plan_entry(target, signature, stocked);
}
