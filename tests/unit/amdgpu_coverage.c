/* Which of a GPU's mnemonics the emulator knows. The GPU's own list comes from trying every opcode on
 * LLVM's disassembler. `--list GFX` prints each mnemonic, and `--table` the table in the manual. */
#include "tests/unit/amdgpu_compile.h"

#include <llvm-c/Disassembler.h>
#include <stdio.h>

/* The first that matches is a mnemonic's group. */
static const struct {
    const char *title, *pattern;
} groups[] = {
    {"Matrix", "^v_(mfma|smfmac|wmma)"},
    {"Vector comparisons", "^v_cmp"},
    {"Other vector", "^v_"},
    {"Scalar and control", "^s_"},
    {"Global, flat and scratch", "^(global|flat|scratch)_"},
    {"LDS", "^ds_"},
    {"Buffer, image and graphics", ""},
};

static void try_word(LLVMDisasmContextRef disassembler, uint32_t word, GTree *found) {
    /* Some encodings want a field of the second word to say "no register". */
    static const uint32_t seconds[] = {0, 0x007f0000, 0x007c0000, 0x00000100, 0x04020100};
    static const char *const encodings[] = {"_dpp", "_sdwa", "_e32", "_e64"};
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
        uint32_t words[4] = {word, seconds[i]};
        char text[256];
        if (!LLVMDisasmInstruction(disassembler, (uint8_t *)words, sizeof words, 0, text, sizeof text))
            continue;
        g_strdelimit(g_strstrip(text), " ", '\0');
        for (size_t e = 0; e < G_N_ELEMENTS(encodings); e++)
            if (g_str_has_suffix(text, encodings[e]))
                text[strlen(text) - strlen(encodings[e])] = '\0';
        g_tree_replace(found, g_strdup(text), NULL);
        return;
    }
}

static int by_name(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return strcmp(a, b);
}

static GTree *mnemonics_of(const char *gfx) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    LLVMDisasmContextRef disassembler = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", gfx, NULL, 0, NULL, NULL);
    GTree *found = g_tree_new_full(by_name, NULL, g_free, NULL);
    for (uint32_t high = 0; high <= 0xffff; high++) {
        /* Flat encodings also have their segment, and some a "returns" bit, in the low half. */
        for (uint32_t low = 0; low < (high >> 10 == 0x37 ? 4U : 1U); low++)
            if (high >= 0x7c00 || high % 0x200 == 0)
                try_word(disassembler, high << 16 | low << 14, found);
    }
    for (uint32_t opcode = 0; opcode < 256; opcode++) {
        try_word(disassembler, 0xbe800000 | opcode << 8, found); /* SOP1 */
        try_word(disassembler, 0x7e000000 | opcode << 9, found); /* VOP1, from s0 or v0 */
        try_word(disassembler, 0x7e000100 | opcode << 9, found);
    }
    LLVMDisasmDispose(disassembler);
    return found;
}

#define EACH_NODE(node, tree)                  \
    GTreeNode *node = g_tree_node_first(tree); \
    node;                                      \
    node = g_tree_node_next(node)

static char *coverage_table(void) {
    GString *table = g_string_new("| GPU |");
    GRegex *patterns[G_N_ELEMENTS(groups)];
    for (size_t g = 0; g < G_N_ELEMENTS(groups); g++) {
        g_string_append_printf(table, " %s |", groups[g].title);
        patterns[g] = g_regex_new(groups[g].pattern, 0, 0, NULL);
    }
    g_string_append(table, "\n|---|---|---|---|---|---|---|---|\n");
    for (const char *const *gfx = emulated_gpus; *gfx; gfx++) {
        unsigned known[G_N_ELEMENTS(groups)] = {0}, all[G_N_ELEMENTS(groups)] = {0};
        g_autoptr(GTree) mnemonics = mnemonics_of(*gfx);
        for (EACH_NODE(node, mnemonics)) {
            size_t g = 0;
            while (g + 1 < G_N_ELEMENTS(groups) &&
                   !g_regex_match(patterns[g], g_tree_node_key(node), 0, NULL))
                g++;
            all[g]++;
            known[g] += emulator_knows(g_tree_node_key(node));
        }
        g_string_append_printf(table, "| %s |", *gfx);
        for (size_t g = 0; g < G_N_ELEMENTS(groups); g++)
            g_string_append_printf(table, " %u of %u |", known[g], all[g]);
        g_string_append_c(table, '\n');
    }
    for (size_t g = 0; g < G_N_ELEMENTS(groups); g++)
        g_regex_unref(patterns[g]);
    return g_string_free(table, false);
}

static void test_manual(void) {
    g_autofree char *manual = NULL;
    if (ASSAY_LLVM != 22) {
        g_test_skip("the manual's table is for LLVM 22");
        return;
    }
    g_autofree char *table = coverage_table();
    g_assert_true(g_file_get_contents("docs/amdgpu-emulator.md", &manual, NULL, NULL));
    if (!strstr(manual, table))
        g_error("docs/amdgpu-emulator.md should have this table:\n%s", table);
}

static void test_spellings(void) {
    g_assert_true(emulator_knows("v_cmp_nlg_f64") && emulator_knows("scratch_load_d16_hi_b16"));
    g_assert_false(emulator_knows("v_cmp_*_f64") || emulator_knows("v_mfma_f32_4x4x1_16b_f32"));
}

int main(int argc, char **argv) {
    if (argc == 2 && g_str_equal(argv[1], "--table")) {
        g_autofree char *table = coverage_table();
        return fputs(table, stdout) < 0;
    }
    if (argc == 3 && g_str_equal(argv[1], "--list") && g_strv_contains(emulated_gpus, argv[2])) {
        g_autoptr(GTree) mnemonics = mnemonics_of(argv[2]);
        for (EACH_NODE(node, mnemonics))
            printf("%s %s\n", emulator_knows(g_tree_node_key(node)) ? "known" : "unknown",
                   (char *)g_tree_node_key(node));
        return 0;
    }
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/amdgpu/coverage/manual", test_manual);
    g_test_add_func("/amdgpu/coverage/spellings", test_spellings);
    return g_test_run();
}
