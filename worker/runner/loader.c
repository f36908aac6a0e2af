/* Loads an x86-64 ELF relocatable object. Module assembly can put nearly anything in one, so every
 * index and offset is checked. */
#include "worker/runner/runner.h"

#include <elf.h>
#include <string.h>

enum segment { SEGMENT_CODE, SEGMENT_CONSTANT, SEGMENT_WRITABLE, SEGMENT_COUNT, SEGMENT_NONE };

enum { MOST_IMAGE_BYTES = 1 << 30, IMAGE_GUARD_BYTES = 1 << 20 };

/* One for each symbol, at the start of the code: its entry in the global offset table, and a jump
 * through that entry, which puts a library function within reach of a 32-bit displacement. */
struct link {
    uint8_t jump[8];
    uint64_t address;
};

struct loader {
    const uint8_t *file;
    size_t file_bytes;
    const Elf64_Shdr *sections, *section_names, *symbol_names;
    size_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    uint8_t **addresses; /* of each section; NULL for one that is not loaded */
    struct span segments[SEGMENT_COUNT];
    struct link *links;
    struct runner_reply *reply;
};

static bool malformed(const struct loader *loader, const char *what) {
    return refuse(loader->reply, REFUSED_UNSUPPORTED, "the object file cannot be loaded: %s", what);
}

static const char *string_at(const struct loader *loader, const Elf64_Shdr *table, uint64_t offset) {
    if (table->sh_type != SHT_STRTAB || offset >= table->sh_size)
        return "";
    const char *text = (const char *)loader->file + table->sh_offset + offset;
    return memchr(text, 0, table->sh_size - offset) ? text : "";
}

static bool read_sections(struct loader *loader) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)loader->file;
    if (loader->file_bytes < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_type != ET_REL || header->e_machine != EM_X86_64)
        return malformed(loader, "it is not relocatable x86-64 ELF");
    if (header->e_shoff % 8 || header->e_shstrndx >= header->e_shnum ||
        !span_fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), loader->file_bytes))
        return malformed(loader, "its section table is damaged or too long");
    loader->sections = (const Elf64_Shdr *)(loader->file + header->e_shoff);
    loader->section_count = header->e_shnum;
    loader->section_names = &loader->sections[header->e_shstrndx];
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *section = &loader->sections[i];
        bool is_table = section->sh_type == SHT_SYMTAB || section->sh_type == SHT_RELA;
        if (section->sh_type != SHT_NOBITS &&
            !span_fits(section->sh_offset, section->sh_size, loader->file_bytes))
            return malformed(loader, "a section lies outside the file");
        if (is_table && (section->sh_offset % 8 || section->sh_link >= loader->section_count))
            return malformed(loader, "a table is damaged");
        if (section->sh_type == SHT_SYMTAB) {
            loader->symbols = (const Elf64_Sym *)(loader->file + section->sh_offset);
            loader->symbol_count = section->sh_size / sizeof(Elf64_Sym);
            loader->symbol_names = &loader->sections[section->sh_link];
        }
    }
    return loader->symbols || malformed(loader, "it has no symbols");
}

static enum segment segment_of(const struct loader *loader, const Elf64_Shdr *section) {
    static const char relocated_constants[] = ".data.rel.ro";
    const char *name = string_at(loader, loader->section_names, section->sh_name);
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_X86_64_UNWIND)
        return SEGMENT_NONE;
    if (section->sh_flags & SHF_EXECINSTR)
        return SEGMENT_CODE;
    if (!(section->sh_flags & SHF_WRITE) || !strncmp(name, relocated_constants, strlen(relocated_constants)))
        return SEGMENT_CONSTANT;
    return SEGMENT_WRITABLE;
}

/* Lays the sections out from `base`, and returns where they end; 0 if they are too big. */
static uintptr_t lay_out(struct loader *loader, uintptr_t base, uint64_t *strictest) {
    uintptr_t end = base;
    for (enum segment segment = 0; segment < SEGMENT_COUNT; segment++) {
        uintptr_t start = rounded_up(end, PAGE_BYTES);
        end = start + (segment == SEGMENT_CODE ? loader->symbol_count * sizeof(struct link) : 0);
        for (size_t i = 0; i < loader->section_count; i++) {
            const Elf64_Shdr *section = &loader->sections[i];
            uint64_t align = section->sh_addralign ? section->sh_addralign : 1;
            if (segment_of(loader, section) != segment)
                continue;
            if (align > MOST_IMAGE_BYTES || (align & (align - 1)) || section->sh_size > MOST_IMAGE_BYTES)
                return 0;
            *strictest = align > *strictest ? align : *strictest;
            loader->addresses[i] = (uint8_t *)rounded_up(end, align);
            end = rounded_up(end, align) + section->sh_size;
        }
        loader->segments[segment] = (struct span){(uint8_t *)start, end - start};
    }
    return end - base <= MOST_IMAGE_BYTES ? end : 0;
}

static bool place_sections(struct loader *loader) {
    if (!(loader->addresses = pages_new(loader->section_count * sizeof *loader->addresses, 0)))
        return refuse_for_memory(loader->reply);
    uint64_t align = PAGE_BYTES;
    size_t size = lay_out(loader, 0, &align);
    if (!size)
        return refuse(loader->reply, REFUSED_ERROR, "code and globals take over 1 GiB (limit global_bytes)");
    uint8_t *pages = pages_new(size + align - PAGE_BYTES, IMAGE_GUARD_BYTES);
    if (!pages)
        return refuse_for_memory(loader->reply);
    lay_out(loader, rounded_up((uintptr_t)pages, align), &align);
    loader->links = (struct link *)loader->segments[SEGMENT_CODE].start;
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *section = &loader->sections[i];
        if (loader->addresses[i] && section->sh_type != SHT_NOBITS)
            memcpy(loader->addresses[i], loader->file + section->sh_offset, section->sh_size);
    }
    return true;
}

/* Empty unless the symbol lies wholly in a loaded section. */
static struct span defined_span(const struct loader *loader, const Elf64_Sym *symbol) {
    size_t index = symbol->st_shndx;
    if (index >= loader->section_count || !loader->addresses[index] ||
        !span_fits(symbol->st_value, symbol->st_size, loader->sections[index].sh_size))
        return (struct span){0};
    return (struct span){loader->addresses[index] + symbol->st_value, symbol->st_size};
}

static struct span find_defined(const struct loader *loader, const char *name) {
    for (size_t i = 0; i < loader->symbol_count; i++)
        if (!strcmp(string_at(loader, loader->symbol_names, loader->symbols[i].st_name), name))
            return defined_span(loader, &loader->symbols[i]);
    return (struct span){0};
}

/* Fills the symbol's link, and gives an address for it that is near the code. */
static bool resolve(const struct loader *loader, size_t index, uint64_t *near) {
    static const uint8_t jump_through_address[8] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};
    const Elf64_Sym *symbol = &loader->symbols[index];
    const char *name = string_at(loader, loader->symbol_names, symbol->st_name);
    struct link *link = &loader->links[index];
    if (symbol->st_shndx != SHN_UNDEF) {
        int type = ELF64_ST_TYPE(symbol->st_info);
        *near = link->address = (uintptr_t)defined_span(loader, symbol).start;
        return (*near && type != STT_GNU_IFUNC && type != STT_TLS) ||
               refuse(loader->reply, REFUSED_UNSUPPORTED, "the runner cannot load a symbol such as @%s",
                      name);
    }
    if (!strcmp(name, "_GLOBAL_OFFSET_TABLE_")) {
        *near = link->address = (uintptr_t)loader->links;
        return true;
    }
    *near = (uintptr_t)memcpy(link->jump, jump_through_address, sizeof link->jump);
    if (!link->address)
        link->address = (uintptr_t)symbol_find(name);
    return link->address || ELF64_ST_BIND(symbol->st_info) == STB_WEAK ||
           refuse(loader->reply, REFUSED_UNSUPPORTED,
                  "the machine code uses @%s, which neither the module nor the runner defines", name);
}

/* A relocation stores (what + addend - from). */
enum term { ZERO, SYMBOL, NEAR_SYMBOL, TABLE, TABLE_ENTRY, PLACE, TERM_COUNT };

static const struct relocation_rule {
    const char *name;
    uint8_t bytes; /* 0: not supported */
    enum term what, from;
} relocation_rules[R_X86_64_NUM] = {
#define RULE(type, ...) [R_X86_64_##type] = {"R_X86_64_" #type, __VA_ARGS__}
    RULE(64, 8, SYMBOL, ZERO),
    RULE(PC32, 4, NEAR_SYMBOL, PLACE),
    RULE(PLT32, 4, NEAR_SYMBOL, PLACE),
    RULE(PC64, 8, SYMBOL, PLACE),
    RULE(GOTPCREL, 4, TABLE_ENTRY, PLACE),
    RULE(GOTPCRELX, 4, TABLE_ENTRY, PLACE),
    RULE(REX_GOTPCRELX, 4, TABLE_ENTRY, PLACE),
    RULE(GOTPC32, 4, TABLE, PLACE),
    RULE(GOTPC64, 8, TABLE, PLACE),
    RULE(GOTOFF64, 8, SYMBOL, TABLE),
    RULE(GOT64, 8, TABLE_ENTRY, TABLE),
    RULE(32, 0, ZERO, ZERO),
    RULE(32S, 0, ZERO, ZERO),
    RULE(16, 0, ZERO, ZERO),
    RULE(8, 0, ZERO, ZERO),
    RULE(TLSGD, 0, ZERO, ZERO),
    RULE(TLSLD, 0, ZERO, ZERO),
    RULE(GOTTPOFF, 0, ZERO, ZERO),
    RULE(TPOFF32, 0, ZERO, ZERO),
};

static bool relocate(const struct loader *loader, size_t section, const Elf64_Rela *relocation) {
    size_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
    struct relocation_rule rule = type < R_X86_64_NUM ? relocation_rules[type] : (struct relocation_rule){0};
    if (!rule.bytes)
        return refuse(loader->reply, REFUSED_UNSUPPORTED, "the runner lacks x86-64 relocation %zu (%s)", type,
                      rule.name ? rule.name : "a rare one");
    if (index >= loader->symbol_count ||
        !span_fits(relocation->r_offset, rule.bytes, loader->sections[section].sh_size))
        return malformed(loader, "a relocation is damaged");
    uint8_t *place = loader->addresses[section] + relocation->r_offset;
    uint64_t terms[TERM_COUNT] = {[TABLE] = (uintptr_t)loader->links,
                                  [TABLE_ENTRY] = (uintptr_t)&loader->links[index].address,
                                  [PLACE] = (uintptr_t)place};
    if (!resolve(loader, index, &terms[NEAR_SYMBOL]))
        return false;
    terms[SYMBOL] = loader->links[index].address;
    int64_t value = (int64_t)(terms[rule.what] + (uint64_t)relocation->r_addend - terms[rule.from]);
    if (rule.bytes == 4 && value != (int32_t)value)
        return malformed(loader, "a relocation is out of range");
    memcpy(place, &value, rule.bytes);
    return true;
}

static bool relocate_all(const struct loader *loader) {
    for (size_t i = 0; i < loader->section_count; i++) {
        const Elf64_Shdr *table = &loader->sections[i];
        if (table->sh_type != SHT_RELA || table->sh_info >= loader->section_count ||
            !loader->addresses[table->sh_info])
            continue;
        const Elf64_Rela *relocations = (const Elf64_Rela *)(loader->file + table->sh_offset);
        for (size_t r = 0; r < table->sh_size / sizeof *relocations; r++)
            if (!relocate(loader, table->sh_info, &relocations[r]))
                return false;
    }
    return true;
}

static bool protect(const struct loader *loader, enum segment segment, int access) {
    return !mprotect(loader->segments[segment].start, loader->segments[segment].size, access) ||
           refuse_for_memory(loader->reply);
}

static bool find_slots(const struct loader *loader, const uint8_t *shared, const struct load_order *order,
                       struct code *code) {
    const struct runner_buffer *buffers = (const struct runner_buffer *)(shared + order->buffers);
    for (uint32_t b = 0; b < order->buffer_count; b++) {
        struct slot *slot = &code->slots[b];
        slot->buffer = buffers[b];
        if (buffers[b].symbol)
            slot->symbol = find_defined(loader, (const char *)shared + buffers[b].symbol);
        if (slot->symbol.size && slot->symbol.start < code->writable.start)
            return malformed(loader, "a global that takes input is in a read-only section");
    }
    return true;
}

struct code *code_load(const uint8_t *shared, const struct load_order *order, struct runner_reply *reply) {
    struct loader loader = {
        .file = shared + order->object, .file_bytes = order->object_bytes, .reply = reply};
    if (!read_sections(&loader) || !place_sections(&loader) || !relocate_all(&loader) ||
        !protect(&loader, SEGMENT_CODE, PROT_READ | PROT_EXEC) ||
        !protect(&loader, SEGMENT_CONSTANT, PROT_READ))
        return NULL;
    struct span writable = loader.segments[SEGMENT_WRITABLE];
    size_t head_bytes = sizeof(struct code) + order->buffer_count * sizeof(struct slot);
    struct code *code = pages_new(head_bytes + writable.size, PAGE_BYTES);
    if (!code) {
        refuse_for_memory(reply);
        return NULL;
    }
    *code = (struct code){.entry = (entry_function *)find_defined(&loader, RUNNER_ENTRY).start,
                          .writable = writable,
                          .initial = (uint8_t *)code + head_bytes,
                          .slots = (struct slot *)(code + 1),
                          .slot_count = order->buffer_count};
    if (writable.start)
        memcpy(code->initial, writable.start, writable.size);
    if (!code->entry) {
        malformed(&loader, "it has no entry point");
        return NULL;
    }
    return find_slots(&loader, shared, order, code) ? code : NULL;
}
