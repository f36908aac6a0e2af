/* An input is a line of the disassembler's text. The emulator reads it for each GPU, and one wave runs it. */
#include "tests/fuzzers/fuzzer.h"
#include "tests/unit/amdgpu_compile.h"
#include "worker/target/amdgpu/emulator/machine.h"

/* The input takes the place of the trap. The kernel declares every register, and has some LDS and scratch. */
static struct rig *rig_with_trap(const char *gfx) {
    g_autofree char *ir = g_strdup_printf(
        "@lds = addrspace(3) global [64 x i32] poison\n"
        "define amdgpu_kernel void @k(ptr addrspace(1) %%data) \"amdgpu-flat-work-group-size\"=\"1,64\" {\n"
        "  %%scratch = alloca [64 x i32], addrspace(5)\n"
        "  call void asm sideeffect \"s_trap 2\", \"{v0},{s[0:1]},{v[2:3]},{v1},v,~{v255}%s\"(ptr "
        "addrspace(3) "
        "@lds, ptr addrspace(1) %%data, ptr addrspace(1) %%data, i32 0, ptr addrspace(5) %%scratch)\n"
        "  ret void\n"
        "}\n",
        g_str_has_prefix(gfx, "gfx9") ? ",~{a255}" : "");
    struct rig *rig = rig_new(gfx, ir);
    rig->launch.step_limit = 32;
    rig_expect(rig, ENDED_TRAP, "s_trap");
    return rig;
}

static uint32_t word_of_trap(const struct emulator *emulator) {
    uint32_t word = 0;
    while (!emulator->code[word] || !g_str_has_prefix(emulator->code[word]->text, "s_trap"))
        word++;
    return word;
}

static bool run_in_place_of_trap(struct rig *rig, char *text) {
    struct emulator *emulator = rig->emulator;
    uint32_t word = word_of_trap(emulator);
    const struct instruction *trap = emulator->code[word];
    for (uint32_t after = word + 1; after <= emulator->code_words && !emulator->code[after]; after++)
        emulator->code[after] = emulator_decode(emulator, after);

    struct emulator before = *emulator;
    emulator->arena = arena_new();
    emulator->code = arena_copy(emulator->arena, before.code, (emulator->code_words + 1) * sizeof(void *));
    struct instruction instruction = {.word = trap->word, .words = 1};
    emulator_read(emulator, &instruction, text, g_str_hash(text));
    emulator->code[word] = &instruction;
    if (!instruction.refusal)
        rig_try(rig);
    arena_free(emulator->arena);
    *emulator = before;
    return !instruction.refusal;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static struct rig *rigs[G_N_ELEMENTS(emulated_gpus)];
    bool accepted = false;
    for (size_t i = 0; emulated_gpus[i]; i++) {
        g_autofree char *text = g_strndup((const char *)bytes, length);
        rigs[i] = rigs[i] ? rigs[i] : rig_with_trap(emulated_gpus[i]);
        accepted |= run_in_place_of_trap(rigs[i], text);
    }
    accepted_inputs += accepted;
    return INPUT_KEPT;
}
