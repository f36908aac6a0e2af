#include "worker/target/listener.h"

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data) {
    struct listener *listener = data;
    if (listener->heard_error || LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError)
        return;
    listener->heard_error = true;
    char *text = g_strstrip(LLVMGetDiagInfoDescription(diagnostic));
    bool wants_file = strstr(text, "incbin file") || strstr(text, "include file");
    problem_set(listener->problem, VERDICT_UNSUPPORTED, "%s: %s",
                wants_file ? "assembly cannot read files here" : "LLVM cannot compile this", text);
    g_printerr(TARGET_ERROR_MARK "%s\n", text);
    LLVMDisposeMessage(text);
}

void listener_begin(struct listener *listener, const struct target *target, enum phase phase,
                    LLVMModuleRef module, struct problem *problem) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    *listener = (struct listener){target->job,
                                  context,
                                  LLVMContextGetDiagnosticHandler(context),
                                  LLVMContextGetDiagnosticContext(context),
                                  problem,
                                  false};
    LLVMContextSetDiagnosticHandler(context, on_diagnostic, listener);
    job_enter_phase(target->job, phase);
}

bool listener_end(const struct listener *listener) {
    LLVMContextSetDiagnosticHandler(listener->context, listener->earlier, listener->earlier_data);
    job_enter_phase(listener->job, PHASE_CHECK);
    return !listener->heard_error;
}
