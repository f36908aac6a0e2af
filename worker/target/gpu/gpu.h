/* What the GPU families share: adopting foreign IR, the entry points, and running batches on a device.
 * A family fills a `struct gpu_dialect`, picks a `struct gpu_device` in `describe`, and uses the gpu_
 * functions below as its hooks. */
#pragma once

#include "worker/target/target.h"

#include <llvm-c/Core.h>

/* Compiling. */

/* The same numbers on AMD and NVIDIA. */
enum { GPU_FLAT = 0, GPU_GLOBAL = 1, GPU_SHARED = 3, GPU_CONSTANT = 4, GPU_PRIVATE = 5 };

enum gpu_index { GPU_ITEM_ID, GPU_GROUP_ID, GPU_GROUP_SIZE, GPU_GROUP_COUNT };

struct gpu_dialect {
    LLVMCallConv kernel_convention;
    unsigned alloca_space;  /* where the back end wants allocas */
    unsigned uniform_space; /* loads from here go to scalar registers; 0 if there are none */
    /* Builds an i32, for axis 0, 1 or 2. */
    LLVMValueRef (*build_index)(LLVMBuilderRef builder, enum gpu_index index, unsigned axis);
    void (*build_barrier)(LLVMBuilderRef builder);
    /* The C library's functions that the back end does accurately as intrinsics, beyond the exact ones
     * (sqrt, fma, floor and so on): "expf", ..., then NULL. */
    const char *const *accurate_functions;
    bool exact_remainder; /* whether `frem` can stand for fmod */
};

/* The kernels that gpu_add_entry adds around a plain function: (inputs, outputs, i32 count). The first gives
 * each work-item an input. The second gives each workgroup one, and holds an inlined copy of the function. */
#define GPU_ENTRY "assay_entry"
#define GPU_UNIFORM_ENTRY "assay_uniform_entry"
enum { GPU_ENTRY_BLOCK = 64 };

/* A parameter of a hand-written kernel, among its argument bytes. */
struct gpu_argument {
    enum { GPU_VALUE, GPU_ADDRESS, GPU_CONTENTS, GPU_SHARED_OFFSET } kind;
    uint32_t offset, size;
    const uint64_t *leaf_bits; /* of a value: where each leaf starts */
};

/* What compiling found out that running needs. It is an object's `plan`. */
struct gpu_plan {
    const char *kernel;             /* the symbol to launch */
    struct gpu_argument *arguments; /* NULL for a plain function */
    uint32_t argument_bytes;
    uint32_t static_shared_bytes; /* the family's to fill, if it has GPU_SHARED_OFFSET arguments */
    bool has_uniform_entry;
    bool alone;       /* work-items would share state, so each input needs a launch of its own */
    double step_cost; /* no IR instruction of it takes more machine instructions; may be infinite */
};

/* A family's `adopt`, `before_emission` and `add_entry`. They use target->family->dialect. */
bool gpu_adopt(const struct target *target, LLVMValueRef function, struct problem *problem);
void gpu_before_emission(const struct target *target, LLVMModuleRef module);
bool gpu_add_entry(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                   struct object *object, struct problem *problem);

void gpu_inline_call(LLVMValueRef call, LLVMModuleRef module);

/* Running. */

/* A part of the reserved memory that the kernel may touch. Only a device that checks addresses needs them:
 * on the others, canaries and a comparison of `in` buffers catch stray writes. */
struct gpu_region {
    const char *name;
    uint64_t address, size;
    uint32_t slack; /* how far past the end a load may reach */
    bool writable;
};

struct gpu_launch {
    const char *kernel;
    struct launch shape;
    const void *arguments; /* the explicit ones, laid out as the kernel's ABI has them */
    size_t argument_bytes;
    const struct gpu_region *regions;
    size_t region_count;
    double seconds;      /* a real device reports ENDED_HANG after this long */
    uint64_t step_limit; /* an emulator does after this many instructions of one wave */
    uint32_t variant;    /* picks an emulator's garbage and its order of waves and workgroups */
    bool reversed;       /* the opposite order */
    bool timed;
};

struct gpu_report {
    enum ending ending;
    char why[512]; /* a noun phrase, such as "an illegal address" */
    bool located;  /* whether the next two say where the fault was, along x */
    uint32_t workgroup, work_item;
    uint64_t instructions; /* 0 if the device does not count them */
    double nanoseconds;    /* if `timed` */
};

/* Each device defines struct gpu_module as it likes. False, with a problem, means that the device could not
 * do it; a fault of the kernel is no such failure, and the device must work again afterwards. Addresses may
 * change then: they are asked for anew before every launch. */
struct gpu_module;

struct gpu_device {
    /* Several modules may be loaded at once. The job's arena owns the result. */
    struct gpu_module *(*load)(const struct target *target, struct object object, struct problem *problem);
    /* The module's one allocation: at least this large, and aligned to 256. Its contents need not survive. */
    bool (*reserve)(struct gpu_module *module, size_t bytes, uint64_t *address, struct problem *problem);
    /* Within the allocation or a global. */
    bool (*copy_in)(struct gpu_module *module, uint64_t to, const void *from, size_t bytes,
                    struct problem *problem);
    bool (*copy_out)(struct gpu_module *module, void *to, uint64_t from, size_t bytes,
                     struct problem *problem);
    /* Gives every global its initial value again. Called before each launch of a plan that is `alone`. */
    bool (*reset_globals)(struct gpu_module *module, struct problem *problem);
    /* An unknown name has address and size 0. */
    bool (*find_global)(struct gpu_module *module, const char *name, uint64_t *address, uint64_t *size,
                        struct problem *problem);
    /* Returns when the kernel has ended. `report` comes zeroed. */
    bool (*launch)(struct gpu_module *module, const struct gpu_launch *launch, struct gpu_report *report,
                   struct problem *problem);
    /* May be NULL. */
    void (*add_info)(const struct gpu_module *module, cJSON *info);
    /* An instruction of the last launch whose result may differ on hardware, or NULL. May be NULL. */
    const char *(*approximation)(const struct gpu_module *module);
};

/* The family's hooks of the same names. They use target->device, and refuse a target that `cannot_run`. */
struct loaded_code *gpu_load(const struct target *target, struct object object,
                             const struct signature *signature, struct problem *problem);
bool gpu_start(struct loaded_code *code, const struct run *run, struct problem *problem);
bool gpu_finish(struct loaded_code *code, const struct run *run, struct problem *problem);
void gpu_add_info(const struct loaded_code *code, cJSON *info);
const char *gpu_second_way(const struct loaded_code *code);
const char *gpu_approximation(const struct loaded_code *code);
