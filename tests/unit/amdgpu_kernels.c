/* Whole kernels, as LLVM compiles them for each emulated GPU. */
#include "tests/unit/amdgpu_compile.h"

#include <math.h>

#define KERNEL(attributes, body)                                              \
    "define amdgpu_kernel void @k(ptr addrspace(1) %data) " attributes " {\n" \
    "entry:\n"                                                                \
    "  %x = call i32 @llvm.amdgcn.workitem.id.x()\n"                          \
    "  %mine = getelementptr i32, ptr addrspace(1) %data, i32 %x\n" body "  ret void\n}\n"

/* Each work-item stores the launch's shape, at the place that its six ids give it. */
static void test_ids(const void *gfx) {
    struct rig *rig =
        rig_new(gfx, KERNEL("", "  %y = call i32 @llvm.amdgcn.workitem.id.y()\n"
                                "  %z = call i32 @llvm.amdgcn.workitem.id.z()\n"
                                "  %gx = call i32 @llvm.amdgcn.workgroup.id.x()\n"
                                "  %gy = call i32 @llvm.amdgcn.workgroup.id.y()\n"
                                "  %gz = call i32 @llvm.amdgcn.workgroup.id.z()\n"
                                "  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n"
                                "  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()\n"
                                "  %p = getelementptr i8, ptr addrspace(4) %hidden, i32 4\n"
                                "  %groups.y = load i32, ptr addrspace(4) %p\n"
                                "  %q = getelementptr i8, ptr addrspace(4) %packet, i32 12\n"
                                "  %items.x = load i32, ptr addrspace(4) %q\n"
                                "  %shape = mul i32 %groups.y, %items.x\n"
                                "  %to = getelementptr [3 x [2 x [3 x [5 x [5 x i32]]]]], ptr addrspace(1) "
                                "%data, i32 %gz, i32 %gy, i32 %gx, i32 %z, i32 %y, i32 %x\n"
                                "  atomicrmw add ptr addrspace(1) %to, i32 %shape monotonic\n"));
    memcpy(rig->launch.grid, (uint32_t[]){2, 3, 2}, sizeof rig->launch.grid);
    memcpy(rig->launch.block, (uint32_t[]){5, 5, 3}, sizeof rig->launch.block);
    for (enum emulator_order order = EMULATOR_FORWARD; order <= EMULATOR_SCATTERED; order++) {
        rig->launch.wave_order = rig->launch.workgroup_order = order;
        rig_run(rig);
    }
    for (size_t i = 0; i < RIG_WORDS; i++)
        g_assert_cmpuint(rig->data[i], ==, i < 12 * 75 ? 3 * 3 * 10 : 0);
    rig_free(rig);
}

#define REVERSE(between)                                                                    \
    "@lds = external addrspace(3) global [0 x i32]\n" KERNEL(                               \
        "", "  %to = getelementptr i32, ptr addrspace(3) @lds, i32 %x\n"                    \
            "  store i32 %x, ptr addrspace(3) %to\n" between "  %other = sub i32 255, %x\n" \
            "  %from = getelementptr i32, ptr addrspace(3) @lds, i32 %other\n"              \
            "  %value = load i32, ptr addrspace(3) %from\n"                                 \
            "  store i32 %value, ptr addrspace(1) %mine\n")

static void reverse(struct rig *rig, enum emulator_order order) {
    rig->launch.block[0] = 256;
    rig->launch.dynamic_lds_bytes = 1024;
    rig->launch.wave_order = order;
    rig_run(rig);
}

static void test_barrier(const void *gfx) {
    struct rig *rig = rig_new(gfx, REVERSE("  fence syncscope(\"workgroup\") release\n"
                                           "  call void @llvm.amdgcn.s.barrier()\n"
                                           "  fence syncscope(\"workgroup\") acquire\n"));
    reverse(rig, EMULATOR_SCATTERED);
    for (uint32_t i = 0; i < 256; i++)
        g_assert_cmpuint(rig->data[i], ==, 255 - i);
    rig_free(rig);

    rig = rig_new(gfx, REVERSE(""));
    reverse(rig, EMULATOR_FORWARD);
    g_assert_true(rig->data[0] != 255 && rig->data[255] == 0);
    reverse(rig, EMULATOR_BACKWARD);
    g_assert_true(rig->data[0] == 255 && rig->data[255] != 0);
    rig_free(rig);
}

/* The first wave spins until the last has stored. */
static void test_waves_take_turns(const void *gfx) {
    struct rig *rig =
        rig_new(gfx, KERNEL("", "  store atomic i32 1, ptr addrspace(1) %mine release, align 4\n"
                                "  %last = getelementptr i32, ptr addrspace(1) %data, i32 127\n"
                                "  br label %spin\n"
                                "spin:\n"
                                "  %seen = load atomic i32, ptr addrspace(1) %last acquire, align 4\n"
                                "  %set = icmp ne i32 %seen, 0\n"
                                "  br i1 %set, label %done, label %spin\n"
                                "done:\n"));
    rig->launch.block[0] = 127;
    rig_expect(rig, ENDED_HANG, "still running");
    rig->launch.block[0] = 128;
    rig_run(rig);
    rig_free(rig);
}

/* Sums 1 to n by recursion, passing each term through a generic pointer to the caller's stack. */
static void test_stack(const void *gfx) {
    struct rig *rig =
        rig_new(gfx, "define i32 @sum(ptr %from) noinline {\n"
                     "  %slot = alloca i32, addrspace(5)\n"
                     "  %n = load i32, ptr %from\n"
                     "  %zero = icmp eq i32 %n, 0\n"
                     "  br i1 %zero, label %none, label %more\n"
                     "none:\n"
                     "  ret i32 0\n"
                     "more:\n"
                     "  %less = sub i32 %n, 1\n"
                     "  store i32 %less, ptr addrspace(5) %slot\n"
                     "  %generic = addrspacecast ptr addrspace(5) %slot to ptr\n"
                     "  %rest = call i32 @sum(ptr %generic)\n"
                     "  %all = add i32 %rest, %n\n"
                     "  ret i32 %all\n"
                     "}\n" KERNEL("", "  %generic = addrspacecast ptr addrspace(1) %mine to ptr\n"
                                      "  %total = call i32 @sum(ptr %generic)\n"
                                      "  store i32 %total, ptr addrspace(1) %mine\n"));
    g_assert_true(rig->launch.kernel->resources.dynamic_stack);
    for (uint32_t i = 0; i < 32; i++)
        rig->data[i] = 30 * i;
    rig_run(rig);
    for (uint32_t i = 0; i < 32; i++)
        g_assert_cmpuint(rig->data[i], ==, 15 * i * (30 * i + 1));
    rig_expect(rig, ENDED_AT_LIMIT, "the limit of the dynamic stack");
    rig_free(rig);
}

/* LLVM turns an atomic on one address into a scan across the wave. */
static void test_wave_scan(const void *gfx) {
    struct rig *rig = rig_new(
        gfx,
        KERNEL("", "  %total = getelementptr i32, ptr addrspace(1) %data, i32 1000\n"
                   "  %old = atomicrmw add ptr addrspace(1) %total, i32 %x syncscope(\"agent\") monotonic\n"
                   "  store i32 %old, ptr addrspace(1) %mine\n"));
    rig->launch.block[0] = 100;
    rig_run(rig);
    for (uint32_t i = 0; i < 100; i++)
        g_assert_cmpuint(rig->data[i], ==, i * (i - 1) / 2);
    g_assert_cmpuint(rig->data[1000], ==, 4950);
    rig_free(rig);
}

static void test_globals(const void *gfx) {
    struct rig *rig =
        rig_new(gfx, "@count = addrspace(1) global i32 40\n"
                     "@zeroed = addrspace(1) global i32 0\n"
                     "@pointer = addrspace(1) global ptr addrspace(1) @count\n" KERNEL(
                         "", "  %at = load ptr addrspace(1), ptr addrspace(1) @pointer\n"
                             "  %a = atomicrmw add ptr addrspace(1) %at, i32 1 monotonic\n"
                             "  %b = atomicrmw add ptr addrspace(1) @zeroed, i32 100 monotonic\n"
                             "  %both = add i32 %a, %b\n"
                             "  store i32 %both, ptr addrspace(1) %mine\n"));
    rig->launch.block[0] = 1;
    rig_run(rig);
    rig_run(rig);
    g_assert_cmpuint(rig->data[0], ==, 141);
    g_assert_cmpuint(*code_object_symbol(rig->object, "count")->bytes, ==, 42);
    code_object_reset(rig->object);
    rig_run(rig);
    g_assert_cmpuint(rig->data[0], ==, 40);
    rig_free(rig);
}

#define DIVIDE(type, attributes)                                                                \
    KERNEL(attributes, "  %at = getelementptr <2 x " type ">, ptr addrspace(1) %data, i32 %x\n" \
                       "  %pair = load <2 x " type ">, ptr addrspace(1) %at\n"                  \
                       "  %a = extractelement <2 x " type "> %pair, i32 0\n"                    \
                       "  %b = extractelement <2 x " type "> %pair, i32 1\n"                    \
                       "  %q = fdiv " type " %a, %b\n"                                          \
                       "  store " type " %q, ptr addrspace(1) %at\n")

/* Of a float's top word: exponents gather at both ends, where division needs its scaling. */
static uint32_t edgy_word(GRand *random, unsigned fraction_bits) {
    uint32_t word = g_rand_int(random), exponents = (1U << (31 - fraction_bits)) - 1;
    uint32_t near = g_rand_int_range(random, 0, 3),
             choices[] = {near, exponents - near, exponents / 2 + near};
    uint32_t pick = g_rand_int_range(random, 0, 5);
    word &= g_rand_int_range(random, 0, 8) ? UINT32_MAX : 0x80000000;
    return pick < 3 ? (word & ~(exponents << fraction_bits)) | choices[pick] << fraction_bits : word;
}

static double flushed(double x, bool flushes) {
    return flushes && fabs(x) < 0x1p-126 ? copysign(0, x) : x;
}

static double number_at(const uint32_t *words, size_t index, bool wide) {
    union {
        float narrow;
        double wide;
    } number;
    memcpy(&number, words + (index << wide), wide ? 8 : 4);
    return wide ? number.wide : number.narrow;
}

static void check_division(struct rig *rig, bool wide, bool flushes) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t given[RIG_WORDS];
    rig->launch.block[0] = 256;
    for (int round = 0; round < 100; round++) {
        for (size_t i = 0; i < RIG_WORDS; i++)
            rig->data[i] = given[i] = edgy_word(random, wide ? 20 : 23);
        rig_run(rig);
        for (size_t i = 0; i < 512; i += 2) {
            double a = flushed(number_at(given, i, wide), flushes),
                   b = flushed(number_at(given, i + 1, wide), flushes);
            double want = wide ? a / b : flushed((float)a / (float)b, flushes),
                   got = number_at(rig->data, i, wide);
            if (isnan(want) ? !isnan(got) : got != want || !signbit(got) != !signbit(want))
                g_error("%a / %a gave %a, not %a", a, b, got, want);
        }
    }
    rig_free(rig);
}

static void test_division(const void *gfx) {
    check_division(rig_new(gfx, DIVIDE("float", "")), false, false);
    check_division(rig_new(gfx, DIVIDE("double", "")), true, false);
    check_division(rig_new(gfx, DIVIDE("float", "\"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"")),
                   false, true);
}

static void test_preloaded_arguments(void) {
    struct rig *rig = rig_new("gfx942", "define amdgpu_kernel void @k(ptr addrspace(1) inreg %data) {\n"
                                        "  store i32 7, ptr addrspace(1) %data\n"
                                        "  ret void\n"
                                        "}\n");
    g_assert_cmpuint(rig->launch.kernel->descriptor.preload, ==, 2);
    rig_run(rig);
    g_assert_cmpuint(rig->data[0], ==, 7);
    rig_free(rig);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {{"ids", test_ids},          {"barrier", test_barrier}, {"turns", test_waves_take_turns},
                 {"stack", test_stack},      {"scan", test_wave_scan},  {"globals", test_globals},
                 {"division", test_division}};
    g_test_init(&argc, &argv, NULL);
    for (const char *const *gfx = emulated_gpus; *gfx; gfx++) {
        for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
            g_autofree char *path = g_strdup_printf("/amdgpu/kernel/%s/%s", *gfx, tests[i].name);
            g_test_add_data_func(path, *gfx, tests[i].run);
        }
    }
    g_test_add_func("/amdgpu/kernel/preloaded-arguments", test_preloaded_arguments);
    return g_test_run();
}
