/* What is launched: kernels around a plain function, or a hand-written kernel as it is. */
#include "common/extent.h"
#include "worker/shape.h"
#include "worker/target/gpu/adopt.h"
#include "worker/target/record.h"

#include <math.h>

/* Several times what scalar registers hold. LLVM's time to spill more grows with the square. */
enum { UNIFORM_BYTES_LIMIT = 2048 };

struct wrapping {
    const struct gpu_dialect *dialect;
    const struct signature *signature;
    struct records records;
    LLVMValueRef function;
    LLVMBuilderRef builder;
};

static LLVMValueRef record_at(LLVMBuilderRef builder, LLVMValueRef base, LLVMValueRef index, size_t bytes) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(base));
    LLVMTypeRef wide = LLVMInt64TypeInContext(context);
    LLVMValueRef offset = LLVMBuildNUWMul(builder, LLVMBuildZExt(builder, index, wide, ""),
                                          LLVMConstInt(wide, bytes, false), "");
    return LLVMBuildInBoundsGEP2(builder, LLVMInt8TypeInContext(context), base, &offset, 1, "");
}

/* A struct that a GPU's own ABI passes or returns lies on the caller's stack. */
static void pass_on_stack(const struct wrapping *w, LLVMValueRef call, LLVMValueRef input) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(call));
    LLVMTypeRef wide = LLVMInt64TypeInContext(context);
    LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
    for (int i = 0; i < w->signature->parameter_count; i++) {
        int index = w->signature->parameters[i].buffer;
        if (index < 0 || gpu_space_of(LLVMGetOperand(call, i)) != GPU_PRIVATE)
            continue;
        const struct buffer *buffer = &w->signature->buffers[index];
        LLVMValueRef bytes = LLVMConstInt(wide, buffer->most_bytes, false);
        LLVMPositionBuilderBefore(
            w->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block))));
        LLVMValueRef local = gpu_build_local(
            w->builder, LLVMArrayType2(LLVMInt8TypeInContext(context), buffer->most_bytes), buffer->align);
        LLVMPositionBuilderBefore(w->builder, call);
        LLVMValueRef address =
            LLVMBuildLoad2(w->builder, LLVMPointerTypeInContext(context, GPU_GLOBAL),
                           record_at(w->builder, input, LLVMConstInt(wide, index, false), 8), "");
        LLVMBuildMemCpy(w->builder, local, 1, address, 1, bytes);
        LLVMSetOperand(call, i,
                       LLVMBuildPointerCast(w->builder, local, LLVMTypeOf(LLVMGetOperand(call, i)), ""));
        LLVMPositionBuilderAtEnd(w->builder, block);
        if (buffer->access == ACCESS_OUT || buffer->access == ACCESS_INOUT)
            LLVMBuildMemCpy(w->builder, address, 1, local, 1, bytes);
    }
}

/* Returns its call of the function. */
static LLVMValueRef add_kernel(const struct wrapping *w, const char *name, bool uniform) {
    LLVMModuleRef module = LLVMGetGlobalParent(w->function);
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMBuilderRef builder = w->builder;
    LLVMTypeRef word = LLVMInt32TypeInContext(context);
    LLVMTypeRef types[] = {
        LLVMPointerTypeInContext(context, uniform ? w->dialect->uniform_space : GPU_GLOBAL),
        LLVMPointerTypeInContext(context, GPU_GLOBAL), word};
    LLVMValueRef kernel =
        LLVMAddFunction(module, name, LLVMFunctionType(LLVMVoidTypeInContext(context), types, 3, false));
    LLVMSetFunctionCallConv(kernel, w->dialect->kernel_convention);
    LLVMSetVisibility(kernel, LLVMProtectedVisibility);
    LLVMAddAttributeAtIndex(kernel, 1, gpu_flag(context, "align", 8));
    /* The kernel sets the mode of floats for all that it calls. */
    g_autofree LLVMAttributeRef *attributes =
        g_new(LLVMAttributeRef, LLVMGetAttributeCountAtIndex(w->function, LLVMAttributeFunctionIndex) + 1);
    LLVMGetAttributesAtIndex(w->function, LLVMAttributeFunctionIndex, attributes);
    for (unsigned i = 0, length = 0;
         i < LLVMGetAttributeCountAtIndex(w->function, LLVMAttributeFunctionIndex); i++)
        if (LLVMIsStringAttribute(attributes[i]) &&
            strstr(LLVMGetStringAttributeKind(attributes[i], &length), "denormal-fp-math"))
            LLVMAddAttributeAtIndex(kernel, LLVMAttributeFunctionIndex, attributes[i]);

    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, kernel, ""));
    LLVMValueRef index = w->dialect->build_index(builder, GPU_GROUP_ID, 0);
    if (!uniform) {
        LLVMBasicBlockRef work = LLVMAppendBasicBlockInContext(context, kernel, ""),
                          idle = LLVMAppendBasicBlockInContext(context, kernel, "");
        index = LLVMBuildMul(builder, index, LLVMConstInt(word, GPU_ENTRY_BLOCK, false), "");
        index = LLVMBuildAdd(builder, index, w->dialect->build_index(builder, GPU_ITEM_ID, 0), "");
        LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, index, LLVMGetParam(kernel, 2), ""), work,
                        idle);
        LLVMPositionBuilderAtEnd(builder, idle);
        LLVMBuildRetVoid(builder);
        LLVMPositionBuilderAtEnd(builder, work);
    }
    LLVMValueRef input = record_at(builder, LLVMGetParam(kernel, 0), index, w->records.input.bytes),
                 output = record_at(builder, LLVMGetParam(kernel, 1), index, w->records.output.bytes);
    LLVMValueRef call = records_build_call(&w->records, w->signature, builder, w->function, input, output);
    pass_on_stack(w, call, input);
    LLVMBuildRetVoid(builder);
    return call;
}

/* A callee gets its arguments in vector registers, so only an inlined copy can be uniform. */
void gpu_inline_call(LLVMValueRef call, LLVMModuleRef module) {
    LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ir_attribute_kind("noinline"));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             gpu_flag(LLVMGetModuleContext(module), "alwaysinline", 0));
    ir_run_pass(module, "always-inline", NULL);
}

static bool can_be_passed(LLVMValueRef function, const struct signature *signature, struct problem *problem) {
    for (int i = 0; i < signature->parameter_count; i++) {
        unsigned space =
            signature->parameters[i].buffer < 0 ? GPU_FLAT : gpu_space_of(LLVMGetParam(function, i));
        bool sizes_itself = ir_attribute(function, i + 1, "byval") ||
                            ir_attribute(function, i + 1, "byref") || ir_attribute(function, i + 1, "sret");
        bool special =
            target_is_gpu_kernel(function) ? space == GPU_SHARED : space == GPU_PRIVATE && sizes_itself;
        if (space != GPU_FLAT && space != GPU_GLOBAL && space != GPU_CONSTANT && !special)
            return problem_set(problem, VERDICT_UNSUPPORTED, "parameter `%s` points into address space %u",
                               signature->parameters[i].name, space);
    }
    return true;
}

static bool wrap(const struct target *target, LLVMValueRef function, const struct signature *signature,
                 struct gpu_plan *plan, struct problem *problem) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    const char *const names[] = {GPU_ENTRY, GPU_UNIFORM_ENTRY};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (LLVMGetNamedFunction(module, names[i]) || LLVMGetNamedGlobal(module, names[i]))
            return problem_set(problem, VERDICT_UNSUPPORTED, "the name @%s is reserved", names[i]);
    FOR_EACH_GLOBAL (global, module)
        plan->alone |= !LLVMIsGlobalConstant(global) && LLVMGetFirstUse(global);
    for (int b = 0; b < signature->buffer_count; b++)
        plan->alone |= signature->buffers[b].symbol != NULL;
    /* A target's own intrinsics may tell work-items apart, or pass values between them. */
    FOR_EACH_FUNCTION (each, module)
        plan->alone |=
            g_str_has_prefix(ir_name(each), "llvm.amdgcn.") || g_str_has_prefix(ir_name(each), "llvm.nvvm.");
    g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    struct wrapping w = {target->family->dialect, signature, records_lay_out(target->job->arena, signature),
                         function, builder};
    plan->kernel = GPU_ENTRY;
    add_kernel(&w, GPU_ENTRY, false);
    if ((plan->has_uniform_entry = w.dialect->uniform_space && w.records.input.bytes < UNIFORM_BYTES_LIMIT))
        gpu_inline_call(add_kernel(&w, GPU_UNIFORM_ENTRY, true), module);
    return true;
}

static bool place_leaves(const struct target *target, LLVMTypeRef type, struct gpu_argument *argument,
                         struct problem *problem) {
    struct shape shape;
    if (!shape_of_type(target->job->arena, target->data, type, target->job->limits, &shape, problem))
        return false;
    uint64_t *bits = ARENA_NEW(target->job->arena, uint64_t, shape.count);
    for (uint32_t i = 0; i < shape.count; i++)
        bits[i] = shape.leaves[i].run ? 8 * shape.leaves[i].offset : bits[i - 1] + shape.leaves[i].type.bits;
    argument->leaf_bits = bits;
    return true;
}

/* Each argument lies at its natural alignment. */
static bool lay_out_arguments(const struct target *target, LLVMValueRef kernel,
                              const struct signature *signature, struct gpu_plan *plan,
                              struct problem *problem) {
    plan->kernel = arena_printf(target->job->arena, "%s", ir_name(kernel));
    plan->arguments = ARENA_NEW(target->job->arena, struct gpu_argument, signature->parameter_count + 1);
    plan->alone = true;
    for (int i = 0; i < signature->parameter_count; i++) {
        struct gpu_argument *argument = &plan->arguments[i];
        LLVMAttributeRef contents = ir_attribute(kernel, i + 1, "byref"),
                         stated = ir_attribute(kernel, i + 1, "align");
        contents = contents ? contents : ir_attribute(kernel, i + 1, "byval");
        LLVMTypeRef type =
            contents ? LLVMGetTypeAttributeValue(contents) : LLVMTypeOf(LLVMGetParam(kernel, i));
        uint32_t align = contents && stated ? LLVMGetEnumAttributeValue(stated)
                                            : LLVMABIAlignmentOfType(target->data, type);
        argument->kind = contents                                         ? GPU_CONTENTS
                         : signature->parameters[i].buffer < 0            ? GPU_VALUE
                         : LLVMGetPointerAddressSpace(type) == GPU_SHARED ? GPU_SHARED_OFFSET
                                                                          : GPU_ADDRESS;
        argument->offset = rounded_up(plan->argument_bytes, align);
        argument->size = LLVMABISizeOfType(target->data, type);
        plan->argument_bytes = argument->offset + argument->size;
        if (argument->kind == GPU_VALUE && !place_leaves(target, type, argument, problem))
            return false;
    }
    return true;
}

/* A generous bound on the machine instructions that stand for one IR instruction. */
static double cost_of(LLVMTargetDataRef data, LLVMValueRef instruction) {
    enum { EACH_WORD = 32, ROUNDS_OF_FREM = 128 };
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    /* Either may loop for as long as the data says, or wait for another workgroup. */
    bool waits = opcode == LLVMAtomicCmpXchg || opcode == LLVMAtomicRMW ||
                 (opcode == LLVMLoad && (LLVMGetVolatile(instruction) || LLVMGetOrdering(instruction)));
    LLVMValueRef length = LLVMIsAMemIntrinsic(instruction) ? LLVMGetOperand(instruction, 2) : NULL;
    if (waits || (length && !LLVMIsAConstantInt(length)))
        return INFINITY;
    double bits = length ? 8.0 * (double)LLVMConstIntGetZExtValue(length) : 64, lanes = 1;
    for (int i = -1; i < LLVMGetNumOperands(instruction); i++) {
        LLVMTypeRef type = LLVMTypeOf(i < 0 ? instruction : LLVMGetOperand(instruction, i));
        if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
            lanes = fmax(lanes, LLVMGetVectorSize(type));
            type = LLVMGetElementType(type);
        }
        if (LLVMTypeIsSized(type))
            bits = fmax(bits, (double)LLVMSizeOfTypeInBits(data, type));
    }
    bool divides = opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem;
    double rounds = opcode == LLVMFRem   ? ROUNDS_OF_FREM
                    : divides            ? (bits > 64 ? bits : 4)
                    : opcode == LLVMMul  ? bits / 64
                    : opcode == LLVMCall ? 2
                                         : 1;
    return lanes * rounds * bits / 32 * EACH_WORD;
}

bool gpu_add_entry(const struct target *target, LLVMValueRef kernel, const struct signature *signature,
                   struct object *object, struct problem *problem) {
    struct gpu_plan *plan = object->plan = ARENA_NEW(target->job->arena, struct gpu_plan, 1);
    FOR_EACH_FUNCTION (function, LLVMGetGlobalParent(kernel))
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                plan->step_cost = fmax(plan->step_cost, cost_of(target->data, instruction));
    return can_be_passed(kernel, signature, problem) &&
           (target_is_gpu_kernel(kernel) ? lay_out_arguments : wrap)(target, kernel, signature, plan,
                                                                     problem);
}
