/* Device events also count the start and the end of a launch. An empty kernel shows how much that is. */
#include "worker/target/device/device.h"

#include <llvm-c/Core.h>

enum { SAMPLES = 9 };

static bool compile_nothing(const struct target *target, struct object *object, struct problem *problem) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMValueRef kernel = LLVMAddFunction(LLVMModuleCreateWithNameInContext("nothing", context), "nothing",
                                          LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
    LLVMSetFunctionCallConv(kernel, target->family->dialect->kernel_convention);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, kernel, ""));
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    bool compiled = target_adopt(target, kernel, problem) &&
                    target_emit_object(target, kernel, &(struct signature){0}, object, problem);
    LLVMContextDispose(context);
    return compiled;
}

/* The least of a few, since all that can disturb a launch makes it longer. */
void device_add_overhead(const struct target *target, cJSON *info) {
    struct problem problem;
    struct object object;
    struct gpu_module *module =
        compile_nothing(target, &object, &problem) ? target->device->load(target, object, &problem) : NULL;
    double least = G_MAXDOUBLE;
    for (int i = 0; i < SAMPLES; i++) {
        struct gpu_report report = {0};
        struct gpu_launch launch = {"nothing", {{1, 1, 1}, {1, 1, 1}, 0, 0}, "", .seconds = 1, .timed = true};
        if (!module || !device_launch(module, &launch, &report, &problem) || report.ending)
            return;
        least = MIN(least, report.nanoseconds);
    }
    cJSON_AddNumberToObject(info, "launch_overhead_ns", (double)(int64_t)least);
}
