#include "worker/target/nvptx/ptx.h"

#include "worker/ir.h"

#define DYNAMIC_STACK_MARK "// The depth of the stack is not known."

/* A name has letters, digits, '_' and '$', and a few are reserved. No two names become the same. */
static char *ptx_name(const char *name) {
    static const char *const reserved[] = {"_", "WARP_SZ", "function_name", "inlined_at", "A7", NULL};
    name += *name == '\1';
    GString *valid = g_string_new(g_ascii_isdigit(*name) || g_strv_contains(reserved, name) ? "$_" : "");
    for (; *name; name++)
        g_string_append_printf(valid, g_ascii_isalnum(*name) || *name == '_' ? "%c" : "$%02x",
                               (uint8_t)*name);
    return g_string_free(valid, FALSE);
}

static void rename_for_ptx(LLVMValueRef global) {
    if (g_str_has_prefix(ir_name(global), "llvm."))
        return;
    g_autofree char *name = ptx_name(*ir_name(global) ? ir_name(global) : "unnamed.0");
    LLVMSetValueName2(global, name, strlen(name));
}

enum visit { UNSEEN, OPEN, CLOSED };

static bool has_dynamic_stack(GHashTable *visits, LLVMValueRef function) {
    enum visit visit = GPOINTER_TO_INT(g_hash_table_lookup(visits, function));
    if (visit != UNSEEN)
        return visit == OPEN;
    g_hash_table_insert(visits, function, GINT_TO_POINTER(OPEN));
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
            if (callee && !LLVMIsAInlineAsm(callee) &&
                (!LLVMIsAFunction(callee) || has_dynamic_stack(visits, callee)))
                return true;
            if (LLVMIsAAllocaInst(instruction) && (block != LLVMGetEntryBasicBlock(function) ||
                                                   !LLVMIsAConstantInt(LLVMGetOperand(instruction, 0))))
                return true;
        }
    }
    g_hash_table_insert(visits, function, GINT_TO_POINTER(CLOSED));
    return false;
}

void ptx_prepare(LLVMModuleRef module) {
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    bool dynamic_stack = false;
    FOR_EACH_FUNCTION (function, module) {
        dynamic_stack = dynamic_stack || has_dynamic_stack(visits, function);
        rename_for_ptx(function);
    }
    if (dynamic_stack)
        LLVMAppendModuleInlineAsm(module, DYNAMIC_STACK_MARK, strlen(DYNAMIC_STACK_MARK));
    FOR_EACH_GLOBAL (global, module) {
        rename_for_ptx(global);
        /* The driver must find it, for it to be reset. */
        if (!LLVMIsGlobalConstant(global) && LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == GPU_GLOBAL &&
            LLVMGetLinkage(global) != LLVMAppendingLinkage)
            LLVMSetLinkage(global, LLVMExternalLinkage);
    }
}

/* The first group of each match, then NULL. The text need not be UTF-8. */
static char **find_all(struct object ptx, const char *pattern, guint most) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new();
    g_regex_match_full(regex, ptx.bytes, (gssize)ptx.length, 0, 0, &match, NULL);
    for (; found->len < most && g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    g_ptr_array_add(found, NULL);
    return (char **)g_ptr_array_free(found, FALSE);
}

bool ptx_stands_alone(struct object ptx, struct problem *problem) {
    g_auto(GStrv) missing = find_all(
        ptx, "^\\.extern \\.(?:func +(?:\\(.*\\) )?|(?:global|const) (?:\\.\\w+ |\\d+ )+)([\\w$]+)", 1);
    return !*missing || problem_set(problem, VERDICT_UNSUPPORTED,
                                    "the code needs `%s`, and PTX is linked with no library here", *missing);
}

static const char *const *keep_all(struct arena *arena, struct object ptx, const char *pattern, guint most) {
    return arena_adopt(arena, find_all(ptx, pattern, most), (GDestroyNotify)g_strfreev);
}

struct device_image ptx_survey(struct arena *arena, struct object ptx) {
    return (struct device_image){
        VENDOR_NVIDIA,
        .has_data = *keep_all(arena, ptx, "^(?:\\.\\w+ )?\\.(global|const) ", 1),
        .dynamic_stack = memmem(ptx.bytes, ptx.length, DYNAMIC_STACK_MARK, strlen(DYNAMIC_STACK_MARK)),
        .variables = keep_all(arena, ptx, "^\\.visible \\.global (?:\\.\\w+ |\\d+ )+([\\w$]+)", G_MAXUINT),
        .rename = ptx_name,
        .approximate = *keep_all(arena, ptx, "^\\s+(?:@\\S+ )?(\\w+\\.(?:approx|full)\\.[\\w.]+)", 1)};
}
