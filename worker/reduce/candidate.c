#include "worker/reduce/candidate.h"

#include "common/json.h"
#include "worker/check/reach.h"
#include "worker/ir.h"

static bool has_input(LLVMValueRef kernel, const struct reach *reach, const char *name) {
    for (guint i = 0; *name == '@' && i < reach->globals->len; i++)
        if (g_str_equal(ir_name(reach->globals->pdata[i]), name + 1))
            return true;
    for (LLVMValueRef each = LLVMGetFirstParam(kernel); each; each = LLVMGetNextParam(each)) {
        const char *own = ir_name(each);
        if (g_str_has_prefix(own, name) && (!own[strlen(name)] || g_str_equal(own + strlen(name), ".coerce")))
            return true;
    }
    return false;
}

void candidate_fit(struct arena *arena, struct request *request, LLVMValueRef kernel) {
    struct reach *reach = reach_new(arena);
    reach_add(reach, kernel);
    int kept = 0;
    for (int i = 0; i < request->arg_count; i++)
        if (has_input(kernel, reach, request->args[i].key))
            request->args[kept++] = request->args[i];
    request->arg_count = kept;
    for (int i = 0; i < request->case_count; i++) {
        cJSON *values = arena_adopt(arena, cJSON_CreateObject(), (GDestroyNotify)cJSON_Delete);
        const cJSON *value = NULL;
        cJSON_ArrayForEach (value, request->cases[i].args)
            if (has_input(kernel, reach, value->string))
                cJSON_AddItemToObject(values, value->string, cJSON_Duplicate(value, true));
        request->cases[i].args = values;
    }
}

/* Without the suffixes for its types. */
static char *intrinsic_name(LLVMValueRef callee) {
    char *name = g_strdup(ir_name(callee));
    for (char *dot;
         (dot = strrchr(name, '.')) && LLVMLookupIntrinsicID(name, dot - name) == LLVMGetIntrinsicID(callee);)
        *dot = '\0';
    return name;
}

/* The C API names an opcode only by printing it. A copy has no name to be mistaken for it. */
static char *opcode_name(LLVMValueRef instruction) {
    if (LLVMIsACallInst(instruction))
        return g_strdup("call");
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    char *text = LLVMPrintValueToString(copy);
    const char *word = text + strspn(text, " ");
    word += g_str_has_prefix(word, "<badref> = ") ? strlen("<badref> = ") : 0;
    char *name = g_strndup(word, strcspn(word, " "));
    LLVMDisposeMessage(text);
    LLVMDeleteInstruction(copy);
    return name;
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void add_operations(cJSON *facts, const struct reach *reach) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    int count = 0;
    for (guint i = 0; i < reach->functions->len; i++)
        FOR_EACH_BLOCK (block, reach->functions->pdata[i])
            FOR_EACH_INSTRUCTION (instruction, block) {
                LLVMValueRef callee =
                    LLVMIsAIntrinsicInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
                int kind =
                    callee ? -(int)LLVMGetIntrinsicID(callee) : (int)LLVMGetInstructionOpcode(instruction);
                if (g_hash_table_add(seen, GINT_TO_POINTER(kind)))
                    g_ptr_array_add(names, callee ? intrinsic_name(callee) : opcode_name(instruction));
                count++;
            }
    g_ptr_array_sort(names, by_text);
    g_ptr_array_add(names, NULL);
    g_autofree char *signature = g_strjoinv(" ", (char **)names->pdata);
    cJSON_AddNumberToObject(facts, "instructions", count);
    cJSON_AddStringToObject(facts, "signature", signature);
}

static void send_text(const struct job *job, const char *name, const char *text) {
    struct problem too_large;
    job_send_artifact(job, name, text, strlen(text), &too_large);
}

void candidate_send_facts(const struct target *target, LLVMValueRef kernel) {
    const struct job *job = target->job;
    struct reach *reach = reach_new(job->arena);
    reach_add(reach, kernel);
    g_autoptr(cJSON) facts = cJSON_CreateObject();
    add_operations(facts, reach);
    unsigned major = 0, minor = 0, patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    cJSON_AddStringToObject(facts, "llvm", arena_printf(job->arena, "%u.%u.%u", major, minor, patch));
    g_autofree char *pipeline = target_pipeline(job->request->passes);
    cJSON_AddStringToObject(facts, "pipeline", pipeline);
    /* A named x86 model differs from LLVM's only in what a hypervisor hides, and no kernel can use. */
    bool has_features = *target->features && !g_str_has_prefix(job->target, "cpu:");
    cJSON_AddStringToObject(facts, "options",
                            arena_printf(job->arena, "-mtriple=%s -mcpu=%s%s%s", target->triple, target->cpu,
                                         has_features ? " -mattr=" : "",
                                         has_features ? target->features : ""));
    g_autofree char *text = json_print(facts);
    send_text(job, CANDIDATE_FACTS, text);
}

static void send_module(const struct target *target, const char *name, LLVMValueRef optimized,
                        const struct signature *signature) {
    struct problem met_again_by_emitting;
    LLVMModuleRef module =
        target_module_to_emit(target, optimized, signature, &(struct object){0}, &met_again_by_emitting);
    if (!module)
        return;
    char *text = LLVMPrintModuleToString(module);
    send_text(target->job, name, text);
    LLVMDisposeMessage(text);
    LLVMDisposeModule(module);
}

void candidate_send_modules(const struct target *target, LLVMValueRef optimized,
                            const struct signature *signature) {
    send_module(target, CANDIDATE_ALONE, optimized, NULL);
    send_module(target, CANDIDATE_CALLED, optimized, signature);
}
