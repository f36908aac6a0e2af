#include "worker/target/gpu/expression.h"

enum { MOST_OPERANDS = 16, MOST_PARAMETERS = 3 };

struct scope {
    const struct gpu_dialect *dialect;
    LLVMBuilderRef builder;
    LLVMContextRef context;
    LLVMTypeRef result; /* of one lane */
    bool is_signed;
    unsigned lane, lanes;
    LLVMValueRef parameters[MOST_PARAMETERS];
};

struct operation {
    const struct scope *scope;
    LLVMBuilderRef builder;
    LLVMValueRef x[MOST_OPERANDS];
    unsigned count;
    const int *codes;
};

static LLVMValueRef convert(const struct scope *scope, LLVMValueRef value, LLVMTypeRef type) {
    bool is_truth = LLVMTypeOf(value) == LLVMInt1TypeInContext(scope->context),
         is_signed = is_truth ? scope->lanes > 1 : scope->is_signed || LLVMIsAConstantFP(value);
    return LLVMBuildCast(scope->builder, LLVMGetCastOpcode(value, is_signed, type, is_signed), value, type,
                         "");
}

/* Gives the operands from `first` on the type of the first of them that is no number. */
static LLVMTypeRef unify(struct operation *o, unsigned first) {
    LLVMTypeRef type = o->scope->result;
    for (unsigned i = o->count; i-- > first;)
        type = LLVMIsAConstantFP(o->x[i]) ? type : LLVMTypeOf(o->x[i]);
    for (unsigned i = first; i < o->count; i++)
        o->x[i] = convert(o->scope, o->x[i], type);
    return type;
}

/* An operation's codes are for floats, signed and unsigned integers. */
static int code_for(const struct operation *o, LLVMTypeRef type) {
    return o->codes[is_float_type(type) ? 0 : o->scope->is_signed ? 1 : 2];
}

static LLVMValueRef build_arithmetic(struct operation *o) {
    LLVMOpcode opcode = code_for(o, unify(o, 0));
    return LLVMBuildBinOp(o->builder, opcode, o->x[0], o->x[1], "");
}

static LLVMValueRef build_comparison(struct operation *o) {
    LLVMTypeRef type = unify(o, 0);
    return is_float_type(type) ? LLVMBuildFCmp(o->builder, code_for(o, type), o->x[0], o->x[1], "")
                               : LLVMBuildICmp(o->builder, code_for(o, type), o->x[0], o->x[1], "");
}

static LLVMValueRef build_select(struct operation *o) {
    unify(o, 1);
    return LLVMBuildSelect(o->builder, o->x[0], o->x[1], o->x[2], "");
}

static LLVMTypeRef integer_like(const struct operation *o, unsigned times) {
    LLVMTypeRef type = LLVMTypeOf(o->x[0]);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    unsigned bits = kind == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type)
                    : kind == LLVMHalfTypeKind  ? 16
                    : kind == LLVMFloatTypeKind ? 32
                                                : 64;
    return LLVMIntTypeInContext(o->scope->context, bits * times);
}

/* A float becomes a double, and an integer twice as wide. */
static LLVMValueRef build_wide(struct operation *o) {
    bool is_float = is_float_type(LLVMTypeOf(o->x[0]));
    return convert(o->scope, o->x[0],
                   is_float ? LLVMDoubleTypeInContext(o->scope->context) : integer_like(o, 2));
}

static LLVMValueRef build_width(struct operation *o) {
    return LLVMConstReal(LLVMDoubleTypeInContext(o->scope->context), LLVMGetIntTypeWidth(integer_like(o, 1)));
}

static LLVMValueRef build_top_bit(struct operation *o) {
    LLVMValueRef bits = LLVMBuildBitCast(o->builder, o->x[0], integer_like(o, 1), "");
    return LLVMBuildICmp(o->builder, LLVMIntSLT, bits, LLVMConstNull(LLVMTypeOf(bits)), "");
}

static LLVMValueRef build_narrow(struct operation *o) {
    return convert(o->scope, o->x[0], o->scope->result);
}

/* A float to the result's integer type, saturating. */
static LLVMValueRef build_saturate(struct operation *o) {
    return ir_build_intrinsic(o->builder, o->codes[0] ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                              (LLVMTypeRef[]){o->scope->result, LLVMTypeOf(o->x[0])}, 2, o->x, 1);
}

static LLVMValueRef build_scale(struct operation *o) {
    LLVMTypeRef word = LLVMInt32TypeInContext(o->scope->context);
    if (is_float_type(LLVMTypeOf(o->x[1])))
        o->x[1] = ir_build_intrinsic(o->builder, "llvm.fptosi.sat",
                                     (LLVMTypeRef[]){word, LLVMTypeOf(o->x[1])}, 2, o->x + 1, 1);
    return ir_build_intrinsic(o->builder, "llvm.ldexp",
                              (LLVMTypeRef[]){LLVMTypeOf(o->x[0]), LLVMTypeOf(o->x[1])}, 2, o->x, 2);
}

static LLVMValueRef build_frexp(struct operation *o) {
    LLVMTypeRef types[] = {LLVMTypeOf(o->x[0]), LLVMInt32TypeInContext(o->scope->context)};
    LLVMValueRef both = ir_build_intrinsic(o->builder, "llvm.frexp", types, 2, o->x, 1);
    return convert(o->scope, LLVMBuildExtractValue(o->builder, both, o->codes[0], ""), types[0]);
}

static LLVMValueRef build_count_zeros(struct operation *o) {
    o->x[1] = LLVMConstNull(LLVMInt1TypeInContext(o->scope->context));
    return ir_build_intrinsic(o->builder, o->codes[0] ? "llvm.cttz" : "llvm.ctlz",
                              (LLVMTypeRef[]){LLVMTypeOf(o->x[0])}, 1, o->x, 2);
}

/* x, then its coefficients from the constant one up. */
static LLVMValueRef build_polynomial(struct operation *o) {
    LLVMTypeRef type = unify(o, 0);
    LLVMValueRef sum = o->x[o->count - 1];
    for (unsigned i = o->count - 2; i > 0; i--)
        sum =
            ir_build_intrinsic(o->builder, "llvm.fma", &type, 1, (LLVMValueRef[]){sum, o->x[0], o->x[i]}, 3);
    return sum;
}

/* The axis is a value. Beyond the third, ids are 0 and sizes 1. */
static LLVMValueRef build_index(struct operation *o) {
    LLVMValueRef index = LLVMConstInt(LLVMInt32TypeInContext(o->scope->context), o->codes[1], false);
    for (unsigned axis = 0; axis < 3; axis++) {
        LLVMValueRef wanted =
            LLVMBuildICmp(o->builder, LLVMIntEQ, o->x[0], LLVMConstInt(LLVMTypeOf(o->x[0]), axis, false), "");
        index = LLVMBuildSelect(o->builder, wanted,
                                o->scope->dialect->build_index(o->builder, o->codes[0], axis), index, "");
    }
    return LLVMBuildIntCast2(o->builder, index, o->scope->result, false, "");
}

static LLVMValueRef build_barrier(struct operation *o) {
    o->scope->dialect->build_barrier(o->builder);
    return NULL;
}

static LLVMValueRef build_fence(struct operation *o) {
    return LLVMBuildFence(o->builder, LLVMAtomicOrderingAcquireRelease, false, "");
}

/* This lane of the nth vector behind a pointer: pointer, n, and the value if it is stored. */
static LLVMValueRef build_access(struct operation *o) {
    LLVMTypeRef type = o->count > 2 ? LLVMTypeOf(o->x[2]) : o->scope->result, size = LLVMTypeOf(o->x[1]);
    LLVMValueRef index = LLVMBuildMul(o->builder, o->x[1], LLVMConstInt(size, o->scope->lanes, false), "");
    index = LLVMBuildAdd(o->builder, index, LLVMConstInt(size, o->scope->lane, false), "");
    LLVMValueRef address = LLVMBuildGEP2(o->builder, type, o->x[0], &index, 1, "");
    return o->count > 2 ? LLVMBuildStore(o->builder, o->x[2], address)
                        : LLVMBuildLoad2(o->builder, type, address, "");
}

static LLVMValueRef build_atomic(struct operation *o) {
    LLVMAtomicRMWBinOp code = code_for(o, unify(o, 1));
    return LLVMBuildAtomicRMW(o->builder, code, o->x[0], o->x[1], LLVMAtomicOrderingMonotonic, false);
}

static LLVMValueRef build_compare_exchange(struct operation *o) {
    unify(o, 1);
    LLVMValueRef both =
        LLVMBuildAtomicCmpXchg(o->builder, o->x[0], o->x[1], o->x[2], LLVMAtomicOrderingMonotonic,
                               LLVMAtomicOrderingMonotonic, false);
    return LLVMBuildExtractValue(o->builder, both, 0, "");
}

static LLVMValueRef build_memory(struct operation *o) {
    if (o->codes[0] == 's')
        LLVMBuildMemSet(o->builder, o->x[0],
                        convert(o->scope, o->x[1], LLVMInt8TypeInContext(o->scope->context)), o->x[2], 1);
    else
        (o->codes[0] == 'c' ? LLVMBuildMemCpy : LLVMBuildMemMove)(o->builder, o->x[0], 1, o->x[1], 1,
                                                                  o->x[2]);
    return o->x[0];
}

#define ATOMIC(name) LLVMAtomicRMWBinOp##name

static const struct primitive {
    const char *name;
    LLVMValueRef (*build)(struct operation *o);
    int codes[3];
} primitives[] = {
    {"add", build_arithmetic, {LLVMFAdd, LLVMAdd, LLVMAdd}},
    {"sub", build_arithmetic, {LLVMFSub, LLVMSub, LLVMSub}},
    {"mul", build_arithmetic, {LLVMFMul, LLVMMul, LLVMMul}},
    {"div", build_arithmetic, {LLVMFDiv, LLVMSDiv, LLVMUDiv}},
    {"rem", build_arithmetic, {LLVMFRem, LLVMSRem, LLVMURem}},
    {"and", build_arithmetic, {0, LLVMAnd, LLVMAnd}},
    {"or", build_arithmetic, {0, LLVMOr, LLVMOr}},
    {"xor", build_arithmetic, {0, LLVMXor, LLVMXor}},
    {"shr", build_arithmetic, {0, LLVMAShr, LLVMLShr}},
    {"lt", build_comparison, {LLVMRealOLT, LLVMIntSLT, LLVMIntULT}},
    {"eq", build_comparison, {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ}},
    {"ne", build_comparison, {LLVMRealUNE, LLVMIntNE, LLVMIntNE}},
    {"select", build_select, {0}},
    {"wide", build_wide, {0}},
    {"narrow", build_narrow, {0}},
    {"width", build_width, {0}},
    {"top_bit", build_top_bit, {0}},
    {"to_signed", build_saturate, {true}},
    {"to_unsigned", build_saturate, {false}},
    {"scale", build_scale, {0}},
    {"fraction", build_frexp, {0}},
    {"exponent", build_frexp, {1}},
    {"leading_zeros", build_count_zeros, {false}},
    {"trailing_zeros", build_count_zeros, {true}},
    {"polynomial", build_polynomial, {0}},
    {"item", build_index, {GPU_ITEM_ID, 0}},
    {"group", build_index, {GPU_GROUP_ID, 0}},
    {"items", build_index, {GPU_GROUP_SIZE, 1}},
    {"groups", build_index, {GPU_GROUP_COUNT, 1}},
    {"barrier", build_barrier, {0}},
    {"fence", build_fence, {0}},
    {"access", build_access, {0}},
    {"atomic.add", build_atomic, {ATOMIC(FAdd), ATOMIC(Add), ATOMIC(Add)}},
    {"atomic.sub", build_atomic, {ATOMIC(FSub), ATOMIC(Sub), ATOMIC(Sub)}},
    {"atomic.min", build_atomic, {ATOMIC(FMin), ATOMIC(Min), ATOMIC(UMin)}},
    {"atomic.max", build_atomic, {ATOMIC(FMax), ATOMIC(Max), ATOMIC(UMax)}},
    {"atomic.and", build_atomic, {0, ATOMIC(And), ATOMIC(And)}},
    {"atomic.or", build_atomic, {0, ATOMIC(Or), ATOMIC(Or)}},
    {"atomic.xor", build_atomic, {0, ATOMIC(Xor), ATOMIC(Xor)}},
    {"atomic.swap", build_atomic, {ATOMIC(Xchg), ATOMIC(Xchg), ATOMIC(Xchg)}},
    {"atomic.swap_if", build_compare_exchange, {0}},
    {"memory.set", build_memory, {'s'}},
    {"memory.copy", build_memory, {'c'}},
    {"memory.move", build_memory, {'m'}},
};

/* The C library's function of this name, with the operands' type. A half goes by way of a float. */
static LLVMValueRef call_library(struct operation *o, const char *stem) {
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(o->builder)));
    bool is_double = LLVMGetTypeKind(LLVMTypeOf(o->x[0])) == LLVMDoubleTypeKind;
    LLVMTypeRef real = (is_double ? LLVMDoubleTypeInContext : LLVMFloatTypeInContext)(o->scope->context),
                type = LLVMFunctionType(real, (LLVMTypeRef[]){real, real, real}, o->count, false);
    g_autofree char *name = g_strconcat(stem, is_double ? "" : "f", NULL);
    LLVMValueRef callee = LLVMGetNamedFunction(module, name);
    if (callee && (!LLVMIsDeclaration(callee) || LLVMGlobalGetValueType(callee) != type))
        return NULL;
    callee = callee ? callee : LLVMAddFunction(module, name, type);
    for (unsigned i = 0; i < o->count; i++)
        o->x[i] = convert(o->scope, o->x[i], real);
    LLVMValueRef call = LLVMBuildCall2(o->builder, type, callee, o->x, o->count, "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
    return call;
}

static LLVMValueRef evaluate(const struct scope *scope, const char **text);

static LLVMValueRef apply(struct operation *o, char *name) {
    for (const struct primitive *p = primitives; p < primitives + G_N_ELEMENTS(primitives); p++) {
        o->codes = p->codes;
        if (g_str_equal(p->name, name))
            return p->build(o);
    }
    if (g_str_has_prefix(name, "llvm.")) {
        LLVMTypeRef type = unify(o, 0);
        return ir_build_intrinsic(o->builder, g_strdelimit(name, "?", o->scope->is_signed ? 's' : 'u'), &type,
                                  1, o->x, o->count);
    }
    /* Where the module has its own function of that name, the definition stands in. */
    bool in_library = g_str_has_prefix(name, "libm.");
    name += in_library ? strlen("libm.") : 0;
    LLVMValueRef call = in_library ? call_library(o, name) : NULL;
    if (call)
        return call;
    struct scope inner = *o->scope;
    const char *text = definition_find(gpu_library, name, NULL)->expression;
    memcpy(inner.parameters, o->x, sizeof inner.parameters);
    return evaluate(&inner, &text);
}

static LLVMValueRef evaluate(const struct scope *scope, const char **text) {
    size_t length = strcspn(*text += strspn(*text, ", "), "(,)");
    g_autofree char *word = g_strndup(*text, length);
    *text += length;
    if (**text != '(')
        return length == 1 && g_ascii_isalpha(*word)
                   ? scope->parameters[*word - 'a']
                   : LLVMConstReal(LLVMDoubleTypeInContext(scope->context), g_ascii_strtod(word, NULL));
    struct operation o = {.scope = scope, .builder = scope->builder};
    for (++*text; **text != ')';)
        o.x[o.count++] = evaluate(scope, text);
    ++*text;
    return apply(&o, word);
}

static unsigned lanes_of(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

static unsigned most_lanes(LLVMValueRef function) {
    unsigned lanes = lanes_of(result_of(function));
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        lanes = MAX(lanes, lanes_of(LLVMTypeOf(LLVMGetParam(function, i))));
    return lanes;
}

static bool fits(const char *letters, LLVMValueRef function) {
    LLVMTypeRef real = NULL;
    if (!letters || strlen(letters) != LLVMCountParams(function) + 1)
        return false;
    for (unsigned i = 0; letters[i]; i++) {
        LLVMTypeRef whole = i ? LLVMTypeOf(LLVMGetParam(function, i - 1)) : result_of(function),
                    type = element_of(whole);
        LLVMTypeKind kind = LLVMGetTypeKind(type);
        const char *allowed = is_float_type(type)           ? (!real || real == type ? "fn" : "n")
                              : kind == LLVMIntegerTypeKind ? "in"
                              : kind == LLVMVoidTypeKind    ? "v"
                              : kind == LLVMPointerTypeKind && whole == type ? "p"
                                                                             : "";
        if (!strchr(allowed, letters[i]) || (whole != type && lanes_of(whole) != most_lanes(function)))
            return false;
        real = letters[i] == 'f' ? type : real;
    }
    return true;
}

const struct definition *definition_find(const struct definition *rows, const char *name,
                                         LLVMValueRef function) {
    for (size_t length = strlen(name); length && rows->names; rows++)
        for (const char *at = strstr(rows->names, name); at; at = strstr(at + 1, name))
            if ((at == rows->names || at[-1] == ' ') && (!at[length] || at[length] == ' ') &&
                (!function || fits(rows->types, function)))
                return rows;
    return NULL;
}

static LLVMValueRef evaluate_lane(struct scope *scope, LLVMValueRef function, const char *expression,
                                  LLVMValueRef place) {
    for (unsigned i = 0; i < MIN(LLVMCountParams(function), MOST_PARAMETERS); i++) {
        LLVMValueRef whole = LLVMGetParam(function, i);
        scope->parameters[i] = element_of(LLVMTypeOf(whole)) == LLVMTypeOf(whole)
                                   ? whole
                                   : LLVMBuildExtractElement(scope->builder, whole, place, "");
    }
    return evaluate(scope, &expression);
}

void expression_define(const struct gpu_dialect *dialect, LLVMValueRef function, const char *expression,
                       bool is_signed) {
    LLVMTypeRef type = result_of(function);
    LLVMContextRef context = LLVMGetTypeContext(type);
    g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(context);
    struct scope scope = {dialect,          builder,   context,
                          element_of(type), is_signed, .lanes = most_lanes(function)};
    LLVMValueRef result = NULL;
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
    for (; scope.lane < scope.lanes; scope.lane++) {
        LLVMValueRef place = LLVMConstInt(LLVMInt32TypeInContext(context), scope.lane, false),
                     value = evaluate_lane(&scope, function, expression, place);
        if (LLVMGetTypeKind(type) == LLVMVoidTypeKind)
            continue;
        value = convert(&scope, value, scope.result);
        if (type != scope.result)
            result = LLVMBuildInsertElement(builder, result ? result : LLVMGetPoison(type), value, place, "");
        else
            result =
                result ? LLVMBuildBinOp(builder, is_float_type(type) ? LLVMFAdd : LLVMAdd, result, value, "")
                       : value;
    }
    LLVMBuildRet(builder, result);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind("noinline"));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, gpu_flag(context, "alwaysinline", 0));
}
