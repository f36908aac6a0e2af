/* Reading IR, choosing functions, adopting and optimising. */
#include "tests/unit/rig.h"
#include "worker/target/cpu/cpu.h"

#define EMPTY(head) "define " head "() {\n  ret void\n}\n"
#define DEBUG_VERSION "!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}\n"

static const char *printed(struct rig *rig) {
    return arena_adopt(rig->job.arena, LLVMPrintModuleToString(LLVMGetGlobalParent(rig->subject.kernel)),
                       (GDestroyNotify)LLVMDisposeMessage);
}

static bool optimize(struct rig *rig, const char *passes) {
    assert_done(rig, rig_build(rig));
    return target_optimize(rig->target, LLVMGetGlobalParent(rig->subject.kernel), passes, &rig->problem);
}

static void test_refusals(void) {
    static const struct {
        const char *source, *function, *message;
    } rows[] = {
        {"define i8 @f() {\n  ret i8 %x\n}", NULL,
         "line 2, column 10: use of undefined value '%x'\n  ret i8 %x"},
        {"define i8 @f() { oops }", NULL, "line 1, column 18"},
        {"target datalayout = \"e\"\r\ndefine i8 @f() {\r\n  oops\r\n}", NULL, "line 3, column 3"},
        {"BC\xc0\xde", NULL, "line 1, column 1"},
        {EMPTY("void @a") "define i8 @f() {\n %a = add i8 %b, 1\n %b = add i8 1, 1\n ret i8 "
                          "%a\n}\n" DEBUG_VERSION,
         "f", "in function @f: Instruction does not dominate all uses!\n  %b = add"},
        {"int f(void) { return 1; }", NULL, "A source is LLVM IR"},
        {"", NULL, "defines no function"},
        {EMPTY("void @a") EMPTY("void @b") EMPTY("internal void @c"), NULL, "the candidates are @a, @b"},
        {EMPTY("void @a"), "b", "@b is not there; the candidates are @a"},
        {EMPTY("void @a") EMPTY("void @_Z1bv"), "b", "the candidates are @_Z1bv"},
        {EMPTY("void @a") "declare void @b()", "b", "@b is only declared"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Rig) rig = rig_new("cpu", rows[i].source);
        rig->request.kernel.function = rows[i].function;
        assert_refused(rig, rig_build(rig), VERDICT_INVALID, rows[i].message);
    }
}

static void test_default_function(void) {
    static const char *const sources[] = {
        EMPTY("internal void @a") EMPTY("void @it") EMPTY("linkonce_odr void @b") "declare void @c()",
        EMPTY("internal void @it"),
        "define i8 @it(i8* %p) {\n %v = load i8, i8* %p\n %r = call i8 @llvm.ctpop.i8(i8 %v)\n ret i8 %r\n}",
        "define void @it() !dbg !1 {\n ret void, !dbg !2\n}\n" DEBUG_VERSION
        "!1 = distinct !DISubprogram(name: \"no unit\", spFlags: DISPFlagDefinition)\n"
        "!2 = !DILocation(line: 1, scope: !1)\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_autoptr(Rig) rig = rig_new("cpu", sources[i]);
        assert_done(rig, rig_build(rig));
        g_assert_cmpstr(ir_name(rig->subject.kernel), ==, "it");
        g_assert_true(rig->subject.reference == rig->subject.kernel && !rig->subject.separate_reference);
    }
    g_autoptr(Rig) rig = rig_new("cpu", EMPTY("void @a") EMPTY("amdgpu_kernel void @it"));
    assert_refused(rig, rig_build(rig), VERDICT_UNSUPPORTED, "@it is a GPU kernel");
}

static void test_reference(void) {
    g_autoptr(Rig) rig = rig_new("cpu", EMPTY("internal void @src") EMPTY("void @tgt"));
    struct kernel_spec reference = {.kind = "llvm"};
    rig->request.reference = &reference;
    assert_refused(rig, rig_build(rig), VERDICT_INVALID, "/reference/function: a reference without `source`");

    reference.function = "src";
    assert_done(rig, optimize(rig, "default<O3>"));
    g_assert_true(rig->subject.separate_reference);
    assert_contains(printed(rig), "@src(");
    target_isolate(rig->subject.kernel);
    g_assert_null(strstr(printed(rig), "@src("));

    reference = (struct kernel_spec){.kind = "llvm", .source = EMPTY("void @own")};
    assert_done(rig, rig_build(rig));
    g_assert_cmpstr(ir_name(rig->subject.reference), ==, "own");
    reference.source = "\noops";
    assert_refused(rig, rig_build(rig), VERDICT_INVALID, "/reference/source, line 2");
}

static void test_target_wins(void) {
    g_autoptr(Rig) rig = rig_new("cpu", "; comment\nsource_filename = \"a;b\" target triple = \"i386\"\n"
                                        "target datalayout = \"E-p:32:32-i64:32\"\n"
                                        "define i64 @f(ptr %p) optnone noinline \"target-cpu\"=\"i486\" {\n"
                                        " %v = load i64, ptr %p\n %r = add i64 %v, 0\n ret i64 %r\n}");
    assert_done(rig, optimize(rig, "instsimplify"));
    const char *text = printed(rig);
    assert_contains(text, "load i64, ptr %p, align 8\n  ret i64 %v");
    assert_contains(text, "x86_64");
    g_assert_null(strstr(text, "i486"));
}

static void test_passes(void) {
    g_autoptr(Rig) rig =
        rig_new("cpu:x86-64-v3",
                "define void @f(ptr %p, i64 %n) {\n br label %l\nl:\n %i = phi i64 [0, %0], [%j, %l]\n"
                " %q = getelementptr i32, ptr %p, i64 %i\n %v = load i32, ptr %q\n %w = mul i32 %v, %v\n"
                " store i32 %w, ptr %q\n %j = add i64 %i, 1\n %c = icmp ult i64 %j, %n\n"
                " br i1 %c, label %l, label %e\ne:\n ret void\n}");
    assert_done(rig, optimize(rig, "default<O3>"));
    assert_contains(printed(rig), "mul <8 x i32>");
    struct object text;
    assert_done(rig, target_emit_assembly(rig->target, rig->subject.kernel, &text, &rig->problem));
    g_assert_nonnull(g_strstr_len(text.bytes, (gssize)text.length, "vpmulld"));
    assert_done(rig,
                optimize(rig, "function(instcombine,aggressive-instcombine,instcombine<max-iterations=2>)"));
    assert_refused(rig, optimize(rig, "instcombin"), VERDICT_INVALID,
                   "/passes: unknown pass name 'instcombin'");
}

static void test_models(void) {
    static const char *const unknown[] = {"cpu:znver99", "cpu:i386", "cpu:native", "tpu:v5"};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        g_autoptr(Rig) rig = rig_new(unknown[i], "");
        assert_refused(rig, rig->target, VERDICT_UNSUPPORTED, i < 3 ? unknown[i] + strlen("cpu:") : "tpu");
    }
    static const struct {
        const char *model, *cannot_run;
    } rows[] = {
        {"generic", NULL},
        {"x86-64-v3", NULL},
        {"znver2", NULL},
        {"x86-64-v4", "this host cannot run code for x86-64-v4: it lacks avx512f"},
        {"bdver2", "this host cannot run code for bdver2: it lacks xop, tbm"},
    };
    g_autoptr(Rig) rig = rig_new("cpu", "");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct target target = {.job = &rig->job};
        assert_done(rig, cpu_describe_model(&target, rows[i].model, "+avx2,-avx512f,-xop,-mwaitx,-tbm",
                                            &rig->problem));
        g_assert_cmpstr(target.cannot_run, ==, rows[i].cannot_run);
        assert_contains(target.features, "-mwaitx");
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/front/refusals", test_refusals);
    g_test_add_func("/front/default-function", test_default_function);
    g_test_add_func("/front/reference", test_reference);
    g_test_add_func("/target/wins", test_target_wins);
    g_test_add_func("/target/passes", test_passes);
    g_test_add_func("/target/models", test_models);
    return g_test_run();
}
