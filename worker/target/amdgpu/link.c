/* Links one relocatable object into a shared object. A byte's offset in the file is also its address.
 * Symbols bind within the object, so the only dynamic relocation is RELATIVE64. */
#include "worker/target/amdgpu/elf_file.h"

#include <string.h>

enum part {
    NONE,
    NOTE,
    DYNSYM,
    HASH,
    DYNSTR,
    RELA,
    RODATA,
    TEXT,
    DYNAMIC,
    GOT,
    DATA,
    BSS,
    SYMTAB,
    NAMES,
    PARTS
};
enum { PAGE = 4096, SEGMENTS = 6, DYNAMIC_ENTRIES = 9 };

static const struct {
    const char *name;
    uint32_t type, flags, link, entry_size;
} part_facts[PARTS] = {
    [NONE] = {"", SHT_NULL, 0, NONE, 0},
    [NOTE] = {".note", SHT_NOTE, SHF_ALLOC, NONE, 0},
    [DYNSYM] = {".dynsym", SHT_DYNSYM, SHF_ALLOC, DYNSTR, sizeof(Elf64_Sym)},
    [HASH] = {".hash", SHT_HASH, SHF_ALLOC, DYNSYM, sizeof(uint32_t)},
    [DYNSTR] = {".dynstr", SHT_STRTAB, SHF_ALLOC, NONE, 0},
    [RELA] = {".rela.dyn", SHT_RELA, SHF_ALLOC, DYNSYM, sizeof(Elf64_Rela)},
    [RODATA] = {".rodata", SHT_PROGBITS, SHF_ALLOC, NONE, 0},
    [TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, NONE, 0},
    [DYNAMIC] = {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, DYNSTR, sizeof(Elf64_Dyn)},
    [GOT] = {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, NONE, 0},
    [DATA] = {".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, NONE, 0},
    [BSS] = {".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, NONE, 0},
    [SYMTAB] = {".symtab", SHT_SYMTAB, 0, NAMES, sizeof(Elf64_Sym)},
    [NAMES] = {".strtab", SHT_STRTAB, 0, NONE, 0},
};

struct place {
    enum part part;
    uint64_t offset;
};

struct linker {
    struct arena *arena;
    struct problem *problem;
    struct amdgpu_elf input;
    Elf64_Shdr parts[PARTS];
    struct place *sections, *symbols, *slots; /* of each input section, each symbol, and its GOT entry */
    uint64_t filled[PARTS];
    uint8_t *output;
};

static enum part part_for(const Elf64_Shdr *section) {
    if (!(section->sh_flags & SHF_ALLOC))
        return NONE;
    if (section->sh_type == SHT_NOTE || section->sh_type == SHT_NOBITS)
        return section->sh_type == SHT_NOTE ? NOTE : BSS;
    return section->sh_flags & SHF_EXECINSTR ? TEXT : section->sh_flags & SHF_WRITE ? DATA : RODATA;
}

/* Sizes are capped so that their sum cannot wrap; lay_out refuses the total. */
static struct place reserve(struct linker *linker, enum part part, uint64_t size, uint64_t alignment) {
    Elf64_Shdr *header = &linker->parts[part];
    alignment = CLAMP(alignment, 1, AMDGPU_MOST_IMAGE_BYTES);
    struct place place = {part, rounded_up(header->sh_size, alignment)};
    header->sh_size = place.offset + MIN(size, AMDGPU_MOST_IMAGE_BYTES);
    header->sh_addralign = MAX(header->sh_addralign, alignment);
    return place;
}

static uint64_t address_of(const struct linker *linker, struct place place) {
    return linker->parts[place.part].sh_addr + place.offset;
}

/* Returns where in the part the bytes went. */
static uint64_t append(struct linker *linker, enum part part, const void *bytes, size_t size) {
    memcpy(linker->output + linker->parts[part].sh_offset + linker->filled[part], bytes, size);
    linker->filled[part] += size;
    return linker->filled[part] - size;
}

static const char *symbol_name(const struct linker *linker, size_t index) {
    return linker->input.names + linker->input.symbols[index].st_name;
}

static bool is_listed(const struct linker *linker, size_t index) {
    return linker->symbols[index].part != NONE && *symbol_name(linker, index);
}

static bool is_hidden(const Elf64_Sym *symbol) {
    unsigned visibility = ELF64_ST_VISIBILITY(symbol->st_other);
    return ELF64_ST_BIND(symbol->st_info) == STB_LOCAL || visibility == STV_HIDDEN ||
           visibility == STV_INTERNAL;
}

static void place_sections(struct linker *linker) {
    for (size_t i = 0; i < linker->input.header.e_shnum; i++) {
        const Elf64_Shdr *section = &linker->input.sections[i];
        if (part_for(section) != NONE)
            linker->sections[i] = reserve(linker, part_for(section), section->sh_size, section->sh_addralign);
    }
    for (enum part part = NONE; part < PARTS; part++)
        reserve(linker, NAMES, strlen(part_facts[part].name) + 1, 1);
    reserve(linker, DYNAMIC, DYNAMIC_ENTRIES * sizeof(Elf64_Dyn), 8);
}

static void place_symbols(struct linker *linker) {
    size_t listed = 1, exported = 1;
    for (size_t i = 1; i < linker->input.symbol_count; i++) {
        const Elf64_Sym *symbol = &linker->input.symbols[i];
        if (symbol->st_shndx == SHN_COMMON) {
            linker->symbols[i] = reserve(linker, BSS, symbol->st_size, symbol->st_value);
        } else if (symbol->st_shndx < linker->input.header.e_shnum) {
            linker->symbols[i] = linker->sections[symbol->st_shndx];
            linker->symbols[i].offset += symbol->st_value;
        }
        if (!is_listed(linker, i))
            continue;
        listed++;
        reserve(linker, NAMES, strlen(symbol_name(linker, i)) + 1, 1);
        if (!is_hidden(symbol)) {
            exported++;
            reserve(linker, DYNSTR, strlen(symbol_name(linker, i)) + 1, 1);
        }
    }
    reserve(linker, DYNSTR, 1, 1);
    reserve(linker, SYMTAB, listed * sizeof(Elf64_Sym), 8);
    reserve(linker, DYNSYM, exported * sizeof(Elf64_Sym), 8);
    reserve(linker, HASH, (2 + 2 * exported) * sizeof(uint32_t), 4);
}

static bool uses_got(unsigned type) {
    return type >= AMDGPU_GOTPCREL && type <= AMDGPU_GOTPCREL32_HI;
}

static size_t width_of(unsigned type) {
    return type == AMDGPU_ABS64 || type == AMDGPU_REL64 ? 8 : 4;
}

static bool plan_relocation(struct linker *linker, size_t section, const Elf64_Rela *relocation) {
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    if (symbol >= linker->input.symbol_count || linker->sections[section].part == BSS ||
        !span_fits(relocation->r_offset, width_of(type), linker->input.sections[section].sh_size))
        return amdgpu_elf_malformed(linker->problem, "relocation");
    if (linker->symbols[symbol].part == NONE)
        return problem_set(linker->problem, VERDICT_UNSUPPORTED,
                           "the code needs `%s`, which is not defined for the AMD GPU",
                           symbol_name(linker, symbol));
    if (type < AMDGPU_ABS64 || type == AMDGPU_ABS32 || type > AMDGPU_REL32_HI)
        return problem_set(linker->problem, VERDICT_UNSUPPORTED,
                           "relocation type %u, against `%s`, cannot be used in an AMD GPU code object", type,
                           symbol_name(linker, symbol));
    bool new_slot = uses_got(type) && linker->slots[symbol].part == NONE;
    if (new_slot)
        linker->slots[symbol] = reserve(linker, GOT, 8, 8);
    if (new_slot || type == AMDGPU_ABS64)
        reserve(linker, RELA, sizeof(Elf64_Rela), 8);
    return true;
}

static void leave_to_loader(struct linker *linker, uint64_t place, uint64_t target) {
    Elf64_Rela relocation = {place, ELF64_R_INFO(0, AMDGPU_RELATIVE64), (int64_t)target};
    append(linker, RELA, &relocation, sizeof relocation);
}

static bool apply_relocation(struct linker *linker, size_t section, const Elf64_Rela *relocation) {
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    uint64_t place = address_of(linker, linker->sections[section]) + relocation->r_offset;
    uint64_t target = address_of(linker, (uses_got(type) ? linker->slots : linker->symbols)[symbol]) +
                      (uint64_t)relocation->r_addend;
    if (type == AMDGPU_ABS64) {
        leave_to_loader(linker, place, target);
        return true;
    }
    uint64_t value = (target - place) >> (type == AMDGPU_REL32_HI || type == AMDGPU_GOTPCREL32_HI ? 32 : 0);
    memcpy(linker->output + place, &value, width_of(type));
    return true;
}

static bool each_relocation(struct linker *linker,
                            bool (*visit)(struct linker *, size_t section, const Elf64_Rela *)) {
    const struct amdgpu_elf *input = &linker->input;
    for (size_t i = 0; i < input->header.e_shnum; i++) {
        const Elf64_Shdr *table = &input->sections[i];
        if (table->sh_type != SHT_RELA && table->sh_type != SHT_REL)
            continue;
        if (table->sh_type == SHT_REL || table->sh_info >= input->header.e_shnum)
            return amdgpu_elf_malformed(linker->problem, "relocation section");
        if (linker->sections[table->sh_info].part == NONE)
            continue;
        size_t count = 0;
        const Elf64_Rela *relocations = amdgpu_elf_relocations(input, linker->arena, table, &count);
        for (size_t r = 0; r < count; r++)
            if (!visit(linker, table->sh_info, &relocations[r]))
                return false;
    }
    return true;
}

static uint64_t end_of(const struct linker *linker, enum part part) {
    return linker->parts[part].sh_offset + linker->parts[part].sh_size;
}

static uint64_t section_table_offset(const struct linker *linker) {
    return rounded_up(end_of(linker, NAMES), 8);
}

static bool lay_out(struct linker *linker) {
    uint64_t next = sizeof(Elf64_Ehdr) + SEGMENTS * sizeof(Elf64_Phdr);
    for (enum part part = NOTE; part < PARTS; part++) {
        Elf64_Shdr *header = &linker->parts[part];
        header->sh_addralign = MAX(header->sh_addralign, 1);
        if (part == TEXT || part == DYNAMIC)
            next = rounded_up(next, PAGE);
        if (part == SYMTAB)
            next = end_of(linker, DATA); /* .bss takes no room in the file */
        header->sh_offset = rounded_up(next, header->sh_addralign);
        header->sh_addr = part_facts[part].flags ? header->sh_offset : 0;
        header->sh_type = part_facts[part].type;
        header->sh_flags = part_facts[part].flags;
        header->sh_link = part_facts[part].link;
        header->sh_entsize = part_facts[part].entry_size;
        next = end_of(linker, part);
        if (next > AMDGPU_MOST_IMAGE_BYTES)
            return problem_set(linker->problem, VERDICT_ERROR,
                               "the AMD GPU code object is over the limit of %d bytes",
                               AMDGPU_MOST_IMAGE_BYTES);
    }
    return true;
}

static uint32_t elf_hash(const char *name) {
    uint32_t hash = 0;
    for (; *name; name++) {
        hash = (hash << 4) + (uint8_t)*name;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

static void write_symbol(struct linker *linker, enum part table, size_t index) {
    Elf64_Sym symbol = linker->input.symbols[index];
    const char *name = symbol_name(linker, index);
    if (is_hidden(&symbol))
        symbol.st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(symbol.st_info));
    symbol.st_name = append(linker, part_facts[table].link, name, strlen(name) + 1);
    symbol.st_shndx = linker->symbols[index].part;
    symbol.st_value = address_of(linker, linker->symbols[index]);
    append(linker, table, &symbol, sizeof symbol);
}

static void write_symbols(struct linker *linker) {
    uint32_t count = linker->parts[DYNSYM].sh_size / sizeof(Elf64_Sym), exported = 1;
    uint32_t *hash = ARENA_NEW(linker->arena, uint32_t, 2 + 2 * count), *buckets = hash + 2;
    hash[0] = hash[1] = count;
    linker->filled[SYMTAB] = linker->filled[DYNSYM] = sizeof(Elf64_Sym);
    linker->filled[DYNSTR] = 1;
    for (size_t i = 1; i < linker->input.symbol_count; i++)
        if (is_listed(linker, i) && is_hidden(&linker->input.symbols[i]))
            write_symbol(linker, SYMTAB, i);
    linker->parts[SYMTAB].sh_info = linker->filled[SYMTAB] / sizeof(Elf64_Sym);
    linker->parts[DYNSYM].sh_info = 1;
    for (size_t i = 1; i < linker->input.symbol_count; i++) {
        if (!is_listed(linker, i) || is_hidden(&linker->input.symbols[i]))
            continue;
        write_symbol(linker, SYMTAB, i);
        write_symbol(linker, DYNSYM, i);
        uint32_t *bucket = &buckets[elf_hash(symbol_name(linker, i)) % count];
        buckets[count + exported] = *bucket;
        *bucket = exported++;
    }
    append(linker, HASH, hash, linker->parts[HASH].sh_size);
}

static void write_contents(struct linker *linker) {
    const struct amdgpu_elf *input = &linker->input;
    for (size_t i = 0; i < input->header.e_shnum; i++)
        if (linker->sections[i].part != NONE && linker->sections[i].part != BSS)
            memcpy(linker->output + address_of(linker, linker->sections[i]),
                   input->bytes + input->sections[i].sh_offset, input->sections[i].sh_size);
    for (size_t i = 0; i < input->symbol_count; i++)
        if (linker->slots[i].part != NONE)
            leave_to_loader(linker, address_of(linker, linker->slots[i]),
                            address_of(linker, linker->symbols[i]));
    Elf64_Shdr *parts = linker->parts;
    for (enum part part = NONE; part < PARTS; part++)
        parts[part].sh_name = append(linker, NAMES, part_facts[part].name, strlen(part_facts[part].name) + 1);
    const Elf64_Dyn dynamic[DYNAMIC_ENTRIES] = {
        {DT_RELA, {parts[RELA].sh_addr}},    {DT_RELASZ, {parts[RELA].sh_size}},
        {DT_RELAENT, {sizeof(Elf64_Rela)}},  {DT_SYMTAB, {parts[DYNSYM].sh_addr}},
        {DT_SYMENT, {sizeof(Elf64_Sym)}},    {DT_STRTAB, {parts[DYNSTR].sh_addr}},
        {DT_STRSZ, {parts[DYNSTR].sh_size}}, {DT_HASH, {parts[HASH].sh_addr}},
    };
    append(linker, DYNAMIC, dynamic, sizeof dynamic);
}

static Elf64_Phdr segment(const struct linker *linker, uint32_t type, uint32_t flags, enum part first,
                          enum part last) {
    uint64_t start = linker->parts[first].sh_offset, alignment = type == PT_LOAD ? PAGE : 1;
    for (enum part part = first; part <= last; part++)
        alignment = MAX(alignment, linker->parts[part].sh_addralign);
    uint64_t in_file = end_of(linker, last == BSS ? DATA : last) - start;
    return (Elf64_Phdr){type, flags, start, start, start, in_file, end_of(linker, last) - start, alignment};
}

static void write_headers(struct linker *linker) {
    Elf64_Ehdr header = linker->input.header;
    uint64_t start = sizeof header, size = SEGMENTS * sizeof(Elf64_Phdr);
    const Elf64_Phdr segments[SEGMENTS] = {
        {PT_PHDR, PF_R, start, start, start, size, size, 8},
        segment(linker, PT_LOAD, PF_R, NONE, RODATA),
        segment(linker, PT_LOAD, PF_R | PF_X, TEXT, TEXT),
        segment(linker, PT_LOAD, PF_R | PF_W, DYNAMIC, BSS),
        segment(linker, PT_DYNAMIC, PF_R | PF_W, DYNAMIC, DYNAMIC),
        segment(linker, PT_NOTE, PF_R, NOTE, NOTE),
    };
    header.e_type = ET_DYN;
    header.e_phoff = start;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = SEGMENTS;
    header.e_shoff = section_table_offset(linker);
    header.e_shnum = PARTS;
    header.e_shstrndx = NAMES;
    memcpy(linker->output, &header, sizeof header);
    memcpy(linker->output + header.e_phoff, segments, sizeof segments);
    memcpy(linker->output + header.e_shoff, linker->parts, sizeof linker->parts);
}

const void *code_object_link(struct arena *arena, const void *bytes, size_t length, size_t *linked_length,
                             struct problem *problem) {
    struct linker linker = {.arena = arena, .problem = problem};
    if (!amdgpu_elf_open(&linker.input, arena, bytes, length, ET_REL, problem))
        return NULL;
    linker.sections = ARENA_NEW(arena, struct place, linker.input.header.e_shnum);
    linker.symbols = ARENA_NEW(arena, struct place, linker.input.symbol_count);
    linker.slots = ARENA_NEW(arena, struct place, linker.input.symbol_count);
    place_sections(&linker);
    place_symbols(&linker);
    if (!each_relocation(&linker, plan_relocation) || !lay_out(&linker))
        return NULL;

    *linked_length = section_table_offset(&linker) + sizeof linker.parts;
    linker.output = arena_alloc(arena, *linked_length, 1);
    write_contents(&linker);
    write_symbols(&linker);
    each_relocation(&linker, apply_relocation);
    write_headers(&linker);
    return linker.output;
}
