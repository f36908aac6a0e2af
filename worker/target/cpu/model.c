/* Which x86-64 processor to compile for, and whether this host can run its code.
 *
 * LLVM's C API does not list a model's features. But its inliner takes a callee only if the caller has
 * all of the callee's: so the model has a feature if a caller built without it refuses. */
#include "worker/ir.h"
#include "worker/target/cpu/cpu.h"

/* A 64-bit triple would end the process on a model that LLVM does not know. */
static const char probe_triple[] = "i386-unknown-linux-gnu";

/* Used only where an intrinsic asks for them, and often hidden by a hypervisor. Where the host lacks
 * one it is switched off, and the model still runs. */
static const char *const system_features[] = {
    "amx-*", "cldemote", "clflushopt", "clwb",     "clzero",  "enqcmd",    "fsgsbase",  "hreset", "invpcid",
    "kl",    "lwp",      "movdir*",    "mwaitx",   "pconfig", "pku",       "prefetch*", "prfchw", "ptwrite",
    "rdpid", "rdpru",    "rdrnd",      "rdseed",   "rtm",     "serialize", "sgx",       "shstk",  "tsxldtrk",
    "uintr", "usermsr",  "waitpkg",    "wbnoinvd", "widekl",  "xsave*"};

static bool is_system_feature(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(system_features); i++)
        if (g_pattern_match_simple(system_features[i], name))
            return true;
    return false;
}

static LLVMValueRef add_probe(LLVMModuleRef module, LLVMValueRef callee, const char *features) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false);
    LLVMValueRef function = LLVMAddFunction(module, "probe", type);
    LLVMAddTargetDependentFunctionAttr(function, "target-features", features);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
    if (callee)
        LLVMBuildCall2(builder, type, callee, NULL, 0, "");
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    return function;
}

/* Whether switching off these features, "-a,-b", takes anything from the machine's model. */
static bool loses_by(LLVMTargetMachineRef machine, const char *switches) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("probe", context);
    LLVMValueRef callee = add_probe(module, NULL, "");
    add_probe(module, callee, switches);
    ir_run_pass(module, "inline", machine);
    bool still_called = LLVMGetFirstUse(callee);
    LLVMContextDispose(context);
    return still_called;
}

static const char *name_missing(const struct target *target, LLVMTargetMachineRef machine,
                                const char *lacking) {
    g_auto(GStrv) switches = g_strsplit(lacking, ",", -1);
    g_autoptr(GString) names = g_string_new(NULL);
    for (char **each = switches; *each; each++)
        if (**each && loses_by(machine, *each))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", *each + 1);
    return arena_printf(target->job->arena, "this host cannot run code for %s: it lacks %s", target->cpu,
                        names->str);
}

bool cpu_describe_model(struct target *target, const char *model, const char *host_features,
                        struct problem *problem) {
    g_autoptr(GString) features = g_string_new("+64bit");
    g_autoptr(GString) lacking = g_string_new(NULL);
    g_auto(GStrv) switches = g_strsplit(host_features, ",", -1);
    for (char **each = switches; *each; each++)
        if (**each == '-')
            g_string_append_printf(is_system_feature(*each + 1) ? features : lacking, ",%s", *each);
    target->cpu = model;
    target->features = arena_printf(target->job->arena, "%s", features->str);

    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(LLVMGetTargetFromName("x86"), probe_triple, model, "", LLVMCodeGenLevelNone,
                                LLVMRelocDefault, LLVMCodeModelDefault);
    bool known = !strcmp(model, "generic") || loses_by(machine, "-sse2");
    if (known && lacking->len && loses_by(machine, lacking->str + 1))
        target->cannot_run = name_missing(target, machine, lacking->str);
    LLVMDisposeTargetMachine(machine);
    return known ||
           problem_set(
               problem, VERDICT_UNSUPPORTED,
               "LLVM " G_STRINGIFY(
                   ASSAY_LLVM) " knows no x86-64 processor named %s; "
                               "use `cpu` for this host, or a name such as cpu:x86-64-v3 or cpu:znver4",
               model);
}

bool cpu_describe(struct target *target, const char *model, struct problem *problem) {
    /* Asked once: under a hypervisor each CPUID is slow. */
    static const char *host_name, *host_features;
    if (!host_name) {
        host_name = LLVMGetHostCPUName();
        host_features = LLVMGetHostCPUFeatures();
    }
    target->triple = "x86_64-unknown-linux-gnu";
    target->executor = "native";
    target->cpu = host_name;
    target->features = host_features;
    return !model || cpu_describe_model(target, model, host_features, problem);
}
