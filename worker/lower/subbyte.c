/* Each instruction that has a rule gets a packed twin, which later rules build on. Lanes are made again only
 * for the users that have no rule. */
#include "worker/lower/subbyte.h"

#include "worker/ir.h"
#include "worker/lower/packing.h"

#include <glib.h>

struct lowering {
    struct emitter e;
    GHashTable *twins;  /* from an instruction to its struct packed */
    GPtrArray *lowered; /* instructions that are to go, in order */
    int64_t most_lanes;
};

/* The width of an integer vector's lanes; 0 for any other type. */
static unsigned lane_bits(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return emit_lanes_of(type) && LLVMGetTypeKind(emit_element_of(type)) == LLVMIntegerTypeKind
               ? LLVMGetIntTypeWidth(emit_element_of(type))
               : 0;
}

static unsigned lanes_of(LLVMValueRef value) {
    return emit_lanes_of(LLVMTypeOf(value));
}

static bool is_subbyte(LLVMValueRef value) {
    unsigned bits = lane_bits(value);
    return bits == 1 || bits == 2 || bits == 4;
}

static const struct packed *twin_of(const struct lowering *l, LLVMValueRef value) {
    return g_hash_table_lookup(l->twins, value);
}

/* An i1 vector that is not packed yet is the machine's own kind of mask, and best left so. */
static bool wants_fields(const struct lowering *l, LLVMValueRef value) {
    return is_subbyte(value) && (lane_bits(value) > 1 || twin_of(l, value));
}

static struct packed packed_of(const struct lowering *l, LLVMValueRef value) {
    return twin_of(l, value) ? *twin_of(l, value) : packed_from_lanes(&l->e, value, lane_bits(value));
}

static LLVMValueRef carrier_of(const struct lowering *l, LLVMValueRef value, unsigned width) {
    return packed_with_width(&l->e, packed_of(l, value), width);
}

static void give_twin(struct lowering *l, LLVMValueRef instruction, LLVMValueRef carrier, unsigned width) {
    struct packed twin = {carrier, lanes_of(instruction), lane_bits(instruction), width};
    g_hash_table_insert(l->twins, instruction, g_memdup2(&twin, sizeof twin));
    g_ptr_array_add(l->lowered, instruction);
}

static void replace(struct lowering *l, LLVMValueRef instruction, LLVMValueRef value) {
    LLVMReplaceAllUsesWith(instruction, value);
    g_ptr_array_add(l->lowered, instruction);
}

/* Masks stay in the fields that they came in, if the operation treats all bits alike. */
static unsigned mask_width(const struct lowering *l, LLVMValueRef a, LLVMValueRef b) {
    const struct packed *twin = twin_of(l, a) ? twin_of(l, a) : twin_of(l, b);
    return twin ? twin->width : lane_bits(a);
}

static void lower_arithmetic(struct lowering *l, LLVMValueRef instruction, const char *name) {
    field_operation *operation = fields_operation(name);
    LLVMValueRef a = LLVMGetOperand(instruction, 0), b = LLVMGetOperand(instruction, 1);
    b = LLVMTypeOf(a) == LLVMTypeOf(b) ? b : a;
    if (!operation || !(wants_fields(l, a) || wants_fields(l, b)))
        return;
    bool bitwise = g_strv_contains((const char *const[]){"and", "or", "xor", NULL}, name);
    unsigned width = bitwise ? mask_width(l, a, b) : lane_bits(a);
    LLVMValueRef left = carrier_of(l, a, width), right = a == b ? left : carrier_of(l, b, width);
    give_twin(l, instruction, operation((struct fields){&l->e, width}, left, right), width);
}

static void lower_reduction(struct lowering *l, LLVMValueRef call, const char *name) {
    LLVMValueRef vector = LLVMGetOperand(call, 0);
    if (!fields_operation(name) || !wants_fields(l, vector))
        return;
    struct fields f = {&l->e, lane_bits(vector)};
    replace(l, call, fields_reduce(f, name, carrier_of(l, vector, f.width), lanes_of(vector)));
}

static void lower_call(struct lowering *l, LLVMValueRef call) {
    static const char reduction[] = "vector.reduce.";
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (!LLVMIsAFunction(callee) || !LLVMGetIntrinsicID(callee) || !LLVMGetNumArgOperands(call))
        return;
    /* Without "llvm." and the type. */
    g_autofree char *name = g_strdup(ir_name(callee) + strlen("llvm."));
    char *type = strrchr(name, '.');
    if (type)
        *type = '\0';
    if (g_str_has_prefix(name, reduction))
        lower_reduction(l, call, name + strlen(reduction));
    else
        lower_arithmetic(l, call, name);
}

static void lower_compare(struct lowering *l, LLVMValueRef instruction) {
    LLVMValueRef a = LLVMGetOperand(instruction, 0), b = LLVMGetOperand(instruction, 1);
    if (!wants_fields(l, a) && !wants_fields(l, b))
        return;
    struct fields f = {&l->e, lane_bits(a)};
    LLVMValueRef left = carrier_of(l, a, f.width), right = carrier_of(l, b, f.width);
    give_twin(l, instruction, fields_compare(f, LLVMGetICmpPredicate(instruction), left, right), f.width);
}

static void lower_select(struct lowering *l, LLVMValueRef instruction) {
    const struct emitter *e = &l->e;
    LLVMValueRef condition = LLVMGetOperand(instruction, 0), a = LLVMGetOperand(instruction, 1),
                 b = LLVMGetOperand(instruction, 2);
    if (!wants_fields(l, a) && !wants_fields(l, b) && !(is_subbyte(a) && twin_of(l, condition)))
        return;
    unsigned width =
        lane_bits(a) == 1 && twin_of(l, condition) ? twin_of(l, condition)->width : mask_width(l, a, b);
    LLVMValueRef left = carrier_of(l, a, width), right = carrier_of(l, b, width);
    give_twin(l, instruction,
              lanes_of(condition) ? fields_select(e, carrier_of(l, condition, width), left, right)
                                  : emit_select(e, LLVMBuildFreeze(e->builder, condition, ""), left, right),
              width);
}

static void lower_freeze(struct lowering *l, LLVMValueRef instruction) {
    if (!wants_fields(l, LLVMGetOperand(instruction, 0)))
        return;
    struct packed packed = packed_of(l, LLVMGetOperand(instruction, 0));
    give_twin(l, instruction, packed.carrier, packed.width);
}

static void lower_resize(struct lowering *l, LLVMValueRef instruction) {
    LLVMValueRef from = LLVMGetOperand(instruction, 0);
    bool is_signed = LLVMGetInstructionOpcode(instruction) == LLVMSExt;
    struct fields f = {&l->e, lane_bits(instruction)};
    if (!is_subbyte(instruction)) {
        if (twin_of(l, from))
            replace(l, instruction, packed_to_lanes(f.e, *twin_of(l, from), f.width, is_signed));
    } else if (is_subbyte(from) && (f.width > 1 || twin_of(l, from))) {
        give_twin(l, instruction, fields_extend(f, carrier_of(l, from, f.width), lane_bits(from), is_signed),
                  f.width);
    } else if (f.width > 1 && lane_bits(from) > f.width) {
        give_twin(l, instruction, packed_from_lanes(f.e, from, f.width).carrier, f.width);
    }
}

static void lower_bitcast(struct lowering *l, LLVMValueRef instruction) {
    LLVMValueRef from = LLVMGetOperand(instruction, 0);
    unsigned bits = lane_bits(instruction);
    if (wants_fields(l, from) && is_subbyte(instruction))
        give_twin(l, instruction, carrier_of(l, from, lane_bits(from)), bits);
    else if (wants_fields(l, from))
        replace(l, instruction, packed_to_bits(&l->e, packed_of(l, from), LLVMTypeOf(instruction)));
    else if (is_subbyte(instruction))
        give_twin(l, instruction, packed_from_bits(&l->e, from, lanes_of(instruction), bits).carrier, bits);
}

static unsigned stored_bytes(LLVMValueRef value) {
    return (lanes_of(value) * lane_bits(value) + 7) / 8;
}

/* Poison in memory may cover single bytes, so they are frozen singly, unless the load promises none. */
static void lower_load(struct lowering *l, LLVMValueRef instruction) {
    const struct emitter *e = &l->e;
    unsigned bytes = stored_bytes(instruction), bits = lanes_of(instruction) * lane_bits(instruction);
    if ((!is_subbyte(instruction) && bits % 8 == 0) || LLVMGetVolatile(instruction) ||
        LLVMGetOrdering(instruction))
        return;
    bool defined = ir_metadata(instruction, "noundef") && bits % 8 == 0;
    LLVMTypeRef type =
        defined && bytes % 4 == 0 ? emit_int_type(e, CARRIER_BITS, bytes / 4) : emit_int_type(e, 8, bytes);
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, LLVMGetOperand(instruction, 0), "");
    LLVMSetAlignment(load, LLVMGetAlignment(instruction));
    load = defined ? load : LLVMBuildFreeze(e->builder, load, "");
    if (is_subbyte(instruction)) {
        give_twin(l, instruction, carrier_from(e, load), lane_bits(instruction));
        return;
    }
    /* Other widths stay lanes. Back ends take the padding of their last byte for zeros, which it need not be.
     */
    LLVMValueRef whole = LLVMBuildBitCast(e->builder, load, emit_int_type(e, 8 * bytes, 0), "");
    replace(l, instruction,
            LLVMBuildBitCast(e->builder, emit_resize(e, whole, bits), LLVMTypeOf(instruction), ""));
}

static void lower_store(struct lowering *l, LLVMValueRef instruction) {
    const struct emitter *e = &l->e;
    LLVMValueRef value = LLVMGetOperand(instruction, 0);
    unsigned bits = lane_bits(value), lanes = lanes_of(value), bytes = stored_bytes(value);
    if (bits % 8 == 0)
        return;
    /* Any other width shares bytes among lanes too, and whoever loads those may take them whole. */
    if (!is_subbyte(value) || LLVMGetOrdering(instruction)) {
        LLVMSetOperand(instruction, 0, LLVMBuildFreeze(e->builder, value, ""));
        return;
    }
    LLVMValueRef carrier = carrier_of(l, value, bits);
    if (lanes * bits % 8)
        carrier = fields_pad((struct fields){e, bits}, carrier, lanes, 0);
    LLVMSetOperand(instruction, 0, bytes % 4 ? carrier_as(e, carrier, 8, bytes) : carrier);
}

/* Its incoming values may come later in the function, so close_phi adds them. */
static void open_phi(struct lowering *l, LLVMValueRef phi) {
    bool wanted = wants_fields(l, phi);
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef incoming = LLVMGetIncomingValue(phi, i);
        if (LLVMIsATerminatorInst(incoming))
            return;
        /* Bits that a loop accumulates stay packed too. */
        for (int k = 0;
             LLVMIsAInstruction(incoming) && !LLVMIsAPHINode(incoming) && k < LLVMGetNumOperands(incoming);
             k++)
            wanted |= is_subbyte(phi) && LLVMGetOperand(incoming, k) == phi;
        wanted |= twin_of(l, incoming) != NULL;
    }
    if (!wanted)
        return;
    LLVMTypeRef type = emit_int_type(&l->e, CARRIER_BITS, carrier_words(lanes_of(phi), lane_bits(phi)));
    give_twin(l, phi, LLVMBuildPhi(l->e.builder, type, ""), lane_bits(phi));
}

static void close_phi(struct lowering *l, LLVMValueRef phi) {
    /* A block that leads here twice must bring the same value each time. */
    g_autoptr(GHashTable) brought = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
        LLVMValueRef carrier = g_hash_table_lookup(brought, block);
        LLVMPositionBuilderBefore(l->e.builder, LLVMGetBasicBlockTerminator(block));
        carrier = carrier ? carrier : carrier_of(l, LLVMGetIncomingValue(phi, i), lane_bits(phi));
        g_hash_table_insert(brought, block, carrier);
        LLVMAddIncoming(twin_of(l, phi)->carrier, &carrier, &block, 1);
    }
}

static const struct {
    void (*lower)(struct lowering *l, LLVMValueRef instruction);
    const char *arithmetic;
} rules[] = {
    [LLVMAdd] = {NULL, "add"},
    [LLVMSub] = {NULL, "sub"},
    [LLVMMul] = {NULL, "mul"},
    [LLVMAnd] = {NULL, "and"},
    [LLVMOr] = {NULL, "or"},
    [LLVMXor] = {NULL, "xor"},
    [LLVMShl] = {NULL, "shl"},
    [LLVMLShr] = {NULL, "lshr"},
    [LLVMAShr] = {NULL, "ashr"},
    [LLVMCall] = {lower_call, NULL},
    [LLVMICmp] = {lower_compare, NULL},
    [LLVMSelect] = {lower_select, NULL},
    [LLVMZExt] = {lower_resize, NULL},
    [LLVMSExt] = {lower_resize, NULL},
    [LLVMTrunc] = {lower_resize, NULL},
    [LLVMLoad] = {lower_load, NULL},
    [LLVMStore] = {lower_store, NULL},
    [LLVMBitCast] = {lower_bitcast, NULL},
    [LLVMPHI] = {open_phi, NULL},
    [LLVMFreeze] = {lower_freeze, NULL},
};

static void lower_instruction(struct lowering *l, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (!LLVMGetNumOperands(instruction) ||
        MAX(lanes_of(instruction), lanes_of(LLVMGetOperand(instruction, 0))) > l->most_lanes)
        return;
    LLVMPositionBuilderBefore(l->e.builder, instruction);
    if (opcode < G_N_ELEMENTS(rules) && rules[opcode].arithmetic)
        lower_arithmetic(l, instruction, rules[opcode].arithmetic);
    else if (opcode < G_N_ELEMENTS(rules) && rules[opcode].lower)
        rules[opcode].lower(l, instruction);
}

/* Once the old instructions use nothing, whoever still uses one of them needs lanes. */
static void remove_lowered(struct lowering *l) {
    for (guint i = 0; i < l->lowered->len; i++)
        for (int k = 0; k < LLVMGetNumOperands(l->lowered->pdata[i]); k++) {
            LLVMValueRef operand = LLVMGetOperand(l->lowered->pdata[i], k);
            if (twin_of(l, operand))
                LLVMSetOperand(l->lowered->pdata[i], k, LLVMGetPoison(LLVMTypeOf(operand)));
        }
    for (guint i = 0; i < l->lowered->len; i++) {
        LLVMValueRef instruction = l->lowered->pdata[i], place = instruction;
        while (LLVMIsAPHINode(place) || LLVMIsALandingPadInst(place))
            place = LLVMGetNextInstruction(place);
        LLVMPositionBuilderBefore(l->e.builder, place);
        if (LLVMGetFirstUse(instruction))
            LLVMReplaceAllUsesWith(
                instruction, packed_to_lanes(&l->e, *twin_of(l, instruction), lane_bits(instruction), false));
    }
    for (guint i = 0; i < l->lowered->len; i++)
        LLVMInstructionEraseFromParent(l->lowered->pdata[i]);
}

static void lower_function(struct lowering *l) {
    FOR_EACH_BLOCK (block, l->e.function)
        FOR_EACH_INSTRUCTION (instruction, block)
            lower_instruction(l, instruction);
    for (guint i = 0; i < l->lowered->len; i++)
        if (LLVMIsAPHINode(l->lowered->pdata[i]))
            close_phi(l, l->lowered->pdata[i]);
    remove_lowered(l);
}

void subbyte_lower(LLVMModuleRef module, int64_t most_lanes) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    FOR_EACH_FUNCTION (function, module) {
        g_autoptr(GHashTable) twins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_autoptr(GPtrArray) lowered = g_ptr_array_new();
        lower_function(&(struct lowering){{context, module, function, builder}, twins, lowered, most_lanes});
    }
    LLVMDisposeBuilder(builder);
}
