/* The families, and opening one of their targets. */
#include "worker/target/target.h"

#include "worker/target/amdgpu/amdgpu.h"
#include "worker/target/cpu/cpu.h"
#include "worker/target/nvptx/nvptx.h"

#include <llvm-c/Core.h>
#include <string.h>

static const struct target_family *const families[] = {
    &cpu_family,
    &amdgpu_family,
    &nvptx_family,
};

static void initialize_llvm(void) {
    static bool initialized;
    if (initialized)
        return;
    initialized = true;
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    LLVMInitializeAllAsmParsers();
    LLVMInitializeAllDisassemblers();
}

/* Machines are kept for the life of the process: a job inherits those that the warm-up prepared. */
static LLVMTargetMachineRef find_machine(const struct target *target, struct problem *problem) {
    static GHashTable *machines;
    if (!machines)
        machines = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strjoin(" ", target->triple, target->cpu, target->features, NULL);
    LLVMTargetMachineRef machine = g_hash_table_lookup(machines, key);
    if (machine)
        return machine;
    LLVMTargetRef back_end = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &back_end, &message)) {
        problem_set(problem, VERDICT_UNSUPPORTED, "%s", message);
        LLVMDisposeMessage(message);
        return NULL;
    }
    machine = LLVMCreateTargetMachine(back_end, target->triple, target->cpu, target->features,
                                      LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
    g_hash_table_insert(machines, g_steal_pointer(&key), machine);
    return machine;
}

static struct target *describe(const struct job *job, struct problem *problem) {
    initialize_llvm();
    size_t length = strcspn(job->target, ":");
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (strlen(families[i]->prefix) != length || strncmp(families[i]->prefix, job->target, length) != 0)
            continue;
        struct target *target = ARENA_NEW(job->arena, struct target, 1);
        *target = (struct target){.family = families[i], .job = job};
        const char *model = job->target[length] ? job->target + length + 1 : NULL;
        return families[i]->describe(target, model, problem) ? target : NULL;
    }
    problem_set(problem, VERDICT_UNSUPPORTED, "this worker has no %.*s targets", (int)length, job->target);
    return NULL;
}

struct target *target_open(const struct job *job, struct problem *problem) {
    struct target *target = describe(job, problem);
    if (!target || !(target->machine = find_machine(target, problem)))
        return NULL;
    target->data = arena_adopt(job->arena, LLVMCreateTargetDataLayout(target->machine),
                               (GDestroyNotify)LLVMDisposeTargetData);
    target->layout = arena_adopt(job->arena, LLVMCopyStringRepOfTargetData(target->data),
                                 (GDestroyNotify)LLVMDisposeMessage);
    return target;
}

cJSON *target_list(void) {
    cJSON *list = cJSON_CreateArray();
    struct job job = {.arena = arena_new(), .limits = &default_limits};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        for (const char *const *model = families[i]->models; model && *model; model++) {
            struct problem problem;
            job.target = arena_printf(job.arena, "%s%s%s", families[i]->prefix, **model ? ":" : "", *model);
            const struct target *target = describe(&job, &problem);
            if (!target || target->cannot_run)
                continue;
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddStringToObject(entry, "target", job.target);
            cJSON_AddStringToObject(entry, "executor", target->executor);
            cJSON_AddStringToObject(entry, "model", target->cpu);
            cJSON_AddItemToArray(list, entry);
        }
    }
    arena_free(job.arena);
    return list;
}
