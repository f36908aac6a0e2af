#include "worker/target/amdgpu/elf_file.h"

#include <string.h>

bool amdgpu_elf_malformed(struct problem *problem, const char *part) {
    return problem_set(problem, VERDICT_ERROR, "the AMD GPU code object is malformed: bad %s", part);
}

/* An aligned copy of part of the file, or NULL if it is not all there. */
static const void *copy_of(const struct amdgpu_elf *elf, struct arena *arena, uint64_t offset,
                           uint64_t size) {
    if (!span_fits(offset, size, elf->length))
        return NULL;
    return memcpy(arena_alloc(arena, size + 1, 1), elf->bytes + offset, size);
}

const Elf64_Rela *amdgpu_elf_relocations(const struct amdgpu_elf *elf, struct arena *arena,
                                         const Elf64_Shdr *section, size_t *count) {
    *count = section->sh_size / sizeof(Elf64_Rela);
    return copy_of(elf, arena, section->sh_offset, section->sh_size);
}

static bool read_symbols(struct amdgpu_elf *elf, struct arena *arena, const Elf64_Shdr *table) {
    if (table->sh_link >= elf->header.e_shnum)
        return false;
    const Elf64_Shdr *strings = &elf->sections[table->sh_link];
    /* The copy ends with a zero, whatever the file does. */
    elf->names = copy_of(elf, arena, strings->sh_offset, strings->sh_size);
    elf->symbols = copy_of(elf, arena, table->sh_offset, table->sh_size);
    elf->symbol_count = table->sh_size / sizeof(Elf64_Sym);
    for (size_t i = 0; i < elf->symbol_count; i++)
        if (elf->symbols[i].st_name > strings->sh_size)
            return false;
    return elf->names != NULL;
}

bool amdgpu_elf_open(struct amdgpu_elf *elf, struct arena *arena, const void *bytes, size_t length,
                     unsigned type, struct problem *problem) {
    *elf = (struct amdgpu_elf){.bytes = bytes, .length = length};
    const Elf64_Ehdr *header = &elf->header;
    if (length >= sizeof *header)
        memcpy(&elf->header, bytes, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_AMDGPU || header->e_type != type)
        return amdgpu_elf_malformed(problem, "ELF header");
    elf->sections = copy_of(elf, arena, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    elf->segments = copy_of(elf, arena, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    if (!elf->sections || !elf->segments)
        return amdgpu_elf_malformed(problem, "table of sections or segments");

    const Elf64_Shdr *table = NULL;
    for (size_t i = 0; i < header->e_shnum; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (section->sh_type != SHT_NOBITS && !span_fits(section->sh_offset, section->sh_size, length))
            return amdgpu_elf_malformed(problem, "section");
        if (section->sh_type == SHT_SYMTAB || (section->sh_type == SHT_DYNSYM && !table))
            table = section;
    }
    return (table && read_symbols(elf, arena, table)) || amdgpu_elf_malformed(problem, "symbol table");
}
