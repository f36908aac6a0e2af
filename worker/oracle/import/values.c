/* Scalars and values: the steps that all rules share. */
#include "worker/oracle/import/importer.h"
#include "worker/oracle/machine.h"

void refuse_import(struct importer *im, enum verdict verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    im->problem->verdict = verdict;
    g_vsnprintf(im->problem->message, sizeof im->problem->message, format, arguments);
    va_end(arguments);
    longjmp(im->refusal, 1);
}

void refuse_value(struct importer *im, const char *what, LLVMValueRef value) {
    char *text = arena_adopt(im->arena, LLVMPrintValueToString(value), (GDestroyNotify)LLVMDisposeMessage);
    refuse_import(im, VERDICT_UNSUPPORTED, "%s is not supported, in @%s: %.200s", what, ir_name(im->function),
                  g_strstrip(text));
}

bool guess_is_seen(struct importer *im, enum guess guess) {
    im->guesses->relied_on |= 1U << guess;
    return im->guesses->seen >> guess & 1;
}

void guess_see(struct importer *im, enum guess guess) {
    im->guesses->stale |= (im->guesses->relied_on & ~im->guesses->seen) >> guess & 1;
    im->guesses->seen |= 1U << guess;
    im->program->facts.has_undef |= guess == GUESS_UNDEF;
    im->program->facts.meets_undef |= guess == GUESS_UNDEF;
}

const struct shape *shape_of(struct importer *im, LLVMTypeRef type) {
    struct shape *shape = g_hash_table_lookup(im->shapes, type);
    if (shape)
        return shape;
    shape = ARENA_NEW(im->arena, struct shape, 1);
    if (!shape_of_type(im->arena, im->subject->data, type, im->subject->limits, shape, im->problem))
        longjmp(im->refusal, 1);
    g_hash_table_insert(im->shapes, type, shape);
    return shape;
}

struct scalar scalar_of(term bits) {
    struct scalar scalar = {
        .bits = bits, .poison = t_zero(1), .unknown = t_zero(bits.width), .origin = t_zero(64)};
    for (int word = 0; word < SLACK_WORDS; word++)
        scalar.slack[word] = t_zero(64);
    return scalar;
}

struct value value_new(struct importer *im, LLVMTypeRef type) {
    const struct shape *shape = shape_of(im, type);
    struct value value = {ARENA_NEW(im->arena, struct scalar, shape->count), shape->leaves, shape->count};
    for (uint32_t i = 0; i < value.count; i++)
        value.at[i] = scalar_of(t_zero(shape->leaves[i].type.bits));
    return value;
}

struct value value_of(struct importer *im, LLVMValueRef value) {
    const struct value *known = g_hash_table_lookup(im->values, value);
    return known ? *known : import_constant(im, value);
}

struct value value_undef_as_poison(struct importer *im, LLVMValueRef value) {
    return value_of(im, LLVMIsUndef(value) ? LLVMGetPoison(LLVMTypeOf(value)) : value);
}

struct value operand_value(struct importer *im, LLVMValueRef user, unsigned index) {
    return value_of(im, LLVMGetOperand(user, index));
}

struct scalar operand_scalar(struct importer *im, LLVMValueRef user, unsigned index) {
    return operand_value(im, user, index).at[0];
}

struct scalar scalar_poison(struct importer *im, uint32_t width) {
    struct scalar scalar = scalar_of(t_zero(width));
    scalar.poison = t_ones(&im->b, 1);
    return scalar;
}

struct scalar scalar_select(struct importer *im, term condition, struct scalar then,
                            struct scalar otherwise) {
    for (enum part part = 0; part < PART_COUNT; part++)
        then.parts[part] = t_select(&im->b, condition, then.parts[part], otherwise.parts[part]);
    return then;
}

term new_choice(struct importer *im, uint32_t width) {
    return t_operation(&im->b, (struct node){&op_choice, width, .constant = ++im->sites});
}

struct scalar scalar_leave_open(struct importer *im, struct scalar x, term open) {
    struct builder *b = &im->b;
    if (t_is_zero(open))
        return x;
    x.bits = t_and_not(b, x.bits, open);
    if (im->is_reference) {
        bool frozen = LLVMIsAFreezeInst(b->source) && LLVMGetGlobalParent(im->function) != im->library;
        im->program->facts.freezes |= frozen;
        im->program->facts.has_undef |= !frozen;
        x.unknown = t_or(b, x.unknown, open);
    } else {
        im->program->facts.makes_choices = im->program->facts.chooses_bits = true;
        x.bits = t_or(b, x.bits, t_and(b, new_choice(im, open.width), open));
    }
    return x;
}

term smear(struct importer *im, term bit, uint32_t width) {
    return t_sign_resize(&im->b, bit, width);
}

term any_unknown(struct importer *im, const struct scalar *x, int count) {
    term any = t_zero(1);
    for (int i = 0; i < count && !im->keeps_pairs; i++)
        any = t_or(&im->b, any, t_any(&im->b, x[i].unknown));
    return any;
}

struct scalar scalar_made_from(struct importer *im, term bits, const struct scalar *x, int count) {
    struct scalar result = scalar_of(bits);
    result.unknown = smear(im, any_unknown(im, x, count), bits.width);
    return result;
}

void end_if(struct importer *im, term condition, enum ending ending, const char *why) {
    if (!t_is_zero(condition))
        t_operation(&im->b, (struct node){&op_end_if, INPUTS(condition), .constant = ending, .detail = why});
}

void note_decision(struct importer *im, term condition, const char *if_false, const char *if_true) {
    GPtrArray *decisions = im->program->decisions;
    const struct decision *last = im->decisions_met ? decisions->pdata[im->decisions_met - 1] : NULL;
    struct decision decision = {im->b.source, {if_false, if_true}, {false, false}};
    if (LLVMGetGlobalParent(im->function) == im->library)
        return;
    im->decisions_met += !last || last->source != decision.source || !LLVMIsASelectInst(decision.source);
    if (im->decisions_met > decisions->len)
        g_ptr_array_add(decisions, arena_copy(im->arena, &decision, sizeof decision));
    t_operation(&im->b, (struct node){&op_decision, INPUTS(condition), .constant = im->decisions_met - 1});
}

term require_definite(struct importer *im, struct scalar x, const char *if_poison) {
    end_if(im, x.poison, ENDED_UNDEFINED, if_poison);
    undef_forbid(im, t_any(&im->b, x.unknown), "depends on undef where it needs a defined value",
                 "depends on a value that it leaves unspecified");
    return x.bits;
}

term bit_slice(struct importer *im, const term *pieces, uint32_t count, uint64_t offset, uint32_t width) {
    struct builder *b = &im->b;
    uint32_t each = pieces[0].width;
    term slice = t_zero(width);
    for (uint64_t i = offset / each; i < count && i * each < offset + width; i++) {
        uint64_t start = i * each;
        if (start < offset && offset - start >= pieces[i].width)
            break;
        term piece = t_resize(b, t_with(b, P_LSHR, pieces[i], start < offset ? offset - start : 0), width);
        slice = t_or(b, slice, t_with(b, P_SHL, piece, start > offset ? start - offset : 0));
    }
    return slice;
}
