#include "worker/target/nvptx/nvptx.h"

#include "worker/ir.h"
#include "worker/target/nvptx/ptx.h"

#include <string.h>

/* LLVM's C API lists no models, and for an unknown one the back end only warns. */
static const char *const models[] = {
    "sm_50",   "sm_52",   "sm_53",   "sm_60",   "sm_61",   "sm_62",   "sm_70",   "sm_72",
    "sm_75",   "sm_80",   "sm_86",   "sm_87",   "sm_89",   "sm_90",   "sm_90a",
#if ASSAY_LLVM >= 22
    "sm_88",   "sm_100",  "sm_100a", "sm_100f", "sm_103",  "sm_103a", "sm_103f", "sm_110",
    "sm_110a", "sm_110f", "sm_120",  "sm_120a", "sm_120f", "sm_121",  "sm_121a", "sm_121f",
#endif
    NULL};

static LLVMValueRef build_index(LLVMBuilderRef builder, enum gpu_index index, unsigned axis) {
    static const char *const registers[] = {[GPU_ITEM_ID] = "tid",
                                            [GPU_GROUP_ID] = "ctaid",
                                            [GPU_GROUP_SIZE] = "ntid",
                                            [GPU_GROUP_COUNT] = "nctaid"};
    g_autofree char *name = g_strdup_printf("llvm.nvvm.read.ptx.sreg.%s.%c", registers[index], "xyz"[axis]);
    return ir_build_intrinsic(builder, name, NULL, 0, NULL, 0);
}

static void build_barrier(LLVMBuilderRef builder) {
#if ASSAY_LLVM >= 22
    LLVMContextRef context =
        LLVMGetTypeContext(LLVMTypeOf(LLVMBasicBlockAsValue(LLVMGetInsertBlock(builder))));
    LLVMValueRef first = LLVMConstNull(LLVMInt32TypeInContext(context));
    ir_build_intrinsic(builder, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, 0, &first, 1);
#else
    ir_build_intrinsic(builder, "llvm.nvvm.barrier0", NULL, 0, NULL, 0);
#endif
}

static const struct gpu_dialect dialect = {.kernel_convention = LLVMPTXKernelCallConv,
                                           .alloca_space = GPU_FLAT,
                                           .build_index = build_index,
                                           .build_barrier = build_barrier,
                                           .accurate_functions = (const char *const[]){NULL}};

static uint64_t number_of(const char *model) {
    return g_ascii_strtoull(model + strlen("sm_"), NULL, 10);
}

/* The suffix 'a' ties code to one model, and 'f' to the later ones of its major version. */
/* Whether a device, such as "sm_90", runs PTX for a model. */
static bool runs_on(const char *model, const char *device) {
    uint64_t needed = number_of(model), offered = number_of(device);
    if (g_str_has_suffix(model, "a"))
        return needed == offered;
    return needed <= offered && (!g_str_has_suffix(model, "f") || needed / 10 == offered / 10);
}

static struct gpu_module *load(const struct target *target, struct object object, struct problem *problem) {
    return device_load(target, object, ptx_survey(target->job->arena, object), problem);
}

static const struct gpu_device cuda_device = DEVICE_WITH_LOAD(load);

static bool describe(struct target *target, const char *model, struct problem *problem) {
    if (!model)
        return problem_set(problem, VERDICT_INVALID, "the target needs a model, such as nvptx:sm_90");
    if (!g_strv_contains(models, model))
        return problem_set(problem, VERDICT_UNSUPPORTED,
                           "with LLVM %d, Assay knows no NVIDIA GPU named `%.100s`", ASSAY_LLVM, model);
    const struct device_facts *device = launcher_device(VENDOR_NVIDIA);
    target->triple = "nvptx64-nvidia-cuda";
    target->cpu = model;
    /* By default a model gets its oldest PTX, which lacks shuffles, dynamic allocas and wide parameters. */
    target->features = number_of(model) <= 90 && number_of(model) != 88 ? "+ptx83" : "";
    target->executor = "device";
    if (*device->model && runs_on(model, device->model))
        device_take(target, VENDOR_NVIDIA, &cuda_device);
    else
        target->cannot_run = arena_printf(target->job->arena, "code for %s compiles, but %s%s", model,
                                          *device->model  ? "does not run on this host's "
                                          : *device->name ? "no NVIDIA GPU can be used here: "
                                                          : "this host has no NVIDIA GPU",
                                          *device->model ? device->model : device->name);
    return true;
}

static void before_emission(const struct target *target, LLVMModuleRef module) {
    gpu_before_emission(target, module);
    ptx_prepare(module);
}

static bool has_odd_lanes(LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
        LLVMTypeRef lane = LLVMGetElementType(type);
        unsigned bits = LLVMGetTypeKind(lane) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(lane) : 8;
        return bits < 8 || bits & (bits - 1);
    }
    unsigned count = LLVMGetNumContainedTypes(type);
    g_autofree LLVMTypeRef *parts = g_new(LLVMTypeRef, count + 1);
    LLVMGetSubtypes(type, parts);
    for (unsigned i = 0; i < count; i++)
        if (has_odd_lanes(parts[i]))
            return true;
    return false;
}

/* The back end makes room for a vector of odd lanes as if they were packed, and then passes them apart.
 * That would spoil Assay's own call, whatever the function computes. */
static bool add_entry(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                      struct object *object, struct problem *problem) {
    if (!gpu_add_entry(target, kernel, signature, object, problem))
        return false;
    if (target_is_gpu_kernel(kernel) || !has_odd_lanes(LLVMGlobalGetValueType(kernel)))
        return true;
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    LLVMValueRef call = NULL;
    FOR_EACH_BLOCK (block, LLVMGetNamedFunction(module, GPU_ENTRY))
        FOR_EACH_INSTRUCTION (instruction, block)
            if (LLVMIsACallInst(instruction) && LLVMGetCalledValue(instruction) == kernel)
                call = instruction;
    LLVMSetLinkage(kernel, LLVMInternalLinkage);
    gpu_inline_call(call, module);
    target_isolate(LLVMGetNamedFunction(module, GPU_ENTRY));
    return true;
}

static bool check_symbols(const struct target *target, struct object *object, struct problem *problem) {
    (void)target;
    return ptx_stands_alone(*object, problem);
}

const struct target_family nvptx_family = {
    .prefix = "nvptx",
    .models = models,
    .dialect = &dialect,
    .object_is_text = true,
    .describe = describe,
    .adopt = gpu_adopt,
    .before_emission = before_emission,
    .add_entry = add_entry,
    .link = check_symbols,
    .load = gpu_load,
    .start = gpu_start,
    .finish = gpu_finish,
    .add_info = gpu_add_info,
    .approximation = gpu_approximation,
};
