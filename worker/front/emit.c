#include "worker/front/emit.h"

#include "worker/ir.h"

#include <glib.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

LLVMTypeRef emit_type(const struct emitter *e, struct scalar_type type, unsigned lanes) {
    static LLVMTypeRef (*const floats[])(LLVMContextRef) = {[SCALAR_HALF] = LLVMHalfTypeInContext,
                                                            [SCALAR_BFLOAT] = LLVMBFloatTypeInContext,
                                                            [SCALAR_FLOAT] = LLVMFloatTypeInContext,
                                                            [SCALAR_DOUBLE] = LLVMDoubleTypeInContext};
    LLVMTypeRef element =
        scalar_is_float(type) ? floats[type.kind](e->context) : LLVMIntTypeInContext(e->context, type.bits);
    return lanes ? LLVMVectorType(element, lanes) : element;
}

LLVMTypeRef emit_int_type(const struct emitter *e, unsigned bits, unsigned lanes) {
    return emit_type(e, (struct scalar_type){SCALAR_INT, bits}, lanes);
}

unsigned emit_lanes_of(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 0;
}

LLVMTypeRef emit_element_of(LLVMTypeRef type) {
    return emit_lanes_of(type) ? LLVMGetElementType(type) : type;
}

static LLVMValueRef constant_splat(LLVMValueRef scalar, unsigned lanes) {
    g_autofree LLVMValueRef *all = g_new(LLVMValueRef, lanes);
    for (unsigned i = 0; i < lanes; i++)
        all[i] = scalar;
    return lanes ? LLVMConstVector(all, lanes) : scalar;
}

LLVMValueRef emit_constant(LLVMTypeRef type, uint64_t value) {
    return constant_splat(LLVMConstIntOfArbitraryPrecision(emit_element_of(type), 1, &value),
                          emit_lanes_of(type));
}

LLVMValueRef emit_i64(const struct emitter *e, uint64_t value) {
    return emit_constant(emit_int_type(e, 64, 0), value);
}

LLVMValueRef emit_splat(const struct emitter *e, LLVMValueRef scalar, unsigned lanes) {
    if (!lanes || LLVMIsConstant(scalar))
        return constant_splat(scalar, lanes);
    LLVMValueRef none = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
    return LLVMBuildShuffleVector(e->builder,
                                  LLVMBuildInsertElement(e->builder, none, scalar, emit_i64(e, 0), ""), none,
                                  LLVMConstNull(emit_int_type(e, 32, lanes)), "");
}

LLVMValueRef emit_binary(const struct emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildBinOp(e->builder, opcode, a, b, "");
}

LLVMValueRef emit_with(const struct emitter *e, LLVMOpcode opcode, LLVMValueRef a, uint64_t number) {
    return emit_binary(e, opcode, a, emit_constant(LLVMTypeOf(a), number));
}

LLVMValueRef emit_compare(const struct emitter *e, LLVMIntPredicate predicate, LLVMValueRef a,
                          LLVMValueRef b) {
    return LLVMBuildICmp(e->builder, predicate, a, b, "");
}

LLVMValueRef emit_select(const struct emitter *e, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSelect(e->builder, condition, a, b, "");
}

LLVMValueRef emit_divide_up(const struct emitter *e, LLVMValueRef a, uint64_t divisor) {
    return emit_with(e, LLVMUDiv, emit_with(e, LLVMAdd, a, divisor - 1), divisor);
}

LLVMValueRef emit_resize(const struct emitter *e, LLVMValueRef value, unsigned bits) {
    return LLVMBuildIntCast2(e->builder, value, emit_int_type(e, bits, emit_lanes_of(LLVMTypeOf(value))),
                             false, "");
}

LLVMValueRef emit_slice(const struct emitter *e, LLVMValueRef vector, unsigned first, unsigned count,
                        LLVMValueRef filler) {
    LLVMTypeRef type = LLVMTypeOf(vector);
    unsigned lanes = emit_lanes_of(type);
    if (first == 0 && count == lanes)
        return vector;
    g_autofree LLVMValueRef *indices = g_new(LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        indices[i] = emit_constant(emit_int_type(e, 32, 0), MIN(first + i, lanes));
    return LLVMBuildShuffleVector(e->builder, vector,
                                  filler ? constant_splat(filler, lanes) : LLVMConstNull(type),
                                  LLVMConstVector(indices, count), "");
}

static unsigned intrinsic_id(const char *name) {
    g_autofree char *full = g_strconcat("llvm.", name, NULL);
    unsigned id = LLVMLookupIntrinsicID(full, strlen(full));
    if (!id)
        g_error("this LLVM has no intrinsic %s", full);
    return id;
}

LLVMValueRef emit_intrinsic(const struct emitter *e, const char *name, const LLVMTypeRef *types,
                            unsigned type_count, const LLVMValueRef *arguments, unsigned count) {
    LLVMValueRef callee =
        LLVMGetIntrinsicDeclaration(e->module, intrinsic_id(name), (LLVMTypeRef *)types, type_count);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, (LLVMValueRef *)arguments,
                          count, "");
}

LLVMValueRef emit_call(const struct emitter *e, const char *name, const LLVMValueRef *arguments,
                       unsigned count) {
    LLVMTypeRef type = count ? LLVMTypeOf(arguments[0]) : NULL;
    return emit_intrinsic(e, name, &type, LLVMIntrinsicIsOverloaded(intrinsic_id(name)) ? 1 : 0, arguments,
                          count);
}

LLVMValueRef emit_offset(const struct emitter *e, LLVMValueRef base, LLVMValueRef bytes) {
    return LLVMBuildInBoundsGEP2(e->builder, emit_int_type(e, 8, 0), base, &bytes, 1, "");
}

/* LLVM pads an i24 in an array, so such a width is indexed as an array of bytes. */
static LLVMValueRef element_address(const struct emitter *e, LLVMTypeRef type, LLVMValueRef base,
                                    LLVMValueRef index, unsigned *align) {
    LLVMTypeRef element = emit_element_of(type);
    unsigned bytes = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(e->module), element);
    *align = *align ? *align : MIN(bytes & -bytes, 8);
    if (bytes & (bytes - 1))
        element = LLVMArrayType2(emit_int_type(e, 8, 0), bytes);
    return LLVMBuildInBoundsGEP2(e->builder, element, base, &index, 1, "");
}

LLVMValueRef emit_load(const struct emitter *e, LLVMTypeRef type, LLVMValueRef base, LLVMValueRef index,
                       unsigned align) {
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, element_address(e, type, base, index, &align), "");
    LLVMSetAlignment(load, align);
    return load;
}

LLVMValueRef emit_store(const struct emitter *e, LLVMValueRef value, LLVMValueRef base, LLVMValueRef index,
                        unsigned align) {
    LLVMValueRef store =
        LLVMBuildStore(e->builder, value, element_address(e, LLVMTypeOf(value), base, index, &align));
    LLVMSetAlignment(store, align);
    return store;
}

LLVMValueRef emit_defined(const struct emitter *e, LLVMValueRef load) {
    static const char noundef[] = "noundef";
    LLVMSetMetadata(load, LLVMGetMDKindIDInContext(e->context, noundef, strlen(noundef)),
                    LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, NULL, 0)));
    return load;
}

void emit_prefetch(const struct emitter *e, LLVMValueRef base, LLVMValueRef bytes) {
    enum { FOR_READING = 0, INTO_ALL_CACHES = 3, DATA = 1 };
    LLVMTypeRef i32 = emit_int_type(e, 32, 0);
    EMIT_CALL(e, "prefetch", LLVMBuildGEP2(e->builder, emit_int_type(e, 8, 0), base, &bytes, 1, ""),
              emit_constant(i32, FOR_READING), emit_constant(i32, INTO_ALL_CACHES), emit_constant(i32, DATA));
}

LLVMValueRef emit_masked(const struct emitter *e, LLVMTypeRef type, LLVMValueRef address, unsigned align,
                         LLVMValueRef mask, LLVMValueRef value) {
    LLVMValueRef arguments[4];
    unsigned count = 0;
    if (value)
        arguments[count++] = value;
    arguments[count++] = address;
    if (ASSAY_LLVM < 22)
        arguments[count++] = emit_constant(emit_int_type(e, 32, 0), align);
    arguments[count++] = mask;
    if (!value)
        arguments[count++] = LLVMConstNull(type);
    return emit_intrinsic(e, value ? "masked.store" : "masked.load",
                          (LLVMTypeRef[]){type, LLVMTypeOf(address)}, 2, arguments, count);
}

LLVMValueRef emit_local(const struct emitter *e, LLVMTypeRef type) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder), entry = LLVMGetEntryBasicBlock(e->function);
    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef local = LLVMBuildAlloca(e->builder, type, "");
    LLVMPositionBuilderAtEnd(e->builder, here);
    return local;
}

LLVMValueRef emit_global(const struct emitter *e, const char *name, LLVMValueRef initial, unsigned space) {
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(e->module, LLVMTypeOf(initial), name, space);
    LLVMSetInitializer(global, initial);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetAlignment(global, 16);
    return global;
}

void emit_attribute(const struct emitter *e, LLVMAttributeIndex index, const char *name, uint64_t value) {
    LLVMAddAttributeAtIndex(e->function, index,
                            LLVMCreateEnumAttribute(e->context, ir_attribute_kind(name), value));
}

void emit_text_attribute(const struct emitter *e, const char *name, const char *value) {
    LLVMAddAttributeAtIndex(e->function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(e->context, name, strlen(name), value, strlen(value)));
}

/* Right after the block that is being written, so that the text reads in order. */
static LLVMBasicBlockRef new_block(const struct emitter *e, const char *name) {
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(e->context, e->function, name);
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->builder));
    return block;
}

static void go_to(const struct emitter *e, LLVMBasicBlockRef block) {
    LLVMBuildBr(e->builder, block);
    LLVMPositionBuilderAtEnd(e->builder, block);
}

static void enter_if(const struct emitter *e, LLVMValueRef condition, const char *name,
                     LLVMBasicBlockRef otherwise) {
    LLVMBasicBlockRef block = new_block(e, name);
    LLVMBuildCondBr(e->builder, condition, block, otherwise);
    LLVMPositionBuilderAtEnd(e->builder, block);
}

struct loop emit_loop(const struct emitter *e, LLVMValueRef from, LLVMValueRef to, LLVMValueRef step) {
    struct loop loop = {
        .step = step, .before = LLVMGetInsertBlock(e->builder), .after = new_block(e, "done")};
    loop.head = new_block(e, "loop");
    go_to(e, loop.head);
    loop.index = emit_carry(e, &loop, from);
    enter_if(e, emit_compare(e, LLVMIntSLT, loop.index, to), "body", loop.after);
    return loop;
}

struct loop emit_count(const struct emitter *e, LLVMValueRef count) {
    return emit_loop(e, emit_constant(LLVMTypeOf(count), 0), count, emit_constant(LLVMTypeOf(count), 1));
}

LLVMValueRef emit_carry(const struct emitter *e, const struct loop *loop, LLVMValueRef initial) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder), before = loop->before;
    LLVMPositionBuilder(e->builder, loop->head, LLVMGetFirstInstruction(loop->head));
    LLVMValueRef carried = LLVMBuildPhi(e->builder, LLVMTypeOf(initial), "");
    LLVMAddIncoming(carried, &initial, &before, 1);
    LLVMPositionBuilderAtEnd(e->builder, here);
    return carried;
}

void emit_carry_on(const struct emitter *e, LLVMValueRef carried, LLVMValueRef next) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    LLVMAddIncoming(carried, &next, &here, 1);
}

LLVMValueRef emit_loop_end(const struct emitter *e, const struct loop *loop) {
    emit_carry_on(e, loop->index, LLVMBuildNSWAdd(e->builder, loop->index, loop->step, ""));
    LLVMValueRef back = LLVMBuildBr(e->builder, loop->head);
    LLVMPositionBuilderAtEnd(e->builder, loop->after);
    return back;
}

void emit_keep_rolled(const struct emitter *e, LLVMValueRef branch) {
    static const char kind[] = "llvm.loop", hint[] = "llvm.loop.disable_nonforced";
    LLVMMetadataRef text = LLVMMDStringInContext2(e->context, hint, strlen(hint));
    /* A loop's node names itself first. */
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(e->context, NULL, 0),
                               LLVMMDNodeInContext2(e->context, &text, 1)};
    LLVMMetadataRef node = LLVMMDNodeInContext2(e->context, parts, G_N_ELEMENTS(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], node);
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, kind, strlen(kind)),
                    LLVMMetadataAsValue(e->context, node));
}

struct branch emit_if(const struct emitter *e, LLVMValueRef condition) {
    struct branch branch = {new_block(e, "after"), .ends[1] = LLVMGetInsertBlock(e->builder)};
    enter_if(e, condition, "then", branch.next);
    return branch;
}

void emit_else(const struct emitter *e, struct branch *branch) {
    LLVMBasicBlockRef otherwise = branch->next;
    *branch = (struct branch){new_block(e, "after"), {LLVMGetInsertBlock(e->builder)}, true};
    LLVMMoveBasicBlockAfter(branch->next, otherwise);
    LLVMBuildBr(e->builder, branch->next);
    LLVMPositionBuilderAtEnd(e->builder, otherwise);
}

void emit_if_end(const struct emitter *e, struct branch *branch) {
    branch->ends[branch->has_else] = LLVMGetInsertBlock(e->builder);
    go_to(e, branch->next);
}

LLVMValueRef emit_merge(const struct emitter *e, const struct branch *branch, LLVMValueRef if_so,
                        LLVMValueRef if_not) {
    LLVMValueRef merged = LLVMBuildPhi(e->builder, LLVMTypeOf(if_so), "");
    LLVMAddIncoming(merged, (LLVMValueRef[]){if_so, if_not}, (LLVMBasicBlockRef *)branch->ends, 2);
    return merged;
}
