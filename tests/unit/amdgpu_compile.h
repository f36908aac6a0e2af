/* Compiles IR for an AMD GPU, for the tests of code objects and of the emulator. */
#pragma once

#include "worker/target/amdgpu/emulator/emulator.h"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

/* LLVM 19 does not know gfx950. */
static const char *const emulated_gpus[] = {"gfx942", "gfx90a", "gfx1100", ASSAY_LLVM >= 20 ? "gfx950" : NULL,
                                            NULL};

/* The relocatable object, owned by the arena. */
static inline const uint8_t *compile_for_gpu(struct arena *arena, const char *gfx, const char *ir,
                                             size_t *length) {
    static const char triple[] = "amdgcn-amd-amdhsa";
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    LLVMTargetRef target = NULL;
    char *error = NULL;
    g_assert_false(LLVMGetTargetFromTriple(triple, &target, &error));
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, triple, gfx, "", LLVMCodeGenLevelDefault,
                                                           LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef data = LLVMCreateTargetDataLayout(machine);
    char *layout = LLVMCopyStringRepOfTargetData(data);
    const char *text =
        arena_printf(arena, "target datalayout = \"%s\"\ntarget triple = \"%s\"\n%s", layout, triple, ir);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = NULL;
    LLVMMemoryBufferRef object = NULL;
    if (LLVMParseIRInContext(context, LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "test"),
                             &module, &error) ||
        LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &error, &object))
        g_error("%s", error);
    *length = LLVMGetBufferSize(object);
    const uint8_t *bytes = arena_copy(arena, LLVMGetBufferStart(object), *length);
    LLVMDisposeMemoryBuffer(object);
    LLVMContextDispose(context);
    LLVMDisposeMessage(layout);
    LLVMDisposeTargetData(data);
    LLVMDisposeTargetMachine(machine);
    return bytes;
}

static inline struct code_object *load_for_gpu(struct arena *arena, const char *gfx, const char *ir) {
    struct problem problem;
    size_t length = 0;
    const void *bytes = compile_for_gpu(arena, gfx, ir, &length);
    bytes = code_object_link(arena, bytes, length, &length, &problem);
    struct code_object *object = bytes ? code_object_load(arena, bytes, length, &problem) : NULL;
    if (!object)
        g_error("%s", problem.message);
    return object;
}

static inline void assert_mentions(const char *message, const char *part) {
    if (!strstr(message, part))
        g_error("\"%s\" does not mention \"%s\"", message, part);
}

/* A kernel @k(ptr addrspace(1) %data), ready to launch as one wave over one buffer. */
enum { RIG_WORDS = 1024 };

struct rig {
    struct arena *arena;
    struct code_object *object;
    struct emulator *emulator;
    struct emulator_region region;
    struct emulator_launch launch;
    struct emulator_report report;
    struct problem problem;
    uint32_t data[RIG_WORDS];
};

static inline struct rig *rig_new(const char *gfx, const char *ir) {
    struct arena *arena = arena_new();
    struct rig *rig = ARENA_NEW(arena, struct rig, 1);
    rig->arena = arena;
    rig->object = load_for_gpu(arena, gfx, ir);
    rig->emulator = emulator_new(arena, rig->object, &rig->problem);
    /* It straddles a multiple of 4 GiB, so addresses need their carries. */
    rig->region = (struct emulator_region){"`data`", 0x1ffffff80, rig->data, sizeof rig->data, 0, true};
    rig->launch = (struct emulator_launch){.kernel = code_object_kernel(rig->object, "k"),
                                           .block = {rig->object->kernels->resources.wave_size},
                                           .arguments = &rig->region.address,
                                           .argument_bytes = sizeof rig->region.address,
                                           .step_limit = 1000000};
    return rig;
}

static inline void rig_free(struct rig *rig) {
    arena_free(rig->arena);
}

static inline bool rig_try(struct rig *rig) {
    emulator_set_regions(rig->emulator, &rig->region, 1);
    return emulator_run(rig->emulator, &rig->launch, &rig->report, &rig->problem);
}

static inline void rig_expect(struct rig *rig, enum ending ending, const char *phrase) {
    if (!rig_try(rig))
        g_error("%s", rig->problem.message);
    if (rig->report.ending != ending)
        g_error("ending %d, not %d: %s", rig->report.ending, ending, rig->report.why);
    assert_mentions(rig->report.why, phrase);
}

static inline void rig_run(struct rig *rig) {
    rig_expect(rig, ENDED_NORMALLY, "");
}

/* Assembly, with `;` between instructions, that finds the lane's number in v0, three values in v1 to v3,
 * 0xaaaaaaaa in v4 and the buffer's address in s[20:21]. Each lane's v4 goes to its word of the buffer. */
static inline struct rig *rig_assemble(const char *gfx, const char *assembly, const uint32_t values[3]) {
    g_autofree char *lines = g_strdelimit(g_strdup(assembly), ";", '\n');
    g_autofree char *ir =
        g_strdup_printf("@lds = addrspace(3) global [64 x i32] poison\n"
                        "define amdgpu_kernel void @k(ptr addrspace(1) %%data) {\n"
                        "  %%id = call i32 @llvm.amdgcn.workitem.id.x()\n"
                        "  %%r = call i32 asm sideeffect \"%s\", "
                        "\"={v4},{v0},{v1},{v2},{v3},0,{s[20:21]},s,~{v5},~{v6},~{v7},"
                        "~{s22},~{s23},~{s24},~{s25},~{vcc},~{scc}%s\"(i32 %%id, i32 %u, i32 %u, i32 "
                        "%u, i32 u0xaaaaaaaa,"
                        " ptr addrspace(1) %%data, ptr addrspace(3) @lds)\n"
                        "  %%p = getelementptr i32, ptr addrspace(1) %%data, i32 %%id\n"
                        "  store i32 %%r, ptr addrspace(1) %%p\n"
                        "  ret void\n"
                        "}\n",
                        lines, strstr(assembly, "a0") ? ",~{a0}" : "", values[0], values[1], values[2]);
    return rig_new(gfx, ir);
}
