/* Running LLVM's optimiser and back ends. */
#include "worker/ir.h"
#include "worker/target/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* LLVM reports some errors only to the context's handler, and then claims success. */
struct listener {
    const struct job *job;
    LLVMContextRef context;
    LLVMDiagnosticHandler earlier;
    void *earlier_data;
    struct problem *problem;
    bool heard_error;
};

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

static void begin(struct listener *listener, const struct target *target, enum phase phase,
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

static bool end(const struct listener *listener) {
    LLVMContextSetDiagnosticHandler(listener->context, listener->earlier, listener->earlier_data);
    job_enter_phase(listener->job, PHASE_CHECK);
    return !listener->heard_error;
}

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
    problem_set(problem, VERDICT_INVALID, "/passes: %s", text);
    LLVMDisposeErrorMessage(text);
    return false;
}

static bool verify(LLVMModuleRef module, enum verdict verdict, const char *complaint,
                   struct problem *problem) {
    char *text = NULL;
    bool sound = !LLVMVerifyModule(module, LLVMReturnStatusAction, &text) ||
                 problem_set(problem, verdict, "%s: %s", complaint, g_strstrip(text));
    LLVMDisposeMessage(text);
    return sound;
}

bool target_optimize(const struct target *target, LLVMModuleRef module, const char *passes,
                     struct problem *problem) {
    if (!*passes)
        return true;
    struct listener listener;
    begin(&listener, target, PHASE_OPTIMIZE, module, problem);
    bool optimized = run_passes(target, module, passes, problem) && !listener.heard_error &&
                     verify(module, VERDICT_FAIL, "the passes left ill-formed IR", problem);
    return end(&listener) && optimized;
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

/* A declaration becomes zeros, as many as any input has. */
static LLVMValueRef define_global(LLVMModuleRef module, LLVMValueRef declared, const struct buffer *buffer) {
    LLVMTypeRef type =
        LLVMArrayType2(LLVMInt8TypeInContext(LLVMGetModuleContext(module)), buffer->most_bytes);
    LLVMValueRef global =
        LLVMAddGlobalInAddressSpace(module, type, "", LLVMGetPointerAddressSpace(LLVMTypeOf(declared)));
    LLVMTypeRef declared_type = LLVMGlobalGetValueType(declared);
    unsigned align = MAX(LLVMGetAlignment(declared), buffer->align);
    if (LLVMTypeIsSized(declared_type))
        align = MAX(align, LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(module), declared_type));
    LLVMSetAlignment(global, align);
    LLVMSetInitializer(global, LLVMConstNull(type));
    LLVMSetThreadLocal(global, LLVMIsThreadLocal(declared));
    LLVMReplaceAllUsesWith(declared, global);
    LLVMDeleteGlobal(declared);
    LLVMSetValueName2(global, buffer->symbol, strlen(buffer->symbol));
    return global;
}

/* Makes each global that is a buffer defined, writable and visible in the object's symbols. */
static void expose_globals(LLVMModuleRef module, const struct signature *signature) {
    for (int b = 0; b < signature->buffer_count; b++) {
        const struct buffer *buffer = &signature->buffers[b];
        LLVMValueRef global = buffer->symbol ? LLVMGetNamedGlobal(module, buffer->symbol) : NULL;
        if (!global)
            continue;
        if (LLVMIsDeclaration(global))
            global = define_global(module, global, buffer);
        LLVMSetLinkage(global, LLVMExternalLinkage);
        LLVMSetGlobalConstant(global, false);
        LLVMSetExternallyInitialized(global, true);
        LLVMSetUnnamedAddress(global, LLVMNoUnnamedAddr);
        LLVMSetSection(global, "");
    }
}

/* What is declared never to return, such as a failed assertion or a panic, traps as it does in the oracle. */
static void define_traps(LLVMModuleRef module) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    FOR_EACH_FUNCTION (function, module) {
        if (!ir_lacks_body(function) || !ir_attribute(function, LLVMAttributeFunctionIndex, "noreturn"))
            continue;
        LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
        ir_build_intrinsic(builder, "llvm.trap", NULL, 0, NULL, 0);
        LLVMBuildUnreachable(builder);
        LLVMSetLinkage(function, LLVMInternalLinkage);
        LLVMSetDLLStorageClass(function, LLVMDefaultStorageClass);
    }
    LLVMDisposeBuilder(builder);
}

static bool generate(const struct target *target, LLVMModuleRef module, LLVMCodeGenFileType type,
                     struct object *object, struct problem *problem) {
    struct listener listener;
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL;
    begin(&listener, target, PHASE_EMIT, module, problem);
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(target->machine, module, type, &message, &buffer);
    if (failed)
        problem_set(problem, VERDICT_UNSUPPORTED, "LLVM cannot compile this: %s", message);
    LLVMDisposeMessage(message);
    if (buffer) {
        arena_adopt(target->job->arena, buffer, (GDestroyNotify)LLVMDisposeMemoryBuffer);
        object->bytes = LLVMGetBufferStart(buffer);
        object->length = LLVMGetBufferSize(buffer);
    }
    return end(&listener) && !failed;
}

LLVMModuleRef target_module_to_emit(const struct target *target, LLVMValueRef kernel,
                                    const struct signature *signature, struct object *object,
                                    struct problem *problem) {
    LLVMModuleRef module = ir_copy_module(LLVMGetGlobalParent(kernel));
    kernel = LLVMGetNamedFunction(module, ir_name(kernel));
    LLVMSetLinkage(kernel, LLVMExternalLinkage);
    if (signature)
        expose_globals(module, signature);
    target_isolate(kernel);
    define_traps(module);
    if (target->family->before_emission)
        target->family->before_emission(target, module);
    if (!signature || (target->family->add_entry(target, kernel, signature, object, problem) &&
                       verify(module, VERDICT_UNSUPPORTED, "this kernel cannot be called", problem)))
        return module;
    LLVMDisposeModule(module);
    return NULL;
}

/* Without a signature: assembly, and no entry point. */
static bool emit(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                 struct object *object, struct problem *problem) {
    *object = (struct object){0};
    LLVMModuleRef module = target_module_to_emit(target, kernel, signature, object, problem);
    bool emitted =
        module && generate(target, module,
                           signature && !target->family->object_is_text ? LLVMObjectFile : LLVMAssemblyFile,
                           object, problem);
    LLVMDisposeModule(module);
    return emitted;
}

static bool complete_plan(const struct target *target, struct object object, struct problem *problem) {
    return !target->family->complete_plan || target->family->complete_plan(target, object, problem);
}

bool target_emit_assembly(const struct target *target, LLVMValueRef kernel, struct object *text,
                          struct problem *problem) {
    return emit(target, kernel, NULL, text, problem);
}

bool target_emit_object(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                        struct object *object, struct problem *problem) {
    return emit(target, kernel, signature, object, problem) &&
           (!target->family->link || target->family->link(target, object, problem)) &&
           complete_plan(target, *object, problem);
}

bool target_reuse_object(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                         struct object *object, struct problem *problem) {
    LLVMModuleRef module = target_module_to_emit(target, kernel, signature, object, problem);
    bool planned = module && complete_plan(target, *object, problem);
    LLVMDisposeModule(module);
    return planned;
}
