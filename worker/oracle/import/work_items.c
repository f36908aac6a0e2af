/* Where a work-item is in its launch, and how it meets the others: barriers, fences and atomics. */
#include "worker/oracle/access.h"
#include "worker/oracle/across.h"
#include "worker/oracle/import/gpu.h"
#include "worker/oracle/ordering.h"

enum { PACKET_BYTES = 64, HIDDEN_BYTES = 256, BLOCK_ALIGN = 64 };

/* LLVM 19 has no getter. Any scope that is not listed holds the whole device. */
static enum scope scope_of(LLVMValueRef instruction) {
    static const struct {
        const char *text;
        enum scope scope;
    } scopes[] = {{"syncscope(\"singlethread", SCOPE_ITEM},
                  {"syncscope(\"wavefront", SCOPE_WAVE},
                  {"syncscope(\"workgroup", SCOPE_GROUP},
                  {"syncscope(\"block", SCOPE_GROUP}};
    char *text = LLVMPrintValueToString(instruction);
    enum scope scope = SCOPE_DEVICE;
    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++)
        scope = strstr(text, scopes[i].text) ? scopes[i].scope : scope;
    LLVMDisposeMessage(text);
    return scope;
}

static unsigned fences_for(LLVMAtomicOrdering ordering) {
    return ordering == LLVMAtomicOrderingAcquire          ? FENCE_ACQUIRES
           : ordering == LLVMAtomicOrderingRelease        ? FENCE_RELEASES
           : ordering >= LLVMAtomicOrderingAcquireRelease ? FENCE_ACQUIRES | FENCE_RELEASES
                                                          : 0;
}

static bool is_atomic(LLVMValueRef access) {
    return LLVMIsAAtomicCmpXchgInst(access) || LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic;
}

static void add_fence(struct importer *im, enum scope scope, unsigned fences) {
    if (scope && fences)
        t_operation(&im->b, (struct node){&op_fence, .constant = scope | fences});
}

struct value import_fence(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    if (im->program->is_kernel)
        add_fence(im, scope_of(instruction), fences_for(LLVMGetOrdering(instruction)));
    return import_nothing(im, instruction, rule);
}

uint32_t access_traits(struct importer *im, LLVMValueRef access) {
    bool is_access = LLVMIsALoadInst(access) || LLVMIsAStoreInst(access) || LLVMIsAAtomicRMWInst(access) ||
                     LLVMIsAAtomicCmpXchgInst(access);
    if (!im->program->is_kernel || !is_access)
        return 0;
    if (!is_atomic(access))
        return LLVMIsALoadInst(access) && LLVMGetVolatile(access) ? TRAIT_VOLATILE : 0;
    im->program->facts.makes_choices = true;
    im->program->facts.may_wait |= LLVMGetFirstUse(access) != NULL;
    return scope_of(access) | (LLVMIsAStoreInst(access) ? 0 : TRAIT_READS) |
           (LLVMGetFirstUse(access) ? TRAIT_POLLS : 0);
}

struct value import_access(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    whole_rule *import = LLVMIsALoadInst(instruction)        ? import_load
                         : LLVMIsAStoreInst(instruction)     ? import_store
                         : LLVMIsAAtomicRMWInst(instruction) ? import_atomic_update
                                                             : import_compare_exchange;
    if (!im->program->is_kernel || !is_atomic(instruction))
        return import(im, instruction, rule);
    enum scope scope = scope_of(instruction);
    unsigned fences = import == import_compare_exchange
                          ? fences_for(LLVMGetCmpXchgSuccessOrdering(instruction)) |
                                fences_for(LLVMGetCmpXchgFailureOrdering(instruction))
                          : fences_for(LLVMGetOrdering(instruction));
    add_fence(im, scope, import == import_load ? 0 : fences & FENCE_RELEASES);
    struct value result = import == import_load
                              ? import(im, instruction, rule)
                              : call_in_turn(im, instruction, import == import_store, import);
    add_fence(im, scope, import == import_store ? 0 : fences & FENCE_ACQUIRES);
    return result;
}

static struct value import_named_fence(struct importer *im, LLVMValueRef instruction,
                                       const struct rule *rule) {
    add_fence(im, rule->variant % SCOPE_COUNT, rule->variant & ~(SCOPE_COUNT - 1));
    return import_nothing(im, instruction, rule);
}

/* NVIDIA's barriers have a fence built in; AMD's need one before them. */
static struct value import_barrier(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    add_fence(im, SCOPE_GROUP, rule->variant);
    t_operation(&im->b, (struct node){.op = &op_barrier});
    return import_nothing(im, instruction, rule);
}

static struct value import_wave_barrier(struct importer *im, LLVMValueRef instruction,
                                        const struct rule *rule) {
    t_operation(&im->b, (struct node){.op = &op_wave_barrier});
    return import_nothing(im, instruction, rule);
}

static struct scalar lane_index(struct importer *im, const struct site *site,
                                G_GNUC_UNUSED const struct scalar *x) {
    return scalar_of(
        t_operation(&im->b, (struct node){&op_index, site->result.bits, .constant = site->variant}));
}

/* The intrinsic's declaration stands for the block of memory that it points to. */
static struct scalar lane_launch_block(struct importer *im, const struct site *site,
                                       G_GNUC_UNUSED const struct scalar *x) {
    uint32_t serial = static_serial(im, LLVMGetCalledValue(site->instruction));
    struct static_object *object =
        im->program->statics->pdata[serial - 1 - im->subject->signature->buffer_count];
    bool is_packet = site->variant == STATIC_PACKET;
    *object =
        (struct static_object){is_packet ? "the dispatch packet" : "the hidden arguments",
                               is_packet ? PACKET_BYTES : HIDDEN_BYTES, BLOCK_ALIGN, .kind = site->variant};
    if (im->is_reference) {
        guess_see(im, GUESS_UNKNOWN_IN_MEMORY);
        object->planes[PLANE_UNKNOWN] =
            memset(ARENA_NEW(im->arena, uint8_t, object->size), 0xff, object->size);
    }
    return pointer_to_static(im, serial, site->result.bits);
}

#define AXES(name, index)                                                                         \
    {name ".x", lane_index, .variant = (index)}, {name ".y", lane_index, .variant = (index) + 1}, \
        {name ".z", lane_index, .variant = (index) + 2}
#define FULL_FENCE(scope) .whole = import_named_fence, .variant = (scope) | FENCE_ACQUIRES | FENCE_RELEASES
#define FENCED_BARRIER .whole = import_barrier, .variant = FENCE_ACQUIRES | FENCE_RELEASES

const struct rule work_item_rules[] = {
    AXES("amdgcn.workitem.id", INDEX_ITEM),
    AXES("amdgcn.workgroup.id", INDEX_GROUP),
    {"amdgcn.dispatch.ptr", lane_launch_block, .variant = STATIC_PACKET},
    {"amdgcn.implicitarg.ptr", lane_launch_block, .variant = STATIC_HIDDEN_ARGUMENTS},
    {"amdgcn.s.barrier", .whole = import_barrier},
    {"amdgcn.wave.barrier", .whole = import_wave_barrier},
    {"amdgcn.s.waitcnt", .whole = import_named_fence, .variant = SCOPE_GROUP | FENCE_RELEASES},
    AXES("nvvm.read.ptx.sreg.tid", INDEX_ITEM),
    AXES("nvvm.read.ptx.sreg.ctaid", INDEX_GROUP),
    AXES("nvvm.read.ptx.sreg.ntid", INDEX_BLOCK),
    AXES("nvvm.read.ptx.sreg.nctaid", INDEX_GRID),
    {"nvvm.barrier0", FENCED_BARRIER},
    {"nvvm.bar.sync", FENCED_BARRIER},
    {"nvvm.barrier.cta.sync.aligned.all", FENCED_BARRIER},
    {"nvvm.bar.warp.sync", .whole = import_wave_barrier},
    {"nvvm.membar.cta", FULL_FENCE(SCOPE_GROUP)},
    {"nvvm.membar.gl", FULL_FENCE(SCOPE_DEVICE)},
    {"nvvm.membar.sys", FULL_FENCE(SCOPE_DEVICE)},
    {"nvvm.nanosleep", .whole = import_nothing},
    {0},
};
