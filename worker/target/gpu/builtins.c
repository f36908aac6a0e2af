/* The built-in functions of OpenCL C, ocml and ockl, which a vendor's compiler would link in. */
#include "common/text.h"
#include "worker/target/gpu/expression.h"

#include <math.h>
#include <stdlib.h>

static const struct definition builtins[] = {
    {"get_local_id", "ii", "item(a)", EXACT},
    {"get_group_id", "ii", "group(a)", EXACT},
    {"get_local_size get_enqueued_local_size", "ii", "items(a)", EXACT},
    {"get_num_groups", "ii", "groups(a)", EXACT},
    {"get_global_id", "ii", "add(mul(group(a), items(a)), item(a))", EXACT},
    {"get_global_size", "ii", "mul(groups(a), items(a))", EXACT},
    {"get_global_offset", "ii", "0", EXACT},
    {"barrier work_group_barrier", "vi", "barrier()", EXACT},
    {"work_group_barrier", "vii", "barrier()", EXACT},
    {"mem_fence read_mem_fence write_mem_fence", "vi", "fence()", EXACT},
    {"vload", "nip", "access(b, a)", EXACT},
    {"vstore", "vnip", "access(c, b, a)", EXACT},

    {"atomic_add atom_add", "npn", "atomic.add(a, b)", EXACT},
    {"atomic_sub atom_sub", "npn", "atomic.sub(a, b)", EXACT},
    {"atomic_min atom_min", "npn", "atomic.min(a, b)", EXACT},
    {"atomic_max atom_max", "npn", "atomic.max(a, b)", EXACT},
    {"atomic_and atom_and", "ipi", "atomic.and(a, b)", EXACT},
    {"atomic_or atom_or", "ipi", "atomic.or(a, b)", EXACT},
    {"atomic_xor atom_xor", "ipi", "atomic.xor(a, b)", EXACT},
    {"atomic_inc atom_inc", "ip", "atomic.add(a, 1)", EXACT},
    {"atomic_dec atom_dec", "ip", "atomic.sub(a, 1)", EXACT},
    {"atomic_xchg atom_xchg", "npn", "atomic.swap(a, b)", EXACT},
    {"atomic_cmpxchg atom_cmpxchg", "ipii", "atomic.swap_if(a, b, c)", EXACT},

    {"min", "iii", "llvm.?min(a, b)", EXACT},
    {"max", "iii", "llvm.?max(a, b)", EXACT},
    {"clamp", "iiii", "llvm.?min(llvm.?max(a, b), c)", EXACT},
    {"abs_diff", "iii", "sub(llvm.?max(a, b), llvm.?min(a, b))", EXACT},
    {"add_sat", "iii", "llvm.?add.sat(a, b)", EXACT},
    {"sub_sat", "iii", "llvm.?sub.sat(a, b)", EXACT},
    {"hadd", "iii", "add(and(a, b), shr(xor(a, b), 1))", EXACT},
    {"rhadd", "iii", "sub(or(a, b), shr(xor(a, b), 1))", EXACT},
    {"mul_hi", "iii", "shr(mul(wide(a), b), width(a))", EXACT},
    {"mad_hi", "iiii", "add(shr(mul(wide(a), b), width(a)), c)", EXACT},
    {"mul24", "iii", "mul(a, b)", EXACT},
    {"mad24", "iiii", "add(mul(a, b), c)", EXACT},
    {"rotate", "iii", "llvm.fshl(a, a, b)", EXACT},
    {"popcount", "ii", "llvm.ctpop(a)", EXACT},
    {"clz", "ii", "leading_zeros(a)", EXACT},
    {"ctz", "ii", "trailing_zeros(a)", EXACT},
    {"bitselect", "iiii", "xor(a, and(xor(a, b), c))", EXACT},

    {"min", "fff", "fmin(a, b)", EXACT},
    {"max", "fff", "fmax(a, b)", EXACT},
    {"clamp", "ffff", "fmin(fmax(a, b), c)", EXACT},
    {"mad fmuladd", "ffff", "llvm.fmuladd(a, b, c)", EXACT},
    {"mix", "ffff", "llvm.fmuladd(sub(b, a), c, a)", EXACT},
    {"step", "fff", "select(lt(b, a), 0, 1)", EXACT},
    {"sign", "ff", "select(ne(a, a), 0, select(eq(a, 0), a, llvm.copysign(1, a)))", EXACT},
    {"rsqrt", "ff", "div(1, sqrt(wide(a)))", EXACT},
    {"recip", "ff", "div(1, a)", EXACT},
    {"divide", "fff", "div(a, b)", EXACT},
    {"dot", "fff", "mul(a, b)", EXACT},
    {"isnan", "if", "ne(a, a)", EXACT},
    {"isinf", "if", "is_infinite(a)", EXACT},
    {"isfinite", "if", "lt(fabs(a), inf)", EXACT},
    {"signbit", "if", "top_bit(a)", EXACT},
    {"powr", "fff", "select(lt(a, 0), nan, libm.pow(a, b))", EXACT},
    {0},
};

struct builtin {
    char *stem;
    bool is_signed;
};

/* Itanium's mangling: _Z, the name with its length, then types such as PU3AS1Vj or Dv4_h. */
static struct builtin read_mangled(const char *name) {
    char *rest = NULL;
    size_t length = strtoul(name + strlen("_Z"), &rest, 10);
    if (length >= strlen(rest))
        return (struct builtin){0};
    struct builtin builtin = {g_strndup(rest, length), true};
    for (rest += length; *rest && strchr("PKVUD", *rest);) {
        char kind = *rest++;
        if (kind == 'U') {
            length = strtoul(rest, &rest, 10);
            rest += MIN(length, strlen(rest));
        } else if (kind == 'D') {
            rest += strspn(rest, "v0123456789_");
        }
    }
    builtin.is_signed = !*rest || !strchr("htjmy", *rest);
    return builtin;
}

/* __ocml_exp_f32, __ockl_mul_hi_u32, __ockl_get_group_id */
static struct builtin read_suffixed(const char *name) {
    const char *stem = name + strlen("__ocml_"), *suffix = strrchr(name, '_');
    bool typed = suffix > stem && suffix[1] && strchr("fiu", suffix[1]) && g_ascii_isdigit(suffix[2]);
    return (struct builtin){g_strndup(stem, typed ? (size_t)(suffix - stem) : strlen(stem)),
                            !typed || suffix[1] != 'u'};
}

/* Clamps an integer to what a narrower type, or one of the other signedness, can hold. */
static char *saturation(unsigned from, bool from_signed, unsigned to, bool to_signed) {
    unsigned kept = to - to_signed;
    g_autofree char *floor =
        from_signed && (!to_signed || to < from)
            ? g_strdup_printf("llvm.smax(a, %s0x%dp%u)", to_signed ? "-" : "", to_signed, kept)
            : g_strdup("a");
    if (kept >= from - from_signed)
        return g_steal_pointer(&floor);
    /* 2^63 - 1 is no double, but half of an unsigned -1. */
    return kept == 63 ? g_strdup("llvm.umin(a, shr(or(a, -1), 1))")
                      : g_strdup_printf("llvm.?min(%s, %.0f)", floor, ldexp(1, (int)kept) - 1);
}

/* convert_uchar4_sat_rte and its kin. To a float, only rounding to nearest is known. */
static char *conversion(const char *name, LLVMValueRef function, bool from_signed) {
    static const struct definition any[] = {{"convert", "nn", "", EXACT}, {0}};
    static const char *const roundings[][2] = {{"_rte", "rint"}, {"_rtp", "ceil"}, {"_rtn", "floor"}};
    if (!definition_find(any, "convert", function))
        return NULL;
    LLVMTypeRef from = element_of(LLVMTypeOf(LLVMGetParam(function, 0))),
                to = element_of(result_of(function));
    const char *rounding = "trunc";
    bool to_signed = *name != 'u';
    if (is_float_type(to))
        return !strstr(name, "_rt") || strstr(name, "_rte") ? g_strdup("a") : NULL;
    if (!is_float_type(from))
        return strstr(name, "_sat")
                   ? saturation(LLVMGetIntTypeWidth(from), from_signed, LLVMGetIntTypeWidth(to), to_signed)
                   : g_strdup("a");
    for (size_t i = 0; i < G_N_ELEMENTS(roundings); i++)
        rounding = strstr(name, roundings[i][0]) ? roundings[i][1] : rounding;
    return g_strdup_printf("to_%ssigned(%s(a))", to_signed ? "" : "un", rounding);
}

static char *expression_for(struct builtin builtin, LLVMValueRef function) {
    static const struct definition selection[] = {{"select", "nnni", "", EXACT}, {0}};
    const char *stem = builtin.stem;
    if (skip_prefix(&stem, "convert_"))
        return conversion(stem, function, builtin.is_signed);
    if (definition_find(selection, stem, function))
        return g_strdup(element_of(result_of(function)) == result_of(function) ? "select(ne(c, 0), b, a)"
                                                                               : "select(top_bit(c), b, a)");
    if (!skip_prefix(&stem, "native_"))
        skip_prefix(&stem, "half_");
    if (g_str_has_prefix(stem, "vload") || g_str_has_prefix(stem, "vstore"))
        builtin.stem[strcspn(builtin.stem, "0123456789")] = 0;
    const struct definition *row = definition_find(builtins, stem, function);
    if (row || !(row = definition_find(gpu_library, stem, function)) || row->accuracy == EXACT)
        return row ? g_strdup(row->expression) : NULL;
    return g_strdup_printf("libm.%s(%s)", stem, LLVMCountParams(function) > 1 ? "a, b" : "a");
}

void gpu_define_builtins(const struct gpu_dialect *dialect, LLVMModuleRef module) {
    FOR_EACH_FUNCTION (function, module) {
        const char *name = ir_name(function);
        bool is_mangled = g_str_has_prefix(name, "_Z");
        if (!ir_lacks_body(function) ||
            !(is_mangled || g_str_has_prefix(name, "__ocml_") || g_str_has_prefix(name, "__ockl_")))
            continue;
        struct builtin builtin = (is_mangled ? read_mangled : read_suffixed)(name);
        g_autofree char *expression = builtin.stem ? expression_for(builtin, function) : NULL;
        if (expression)
            expression_define(dialect, function, expression, builtin.is_signed);
        g_free(builtin.stem);
    }
}
