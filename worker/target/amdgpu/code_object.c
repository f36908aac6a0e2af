/* Loads a linked code object into an image. */
#include "worker/target/amdgpu/elf_file.h"

#include <string.h>

enum { METADATA_NOTE = 32 };

struct loader {
    struct arena *arena;
    struct problem *problem;
    struct amdgpu_elf elf;
    struct code_object *object;
    uint64_t size;
};

static bool load_segments(struct loader *loader) {
    struct code_object *object = loader->object;
    const Elf64_Phdr *loaded[CODE_OBJECT_MOST_SEGMENTS];
    uint32_t count = 0;
    for (size_t i = 0; i < loader->elf.header.e_phnum; i++) {
        const Elf64_Phdr *segment = &loader->elf.segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (count == CODE_OBJECT_MOST_SEGMENTS || segment->p_vaddr < loader->size ||
            segment->p_filesz > segment->p_memsz ||
            !span_fits(segment->p_offset, segment->p_filesz, loader->elf.length) ||
            !span_fits(segment->p_vaddr, segment->p_memsz, AMDGPU_MOST_IMAGE_BYTES))
            return amdgpu_elf_malformed(loader->problem, "segment");
        loaded[count++] = segment;
        loader->size = segment->p_vaddr + segment->p_memsz;
    }
    object->image = arena_alloc(loader->arena, loader->size + 1, 1);
    object->segment_count = count;
    for (uint32_t i = 0; i < count; i++) {
        const Elf64_Phdr *from = loaded[i];
        memcpy(object->image + from->p_vaddr, loader->elf.bytes + from->p_offset, from->p_filesz);
        object->segments[i] = (struct code_segment){from->p_vaddr, from->p_memsz, from->p_flags & PF_W,
                                                    from->p_flags & PF_X, NULL};
    }
    return true;
}

static bool relocate(struct loader *loader, const Elf64_Shdr *section) {
    size_t count = 0;
    const Elf64_Rela *relocations = amdgpu_elf_relocations(&loader->elf, loader->arena, section, &count);
    for (size_t i = 0; i < count; i++) {
        unsigned type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != AMDGPU_RELATIVE64)
            return problem_set(loader->problem, VERDICT_UNSUPPORTED,
                               "the AMD GPU code object has a dynamic relocation of type %u", type);
        uint64_t value = CODE_OBJECT_ADDRESS + (uint64_t)relocations[i].r_addend;
        if (!span_fits(relocations[i].r_offset, sizeof value, loader->size))
            return amdgpu_elf_malformed(loader->problem, "relocation");
        memcpy(loader->object->image + relocations[i].r_offset, &value, sizeof value);
    }
    return true;
}

static bool list_symbols(struct loader *loader) {
    struct code_object *object = loader->object;
    object->symbols = arena_adopt(loader->arena, g_hash_table_new(g_str_hash, g_str_equal),
                                  (GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < loader->elf.symbol_count; i++) {
        const Elf64_Sym *from = &loader->elf.symbols[i];
        if (from->st_shndx == SHN_UNDEF || from->st_shndx >= SHN_LORESERVE)
            continue;
        if (!span_fits(from->st_value, from->st_size, loader->size))
            return amdgpu_elf_malformed(loader->problem, "symbol");
        struct code_symbol *symbol = ARENA_NEW(loader->arena, struct code_symbol, 1);
        *symbol = (struct code_symbol){CODE_OBJECT_ADDRESS + from->st_value, from->st_size,
                                       object->image + from->st_value};
        g_hash_table_insert(object->symbols, (char *)loader->elf.names + from->st_name, symbol);
    }
    return true;
}

static bool read_notes(struct loader *loader, const Elf64_Shdr *section) {
    static const char owner[] = "AMDGPU";
    const uint8_t *notes = loader->elf.bytes + section->sh_offset;
    Elf64_Nhdr note;
    for (uint64_t at = 0; span_fits(at, sizeof note, section->sh_size);) {
        memcpy(&note, notes + at, sizeof note);
        uint64_t name = at + sizeof note, body = name + rounded_up(note.n_namesz, 4);
        if (!span_fits(body, note.n_descsz, section->sh_size))
            return amdgpu_elf_malformed(loader->problem, "note");
        if (note.n_type == METADATA_NOTE && note.n_namesz == sizeof owner &&
            memcmp(notes + name, owner, sizeof owner) == 0)
            return amdgpu_read_metadata(loader->object, loader->arena, notes + body, note.n_descsz,
                                        loader->problem);
        at = body + rounded_up(note.n_descsz, 4);
    }
    return true;
}

struct code_object *code_object_load(struct arena *arena, const void *bytes, size_t length,
                                     struct problem *problem) {
    struct code_object *object = ARENA_NEW(arena, struct code_object, 1);
    struct loader loader = {.arena = arena, .problem = problem, .object = object};
    if (!amdgpu_elf_open(&loader.elf, arena, bytes, length, ET_DYN, problem) || !load_segments(&loader) ||
        !list_symbols(&loader))
        return NULL;
    for (size_t i = 0; i < loader.elf.header.e_shnum; i++) {
        const Elf64_Shdr *section = &loader.elf.sections[i];
        if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC && !relocate(&loader, section))
            return NULL;
        if (section->sh_type == SHT_NOTE && !read_notes(&loader, section))
            return NULL;
    }
    if (!object->gfx) {
        amdgpu_elf_malformed(problem, "metadata");
        return NULL;
    }
    for (struct code_segment *s = object->segments; s < object->segments + object->segment_count; s++)
        if (s->writable)
            s->initial = arena_copy(arena, object->image + s->offset, s->size);
    return object;
}

const struct code_kernel *code_object_kernel(const struct code_object *object, const char *name) {
    for (uint32_t i = 0; i < object->kernel_count; i++)
        if (g_str_equal(object->kernels[i].name, name))
            return &object->kernels[i];
    return NULL;
}

const struct code_symbol *code_object_symbol(const struct code_object *object, const char *name) {
    return g_hash_table_lookup(object->symbols, name);
}

void code_object_reset(const struct code_object *object) {
    for (const struct code_segment *s = object->segments; s < object->segments + object->segment_count; s++)
        if (s->writable)
            memcpy(object->image + s->offset, s->initial, s->size);
}
