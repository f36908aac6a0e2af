/* The `llvm` kind: IR as text. */
#pragma once

#include "worker/front/front.h"

/* What a kind is asked to build. */
struct front_order {
    const struct target *target;
    const struct kernel_spec *spec;
    const char *role; /* "kernel" or "reference", as the request calls it */
    LLVMContextRef context;
    LLVMModuleRef kernel_module; /* for a reference, where the kernel is */
};

/* A verified function, in a module that the context owns; or NULL. */
LLVMValueRef front_llvm_build(const struct front_order *order, struct problem *problem);

/* A verified module without debug information, which the context owns; or NULL. */
LLVMModuleRef front_llvm_parse(const struct front_order *order, struct problem *problem);

/* The module as it is written, unverified; or NULL and a message for LLVMDisposeMessage. */
LLVMModuleRef front_parse_text(LLVMContextRef context, const char *text, const char *name, char **message);
