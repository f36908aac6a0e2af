/* Calls: of the module's own functions, of those that a rule expands, and of library.ll's. */
#include "worker/oracle/import/importer.h"
#include "worker/oracle/machine.h"

#include <ctype.h>
#include <llvm-c/IRReader.h>

__asm__(
    ".pushsection .rodata\nlibrary_text: .incbin \"worker/oracle/import/library.ll\"\n.byte 0\n.popsection");
extern const char library_text[] __attribute__((visibility("hidden")));

struct value import_nothing(struct importer *im, LLVMValueRef instruction,
                            G_GNUC_UNUSED const struct rule *rule) {
    return value_new(im, LLVMTypeOf(instruction));
}

struct value import_trap(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    end_if(im, t_ones(&im->b, 1), ENDED_TRAP, "traps");
    return import_nothing(im, instruction, rule);
}

/* llvm.is.constant and llvm.objectsize answer with whatever the optimiser has found out. */
struct value import_open_result(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    struct value result = import_nothing(im, instruction, rule);
    uint32_t width = result.leaves[0].type.bits;
    if (rule->variant && LLVMIsNull(LLVMGetOperand(instruction, 1)))
        result.at[0].bits = t_ones(&im->b, width);
    if (im->is_reference)
        result.at[0].unknown = t_ones(&im->b, width);
    return result;
}

/* The operand of a constant expression that has this opcode; else NULL. */
static LLVMValueRef inside(LLVMValueRef constant, LLVMOpcode opcode, unsigned index) {
    bool matches = constant && LLVMIsAConstantExpr(constant) && LLVMGetConstOpcode(constant) == opcode;
    return matches ? LLVMGetOperand(constant, index) : NULL;
}

/* A switch over strings becomes a table of their distances from it. A distance does not say which object it
 * leads to, so the pointer is taken from the entry's expression. */
struct value import_load_relative(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    LLVMValueRef table = LLVMIsAGlobalVariable(LLVMGetOperand(instruction, 0)), entry = NULL;
    if (!table || !LLVMIsGlobalConstant(table) || !LLVMGetInitializer(table))
        refuse_value(im, "a relative load from anything but a constant table", instruction);
    im->program->facts.accesses_memory = true;
    struct value result = import_nothing(im, instruction, rule);
    term offset = require_definite(im, operand_scalar(im, instruction, 1), "loads at a poison offset"),
         listed = t_zero(1);
    for (unsigned i = 0; (entry = LLVMGetAggregateElement(LLVMGetInitializer(table), i)); i++) {
        LLVMValueRef distance = inside(entry, LLVMTrunc, 0),
                     target = inside(inside(distance, LLVMSub, 0), LLVMPtrToInt, 0);
        if (!target || inside(inside(distance, LLVMSub, 1), LLVMPtrToInt, 0) != table ||
            LLVMSizeOfTypeInBits(im->subject->data, LLVMTypeOf(entry)) != 32)
            refuse_value(im, "this entry of a relative table", entry);
        term chosen = t_with(&im->b, P_EQ, offset, 4 * (uint64_t)i);
        result.at[0] = scalar_select(im, chosen, value_of(im, target).at[0], result.at[0]);
        listed = t_or(&im->b, listed, chosen);
    }
    end_if(im, t_not(&im->b, listed), ENDED_MEMORY, "reads outside the entries of a relative table");
    return result;
}

static void fill_table(LLVMModuleRef library, const char *name, const void *bytes) {
    LLVMValueRef table = LLVMGetNamedGlobal(library, name);
    size_t size = LLVMGetArrayLength2(LLVMGlobalGetValueType(table));
    LLVMSetInitializer(table, LLVMConstStringInContext2(LLVMGetModuleContext(library), bytes, size, true));
}

/* NULL if library.ll has no function of this name and type. */
static LLVMValueRef library_function(struct importer *im, LLVMValueRef callee) {
    if (!im->library) {
        char *message = NULL;
        LLVMMemoryBufferRef text =
            LLVMCreateMemoryBufferWithMemoryRange(library_text, strlen(library_text), "library.ll", true);
        if (LLVMParseIRInContext(LLVMGetTypeContext(LLVMTypeOf(callee)), text, &im->library, &message))
            g_error("%s", message);
        arena_adopt(im->arena, im->library, (GDestroyNotify)LLVMDisposeModule);
        fill_table(im->library, ".classes", *__ctype_b_loc() - 128);
        fill_table(im->library, ".lower", *__ctype_tolower_loc() - 128);
        fill_table(im->library, ".upper", *__ctype_toupper_loc() - 128);
    }
    LLVMValueRef function = LLVMGetNamedFunction(im->library, ir_name(callee));
    bool fits = function && LLVMGetLinkage(function) == LLVMExternalLinkage && !LLVMIsDeclaration(function) &&
                LLVMGlobalGetValueType(function) == LLVMGlobalGetValueType(callee);
    return fits ? function : NULL;
}

static void pass_argument(struct importer *im, GArray *inputs, struct value argument) {
    for (uint32_t leaf = 0; leaf < argument.count; leaf++)
        for (enum part part = 0; part < PART_COUNT; part++)
            if (passed_parts(im, argument.leaves[leaf].type) >> part & 1)
                g_array_append_val(inputs, argument.at[leaf].parts[part]);
}

/* Adds `node`, with these inputs and the width that a result of `type` needs. */
static struct value add_call(struct importer *im, struct node node, const GArray *inputs, LLVMTypeRef type) {
    struct value result = value_new(im, type);
    GPtrArray *returned = arena_adopt(im->arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    uint32_t words = 0;
    for (uint32_t leaf = 0; leaf < result.count; leaf++)
        for (enum part part = 0; part < PART_COUNT; part++)
            if (passed_parts(im, result.leaves[leaf].type) >> part & 1) {
                g_ptr_array_add(returned, &result.at[leaf].parts[part]);
                result.at[leaf].parts[part].word = words;
                words += width_words(result.at[leaf].parts[part].width);
            }
    node.width = words * 64;
    node.inputs = (term *)inputs->data;
    node.input_count = inputs->len;
    term all = t_operation(&im->b, node);
    for (guint i = 0; i < returned->len; i++)
        ((term *)returned->pdata[i])->node = all.node;
    return result;
}

struct value call_in_turn(struct importer *im, LLVMValueRef instruction, unsigned pointer,
                          whole_rule *import) {
    GArray *inputs = builder_array(&im->b, sizeof(term));
    term address = address_of(im, operand_scalar(im, instruction, pointer));
    g_array_append_val(inputs, address);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        pass_argument(im, inputs, operand_value(im, instruction, i));
    struct node node = {&op_call_in_turn, .detail = import_alone(im, instruction, import)};
    return add_call(im, node, inputs, LLVMTypeOf(instruction));
}

static struct value call_body(struct importer *im, LLVMValueRef call, LLVMValueRef callee) {
    struct scalar target = value_of(im, callee).at[0];
    GArray *inputs = builder_array(&im->b, sizeof(term));
    require_definite(im, target, "calls poison");
    g_array_append_val(inputs, target.origin);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        pass_argument(im, inputs, operand_with_attributes(im, call, i, call, i + 1));
    struct node node = {&op_call, .constant = LLVMGetInstructionCallConv(call),
                        .detail = LLVMGetCalledFunctionType(call)};
    struct value result = add_call(im, node, inputs, LLVMTypeOf(call));
    LLVMFastMathFlags flags = LLVMCanValueUseFastMathFlags(call) ? LLVMGetFastMathFlags(call) : 0;
    for (uint32_t leaf = 0; leaf < result.count; leaf++)
        result.at[leaf] = keep_fast_math(im, result.at[leaf], result.leaves[leaf].type, flags);
    return result;
}

/* Whether a user of a comparison's result looks at nothing but its sign. */
static bool asks_only_sign(LLVMValueRef user) {
    LLVMValueRef other = LLVMGetNumOperands(user) == 2 ? LLVMIsAConstantInt(LLVMGetOperand(user, 1)) : NULL;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
    if (!other)
        return false;
    int64_t number = LLVMConstIntGetSExtValue(other);
    if (opcode != LLVMICmp)
        return (opcode == LLVMLShr || opcode == LLVMAShr) && number == 31;
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(user);
    return number == 0 || (number == 1 && predicate == LLVMIntSLT) ||
           (number == -1 && predicate == LLVMIntSGT);
}

/* memcmp and its kin promise only a sign, and bcmp only that it is not zero. */
static void loosen_comparison(struct importer *im, LLVMValueRef call, const char *name,
                              struct scalar *result) {
    bool only_sign = true;
    for (LLVMUseRef use = LLVMGetFirstUse(call); use; use = LLVMGetNextUse(use))
        only_sign &= asks_only_sign(LLVMGetUser(use));
    if (im->is_reference && !only_sign)
        result->unknown =
            t_with(&im->b, P_LSHR, smear(im, t_any(&im->b, result->bits), 32), strcmp(name, "bcmp") != 0);
}

/* The rule sees its operands through the call's attributes. Pointers are its own business: the
 * attributes of a memcpy or a masked load bind only the bytes that it touches. */
static struct value call_rule(struct importer *im, LLVMValueRef call, const struct rule *rule) {
    unsigned count = LLVMGetNumArgOperands(call);
    gpointer *plain = ARENA_NEW(im->arena, gpointer, count);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(call, i);
        plain[i] = g_hash_table_lookup(im->values, operand);
        if (rule->whole == import_nothing || rule->whole == import_load_relative ||
            !LLVMGetCallSiteAttributeCount(call, i + 1))
            continue;
        struct value value = value_of(im, operand);
        if (value.count && value.leaves[0].type.kind != SCALAR_POINTER) {
            value = keep_attributes(im, value, call, i + 1);
            g_hash_table_insert(im->values, operand, arena_copy(im->arena, &value, sizeof value));
        }
    }
    struct value result = apply_rule(im, call, rule);
    for (unsigned i = count; i-- > 0;)
        g_hash_table_insert(im->values, LLVMGetOperand(call, i), plain[i]);
    return result;
}

static struct value call_declared(struct importer *im, LLVMValueRef call, LLVMValueRef callee) {
    const char *name = ir_name(callee);
    if (LLVMGetCalledFunctionType(call) != LLVMGlobalGetValueType(callee))
        refuse_value(im, "a call that differs from its declaration", call);
    const struct rule *rule = rule_for_callee(im, callee);
    if (rule)
        return call_rule(im, call, rule);
    if (ir_attribute(callee, LLVMAttributeFunctionIndex, "noreturn"))
        return import_trap(im, call, NULL);
    LLVMValueRef body = library_function(im, callee);
    if (!body)
        refuse_import(im, VERDICT_UNSUPPORTED, "@%s calls @%s, %s", ir_name(im->function), name,
                      LLVMGetIntrinsicID(callee)
                          ? "an intrinsic that the oracle does not know"
                          : "which has no body and is no library function that the oracle knows");
    struct value result = call_body(im, call, body);
    if (g_str_has_suffix(name, "cmp"))
        loosen_comparison(im, call, name, &result.at[0]);
    return result;
}

struct value import_call(struct importer *im, LLVMValueRef instruction,
                         G_GNUC_UNUSED const struct rule *rule) {
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    if (LLVMIsAInlineAsm(callee))
        refuse_value(im, "inline assembly", instruction);
    bool declared = LLVMIsAFunction(callee) && LLVMIsDeclaration(callee);
    struct value result =
        declared ? call_declared(im, instruction, callee) : call_body(im, instruction, callee);
    if (ir_attribute(instruction, LLVMAttributeFunctionIndex, "noreturn"))
        end_if(im, t_ones(&im->b, 1), ENDED_UNDEFINED, "returns from a noreturn call");
    if (declared)
        result = keep_attributes(im, result, callee, LLVMAttributeReturnIndex);
    return keep_metadata(im, keep_attributes(im, result, instruction, LLVMAttributeReturnIndex), instruction);
}
