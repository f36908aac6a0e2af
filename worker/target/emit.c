/* Making a kernel ready for a back end, and running that. */
#include "worker/ir.h"
#include "worker/target/listener.h"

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
    listener_begin(&listener, target, PHASE_EMIT, module, problem);
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(target->machine, module, type, &message, &buffer);
    if (failed)
        problem_set(problem, VERDICT_UNSUPPORTED, "LLVM cannot compile this: %s", message);
    LLVMDisposeMessage(message);
    if (buffer) {
        arena_adopt(target->job->arena, buffer, (GDestroyNotify)LLVMDisposeMemoryBuffer);
        object->bytes = LLVMGetBufferStart(buffer);
        object->length = LLVMGetBufferSize(buffer);
    }
    return listener_end(&listener) && !failed;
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
                       ir_verify(module, VERDICT_UNSUPPORTED, "this kernel cannot be called", problem)))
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
