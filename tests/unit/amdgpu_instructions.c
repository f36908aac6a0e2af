/* Instructions whose meaning is easy to get wrong, each against a value worked out from AMD's manuals. */
#include "tests/unit/amdgpu_compile.h"

struct example {
    const char *gfx, *assembly;
    uint32_t values[3]; /* v1 to v3 */
    unsigned lane;
    uint32_t expected; /* in v4, which starts as 0xaaaaaaaa */
};

#define SCC_TO_V4 ";s_cselect_b32 s22, 1, 0;v_mov_b32 v4, s22"
#define WAIT ";s_waitcnt vmcnt(0) lgkmcnt(0)"
#define HALF_ACTIVE(text) "s_mov_b64 s[24:25], exec;s_mov_b64 exec, 0x55;" text ";s_mov_b64 exec, s[24:25]"

/* clang-format off */
static const struct example examples[] = {
    /* The other half of a 16-bit result. */
    {"gfx942", "v_add_u16 v4, v1, v2", {0x1ffff, 2}, 0, 0x00000001},
    {"gfx942", "v_mad_u16 v4, v1, v2, v3", {3, 4, 5}, 0, 0xaaaa0011},
    {"gfx942", "v_mad_legacy_u16 v4, v1, v2, v3", {3, 4, 5}, 0, 0x00000011},
    {"gfx942", "v_mad_u16 v4, v1, v2, v3 op_sel:[1,0,0,1]", {0x30000, 4, 5}, 0, 0x0011aaaa},
    /* Constants. */
    {"gfx942", "v_add_f32 v4, 1, v1", {2}, 0, 3},
    {"gfx942", "v_mul_f16 v4, 0.15915494, v1", {0x3c00}, 0, 0x3118},
    {"gfx942", "s_mov_b64 s[22:23], 0xfffffc18;v_mov_b32 v4, s23", {0}, 0, 0},
    {"gfx942", "s_mov_b64 s[22:23], -3;v_mov_b32 v4, s23", {0}, 0, 0xffffffff},
    {"gfx942", "v_cvt_f32_f64 v4, 0x40590000", {0}, 0, 0x42c80000},
    {"gfx942", "s_movk_i32 s22, 0xfffb;v_mov_b32 v4, s22", {0}, 0, 0xfffffffb},
    {"gfx942", "v_pk_add_u16 v4, v1, -3", {0x00050005}, 0, 0x00040002},
    {"gfx942", "v_pk_add_f16 v4, v1, 1.0 op_sel_hi:[1,0] neg_hi:[0,1]", {0x40004000}, 0, 0x3c004200},
    /* SDWA, packed and mixed. */
    {"gfx942", "v_add_u32_sdwa v4, sext(v1), v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:WORD_1",
     {0x00fe0000, 0x00070000}, 0, 0xaaaa05aa},
    {"gfx942", "v_mov_b32_sdwa v4, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:DWORD", {0x80}, 0, 0xffff8000},
    {"gfx942", "v_lshrrev_b16_sdwa v4, v1, sext(v2) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:DWORD src1_sel:BYTE_0",
     {4, 0x80}, 0, 0x0ff8},
    {"gfx942", "v_pk_sub_i16 v4, v1, v2 clamp", {0x80007fff, 0x0001ffff}, 0, 0x80007fff},
    {"gfx942", "v_pk_mov_b32 v[4:5], v[2:3], v[4:5] op_sel:[1,0];v_sub_u32 v4, v5, v4", {0, 0, 10}, 0, 0xaaaaaaa0},
    {"gfx942", "v_fma_mixhi_f16 v4, -v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[1,0,0]", {0x40000000, 0x40400000, 0x3f800000}, 0, 0xc500aaaa},
    {"gfx942", "v_dot4_i32_i8 v4, v1, v2, v3", {0xff020304, 0x05060708, 100}, 0, 160},
    {"gfx942", "v_dot2_u32_u16 v4, v1, v2, v3 clamp", {0xffffffff, 0xffffffff, 0}, 0, 0xffffffff},
    {"gfx1100", "v_dot4_i32_iu8 v4, v1, v2, v3 neg_lo:[1,0,0]", {0xff, 0xff, 0}, 0, 0xffffff01},
    {"gfx942", "v_dot2_f32_f16 v4, v1, v2, v3 neg_hi:[1,0,0]", {0x40003c00, 0x42004400, 0x3f800000}, 0, 0xbf800000},
    /* Integers. */
    {"gfx942", "v_perm_b32 v4, v1, v2, v3", {0x80112233, 0x44556677, 0x0d0b0c05}, 0, 0xffff0022},
    {"gfx942", "v_bfe_i32 v4, v1, v2, v3", {0x80000000, 28, 8}, 0, 0xfffffff8},
    {"gfx942", "v_bfe_u32 v4, v1, v2, v3", {0xffffffff, 0, 32}, 0, 0},
    {"gfx942", "v_ffbh_u32 v4, v1", {0x01ffffff}, 0, 7},
    {"gfx942", "v_ffbh_i32 v4, v1", {0xffffffff}, 0, 0xffffffff},
    {"gfx942", "v_mul_hi_i32_i24 v4, v1, v2", {0x7f800000, 0x7fffff}, 0, 0xffffc000},
    {"gfx942", "v_mbcnt_lo_u32_b32 v4, v1, 0;v_mbcnt_hi_u32_b32 v4, v2, v4", {0xff, 0xffffffff}, 35, 11},
    {"gfx942", "s_mov_b64 vcc, -1;v_subb_co_u32 v4, vcc, v1, v1, vcc;v_addc_co_u32 v4, vcc, v4, v2, vcc", {5, 7}, 0, 7},
    {"gfx942", "v_swap_b32 v4, v1;v_sub_u32 v4, v1, v4", {10}, 0, 0xaaaaaaa0},
    {"gfx942", "v_accvgpr_write_b32 a0, v1;v_accvgpr_read_b32 v4, a0", {77}, 0, 77},
    {"gfx942", "s_add_i32 s22, 0x7fffffff, 1" SCC_TO_V4, {0}, 0, 1},
    {"gfx942", "s_add_u32 s22, 0x7fffffff, 1" SCC_TO_V4, {0}, 0, 0},
    {"gfx942", "s_lshl_b32 s22, 0x80000000, 1" SCC_TO_V4, {0}, 0, 0},
    {"gfx942", "s_mov_b32 s23, 0xf00;s_bfe_i32 s22, s23, 0x40008;v_mov_b32 v4, s22", {0}, 0, 0xffffffff},
    /* Floats. */
    {"gfx942", "v_min_f32 v4, v1, v2", {0x7fc00000, 0x3f800000}, 0, 0x3f800000},
    {"gfx942", "v_min_f32 v4, v1, v2", {0x3f800000, 0x7f800001}, 0, 0x7fc00001},
    {"gfx942", "v_max_f32 v4, v1, v2", {0x80000000, 0}, 0, 0},
    {"gfx942", "v_add_f32 v4, -|v1|, v2 clamp", {0x7fc00000, 0}, 0, 0},
    {"gfx942", "v_cvt_u32_f32 v4, v1", {0xbf800000}, 0, 0},
    {"gfx942", "v_cvt_i32_f32 v4, v1", {0x7f800000}, 0, 0x7fffffff},
    {"gfx942", "v_cvt_pkrtz_f16_f32 v4, v1, v2", {0x3f803fff, 0x7f000000}, 0, 0x7bff3c01},
    {"gfx942", "v_fma_f16 v4, v1, v2, v3", {0x3c01, 0x3e00, 0x8001}, 0, 0xaaaa3e01},
    {"gfx942", "v_fract_f32 v4, v1", {0x80000001}, 0, 0x3f7fffff},
    {"gfx942", "v_rcp_f32 v4, v1", {0x00400000}, 0, 0x7f800000},
    {"gfx942", "v_sin_f32 v4, v1", {0x3f400000}, 0, 0xbf800000},
    {"gfx942", "v_cmp_class_f32 vcc, v1, v2;v_cndmask_b32 v4, 0, 1, vcc", {0x80000001, 1 << 4}, 0, 1},
    {"gfx942", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0;v_add_f32 v4, v1, v1", {0x80000001}, 0, 0x80000000},
    {"gfx1100", "s_denorm_mode 13;v_mul_f32 v4, 0.5, v1", {0x00800000}, 0, 0},
    /* Masks. */
    {"gfx942", HALF_ACTIVE("v_mov_b32 v4, v1"), {7}, 1, 0xaaaaaaaa},
    {"gfx942", HALF_ACTIVE("v_cmp_eq_u32 s[22:23], v1, v1") ";v_mov_b32 v4, s22", {7}, 0, 0x55},
    {"gfx942", "s_and_saveexec_b64 s[24:25], 6;v_readfirstlane_b32 s22, v0;s_mov_b64 exec, s[24:25];v_mov_b32 v4, s22", {0}, 9, 1},
    {"gfx1100", "v_cmpx_gt_u32 3, v0;s_mov_b32 s22, exec_lo;s_mov_b32 exec_lo, -1;v_mov_b32 v4, s22", {0}, 9, 7},
    {"gfx1100", "v_dual_mov_b32 v4, v1 :: v_dual_mov_b32 v1, v4;v_sub_nc_u32 v4, v1, v4", {10}, 0, 0xaaaaaaa0},
    /* Indexing. */
    {"gfx942", "s_set_gpr_idx_on 2, gpr_idx(SRC0);v_mov_b32 v4, v1;s_set_gpr_idx_off", {1, 2, 3}, 0, 3},
    {"gfx1100", "s_mov_b32 m0, 2;v_movreld_b32 v2, v1", {9}, 0, 9},
    /* Across lanes. */
    {"gfx942", "v_mov_b32_dpp v4, v0 row_shr:1", {0}, 17, 16},
    {"gfx942", "v_mov_b32_dpp v4, v0 row_shr:1", {0}, 16, 0xaaaaaaaa},
    {"gfx942", "v_add_u32_dpp v4, v0, v1 row_shr:1 bound_ctrl:1", {5}, 16, 5},
    {"gfx942", "v_mov_b32_dpp v4, v0 quad_perm:[3,2,1,0] bank_mask:0x2", {0}, 21, 22},
    {"gfx942", "v_mov_b32_dpp v4, v0 quad_perm:[3,2,1,0] bank_mask:0x2", {0}, 25, 0xaaaaaaaa},
    {"gfx942", "v_mov_b32_dpp v4, v0 row_bcast:15 row_mask:0xa", {0}, 50, 47},
    {"gfx1100", "v_mov_b32_dpp v4, v0 dpp8:[7,6,5,4,3,2,1,0]", {0}, 9, 14},
    {"gfx1100", "s_mov_b32 s22, 0x30;v_permlanex16_b32 v4, v0, s22, 0", {0}, 1, 19},
    {"gfx942", "ds_bpermute_b32 v4, v1, v0 offset:4" WAIT, {4 * 100}, 0, 37},
    {"gfx1100", "ds_bpermute_b32 v4, v1, v0 offset:4" WAIT, {4 * 100}, 0, 5},
    {"gfx942", "ds_permute_b32 v4, v1, v0" WAIT, {8}, 2, 63},
    {"gfx942", "ds_swizzle_b32 v4, v0 offset:swizzle(SWAP,16)" WAIT, {0}, 33, 49},
    {"gfx942", "v_readlane_b32 s22, v0, 40;v_writelane_b32 v4, s22, 3", {0}, 3, 40},
    /* Memory. */
    {"gfx942", "ds_write_b32 v1, v2;ds_cmpst_b32 v1, v2, v3;ds_read_b32 v4, v1" WAIT, {0, 5, 6}, 0, 6},
    {"gfx1100", "ds_store_b32 v1, v2;ds_cmpstore_b32 v1, v3, v2;ds_load_b32 v4, v1" WAIT, {0, 5, 6}, 0, 6},
    {"gfx942", "ds_write2_b32 v1, v2, v3 offset0:1 offset1:3;ds_read_i8 v4, v1 offset:12" WAIT, {0, 1, 0x80}, 0, 0xffffff80},
    {"gfx1100", "ds_store_b32 v1, v2;ds_load_i8_d16_hi v4, v1" WAIT, {0, 0x80}, 0, 0xff80aaaa},
    {"gfx942", "global_atomic_inc v4, v1, v2, s[20:21] sc0" WAIT, {0, 4}, 7, 2},
    {"gfx90a", "global_atomic_cmpswap v4, v1, v[2:3], s[20:21] glc" WAIT, {0, 9, 0}, 1, 9},
    {"gfx1100", "global_atomic_add_f32 v4, v1, v2, s[20:21] glc" WAIT, {0, 0x3f800000}, 3, 0x40400000},
#if ASSAY_LLVM >= 22
    {"gfx1100", "v_add_nc_u16 v4.l, v1.h, v2.l", {0x00050000, 2}, 0, 0xaaaa0007},
    {"gfx1100", "v_add_f16_e64 v4.h, -v1.l, v2.h", {0x3c00, 0x42000000}, 0, 0x4000aaaa},
    {"gfx1100", "v_swap_b16 v4.h, v1.l;v_mov_b16 v4.l, v1.h", {0x12345678}, 0, 0x56781234},
    {"gfx950", "v_bitop3_b32 v4, v1, v2, v3 bitop3:0xd8", {0xf0, 0xcc, 0xaa}, 0, 0xd8},
    {"gfx950", "v_cvt_pk_bf16_f32 v4, v1, v2", {0x3f808000, 0x3f818000}, 0, 0x3f823f80},
    {"gfx950", "v_minimum3_f32 v4, v1, v2, v3", {0, 0x7fc00000, 0}, 0, 0x7fc00000},
    {"gfx950", "v_mov_b32 v5, v0;v_permlane16_swap_b32 v4, v5", {0}, 49, 33},
    {"gfx950", "v_mov_b32 v5, v0;v_permlane32_swap_b32 v5, v4", {0}, 1, 33},
#endif
};
/* clang-format on */

static void test_example(const void *data) {
    const struct example *example = data;
    g_test_message("%s", example->assembly);
    struct rig *rig = rig_assemble(example->gfx, example->assembly, example->values);
    rig_run(rig);
    g_assert_cmphex(rig->data[example->lane], ==, example->expected);
    rig_free(rig);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *path = g_strdup_printf("/amdgpu/instruction/%zu-%s", i, examples[i].gfx);
        g_test_add_data_func(path, &examples[i], test_example);
    }
    return g_test_run();
}
