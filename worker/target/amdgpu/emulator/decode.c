/* Finds an instruction's row from its mnemonic, and has the row's table build it. */
#include "worker/target/amdgpu/emulator/syntax.h"

#include <llvm-c/Disassembler.h>
#include <string.h>

struct spelling {
    const struct instruction_table *table;
    const void *row;
    uint32_t variant;
};

struct choice {
    const char *text;
    uint32_t variant;
};

/* Each with the set of relations that satisfy it. */
static const struct choice conditions[] = {
    {"f", 0},    {"lt", 1},   {"eq", 2},   {"le", 3},  {"gt", 4},   {"lg", 5},   {"ne", 5},
    {"ge", 6},   {"o", 7},    {"u", 8},    {"nge", 9}, {"nlg", 10}, {"ngt", 11}, {"nle", 12},
    {"neq", 13}, {"nlt", 14}, {"tru", 15}, {"t", 15},  {NULL, 0},
};

static const struct choice spaces[] = {
    {"global", SPACE_GLOBAL},
    {"flat", SPACE_FLAT},
    {"scratch", SPACE_SCRATCH},
    {"buffer", SPACE_BUFFER},
    {NULL, 0},
};

enum { LONGEST_MNEMONIC = 64 };

struct catalogue {
    struct arena *arena;
    GHashTable *spellings;
};

/* Adds every mnemonic that `name`, of `length` so far, and the rest of a pattern can spell. */
static void add_pattern(struct catalogue *catalogue, char *name, size_t length, const char *pattern,
                        struct spelling spelling) {
    size_t plain = strcspn(pattern, "*@{ ");
    memcpy(name + length, pattern, plain);
    length += plain;
    pattern += plain;
    if (*pattern == '{') {
        for (const char *choice = pattern; *choice != '}'; choice += plain) {
            plain = strcspn(++choice, ",}");
            memcpy(name + length, choice, plain);
            add_pattern(catalogue, name, length + plain, strchr(choice, '}') + 1, spelling);
        }
    } else if (*pattern == '*' || *pattern == '@') {
        for (const struct choice *choice = *pattern == '*' ? conditions : spaces; choice->text; choice++) {
            spelling.variant = choice->variant;
            add_pattern(catalogue, name, g_stpcpy(name + length, choice->text) - name, pattern + 1, spelling);
        }
    } else {
        name[length] = '\0';
        bool is_new =
            g_hash_table_insert(catalogue->spellings, arena_copy(catalogue->arena, name, length + 1),
                                arena_copy(catalogue->arena, &spelling, sizeof spelling));
        g_assert(is_new);
    }
}

static const struct spelling *find_spelling(const char *mnemonic) {
    static const struct instruction_table *const tables[] = {
        &amdgpu_scalar_table, &amdgpu_control_table, &amdgpu_cross_lane_table,
        &amdgpu_memory_table, &amdgpu_integer_table, &amdgpu_float_table,
    };
    static struct catalogue catalogue;
    if (!catalogue.arena) {
        catalogue = (struct catalogue){arena_new(), g_hash_table_new(g_str_hash, g_str_equal)};
        char name[LONGEST_MNEMONIC];
        for (size_t t = 0; t < G_N_ELEMENTS(tables); t++) {
            for (size_t r = 0; r < tables[t]->count; r++) {
                struct spelling spelling = {tables[t],
                                            (const char *)tables[t]->rows + r * tables[t]->row_size, 0};
                for (const char *at = *(const char *const *)spelling.row; at; at = strchr(at, ' ')) {
                    at += *at == ' ';
                    add_pattern(&catalogue, name, 0, at, spelling);
                }
            }
        }
    }
    return g_hash_table_lookup(catalogue.spellings, mnemonic);
}

bool emulator_knows(const char *mnemonic) {
    return find_spelling(mnemonic) != NULL;
}

static void build(struct syntax syntax, char *text) {
    syntax_split(&syntax, text);
    const struct spelling *spelling = find_spelling(syntax.mnemonic);
    if (!spelling) {
        syntax_refuse(&syntax, "instruction", syntax.mnemonic);
        return;
    }
    syntax.variant = spelling->variant;
    spelling->table->build(&syntax, spelling->row);
    if (syntax.operands_taken < syntax.operand_count)
        syntax_refuse(&syntax, "operand", syntax_next(&syntax));
    if (syntax.modifier_count)
        syntax_refuse(&syntax, "modifier", syntax.modifiers[0]);
}

/* One bit for scalar registers 0, 32, 64 and so on, and likewise for vector ones in the high word. */
static uint64_t summary_of(struct span span) {
    uint64_t summary = 0;
    for (unsigned half = span.first; half < span.first + span.count; half++)
        summary |= UINT64_C(1) << (half / 2 % 32 + (half >= 2 * SCALAR_REGISTERS ? 32 : 0));
    return summary;
}

static void run_refused(struct wave *wave, const struct instruction *instruction) {
    wave_refuse(wave, instruction->refusal);
}

void emulator_read(struct emulator *emulator, struct instruction *instruction, char *text,
                   uint32_t encoding) {
    struct syntax syntax = {.emulator = emulator, .instruction = instruction, .encoding = encoding};
    instruction->text = arena_copy(emulator->arena, text, strlen(text) + 1);
    char *second = g_str_has_prefix(text, "v_dual_") ? strstr(text, " :: v_dual_") : NULL;
    if (second)
        *second = '\0';
    build(syntax, text);
    if (second)
        build(syntax, second + strlen(" :: "));

    if (instruction->refusal) {
        *instruction = (struct instruction){.run = run_refused,
                                            .word = instruction->word,
                                            .text = instruction->text,
                                            .refusal = instruction->refusal};
    }
    instruction->summary = instruction->loaded_summary = summary_of(instruction->loaded);
    for (unsigned i = 0; i < instruction->span_count; i++)
        instruction->summary |= summary_of(instruction->spans[i]);
}

const struct instruction *emulator_decode(struct emulator *emulator, uint32_t word) {
    struct instruction *instruction = ARENA_NEW(emulator->arena, struct instruction, 1);
    *instruction = (struct instruction){.run = wave_overrun, .word = word, .text = "nothing"};
    if (word == emulator->code_words)
        return instruction;

    uint8_t *bytes = emulator->object->image + emulator->code_offset + 4 * (size_t)word;
    uint32_t encoding = 0;
    memcpy(&encoding, bytes, sizeof encoding);
    char text[256];
    instruction->words =
        LLVMDisasmInstruction(emulator->disassembler, bytes, 4 * (size_t)(emulator->code_words - word), 0,
                              text, sizeof text) /
        4;
    if (!instruction->words)
        g_snprintf(text, sizeof text, "0x%08x", encoding);
    emulator_read(emulator, instruction, g_strstrip(text), encoding);
    return instruction;
}
