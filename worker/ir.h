/* Walking LLVM's objects. */
#pragma once

#include "worker/problem.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

#define FOR_EACH_FUNCTION(f, module) \
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
#define FOR_EACH_GLOBAL(g, module) \
    for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
#define FOR_EACH_BLOCK(b, function) \
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
#define FOR_EACH_INSTRUCTION(i, block) \
    for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i))

static inline const char *ir_name(LLVMValueRef value) {
    size_t length = 0;
    return LLVMGetValueName2(value, &length);
}

/* Kind numbers differ between LLVM versions. Zero for an attribute that this version lacks. */
static inline unsigned ir_attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

/* The attribute at an index of a function or a call, or NULL. */
static inline LLVMAttributeRef ir_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name) {
    unsigned kind = ir_attribute_kind(name);
    if (!kind)
        return NULL;
    return LLVMIsAFunction(holder) ? LLVMGetEnumAttributeAtIndex(holder, index, kind)
                                   : LLVMGetCallSiteEnumAttribute(holder, index, kind);
}

/* The instruction's metadata node of that kind, or NULL. */
static inline LLVMValueRef ir_metadata(LLVMValueRef instruction, const char *name) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(instruction));
    return LLVMGetMetadata(instruction, LLVMGetMDKindIDInContext(context, name, strlen(name)));
}

static inline LLVMValueRef ir_switch_case(LLVMValueRef terminator, unsigned successor) {
#if ASSAY_LLVM >= 22
    return LLVMGetSwitchCaseValue(terminator, successor);
#else
    return LLVMGetOperand(terminator, 2 * successor);
#endif
}

static inline bool ir_lacks_body(LLVMValueRef function) {
    return LLVMIsDeclaration(function) && !LLVMGetIntrinsicID(function) && LLVMGetFirstUse(function);
}

/* Builds a call of an intrinsic, by its name without type suffixes. */
LLVMValueRef ir_build_intrinsic(LLVMBuilderRef builder, const char *name, LLVMTypeRef *overloads,
                                size_t overload_count, LLVMValueRef *arguments, unsigned argument_count);

/* In the same context, and with the same types. */
LLVMModuleRef ir_copy_module(LLVMModuleRef module);

/* For a pass that Assay itself names. `machine` may be NULL. */
void ir_run_pass(LLVMModuleRef module, const char *pass, LLVMTargetMachineRef machine);

/* False if the module is ill-formed; the message is then the complaint and the verifier's words. */
bool ir_verify(LLVMModuleRef module, enum verdict verdict, const char *complaint, struct problem *problem);
