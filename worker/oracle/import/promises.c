/* Attributes, metadata and assumptions. Breaking one gives poison or undefined behaviour. */
#include "worker/oracle/import/importer.h"

/* The `memory` attribute has two bits, read and write, for each kind of location. */
enum { MEMORY_ARGUMENTS = 0, MEMORY_OTHER = ASSAY_LLVM >= 21 ? 3 : 2 };

struct promises {
    GArray *ranges; /* of term: low, high, low, high... or NULL */
    unsigned excluded_classes;
    uint64_t align, bytes, bytes_unless_null;
    bool not_null, defined;
    uint32_t origin_bits;
};

bool oracle_range_attribute(LLVMValueRef holder, LLVMAttributeIndex index, mpz_t low, mpz_t high) {
    LLVMAttributeRef range = ir_attribute(holder, index, "range");
    if (!range)
        return false;
    /* The C API has no getter, so print the attribute on a declaration of its own. */
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(holder));
    LLVMModuleRef scratch = LLVMModuleCreateWithNameInContext("", context);
    LLVMValueRef carrier =
        LLVMAddFunction(scratch, "f", LLVMFunctionType(LLVMInt1TypeInContext(context), NULL, 0, false));
    LLVMAddAttributeAtIndex(carrier, LLVMAttributeReturnIndex, range);
    char *text = LLVMPrintValueToString(carrier);
    unsigned width = 0;
    gmp_sscanf(strstr(text, "range("), "range(i%u %Zd, %Zd", &width, low, high);
    mpz_fdiv_r_2exp(low, low, width);
    mpz_fdiv_r_2exp(high, high, width);
    LLVMDisposeMessage(text);
    LLVMDisposeModule(scratch);
    return true;
}

static uint64_t attribute_number(LLVMValueRef holder, LLVMAttributeIndex index, const char *name) {
    LLVMAttributeRef attribute = ir_attribute(holder, index, name);
    return attribute ? LLVMGetEnumAttributeValue(attribute) : 0;
}

/* Reading what is only written is allowed, as long as nothing shows it. */
static uint32_t promises_on(LLVMValueRef holder, int location) {
    LLVMAttributeRef memory = ir_attribute(holder, LLVMAttributeFunctionIndex, "memory");
    unsigned allowed = memory ? LLVMGetEnumAttributeValue(memory) >> 2 * location & 3 : 3;
    return (allowed & 2 ? 0 : ORIGIN_NO_WRITE) | (allowed ? 0 : ORIGIN_NO_READ);
}

uint32_t promises_on_globals(LLVMValueRef holder) {
    return promises_on(holder, MEMORY_OTHER);
}

static term outside_ranges(struct importer *im, struct scalar x, const GArray *ranges) {
    struct builder *b = &im->b;
    term inside = t_zero(1);
    for (const term *range = (term *)ranges->data; range < (term *)ranges->data + ranges->len; range += 2)
        inside = t_or(
            b, inside,
            t_binary(b, P_ULT, t_binary(b, P_SUB, x.bits, range[0]), t_binary(b, P_SUB, range[1], range[0])));
    return t_or(b, t_not(b, inside), any_unknown(im, &x, 1));
}

static struct scalar keep_pointer_promises(struct importer *im, struct scalar x,
                                           const struct promises *promises) {
    struct builder *b = &im->b;
    term is_null = t_with(b, P_EQ, x.bits, 0);
    if (promises->not_null)
        x.poison = t_or(b, x.poison, is_null);
    if (promises->align)
        x.poison = t_or(b, x.poison, t_any(b, t_with(b, P_AND, x.bits, promises->align - 1)));
    if (promises->bytes)
        check_promised_bytes(im, x, t_zero(1), t_number(b, promises->bytes, 64));
    if (promises->bytes_unless_null)
        check_promised_bytes(im, x, is_null, t_number(b, promises->bytes_unless_null, 64));
    x.origin = t_with(b, P_OR, x.origin, promises->origin_bits);
    return x;
}

/* In the reference, unspecified bits that came from `undef` break noundef, and those from a freeze, a NaN or
 * a rounding do not. They are not all told apart, so where there is any undef the input is in doubt. */
static struct scalar keep_defined(struct importer *im, struct scalar x, struct scalar_type type) {
    end_if(im, x.poison, ENDED_UNDEFINED, "has poison where it says noundef");
    if (!t_is_zero(x.unknown) && guess_is_seen(im, GUESS_UNDEF))
        undef_forbid(im,
                     im->is_reference && scalar_is_float(type) ? has_open_digits(im, x, type)
                                                               : t_any(&im->b, x.unknown),
                     "has undef where it says noundef", "may have undef where it says noundef");
    /* The lanes that go on have neither, so nothing after this need follow them. */
    x.poison = t_zero(1);
    if (!im->is_reference && guess_is_seen(im, GUESS_UNDEF) &&
        LLVMGetGlobalParent(im->function) != im->library)
        x.unknown = t_zero(x.unknown.width);
    return x;
}

static struct value keep_promises(struct importer *im, struct value value, const struct promises *promises) {
    struct scalar *at = value.at = arena_copy(im->arena, value.at, value.count * sizeof *value.at);
    for (uint32_t i = 0; i < value.count; i++) {
        struct scalar_type type = value.leaves[i].type;
        if (promises->ranges)
            at[i].poison = t_or(&im->b, at[i].poison, outside_ranges(im, at[i], promises->ranges));
        if (promises->excluded_classes)
            at[i].poison =
                t_or(&im->b, at[i].poison, may_be_in_classes(im, at[i], type, promises->excluded_classes));
        if (type.kind == SCALAR_POINTER)
            at[i] = keep_pointer_promises(im, at[i], promises);
        if (promises->defined)
            at[i] = keep_defined(im, at[i], type);
    }
    return value;
}

struct value keep_attributes(struct importer *im, struct value value, LLVMValueRef holder,
                             LLVMAttributeIndex index) {
    struct promises promises = {
        .excluded_classes = attribute_number(holder, index, "nofpclass"),
        .align = attribute_number(holder, index, "align"),
        .bytes = attribute_number(holder, index, "dereferenceable"),
        .bytes_unless_null = attribute_number(holder, index, "dereferenceable_or_null"),
        .not_null = ir_attribute(holder, index, "nonnull"),
        .defined = ir_attribute(holder, index, "noundef"),
    };
    if (index != LLVMAttributeReturnIndex && !ir_attribute(holder, index, "byval"))
        promises.origin_bits =
            promises_on(holder, MEMORY_ARGUMENTS) |
            (ir_attribute(holder, index, "readonly") ? ORIGIN_NO_WRITE : 0) |
            (ir_attribute(holder, index, "readnone") ? ORIGIN_NO_WRITE | ORIGIN_NO_READ : 0);
    mpz_t bounds[2];
    mpz_inits(bounds[0], bounds[1], NULL);
    if (oracle_range_attribute(holder, index, bounds[0], bounds[1])) {
        promises.ranges = g_array_set_size(builder_array(&im->b, sizeof(term)), 2);
        for (int i = 0; i < 2; i++)
            g_array_index(promises.ranges, term, i) =
                import_integer(im, bounds[i], value.leaves[0].type.bits);
    }
    mpz_clears(bounds[0], bounds[1], NULL);
    value = keep_promises(im, value, &promises);
    /* What a function promised about a pointer does not bind its caller. */
    for (uint32_t i = 0; index == LLVMAttributeReturnIndex && i < value.count; i++)
        value.at[i].origin = t_with(&im->b, P_AND, value.at[i].origin, ORIGIN_SERIAL);
    return value;
}

struct value operand_with_attributes(struct importer *im, LLVMValueRef user, unsigned operand,
                                     LLVMValueRef holder, LLVMAttributeIndex index) {
    LLVMValueRef given = LLVMGetOperand(user, operand);
    return keep_attributes(
        im, (ir_attribute(holder, index, "noundef") ? value_undef_as_poison : value_of)(im, given), holder,
        index);
}

static uint64_t metadata_number(LLVMValueRef instruction, const char *name) {
    LLVMValueRef node = ir_metadata(instruction, name);
    return node ? LLVMConstIntGetZExtValue(LLVMGetOperand(node, 0)) : 0;
}

struct value keep_metadata(struct importer *im, struct value value, LLVMValueRef instruction) {
    if (!LLVMHasMetadata(instruction))
        return value;
    struct promises promises = {
        .excluded_classes = metadata_number(instruction, "nofpclass"),
        .align = metadata_number(instruction, "align"),
        .bytes = metadata_number(instruction, "dereferenceable"),
        .bytes_unless_null = metadata_number(instruction, "dereferenceable_or_null"),
        .not_null = ir_metadata(instruction, "nonnull"),
        .defined = ir_metadata(instruction, "noundef"),
    };
    LLVMValueRef range = ir_metadata(instruction, "range");
    if (range) {
        promises.ranges = g_array_set_size(builder_array(&im->b, sizeof(term)), LLVMGetNumOperands(range));
        for (guint i = 0; i < promises.ranges->len; i++)
            g_array_index(promises.ranges, term, i) = operand_scalar(im, range, i).bits;
    }
    return keep_promises(im, value, &promises);
}

static term bundle_number(struct importer *im, LLVMOperandBundleRef bundle, unsigned index) {
    if (index >= LLVMGetNumOperandBundleArgs(bundle))
        return t_zero(64);
    struct scalar number = value_of(im, LLVMGetOperandBundleArgAtIndex(bundle, index)).at[0];
    return t_resize(&im->b, require_definite(im, number, "assumes something of poison"), 64);
}

static void assume_bundle(struct importer *im, LLVMValueRef instruction, LLVMOperandBundleRef bundle) {
    struct builder *b = &im->b;
    size_t length = 0;
    const char *tag = LLVMGetOperandBundleTag(bundle, &length);
    if (g_strv_contains((const char *[]){"ignore", "cold", "separate_storage", NULL}, tag))
        return;
    if (!g_strv_contains((const char *[]){"noundef", "nonnull", "align", "dereferenceable", NULL}, tag))
        refuse_value(im, "this assumption", instruction);
    struct value subject = value_of(im, LLVMGetOperandBundleArgAtIndex(bundle, 0));
    term number = bundle_number(im, bundle, 1);
    if (strcmp(tag, "dereferenceable") == 0) {
        check_promised_bytes(im, subject.at[0], t_with(b, P_EQ, number, 0), number);
        return;
    }
    keep_promises(im, subject, &(struct promises){.not_null = strcmp(tag, "nonnull") == 0, .defined = true});
    if (strcmp(tag, "align") == 0) {
        /* Only null has an alignment that is no power of two. */
        term is_power = t_with(b, P_EQ, t_unary(b, P_CTPOP, number), 1);
        term low = t_select(b, is_power, t_with(b, P_SUB, number, 1), t_ones(b, 64));
        term address = t_binary(b, P_SUB, address_of(im, subject.at[0]), bundle_number(im, bundle, 2));
        end_if(im, t_any(b, t_and(b, address, low)), ENDED_UNDEFINED,
               "assumes an alignment that does not hold");
    }
}

struct value import_assume(struct importer *im, LLVMValueRef instruction,
                           G_GNUC_UNUSED const struct rule *rule) {
    term holds = require_definite(im, operand_scalar(im, instruction, 0), "assumes poison");
    end_if(im, t_not(&im->b, holds), ENDED_UNDEFINED, "assumes what does not hold");
    for (unsigned i = 0; i < LLVMGetNumOperandBundles(instruction); i++)
        assume_bundle(im, instruction,
                      arena_adopt(im->arena, LLVMGetOperandBundleAtIndex(instruction, i),
                                  (GDestroyNotify)LLVMDisposeOperandBundle));
    return (struct value){0};
}
