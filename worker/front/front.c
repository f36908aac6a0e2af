#include "worker/front/front.h"

#include "worker/front/decode/decode.h"
#include "worker/front/generated.h"
#include "worker/front/llvm.h"
#include "worker/front/loops/loops.h"
#include "worker/front/map/map.h"
#include "worker/front/rotate/rotate.h"
#include "worker/ir.h"
#include "worker/lower/subbyte.h"

#include <llvm-c/Analysis.h>

static const struct kind *const kinds[] = {
    &map_kind, &reduce_kind, &rotate_reduce_kind, &matvec_kind, &matmul_kind, &decode_kind, &loops_kind,
};

bool front_verify_own(LLVMModuleRef module, struct problem *problem) {
    char *message = NULL;
    bool sound = !LLVMVerifyModule(module, LLVMReturnStatusAction, &message) ||
                 problem_set(problem, VERDICT_ERROR, "Assay wrote ill-formed IR: %s", g_strstrip(message));
    LLVMDisposeMessage(message);
    return sound;
}

/* The function as the request gives or defines it. */
static LLVMValueRef build(const struct front_order *order, struct subject *subject,
                          struct generated **generated, struct problem *problem) {
    if (strcmp(order->spec->kind, "llvm") == 0)
        return front_llvm_build(order, problem);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strcmp(kinds[i]->name, order->spec->kind) == 0) {
            *generated =
                generated_open(kinds[i], order->target, order->spec, order->context, subject, problem);
            return *generated ? generated_write(*generated, false, problem) : NULL;
        }
    problem_set(problem, VERDICT_UNSUPPORTED, "this worker does not know the %s kind `%s`", order->role,
                order->spec->kind);
    return NULL;
}

static bool lower(const struct target *target, struct subject *subject, struct problem *problem) {
    subject->kernel = subject->submitted;
    if (subject->generated[0]) {
        if (!(subject->kernel = generated_write(subject->generated[0], true, problem)) ||
            !target_adopt(target, subject->kernel, problem))
            return false;
    } else if (target->job->request->lower_subbyte) {
        subject->kernel = LLVMGetNamedFunction(ir_copy_module(LLVMGetGlobalParent(subject->submitted)),
                                               ir_name(subject->submitted));
        target_isolate(subject->kernel);
    } else {
        return true;
    }
    subbyte_lower(LLVMGetGlobalParent(subject->kernel), target->job->limits->lanes);
    return front_verify_own(LLVMGetGlobalParent(subject->kernel), problem);
}

static bool build_all(const struct target *target, struct subject *subject, struct problem *problem) {
    const struct request *request = target->job->request;
    LLVMContextRef context =
        arena_adopt(target->job->arena, LLVMContextCreate(), (GDestroyNotify)LLVMContextDispose);
    struct front_order order = {target, &request->kernel, "kernel", context, NULL};
    if (!(subject->submitted = build(&order, subject, &subject->generated[0], problem)))
        return false;
    order = (struct front_order){target, request->reference, "reference", context,
                                 LLVMGetGlobalParent(subject->submitted)};
    subject->reference =
        request->reference ? build(&order, subject, &subject->generated[1], problem) : subject->submitted;
    if (!subject->reference)
        return false;
    subject->separate_reference = subject->reference != subject->submitted;
    return target_adopt(target, subject->submitted, problem) &&
           (!subject->separate_reference || target_adopt(target, subject->reference, problem)) &&
           lower(target, subject, problem);
}

bool front_build(const struct target *target, struct subject *subject, struct problem *problem) {
    job_enter_phase(target->job, PHASE_PARSE);
    bool built = build_all(target, subject, problem);
    job_enter_phase(target->job, PHASE_CHECK);
    return built;
}

LLVMValueRef front_timed_reference(const struct subject *subject, const struct target **target,
                                   struct problem *problem) {
    const struct generated *reference = subject->generated[subject->separate_reference];
    if (!reference || !target_is_gpu_kernel(subject->kernel))
        return subject->reference;
    struct job *on_host = arena_copy(reference->arena, (*target)->job, sizeof *on_host);
    on_host->target = "cpu";
    struct generated again = *reference;
    if (!(again.target = *target = target_open(on_host, problem)))
        return NULL;
    LLVMValueRef function = generated_write(&again, false, problem);
    return function && target_adopt(*target, function, problem) ? function : NULL;
}
