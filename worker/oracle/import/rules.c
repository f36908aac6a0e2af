/* One row for each instruction, intrinsic and library function that the importer expands. */
#include "worker/oracle/arithmetic.h"
#include "worker/oracle/import/gpu.h"

#define FLOAT(arity, name) .lane = lane_float, arity, .function = name

static const struct rule instructions[] = {
    [LLVMAdd] = {.lane = lane_arithmetic, 2, P_ADD},
    [LLVMSub] = {.lane = lane_arithmetic, 2, P_SUB},
    [LLVMMul] = {.lane = lane_arithmetic, 2, P_MUL},
    [LLVMUDiv] = {.lane = lane_divide, 2, P_UDIV},
    [LLVMSDiv] = {.lane = lane_divide, 2, P_SDIV},
    [LLVMURem] = {.lane = lane_divide, 2, P_UREM},
    [LLVMSRem] = {.lane = lane_divide, 2, P_SREM},
    [LLVMAnd] = {.lane = lane_logic, 2, P_AND},
    [LLVMOr] = {.lane = lane_logic, 2, P_OR},
    [LLVMXor] = {.lane = lane_logic, 2, P_XOR},
    [LLVMShl] = {.lane = lane_shift, 2, P_SHL},
    [LLVMLShr] = {.lane = lane_shift, 2, P_LSHR},
    [LLVMAShr] = {.lane = lane_shift, 2, P_ASHR},
    [LLVMICmp] = {.lane = lane_icmp, 2},
    [LLVMTrunc] = {.lane = lane_trunc, 1},
    [LLVMZExt] = {.lane = lane_extend, 1},
    [LLVMSExt] = {.lane = lane_extend, 1, SIGNED},
    [LLVMSelect] = {.lane = lane_select, 3, .own_poison = true},
    [LLVMFreeze] = {.lane = lane_freeze, 1, .own_poison = true},
    [LLVMFAdd] = {FLOAT(2, "fadd")},
    [LLVMFSub] = {FLOAT(2, "fsub")},
    [LLVMFMul] = {FLOAT(2, "fmul")},
    [LLVMFDiv] = {FLOAT(2, "fdiv")},
    [LLVMFRem] = {FLOAT(2, "fmod")},
    [LLVMFPTrunc] = {FLOAT(1, ".convert")},
    [LLVMFPExt] = {FLOAT(1, ".convert")},
    [LLVMFNeg] = {.lane = lane_sign, 1, SIGN_FLIP},
    [LLVMFCmp] = {.lane = lane_fcmp, 2},
    [LLVMFPToUI] = {.lane = lane_to_integer, 1},
    [LLVMFPToSI] = {.lane = lane_to_integer, 1, SIGNED},
    [LLVMUIToFP] = {.lane = lane_from_integer, 1},
    [LLVMSIToFP] = {.lane = lane_from_integer, 1, SIGNED},
    [LLVMPtrToInt] = {.lane = lane_from_pointer, 1},
#if ASSAY_LLVM >= 22
    [LLVMPtrToAddr] = {.lane = lane_from_pointer, 1},
#endif
    [LLVMIntToPtr] = {.lane = lane_to_pointer, 1},
    [LLVMAddrSpaceCast] = {.lane = lane_cast_space, 1},
    [LLVMBitCast] = {.whole = import_bitcast},
    [LLVMExtractElement] = {.whole = import_extract_element},
    [LLVMInsertElement] = {.whole = import_insert_element},
    [LLVMShuffleVector] = {.whole = import_shuffle},
    [LLVMExtractValue] = {.whole = import_extract_value},
    [LLVMInsertValue] = {.whole = import_insert_value},
    [LLVMGetElementPtr] = {.whole = import_element_pointer},
    [LLVMAlloca] = {.whole = import_alloca},
    [LLVMLoad] = {.whole = import_access},
    [LLVMStore] = {.whole = import_access},
    [LLVMAtomicRMW] = {.whole = import_access},
    [LLVMAtomicCmpXchg] = {.whole = import_access},
    [LLVMFence] = {.whole = import_fence},
    [LLVMCall] = {.whole = import_call},
    [LLVMInvoke] = {.whole = import_call},
};

/* Intrinsics, without "llvm." and their type suffixes. The float functions of arithmetic.c need no
 * row here. `libc` gives the types of the C function of that name, where there is one: the result
 * and then the parameters, as p (pointer), i (integer) or f (float). */
static const struct rule callees[] = {
    {"abs", .lane = lane_abs, 1, .libc = "ii"},
    {"labs", .lane = lane_abs, 1, .libc = "ii"},
    {"llabs", .lane = lane_abs, 1, .libc = "ii"},
    {"umin", .lane = lane_extreme, 2},
    {"umax", .lane = lane_extreme, 2, GREATER},
    {"smin", .lane = lane_extreme, 2, SIGNED},
    {"smax", .lane = lane_extreme, 2, SIGNED | GREATER},
    {"ucmp", .lane = lane_three_way, 2},
    {"scmp", .lane = lane_three_way, 2, SIGNED},
    {"ctpop", .lane = lane_count_bits, 1, P_CTPOP},
    {"ctlz", .lane = lane_count_bits, 1, P_CTLZ},
    {"cttz", .lane = lane_count_bits, 1, P_CTTZ},
    {"bitreverse", .lane = lane_reverse, 1},
    {"bswap", .lane = lane_swap_bytes, 1},
    {"fshl", .lane = lane_funnel, 3},
    {"fshr", .lane = lane_funnel, 3, RIGHT},
    {"uadd.with.overflow", .lane = lane_with_overflow, 2},
    {"sadd.with.overflow", .lane = lane_with_overflow, 2, SIGNED},
    {"usub.with.overflow", .lane = lane_with_overflow, 2, SUBTRACTS},
    {"ssub.with.overflow", .lane = lane_with_overflow, 2, SUBTRACTS | SIGNED},
    {"umul.with.overflow", .lane = lane_with_overflow, 2, MULTIPLIES},
    {"smul.with.overflow", .lane = lane_with_overflow, 2, MULTIPLIES | SIGNED},
    {"uadd.sat", .lane = lane_saturate, 2},
    {"sadd.sat", .lane = lane_saturate, 2, SIGNED},
    {"usub.sat", .lane = lane_saturate, 2, SUBTRACTS},
    {"ssub.sat", .lane = lane_saturate, 2, SUBTRACTS | SIGNED},
    {"ushl.sat", .lane = lane_saturating_shift, 2},
    {"sshl.sat", .lane = lane_saturating_shift, 2, SIGNED},

    {"fabs", .lane = lane_sign, 1, SIGN_CLEAR, .libc = "ff"},
    {"copysign", .lane = lane_sign, 2, SIGN_COPY, .libc = "fff"},
    {"ldexp", .lane = lane_float, 2, .function = "ldexp", .libc = "ffi"},
    {"scalbn", .lane = lane_float, 2, .function = "ldexp", .libc = "ffi"},
    {"ilogb", .lane = lane_float, 1, .function = ".whole_logb", .libc = "if"},
    {"fptoui.sat", .lane = lane_to_integer, 1, SATURATES},
    {"fptosi.sat", .lane = lane_to_integer, 1, SATURATES | SIGNED},
    {"lround", .lane = lane_round_to_integer, 1, .function = "round", .libc = "if"},
    {"llround", .lane = lane_round_to_integer, 1, .function = "round", .libc = "if"},
    {"lrint", .lane = lane_round_to_integer, 1, .function = "rint", .libc = "if"},
    {"llrint", .lane = lane_round_to_integer, 1, .function = "rint", .libc = "if"},
    {"is.fpclass", .lane = lane_is_class, 1},
    {"frexp", .lane = lane_frexp, 1},
    {"modf", .lane = lane_modf, 1},
    {"sincos", .lane = lane_sincos, 1},

    {"vector.reduce.add", .lane = lane_arithmetic, 2, P_ADD, .whole = import_reduce},
    {"vector.reduce.mul", .lane = lane_arithmetic, 2, P_MUL, .whole = import_reduce},
    {"vector.reduce.and", .lane = lane_logic, 2, P_AND, .whole = import_reduce},
    {"vector.reduce.or", .lane = lane_logic, 2, P_OR, .whole = import_reduce},
    {"vector.reduce.xor", .lane = lane_logic, 2, P_XOR, .whole = import_reduce},
    {"vector.reduce.umin", .lane = lane_extreme, 2, 0, .whole = import_reduce},
    {"vector.reduce.umax", .lane = lane_extreme, 2, GREATER, .whole = import_reduce},
    {"vector.reduce.smin", .lane = lane_extreme, 2, SIGNED, .whole = import_reduce},
    {"vector.reduce.smax", .lane = lane_extreme, 2, SIGNED | GREATER, .whole = import_reduce},
    {"vector.reduce.fadd", .lane = lane_float, 2, .whole = import_reduce, .function = "fadd"},
    {"vector.reduce.fmul", .lane = lane_float, 2, .whole = import_reduce, .function = "fmul"},
    {"vector.reduce.fmin", .lane = lane_float, 2, .whole = import_reduce, .function = "minnum"},
    {"vector.reduce.fmax", .lane = lane_float, 2, .whole = import_reduce, .function = "maxnum"},
    {"vector.reduce.fminimum", .lane = lane_float, 2, .whole = import_reduce, .function = "minimum"},
    {"vector.reduce.fmaximum", .lane = lane_float, 2, .whole = import_reduce, .function = "maximum"},
    {"vector.reverse", NULL, 1, LANES_REVERSE, .whole = import_rearrange},
    {"vector.extract", NULL, 1, LANES_EXTRACT, .whole = import_rearrange},
    {"vector.insert", NULL, 2, LANES_INSERT, .whole = import_rearrange},
    {"vector.interleave2", NULL, 2, LANES_INTERLEAVE, .whole = import_rearrange},
    {"vector.deinterleave2", NULL, 1, LANES_DEINTERLEAVE, .whole = import_rearrange},
    {"vector.splice", NULL, 2, LANES_SPLICE, .whole = import_rearrange},
    {"vector.splice.left", NULL, 2, LANES_SPLICE, .whole = import_rearrange},
    {"vector.splice.right", NULL, 2, LANES_SPLICE_RIGHT, .whole = import_rearrange},
    {"stepvector", NULL, 0, LANES_STEP, .whole = import_rearrange},
    {"experimental.stepvector", NULL, 0, LANES_STEP, .whole = import_rearrange},
    {"get.active.lane.mask", .whole = import_lane_mask},
    {"experimental.cttz.elts", .whole = import_first_lane},

    {"memset", .whole = import_memset, .libc = "ppii"},
    {"memset.inline", .whole = import_memset},
    {"memcpy", .whole = import_memcpy, .libc = "pppi"},
    {"memcpy.inline", .whole = import_memcpy},
    {"memmove", .whole = import_memcpy, .variant = true, .libc = "pppi"},
    {"masked.load", .whole = import_masked_load, .variant = MASKED_CONTIGUOUS},
    {"masked.gather", .whole = import_masked_load, .variant = MASKED_SCATTERED},
    {"masked.expandload", .whole = import_masked_load, .variant = MASKED_PACKED},
    {"masked.store", .whole = import_masked_store, .variant = MASKED_CONTIGUOUS},
    {"masked.scatter", .whole = import_masked_store, .variant = MASKED_SCATTERED},
    {"masked.compressstore", .whole = import_masked_store, .variant = MASKED_PACKED},
    {"lifetime.start", .whole = import_lifetime, .variant = true},
    {"lifetime.end", .whole = import_lifetime},
    {"stacksave", .whole = import_stack_save},
    {"stackrestore", .whole = import_stack_restore},
    {"load.relative", .whole = import_load_relative},
    {"ptrmask", .lane = lane_mask_pointer, 2, P_AND},

    {"assume", .whole = import_assume},
    {"trap", .whole = import_trap},
    {"debugtrap", .whole = import_trap},
    {"ubsantrap", .whole = import_trap},
    {"is.constant", .whole = import_open_result},
    {"objectsize", .whole = import_open_result, .variant = true},
    {"expect", .lane = lane_same, 1},
    {"expect.with.probability", .lane = lane_same, 1},
    {"arithmetic.fence", .lane = lane_same, 1},
    {"annotation", .lane = lane_same, 1},
    {"ptr.annotation", .lane = lane_same, 1},
    {"threadlocal.address", .lane = lane_same, 1},
    {"launder.invariant.group", .lane = lane_same, 1},
    {"strip.invariant.group", .lane = lane_same, 1},
    {"donothing", .whole = import_nothing},
    {"sideeffect", .whole = import_nothing},
    {"prefetch", .whole = import_nothing},
    {"fake.use", .whole = import_nothing},
    {"var.annotation", .whole = import_nothing},
    {"invariant.start", .whole = import_nothing},
    {"invariant.end", .whole = import_nothing},
    {"experimental.noalias.scope.decl", .whole = import_nothing},
    {0},
};

static const struct rule *rule_named(struct importer *im, const char *name, size_t length) {
    static const struct rule *const tables[] = {callees, amdgcn_rules, work_item_rules, cross_lane_rules};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const struct rule *row = tables[i]; row->name; row++) {
            if (strncmp(row->name, name, length) != 0 || row->name[length])
                continue;
            if (!im->program->is_kernel && (tables[i] == work_item_rules || tables[i] == cross_lane_rules))
                refuse_import(im, VERDICT_UNSUPPORTED,
                              "@%s calls llvm.%s, which has a meaning only in a GPU kernel",
                              ir_name(im->function), row->name);
            return row;
        }
    const struct float_function *function = float_function_named(name, length);
    if (!function || name[0] == '.')
        return NULL;
    struct rule rule = {FLOAT(function->arity, function->name), .libc = &"ffff"[3 - function->arity]};
    return arena_copy(im->arena, &rule, sizeof rule);
}

/* Such as i32, v4f16, bf16 or p0. */
static bool is_type_suffix(const char *text) {
    if (text[0] == 'v')
        text += 1 + strspn(text + 1, "0123456789");
    text += text[0] == 'b';
    return text[0] && strchr("ifp", text[0]) && g_ascii_isdigit(text[1]);
}

static bool has_libc_type(LLVMValueRef callee, const char *letters, LLVMTypeKind float_kind) {
    if (!letters || strlen(letters) != LLVMCountParams(callee) + 1)
        return false;
    for (unsigned i = 0; letters[i]; i++) {
        LLVMTypeRef type =
            i ? LLVMTypeOf(LLVMGetParam(callee, i - 1)) : LLVMGetReturnType(LLVMGlobalGetValueType(callee));
        if (LLVMGetTypeKind(type) != (letters[i] == 'f'   ? float_kind
                                      : letters[i] == 'p' ? LLVMPointerTypeKind
                                                          : LLVMIntegerTypeKind))
            return false;
    }
    return true;
}

const struct rule *rule_for_callee(struct importer *im, LLVMValueRef callee) {
    const char *name = ir_name(callee);
    size_t length = strlen(name);
    if (LLVMGetIntrinsicID(callee)) {
        name += strlen("llvm.");
        const char *end = strchr(name, '.');
        while (end && !is_type_suffix(end + 1))
            end = strchr(end + 1, '.');
        return rule_named(im, name, end ? (size_t)(end - name) : strlen(name));
    }
    const struct rule *rule = rule_named(im, name, length);
    if (rule && has_libc_type(callee, rule->libc, LLVMDoubleTypeKind))
        return rule;
    rule = g_str_has_suffix(name, "f") ? rule_named(im, name, length - 1) : NULL;
    return rule && has_libc_type(callee, rule->libc, LLVMFloatTypeKind) && strchr(rule->libc, 'f') ? rule
                                                                                                   : NULL;
}

LLVMOpcode opcode_of(LLVMValueRef operation) {
    return LLVMIsAInstruction(operation) ? LLVMGetInstructionOpcode(operation)
                                         : LLVMGetConstOpcode(operation);
}

/* Each getter may be asked only of the opcodes that have its flag. */
static unsigned flags_of(LLVMValueRef operation) {
    switch (opcode_of(operation)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMTrunc:
        return (LLVMGetNUW(operation) ? FLAG_NUW : 0) | (LLVMGetNSW(operation) ? FLAG_NSW : 0);
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMLShr:
    case LLVMAShr:
        return LLVMGetExact(operation) ? FLAG_EXACT : 0;
    case LLVMOr:
        return LLVMGetIsDisjoint(operation) ? FLAG_DISJOINT : 0;
    case LLVMZExt:
    case LLVMUIToFP:
        return LLVMGetNNeg(operation) ? FLAG_NNEG : 0;
#if ASSAY_LLVM >= 22
    case LLVMICmp:
        return LLVMGetICmpSameSign(operation) ? FLAG_SAMESIGN : 0;
#endif
    default:
        return 0;
    }
}

struct site site_of(LLVMValueRef instruction, const struct rule *rule) {
    bool has_math = LLVMIsAInstruction(instruction) && LLVMCanValueUseFastMathFlags(instruction);
    return (struct site){instruction, rule->variant, rule->function, flags_of(instruction),
                         .math = has_math ? LLVMGetFastMathFlags(instruction) : 0};
}

struct scalar apply_lane(struct importer *im, const struct rule *rule, const struct site *site,
                         const struct scalar *x) {
    struct scalar result = im->keeps_pairs ? undef_apply(im, rule, site, x) : rule->lane(im, site, x);
    for (int i = 0; !rule->own_poison && i < rule->arity; i++)
        result.poison = t_or(&im->b, result.poison, x[i].poison);
    return result;
}

/* A scalar operand serves every lane. A result with more scalars than lanes is a struct of vectors. */
struct value apply_rule(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    if (rule->whole)
        return rule->whole(im, instruction, rule);
    struct site site = site_of(instruction, rule);
    struct value result = value_new(im, LLVMTypeOf(instruction)), operands[3];
    uint32_t lanes = 1;
    for (int i = 0; i < rule->arity; i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        operands[i] =
            undef_use(im, (rule->lane == lane_freeze ? value_undef_as_poison : value_of)(im, operand));
        lanes = MAX(lanes, operands[i].count);
    }
    for (uint32_t index = 0; index < result.count; index++) {
        struct scalar x[3];
        for (int i = 0; i < rule->arity; i++) {
            x[i] = operands[i].at[index % operands[i].count];
            site.types[i] = operands[i].leaves[index % operands[i].count].type;
        }
        site.result = result.leaves[index].type;
        site.field = index / lanes;
        result.at[index] = apply_lane(im, rule, &site, x);
    }
    return result;
}

struct value import_operation(struct importer *im, LLVMValueRef operation) {
    LLVMOpcode opcode = opcode_of(operation);
    if (opcode >= G_N_ELEMENTS(instructions) || (!instructions[opcode].lane && !instructions[opcode].whole))
        refuse_value(im, "this instruction", operation);
    return apply_rule(im, operation, &instructions[opcode]);
}
