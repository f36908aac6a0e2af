/* The operations of an expression: X(name, operands, what they are, form, LLVM's code for it).
 * The server, which has no LLVM, never expands the last column. */
#pragma once

enum operand_class { TAKES_INTEGERS, TAKES_FLOATS, TAKES_ANY };

enum operation_form {
    FORM_BINARY,
    FORM_NEGATE,
    FORM_INTRINSIC, /* "llvm." and its name */
    FORM_TOTAL,     /* an intrinsic whose last operand, "some input gives poison", is false */
    FORM_ICMP,
    FORM_FCMP,
    FORM_SELECT,
    /* The rest take a type before their operand. */
    FORM_WIDEN,
    FORM_NARROW,
    FORM_CONVERT, /* from integers to floats, or back */
    FORM_SATURATING_CONVERT,
    FORM_BITCAST,
};

#define EXPRESSION_OPERATIONS(X)                                 \
    X("add", 2, TAKES_INTEGERS, FORM_BINARY, LLVMAdd)            \
    X("sub", 2, TAKES_INTEGERS, FORM_BINARY, LLVMSub)            \
    X("mul", 2, TAKES_INTEGERS, FORM_BINARY, LLVMMul)            \
    X("udiv", 2, TAKES_INTEGERS, FORM_BINARY, LLVMUDiv)          \
    X("sdiv", 2, TAKES_INTEGERS, FORM_BINARY, LLVMSDiv)          \
    X("urem", 2, TAKES_INTEGERS, FORM_BINARY, LLVMURem)          \
    X("srem", 2, TAKES_INTEGERS, FORM_BINARY, LLVMSRem)          \
    X("and", 2, TAKES_INTEGERS, FORM_BINARY, LLVMAnd)            \
    X("or", 2, TAKES_INTEGERS, FORM_BINARY, LLVMOr)              \
    X("xor", 2, TAKES_INTEGERS, FORM_BINARY, LLVMXor)            \
    X("shl", 2, TAKES_INTEGERS, FORM_BINARY, LLVMShl)            \
    X("lshr", 2, TAKES_INTEGERS, FORM_BINARY, LLVMLShr)          \
    X("ashr", 2, TAKES_INTEGERS, FORM_BINARY, LLVMAShr)          \
    X("umin", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)              \
    X("umax", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)              \
    X("smin", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)              \
    X("smax", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)              \
    X("uadd.sat", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)          \
    X("sadd.sat", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)          \
    X("usub.sat", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)          \
    X("ssub.sat", 2, TAKES_INTEGERS, FORM_INTRINSIC, 0)          \
    X("fshl", 3, TAKES_INTEGERS, FORM_INTRINSIC, 0)              \
    X("fshr", 3, TAKES_INTEGERS, FORM_INTRINSIC, 0)              \
    X("ctpop", 1, TAKES_INTEGERS, FORM_INTRINSIC, 0)             \
    X("bitreverse", 1, TAKES_INTEGERS, FORM_INTRINSIC, 0)        \
    X("abs", 1, TAKES_INTEGERS, FORM_TOTAL, 0)                   \
    X("ctlz", 1, TAKES_INTEGERS, FORM_TOTAL, 0)                  \
    X("cttz", 1, TAKES_INTEGERS, FORM_TOTAL, 0)                  \
    X("icmp.eq", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntEQ)        \
    X("icmp.ne", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntNE)        \
    X("icmp.ugt", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntUGT)      \
    X("icmp.uge", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntUGE)      \
    X("icmp.ult", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntULT)      \
    X("icmp.ule", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntULE)      \
    X("icmp.sgt", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntSGT)      \
    X("icmp.sge", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntSGE)      \
    X("icmp.slt", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntSLT)      \
    X("icmp.sle", 2, TAKES_INTEGERS, FORM_ICMP, LLVMIntSLE)      \
    X("fadd", 2, TAKES_FLOATS, FORM_BINARY, LLVMFAdd)            \
    X("fsub", 2, TAKES_FLOATS, FORM_BINARY, LLVMFSub)            \
    X("fmul", 2, TAKES_FLOATS, FORM_BINARY, LLVMFMul)            \
    X("fdiv", 2, TAKES_FLOATS, FORM_BINARY, LLVMFDiv)            \
    X("frem", 2, TAKES_FLOATS, FORM_BINARY, LLVMFRem)            \
    X("fneg", 1, TAKES_FLOATS, FORM_NEGATE, 0)                   \
    X("fabs", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                \
    X("sqrt", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                \
    X("floor", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)               \
    X("ceil", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                \
    X("round", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)               \
    X("roundeven", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)           \
    X("exp", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                 \
    X("exp2", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                \
    X("log", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                 \
    X("log2", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                \
    X("sin", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                 \
    X("cos", 1, TAKES_FLOATS, FORM_INTRINSIC, 0)                 \
    X("minnum", 2, TAKES_FLOATS, FORM_INTRINSIC, 0)              \
    X("maxnum", 2, TAKES_FLOATS, FORM_INTRINSIC, 0)              \
    X("minimum", 2, TAKES_FLOATS, FORM_INTRINSIC, 0)             \
    X("maximum", 2, TAKES_FLOATS, FORM_INTRINSIC, 0)             \
    X("copysign", 2, TAKES_FLOATS, FORM_INTRINSIC, 0)            \
    X("pow", 2, TAKES_FLOATS, FORM_INTRINSIC, 0)                 \
    X("fma", 3, TAKES_FLOATS, FORM_INTRINSIC, 0)                 \
    X("fmuladd", 3, TAKES_FLOATS, FORM_INTRINSIC, 0)             \
    X("fcmp.oeq", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealOEQ)       \
    X("fcmp.one", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealONE)       \
    X("fcmp.ogt", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealOGT)       \
    X("fcmp.oge", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealOGE)       \
    X("fcmp.olt", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealOLT)       \
    X("fcmp.ole", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealOLE)       \
    X("fcmp.ord", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealORD)       \
    X("fcmp.ueq", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealUEQ)       \
    X("fcmp.une", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealUNE)       \
    X("fcmp.ugt", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealUGT)       \
    X("fcmp.uge", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealUGE)       \
    X("fcmp.ult", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealULT)       \
    X("fcmp.ule", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealULE)       \
    X("fcmp.uno", 2, TAKES_FLOATS, FORM_FCMP, LLVMRealUNO)       \
    X("select", 3, TAKES_ANY, FORM_SELECT, 0)                    \
    X("zext", 1, TAKES_INTEGERS, FORM_WIDEN, LLVMZExt)           \
    X("sext", 1, TAKES_INTEGERS, FORM_WIDEN, LLVMSExt)           \
    X("trunc", 1, TAKES_INTEGERS, FORM_NARROW, LLVMTrunc)        \
    X("fpext", 1, TAKES_FLOATS, FORM_WIDEN, LLVMFPExt)           \
    X("fptrunc", 1, TAKES_FLOATS, FORM_NARROW, LLVMFPTrunc)      \
    X("uitofp", 1, TAKES_INTEGERS, FORM_CONVERT, LLVMUIToFP)     \
    X("sitofp", 1, TAKES_INTEGERS, FORM_CONVERT, LLVMSIToFP)     \
    X("fptoui", 1, TAKES_FLOATS, FORM_CONVERT, LLVMFPToUI)       \
    X("fptosi", 1, TAKES_FLOATS, FORM_CONVERT, LLVMFPToSI)       \
    X("fptoui.sat", 1, TAKES_FLOATS, FORM_SATURATING_CONVERT, 0) \
    X("fptosi.sat", 1, TAKES_FLOATS, FORM_SATURATING_CONVERT, 0) \
    X("bitcast", 1, TAKES_ANY, FORM_BITCAST, LLVMBitCast)

struct operation {
    const char *name;
    int arity;
    enum operand_class takes;
    enum operation_form form;
};

/* In the order of the rows above. */
extern const struct operation operations[];

/* NULL if there is none. */
const struct operation *operation_named(const char *name);
