#include "worker/reduce/reproducer.h"

#include "common/json.h"
#include "worker/reduce/candidate.h"

#include <string.h>

static const char *const headlines[REASON_COUNT] = {
    [REASON_VALUE] = "Wrong result",
    [REASON_POISON] = "Poison introduced",
    [REASON_UNDEFINED] = "Undefined behaviour introduced",
    [REASON_MEMORY] = "Invalid memory access",
    [REASON_TRAP] = "Trap",
    [REASON_HANG] = "Endless loop",
    [REASON_RACE] = "Data race introduced",
    [REASON_COMPILER_CRASH] = "Crash or invalid IR",
};

static bool is_in_back_end(const struct attempt *attempt) {
    return result_says(attempt->result, "stage", stage_names[STAGE_CODEGEN]);
}

static bool runs_passes(const struct attempt *attempt) {
    return !result_says(attempt->facts, "pipeline", "");
}

char *reproducer_command(const struct attempt *attempt, const char *file) {
    const char *options = json_member_text(attempt->facts, "options");
    GString *command = g_string_new(NULL);
    if (runs_passes(attempt)) {
        g_autofree char *pipeline = g_shell_quote(json_member_text(attempt->facts, "pipeline"));
        g_string_printf(command, "opt -S -passes=%s %s < %s", g_strdelimit(pipeline, "\r\n", ' '), options,
                        file);
    }
    /* Through LLVM's API, as in clang, no verifier runs between the back end's passes. */
    if (is_in_back_end(attempt))
        g_string_append_printf(command, "%sllc -O2 -relocation-model=pic -disable-verify %s",
                               command->len ? " | " : "", options);
    if (!runs_passes(attempt))
        g_string_append_printf(command, " < %s", file);
    return g_string_free(command, FALSE);
}

/* Without the lines that name the file which it came from. */
static const char *body_of(const char *module) {
    while (*module == '\n' || g_str_has_prefix(module, "; ModuleID") ||
           g_str_has_prefix(module, "source_filename"))
        module += strcspn(module, "\n") + (strchr(module, '\n') != NULL);
    return module;
}

char *reproducer_module(const struct attempt *attempt) {
    const char *name = attempt_needs_entry(attempt) ? CANDIDATE_CALLED : CANDIDATE_ALONE;
    const char *module = artifacts_find(attempt->artifacts, runs_passes(attempt) ? "lowered.ll" : name, NULL);
    g_autofree char *command = reproducer_command(attempt, "%s");
    return g_strdup_printf(
        "; RUN: %s\n\n%s", command,
        body_of(module ?: json_member_text(json_member(attempt->request, "kernel"), "source")));
}

/* The fence is longer than any in the text, which is partly the user's. */
static void add_block(GString *report, const char *heading, const char *language, const char *text) {
    if (!text)
        return;
    size_t longest = 2;
    for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
        longest = MAX(longest, strspn(run, "`"));
    g_autofree char *fence = g_strnfill(longest + 1, '`'), *trimmed = g_strchomp(g_strdup(text));
    g_string_append_printf(report, "\n## %s\n\n%s%s\n%s\n%s\n", heading, fence, language, trimmed, fence);
}

static void add_values(GString *report, const char *heading, const cJSON *values) {
    g_autoptr(GString) lines = g_string_new(NULL);
    const cJSON *value = NULL;
    cJSON_ArrayForEach (value, values) {
        g_autofree char *text = json_print(value);
        g_string_append_printf(lines, "%s = ", value->string ?: "");
        for (const char *each = text; *each; each++)
            if (*each != '"')
                g_string_append_c(lines, *each);
        g_string_append_c(lines, '\n');
    }
    add_block(report, heading, "", lines->len ? lines->str : NULL);
}

static void add_module(GString *report, const char *heading, const struct attempt *attempt,
                       const char *name) {
    const char *module = artifacts_find(attempt->artifacts, name, NULL);
    add_block(report, heading, "llvm", module ? body_of(module) : NULL);
}

/* Up to the kernel's descriptor and metadata, which are long and tell little. */
static void add_assembly(GString *report, const struct attempt *attempt) {
    const char *assembly = artifacts_find(attempt->artifacts, "kernel.s", NULL);
    if (!assembly || attempt_needs_entry(attempt))
        return;
    const char *end = g_strrstr(assembly, "\n.Lfunc_end");
    g_autofree char *code = g_strndup(assembly, end ? (size_t)(end - assembly) : strlen(assembly));
    add_block(report, "Assembly", "asm", code);
}

static void add_summary(GString *report, const struct attempt *attempt, const char *pass) {
    const char *headline = "Fault", *target = json_member_text(attempt->result, "target");
    for (enum reason reason = 0; reason < REASON_COUNT; reason++)
        if (headlines[reason] && result_says(attempt->result, "reason", reason_names[reason]))
            headline = headlines[reason];
    g_string_append_printf(report, "# %s in %s for %s\n\n- LLVM: %s\n- Target: `%s`\n- Operations: `%s`\n",
                           headline,
                           pass
                               ?: is_in_back_end(attempt) ? "code generation"
                                                          : "the optimiser",
                           target, json_member_text(attempt->facts, "llvm"), target,
                           json_member_text(attempt->facts, "signature"));
    if (pass)
        g_string_append_printf(report, "- Pass: `%s`\n", pass);
    if (is_in_back_end(attempt) && json_member(attempt->result, "counterexample"))
        g_string_append_printf(report, "- The machine code ran on %s.\n",
                               result_says(attempt->result, "executor", "emulator")
                                   ? "Assay's emulator, not on a GPU"
                                   : "hardware");
    if (attempt_needs_entry(attempt) && !runs_passes(attempt))
        g_string_append(report,
                        "- The fault needs the `assay_` entry points in the IR, which load the arguments "
                        "from one record and store the result to another.\n");
}

char *reproducer_report(const struct attempt *attempt, const char *pass) {
    const cJSON *counterexample = json_member(attempt->result, "counterexample");
    g_autoptr(GString) report = g_string_new(NULL);
    g_autofree char *command = reproducer_command(attempt, "reduced.ll"),
                    *module = reproducer_module(attempt);
    add_summary(report, attempt, pass);
    add_block(report, "What happens", "", json_member_text(attempt->result, "message"));
    add_block(report, "Command", "sh", command);
    add_block(report, "reduced.ll", "llvm", module);
    add_values(report, "Input", json_member(counterexample, "args"));
    add_values(report, "Launch", counterexample ? json_member(attempt->request, "launch") : NULL);
    add_values(report, "Expected, by the Language Reference", json_member(counterexample, "expected"));
    add_values(report, "Actual", json_member(counterexample, "actual"));
    add_module(report, "Before the pass", attempt, "before-pass.ll");
    add_module(report, "After the pass", attempt, "after-pass.ll");
    if (!is_in_back_end(attempt) && !artifacts_find(attempt->artifacts, "after-pass.ll", NULL))
        add_module(report, "After the passes", attempt, "optimized.ll");
    add_assembly(report, attempt);
    g_string_append(report, "\nFound by Assay, and reduced with llvm-reduce.\n");
    return g_utf8_make_valid(report->str, -1);
}
