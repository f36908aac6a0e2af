/* What the emulator catches that hardware would let pass, and the right code that it must leave alone. */
#include "tests/unit/amdgpu_compile.h"

struct guard {
    const char *gfx, *assembly;
    uint32_t v1;
    enum ending ending; /* ENDED_NOT_RUN: it is `unsupported` */
    const char *phrase;
};

#define LOAD(to) "global_load_dword " to ", v1, s[20:21];"
#define EARLY ENDED_UNDEFINED, "before the s_waitcnt for"
#define FINE ENDED_NORMALLY, ""

/* clang-format off */
static const struct guard guards[] = {
    {"gfx942", LOAD("v5") "s_waitcnt vmcnt(0)", 4092, FINE},
    {"gfx942", LOAD("v5"), 4093, ENDED_MEMORY, "reads 4 bytes at offset 4093 of `data` (4096 bytes)"},
    {"gfx942", "global_store_byte v1, v0, s[20:21] offset:-1", 0, ENDED_MEMORY, "writes 1 bytes at offset -1 of `data`"},
    {"gfx942", "v_add_u32 v1, v0, v1;global_store_byte v1, v0, s[20:21]", 4090, ENDED_MEMORY, "work-item (6, 0, 0)"},
    {"gfx942", "flat_load_dword v5, v[2:3]", 0, ENDED_MEMORY, "at 0x0, far from any buffer"},
    {"gfx942", "s_load_dwordx2 s[22:23], s[20:21], 0xffc", 0, ENDED_MEMORY, "s_load_dwordx2"},
    {"gfx942", "global_atomic_add v1, v0, s[20:21]", 2, ENDED_MEMORY, "misaligned atomic"},
    {"gfx942", "ds_write_b32 v1, v0", 252, FINE},
    {"gfx942", "ds_write_b32 v1, v0", 253, ENDED_MEMORY, "offset 253 of LDS (256 bytes)"},
    {"gfx1100", "scratch_store_b32 v1, v0, off", 0, ENDED_MEMORY, "of scratch (0 bytes)"},

    {"gfx942", LOAD("v5") "v_mov_b32 v4, v5", 0, EARLY},
    {"gfx942", LOAD("v5") "v_mov_b32 v5, 0", 0, EARLY},
    {"gfx942", LOAD("v5") "s_waitcnt lgkmcnt(0);v_mov_b32 v4, v5", 0, EARLY},
    {"gfx942", LOAD("v5") LOAD("v6") "s_waitcnt vmcnt(1);v_mov_b32 v4, v5", 0, FINE},
    {"gfx942", LOAD("v5") LOAD("v6") "s_waitcnt vmcnt(1);v_mov_b32 v4, v6", 0, EARLY},
    {"gfx942", LOAD("v5") LOAD("v5") "s_waitcnt vmcnt(0)", 0, FINE},
    {"gfx942", LOAD("v5") "ds_read_b32 v5, v1", 0, EARLY},
    {"gfx942", LOAD("v5") "global_store_dword v1, v0, s[20:21];s_waitcnt vmcnt(1);v_mov_b32 v4, v5", 0, FINE},
    {"gfx1100", LOAD("v5") "global_store_b32 v1, v0, s[20:21];s_waitcnt vmcnt(1);v_mov_b32 v4, v5", 0, EARLY},
    {"gfx942", "ds_read_b32 v5, v1;ds_read_b32 v6, v1;s_waitcnt lgkmcnt(1);v_mov_b32 v4, v5;s_waitcnt 0", 0, FINE},
    {"gfx942", "ds_bpermute_b32 v5, v1, v0;v_mov_b32 v4, v5", 0, EARLY},
    {"gfx942", "s_load_dword s22, s[20:21], 0;s_load_dword s23, s[20:21], 0;s_waitcnt lgkmcnt(1);v_mov_b32 v4, s22", 0, EARLY},

    {"gfx942", ".long 0x7e0803c8", 0, ENDED_UNDEFINED, "beyond the"}, /* v_mov_b32 v4, v200 */
    {"gfx942", "s_setpc_b64 s[20:21]", 0, ENDED_UNDEFINED, "which is not code"},
    {"gfx942", "s_branch -1", 0, ENDED_HANG, "still running after 1000000 instructions"},
    {"gfx1100", "s_trap 2", 0, ENDED_TRAP, "traps"},

    {"gfx942", "v_cubeid_f32 v4, v1, v2, v3", 0, ENDED_NOT_RUN, "the instruction v_cubeid_f32"},
    {"gfx942", "s_branch 2;v_cubeid_f32 v4, v1, v2, v3", 0, FINE},
    {"gfx942", ".long 0xffffffff", 0, ENDED_NOT_RUN, "the instruction 0xffffffff"},
    {"gfx942", "v_add_f32 v4, v1, v2 mul:2", 0, ENDED_NOT_RUN, "the modifier mul:2"},
    {"gfx942", "v_mul_u32_u24 v4, v1, v2 clamp", 0, ENDED_NOT_RUN, "the modifier clamp"},
    {"gfx942", "v_mov_b32 v4, ttmp3", 0, ENDED_NOT_RUN, "the operand ttmp3"},
    {"gfx1100", "s_round_mode 1;v_add_f32 v4, v1, v2", 0, ENDED_NOT_RUN, "floating-point mode"},
};
/* clang-format on */

static struct rig *assemble(const char *gfx, const char *assembly, uint32_t v1) {
    return rig_assemble(gfx, assembly, (uint32_t[3]){v1});
}

static void test_guard(const void *data) {
    const struct guard *guard = data;
    g_test_message("%s", guard->assembly);
    struct rig *rig = assemble(guard->gfx, guard->assembly, guard->v1);
    if (guard->ending == ENDED_NOT_RUN) {
        g_assert_false(rig_try(rig));
        g_assert_cmpint(rig->problem.verdict, ==, VERDICT_UNSUPPORTED);
        assert_mentions(rig->problem.message, guard->phrase);
    } else {
        rig_expect(rig, guard->ending, guard->phrase);
    }
    rig_free(rig);
}

static void test_slack(void) {
    struct rig *rig = assemble("gfx942", LOAD("v4") "s_waitcnt vmcnt(0)", 4092);
    rig->data[1023] = 0x11223344;
    rig->region.size = 4094;
    rig->region.slack = 1;
    rig_expect(rig, ENDED_MEMORY, "offset 4092");
    rig->region.slack = 2;
    rig_run(rig);
    g_assert_cmphex(rig->data[0] & 0xffff, ==, 0x3344);
    g_assert_cmphex(rig->data[0] >> 16, !=, 0x1122);
    rig_free(rig);
}

static void test_stores(void) {
    struct rig *rig = assemble("gfx1100", "", 0);
    rig->region.size = 4 * 31;
    rig->region.slack = 64;
    rig_expect(rig, ENDED_MEMORY, "writes 4 bytes at offset 124");
    g_assert_cmpuint(rig->report.work_item[0], ==, 31);
    rig->region.size = sizeof rig->data;
    rig->region.writable = false;
    rig_expect(rig, ENDED_MEMORY, "read-only");
    g_assert_cmphex(rig->data[0], ==, 0);
    rig_free(rig);
}

/* Garbage follows the seed, and nothing of an earlier launch survives in it. */
static void assert_garbage(struct rig *rig) {
    uint32_t seen[3];
    for (uint32_t i = 0; i < 3; i++) {
        rig->launch.seed = i % 2;
        rig_run(rig);
        seen[i] = rig->data[0];
        g_assert_cmphex(seen[i], >, 0xffff);
    }
    g_assert_cmphex(seen[0], !=, seen[1]);
    g_assert_cmphex(seen[0], ==, seen[2]);
    rig_free(rig);
}

static void test_garbage(void) {
    assert_garbage(assemble("gfx942", "v_mov_b32 v4, v7;v_mov_b32 v7, 0", 0));
    assert_garbage(assemble("gfx942", "v_mov_b32 v4, s25;s_mov_b32 s25, 0", 0));
    assert_garbage(assemble("gfx942", "ds_read_b32 v4, v1;ds_write_b32 v1, v1;s_waitcnt 0", 0));
    assert_garbage(rig_new("gfx90a", "define amdgpu_kernel void @k(ptr addrspace(1) %data) {\n"
                                     "  %slot = alloca i32, addrspace(5)\n"
                                     "  %old = load volatile i32, ptr addrspace(5) %slot\n"
                                     "  store volatile i32 0, ptr addrspace(5) %slot\n"
                                     "  store i32 %old, ptr addrspace(1) %data\n"
                                     "  ret void\n"
                                     "}\n"));
}

static void test_report(void) {
    struct rig *plain = assemble("gfx942", "", 0),
               *rough = assemble("gfx942", "v_rcp_f32 v4, v1;v_rcp_f32 v4, v4", 0);
    plain->launch.grid[0] = rough->launch.grid[0] = 3;
    rig_run(plain);
    rig_run(rough);
    g_assert_cmpuint(plain->report.approximate_count, ==, 0);
    g_assert_cmpuint(rough->report.approximate_count, ==, 1);
    g_assert_cmpstr(rough->report.approximate[0], ==, "v_rcp_f32");
    g_assert_cmpuint(rough->report.instructions - plain->report.instructions, ==, 3 * 2);
    rig_free(plain);
    rig_free(rough);
}

static void assert_invalid(struct rig *rig, struct emulator_launch good, const char *phrase) {
    g_assert_false(rig_try(rig));
    g_assert_cmpint(rig->problem.verdict, ==, VERDICT_INVALID);
    assert_mentions(rig->problem.message, phrase);
    rig->launch = good;
}

static void test_bad_launches(void) {
    struct rig *rig = assemble("gfx942", "", 0);
    struct emulator_launch good = rig->launch;
    rig->launch.block[2] = 17;
    assert_invalid(rig, good, "limit of 1024 work-items");
    rig->launch.grid[0] = 1U << 26;
    assert_invalid(rig, good, "the grid");
    rig->launch.dynamic_lds_bytes = 65536;
    assert_invalid(rig, good, "limit of 65536 bytes of LDS");
    rig->launch.argument_bytes = 4;
    assert_invalid(rig, good, "takes 8 bytes");
    rig_free(rig);

    rig = rig_new("gfx942", "define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"64,64\" "
                            "!reqd_work_group_size !0 { ret void }\n"
                            "!0 = !{i32 8, i32 8, i32 1}\n");
    assert_invalid(rig, good, "requires a block of 8 x 8 x 1");
    rig_free(rig);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(guards); i++) {
        g_autofree char *path = g_strdup_printf("/amdgpu/guard/%zu", i);
        g_test_add_data_func(path, &guards[i], test_guard);
    }
    g_test_add_func("/amdgpu/guard/slack", test_slack);
    g_test_add_func("/amdgpu/guard/stores", test_stores);
    g_test_add_func("/amdgpu/guard/garbage", test_garbage);
    g_test_add_func("/amdgpu/guard/report", test_report);
    g_test_add_func("/amdgpu/guard/bad-launches", test_bad_launches);
    return g_test_run();
}
