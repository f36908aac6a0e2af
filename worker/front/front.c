#include "worker/front/front.h"

#include "worker/front/llvm.h"

#include <llvm-c/Core.h>
#include <string.h>

static const struct kind {
    const char *name;
    LLVMValueRef (*build)(const struct front_order *order, struct problem *problem);
} kinds[] = {
    {"llvm", front_llvm_build},
};

static LLVMValueRef build(const struct front_order *order, struct problem *problem) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!strcmp(kinds[i].name, order->spec->kind))
            return kinds[i].build(order, problem);
    problem_set(problem, VERDICT_UNSUPPORTED, "this worker does not know the %s kind `%s`", order->role,
                order->spec->kind);
    return NULL;
}

static bool build_both(const struct target *target, struct subject *subject, struct problem *problem) {
    const struct request *request = target->job->request;
    LLVMContextRef context =
        arena_adopt(target->job->arena, LLVMContextCreate(), (GDestroyNotify)LLVMContextDispose);
    struct front_order order = {target, &request->kernel, "kernel", context, NULL};
    if (!(subject->kernel = build(&order, problem)))
        return false;
    order = (struct front_order){target, request->reference, "reference", context,
                                 LLVMGetGlobalParent(subject->kernel)};
    if (!(subject->reference = request->reference ? build(&order, problem) : subject->kernel))
        return false;
    subject->separate_reference = subject->reference != subject->kernel;
    if (request->lower_subbyte)
        return problem_set(problem, VERDICT_UNSUPPORTED, "this worker does not have the lowering `subbyte`");
    return target_adopt(target, subject->kernel, problem) &&
           (!subject->separate_reference || target_adopt(target, subject->reference, problem));
}

bool front_build(const struct target *target, struct subject *subject, struct problem *problem) {
    job_enter_phase(target->job, PHASE_PARSE);
    bool built = build_both(target, subject, problem);
    job_enter_phase(target->job, PHASE_CHECK);
    return built;
}
