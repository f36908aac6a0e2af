#include "worker/check/reach.h"

#include "worker/ir.h"

enum { MOST_TABLE_ENTRIES = 64, MOST_ALIGNMENT = 4096 };

struct reach *reach_new(struct arena *arena) {
    struct reach *reach = ARENA_NEW(arena, struct reach, 1);
    GPtrArray **lists[] = {&reach->functions, &reach->globals, &reach->numbers};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    reach->seen = arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    return reach;
}

static void add_operands(struct reach *reach, LLVMValueRef user) {
    for (int i = 0; i < LLVMGetNumOperands(user); i++)
        reach_add(reach, LLVMGetOperand(user, i));
    for (unsigned i = 1; LLVMIsASwitchInst(user) && i < LLVMGetNumSuccessors(user); i++)
        reach_add(reach, ir_switch_case(user, i));
}

void reach_add(struct reach *reach, LLVMValueRef value) {
    if (!LLVMIsAConstant(value) || !g_hash_table_add(reach->seen, value))
        return;
    if (LLVMIsAConstantInt(value) || LLVMIsAConstantFP(value)) {
        g_ptr_array_add(reach->numbers, value);
    } else if (LLVMIsAConstantDataSequential(value)) {
        LLVMValueRef element = NULL;
        for (unsigned i = 0; i < MOST_TABLE_ENTRIES && (element = LLVMGetAggregateElement(value, i)); i++)
            reach_add(reach, element);
    } else if (!LLVMIsAFunction(value)) {
        if (LLVMIsAGlobalVariable(value))
            g_ptr_array_add(reach->globals, value);
        add_operands(reach, value);
    } else if (!LLVMIsDeclaration(value)) {
        g_ptr_array_add(reach->functions, value);
        FOR_EACH_BLOCK (block, value)
            FOR_EACH_INSTRUCTION (instruction, block)
                add_operands(reach, instruction);
    }
}

static unsigned attribute_alignment(LLVMValueRef holder, unsigned parameter) {
    LLVMAttributeRef align = ir_attribute(holder, parameter + 1, "align");
    return align ? MIN(LLVMGetEnumAttributeValue(align), MOST_ALIGNMENT) : 1;
}

/* Gives every alignment that the pointer's uses claim, each as its bit. */
static unsigned follow(GHashTable *seen, LLVMValueRef pointer);

static unsigned follow_into_call(GHashTable *seen, LLVMValueRef call, LLVMValueRef pointer) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    unsigned align = follow(seen, call), count = LLVMGetNumArgOperands(call);
    for (unsigned i = 0; i < count; i++) {
        if (LLVMGetOperand(call, i) != pointer)
            continue;
        align |= attribute_alignment(call, i);
        if (callee && !LLVMIsDeclaration(callee) && i < LLVMCountParams(callee))
            align |= attribute_alignment(callee, i) | follow(seen, LLVMGetParam(callee, i));
        /* Up to LLVM 21, a masked access has its alignment as the next operand. */
        if (callee && g_str_has_prefix(ir_name(callee), "llvm.masked.") && i + 1 < count &&
            LLVMIsAConstantInt(LLVMGetOperand(call, i + 1)))
            align |= LLVMConstIntGetZExtValue(LLVMGetOperand(call, i + 1));
    }
    for (unsigned i = 0; i < LLVMGetNumOperandBundles(call); i++) {
        LLVMOperandBundleRef bundle = LLVMGetOperandBundleAtIndex(call, i);
        size_t length = 0;
        if (strcmp(LLVMGetOperandBundleTag(bundle, &length), "align") == 0 &&
            LLVMGetOperandBundleArgAtIndex(bundle, 0) == pointer &&
            LLVMIsAConstantInt(LLVMGetOperandBundleArgAtIndex(bundle, 1)))
            align |= MIN(LLVMConstIntGetZExtValue(LLVMGetOperandBundleArgAtIndex(bundle, 1)), MOST_ALIGNMENT);
        LLVMDisposeOperandBundle(bundle);
    }
    return align;
}

/* Unoptimised code keeps a parameter in an alloca, and loads it back for each use. */
static unsigned follow_through_memory(GHashTable *seen, LLVMValueRef place) {
    unsigned align = 1;
    for (LLVMUseRef use = LLVMIsAAllocaInst(place) ? LLVMGetFirstUse(place) : NULL; use;
         use = LLVMGetNextUse(use))
        if (LLVMIsALoadInst(LLVMGetUser(use)))
            align |= follow(seen, LLVMGetUser(use));
    return align;
}

static unsigned follow(GHashTable *seen, LLVMValueRef pointer) {
    LLVMTypeRef type = LLVMTypeOf(pointer);
    type = LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
    unsigned align = 1;
    if (LLVMGetTypeKind(type) != LLVMPointerTypeKind || !g_hash_table_add(seen, pointer))
        return align;
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        unsigned needed = 1;
        if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) != pointer)
            needed = follow_through_memory(seen, LLVMGetOperand(user, 1));
        else if (LLVMIsALoadInst(user) || LLVMIsAStoreInst(user) || LLVMIsAAtomicRMWInst(user) ||
                 LLVMIsAAtomicCmpXchgInst(user))
            needed = LLVMGetAlignment(user);
        else
            needed = LLVMIsACallInst(user) ? follow_into_call(seen, user, pointer) : follow(seen, user);
        align |= needed;
    }
    return align;
}

unsigned reach_alignment_needed(LLVMValueRef function, unsigned parameter) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    unsigned followed = follow(seen, LLVMGetParam(function, parameter));
    unsigned align = attribute_alignment(function, parameter) | MIN(followed, MOST_ALIGNMENT);
    return 1U << (g_bit_storage(align) - 1);
}
