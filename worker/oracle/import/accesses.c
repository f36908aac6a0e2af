/* Loads, stores and their kin: one check for the whole access, then pieces of at most 8 bytes. */
#include "worker/oracle/access.h"
#include "worker/oracle/import/importer.h"

/* A pointer, and the lanes of the column that leave it alone. */
struct place {
    struct scalar pointer;
    term excused;
};

#define PLACE(place) address_of(im, (place).pointer), (place).pointer.origin, (place).excused

/* Bounds come before poison: a pointer that left its object through `inbounds` is both. */
static void check_access(struct importer *im, struct place place, term bytes, uint64_t align,
                         enum intent intent) {
    struct builder *b = &im->b;
    im->program->facts.accesses_memory = true;
    term open = t_and_not(b, t_any(b, place.pointer.unknown), place.excused);
    undef_forbid(im, open, "uses an address that depends on undef",
                 "uses an address that it leaves unspecified");
    t_operation(
        b, (struct node){&op_check_access, INPUTS(PLACE(place), bytes, place.pointer.poison),
                         .constant = access_demand(intent, access_traits(im, b->source), MAX(align, 1))});
}

void check_promised_bytes(struct importer *im, struct scalar pointer, term excused, term bytes) {
    check_access(im, (struct place){pointer, excused}, bytes, 1, INTENT_PROMISE);
}

static uint64_t stored_bytes(const struct importer *im, LLVMTypeRef type) {
    return LLVMStoreSizeOfType(im->subject->data, type);
}

/* Nothing can write to an `in` buffer, so its bytes stay plain whatever the rest of memory holds. */
static bool points_to_input(const struct importer *im, struct scalar pointer) {
    const struct signature *signature = im->subject->signature;
    uint64_t origin = 0;
    if (!t_is_constant(&im->b, pointer.origin, &origin))
        return false;
    uint64_t index = (origin & ORIGIN_SERIAL) - 1;
    return index < (uint64_t)signature->buffer_count && signature->buffers[index].access == ACCESS_IN &&
           !im->program->buffer_starts_unknown[index] && !im->program->buffer_is_local[index];
}

/* In a piece, `poison` has a bit for each bit. */
static struct scalar read_piece(struct importer *im, struct place place, uint64_t offset,
                                struct scalar_type type) {
    bool plain = points_to_input(im, place.pointer);
    bool slack = !plain && scalar_is_float(type) && guess_is_seen(im, GUESS_SLACK);
    bool poison = !plain && guess_is_seen(im, GUESS_POISON_IN_MEMORY),
         unknown = !plain && guess_is_seen(im, GUESS_UNKNOWN_IN_MEMORY);
    uint32_t words = slack     ? PLANE_COUNT + SLACK_WORDS
                     : poison  ? PLANE_POISON + 1
                     : unknown ? PLANE_UNKNOWN + 1
                               : 1;
    term read = t_operation(&im->b, (struct node){&op_read, words * 64, INPUTS(PLACE(place)),
                                                  .constant = access_piece(offset, type.bits / 8),
                                                  .detail = slack ? float_format_of(type) : NULL});
    struct scalar piece = scalar_of(t_part(read, PLANE_DATA, type.bits));
    piece.unknown = unknown ? t_part(read, PLANE_UNKNOWN, type.bits) : t_zero(type.bits);
    piece.poison = poison ? t_part(read, PLANE_POISON, type.bits) : t_zero(type.bits);
    for (int word = 0; slack && word < SLACK_WORDS; word++)
        piece.slack[word] = t_part(read, PLANE_COUNT + word, 64);
    return piece;
}

static void note_stored(struct importer *im, struct scalar piece) {
    if (!t_is_zero(piece.poison))
        guess_see(im, GUESS_POISON_IN_MEMORY);
    if (!t_is_zero(piece.unknown))
        guess_see(im, GUESS_UNKNOWN_IN_MEMORY);
}

static void write_piece(struct importer *im, struct place place, uint64_t offset, struct scalar piece) {
    note_stored(im, piece);
    t_operation(&im->b, (struct node){&op_write,
                                      INPUTS(PLACE(place), piece.bits, piece.unknown, piece.poison,
                                             piece.slack[0], piece.slack[1], piece.slack[2]),
                                      .constant = access_piece(offset, piece.bits.width / 8)});
}

static bool is_one_piece(struct scalar_type type) {
    return type.bits % 8 == 0 && type.bits <= 64;
}

/* Cuts the bits of `from`, laid end to end, into those of `to`, whose widths are set. */
static void recut(struct importer *im, const struct scalar *from, uint32_t from_count, struct scalar *to,
                  uint32_t to_count) {
    term *pieces = ARENA_NEW(im->arena, term, from_count);
    for (enum part part = PART_BITS; part <= PART_UNKNOWN; part++) {
        for (uint32_t i = 0; i < from_count; i++)
            pieces[i] = from[i].parts[part];
        for (uint32_t i = 0; i < to_count; i++)
            to[i].parts[part] =
                bit_slice(im, pieces, from_count, (uint64_t)i * to[0].bits.width, to[i].bits.width);
    }
}

static uint32_t piece_bits(uint64_t bits, uint32_t index) {
    return MIN(64, (bits + 7) / 8 * 8 - index * 64);
}

/* One scalar, or all the lanes of one vector. */
static void read_run(struct importer *im, struct place place, struct shape_leaf leaf, struct scalar *out) {
    struct builder *b = &im->b;
    uint64_t bits = (uint64_t)leaf.type.bits * leaf.run;
    term foreign = t_zero(1);
    if (is_one_piece(leaf.type)) {
        for (uint32_t i = 0; i < leaf.run; i++)
            out[i] = read_piece(im, place, leaf.offset + i * leaf.type.bits / 8, leaf.type);
    } else {
        uint32_t count = width_words(bits);
        struct scalar *pieces = ARENA_NEW(im->arena, struct scalar, count);
        for (uint32_t i = 0; i < count; i++)
            pieces[i] = read_piece(im, place, leaf.offset + i * 8,
                                   (struct scalar_type){SCALAR_INT, piece_bits(bits, i)});
        recut(im, pieces, count, out, leaf.run);
        /* Loading an i20, say, from bytes that no store of i20 wrote is undefined. */
        const struct scalar *last = &pieces[count - 1];
        if (im->is_reference && leaf.run == 1 && bits % 8)
            foreign = t_any(b, t_with(b, P_LSHR, t_and_not(b, last->bits, last->unknown), bits % 64));
        im->program->facts.has_undef |= !t_is_zero(foreign);
    }
    for (uint32_t i = 0; i < leaf.run; i++) {
        out[i].poison = t_or(b, t_any(b, out[i].poison), foreign);
        if (leaf.type.kind == SCALAR_POINTER)
            out[i].origin = lane_to_pointer(im, &(struct site){.result = leaf.type}, &out[i]).origin;
    }
}

static void write_run(struct importer *im, struct place place, struct shape_leaf leaf,
                      const struct scalar *values) {
    struct scalar *lanes = arena_copy(im->arena, values, leaf.run * sizeof *values);
    for (uint32_t i = 0; i < leaf.run; i++) {
        lanes[i].poison = smear(im, lanes[i].poison, leaf.type.bits);
        if (is_one_piece(leaf.type))
            write_piece(im, place, leaf.offset + i * leaf.type.bits / 8, lanes[i]);
    }
    if (is_one_piece(leaf.type))
        return;
    uint64_t bits = (uint64_t)leaf.type.bits * leaf.run;
    uint32_t count = width_words(bits);
    struct scalar *pieces = ARENA_NEW(im->arena, struct scalar, count);
    for (uint32_t i = 0; i < count; i++)
        pieces[i] = scalar_of(t_zero(piece_bits(bits, i)));
    recut(im, lanes, leaf.run, pieces, count);
    if (bits % 8)
        pieces[count - 1] = scalar_leave_open(
            im, pieces[count - 1], t_number(&im->b, ~low_bits(bits % 64), piece_bits(bits, count - 1)));
    for (uint32_t i = 0; i < count; i++)
        write_piece(im, place, leaf.offset + i * 8, pieces[i]);
}

static struct value read_value(struct importer *im, struct place place, LLVMTypeRef type) {
    struct value value = value_new(im, type);
    for (uint32_t i = 0; i < value.count; i += value.leaves[i].run)
        read_run(im, place, value.leaves[i], value.at + i);
    return value;
}

/* Storing an aggregate makes its padding undef. */
static void write_value(struct importer *im, struct place place, struct value value, uint64_t bytes) {
    uint64_t written = 0;
    for (uint32_t i = 0;; i += value.leaves[i].run) {
        for (uint64_t next = i < value.count ? value.leaves[i].offset : bytes; written < next;
             written += MIN(8, next - written))
            write_piece(im, place, written, scalar_undef(im, 8 * MIN(8, next - written)));
        if (i == value.count)
            return;
        write_run(im, place, value.leaves[i], value.at + i);
        written += ((uint64_t)value.leaves[i].type.bits * value.leaves[i].run + 7) / 8;
    }
}

/* The place of an ordinary access of `type`, checked. */
static struct place checked_place(struct importer *im, LLVMValueRef instruction, unsigned operand,
                                  LLVMTypeRef type, enum intent intent) {
    struct place place = {operand_scalar(im, instruction, operand), t_zero(1)};
    shape_of(im, type);
    check_access(im, place, t_number(&im->b, stored_bytes(im, type), 64), LLVMGetAlignment(instruction),
                 intent);
    return place;
}

struct value import_load(struct importer *im, LLVMValueRef instruction,
                         G_GNUC_UNUSED const struct rule *rule) {
    LLVMTypeRef type = LLVMTypeOf(instruction);
    return keep_metadata(im, read_value(im, checked_place(im, instruction, 0, type, INTENT_READ), type),
                         instruction);
}

struct value import_store(struct importer *im, LLVMValueRef instruction,
                          G_GNUC_UNUSED const struct rule *rule) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    struct value value = operand_value(im, instruction, 0);
    write_value(im, checked_place(im, instruction, 1, type, INTENT_WRITE), value, stored_bytes(im, type));
    return (struct value){0};
}

static struct scalar lane_exchange(G_GNUC_UNUSED struct importer *im, G_GNUC_UNUSED const struct site *site,
                                   const struct scalar *x) {
    return x[1];
}

static struct scalar lane_nand(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar result = lane_logic(im, site, x);
    result.bits = t_not(&im->b, result.bits);
    return result;
}

/* uinc_wrap and udec_wrap */
static struct scalar lane_count_round(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    term old = x[0].bits, top = x[1].bits;
    struct scalar result =
        scalar_of(site->variant == P_ADD
                      ? t_select(b, t_binary(b, P_ULT, old, top), t_with(b, P_ADD, old, 1), t_zero(old.width))
                      : t_select(b, t_or(b, t_with(b, P_EQ, old, 0), t_binary(b, P_UGT, old, top)), top,
                                 t_with(b, P_SUB, old, 1)));
    result.unknown = smear(im, any_unknown(im, x, 2), old.width);
    return result;
}

struct value import_atomic_update(struct importer *im, LLVMValueRef instruction,
                                  G_GNUC_UNUSED const struct rule *rule) {
    static const struct rule updates[] = {
        [LLVMAtomicRMWBinOpXchg] = {.lane = lane_exchange, 2, .own_poison = true},
        [LLVMAtomicRMWBinOpAdd] = {.lane = lane_arithmetic, 2, P_ADD},
        [LLVMAtomicRMWBinOpSub] = {.lane = lane_arithmetic, 2, P_SUB},
        [LLVMAtomicRMWBinOpAnd] = {.lane = lane_logic, 2, P_AND},
        [LLVMAtomicRMWBinOpNand] = {.lane = lane_nand, 2, P_AND},
        [LLVMAtomicRMWBinOpOr] = {.lane = lane_logic, 2, P_OR},
        [LLVMAtomicRMWBinOpXor] = {.lane = lane_logic, 2, P_XOR},
        [LLVMAtomicRMWBinOpMax] = {.lane = lane_extreme, 2, SIGNED | GREATER},
        [LLVMAtomicRMWBinOpMin] = {.lane = lane_extreme, 2, SIGNED},
        [LLVMAtomicRMWBinOpUMax] = {.lane = lane_extreme, 2, GREATER},
        [LLVMAtomicRMWBinOpUMin] = {.lane = lane_extreme, 2, 0},
        [LLVMAtomicRMWBinOpFAdd] = {.lane = lane_float, 2, .function = "fadd"},
        [LLVMAtomicRMWBinOpFSub] = {.lane = lane_float, 2, .function = "fsub"},
        [LLVMAtomicRMWBinOpFMax] = {.lane = lane_float, 2, .function = "maxnum"},
        [LLVMAtomicRMWBinOpFMin] = {.lane = lane_float, 2, .function = "minnum"},
        [LLVMAtomicRMWBinOpUIncWrap] = {.lane = lane_count_round, 2, P_ADD},
        [LLVMAtomicRMWBinOpUDecWrap] = {.lane = lane_count_round, 2, P_SUB},
    };
    LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(instruction);
    if (operation >= G_N_ELEMENTS(updates))
        refuse_value(im, "this atomic operation", instruction);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    struct place place = checked_place(im, instruction, 0, type, INTENT_WRITE);
    struct value old = read_value(im, place, type), operand = operand_value(im, instruction, 1),
                 new = value_new(im, type);
    struct site site = site_of(instruction, &updates[operation]);
    site.types[0] = site.types[1] = site.result = old.leaves[0].type;
    /* Work-items add in any order, and what one of them finds there could be any partial result. */
    bool any_order = im->program->is_kernel && im->is_reference && scalar_is_float(site.result);
    if (any_order && (operation == LLVMAtomicRMWBinOpFAdd || operation == LLVMAtomicRMWBinOpFSub))
        site.math = LLVMFastMathAllowReassoc;
    for (uint32_t i = 0; i < old.count; i++)
        new.at[i] = apply_lane(im, &updates[operation], &site, (struct scalar[]){old.at[i], operand.at[i]});
    write_value(im, place, new, stored_bytes(im, type));
    for (uint32_t i = 0; any_order && i < old.count; i++)
        if (LLVMGetFirstUse(instruction))
            end_if(im, t_any(&im->b, old.at[i].unknown), ENDED_UNTOLD,
                   "uses a partial result of float atomics");
    return old;
}

struct value import_compare_exchange(struct importer *im, LLVMValueRef instruction,
                                     G_GNUC_UNUSED const struct rule *rule) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 1));
    struct place place = checked_place(im, instruction, 0, type, INTENT_WRITE);
    struct value result = value_new(im, LLVMTypeOf(instruction));
    struct scalar expected = operand_scalar(im, instruction, 1);
    result.at[0] = read_value(im, place, type).at[0];
    struct scalar equal = integer_compare(im, LLVMIntEQ, undef_member(im, result.at[0], false),
                                          undef_member(im, expected, false));
    equal.poison = t_or(&im->b, result.at[0].poison, expected.poison);
    result.at[1].bits = require_definite(im, equal, "compares poison atomically");
    place.excused = t_not(&im->b, equal.bits);
    write_value(im, place, operand_value(im, instruction, 2), stored_bytes(im, type));
    return result;
}

/* The alignment is an operand up to LLVM 21 and an attribute since; the mask comes next. */
static uint64_t masked_alignment(LLVMValueRef call, unsigned pointer, unsigned *mask) {
    LLVMValueRef next = LLVMGetOperand(call, pointer + 1);
    bool is_operand = LLVMGetTypeKind(LLVMTypeOf(next)) == LLVMIntegerTypeKind;
    LLVMAttributeRef attribute = ir_attribute(call, pointer + 1, "align");
    *mask = pointer + 1 + is_operand;
    return is_operand ? LLVMConstIntGetZExtValue(next) : attribute ? LLVMGetEnumAttributeValue(attribute) : 1;
}

/* The checked place of each lane of a masked access. */
static struct place *masked_places(struct importer *im, LLVMValueRef call, int variant, unsigned pointer,
                                   struct scalar_type type, enum intent intent) {
    struct builder *b = &im->b;
    unsigned mask_operand = 0;
    uint64_t align = masked_alignment(call, pointer, &mask_operand);
    struct value pointers = operand_value(im, call, pointer), mask = operand_value(im, call, mask_operand);
    if (type.bits % 8)
        refuse_value(im, "a masked access to lanes that are not whole bytes", call);
    struct place *places = ARENA_NEW(im->arena, struct place, mask.count);
    term bytes = t_number(b, type.bits / 8, 64), offset = t_zero(64);
    for (uint32_t i = 0; i < mask.count; i++) {
        term wanted = require_definite(im, undef_member(im, mask.at[i], false), "has poison in a mask");
        places[i] = (struct place){variant == MASKED_SCATTERED ? pointers.at[i]
                                                               : pointer_plus(im, pointers.at[0], offset),
                                   t_not(b, wanted)};
        uint64_t passed = variant == MASKED_SCATTERED ? 0
                          : variant == MASKED_PACKED  ? type.bits / 8
                                                      : i * type.bits / 8;
        check_access(im, places[i], bytes, (align | passed) & -(align | passed), intent);
        offset = t_binary(b, P_ADD, offset,
                          variant == MASKED_PACKED ? t_select(b, wanted, bytes, t_zero(64)) : bytes);
    }
    return places;
}

struct value import_masked_load(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    struct value result = value_new(im, LLVMTypeOf(instruction));
    struct value otherwise = operand_value(im, instruction, LLVMGetNumArgOperands(instruction) - 1);
    const struct place *places =
        masked_places(im, instruction, rule->variant, 0, result.leaves[0].type, INTENT_READ);
    for (uint32_t i = 0; i < result.count; i++) {
        read_run(im, places[i], (struct shape_leaf){result.leaves[0].type, 1, 0}, &result.at[i]);
        result.at[i] = scalar_select(im, places[i].excused, otherwise.at[i], result.at[i]);
    }
    return result;
}

struct value import_masked_store(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    struct value value = operand_value(im, instruction, 0);
    const struct place *places =
        masked_places(im, instruction, rule->variant, 1, value.leaves[0].type, INTENT_WRITE);
    for (uint32_t i = 0; i < value.count; i++)
        write_run(im, places[i], (struct shape_leaf){value.leaves[0].type, 1, 0}, &value.at[i]);
    return (struct value){0};
}

/* One side of a memset or memcpy, which touches nothing if the length is zero. */
static struct place checked_range(struct importer *im, LLVMValueRef call, unsigned operand, term bytes,
                                  enum intent intent) {
    struct place place = {operand_scalar(im, call, operand), t_with(&im->b, P_EQ, bytes, 0)};
    LLVMAttributeRef align = ir_attribute(call, operand + 1, "align");
    check_access(im, place, bytes, align ? LLVMGetEnumAttributeValue(align) : 1, intent);
    return place;
}

static term length_of(struct importer *im, LLVMValueRef call) {
    return t_resize(&im->b, require_definite(im, operand_scalar(im, call, 2), "has a poison length"), 64);
}

/* libc's functions return their destination; the intrinsics return nothing. */
static struct value returned_destination(struct importer *im, LLVMValueRef call, struct scalar destination) {
    struct value result = value_new(im, LLVMTypeOf(call));
    if (result.count)
        result.at[0] = destination;
    return result;
}

struct value import_memset(struct importer *im, LLVMValueRef instruction,
                           G_GNUC_UNUSED const struct rule *rule) {
    term bytes = length_of(im, instruction);
    struct place to = checked_range(im, instruction, 0, bytes, INTENT_WRITE);
    struct scalar value = operand_scalar(im, instruction, 1);
    note_stored(im, value);
    t_operation(&im->b, (struct node){&op_fill, INPUTS(PLACE(to), bytes, value.bits, value.unknown,
                                                       smear(im, value.poison, 8))});
    return returned_destination(im, instruction, to.pointer);
}

static void copy_bytes(struct importer *im, struct place to, struct place from, term bytes,
                       bool may_overlap) {
    t_operation(&im->b,
                (struct node){&op_copy,
                              INPUTS(PLACE(to), bytes, address_of(im, from.pointer), from.pointer.origin),
                              .constant = may_overlap});
}

struct value import_memcpy(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    term bytes = length_of(im, instruction);
    struct place from = checked_range(im, instruction, 1, bytes, INTENT_READ);
    struct place to = checked_range(im, instruction, 0, bytes, INTENT_WRITE);
    copy_bytes(im, to, from, bytes, rule->variant);
    return returned_destination(im, instruction, to.pointer);
}

struct scalar copy_by_value(struct importer *im, struct scalar pointer, LLVMTypeRef type, uint32_t align) {
    term bytes = t_number(&im->b, LLVMABISizeOfType(im->subject->data, type), 64);
    struct place from = {pointer, t_zero(1)};
    check_access(im, from, bytes, 1, INTENT_READ);
    struct scalar copy = allocate(im, bytes, align ? align : LLVMABIAlignmentOfType(im->subject->data, type),
                                  pointer.bits.width, "a byval copy");
    copy_bytes(im, (struct place){copy, t_zero(1)}, from, bytes, false);
    return copy;
}
