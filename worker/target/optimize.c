/* Running a request's `passes`. */
#include "worker/ir.h"
#include "worker/target/listener.h"

#include <llvm-c/Transforms/PassBuilder.h>

/* Named in a pipeline, instcombine aborts when a second round would have found more to do. That is a
 * check for LLVM's own tests and no fault in the code, so it is off unless the pipeline asks for it. */
static char *without_fixpoint_check(const char *passes) {
    static const char pass[] = "instcombine", check_off[] = "<no-verify-fixpoint";
    GString *text = g_string_new(NULL);
    while (*passes) {
        size_t length = MAX(strcspn(passes, ",()<> "), 1);
        bool found = length == strlen(pass) && g_str_has_prefix(passes, pass);
        g_string_append_len(text, passes, (gssize)length);
        passes += length;
        if (found) {
            g_string_append_printf(text, "%s%c", check_off, *passes == '<' ? ';' : '>');
            passes += *passes == '<';
        }
    }
    return g_string_free(text, FALSE);
}

char *target_pipeline(const char *passes) {
    /* These two crash unless the summary is there already, as it always is in a back end. */
    bool needs_summary = strstr(passes, "codegenprepare") || strstr(passes, "select-optimize");
    g_autofree char *asked = without_fixpoint_check(passes);
    return g_strconcat(needs_summary ? "require<profile-summary>," : "", asked, NULL);
}

static bool run_passes(const struct target *target, LLVMModuleRef module, const char *passes,
                       struct problem *problem) {
    g_autofree char *pipeline = target_pipeline(passes);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, true);
    LLVMPassBuilderOptionsSetSLPVectorization(options, true);
    LLVMErrorRef error = LLVMRunPasses(module, pipeline, target->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *text = LLVMGetErrorMessage(error);
    problem_set(problem, VERDICT_INVALID,
                "/passes: %s; a pipeline looks like \"default<O2>\" or \"sroa,gvn\"", text);
    LLVMDisposeErrorMessage(text);
    return false;
}

bool target_optimize(const struct target *target, LLVMModuleRef module, const char *passes,
                     struct problem *problem) {
    if (!*passes)
        return true;
    struct listener listener;
    listener_begin(&listener, target, PHASE_OPTIMIZE, module, problem);
    bool optimized = run_passes(target, module, passes, problem) && !listener.heard_error &&
                     ir_verify(module, VERDICT_FAIL, "the passes left ill-formed IR", problem);
    return listener_end(&listener) && optimized;
}

LLVMValueRef target_optimize_copy(const struct target *target, LLVMValueRef function, const char *passes,
                                  struct problem *problem) {
    LLVMModuleRef module = arena_adopt(target->job->arena, ir_copy_module(LLVMGetGlobalParent(function)),
                                       (GDestroyNotify)LLVMDisposeModule);
    target_isolate(LLVMGetNamedFunction(module, ir_name(function)));
    if (!target_optimize(target, module, passes, problem))
        return NULL;
    LLVMValueRef optimized = LLVMGetNamedFunction(module, ir_name(function));
    if (optimized && !LLVMIsDeclaration(optimized) &&
        LLVMGlobalGetValueType(optimized) == LLVMGlobalGetValueType(function))
        return optimized;
    problem_set(problem, VERDICT_INVALID, "/passes: they removed or renamed @%s, or changed its type",
                ir_name(function));
    return NULL;
}
