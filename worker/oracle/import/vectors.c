/* Operations that move lanes and fields about, or combine a vector's lanes. */
#include "worker/oracle/import/importer.h"

static struct value result_for(struct importer *im, LLVMValueRef instruction) {
    return value_new(im, LLVMTypeOf(instruction));
}

struct value import_bitcast(struct importer *im, LLVMValueRef instruction,
                            G_GNUC_UNUSED const struct rule *rule) {
    struct value from = operand_value(im, instruction, 0), to = result_for(im, instruction);
    if (from.count == to.count) {
        bool same_kind = from.leaves[0].type.kind == to.leaves[0].type.kind;
        for (uint32_t i = 0; i < to.count; i++)
            memcpy(to.at[i].parts, from.at[i].parts, (same_kind ? PART_COUNT : PART_ORIGIN) * sizeof(term));
        return to;
    }
    term *bits = ARENA_NEW(im->arena, term, from.count), *unknown = ARENA_NEW(im->arena, term, from.count);
    for (uint32_t i = 0; i < from.count; i++) {
        bits[i] = from.at[i].bits;
        unknown[i] = from.at[i].unknown;
    }
    uint64_t each = bits[0].width, width = to.leaves[0].type.bits;
    for (uint32_t i = 0; i < to.count; i++) {
        to.at[i].bits = bit_slice(im, bits, from.count, i * width, width);
        to.at[i].unknown = bit_slice(im, unknown, from.count, i * width, width);
        for (uint64_t source = i * width / each; source * each < (i + 1) * width; source++)
            to.at[i].poison = t_or(&im->b, to.at[i].poison, from.at[source].poison);
    }
    return to;
}

static term names_lane(struct importer *im, term index, uint32_t lane) {
    return lane > low_bits(index.width) ? t_zero(1) : t_with(&im->b, P_EQ, index, lane);
}

/* An index that is poison or past the end makes the result poison; one that is open could. */
static term is_bad_index(struct importer *im, struct scalar index, uint32_t count) {
    struct builder *b = &im->b;
    term past = count > low_bits(index.bits.width) ? t_zero(1) : t_with(b, P_UGT, index.bits, count - 1);
    return t_or(b, past, t_or(b, index.poison, any_unknown(im, &index, 1)));
}

struct value import_extract_element(struct importer *im, LLVMValueRef instruction,
                                    G_GNUC_UNUSED const struct rule *rule) {
    struct value vector = operand_value(im, instruction, 0), result = result_for(im, instruction);
    struct scalar index = operand_scalar(im, instruction, 1);
    uint64_t fixed = 0;
    if (t_is_constant(&im->b, index.bits, &fixed))
        result.at[0] = vector.at[MIN(fixed, vector.count - 1)];
    else
        for (uint32_t lane = 0; lane < vector.count; lane++)
            result.at[0] = scalar_select(im, names_lane(im, index.bits, lane), vector.at[lane], result.at[0]);
    result.at[0].poison = t_or(&im->b, result.at[0].poison, is_bad_index(im, index, vector.count));
    return result;
}

/* A chain of insertions changes one array, or building a long vector would cost the square of its lanes. */
static struct scalar *lanes_to_change(struct importer *im, LLVMValueRef instruction, struct value whole) {
    LLVMValueRef before = LLVMGetOperand(instruction, 0);
    bool is_own = (LLVMIsAInsertElementInst(before) || LLVMIsAInsertValueInst(before)) &&
                  !LLVMGetNextUse(LLVMGetFirstUse(before));
    return is_own ? whole.at : arena_copy(im->arena, whole.at, whole.count * sizeof *whole.at);
}

struct value import_insert_element(struct importer *im, LLVMValueRef instruction,
                                   G_GNUC_UNUSED const struct rule *rule) {
    struct value vector = operand_value(im, instruction, 0), result = vector;
    struct scalar element = operand_scalar(im, instruction, 1), index = operand_scalar(im, instruction, 2);
    term bad = is_bad_index(im, index, vector.count);
    uint64_t fixed = 0;
    result.at = lanes_to_change(im, instruction, vector);
    if (t_is_zero(bad) && t_is_constant(&im->b, index.bits, &fixed)) {
        result.at[fixed] = element;
        return result;
    }
    for (uint32_t lane = 0; lane < vector.count; lane++) {
        result.at[lane] = scalar_select(im, names_lane(im, index.bits, lane), element, vector.at[lane]);
        result.at[lane].poison = t_or(&im->b, result.at[lane].poison, bad);
    }
    return result;
}

struct value import_shuffle(struct importer *im, LLVMValueRef instruction,
                            G_GNUC_UNUSED const struct rule *rule) {
    if (!LLVMIsAInstruction(instruction))
        refuse_value(im, "this constant", instruction);
    struct value sources[2] = {operand_value(im, instruction, 0), operand_value(im, instruction, 1)};
    struct value result = result_for(im, instruction);
    for (uint32_t lane = 0; lane < result.count; lane++) {
        int from = LLVMGetMaskValue(instruction, lane);
        result.at[lane] = from < 0 ? scalar_poison(im, result.leaves[lane].type.bits)
                                   : sources[from / sources[0].count].at[from % sources[0].count];
    }
    return result;
}

static uint32_t first_leaf_of_field(struct importer *im, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    uint32_t first = 0;
    for (unsigned level = 0; level < LLVMGetNumIndices(instruction); level++) {
        unsigned index = LLVMGetIndices(instruction)[level];
        if (LLVMGetTypeKind(type) == LLVMArrayTypeKind) {
            type = LLVMGetElementType(type);
            first += index * shape_of(im, type)->count;
            continue;
        }
        for (unsigned field = 0; field < index; field++)
            first += shape_of(im, LLVMStructGetTypeAtIndex(type, field))->count;
        type = LLVMStructGetTypeAtIndex(type, index);
    }
    return first;
}

struct value import_extract_value(struct importer *im, LLVMValueRef instruction,
                                  G_GNUC_UNUSED const struct rule *rule) {
    const struct shape *shape = shape_of(im, LLVMTypeOf(instruction));
    return (struct value){operand_value(im, instruction, 0).at + first_leaf_of_field(im, instruction),
                          shape->leaves, shape->count};
}

struct value import_insert_value(struct importer *im, LLVMValueRef instruction,
                                 G_GNUC_UNUSED const struct rule *rule) {
    struct value result = operand_value(im, instruction, 0), field = operand_value(im, instruction, 1);
    result.at = lanes_to_change(im, instruction, result);
    memcpy(result.at + first_leaf_of_field(im, instruction), field.at, field.count * sizeof *field.at);
    return result;
}

/* In lane order, after the start value if there is one. Flags that allow another order give a bound. */
struct value import_reduce(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    bool has_start = LLVMGetNumArgOperands(instruction) == 2;
    struct value vector = operand_value(im, instruction, has_start), result = result_for(im, instruction);
    struct site site = site_of(instruction, rule);
    site.types[0] = site.types[1] = site.result = result.leaves[0].type;
    result.at[0] = operand_scalar(im, instruction, 0);
    for (uint32_t lane = !has_start; lane < vector.count; lane++)
        result.at[0] = apply_lane(im, rule, &site, (struct scalar[]){result.at[0], vector.at[lane]});
    return result;
}

/* Which of the operands' lanes, laid end to end, becomes lane i of the result. */
static uint64_t source_lane(int variant, uint64_t i, uint64_t first_count, uint64_t total, int64_t index) {
    switch (variant) {
    case LANES_REVERSE:
        return total - 1 - i;
    case LANES_EXTRACT:
        return index + i;
    case LANES_INSERT:
        return i - index < total - first_count ? first_count + i - index : i;
    case LANES_INTERLEAVE:
        return i % 2 * first_count + i / 2;
    case LANES_DEINTERLEAVE:
        return i % (total / 2) * 2 + i / (total / 2);
    case LANES_SPLICE_RIGHT:
        return first_count - index + i;
    default:
        return (index < 0 ? first_count : 0) + index + i;
    }
}

struct value import_rearrange(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    struct value result = result_for(im, instruction), sources[2] = {0};
    for (int i = 0; i < rule->arity; i++)
        sources[i] = operand_value(im, instruction, i);
    int64_t index = (int)LLVMGetNumArgOperands(instruction) > rule->arity
                        ? LLVMConstIntGetSExtValue(LLVMGetOperand(instruction, rule->arity))
                        : 0;
    uint32_t total = sources[0].count + sources[1].count;
    for (uint32_t i = 0; i < result.count; i++) {
        uint64_t from = total ? source_lane(rule->variant, i, sources[0].count, total, index) : 0;
        if (rule->variant == LANES_STEP)
            result.at[i].bits = t_number(&im->b, i, result.leaves[i].type.bits);
        else if (from >= total)
            refuse_value(im, "a lane past the end", instruction);
        else
            result.at[i] =
                from < sources[0].count ? sources[0].at[from] : sources[1].at[from - sources[0].count];
    }
    return result;
}

/* llvm.get.active.lane.mask: base + i < n, without wrapping. */
struct value import_lane_mask(struct importer *im, LLVMValueRef instruction,
                              G_GNUC_UNUSED const struct rule *rule) {
    struct builder *b = &im->b;
    struct scalar x[2] = {operand_scalar(im, instruction, 0), operand_scalar(im, instruction, 1)};
    struct value result = result_for(im, instruction);
    term left = t_select(b, t_binary(b, P_ULT, x[0].bits, x[1].bits),
                         t_binary(b, P_SUB, x[1].bits, x[0].bits), t_zero(x[0].bits.width));
    for (uint32_t lane = 0; lane < result.count; lane++) {
        result.at[lane].bits = t_with(b, P_UGT, left, MIN(lane, low_bits(left.width)));
        result.at[lane].poison = t_or(b, x[0].poison, x[1].poison);
        result.at[lane].unknown = any_unknown(im, x, 2);
    }
    return result;
}

/* llvm.experimental.cttz.elts. Lanes after the first that is set do not matter, even as poison. */
struct value import_first_lane(struct importer *im, LLVMValueRef instruction,
                               G_GNUC_UNUSED const struct rule *rule) {
    struct value vector = operand_value(im, instruction, 0), result = result_for(im, instruction);
    struct site site = {.result = result.leaves[0].type};
    result.at[0].bits = t_number(&im->b, vector.count, site.result.bits);
    result.at[0].poison = operand_scalar(im, instruction, 1).bits;
    for (uint32_t lane = vector.count; lane-- > 0;) {
        struct scalar set = integer_compare(im, LLVMIntNE, undef_member(im, vector.at[lane], false),
                                            scalar_of(t_zero(vector.at[lane].bits.width)));
        set.poison = vector.at[lane].poison;
        result.at[0] = lane_select(
            im, &site,
            (struct scalar[]){set, scalar_of(t_number(&im->b, lane, site.result.bits)), result.at[0]});
    }
    return result;
}
