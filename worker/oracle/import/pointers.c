/* Operations that make pointers. */
#include "worker/oracle/access.h"
#include "worker/oracle/import/importer.h"
#include "worker/oracle/memory.h"

uint32_t pointer_bits(const struct importer *im, LLVMValueRef pointer) {
    return LLVMSizeOfTypeInBits(im->subject->data, LLVMTypeOf(pointer));
}

term address_of(struct importer *im, struct scalar pointer) {
    return t_with(&im->b, P_OR, t_resize(&im->b, pointer.bits, 64),
                  pointer.bits.width < 64 ? NARROW_BASE : 0);
}

struct scalar pointer_to_static(struct importer *im, uint32_t serial, uint32_t width) {
    im->program->facts.sees_addresses = true;
    term address = t_operation(&im->b, (struct node){&op_address, 64, .constant = serial});
    struct scalar pointer = scalar_of(t_resize(&im->b, address, width));
    pointer.origin = t_number(&im->b, serial, 64);
    return pointer;
}

struct scalar pointer_plus(struct importer *im, struct scalar pointer, term offset) {
    pointer.bits = t_binary(&im->b, P_ADD, pointer.bits, t_resize(&im->b, offset, pointer.bits.width));
    return pointer;
}

struct scalar lane_to_pointer(struct importer *im, const struct site *site, const struct scalar *x) {
    struct scalar pointer = lane_extend(im, site, x);
    pointer.origin = t_operation(&im->b, (struct node){&op_origin, 64, INPUTS(address_of(im, pointer))});
    return pointer;
}

/* In a cast, the null of a 32-bit address space is all ones. */
struct scalar lane_cast_space(struct importer *im, const struct site *site, const struct scalar *x) {
    struct builder *b = &im->b;
    uint32_t from = x->bits.width, to = site->result.bits;
    if (from == to)
        return *x;
    term is_null = t_with(b, P_EQ, x->bits, from < to ? low_bits(from) : 0);
    struct scalar pointer = scalar_of(
        t_select(b, is_null, from < to ? t_zero(to) : t_ones(b, to), t_resize(b, address_of(im, *x), to)));
    pointer.unknown = smear(im, any_unknown(im, x, 1), to);
    pointer.origin = x->origin;
    return pointer;
}

struct scalar lane_from_pointer(struct importer *im, const struct site *site, const struct scalar *x) {
    im->program->facts.inspects_addresses = true;
    return lane_extend(im, site, x);
}

struct scalar lane_mask_pointer(struct importer *im, const struct site *site, const struct scalar *x) {
    im->program->facts.inspects_addresses = true;
    struct scalar pointer = lane_logic(im, site, x);
    pointer.origin = x[0].origin;
    return pointer;
}

/* The rules of `nusw` and `nuw` for adding one scaled index, which has the address's width by now. */
static term offset_wraps(struct importer *im, LLVMGEPNoWrapFlags flags, term address, term index,
                         uint64_t scale) {
    struct builder *b = &im->b;
    term offset = t_with(b, P_MUL, index, scale), broken = t_zero(1);
    term goes_down = t_binary(b, P_ULT, t_binary(b, P_ADD, address, offset), address);
    if (flags & LLVMGEPFlagNUSW)
        broken = t_or(b, t_with(b, P_SMUL_WRAPS, index, scale),
                      t_binary(b, P_XOR, goes_down, t_is_negative(b, offset)));
    if (flags & LLVMGEPFlagNUW)
        broken = t_or(b, broken, t_or(b, t_with(b, P_UMUL_WRAPS, index, scale), goes_down));
    return broken;
}

static struct scalar add_index(struct importer *im, LLVMGEPNoWrapFlags flags, struct scalar pointer,
                               struct scalar given, uint64_t scale) {
    struct builder *b = &im->b;
    uint32_t width = pointer.bits.width;
    term index = t_sign_resize(b, given.bits, width), broken = given.poison;
    if (flags && given.bits.width > width)
        broken = t_or(b, broken, t_binary(b, P_NE, t_sign_resize(b, index, given.bits.width), given.bits));
    if (flags & LLVMGEPFlagInBounds && !t_is_zero(index)) {
        /* Within one object nothing wraps, so all that is left of nuw is that it goes forwards. */
        term strays = t_operation(b, (struct node){&op_strays, 1,
                                                   INPUTS(address_of(im, pointer), pointer.origin, t_zero(1),
                                                          t_sign_resize(b, index, 64)),
                                                   .constant = MIN(scale, INT32_MAX)});
        broken = t_or(b, broken,
                      t_or(b, strays, flags & LLVMGEPFlagNUW && scale ? t_is_negative(b, index) : t_zero(1)));
    } else if (flags) {
        broken = t_or(b, broken, offset_wraps(im, flags, pointer.bits, index, scale));
    }
    term open = any_unknown(im, (struct scalar[]){pointer, given}, 2);
    struct scalar other =
        pointer_plus(im, undef_member(im, pointer, true),
                     t_with(b, P_MUL, t_sign_resize(b, undef_member(im, given, true).bits, width), scale));
    pointer = pointer_plus(im, pointer, t_with(b, P_MUL, index, scale));
    pointer.unknown = t_or(b, smear(im, open, width), t_binary(b, P_XOR, pointer.bits, other.bits));
    pointer.poison = t_or(b, pointer.poison, t_or(b, broken, flags ? open : t_zero(1)));
    return pointer;
}

static struct scalar lane_of(struct value value, uint32_t lane) {
    return value.at[value.count == 1 ? 0 : lane];
}

struct value import_element_pointer(struct importer *im, LLVMValueRef instruction,
                                    G_GNUC_UNUSED const struct rule *rule) {
    struct value result = value_new(im, LLVMTypeOf(instruction)), base = operand_value(im, instruction, 0);
    LLVMGEPNoWrapFlags flags = LLVMGEPGetNoWrapFlags(instruction);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(instruction);
    for (uint32_t lane = 0; lane < result.count; lane++)
        result.at[lane] = lane_of(base, lane);
    for (int i = 1; i < LLVMGetNumOperands(instruction); i++) {
        struct value index = operand_value(im, instruction, i);
        uint64_t scale = 1, field = 0;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            t_is_constant(&im->b, index.at[0].bits, &field);
            struct scalar offset =
                scalar_of(t_number(&im->b, LLVMOffsetOfElement(im->subject->data, type, field), 64));
            index = (struct value){arena_copy(im->arena, &offset, sizeof offset), NULL, 1};
            type = LLVMStructGetTypeAtIndex(type, field);
        } else {
            type = i > 1 ? LLVMGetElementType(type) : type;
            if (LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind)
                refuse_value(im, "a scalable vector", instruction);
            scale = LLVMABISizeOfType(im->subject->data, type);
        }
        for (uint32_t lane = 0; lane < result.count; lane++)
            result.at[lane] = add_index(im, flags, result.at[lane], lane_of(index, lane), scale);
    }
    return result;
}

struct scalar allocate(struct importer *im, term bytes, uint32_t align, uint32_t width, const char *name) {
    uint64_t fixed = 0;
    if (t_is_constant(&im->b, bytes, &fixed)) {
        fixed = MIN(fixed, UINT32_MAX);
        bytes = t_number(&im->b, fixed, 32);
        im->program->fixed_bytes += fixed;
    }
    note_undefined_memory(im);
    im->program->facts.sees_addresses = true;
    term made =
        t_operation(&im->b, (struct node){width < 64 ? &op_narrow_alloca : &op_alloca, 128, INPUTS(bytes),
                                          .constant = MIN(align, 1 << 28), .detail = name});
    struct scalar pointer = scalar_of(t_resize(&im->b, t_part(made, 0, 64), width));
    pointer.origin = t_part(made, 1, 64);
    return pointer;
}

static void set_lifetime(struct importer *im, struct scalar pointer, bool starts) {
    guess_see(im, GUESS_POISON_IN_MEMORY);
    t_operation(&im->b, (struct node){&op_lifetime, INPUTS(pointer.origin), .constant = starts});
}

static bool has_lifetime_start(LLVMValueRef alloca) {
    for (LLVMUseRef use = LLVMGetFirstUse(alloca); use; use = LLVMGetNextUse(use))
        if (LLVMIsACallInst(LLVMGetUser(use)) &&
            g_str_has_prefix(ir_name(LLVMGetCalledValue(LLVMGetUser(use))), "llvm.lifetime.start"))
            return true;
    return false;
}

struct value import_alloca(struct importer *im, LLVMValueRef instruction,
                           G_GNUC_UNUSED const struct rule *rule) {
    struct builder *b = &im->b;
    struct value result = value_new(im, LLVMTypeOf(instruction));
    if (LLVMGetTypeKind(LLVMGetAllocatedType(instruction)) == LLVMScalableVectorTypeKind)
        refuse_value(im, "a scalable vector", instruction);
    term count = t_resize(b,
                          require_definite(im, undef_member(im, operand_scalar(im, instruction, 0), false),
                                           "allocates a poison size"),
                          64);
    uint64_t each = LLVMABISizeOfType(im->subject->data, LLVMGetAllocatedType(instruction));
    term bytes =
        t_select(b, t_with(b, P_UMUL_WRAPS, count, each), t_ones(b, 64), t_with(b, P_MUL, count, each));
    const char *name =
        *ir_name(instruction) ? arena_printf(im->arena, "%%%s", ir_name(instruction)) : "an alloca";
    result.at[0] = allocate(im, bytes, LLVMGetAlignment(instruction), pointer_bits(im, instruction), name);
    if (has_lifetime_start(instruction))
        set_lifetime(im, result.at[0], false);
    return result;
}

struct value import_lifetime(struct importer *im, LLVMValueRef instruction, const struct rule *rule) {
    LLVMValueRef pointer = LLVMGetOperand(instruction, LLVMGetNumArgOperands(instruction) - 1);
    if (LLVMIsAAllocaInst(pointer))
        set_lifetime(im, value_of(im, pointer).at[0], rule->variant);
    return (struct value){0};
}

struct value import_stack_save(struct importer *im, LLVMValueRef instruction,
                               G_GNUC_UNUSED const struct rule *rule) {
    struct value result = value_new(im, LLVMTypeOf(instruction));
    result.at[0].bits = t_operation(&im->b, (struct node){&op_stack_save, .width = result.at[0].bits.width});
    return result;
}

struct value import_stack_restore(struct importer *im, LLVMValueRef instruction,
                                  G_GNUC_UNUSED const struct rule *rule) {
    term mark = require_definite(im, operand_scalar(im, instruction, 0), "restores the stack to poison");
    t_operation(&im->b, (struct node){&op_stack_restore, INPUTS(mark)});
    return (struct value){0};
}
