/* A target compiles LLVM IR and runs the machine code. Each family is one row in target.c. */
#pragma once

#include "worker/batch.h"
#include "worker/job.h"

#include <llvm-c/TargetMachine.h>

struct target {
    const struct target_family *family;
    const struct job *job;
    const char *triple, *cpu, *features, *layout;
    LLVMTargetMachineRef machine;
    LLVMTargetDataRef data;
    const char *executor;              /* "native", "emulator" or "device" */
    const char *cannot_run;            /* why code for it compiles here but cannot run; else NULL */
    const struct gpu_device *device;   /* what runs a GPU's code */
    uint32_t compute_units, wave_size; /* of the real GPU that runs it; else 0 */
};

struct object {
    const void *bytes; /* owned by the job's arena */
    size_t length;
    struct gpu_plan *plan; /* from a GPU's add_entry */
};

/* One batch for loaded machine code. */
struct run {
    const struct batch *batch;
    /* On entry `endings` says what to run: each input marked ENDED_NORMALLY. After the first input that
     * ends otherwise, later ones may be marked ENDED_NOT_RUN. */
    struct outcome *outcome;
    double seconds;      /* of processor time, after which one input is ENDED_HANG */
    double *nanoseconds; /* NULL, or receives the time of one call, for each input that ran */
    bool second_way;     /* see the family's hook of that name */
};

struct target_family {
    const char *prefix;
    const char *const *models; /* those that /v1/targets lists, then NULL; "" is the bare prefix */
    const struct gpu_dialect *dialect;
    bool object_is_text; /* its driver takes assembly */
    /* Fills triple, cpu, features, executor, cannot_run and device. `model` is NULL for a bare prefix. */
    bool (*describe)(struct target *target, const char *model, struct problem *problem);
    /* What adopting needs beyond the shared part, which comes first. May see a module twice. May be NULL. */
    bool (*adopt)(const struct target *target, LLVMValueRef function, struct problem *problem);
    /* Last changes to the copy that is about to be emitted, as assembly or as an object. May be NULL. */
    void (*before_emission)(const struct target *target, LLVMModuleRef module);
    /* Adds the entry point that `load` will call. */
    bool (*add_entry)(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                      struct object *object, struct problem *problem);
    /* Turns what LLVM emitted into the object that is stored and loaded. May be NULL. */
    bool (*link)(const struct target *target, struct object *object, struct problem *problem);
    /* Adds to the plan what only the finished object tells. May be NULL. */
    bool (*complete_plan)(const struct target *target, struct object object, struct problem *problem);
    /* Adds what an object needs to a result's `info`, whether or not it can run. May be NULL. */
    void (*add_resources)(const struct target *target, struct object object, cJSON *info);
    /* Several objects of one signature may be loaded at once. The job's arena owns the result. */
    struct loaded_code *(*load)(const struct target *target, struct object object,
                                const struct signature *signature, struct problem *problem);
    /* `start` may return before the work is done; one run is in flight at a time. */
    bool (*start)(struct loaded_code *code, const struct run *run, struct problem *problem);
    bool (*finish)(struct loaded_code *code, const struct run *run, struct problem *problem);
    /* Adds facts about the code and its runs to a result's `info`. May be NULL. */
    void (*add_info)(const struct loaded_code *code, cJSON *info);
    /* Another way to run the code, which must be as right: "with uniform arguments". Either may be NULL. */
    const char *(*second_way)(const struct loaded_code *code);
    /* An instruction of the last run whose last bits may differ on hardware. Either may be NULL. */
    const char *(*approximation)(const struct loaded_code *code);
};

/* Starts the line on standard error for an error that LLVM reports, in case it crashes afterwards. */
#define TARGET_ERROR_MARK "LLVM reports: "

/* The `targets` of a HELLO. */
cJSON *target_list(void);

bool target_is_gpu_kernel(LLVMValueRef function);

/* The job's target, owned by its arena. */
struct target *target_open(const struct job *job, struct problem *problem);

/* The target wins: replaces the triple, layout, CPU and features of the function's module, and keeps
 * the function, with its signature, through any passes. */
bool target_adopt(const struct target *target, LLVMValueRef function, struct problem *problem);

/* With one thread and no linker, every global becomes a plain one. */
void target_make_globals_plain(const struct target *target, LLVMModuleRef module);

/* Deletes the other functions of its module that neither this one nor any global leads to. */
void target_isolate(LLVMValueRef function);

/* The pipeline that LLVM is given for a request's `passes`, for g_free. */
char *target_pipeline(const char *passes);

/* The next three, like front_build, enter their own phase and go back to PHASE_CHECK. */

/* Runs an `opt` pipeline in place, then the verifier. A pipeline that does not parse is `invalid`;
 * IR that no longer verifies is `fail`. */
bool target_optimize(const struct target *target, LLVMModuleRef module, const char *passes,
                     struct problem *problem);

/* The function in a module of its own, which the job's arena owns, after the passes. */
LLVMValueRef target_optimize_copy(const struct target *target, LLVMValueRef function, const char *passes,
                                  struct problem *problem);

/* The module that the back end is given, for LLVMDisposeModule; or NULL. With a signature it has the entry
 * point, and `object` gets its plan. */
LLVMModuleRef target_module_to_emit(const struct target *target, LLVMValueRef kernel,
                                    const struct signature *signature, struct object *object,
                                    struct problem *problem);

/* Gives its plan to an object that target_emit_object made of the same kernel in another job. */
bool target_reuse_object(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                         struct object *object, struct problem *problem);

/* Both work on a copy, and leave the function's module as it is. */
bool target_emit_assembly(const struct target *target, LLVMValueRef kernel, struct object *text,
                          struct problem *problem);
bool target_emit_object(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                        struct object *object, struct problem *problem);
