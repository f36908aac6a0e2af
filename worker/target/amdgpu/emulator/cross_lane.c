/* Instructions that move values between lanes, and DPP, which does so for a source of any other. */
#include "worker/target/amdgpu/emulator/vector.h"

#include <stdlib.h>
#include <string.h>

enum { ROW = 16, FETCH_INACTIVE = 1, BOUND_CONTROL = 2, SWIZZLE_QUADS = 0x8000, SWIZZLE_UNKNOWN = 0xc000 };

uint64_t routing_apply(const struct routing *routing, const struct wave *wave, const uint32_t *from,
                       uint32_t *to) {
    uint64_t exec = wave_exec(wave), readable = routing->reads_inactive ? wave->all_lanes : exec, found = 0;
    for (unsigned i = 0; i < wave->lanes; i++) {
        bool valid = routing->from[i] >= 0 && readable >> routing->from[i] & 1;
        to[i] = valid ? from[routing->from[i]] : 0;
        found |= (uint64_t)valid << i;
    }
    return exec & routing->enabled & (routing->zero_if_invalid ? UINT64_MAX : found);
}

/* Where lane i reads from, given the modifier's number or list n. */
#define PATTERN(name, ...)                        \
    static int name(int i, int n G_GNUC_UNUSED) { \
        return __VA_ARGS__;                       \
    }

/* clang-format off */
PATTERN(quad_perm,       (i & ~3) | (n >> i % 4 * 2 & 3))
PATTERN(dpp8,            (i & ~7) | (n >> i % 8 * 3 & 7))
PATTERN(row_shl,         i % ROW + n < ROW ? i + n : -1)
PATTERN(row_shr,         i % ROW >= n ? i - n : -1)
PATTERN(row_ror,         i / ROW * ROW + (i + ROW - n) % ROW)
PATTERN(row_mirror,      i ^ 15)
PATTERN(row_half_mirror, i ^ 7)
PATTERN(row_share,       i / ROW * ROW + n)
PATTERN(row_xmask,       i ^ n)
PATTERN(row_bcast,       i <= n ? i : n == 15 ? i / ROW * ROW - 1 : 31)
PATTERN(wave_shl,        i < 63 ? i + 1 : -1)
PATTERN(wave_shr,        i - 1)
PATTERN(wave_rol,        (i + 1) % 64)
PATTERN(wave_ror,        (i + 63) % 64)

static const struct {
    const char *name;
    int (*source_of)(int lane, int n);
    unsigned list_bits;
} patterns[] = {
    {"quad_perm", quad_perm, 2}, {"dpp8", dpp8, 3},          {"row_shl", row_shl},     {"row_shr", row_shr},
    {"row_ror", row_ror},        {"row_mirror", row_mirror}, {"row_share", row_share}, {"row_newbcast", row_share},
    {"row_xmask", row_xmask},    {"row_bcast", row_bcast},   {"wave_shl", wave_shl},   {"wave_shr", wave_shr},
    {"wave_rol", wave_rol},      {"wave_ror", wave_ror},     {"row_half_mirror", row_half_mirror},
};
/* clang-format on */

const struct routing *routing_build(struct syntax *syntax) {
    struct routing *routing = ARENA_NEW(syntax->emulator->arena, struct routing, 1);
    int64_t rows = syntax_number(syntax, "row_mask", 15), banks = syntax_number(syntax, "bank_mask", 15);
    routing->zero_if_invalid = syntax_modifier(syntax, "bound_ctrl");
    routing->reads_inactive = syntax_number(syntax, "fi", 0);
    for (size_t p = 0; p < G_N_ELEMENTS(patterns); p++) {
        const char *text = syntax_modifier(syntax, patterns[p].name);
        if (!text)
            continue;
        int n = patterns[p].list_bits ? (int)syntax_list(text, patterns[p].list_bits)
                                      : (int)strtol(text, NULL, 0);
        routing->zero_if_invalid |= patterns[p].source_of == dpp8;
        for (int i = 0; i < MOST_LANES; i++) {
            routing->from[i] = (int8_t)patterns[p].source_of(i, n);
            routing->enabled |= (uint64_t)(rows >> i / ROW & banks >> i % ROW / 4 & 1) << i;
        }
        return routing;
    }
    syntax_refuse(syntax, "modifier", syntax->modifier_count ? syntax->modifiers[0] : "dpp");
    return routing;
}

static uint32_t *source_column(struct wave *wave, const struct plain_instruction *plain, unsigned i) {
    return wave->v[plain->sources[i].low];
}

static void write_lanes(uint32_t *to, const uint32_t *from, uint64_t lanes) {
    FOR_EACH_LANE (lane, lanes)
        to[lane] = from[lane];
}

static struct routing routing_with(uint32_t controls) {
    return (struct routing){.enabled = UINT64_MAX,
                            .zero_if_invalid = controls & BOUND_CONTROL,
                            .reads_inactive = controls & FETCH_INACTIVE};
}

static void route(struct wave *wave, const struct routing *routing, const uint32_t *from, uint32_t *to) {
    write_lanes(to, wave->results[0], routing_apply(routing, wave, from, wave->results[0]));
}

static void read_first_lane(struct wave *wave, const struct instruction *instruction) {
    uint64_t exec = wave_exec(wave);
    const struct plain_instruction *plain = &instruction->plain;
    scalar_write(wave, &plain->result, source_column(wave, plain, 0)[exec ? __builtin_ctzll(exec) : 0]);
}

static size_t chosen_lane(const struct wave *wave, const struct plain_instruction *plain) {
    return scalar_read(wave, &plain->sources[1]) & (wave->lanes - 1);
}

static void read_lane(struct wave *wave, const struct instruction *instruction) {
    const struct plain_instruction *plain = &instruction->plain;
    scalar_write(wave, &plain->result, source_column(wave, plain, 0)[chosen_lane(wave, plain)]);
}

static void write_lane(struct wave *wave, const struct instruction *instruction) {
    const struct plain_instruction *plain = &instruction->plain;
    wave->v[plain->result.low][chosen_lane(wave, plain)] = scalar_read(wave, &plain->sources[0]);
}

static void permute_rows(struct wave *wave, const struct plain_instruction *plain, unsigned other_row) {
    uint64_t picks = scalar_read(wave, &plain->sources[1]) | scalar_read(wave, &plain->sources[2]) << 32;
    struct routing routing = routing_with(plain->immediate);
    for (unsigned i = 0; i < wave->lanes; i++)
        routing.from[i] = (int8_t)((i / ROW * ROW ^ other_row) + (picks >> i % ROW * 4 & 15));
    route(wave, &routing, source_column(wave, plain, 0), wave->v[plain->result.low]);
}

static void permute_own_row(struct wave *wave, const struct instruction *instruction) {
    permute_rows(wave, &instruction->plain, 0);
}

static void permute_other_row(struct wave *wave, const struct instruction *instruction) {
    permute_rows(wave, &instruction->plain, ROW);
}

/* The result's upper group of each two trades places with the source's lower group. */
static void swap_groups(struct wave *wave, const struct plain_instruction *plain, unsigned group) {
    uint32_t *columns[2] = {source_column(wave, plain, 0), wave->v[plain->result.low]};
    struct routing routing = routing_with(plain->immediate);
    uint64_t upper = 0, written[2];
    for (unsigned i = 0; i < wave->lanes; i++) {
        routing.from[i] = (int8_t)(i ^ group);
        upper |= (uint64_t)(i / group % 2) << i;
    }
    for (unsigned n = 0; n < 2; n++)
        written[n] = routing_apply(&routing, wave, columns[!n], wave->results[n]) & (n ? upper : ~upper);
    for (unsigned n = 0; n < 2; n++)
        write_lanes(columns[n], wave->results[n], written[n]);
}

static void swap_16(struct wave *wave, const struct instruction *instruction) {
    swap_groups(wave, &instruction->plain, 16);
}

static void swap_32(struct wave *wave, const struct instruction *instruction) {
    swap_groups(wave, &instruction->plain, 32);
}

static unsigned addressed_lane(struct wave *wave, const struct plain_instruction *plain, size_t lane) {
    return (source_column(wave, plain, 0)[lane] + plain->immediate) / 4 & (wave->lanes - 1);
}

static void gather(struct wave *wave, const struct instruction *instruction) {
    const struct plain_instruction *plain = &instruction->plain;
    struct routing routing = routing_with(BOUND_CONTROL);
    for (unsigned i = 0; i < wave->lanes; i++)
        routing.from[i] = (int8_t)addressed_lane(wave, plain, i);
    route(wave, &routing, source_column(wave, plain, 1), wave->v[plain->result.low]);
    wave_issue(wave, IN_LDS, IN_LDS);
}

static void scatter(struct wave *wave, const struct instruction *instruction) {
    const struct plain_instruction *plain = &instruction->plain;
    struct routing routing = routing_with(BOUND_CONTROL);
    memset(routing.from, -1, sizeof routing.from);
    FOR_EACH_LANE (lane, wave_exec(wave))
        routing.from[addressed_lane(wave, plain, lane)] = (int8_t)lane;
    route(wave, &routing, source_column(wave, plain, 1), wave->v[plain->result.low]);
    wave_issue(wave, IN_LDS, IN_LDS);
}

static void swizzle(struct wave *wave, const struct instruction *instruction) {
    const struct plain_instruction *plain = &instruction->plain;
    struct routing routing = routing_with(BOUND_CONTROL);
    int n = (int)plain->immediate;
    for (int i = 0; i < MOST_LANES; i++)
        routing.from[i] =
            (int8_t)(n & SWIZZLE_QUADS ? quad_perm(i, n) : (i & 32) | ((((i & n) | n >> 5) ^ n >> 10) & 31));
    route(wave, &routing, source_column(wave, plain, 0), wave->v[plain->result.low]);
    wave_issue(wave, IN_LDS, IN_LDS);
}

struct cross_lane_row {
    const char *spellings, *shape;
    instruction_run *run;
};

static const struct cross_lane_row rows[] = {
    {"v_readfirstlane_b32", "u=v", read_first_lane},
    {"v_readlane_b32", "u=vu", read_lane},
    {"v_writelane_b32", "v=uu", write_lane},
    {"v_permlane16_b32", "v=vuu", permute_own_row},
    {"v_permlanex16_b32", "v=vuu", permute_other_row},
    {"v_permlane16_swap_b32", "v=v", swap_16},
    {"v_permlane32_swap_b32", "v=v", swap_32},
    {"ds_bpermute_b32", "v=vv", gather},
    {"ds_permute_b32", "v=vv", scatter},
    {"ds_swizzle_b32", "v=v", swizzle},
};

static void build(struct syntax *syntax, const void *any_row) {
    const struct cross_lane_row *row = any_row;
    struct instruction *instruction = syntax->instruction;
    syntax_plain(syntax, row->shape);
    instruction->run = row->run;
    if (!g_str_has_prefix(syntax->mnemonic, "ds_")) {
        instruction->plain.immediate = syntax_bits(syntax, "op_sel", 0) |
                                       (syntax_modifier(syntax, "fi") ? FETCH_INACTIVE : 0) |
                                       (syntax_modifier(syntax, "bound_ctrl") ? BOUND_CONTROL : 0);
        return;
    }
    /* The result was touched first, and syntax_loaded takes the last. */
    struct span result = instruction->spans[0];
    instruction->spans[0] = instruction->spans[instruction->span_count - 1];
    instruction->spans[instruction->span_count - 1] = result;
    syntax_loaded(syntax, IN_LDS);
    /* A swizzle's offset prints as a formula, so offsets come from the encoding. */
    const char *offset = syntax_modifier(syntax, "offset");
    instruction->plain.immediate = syntax->encoding & 0xffff;
    if (row->run == swizzle && instruction->plain.immediate >= SWIZZLE_UNKNOWN)
        syntax_refuse(syntax, "offset", offset);
}

INSTRUCTION_TABLE(amdgpu_cross_lane_table, rows, build);
