/* Reading an AMD GPU ELF file, with every offset checked. */
#pragma once

#include "common/extent.h"
#include "worker/target/amdgpu/code_object.h"

#include <elf.h>

enum { AMDGPU_MOST_IMAGE_BYTES = 1 << 30 };

enum amdgpu_relocation {
    AMDGPU_ABS32_LO = 1,
    AMDGPU_ABS32_HI = 2,
    AMDGPU_ABS64 = 3,
    AMDGPU_REL32 = 4,
    AMDGPU_REL64 = 5,
    AMDGPU_ABS32 = 6,
    AMDGPU_GOTPCREL = 7,
    AMDGPU_GOTPCREL32_LO = 8,
    AMDGPU_GOTPCREL32_HI = 9,
    AMDGPU_REL32_LO = 10,
    AMDGPU_REL32_HI = 11,
    AMDGPU_RELATIVE64 = 13,
};

/* Once it is open, every section's bytes lie in the file and every symbol has a name. */
struct amdgpu_elf {
    const uint8_t *bytes;
    size_t length;
    Elf64_Ehdr header;
    const Elf64_Shdr *sections;
    const Elf64_Phdr *segments;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
};

/* `type` is ET_REL or ET_DYN. The result points into `bytes` and the arena. */
bool amdgpu_elf_open(struct amdgpu_elf *elf, struct arena *arena, const void *bytes, size_t length,
                     unsigned type, struct problem *problem);

/* An aligned copy of a section's relocations. */
const Elf64_Rela *amdgpu_elf_relocations(const struct amdgpu_elf *elf, struct arena *arena,
                                         const Elf64_Shdr *section, size_t *count);

/* Always false. */
bool amdgpu_elf_malformed(struct problem *problem, const char *part);

/* Fills an object's gfx and kernels from the MessagePack note. Its symbols are already known. */
bool amdgpu_read_metadata(struct code_object *object, struct arena *arena, const void *bytes, size_t length,
                          struct problem *problem);
