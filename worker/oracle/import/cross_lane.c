/* Intrinsics that look across a wave. The lanes that take part are those that came the same way. */
#include "worker/oracle/across.h"
#include "worker/oracle/history.h"
#include "worker/oracle/import/gpu.h"

/* In place of a lane's number. */
enum { NO_SOURCE = WAVE_MOST_LANES, NOT_WRITTEN };

typedef uint64_t lane_pattern(uint32_t lane, uint32_t control);

static term by_lane(struct importer *im, lane_pattern *pattern, uint32_t control, uint32_t width) {
    uint64_t *words = ARENA_NEW(im->arena, uint64_t, WAVE_MOST_LANES);
    for (uint32_t lane = 0; lane < WAVE_MOST_LANES; lane++)
        words[lane] = pattern(lane, control) & low_bits(width);
    return t_operation(&im->b, (struct node){&op_by_lane, width, .detail = words});
}

static uint64_t flipped(uint32_t lane, uint32_t bits) {
    return lane ^ bits;
}

static uint64_t lanes_below(uint32_t lane, uint32_t first) {
    return low_bits(lane) >> first;
}

static term own_lane(struct importer *im) {
    return by_lane(im, flipped, 0, 32);
}

static term ballot(struct importer *im, term condition) {
    return t_is_zero(condition) ? t_zero(64)
                                : t_operation(&im->b, (struct node){&op_ballot, 64, INPUTS(condition)});
}

static term running_lanes(struct importer *im) {
    return ballot(im, t_ones(&im->b, 1));
}

static term bit_at(struct importer *im, term mask, term lane) {
    return t_resize(&im->b, t_binary(&im->b, P_LSHR, mask, t_resize(&im->b, lane, mask.width)), 1);
}

static term within_wave(struct importer *im, term lane) {
    return t_with(&im->b, P_AND, lane, im->subject->wave_size - 1);
}

static struct scalar from_lane(struct importer *im, struct scalar x, term source) {
    if (x.bits.width > 64)
        refuse_value(im, "moving more than 64 bits between lanes", im->b.source);
    for (enum part part = 0; part < PART_COUNT; part++)
        if (!t_is_constant(&im->b, x.parts[part], NULL))
            x.parts[part] = t_operation(
                &im->b, (struct node){&op_from_lane, x.parts[part].width, INPUTS(x.parts[part], source)});
    return x;
}

/* `x` as lane `source` has it, if that is running. */
static struct scalar fetch(struct importer *im, struct scalar x, term source, struct scalar otherwise) {
    return scalar_select(im, bit_at(im, running_lanes(im), source), from_lane(im, x, source), otherwise);
}

static struct scalar from_first(struct importer *im, struct scalar x) {
    return from_lane(im, x, t_unary(&im->b, P_CTTZ, running_lanes(im)));
}

static struct scalar zero_like(struct scalar x) {
    return scalar_of(t_zero(x.bits.width));
}

/* A result is no better defined than the operand that steered it. */
static struct scalar steered(struct importer *im, struct scalar result, struct scalar selector) {
    struct scalar open = zero_like(result);
    open.unknown = t_ones(&im->b, result.bits.width);
    result = scalar_select(im, any_unknown(im, &selector, 1), open, result);
    result.poison = t_or(&im->b, result.poison, selector.poison);
    return result;
}

static struct scalar lane_read_first(struct importer *im, G_GNUC_UNUSED const struct site *site,
                                     const struct scalar *x) {
    return from_first(im, *x);
}

static struct scalar lane_read(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar lane = from_first(im, x[1]);
    return steered(im, fetch(im, x[0], within_wave(im, lane.bits), scalar_undef(im, site->result.bits)),
                   lane);
}

static struct scalar lane_write(struct importer *im, G_GNUC_UNUSED const struct site *site,
                                const struct scalar *x) {
    struct scalar lane = from_first(im, x[1]);
    term chosen = t_binary(&im->b, P_EQ, own_lane(im), within_wave(im, lane.bits));
    return steered(im, scalar_select(im, chosen, from_first(im, x[0]), x[2]), lane);
}

static struct scalar lane_permute(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar selector = x[0];
    term lane = within_wave(im, t_with(b, P_LSHR, selector.bits, 2));
    if (site->variant) {
        lane = t_operation(b, (struct node){&op_sender, 32, INPUTS(lane)});
        selector.poison = t_any(b, ballot(im, selector.poison));
        selector.unknown = ballot(im, t_any(b, selector.unknown));
    }
    return steered(im, fetch(im, x[1], lane, zero_like(x[1])), selector);
}

static uint64_t in_quad(uint32_t lane, uint32_t control) {
    return (lane & ~3U) | (control >> 2 * (lane % 4) & 3);
}

static uint64_t in_eight(uint32_t lane, uint32_t control) {
    return (lane & ~7U) | (control >> 3 * (lane % 8) & 7);
}

static uint64_t by_masks(uint32_t lane, uint32_t control) {
    return (lane & 32) | ((((lane & control) | control >> 5) ^ control >> 10) & 31);
}

static struct scalar lane_swizzle(struct importer *im, const struct site *site, const struct scalar *x) {
    uint32_t control = immediate(site->instruction, 1) & UINT16_MAX;
    if (control >= 0xc000)
        refuse_value(im, "a rotating or FFT swizzle", site->instruction);
    return fetch(im, *x, by_lane(im, control >> 15 ? in_quad : by_masks, control, 32), zero_like(*x));
}

static struct scalar lane_dpp8(struct importer *im, const struct site *site, const struct scalar *x) {
    return fetch(im, *x, by_lane(im, in_eight, immediate(site->instruction, 1), 32), zero_like(*x));
}

static uint64_t across_rows(uint32_t lane, uint32_t control) {
    switch (control) {
    case 0x130:
        return lane + 1;
    case 0x134:
        return (lane + 1) % 64;
    case 0x138:
        return lane ? lane - 1 : NO_SOURCE;
    case 0x13c:
        return (lane + 63) % 64;
    case 0x140:
        return lane ^ 15;
    case 0x141:
        return lane ^ 7;
    case 0x142:
        return lane < 16 ? lane : lane / 16 * 16 - 1;
    case 0x143:
        return lane < 32 ? lane : 31;
    default:
        return NO_SOURCE;
    }
}

/* The row mask is at bit 16 of `masked`, and the bank mask at bit 20. */
static uint64_t by_dpp(uint32_t lane, uint32_t masked) {
    uint32_t control = masked & UINT16_MAX, row = lane & ~15U, own = lane % 16, amount = control % 16;
    if (!(masked >> (16 + lane / 16) & masked >> (20 + own / 4) & 1))
        return NOT_WRITTEN;
    switch (control >> 4) {
    case 0x10:
        return own + amount < 16 ? lane + amount : NO_SOURCE;
    case 0x11:
        return own >= amount ? lane - amount : NO_SOURCE;
    case 0x12:
        return row | (own - amount) % 16;
    case 0x15:
        return row | amount;
    case 0x16:
        return lane ^ amount;
    default:
        return control < 0x100 ? in_quad(lane, control) : across_rows(lane, control);
    }
}

/* update.dpp has the value for lanes that are not written first; mov.dpp has none. */
static struct scalar lane_dpp(struct importer *im, const struct site *site, const struct scalar *x) {
    LLVMValueRef call = site->instruction;
    unsigned first = site->variant;
    struct scalar old = first ? x[0] : scalar_undef(im, site->result.bits);
    uint32_t masked = (immediate(call, first + 1) & UINT16_MAX) | immediate(call, first + 2) % 16 << 16 |
                      immediate(call, first + 3) % 16 << 20;
    term source = by_lane(im, by_dpp, masked, 32);
    if (immediate(call, first + 4))
        old = scalar_select(im, t_with(&im->b, P_EQ, source, NOT_WRITTEN), old, zero_like(old));
    return fetch(im, x[first], source, old);
}

static struct scalar lane_permute_rows(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    LLVMValueRef call = site->instruction;
    term lane = own_lane(im);
    struct scalar low = from_first(im, operand_scalar(im, call, 2)),
                  high = from_first(im, operand_scalar(im, call, 3));
    struct scalar nibbles = scalar_select(im, t_any(b, t_with(b, P_AND, lane, 8)), high, low);
    term place = t_with(b, P_SHL, t_with(b, P_AND, lane, 7), 2);
    term source = t_or(b, t_with(b, P_XOR, t_with(b, P_AND, lane, ~15U), site->variant),
                       t_with(b, P_AND, t_binary(b, P_LSHR, nibbles.bits, place), 15));
    struct scalar otherwise = immediate(call, 4)   ? scalar_undef(im, site->result.bits)
                              : immediate(call, 5) ? zero_like(x[0])
                                                   : x[0];
    return steered(im, fetch(im, x[1], source, otherwise), nibbles);
}

static struct scalar lane_swap_halves(struct importer *im, const struct site *site, const struct scalar *x) {
    if (im->subject->wave_size < 64)
        return *x;
    return fetch(im, *x, by_lane(im, flipped, 32, 32), scalar_undef(im, site->result.bits));
}

/* A lane whose condition is poison spoils only its own bit. */
static struct scalar vote(struct importer *im, struct scalar condition, uint32_t width) {
    struct builder *b = &im->b;

    struct scalar votes = scalar_of(t_resize(b, ballot(im, condition.bits), width));
    votes.unknown = t_resize(b, ballot(im, condition.unknown), width);
    return scalar_leave_open(im, votes, t_resize(b, ballot(im, condition.poison), width));
}

static struct scalar lane_ballot(struct importer *im, const struct site *site, const struct scalar *x) {
    return vote(im, *x, site->result.bits);
}

static struct scalar lane_compare_all(struct importer *im, const struct site *site, const struct scalar *x) {
    uint64_t predicate = immediate(site->instruction, 2);
    bool floats = scalar_is_float(site->types[0]);
    if (floats ? predicate > LLVMRealPredicateTrue : predicate < LLVMIntEQ || predicate > LLVMIntSLE)
        return scalar_poison(im, site->result.bits);
    struct scalar holds =
        floats ? call_float_function(im, site, ".compare", (struct scalar_type){SCALAR_INT, 1}, predicate, x)
               : integer_compare(im, predicate, x[0], x[1]);
    holds.poison = t_or(&im->b, x[0].poison, x[1].poison);
    return vote(im, holds, site->result.bits);
}

static struct scalar lane_own_bit(struct importer *im, G_GNUC_UNUSED const struct site *site,
                                  const struct scalar *x) {
    struct scalar bit = scalar_of(bit_at(im, x->bits, own_lane(im)));
    bit.unknown = bit_at(im, x->unknown, own_lane(im));
    return bit;
}

static struct scalar lane_count_below(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term count = t_unary(b, P_CTPOP, t_and(b, x[0].bits, by_lane(im, lanes_below, site->variant, 32)));
    return scalar_made_from(im, t_binary(b, P_ADD, count, x[1].bits), x, 2);
}

static struct scalar lane_reduce(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    uint32_t width = site->result.bits;
    bool negates = site->variant == P_SUB;
    if (width > 64 || site->result.kind != SCALAR_INT)
        refuse_value(im, "a reduction of this type", site->instruction);
    term total = t_operation(b, (struct node){&op_reduce_lanes, width, INPUTS(x->bits),
                                              .constant = negates ? P_ADD : site->variant});
    struct scalar result = scalar_of(negates ? t_binary(b, P_SUB, t_zero(width), total) : total);
    result.poison = t_any(b, ballot(im, x->poison));
    result.unknown = smear(im, t_any(b, ballot(im, any_unknown(im, x, 1))), width);
    return result;
}

enum { FACT_SIZE, FACT_LANE, FACT_BELOW, FACT_RUNNING };

static struct scalar lane_wave_fact(struct importer *im, const struct site *site,
                                    G_GNUC_UNUSED const struct scalar *x) {
    return scalar_of(site->variant == FACT_SIZE    ? t_number(&im->b, im->subject->wave_size, 32)
                     : site->variant == FACT_LANE  ? own_lane(im)
                     : site->variant == FACT_BELOW ? by_lane(im, lanes_below, 0, 32)
                                                   : t_resize(&im->b, running_lanes(im), 32));
}

/* NVIDIA's name the lanes that take part. */
static term members_of(struct importer *im, struct scalar mask) {
    term members = require_definite(im, undef_member(im, mask, false), "has a poison member mask");
    end_if(im, t_not(&im->b, bit_at(im, members, own_lane(im))), ENDED_UNDEFINED,
           "runs a warp operation in a lane outside its member mask");
    return members;
}

/* As the PTX manual defines shfl.sync. The variant is how the lane and the operand make the source. */
static struct scalar lane_shuffle(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar limits = operand_scalar(im, site->instruction, 3);
    term members = members_of(im, x[0]), lane = own_lane(im), amount = t_with(b, P_AND, x[2].bits, 31);
    term segment = t_with(b, P_AND, t_with(b, P_LSHR, limits.bits, 8), 31), first = t_and(b, lane, segment);
    term bound = t_or(b, first, t_and_not(b, t_with(b, P_AND, limits.bits, 31), segment));
    term source = site->variant == P_OR ? t_or(b, first, t_and_not(b, amount, segment))
                                        : t_binary(b, site->variant, lane, amount);
    term outside = t_binary(b, site->variant == P_SUB ? P_SLT : P_SGT, source, bound);
    source = t_select(b, outside, lane, source);
    source = t_select(b, bit_at(im, members, source), source, t_number(b, NO_SOURCE, 32));
    struct scalar result = site->field ? scalar_of(t_not(b, outside))
                                       : fetch(im, x[1], source, scalar_undef(im, site->result.bits));
    return steered(im, steered(im, result, x[2]), limits);
}

enum { VOTE_ANY = 1, VOTE_ALL = 2, VOTE_NONE = 4 };

static struct scalar lane_vote(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term members = t_and(b, members_of(im, x[0]), t_resize(b, running_lanes(im), 32));
    struct scalar votes = vote(im, x[1], 32);
    votes.bits = t_and(b, votes.bits, members);
    votes.unknown = t_and(b, votes.unknown, members);
    if (!site->variant)
        return votes;
    term any = t_any(b, votes.bits), all = t_binary(b, P_EQ, votes.bits, members);
    struct scalar result = scalar_of(site->variant == VOTE_ANY   ? any
                                     : site->variant == VOTE_ALL ? all
                                                                 : t_or(b, all, t_not(b, any)));
    result.unknown = t_any(b, votes.unknown);
    return result;
}

#define ACROSS(rule, ...) rule, __VA_ARGS__, .own_poison = true

const struct rule cross_lane_rules[] = {
    {"amdgcn.readfirstlane", ACROSS(lane_read_first, 1)},
    {"amdgcn.readlane", ACROSS(lane_read, 2)},
    {"amdgcn.writelane", ACROSS(lane_write, 3)},
    {"amdgcn.ds.bpermute", ACROSS(lane_permute, 2)},
    {"amdgcn.ds.permute", ACROSS(lane_permute, 2, true)},
    {"amdgcn.ds.swizzle", ACROSS(lane_swizzle, 1)},
    {"amdgcn.mov.dpp", ACROSS(lane_dpp, 1)},
    {"amdgcn.update.dpp", ACROSS(lane_dpp, 2, 1)},
    {"amdgcn.mov.dpp8", ACROSS(lane_dpp8, 1)},
    {"amdgcn.permlane16", ACROSS(lane_permute_rows, 2)},
    {"amdgcn.permlanex16", ACROSS(lane_permute_rows, 2, 16)},
    {"amdgcn.permlane64", ACROSS(lane_swap_halves, 1)},
    {"amdgcn.ballot", ACROSS(lane_ballot, 1)},
    {"amdgcn.icmp", ACROSS(lane_compare_all, 2)},
    {"amdgcn.fcmp", ACROSS(lane_compare_all, 2)},
    {"amdgcn.inverse.ballot", .lane = lane_own_bit, 1},
    {"amdgcn.mbcnt.lo", .lane = lane_count_below, 2},
    {"amdgcn.mbcnt.hi", .lane = lane_count_below, 2, 32},
    {"amdgcn.wavefrontsize", lane_wave_fact, .variant = FACT_SIZE},
    {"amdgcn.wave.reduce.add", ACROSS(lane_reduce, 1, P_ADD)},
    {"amdgcn.wave.reduce.sub", ACROSS(lane_reduce, 1, P_SUB)},
    {"amdgcn.wave.reduce.and", ACROSS(lane_reduce, 1, P_AND)},
    {"amdgcn.wave.reduce.or", ACROSS(lane_reduce, 1, P_OR)},
    {"amdgcn.wave.reduce.xor", ACROSS(lane_reduce, 1, P_XOR)},
    {"amdgcn.wave.reduce.umin", ACROSS(lane_reduce, 1, P_ULT)},
    {"amdgcn.wave.reduce.umax", ACROSS(lane_reduce, 1, P_UGT)},
    {"amdgcn.wave.reduce.min", ACROSS(lane_reduce, 1, P_SLT)},
    {"amdgcn.wave.reduce.max", ACROSS(lane_reduce, 1, P_SGT)},
    {"nvvm.read.ptx.sreg.warpsize", lane_wave_fact, .variant = FACT_SIZE},
    {"nvvm.read.ptx.sreg.laneid", lane_wave_fact, .variant = FACT_LANE},
    {"nvvm.read.ptx.sreg.lanemask.lt", lane_wave_fact, .variant = FACT_BELOW},
    {"nvvm.activemask", lane_wave_fact, .variant = FACT_RUNNING},
    {"nvvm.shfl.sync.up", ACROSS(lane_shuffle, 3, P_SUB)},
    {"nvvm.shfl.sync.down", ACROSS(lane_shuffle, 3, P_ADD)},
    {"nvvm.shfl.sync.bfly", ACROSS(lane_shuffle, 3, P_XOR)},
    {"nvvm.shfl.sync.idx", ACROSS(lane_shuffle, 3, P_OR)},
    {"nvvm.vote.ballot.sync", ACROSS(lane_vote, 2)},
    {"nvvm.vote.any.sync", ACROSS(lane_vote, 2, VOTE_ANY)},
    {"nvvm.vote.all.sync", ACROSS(lane_vote, 2, VOTE_ALL)},
    {"nvvm.vote.uni.sync", ACROSS(lane_vote, 2, VOTE_ALL | VOTE_NONE)},
    {0},
};
