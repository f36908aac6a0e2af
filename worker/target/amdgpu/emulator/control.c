/* Branches, calls, waits, barriers and the instructions that change a wave's modes. */
#include "worker/target/amdgpu/emulator/numbers.h"
#include "worker/target/amdgpu/emulator/syntax.h"

#include <stdlib.h>
#include <string.h>

enum { HARDWARE_MODE = 1, MESSAGE_FREE_VGPRS = 3 };

struct control_row {
    const char *spellings;
    /* Operands after those in the shape are left to the 16-bit immediate in the instruction's encoding. */
    const char *shape;
    instruction_run *run;
    void (*finish)(struct syntax *syntax);
};

static uint64_t next_address(const struct wave *wave) {
    return CODE_OBJECT_ADDRESS + wave->emulator->code_offset + 4 * (uint64_t)wave->next;
}

static uint64_t first_source(const struct wave *wave, const struct instruction *instruction) {
    return scalar_read(wave, &instruction->plain.sources[0]);
}

#define RUN(name) \
    static void name(struct wave *wave G_GNUC_UNUSED, const struct instruction *instruction G_GNUC_UNUSED)
#define BRANCH(name, taken)                                                                            \
    RUN(name) {                                                                                        \
        if (taken)                                                                                     \
            wave_jump(wave, next_address(wave) + 4 * sign_extended(instruction->plain.immediate, 16)); \
    }

BRANCH(branch, true)
BRANCH(branch_scc0, !wave->scc)
BRANCH(branch_scc1, wave->scc)
BRANCH(branch_vccz, !first_source(wave, instruction))
BRANCH(branch_vccnz, first_source(wave, instruction))
BRANCH(branch_execz, !wave_exec(wave))
BRANCH(branch_execnz, wave_exec(wave))

RUN(nothing) {
}

RUN(end) {
    wave->state = WAVE_ENDED;
}

RUN(barrier) {
    wave->state = WAVE_AT_BARRIER;
}

RUN(trap) {
    wave_fault(wave, ENDED_TRAP, wave_exec(wave), "traps");
}

RUN(get_pc) {
    scalar_write(wave, &instruction->plain.result, next_address(wave));
}

RUN(swap_pc) {
    uint64_t target = first_source(wave, instruction);
    get_pc(wave, instruction);
    wave_jump(wave, target);
}

RUN(call) {
    get_pc(wave, instruction);
    branch(wave, instruction);
}

/* Before RDNA these take a place in the queue of memory operations. */
RUN(cache_control) {
    wave_issue(wave, wave->emulator->generation->rdna ? 0 : IN_VM, 0);
}

static void set_mode(struct wave *wave, unsigned start, unsigned width, uint64_t value) {
    uint64_t field = low_ones(width) << start;
    wave->mode = (wave->mode & ~field) | (value << start & field);
}

RUN(set_register) {
    uint32_t where = instruction->plain.immediate;
    set_mode(wave, where >> 6 & 31, (where >> 11) + 1, first_source(wave, instruction));
}

RUN(get_register) {
    uint32_t where = instruction->plain.immediate;
    scalar_write(wave, &instruction->plain.result,
                 wave->mode >> (where >> 6 & 31) & low_ones((where >> 11) + 1));
}

RUN(set_rounding) {
    set_mode(wave, 0, 4, instruction->plain.immediate);
}

RUN(set_denormals) {
    set_mode(wave, 4, 4, instruction->plain.immediate);
}

RUN(set_index) {
    wave->s[M0] = (wave->s[M0] & ~0xffU) | (first_source(wave, instruction) & 0xff);
}

RUN(start_indexing) {
    set_index(wave, instruction);
    wave->indexed = instruction->plain.immediate >> 8 & 15;
    wave->s[M0] = (wave->s[M0] & ~0xf000U) | wave->indexed << 12;
}

RUN(stop_indexing) {
    wave->indexed = 0;
}

/* Adds m0 to an SGPR operand's number, unless that takes it out of range. */
static struct operand moved_by_m0(const struct wave *wave, struct operand operand, struct operand otherwise) {
    bool wide = operand.high == operand.low + 1;
    uint64_t low = (uint64_t)operand.low + wave->s[M0];
    return low + wide < NUMBERED_SGPRS ? (struct operand){.low = low, .high = wide ? low + 1 : operand.high}
                                       : otherwise;
}

RUN(move_from_indexed) {
    struct operand from =
        moved_by_m0(wave, instruction->plain.sources[0], (struct operand){.low = 0, .high = 1});
    scalar_write(wave, &instruction->plain.result, scalar_read(wave, &from));
}

RUN(move_to_indexed) {
    struct operand to =
        moved_by_m0(wave, instruction->plain.result, (struct operand){.low = SINK, .high = SINK});
    scalar_write(wave, &to, first_source(wave, instruction));
}

static void only_mode(struct syntax *syntax) {
    if ((syntax->encoding & 63) != HARDWARE_MODE)
        syntax_refuse(syntax, "hardware register of", syntax->mnemonic);
}

static void read_register_value(struct syntax *syntax) {
    only_mode(syntax);
    syntax_next(syntax);
    syntax->instruction->plain.sources[0] = syntax_scalar(syntax, 'u');
}

static void only_freeing_vgprs(struct syntax *syntax) {
    if (!syntax->emulator->generation->rdna || (syntax->encoding & 0xffff) != MESSAGE_FREE_VGPRS)
        syntax_refuse(syntax, "message", syntax_next(syntax));
}

static uint8_t count_of(const struct syntax *syntax, const char *counter) {
    const char *at = strstr(syntax->instruction->text, counter);
    return at ? strtoul(at + strlen(counter), NULL, 10) : UINT8_MAX;
}

/* Scalar loads share lgkmcnt with LDS, but finish in any order. */
static void read_counts(struct syntax *syntax) {
    uint8_t *allowed = syntax->instruction->allowed;
    allowed[COUNTER_VM] = count_of(syntax, "vmcnt(");
    allowed[COUNTER_LDS] = count_of(syntax, "lgkmcnt(");
    allowed[COUNTER_SCALAR] = allowed[COUNTER_LDS] ? UINT8_MAX : 0;
}

/* clang-format off */
static const struct control_row rows[] = {
    {"s_nop v_nop s_sleep s_setprio s_clause s_delay_alu s_set_inst_prefetch_distance", "=", nothing},
    {"s_waitcnt_{depctr,vscnt,expcnt} s_{dcache,icache,gl1}_inv s_dcache_wb", "=", nothing},
    {"buffer_{inv,invl2,wbl2,wbinvl1,wbinvl1_vol,gl0_inv,gl1_inv}", "=", cache_control},
    {"v_permlane64_b32",         "=",   nothing}, /* it swaps the halves of a 64-lane wave, and gfx1100 runs 32 */
    {"s_sendmsg",                "=",   nothing, only_freeing_vgprs},
    {"s_waitcnt",                "=",   wave_wait, read_counts},
    {"s_endpgm",                 "=",   end},
    {"s_code_end",               "=",   wave_overrun},
    {"s_barrier",                "=",   barrier},
    {"s_trap",                   "=",   trap},
    {"s_branch",                 "=",   branch},
    {"s_cbranch_scc0",           "=",   branch_scc0},
    {"s_cbranch_scc1",           "=",   branch_scc1},
    {"s_cbranch_vccz",           "=c",  branch_vccz},
    {"s_cbranch_vccnz",          "=c",  branch_vccnz},
    {"s_cbranch_execz",          "=",   branch_execz},
    {"s_cbranch_execnz",         "=",   branch_execnz},
    {"s_getpc_b64",              "U=",  get_pc},
    {"s_setpc_b64",              "=U",  swap_pc},
    {"s_swappc_b64",             "U=U", swap_pc},
    {"s_call_b64",               "U=",  call},
    {"s_getreg_b32",             "u=",  get_register, only_mode},
    {"s_setreg_{,imm32_}b32",    "=",   set_register, read_register_value},
    {"s_round_mode",             "=",   set_rounding},
    {"s_denorm_mode",            "=",   set_denormals},
    {"s_set_gpr_idx_on",         "=u",  start_indexing},
    {"s_set_gpr_idx_idx",        "=u",  set_index},
    {"s_set_gpr_idx_off",        "=",   stop_indexing},
    {"s_movrels_b32",            "u=u", move_from_indexed},
    {"s_movrels_b64",            "U=U", move_from_indexed},
    {"s_movreld_b32",            "u=u", move_to_indexed},
    {"s_movreld_b64",            "U=U", move_to_indexed},
};
/* clang-format on */

static void build(struct syntax *syntax, const void *any_row) {
    const struct control_row *row = any_row;
    syntax_plain(syntax, row->shape);
    syntax->instruction->plain.immediate = syntax->encoding & 0xffff;
    syntax->instruction->run = row->run;
    if (row->finish)
        row->finish(syntax);
    syntax_ignore_rest(syntax);
}

INSTRUCTION_TABLE(amdgpu_control_table, rows, build);
