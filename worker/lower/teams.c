#include "worker/lower/teams.h"

#include "worker/target/gpu/gpu.h"

#include <inttypes.h>
#include <string.h>

enum { PARTIALS_AT_ONCE = 16 };

/* What the GPU families spell differently, beyond their dialects. */
struct vendor {
    const char *family;
    const char *block_attribute, *block_prefix; /* says how many threads a team has at most */
    /* The i32 `word` of lane `from`, in a wave whose first `active` lanes exist. */
    LLVMValueRef (*read_lane)(const struct emitter *e, LLVMValueRef word, LLVMValueRef from,
                              LLVMValueRef active);
    const char *fence; /* the intrinsic that orders memory across the device; NULL for the instruction */
};

static LLVMValueRef amd_read_lane(const struct emitter *e, LLVMValueRef word, LLVMValueRef from,
                                  G_GNUC_UNUSED LLVMValueRef active) {
    return EMIT_CALL(e, "amdgcn.ds.bpermute", emit_with(e, LLVMShl, from, 2), word);
}

static LLVMValueRef nvidia_read_lane(const struct emitter *e, LLVMValueRef word, LLVMValueRef from,
                                     LLVMValueRef active) {
    LLVMTypeRef type = LLVMTypeOf(word);
    LLVMValueRef absent = emit_binary(e, LLVMSub, emit_constant(type, 32), active);
    return EMIT_CALL(e, "nvvm.shfl.sync.idx.i32", emit_binary(e, LLVMLShr, LLVMConstAllOnes(type), absent),
                     word, from, emit_constant(type, 31));
}

static const struct vendor vendors[] = {
    {"amdgpu", "amdgpu-flat-work-group-size", "1,", amd_read_lane, NULL},
    {"nvptx", "nvvm.maxntid", "", nvidia_read_lane, "nvvm.membar.gl"},
};

static const struct vendor *vendor_of(const struct target *target) {
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++)
        if (g_str_has_prefix(target->family->prefix, vendors[i].family))
            return &vendors[i];
    g_error("the family %s has no row among the vendors", target->family->prefix);
}

static LLVMValueRef index_of(const struct teams *teams, enum gpu_index index) {
    const struct emitter *e = teams->emitter;
    if (!teams->rule)
        return emit_i64(e, index == GPU_GROUP_SIZE || index == GPU_GROUP_COUNT);
    return emit_resize(e, teams->target->family->dialect->build_index(e->builder, index, 0), 64);
}

struct teams teams_begin(const struct emitter *e, const struct target *target, const struct grid_rule *rule) {
    struct teams teams = {e, target, .rule = rule};
    if (rule) {
        const struct vendor *vendor = vendor_of(target);
        emit_text_attribute(e, vendor->block_attribute,
                            arena_printf(target->job->arena, "%s%u", vendor->block_prefix, rule->block));
    }
    teams.thread = index_of(&teams, GPU_ITEM_ID);
    teams.threads = index_of(&teams, GPU_GROUP_SIZE);
    teams.team = index_of(&teams, GPU_GROUP_ID);
    teams.count = index_of(&teams, GPU_GROUP_COUNT);
    teams.item = emit_binary(e, LLVMAdd, emit_binary(e, LLVMMul, teams.team, teams.threads), teams.thread);
    teams.items = emit_binary(e, LLVMMul, teams.count, teams.threads);
    return teams;
}

static unsigned bits_of(const struct teams *teams, LLVMTypeRef type) {
    return LLVMSizeOfTypeInBits(teams->target->data, type);
}

/* Between work-items a value travels as an i32 or an i64. */
static LLVMValueRef to_word(const struct teams *teams, LLVMValueRef value) {
    const struct emitter *e = teams->emitter;
    unsigned bits = bits_of(teams, LLVMTypeOf(value));
    return emit_resize(e, LLVMBuildBitCast(e->builder, value, emit_int_type(e, bits, 0), ""),
                       bits > 32 ? 64 : 32);
}

static LLVMValueRef combine_word(const struct teams *teams, const struct combiner *combiner,
                                 LLVMValueRef value, LLVMValueRef word) {
    const struct emitter *e = teams->emitter;
    LLVMTypeRef type = LLVMTypeOf(value);
    return combiner->combine(
        combiner, value, LLVMBuildBitCast(e->builder, emit_resize(e, word, bits_of(teams, type)), type, ""));
}

static LLVMValueRef read_lane(const struct teams *teams, LLVMValueRef word, LLVMValueRef from,
                              LLVMValueRef active) {
    const struct emitter *e = teams->emitter;
    if (bits_of(teams, LLVMTypeOf(word)) == 32)
        return vendor_of(teams->target)->read_lane(e, word, from, active);
    LLVMValueRef low = read_lane(teams, emit_resize(e, word, 32), from, active);
    LLVMValueRef high = read_lane(teams, emit_resize(e, emit_with(e, LLVMLShr, word, 32), 32), from, active);
    high = emit_with(e, LLVMShl, emit_resize(e, high, 64), 32);
    return emit_binary(e, LLVMOr, high, emit_resize(e, low, 64));
}

/* Lane 0 ends with the wave's total. A team's last wave may be short. */
static LLVMValueRef reduce_wave(const struct teams *teams, const struct combiner *combiner,
                                LLVMValueRef value, LLVMValueRef lane) {
    const struct emitter *e = teams->emitter;
    LLVMValueRef left = emit_binary(e, LLVMSub, teams->threads, emit_binary(e, LLVMSub, teams->thread, lane));
    LLVMValueRef active = emit_resize(e, EMIT_CALL(e, "umin", left, emit_i64(e, teams->rule->wave)), 32);
    lane = emit_resize(e, lane, 32);
    value = LLVMBuildFreeze(e->builder, value, "");
    for (unsigned distance = teams->rule->wave / 2; distance; distance /= 2) {
        LLVMValueRef other = emit_with(e, LLVMAdd, lane, distance);
        LLVMValueRef exists = emit_compare(e, LLVMIntULT, other, active);
        LLVMValueRef from = emit_select(e, exists, other, lane);
        LLVMValueRef word = read_lane(teams, to_word(teams, value), from, active);
        value = emit_select(e, exists, combine_word(teams, combiner, value, word), value);
    }
    return value;
}

static void barrier(const struct teams *teams) {
    teams->target->family->dialect->build_barrier(teams->emitter->builder);
}

static void fence(const struct teams *teams, LLVMAtomicOrdering ordering) {
    const char *intrinsic = vendor_of(teams->target)->fence;
    if (intrinsic)
        emit_call(teams->emitter, intrinsic, NULL, 0);
    else
        LLVMBuildFence(teams->emitter->builder, ordering, false, "");
}

static LLVMValueRef atomic(LLVMValueRef access) {
    LLVMSetOrdering(access, LLVMAtomicOrderingMonotonic);
    return access;
}

static struct branch if_zero(const struct emitter *e, LLVMValueRef value) {
    return emit_if(e, emit_compare(e, LLVMIntEQ, value, emit_i64(e, 0)));
}

/* Leaves the builder where only the team's first thread goes, and returns the team's total. */
static LLVMValueRef reduce_team(const struct teams *teams, const struct combiner *combiner,
                                LLVMValueRef value, LLVMValueRef waves, struct branch *first_thread) {
    const struct emitter *e = teams->emitter;
    LLVMValueRef lane = emit_with(e, LLVMURem, teams->thread, teams->rule->wave);
    value = reduce_wave(teams, combiner, value, lane);
    LLVMValueRef word = to_word(teams, value);
    struct branch first_lane = if_zero(e, lane);
    emit_store(e, word, waves, emit_with(e, LLVMUDiv, teams->thread, teams->rule->wave), 0);
    emit_if_end(e, &first_lane);
    barrier(teams);
    *first_thread = if_zero(e, teams->thread);
    struct loop loop =
        emit_loop(e, emit_i64(e, 1), emit_divide_up(e, teams->threads, teams->rule->wave), emit_i64(e, 1));
    LLVMValueRef total = emit_carry(e, &loop, value);
    emit_carry_on(e, total,
                  combine_word(teams, combiner, total,
                               emit_defined(e, emit_load(e, LLVMTypeOf(word), waves, loop.index, 0))));
    emit_keep_rolled(e, emit_loop_end(e, &loop));
    return total;
}

/* One thread's share of the teams' results, which the fences have ordered before this. A short loop has many
 * small teams, so it loads several results at once: waiting for each in turn would outlast all the rest. */
static LLVMValueRef gather_partials(const struct teams *teams, const struct combiner *combiner,
                                    LLVMValueRef partials) {
    const struct emitter *e = teams->emitter;
    LLVMValueRef none = to_word(teams, combiner->identity);
    struct loop loop = emit_loop(e, emit_with(e, LLVMMul, teams->thread, PARTIALS_AT_ONCE), teams->count,
                                 emit_with(e, LLVMMul, teams->threads, PARTIALS_AT_ONCE));
    LLVMValueRef share = emit_carry(e, &loop, combiner->identity), next = share;
    LLVMValueRef words = emit_load(e, LLVMVectorType(LLVMTypeOf(none), PARTIALS_AT_ONCE), partials,
                                   loop.index, LLVMGetAlignment(partials));
    emit_defined(e, words);
    LLVMValueRef left = emit_resize(e, emit_binary(e, LLVMSub, teams->count, loop.index), 32);
    for (int i = 0; i < PARTIALS_AT_ONCE; i++) {
        LLVMValueRef exists = emit_compare(e, LLVMIntUGT, left, emit_constant(LLVMTypeOf(left), i));
        LLVMValueRef word = LLVMBuildExtractElement(e->builder, words, emit_i64(e, i), "");
        next = combine_word(teams, combiner, next, emit_select(e, exists, word, none));
    }
    emit_carry_on(e, share, next);
    emit_keep_rolled(e, emit_loop_end(e, &loop));
    return share;
}

static uint64_t partial_count(const struct grid_rule *rule) {
    return (grid_most_reduction_teams(rule) + PARTIALS_AT_ONCE - 1) / PARTIALS_AT_ONCE * PARTIALS_AT_ONCE;
}

bool teams_can_reduce(const struct target *target, const struct grid_rule *rule, struct problem *problem) {
    int64_t limit = target->job->limits->global_bytes;
    return partial_count(rule) * sizeof(uint64_t) < (uint64_t)limit ||
           problem_set(problem, VERDICT_ERROR,
                       "the results of %" PRIu64 " teams are over the global_bytes limit of %" PRId64,
                       grid_most_reduction_teams(rule), limit);
}

struct reduction teams_reduce(const struct teams *teams, const struct combiner *combiner,
                              LLVMValueRef value) {
    const struct emitter *e = teams->emitter;
    struct reduction reduction = {.total = value};
    if (!teams->rule)
        return reduction;
    LLVMTypeRef word = LLVMTypeOf(to_word(teams, combiner->identity)), i32 = emit_int_type(e, 32, 0);
    LLVMValueRef zero = emit_i64(e, 0);
    LLVMValueRef waves = emit_global(
        e, "waves", LLVMGetUndef(LLVMArrayType2(word, MOST_WORKGROUP_ITEMS / teams->rule->wave)), GPU_SHARED);
    LLVMValueRef ticket = emit_global(e, "ticket", LLVMGetUndef(LLVMTypeOf(zero)), GPU_SHARED);
    LLVMValueRef partials = emit_global(
        e, "partials", LLVMConstNull(LLVMArrayType2(word, partial_count(teams->rule))), GPU_GLOBAL);
    LLVMValueRef finished = emit_global(e, "finished", LLVMConstNull(i32), GPU_GLOBAL);

    LLVMValueRef partial = reduce_team(teams, combiner, value, waves, &reduction.first_thread);
    atomic(emit_store(e, to_word(teams, partial), partials, teams->team, 0));
    fence(teams, LLVMAtomicOrderingRelease);
    LLVMValueRef before = LLVMBuildAtomicRMW(e->builder, LLVMAtomicRMWBinOpAdd, finished,
                                             emit_constant(i32, 1), LLVMAtomicOrderingMonotonic, false);
    LLVMValueRef to_come =
        emit_binary(e, LLVMSub, emit_with(e, LLVMSub, teams->count, 1), emit_resize(e, before, 64));
    emit_store(e, to_come, ticket, zero, 0);
    struct branch is_last = if_zero(e, to_come);
    fence(teams, LLVMAtomicOrderingAcquire);
    emit_if_end(e, &is_last);
    emit_if_end(e, &reduction.first_thread);
    barrier(teams);

    reduction.last_team = if_zero(e, emit_defined(e, emit_load(e, LLVMTypeOf(zero), ticket, zero, 0)));
    reduction.total = reduce_team(teams, combiner, gather_partials(teams, combiner, partials), waves,
                                  &reduction.first_thread);
    /* The next launch counts from zero again. */
    atomic(emit_store(e, LLVMConstNull(i32), finished, zero, 0));
    return reduction;
}

void teams_reduce_end(const struct teams *teams, struct reduction *reduction) {
    if (!teams->rule)
        return;
    emit_if_end(teams->emitter, &reduction->first_thread);
    emit_if_end(teams->emitter, &reduction->last_team);
}
