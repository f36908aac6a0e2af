/* AMD GPU code objects: linking LLVM's output, and loading the result. Works for any GFX.
 * The arena owns everything that is returned. Nothing here touches a file. */
#pragma once

#include "common/arena.h"
#include "worker/problem.h"

#include <stdint.h>

/* Where a loaded image lies in the emulated GPU's address space. */
#define CODE_OBJECT_ADDRESS UINT64_C(0x0000a55a00000000)

enum { CODE_OBJECT_MOST_SEGMENTS = 8 };

struct code_argument {
    const char *kind; /* the metadata's value kind: "by_value", "global_buffer", "hidden_grid_dims", ... */
    uint32_t offset, size;
};

/* The 64 bytes at the symbol NAME.kd. */
struct code_descriptor {
    uint32_t lds_bytes, scratch_bytes, kernarg_bytes, reserved;
    int64_t entry;
    uint32_t more_reserved[5], rsrc3, rsrc1, rsrc2;
    uint16_t properties, preload;
    uint32_t last_reserved;
};

struct code_resources {
    uint32_t vgprs, agprs, sgprs; /* where a GPU has AGPRs, `vgprs` includes them */
    uint32_t lds_bytes, scratch_bytes, wave_size, most_work_items;
    uint32_t required_block[3]; /* zeros if any block will do */
    bool dynamic_stack;         /* it needs more than scratch_bytes for each work-item */
};

struct code_kernel {
    const char *name;
    struct code_resources resources;
    const struct code_argument *arguments; /* the explicit ones, then the hidden ones */
    uint32_t argument_count, explicit_count;
    struct code_descriptor descriptor;
    uint64_t entry; /* an offset in the image */
};

struct code_segment {
    uint64_t offset, size; /* in the image */
    bool writable, executable;
    const uint8_t *initial; /* if writable: its bytes as loaded */
};

struct code_object {
    const char *gfx; /* such as "gfx942" */
    uint8_t *image;  /* relocated for CODE_OBJECT_ADDRESS */
    struct code_segment segments[CODE_OBJECT_MOST_SEGMENTS];
    struct code_kernel *kernels;
    uint32_t segment_count, kernel_count;
    GHashTable *symbols;
};

struct code_symbol {
    uint64_t address, size;
    uint8_t *bytes; /* in the image */
};

/* Links a relocatable object as `ld.lld -shared --no-undefined` would, into a file that HIP can load.
 * NULL on failure; an undefined symbol is `unsupported`, by name. */
const void *code_object_link(struct arena *arena, const void *bytes, size_t length, size_t *linked_length,
                             struct problem *problem);

/* Loads a linked code object, keeping no pointer into `bytes`. NULL on failure. */
struct code_object *code_object_load(struct arena *arena, const void *bytes, size_t length,
                                     struct problem *problem);

/* Both give NULL for an unknown name. A global with `private` linkage has no symbol. */
const struct code_kernel *code_object_kernel(const struct code_object *object, const char *name);
const struct code_symbol *code_object_symbol(const struct code_object *object, const char *name);

/* Gives every writable global its initial value again. */
void code_object_reset(const struct code_object *object);
