/* Runs the machine code of an AMD GPU code object on the host, checking what hardware does not.
 * It uses no file, process or thread. docs/amdgpu-emulator.md describes it. */
#pragma once

#include "worker/batch.h"
#include "worker/target/amdgpu/code_object.h"

enum {
    EMULATOR_MOST_APPROXIMATE = 32,
    EMULATOR_DYNAMIC_STACK_BYTES = 128 << 10, /* for each work-item; needing more is ENDED_AT_LIMIT */
};

/* The emulator's own memory lies from here up. Any host pointer is below it. */
#define EMULATOR_RESERVED_ADDRESSES (UINT64_C(1) << 47)

/* Global memory that kernels may touch. */
struct emulator_region {
    const char *name; /* for messages */
    uint64_t address; /* as the kernel sees it; it need not equal `bytes` */
    void *bytes;
    uint64_t size;
    /* How far past the end a load may reach, as LLVM widens aligned loads. It gets garbage from there;
     * `bytes` is never read past `size`. */
    uint32_t slack;
    bool writable;
};

enum emulator_order { EMULATOR_FORWARD, EMULATOR_BACKWARD, EMULATOR_SCATTERED };

struct emulator_launch {
    const struct code_kernel *kernel;
    uint32_t grid[3], block[3]; /* workgroups, and work-items in each; a dimension left 0 counts as 1 */
    const void *arguments;      /* the explicit ones, each at its code_argument's offset */
    size_t argument_bytes;
    uint32_t dynamic_lds_bytes; /* follow the kernel's own LDS */
    uint64_t step_limit;        /* a wave that needs more instructions than this is ENDED_HANG */
    enum emulator_order wave_order, workgroup_order;
    uint32_t seed; /* picks the garbage, which is the same for every work-item, and the scattered order */
};

struct emulator_report {
    /* ENDED_NORMALLY, or the first fault, which stops the launch: ENDED_MEMORY, ENDED_TRAP, ENDED_HANG,
     * ENDED_AT_LIMIT, or ENDED_UNDEFINED for a missing s_waitcnt, an undeclared register or a wild jump. */
    enum ending ending;
    char why[512];                       /* names the instruction and work-item, and any region and offset */
    uint32_t workgroup[3], work_item[3]; /* at fault; for a whole wave, its first active work-item */
    uint64_t instructions;               /* wave instructions executed */
    /* Instructions that ran and whose last bits may differ on hardware. The emulator owns the names. */
    const char *approximate[EMULATOR_MOST_APPROXIMATE];
    uint32_t approximate_count;
};

/* Whether code for a GFX, such as "gfx942", can be run. */
bool emulator_supports(const char *gfx);

/* Whether a mnemonic, without any _e32, _e64, _sdwa or _dpp, has a meaning here. The first call,
 * or the first launch, builds the table of mnemonics for the whole process. */
bool emulator_knows(const char *mnemonic);

/* Owned by the arena. Keep it for many launches: each instruction is decoded once, when first reached.
 * NULL, and `unsupported`, for another GFX. */
struct emulator *emulator_new(struct arena *arena, const struct code_object *object, struct problem *problem);

/* Replaces the regions, which must not overlap. The array is copied; the names and bytes are not.
 * The code object's own globals are always there, and keep their values between launches. */
void emulator_set_regions(struct emulator *emulator, const struct emulator_region *regions, size_t count);

/* True if the kernel ran, to its end or to a fault. False with `unsupported` if it reached an instruction,
 * modifier or mode that is not known, and with `invalid` for a launch that the GPU would refuse. */
bool emulator_run(struct emulator *emulator, const struct emulator_launch *launch,
                  struct emulator_report *report, struct problem *problem);
