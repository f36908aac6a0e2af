/* Choosing the function that a request means. */
#include "worker/front/llvm.h"

#include "worker/ir.h"

enum { MOST_LISTED = 20 };

static bool is_defined(LLVMValueRef function) {
    return !LLVMIsDeclaration(function);
}

static bool is_defined_gpu_kernel(LLVMValueRef function) {
    return is_defined(function) && target_is_gpu_kernel(function);
}

static bool is_exported(LLVMValueRef function) {
    LLVMLinkage linkage = LLVMGetLinkage(function);
    return is_defined(function) && linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage &&
           linkage != LLVMAvailableExternallyLinkage;
}

/* Leaves out the inline functions and templates of C++. */
static bool is_external(LLVMValueRef function) {
    return is_defined(function) && LLVMGetLinkage(function) == LLVMExternalLinkage;
}

/* The first of these that any function meets must be met by only one. */
static bool (*const preferences[])(LLVMValueRef) = {is_defined_gpu_kernel, is_external, is_exported,
                                                    is_defined};

static GPtrArray *functions_that(LLVMModuleRef module, bool (*test)(LLVMValueRef)) {
    GPtrArray *found = g_ptr_array_new();
    FOR_EACH_FUNCTION (function, module)
        if (test(function))
            g_ptr_array_add(found, function);
    return found;
}

/* C++ and Rust put each part of a name into its symbol, after the part's length. */
static GPtrArray *functions_mangled_from(LLVMModuleRef module, const char *name) {
    g_autofree char *part = g_strdup_printf("%zu%s", strlen(name), name);
    GPtrArray *found = g_ptr_array_new();
    FOR_EACH_FUNCTION (function, module)
        if (is_defined(function) && *ir_name(function) == '_' && strstr(ir_name(function), part))
            g_ptr_array_add(found, function);
    return found;
}

static LLVMValueRef refuse(const struct front_order *order, const char *complaint,
                           const GPtrArray *candidates, struct problem *problem) {
    g_autoptr(GString) list =
        g_string_new(candidates->len ? "the candidates are" : "the module defines no function");
    for (guint i = 0; i < MIN(candidates->len, MOST_LISTED); i++)
        g_string_append_printf(list, "%s @%s", i ? "," : "", ir_name(candidates->pdata[i]));
    if (candidates->len > MOST_LISTED)
        g_string_append_printf(list, " and %u more", candidates->len - MOST_LISTED);
    problem_set(problem, VERDICT_INVALID, "/%s/function: %s; %s", order->role, complaint, list->str);
    return NULL;
}

static LLVMValueRef choose_default(const struct front_order *order, LLVMModuleRef module,
                                   struct problem *problem) {
    for (size_t i = 0; i < G_N_ELEMENTS(preferences); i++) {
        g_autoptr(GPtrArray) candidates = functions_that(module, preferences[i]);
        if (candidates->len == 1)
            return candidates->pdata[0];
        if (candidates->len > 1)
            return refuse(order, "name the function to use", candidates, problem);
    }
    return refuse(order, "there is nothing to check", &(GPtrArray){0}, problem);
}

LLVMValueRef front_llvm_build(const struct front_order *order, struct problem *problem) {
    const struct kernel_spec *spec = order->spec;
    LLVMModuleRef module = spec->source ? front_llvm_parse(order, problem) : order->kernel_module;
    if (!module)
        return NULL;
    g_autoptr(GPtrArray) defined = functions_that(module, is_defined);
    if (!spec->function && !spec->source)
        return refuse(order, "a reference without `source` must name a function of the kernel's module",
                      defined, problem);
    if (!spec->function)
        return choose_default(order, module, problem);
    LLVMValueRef function = LLVMGetNamedFunction(module, spec->function);
    if (function && is_defined(function))
        return function;
    g_autofree char *complaint =
        g_strdup_printf("@%.200s is %s", spec->function, function ? "only declared" : "not there");
    g_autoptr(GPtrArray) mangled = functions_mangled_from(module, spec->function);
    return refuse(order, complaint, mangled->len ? mangled : defined, problem);
}
