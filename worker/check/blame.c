/* Names the pass that made the IR wrong. The passes run once more, printing the module after each that
 * changes it, and the oracle halves that list on the counterexample. */
#include "worker/check/check.h"
#include "worker/check/report.h"
#include "worker/ir.h"
#include "worker/oracle/program.h"

#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>

enum { BLAME_MICROSECONDS = 5000000 };

/* "After NAME on FUNCTION ***" or "At Start ***", a new line, and the module. */
static const char heading[] = "*** IR Dump ";

static const char *module_text(const char *dump) {
    return strchrnul(dump, '\n');
}

/* A module that the oracle cannot evaluate counts as right, so a pass is named only for what it is seen to
 * do. */
static bool is_wrong(struct check *check, const char *dump, bool *evaluated) {
    struct stages *stages = &check->stages, own = *stages;
    struct oracle_subject subject = oracle_program(stages->oracles[STAGE_OPTIMIZER])->subject;
    struct finding like = {STAGE_OPTIMIZER, .difference = {ANY_REASON}}, found;
    struct problem problem;
    const char *text = module_text(dump);
    LLVMModuleRef module = NULL;
    char *message = NULL;
    *evaluated = false;
    if (LLVMParseIRInContext(LLVMGetTypeContext(LLVMTypeOf(subject.function)),
                             LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "", true), &module,
                             &message)) {
        LLVMDisposeMessage(message);
        return false;
    }
    subject.function = LLVMGetNamedFunction(module, ir_name(subject.function));
    own.oracles[STAGE_OPTIMIZER] =
        subject.function && !LLVMIsDeclaration(subject.function) ? oracle_new(&subject, &problem) : NULL;
    *evaluated = own.oracles[STAGE_OPTIMIZER];
    struct examination examination = {4 * ORACLE_WAYS, .like = &like};
    bool wrong =
        *evaluated && stages_examine(&own, check->smallest, stages_run_reference(&own, check->smallest, 0),
                                     examination, &found, &problem) == EXAMINED_WRONG;
    oracle_free(own.oracles[STAGE_OPTIMIZER]);
    LLVMDisposeModule(module);
    return wrong;
}

static void name_pass(struct check *check, const char *before, const char *after) {
    const char *name = after + strlen("After "), *texts[] = {module_text(before) + 1, module_text(after) + 1};
    const char *artifacts[] = {"before-pass.ll", "after-pass.ll"};
    struct problem too_large;
    g_autofree char *pass = g_utf8_make_valid(name, (gssize)strcspn(name, " \n"));
    cJSON_AddStringToObject(check->result, "pass", pass);
    for (int i = 0; i < 2; i++)
        job_send_artifact(check->job, artifacts[i], texts[i], strlen(texts[i]), &too_large);
}

void check_blame_pass(struct check *check, LLVMValueRef unoptimized) {
    static const char *const options[] = {"assay", "-print-changed", "-print-module-scope"};
    struct problem problem;
    check_report_spent(check);
    job_keep_result(check->job, check->result);
    job_give_up_after(check->job, BLAME_MICROSECONDS);
    LLVMParseCommandLineOptions(G_N_ELEMENTS(options), options, NULL);
    g_free(job_take_log(check->job));
    if (!target_optimize_copy(check->stages.target, unoptimized, check->job->request->passes, &problem))
        return;
    g_autofree char *log = job_take_log(check->job);
    g_autoptr(GPtrArray) dumps = g_ptr_array_new();
    /* Every line of three stars ends a module; only some begin one. */
    for (char *line = strstr(log, "*** IR "); line; line = strstr(line + 1, "\n*** IR ")) {
        if (*line == '\n')
            *line++ = '\0';
        char *end = strchrnul(line, '\n');
        if (g_str_has_prefix(line, heading) && *end && !g_str_has_prefix(end, "\n*** IR ") && end[1])
            g_ptr_array_add(dumps, line + strlen(heading));
    }
    bool evaluated = false, before_evaluated = true;
    guint right = 0, wrong = dumps->len - 1;
    if (dumps->len < 2 || !g_str_has_prefix(dumps->pdata[0], "At Start") ||
        !is_wrong(check, dumps->pdata[wrong], &evaluated))
        return;
    while (wrong - right > 1) {
        guint middle = (right + wrong) / 2;
        if (is_wrong(check, dumps->pdata[middle], &evaluated)) {
            wrong = middle;
        } else {
            right = middle;
            before_evaluated = evaluated;
        }
    }
    if (before_evaluated)
        name_pass(check, dumps->pdata[right], dumps->pdata[wrong]);
}

void check_rehearse_passes(const struct check *check, LLVMValueRef kernel) {
    const char *passes = check->job->request->passes;
    if (!*passes || g_pattern_match_simple("default<O?>", passes))
        return;
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(kernel));
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("", context);
    LLVMSetTarget(module, LLVMGetTarget(LLVMGetGlobalParent(kernel)));
    LLVMSetModuleDataLayout(module, check->stages.target->data);
    LLVMValueRef empty = LLVMAddFunction(module, ir_name(kernel),
                                         LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, empty, ""));
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    cJSON *crashed = cJSON_Duplicate(check->result, true);
    report_verdict(
        crashed, VERDICT_UNSUPPORTED,
        "/passes: LLVM crashes or meets a limit with these even on an empty function, so that says "
        "nothing about the kernel; a pass may need another before it, or another target");
    job_keep_result(check->job, crashed);
    cJSON_Delete(crashed);
    struct problem told_again_by_the_real_run;
    target_optimize(check->stages.target, module, passes, &told_again_by_the_real_run);
    job_keep_result(check->job, NULL);
    g_free(job_take_log(check->job));
    LLVMDisposeModule(module);
}
