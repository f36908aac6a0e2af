#include "worker/lower/fields.h"

#include <glib.h>
#include <string.h>

/* C leaves the order of arguments open. That changes only the order of the IR's lines. */
#define AND(a, b) emit_binary(f.e, LLVMAnd, a, b)
#define OR(a, b) emit_binary(f.e, LLVMOr, a, b)
#define XOR(a, b) emit_binary(f.e, LLVMXor, a, b)
#define NOT(a) emit_with(f.e, LLVMXor, a, UINT64_MAX)

/* `field` in every `width` bits of a word. */
static uint64_t repeated(unsigned width, uint64_t field) {
    uint64_t ones = (UINT64_C(1) << width) - 1;
    return UINT64_MAX / ones * (field & ones);
}

static uint64_t below(unsigned bit) {
    return (UINT64_C(1) << bit) - 1;
}

static LLVMValueRef with(struct fields f, LLVMOpcode opcode, LLVMValueRef a, uint64_t field) {
    return emit_with(f.e, opcode, a, repeated(f.width, field));
}

static uint64_t top_bit(struct fields f) {
    return UINT64_C(1) << (f.width - 1);
}

static LLVMValueRef tops(struct fields f, LLVMValueRef a) {
    return with(f, LLVMAnd, a, top_bit(f));
}

static LLVMValueRef rests(struct fields f, LLVMValueRef a) {
    return with(f, LLVMAnd, a, top_bit(f) - 1);
}

/* All ones in each field that has this bit set. */
static LLVMValueRef mask_of_bit(struct fields f, LLVMValueRef a, unsigned bit) {
    if (f.width == 1)
        return a;
    LLVMValueRef set = with(f, LLVMAnd, a, UINT64_C(1) << bit);
    LLVMValueRef above = emit_with(f.e, LLVMShl, set, f.width - bit);
    return emit_binary(f.e, LLVMSub, above, bit ? emit_with(f.e, LLVMLShr, set, bit) : set);
}

static LLVMValueRef mask_of_top(struct fields f, LLVMValueRef a) {
    return mask_of_bit(f, a, f.width - 1);
}

LLVMValueRef fields_select(const struct emitter *e, LLVMValueRef mask, LLVMValueRef a, LLVMValueRef b) {
    struct fields f = {.e = e};
    return XOR(b, AND(mask, XOR(a, b)));
}

static LLVMValueRef bitwise_and(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return AND(a, b);
}

static LLVMValueRef bitwise_or(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return OR(a, b);
}

static LLVMValueRef bitwise_xor(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return XOR(a, b);
}

/* Without their top bits, fields cannot carry into each other. */
static LLVMValueRef add(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    if (f.width == 2)
        return XOR(XOR(a, b), emit_with(f.e, LLVMShl, rests(f, AND(a, b)), 1));
    return XOR(emit_binary(f.e, LLVMAdd, rests(f, a), rests(f, b)), tops(f, XOR(a, b)));
}

/* Each top bit is left set unless the bits below it had to borrow. */
static LLVMValueRef subtract_rests(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return emit_binary(f.e, LLVMSub, with(f, LLVMOr, a, top_bit(f)), rests(f, b));
}

static LLVMValueRef subtract(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    if (f.width == 2)
        return XOR(XOR(a, b), emit_with(f.e, LLVMShl, rests(f, AND(NOT(a), b)), 1));
    return XOR(subtract_rests(f, a, b), tops(f, NOT(XOR(a, b))));
}

static LLVMValueRef shift_by(struct fields f, LLVMOpcode direction, LLVMValueRef a, unsigned distance) {
    uint64_t kept = direction == LLVMShl ? ~below(distance) : below(f.width - distance);
    return with(f, LLVMAnd, emit_with(f.e, direction, a, distance), kept);
}

static LLVMValueRef multiply(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    if (f.width == 1)
        return AND(a, b);
    LLVMValueRef product = AND(a, mask_of_bit(f, b, 0));
    for (unsigned bit = 1; bit + 1 < f.width; bit++)
        product = add(f, product, AND(shift_by(f, LLVMShl, a, bit), mask_of_bit(f, b, bit)));
    /* The last partial product has only a top bit, which carries nowhere. */
    return XOR(product, tops(f, AND(emit_with(f.e, LLVMShl, a, f.width - 1), b)));
}

/* An amount of the width or more makes its lane poison, so the amount's higher bits do not matter. */
static LLVMValueRef shift(struct fields f, LLVMOpcode direction, LLVMValueRef a, LLVMValueRef amounts) {
    for (unsigned bit = 0; 1U << bit < f.width; bit++)
        a = fields_select(f.e, mask_of_bit(f, amounts, bit), shift_by(f, direction, a, 1U << bit), a);
    return a;
}

static LLVMValueRef shift_left(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return shift(f, LLVMShl, a, b);
}

static LLVMValueRef shift_right(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return shift(f, LLVMLShr, a, b);
}

static LLVMValueRef shift_right_signed(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    /* Shifted by one, a two-bit field has its sign in both bits. */
    if (f.width == 2)
        return fields_select(f.e, rests(f, b), emit_with(f.e, LLVMLShr, a, 1), a);
    LLVMValueRef sign = mask_of_top(f, a);
    return XOR(shift_right(f, XOR(a, sign), b), sign);
}

/* Where the top bits differ they decide, and elsewhere the borrow from below does. */
static LLVMValueRef less(struct fields f, LLVMValueRef a, LLVMValueRef b, bool is_signed) {
    return mask_of_top(f, fields_select(f.e, XOR(a, b), is_signed ? a : b, NOT(subtract_rests(f, a, b))));
}

static LLVMValueRef unequal(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef differences = XOR(a, b);
    return mask_of_top(f, OR(with(f, LLVMAdd, rests(f, differences), top_bit(f) - 1), differences));
}

LLVMValueRef fields_compare(struct fields f, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b) {
    static const struct {
        bool swapped, negated;
    } ways[] = {[LLVMIntEQ] = {false, true}, [LLVMIntUGT] = {true, false}, [LLVMIntUGE] = {false, true},
                [LLVMIntULE] = {true, true}, [LLVMIntSGT] = {true, false}, [LLVMIntSGE] = {false, true},
                [LLVMIntSLE] = {true, true}};
    bool swapped = ways[predicate].swapped;
    LLVMValueRef mask = predicate <= LLVMIntNE
                            ? unequal(f, a, b)
                            : less(f, swapped ? b : a, swapped ? a : b, predicate >= LLVMIntSGT);
    return ways[predicate].negated ? NOT(mask) : mask;
}

static LLVMValueRef unsigned_minimum(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return fields_select(f.e, less(f, a, b, false), a, b);
}

static LLVMValueRef unsigned_maximum(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return fields_select(f.e, less(f, a, b, false), b, a);
}

static LLVMValueRef signed_minimum(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return fields_select(f.e, less(f, a, b, true), a, b);
}

static LLVMValueRef signed_maximum(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return fields_select(f.e, less(f, a, b, true), b, a);
}

/* The complement of a negative field has no top bit, so adding one to it stays in the field. */
static LLVMValueRef absolute(struct fields f, LLVMValueRef a, G_GNUC_UNUSED LLVMValueRef b) {
    LLVMValueRef sign = mask_of_top(f, a);
    return emit_binary(f.e, LLVMAdd, XOR(a, sign), with(f, LLVMAnd, sign, 1));
}

static LLVMValueRef add_unsigned_saturating(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef sum = add(f, a, b);
    return OR(sum, mask_of_top(f, fields_select(f.e, XOR(a, b), NOT(sum), a)));
}

static LLVMValueRef subtract_unsigned_saturating(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return AND(subtract(f, a, b), NOT(less(f, a, b, false)));
}

/* A result overflows if its sign is not that of `a` although the top bit of `may` is set. */
static LLVMValueRef saturate(struct fields f, LLVMValueRef a, LLVMValueRef result, LLVMValueRef may) {
    LLVMValueRef end = with(f, LLVMXor, mask_of_top(f, a), top_bit(f) - 1);
    return fields_select(f.e, mask_of_top(f, AND(may, XOR(a, result))), end, result);
}

static LLVMValueRef add_signed_saturating(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return saturate(f, a, add(f, a, b), NOT(XOR(a, b)));
}

static LLVMValueRef subtract_signed_saturating(struct fields f, LLVMValueRef a, LLVMValueRef b) {
    return saturate(f, a, subtract(f, a, b), XOR(a, b));
}

static LLVMValueRef count_ones(struct fields f, LLVMValueRef a, G_GNUC_UNUSED LLVMValueRef b) {
    for (unsigned half = 1; half < f.width; half *= 2) {
        struct fields pairs = {f.e, 2 * half};
        a = emit_binary(f.e, LLVMAdd, with(pairs, LLVMAnd, a, below(half)),
                        shift_by(pairs, LLVMLShr, a, half));
    }
    return a;
}

static const struct {
    const char *name;
    field_operation *operation;
} operations[] = {
    {"and", bitwise_and},
    {"or", bitwise_or},
    {"xor", bitwise_xor},
    {"add", add},
    {"sub", subtract},
    {"mul", multiply},
    {"shl", shift_left},
    {"lshr", shift_right},
    {"ashr", shift_right_signed},
    {"umin", unsigned_minimum},
    {"umax", unsigned_maximum},
    {"smin", signed_minimum},
    {"smax", signed_maximum},
    {"abs", absolute},
    {"uadd.sat", add_unsigned_saturating},
    {"usub.sat", subtract_unsigned_saturating},
    {"sadd.sat", add_signed_saturating},
    {"ssub.sat", subtract_signed_saturating},
    {"ctpop", count_ones},
};

field_operation *fields_operation(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (strcmp(operations[i].name, name) == 0)
            return operations[i].operation;
    return NULL;
}

LLVMValueRef fields_extend(struct fields f, LLVMValueRef a, unsigned bits, bool is_signed) {
    if (bits >= f.width)
        return a;
    if (!is_signed)
        return with(f, LLVMAnd, a, below(bits));
    LLVMValueRef sign = mask_of_bit(f, a, bits - 1);
    return bits == 1 ? sign : OR(with(f, LLVMAnd, a, below(bits)), with(f, LLVMAnd, sign, ~below(bits)));
}

LLVMValueRef carrier_from(const struct emitter *e, LLVMValueRef vector) {
    unsigned bits = LLVMGetIntTypeWidth(emit_element_of(LLVMTypeOf(vector)));
    unsigned words = carrier_words(emit_lanes_of(LLVMTypeOf(vector)), bits);
    return LLVMBuildBitCast(e->builder, emit_slice(e, vector, 0, words * CARRIER_BITS / bits, NULL),
                            emit_int_type(e, CARRIER_BITS, words), "");
}

LLVMValueRef carrier_as(const struct emitter *e, LLVMValueRef carrier, unsigned bits, unsigned lanes) {
    LLVMTypeRef type = emit_int_type(e, bits, emit_lanes_of(LLVMTypeOf(carrier)) * CARRIER_BITS / bits);
    return emit_slice(e, LLVMBuildBitCast(e->builder, carrier, type, ""), 0, lanes, NULL);
}

/* Each byte becomes 16 bits, in which its halves move apart, then its quarters, and so on. */
static LLVMValueRef double_width(struct fields f, LLVMValueRef a, unsigned lanes) {
    a = carrier_from(f.e, emit_resize(f.e, carrier_as(f.e, a, 8, (lanes * f.width + 7) / 8), 16));
    for (unsigned part = 4; part >= f.width; part /= 2)
        a = with((struct fields){f.e, 2 * part}, LLVMAnd, OR(a, emit_with(f.e, LLVMShl, a, part)),
                 below(part));
    return a;
}

static LLVMValueRef halve_width(struct fields f, LLVMValueRef a, unsigned lanes) {
    for (unsigned part = f.width / 2; part <= 4; part *= 2) {
        a = with((struct fields){f.e, 2 * part}, LLVMAnd, a, below(part));
        a = OR(a, emit_with(f.e, LLVMLShr, a, part));
    }
    return carrier_from(f.e, emit_resize(f.e, carrier_as(f.e, a, 16, (lanes * f.width + 15) / 16), 8));
}

LLVMValueRef fields_resize(struct fields f, LLVMValueRef a, unsigned lanes, unsigned width) {
    for (; f.width < width; f.width *= 2)
        a = double_width(f, a, lanes);
    for (; f.width > width; f.width /= 2)
        a = halve_width(f, a, lanes);
    return a;
}

LLVMValueRef fields_pad(struct fields f, LLVMValueRef a, unsigned lanes, uint64_t filler) {
    LLVMTypeRef word = emit_int_type(f.e, CARRIER_BITS, 0);
    unsigned bits = lanes * f.width, words = carrier_words(lanes, f.width);
    if (bits == words * CARRIER_BITS)
        return a;
    g_autofree LLVMValueRef *kept = g_new(LLVMValueRef, words);
    for (unsigned i = 0; i < words; i++)
        kept[i] = emit_constant(word, below(MIN(bits - i * CARRIER_BITS, CARRIER_BITS)));
    LLVMValueRef mask = LLVMConstVector(kept, words);
    a = AND(a, mask);
    return filler ? OR(a, with(f, LLVMAnd, NOT(mask), filler)) : a;
}

/* Each byte's fields are combined into its first, and machines have instructions for the bytes. */
LLVMValueRef fields_reduce(struct fields f, const char *name, LLVMValueRef a, unsigned lanes) {
    const struct {
        const char *name;
        uint64_t value;
    } identities[] = {{"mul", 1},
                      {"and", UINT64_MAX},
                      {"umin", UINT64_MAX},
                      {"smin", top_bit(f) - 1},
                      {"smax", top_bit(f)}};
    uint64_t identity = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(identities); i++)
        identity = strcmp(identities[i].name, name) == 0 ? identities[i].value : identity;
    a = fields_pad(f, a, lanes, identity);
    for (unsigned distance = 4; distance >= f.width; distance /= 2)
        a = fields_operation(name)(f, a, emit_with(f.e, LLVMLShr, a, distance));
    /* At the top of its byte, a field compares as it should, with or without a sign. */
    unsigned raised = strstr(name, "min") || strstr(name, "max") ? 8 - f.width : 0;
    LLVMValueRef bytes = carrier_as(f.e, emit_with(f.e, LLVMShl, a, raised), 8, (lanes * f.width + 7) / 8);
    g_autofree char *reduction = g_strconcat("vector.reduce.", name, NULL);
    return emit_resize(f.e, emit_with(f.e, LLVMLShr, EMIT_CALL(f.e, reduction, bytes), raised), f.width);
}
