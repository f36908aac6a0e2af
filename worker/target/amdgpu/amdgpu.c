#include "worker/target/amdgpu/amdgpu.h"

#include "worker/ir.h"
#include "worker/target/amdgpu/emulator/emulator.h"
#include "worker/target/device/device.h"

static const char triple[] = "amdgcn-amd-amdhsa";

static LLVMValueRef call_by_axis(LLVMBuilderRef builder, const char *stem, unsigned axis) {
    g_autofree char *name = g_strdup_printf("llvm.amdgcn.%s.id.%c", stem, "xyz"[axis]);
    return ir_build_intrinsic(builder, name, NULL, 0, NULL, 0);
}

/* The hidden arguments start with three counts of workgroups and three sizes, as clang reads them. */
static LLVMValueRef build_index(LLVMBuilderRef builder, enum gpu_index index, unsigned axis) {
    if (index == GPU_ITEM_ID || index == GPU_GROUP_ID)
        return call_by_axis(builder, index == GPU_ITEM_ID ? "workitem" : "workgroup", axis);
    LLVMValueRef hidden = ir_build_intrinsic(builder, "llvm.amdgcn.implicitarg.ptr", NULL, 0, NULL, 0);
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(hidden));
    LLVMTypeRef word = LLVMInt32TypeInContext(context),
                field = index == GPU_GROUP_COUNT ? word : LLVMInt16TypeInContext(context);
    LLVMValueRef place = LLVMConstInt(word, index == GPU_GROUP_COUNT ? axis : 6 + axis, false);
    return LLVMBuildZExt(
        builder,
        LLVMBuildLoad2(builder, field, LLVMBuildInBoundsGEP2(builder, field, hidden, &place, 1, ""), ""),
        word, "");
}

static void build_barrier(LLVMBuilderRef builder) {
    LLVMBuildFence(builder, LLVMAtomicOrderingRelease, false, "");
    ir_build_intrinsic(builder, "llvm.amdgcn.s.barrier", NULL, 0, NULL, 0);
    LLVMBuildFence(builder, LLVMAtomicOrderingAcquire, false, "");
}

/* The back end's sin, cos and pow are the bare instructions, which are far from the C library's. */
static const struct gpu_dialect dialect = {
    LLVMAMDGPUKERNELCallConv,
    GPU_PRIVATE,
    GPU_CONSTANT,
    build_index,
    build_barrier,
    (const char *const[]){"expf", "exp2f", "exp10f", "logf", "log2f", "log10f", NULL},
    true};

/* LLVM's C API lists no models. But the back end starts its output with the model, or with gfx000. */
static bool llvm_knows(const char *model) {
    LLVMTargetRef back_end = NULL;
    LLVMMemoryBufferRef text = NULL;
    char *message = NULL;
    if (!g_regex_match_simple("^gfx[1-9][0-9a-z-]*$", model, 0, 0) ||
        LLVMGetTargetFromTriple(triple, &back_end, NULL))
        return false;
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(back_end, triple, model, "", LLVMCodeGenLevelNone,
                                                           LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("probe", context);
    LLVMSetTarget(module, triple);
    bool known = !LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, &text) &&
                 !g_strstr_len(LLVMGetBufferStart(text), (gssize)LLVMGetBufferSize(text), "gfx000");
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(text);
    LLVMContextDispose(context);
    LLVMDisposeTargetMachine(machine);
    return known;
}

static bool describe(struct target *target, const char *model, struct problem *problem) {
    if (!model)
        return problem_set(problem, VERDICT_INVALID, "the target needs a model, such as amdgpu:gfx942");
    bool emulated = emulator_supports(model);
    if (emulated ? ASSAY_LLVM < 20 && g_str_equal(model, "gfx950") : !llvm_knows(model))
        return problem_set(problem, VERDICT_UNSUPPORTED, "LLVM %d knows no AMD GPU named `%.100s`",
                           ASSAY_LLVM, model);
    target->triple = triple;
    target->cpu = model;
    target->features = "";
    target->executor = "emulator";
    target->device = &amdgpu_emulated;
    if (!emulated)
        target->cannot_run =
            arena_printf(target->job->arena, "code for %s compiles, but the emulator does not run it", model);
    if (g_str_equal(model, launcher_device(VENDOR_AMD)->model))
        device_take(target, VENDOR_AMD, &hip_device);
    return true;
}

/* The metadata has the last word on where arguments lie. It leaves out those that are empty. */
static void follow_metadata(struct gpu_plan *plan, const struct code_kernel *kernel) {
    struct gpu_argument *argument = plan->arguments;
    plan->static_shared_bytes = kernel->resources.lds_bytes;
    for (uint32_t i = 0; argument && i < kernel->explicit_count; i++) {
        const struct code_argument *listed = &kernel->arguments[i];
        if (!listed->size)
            continue;
        while (!argument->size)
            argument++;
        argument->offset = listed->offset;
        plan->argument_bytes = MAX(plan->argument_bytes, listed->offset + argument->size);
        argument++;
    }
}

static const struct code_kernel *kernel_of(const struct target *target, struct object object,
                                           struct problem *problem) {
    const struct code_object *loaded =
        code_object_load(target->job->arena, object.bytes, object.length, problem);
    const struct code_kernel *kernel = loaded ? code_object_kernel(loaded, object.plan->kernel) : NULL;
    if (loaded && !kernel)
        problem_set(problem, VERDICT_UNSUPPORTED, "the code object has no kernel @%s", object.plan->kernel);
    return kernel;
}

static bool link_object(const struct target *target, struct object *object, struct problem *problem) {
    object->bytes =
        code_object_link(target->job->arena, object->bytes, object->length, &object->length, problem);
    return object->bytes;
}

static bool complete_plan(const struct target *target, struct object object, struct problem *problem) {
    const struct code_kernel *kernel = kernel_of(target, object, problem);
    if (kernel)
        follow_metadata(object.plan, kernel);
    return kernel;
}

static void add_resources(const struct target *target, struct object object, cJSON *info) {
    struct problem problem;
    const struct code_resources *resources = &kernel_of(target, object, &problem)->resources;
    cJSON_AddNumberToObject(info, "vgprs", resources->vgprs);
    cJSON_AddNumberToObject(info, "agprs", resources->agprs);
    cJSON_AddNumberToObject(info, "sgprs", resources->sgprs);
    cJSON_AddNumberToObject(info, "lds_bytes", resources->lds_bytes);
    cJSON_AddNumberToObject(info, "scratch_bytes", resources->scratch_bytes);
    cJSON_AddNumberToObject(info, "wave_size", resources->wave_size);
}

const struct target_family amdgpu_family = {
    .prefix = "amdgpu",
    .models = (const char *const[]){"gfx90a", "gfx942", "gfx950", "gfx1100", NULL},
    .dialect = &dialect,
    .describe = describe,
    .adopt = gpu_adopt,
    .before_emission = gpu_before_emission,
    .add_entry = gpu_add_entry,
    .link = link_object,
    .complete_plan = complete_plan,
    .add_resources = add_resources,
    .load = gpu_load,
    .start = gpu_start,
    .finish = gpu_finish,
    .add_info = gpu_add_info,
    .second_way = gpu_second_way,
    .approximation = gpu_approximation,
};
