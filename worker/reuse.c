#include "worker/reuse.h"

#include "worker/front/llvm.h"
#include "worker/ir.h"

static struct object earlier(const struct job *job, const char *name) {
    struct object object = {0};
    object.bytes = job_take_earlier(job, name, &object.length);
    return object;
}

bool reuse_take(const struct target *target, LLVMValueRef kernel, struct object text,
                const struct signature *signature, struct compiled *compiled) {
    const struct job *job = target->job;
    if (!job_terms(job).has_earlier_code || !g_str_equal(text.bytes, earlier(job, "lowered.ll").bytes))
        return false;
    struct compiled found = {NULL, earlier(job, "optimized.ll"), earlier(job, "kernel.s"),
                             earlier(job, "kernel.o")};
    struct problem met_again_by_compiling;
    char *message = NULL;
    /* Only in the kernel's context are equal constants one value, and so draw the same inputs. */
    LLVMModuleRef module = front_parse_text(LLVMGetTypeContext(LLVMTypeOf(kernel)),
                                            found.optimized_text.bytes, ir_name(kernel), &message);
    LLVMDisposeMessage(message);
    found.optimized = module ? LLVMGetNamedFunction(module, ir_name(kernel)) : NULL;
    if (!found.optimized ||
        !target_reuse_object(target, found.optimized, signature, &found.object, &met_again_by_compiling))
        return false;
    *compiled = found;
    return true;
}
