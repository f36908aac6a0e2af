/* From text to a verified module, or to a message that says where the text is wrong. */
#include "worker/front/llvm.h"
#include "worker/ir.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <stdlib.h>

enum { QUOTED_BEFORE = 100, QUOTED_BYTES = 200 };

static char *skip_blanks(char *text) {
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (*text != ';')
            return text;
        text += strcspn(text, "\r\n");
    }
}

/* The end of these words and then `= "..."`, if the text starts so; else NULL. */
static char *match_setting(char *text, const char *first, const char *second) {
    const char *tokens[] = {first, second, "=", "\""};
    for (size_t i = 0; i < G_N_ELEMENTS(tokens); i++) {
        text = skip_blanks(text);
        if (strncmp(text, tokens[i], strlen(tokens[i])) != 0)
            return NULL;
        text += strlen(tokens[i]);
    }
    text = strchr(text, '"');
    return text ? text + 1 : NULL;
}

/* A module's own layout comes before its first definition, and would override the target's. */
static void blank_own_layout(char *text) {
    for (char *end = text; end; text = end) {
        text = skip_blanks(text);
        if ((end = match_setting(text, "target", "datalayout"))) {
            for (; text < end; text++)
                *text = *text == '\n' ? '\n' : ' ';
        } else if (!(end = match_setting(text, "target", "triple"))) {
            end = match_setting(text, "source_filename", "");
        }
    }
}

/* The parser fixes omitted alignments by the layout, so that goes first, on a line of its own. */
static char *with_target_layout(const struct front_order *order) {
    char *text =
        g_strconcat("target datalayout = \"", order->target->layout, "\"\n", order->spec->source, NULL);
    blank_own_layout(strchr(text, '\n'));
    return text;
}

static char *quote_line(const char *text, long line, long column) {
    for (; line > 1 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    size_t length = strcspn(text, "\r\n");
    size_t skipped = MIN(length, (size_t)MAX(column - QUOTED_BEFORE, 0));
    return g_strstrip(g_utf8_make_valid(text + skipped, (gssize)MIN(length - skipped, QUOTED_BYTES)));
}

/* A line to end the message with, or none: the text is no IR at all, or is that of another LLVM. */
static char *likely_cause(const char *text) {
    g_autoptr(GRegex) regex =
        g_regex_new("!\\{!\"([\\w ]{0,30}(?:clang|rustc) version ([0-9]+)[0-9.]*)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return g_strdup(strstr(text, "define ") ? ""
                                                : "\nA source is LLVM IR, as from `clang -S -emit-llvm`.");
    g_autofree char *compiler = g_match_info_fetch(match, 1), *major = g_match_info_fetch(match, 2);
    if (g_str_equal(major, G_STRINGIFY(ASSAY_LLVM)))
        return g_strdup("");
    return g_strdup_printf("\nThis is LLVM %d, which may not read all that %s writes.", ASSAY_LLVM, compiler);
}

/* LLVM's message is "NAME:LINE:COLUMN: error: WHAT", and then lines that show the place. */
static void explain_parse_error(const struct front_order *order, const char *text, const char *message,
                                struct problem *problem) {
    static const char mark[] = "error: ";
    char *rest = strchr(message, ':');
    long line = rest ? strtol(rest + 1, &rest, 10) : 0;
    long column = line > 1 && *rest == ':' ? strtol(rest + 1, &rest, 10) : 0;
    const char *what = strstr(message, mark) ? strstr(message, mark) + strlen(mark) : message;
    int length = (int)strcspn(what, "\n");
    if (!column) {
        problem_set(problem, VERDICT_INVALID, "/%s/source: %.*s", order->role, length, what);
        return;
    }
    g_autofree char *quoted = quote_line(text, line, column), *cause = likely_cause(text);
    problem_set(problem, VERDICT_INVALID, "/%s/source, line %ld, column %ld: %.*s%s%s%s", order->role,
                line - 1, column, length, what, *quoted ? "\n  " : "", quoted, cause);
}

static bool verify(const struct front_order *order, LLVMModuleRef module, struct problem *problem) {
    char *message = NULL;
    bool sound = !LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    if (!sound) {
        LLVMValueRef culprit = LLVMGetFirstFunction(module);
        while (culprit &&
               (LLVMIsDeclaration(culprit) || !LLVMVerifyFunction(culprit, LLVMReturnStatusAction)))
            culprit = LLVMGetNextFunction(culprit);
        problem_set(problem, VERDICT_INVALID, "/%s/source%s%s: %s", order->role,
                    culprit ? ", in function @" : "", culprit ? ir_name(culprit) : "", g_strstrip(message));
    }
    LLVMDisposeMessage(message);
    return sound;
}

/* Otherwise the parser verifies any module that has debug information, and exits if that fails. */
static void leave_debug_information_unchecked(void) {
    static bool done;
    if (!done)
        LLVMParseCommandLineOptions(2, (const char *[]){"assay-worker", "-disable-auto-upgrade-debug-info"},
                                    "");
    done = true;
}

LLVMModuleRef front_parse_text(LLVMContextRef context, const char *text, const char *name, char **message) {
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), name, true);
    LLVMModuleRef module = NULL;
#if ASSAY_LLVM >= 22
    LLVMParseIRInContext2(context, buffer, &module, message);
    LLVMDisposeMemoryBuffer(buffer);
#else
    LLVMParseIRInContext(context, buffer, &module, message);
#endif
    return module;
}

LLVMModuleRef front_llvm_parse(const struct front_order *order, struct problem *problem) {
    leave_debug_information_unchecked();
    g_autofree char *text = with_target_layout(order);
    char *message = NULL;
    LLVMModuleRef module = front_parse_text(order->context, text, order->role, &message);
    if (!module) {
        explain_parse_error(order, text, message, problem);
        LLVMDisposeMessage(message);
        return NULL;
    }
    LLVMStripModuleDebugInfo(module);
    return verify(order, module, problem) ? module : NULL;
}
