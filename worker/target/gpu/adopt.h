/* The steps of making foreign IR a GPU's own. */
#pragma once

#include "worker/ir.h"
#include "worker/target/gpu/gpu.h"

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(LLVMBuilderRef, LLVMDisposeBuilder, NULL)

/* Moves allocas and globals out of the flat address space, and makes callees copy what is `byval` there. */
void gpu_move_to_spaces(const struct gpu_dialect *dialect, LLVMModuleRef module);

/* Gives a body to each declared built-in of OpenCL C, ocml and ockl that is known. */
void gpu_define_builtins(const struct gpu_dialect *dialect, LLVMModuleRef module);

/* Does so for the functions of the C library that the back end can compute accurately. */
void gpu_define_library(const struct gpu_dialect *dialect, LLVMModuleRef module);

/* A new local variable of the function in which the builder stands. */
LLVMValueRef gpu_build_local(LLVMBuilderRef builder, LLVMTypeRef type, unsigned align);

static inline unsigned gpu_space_of(LLVMValueRef pointer) {
    return LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
}

static inline LLVMAttributeRef gpu_flag(LLVMContextRef context, const char *name, uint64_t value) {
    return LLVMCreateEnumAttribute(context, ir_attribute_kind(name), value);
}
