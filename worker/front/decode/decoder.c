#include "worker/front/decode/decoder.h"

#include "worker/target/gpu/gpu.h"

/* A GPU's is as large as the launch says, so that a plan without tables costs no occupancy. */
static LLVMValueRef add_scratch(const struct generated *g, size_t words) {
    const struct emitter *e = &g->emitter;
    LLVMTypeRef type = LLVMArrayType2(emit_int_type(e, 64, 0), g->on_grid ? 0 : words);
    LLVMValueRef scratch =
        g->on_grid ? LLVMAddGlobalInAddressSpace(e->module, type, "tables", GPU_SHARED) : emit_local(e, type);
    LLVMSetAlignment(scratch, sizeof(uint64_t));
    return scratch;
}

struct decoder decoder_begin(const struct generated *g) {
    struct decoder d = {g, &g->emitter, g->details, g->state, NULL, NULL};
    const struct image *image = &d.state->image;
    size_t scratch_words = d.spec->dynamic ? IMAGE_MOST_SCRATCH_WORDS : image->scratch_words;
    d.image = d.spec->dynamic ? generated_parameter(g, PARAMETER_PLAN)->value
                              : decode_constant(d.e, "plan", image->words, image->length * sizeof(uint64_t),
                                                g->on_grid ? GPU_GLOBAL : 0);
    d.scratch = scratch_words ? add_scratch(g, scratch_words) : NULL;
    return d;
}

LLVMValueRef decoder_entry(const struct decoder *d, LLVMValueRef table, LLVMValueRef index) {
    return emit_defined(d->e, emit_load(d->e, emit_int_type(d->e, 64, 0), table, index, 0));
}

LLVMValueRef decoder_word(const struct decoder *d, LLVMValueRef record, unsigned field) {
    if (d->spec->dynamic || !LLVMIsAConstantInt(record))
        return decoder_entry(d, d->image, emit_with(d->e, LLVMAdd, record, field));
    return emit_i64(d->e, d->state->image.words[LLVMConstIntGetZExtValue(record) + field]);
}

LLVMValueRef decoder_header(const struct decoder *d, enum header_field field) {
    return decoder_word(d, emit_i64(d->e, 0), field);
}

LLVMValueRef decoder_is(const struct decoder *d, LLVMValueRef word, uint64_t value) {
    return emit_compare(d->e, LLVMIntEQ, word, emit_constant(LLVMTypeOf(word), value));
}

LLVMValueRef decoder_is_set(const struct decoder *d, LLVMValueRef word) {
    return emit_compare(d->e, LLVMIntNE, word, LLVMConstNull(LLVMTypeOf(word)));
}

LLVMValueRef decoder_least(const struct decoder *d, LLVMValueRef a, LLVMValueRef b) {
    return emit_select(d->e, emit_compare(d->e, LLVMIntULT, a, b), a, b);
}

static LLVMValueRef flat(const struct emitter *e, LLVMValueRef pointer) {
    return LLVMBuildPointerCast(e->builder, pointer, LLVMPointerTypeInContext(e->context, 0), "");
}

LLVMValueRef decoder_table(const struct decoder *d, LLVMValueRef place) {
    const struct emitter *e = d->e;
    LLVMValueRef in_scratch = emit_compare(e, LLVMIntSLT, place, emit_i64(e, 0));
    LLVMValueRef base = !LLVMIsAConstantInt(in_scratch)
                            ? emit_select(e, in_scratch, flat(e, d->scratch), flat(e, d->image))
                        : LLVMIsNull(in_scratch) ? d->image
                                                 : d->scratch;
    place = emit_select(e, in_scratch, LLVMBuildNot(e->builder, place, ""), place);
    return emit_offset(e, base, emit_with(e, LLVMMul, place, sizeof(uint64_t)));
}

struct region region_if(const struct decoder *d, LLVMValueRef condition, LLVMValueRef *values,
                        unsigned count) {
    struct region region = {!LLVMIsNull(condition), !LLVMIsAConstantInt(condition), values, .count = count};
    for (unsigned i = 0; i < count; i++)
        region.before[i] = values[i];
    if (region.emitted)
        region.branch = emit_if(d->e, condition);
    return region;
}

void region_if_end(const struct decoder *d, struct region *region) {
    region->open = false;
    if (!region->emitted)
        return;
    emit_if_end(d->e, &region->branch);
    for (unsigned i = 0; i < region->count; i++)
        if (region->values[i] != region->before[i])
            region->values[i] = emit_merge(d->e, &region->branch, region->values[i], region->before[i]);
}

static bool goes_on(const struct region *region) {
    return LLVMConstIntGetSExtValue(region->index) < LLVMConstIntGetSExtValue(region->end);
}

struct region region_loop(const struct decoder *d, const LLVMValueRef bounds[3], bool unrolled,
                          LLVMValueRef *values, unsigned count) {
    struct region region = {true,
                            !unrolled,
                            values,
                            .count = count,
                            .loop.step = bounds[2],
                            .index = bounds[0],
                            .end = bounds[1]};
    if (unrolled) {
        region.open = goes_on(&region);
        return region;
    }
    region.loop = emit_loop(d->e, bounds[0], bounds[1], bounds[2]);
    region.index = region.loop.index;
    for (unsigned i = 0; i < count; i++)
        values[i] = region.before[i] = emit_carry(d->e, &region.loop, values[i]);
    return region;
}

void region_loop_next(const struct decoder *d, struct region *region) {
    if (!region->emitted) {
        region->index = emit_binary(d->e, LLVMAdd, region->index, region->loop.step);
        region->open = goes_on(region);
        return;
    }
    region->open = false;
    for (unsigned i = 0; i < region->count; i++) {
        emit_carry_on(d->e, region->before[i], region->values[i]);
        region->values[i] = region->before[i];
    }
    emit_keep_rolled(d->e, emit_loop_end(d->e, &region->loop));
}
