#include "worker/target/amdgpu/elf_file.h"
#include "worker/target/device/device.h"

/* HIP finds only the globals that are visible, so the others can be reset only by loading them again. */
static struct gpu_module *load(const struct target *target, struct object object, struct problem *problem) {
    struct arena *arena = target->job->arena;
    struct amdgpu_elf elf;
    const struct code_object *code = code_object_load(arena, object.bytes, object.length, problem);
    if (!code || !amdgpu_elf_open(&elf, arena, object.bytes, object.length, ET_DYN, problem))
        return NULL;
    struct device_image image = {.vendor = VENDOR_AMD};
    uint64_t data_bytes = 0;
    for (const Elf64_Shdr *section = elf.sections; section < elf.sections + elf.header.e_shnum; section++) {
        if ((section->sh_type != SHT_PROGBITS && section->sh_type != SHT_NOBITS) ||
            (section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
            continue;
        data_bytes += section->sh_size;
        image.reset_by_loading |= section->sh_size && section->sh_flags & SHF_WRITE;
    }
    image.has_data = data_bytes > code->kernel_count * sizeof(struct code_descriptor);
    /* LLVM also claims one for calls that it cannot see through, but a real one has a first frame. */
    for (const struct code_kernel *kernel = code->kernels; kernel < code->kernels + code->kernel_count;
         kernel++)
        image.dynamic_stack |= kernel->resources.dynamic_stack && kernel->resources.scratch_bytes;
    return device_load(target, object, image, problem);
}

const struct gpu_device hip_device = DEVICE_WITH_LOAD(load);
