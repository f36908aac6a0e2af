/* The C library on a GPU, which has none to link with. A float function is worked in doubles. */
#include "worker/target/gpu/expression.h"

#define LN2 "0x1.62e42fefa39efp-1"
#define LN2_REST "0x1.abc9e3b39803fp-56"
#define LOG2_E "0x1.71547652b82fep0"
#define PI "0x1.921fb54442d18p1"

const struct definition gpu_library[] = {
    {"fabs", "ff", "llvm.fabs(a)", EXACT},
    {"copysign", "fff", "llvm.copysign(a, b)", EXACT},
    {"sqrt", "ff", "llvm.sqrt(a)", EXACT},
    {"fma", "ffff", "llvm.fma(a, b, c)", EXACT},
    {"floor", "ff", "llvm.floor(a)", EXACT},
    {"ceil", "ff", "llvm.ceil(a)", EXACT},
    {"trunc", "ff", "llvm.trunc(a)", EXACT},
    {"round", "ff", "llvm.round(a)", EXACT},
    {"rint nearbyint roundeven", "ff", "llvm.roundeven(a)", EXACT},
    {"lround llround", "if", "to_signed(llvm.round(a))", EXACT},
    {"lrint llrint", "if", "to_signed(llvm.roundeven(a))", EXACT},
    {"fmin", "fff", "llvm.minnum(a, b)", EXACT},
    {"fmax", "fff", "llvm.maxnum(a, b)", EXACT},
    {"fdim", "fff", "select(or(lt(a, b), eq(a, b)), 0, sub(a, b))", EXACT},
    {"ldexp scalbn", "ffi", "scale(a, b)", EXACT},
#if ASSAY_LLVM >= 22 /* before that, the back end's remainder is not exact */
    {"fmod", "fff", "rem(a, b)", EXACT},
#endif
    {"abs labs llabs", "ii", "select(lt(a, 0), sub(0, a), a)", EXACT},
    {"memset", "ppii", "memory.set(a, b, c)", EXACT},
    {"memcpy", "pppi", "memory.copy(a, b, c)", EXACT},
    {"memmove", "pppi", "memory.move(a, b, c)", EXACT},

    /* a held within b of zero; a NaN stays. */
    {"within", NULL, "select(lt(b, fabs(a)), copysign(b, a), a)", EXACT},
    {"is_infinite", NULL, "eq(fabs(a), inf)", EXACT},

    /* e^a - 1 for |a| up to ln 2 / 2, by Taylor's series. */
    {"small_expm1", NULL,
     "fma(mul(a, a), polynomial(a, 0.5, 0x1.5555555555555p-3, 0x1.5555555555555p-5, 0x1.1111111111111p-7, "
     "0x1.6c16c16c16c17p-10, 0x1.a01a01a01a01ap-13, 0x1.a01a01a01a01ap-16, 0x1.71de3a556c734p-19, "
     "0x1.27e4fb7789f5cp-22, 0x1.ae64567f544e4p-26, 0x1.1eed8eff8d898p-29, 0x1.6124613a86d09p-33), a)",
     EXACT},
    /* e^(a - b ln 2) - 1, and what follows from it, with b the nearest whole number. */
    {"reduced_expm1", NULL, "small_expm1(fma(b, -" LN2_REST ", fma(b, -" LN2 ", a)))", EXACT},
    {"exp_with", NULL, "scale(add(reduced_expm1(a, b), 1), b)", EXACT},
    {"expm1_with", NULL, "select(eq(b, 0), copysign(small_expm1(a), a), sub(exp_with(a, b), 1))", EXACT},
    {"doublings", NULL, "rint(mul(a, " LOG2_E "))", EXACT},
    {"bounded_exp", NULL, "exp_with(a, doublings(a))", EXACT},
    {"bounded_expm1", NULL, "expm1_with(a, doublings(a))", EXACT},
    {"bounded_exp2", NULL, "scale(add(small_expm1(mul(sub(a, rint(a)), " LN2 ")), 1), rint(a))", EXACT},
    {"exp", "ff", "bounded_exp(within(wide(a), 800))", FOR_DOUBLE},
    {"exp2", "ff", "bounded_exp2(within(wide(a), 1100))", FOR_DOUBLE},
    {"exp10", "ff", "exp2(mul(wide(a), 0x1.a934f0979a371p1))", FOR_FLOAT},
    {"expm1", "ff", "bounded_expm1(within(wide(a), 200))", FOR_FLOAT},
    {"sinh_from", NULL, "mul(add(a, div(a, add(a, 1))), 0.5)", EXACT},
    {"cosh_from", NULL, "mul(add(a, div(1, a)), 0.5)", EXACT},
    {"tanh_from", NULL, "div(a, add(a, 2))", EXACT},
    {"sinh", "ff", "copysign(sinh_from(expm1(fabs(a))), a)", FOR_FLOAT},
    {"cosh", "ff", "cosh_from(exp(a))", FOR_FLOAT},
    {"tanh", "ff", "copysign(tanh_from(expm1(mul(wide(fabs(a)), 2))), a)", FOR_FLOAT},

    /* ln(1 + b) is 2 atanh(a) with a = b / (2 + b), and 2a is b - ab. */
    {"log_series", NULL,
     "fma(a, fma(c, polynomial(c, 0x1.5555555555555p-1, 0.4, 0x1.2492492492492p-2, 0x1.c71c71c71c71cp-3, "
     "0x1.745d1745d1746p-3, 0x1.3b13b13b13b14p-3, 0x1.1111111111111p-3, 0x1.e1e1e1e1e1e1ep-4, "
     "0x1.af286bca1af28p-4, 0x1.8618618618618p-4), sub(0, b)), b)",
     EXACT},
    {"log_of_ratio", NULL, "log_series(a, b, mul(a, a))", EXACT},
    {"small_log1p", NULL, "log_of_ratio(div(a, add(a, 2)), a)", EXACT},
    {"log_with", NULL, "fma(b, " LN2 ", fma(b, " LN2_REST ", small_log1p(sub(scale(a, sub(0, b)), 1))))",
     EXACT},
    {"positive_log", NULL, "log_with(a, select(lt(fraction(a), 0.7071), sub(exponent(a), 1), exponent(a)))",
     EXACT},
    {"any_log", NULL,
     "select(and(lt(0, a), lt(a, inf)), positive_log(a), select(eq(a, 0), -inf, select(lt(a, 0), nan, a)))",
     EXACT},
    {"log", "ff", "any_log(wide(a))", FOR_DOUBLE},
    {"log2", "ff", "mul(log(a), " LOG2_E ")", FOR_FLOAT},
    {"log10", "ff", "mul(log(a), 0x1.bcb7b1526e50ep-2)", FOR_FLOAT},
    {"log1p", "ff", "select(lt(fabs(a), 0.25), copysign(small_log1p(wide(a)), a), log(add(wide(a), 1)))",
     FOR_FLOAT},
    {"asinh_of", NULL, "select(eq(a, inf), a, log1p(add(a, div(mul(a, a), add(sqrt(fma(a, a, 1)), 1)))))",
     EXACT},
    {"asinh", "ff", "copysign(asinh_of(wide(fabs(a))), a)", FOR_FLOAT},
    {"acosh", "ff", "log(add(wide(a), mul(sqrt(sub(wide(a), 1)), sqrt(add(wide(a), 1)))))", FOR_FLOAT},
    {"atanh", "ff", "mul(sub(log1p(a), log1p(mul(a, -1))), 0.5)", FOR_FLOAT},
    {"cbrt", "ff", "copysign(exp(div(log(fabs(a)), 3)), a)", FOR_FLOAT},
    {"hypot", "fff",
     "select(or(is_infinite(a), is_infinite(b)), inf, sqrt(fma(wide(a), wide(a), mul(wide(b), wide(b)))))",
     FOR_FLOAT},

    /* c is |a| to the power b. */
    {"signed_power", NULL,
     "select(eq(rint(b), b), select(eq(rint(mul(b, 0.5)), mul(b, 0.5)), c, copysign(c, a)), "
     "select(and(lt(a, 0), lt(-inf, a)), nan, c))",
     EXACT},
    {"pow", "fff",
     "select(or(eq(b, 0), eq(a, 1)), 1, "
     "signed_power(wide(a), wide(b), select(and(eq(a, -1), eq(b, b)), 1, exp(mul(log(fabs(a)), b)))))",
     FOR_FLOAT},

    /* A float times 28 bits of 1 / (2 pi) is exact, so whole turns drop out without loss. */
    {"less_whole", NULL, "sub(a, rint(a))", EXACT},
    {"turn", NULL, "less_whole(add(a, less_whole(mul(b, c))))", EXACT},
    {"turns", NULL,
     "turn(turn(turn(turn(turn(turn(turn(0, a, 0x28be60dp-28), a, 0xb939105p-56), a, 0x4a7f09dp-84), "
     "a, 0x5f47d4dp-112), a, 0x377036dp-140), a, 0x8a5664fp-168), a, 0x10e4107p-196)",
     EXACT},
    {"small_sin", NULL,
     "mul(a, polynomial(mul(a, a), 1, -0x1.5555555555555p-3, 0x1.1111111111111p-7, -0x1.a01a01a01a01ap-13, "
     "0x1.71de3a556c734p-19, -0x1.ae64567f544e4p-26, 0x1.6124613a86d09p-33, -0x1.ae7f3e733b81fp-41))",
     EXACT},
    {"sin_of_turns", NULL,
     "small_sin(mul(mul(select(lt(0.25, fabs(a)), sub(llvm.copysign(0.5, a), a), a), 2), " PI "))", EXACT},
    {"sin", "ff", "select(eq(a, 0), wide(a), sin_of_turns(turns(wide(a))))", FOR_FLOAT},
    {"cos", "ff", "sin_of_turns(sub(0.25, fabs(turns(wide(a)))))", FOR_FLOAT},
    {"tan", "ff", "div(sin(a), cos(a))", FOR_FLOAT},

    /* The tangent of half the angle whose tangent is a. */
    {"halved", NULL, "div(a, add(sqrt(fma(a, a, 1)), 1))", EXACT},
    {"small_atan", NULL,
     "mul(a, polynomial(mul(a, a), 1, -0x1.5555555555555p-2, 0.2, -0x1.2492492492492p-3, "
     "0x1.c71c71c71c71cp-4, "
     "-0x1.745d1745d1746p-4, 0x1.3b13b13b13b14p-4))",
     EXACT},
    {"atan", "ff", "mul(small_atan(halved(halved(halved(within(wide(a), 1e100))))), 8)", FOR_FLOAT},
    {"asin", "ff", "atan(div(wide(a), sqrt(sub(1, mul(wide(a), a)))))", FOR_FLOAT},
    {"acos", "ff", "mul(atan(sqrt(div(sub(1, wide(a)), add(1, wide(a))))), 2)", FOR_FLOAT},
    {"slope", NULL, "select(eq(a, b), select(eq(a, 0), a, 1), div(a, b))", EXACT},
    {"in_half_plane", NULL, "select(top_bit(b), sub(" PI ", a), a)", EXACT},
    {"atan2", "fff", "copysign(in_half_plane(atan(slope(wide(fabs(a)), wide(fabs(b)))), b), a)", FOR_FLOAT},

    /* erf(x)^2 is 1 - exp(-x^2 g), with g interpolated at Chebyshev's points of 4 / (4 + x^2). a is x^2. */
    {"erf_of_square", NULL,
     "sqrt(fabs(expm1(mul(mul(a, -1), polynomial(div(4, add(a, 4)), 1.0065462904, 0.453852584728, "
     "-0.619815953407, 1.35671052133, -1.75332449308, 1.20898159542, -0.94906536639, 1.54109035963, "
     "-1.66867838171, 0.876178679111, -0.17923631489)))))",
     EXACT},
    {"erf", "ff", "copysign(erf_of_square(mul(wide(a), a)), a)", FOR_FLOAT},
    {0},
};

static void define_function(const struct gpu_dialect *dialect, LLVMValueRef function) {
    const char *name = ir_name(function);
    LLVMTypeKind kind =
        LLVMCountParams(function) ? LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, 0))) : 0;
    bool is_float = kind == LLVMFloatTypeKind;
    if (is_float ? !g_str_has_suffix(name, "f")
                 : kind != LLVMDoubleTypeKind && kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind)
        return;
    g_autofree char *stem = g_strndup(name, strlen(name) - is_float);
    g_autofree char *intrinsic = g_strdup_printf("llvm.%s(a)", stem);
    const struct definition *row = definition_find(gpu_library, stem, function);
    if (!dialect->exact_remainder && g_str_equal(stem, "fmod"))
        return;
    if (row && dialect->accurate_functions && g_strv_contains(dialect->accurate_functions, name))
        expression_define(dialect, function, intrinsic, true);
    else if (row && (is_float || row->accuracy != FOR_FLOAT))
        expression_define(dialect, function, row->expression, true);
}

void gpu_define_library(const struct gpu_dialect *dialect, LLVMModuleRef module) {
    FOR_EACH_FUNCTION (function, module)
        if (ir_lacks_body(function))
            define_function(dialect, function);
}
