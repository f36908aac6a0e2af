/* The memory that a kernel is given: what lies behind its pointers, and the globals that others can see. */
#include "worker/check/inputs.h"
#include "worker/check/reach.h"
#include "worker/ir.h"
#include "worker/oracle/oracle.h"
#include "worker/shape.h"

#include <inttypes.h>

#define FAR_TOO_MANY (UINT64_C(1) << 46)

enum { ASSUMED_BYTES = 256 << 10, MOST_SIZES_COMBINED = 12 };

static const struct scalar_type byte_type = {SCALAR_INT, 8};

bool interface_bind(struct interface *interface, const struct formula *formula, const char *path,
                    struct extent *extent, struct problem *problem) {
    *extent = (struct extent){formula, .leaves = ARENA_NEW(interface->arena, uint32_t, formula->name_count)};
    for (int i = 0; i < formula->name_count; i++) {
        int index = interface_find_parameter(interface, formula->names[i]);
        if (index < 0)
            return interface_refuse_name(interface, path, formula->names[i], problem);
        const struct parameter *parameter = &interface->signature.parameters[index];
        const struct leaf *leaf = &interface->signature.inputs.leaves[parameter->first_leaf];
        if (parameter->leaf_count != 1 || leaf->type.kind != SCALAR_INT || leaf->type.bits > 64)
            return problem_set(problem, VERDICT_INVALID, "%s: `%s` is no integer of up to 64 bits", path,
                               parameter->name);
        extent->leaves[i] = parameter->first_leaf;
        interface->sizes[parameter->first_leaf] = true;
    }
    return true;
}

uint64_t extent_value(const struct interface *interface, const struct extent *extent,
                      const struct batch *batch, uint32_t input) {
    if (!extent->formula)
        return extent->fixed;
    int64_t *values = g_newa(int64_t, extent->formula->name_count + 1), result = 0;
    bool huge = false;
    for (int i = 0; i < extent->formula->name_count; i++) {
        const struct domain *domain = interface->domains[extent->leaves[i]];
        uint64_t bits = *batch_word(batch, &interface->signature.inputs.leaves[extent->leaves[i]], input);
        values[i] = domain->is_signed ? sign_extend(bits, domain->type.bits) : (int64_t)MIN(bits, INT64_MAX);
        huge |= values[i] > INT16_MAX;
    }
    if (!formula_evaluate(extent->formula, values, &result))
        return huge ? FAR_TOO_MANY : 0;
    return MIN((uint64_t)MAX(result, 0), FAR_TOO_MANY);
}

uint64_t interface_count(const struct interface *interface, int buffer, const struct batch *batch,
                         uint32_t input) {
    return extent_value(interface, &interface->plans[buffer].count, batch, input);
}

uint64_t interface_bytes(const struct interface *interface, int buffer, const struct batch *batch,
                         uint32_t input) {
    return (interface_count(interface, buffer, batch, input) *
                interface->signature.buffers[buffer].element.bits +
            7) /
           8;
}

uint64_t interface_total_bytes(const struct interface *interface, const struct batch *batch, uint32_t input) {
    uint64_t total = 0;
    for (int i = 0; i < interface->signature.buffer_count; i++) {
        uint64_t bytes = interface_bytes(interface, i, batch, input);
        total += MIN(bytes, FAR_TOO_MANY);
    }
    return total;
}

/* The one scalar type that fills an LLVM type without gaps; else bytes. */
static struct scalar_type element_type(LLVMTargetDataRef data, LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind)
        return element_type(data, LLVMGetElementType(type));
    struct scalar_type element = byte_type;
    for (unsigned i = 0; kind == LLVMStructTypeKind && i < LLVMCountStructElementTypes(type); i++) {
        struct scalar_type field = element_type(data, LLVMStructGetTypeAtIndex(type, i));
        if (i && (field.kind != element.kind || field.bits != element.bits))
            return byte_type;
        element = field;
    }
    if (kind == LLVMStructTypeKind)
        return element;
    char *name = LLVMPrintTypeToString(type);
    bool fills = scalar_from_name(name, &element) && element.bits == 8 * LLVMABISizeOfType(data, type);
    LLVMDisposeMessage(name);
    return fills ? element : byte_type;
}

bool interface_float_at(const struct interface *interface, int buffer, uint64_t byte,
                        struct scalar_type *type) {
    LLVMTypeRef part = interface->plans[buffer].mixed;
    for (uint64_t offset = byte; part && offset < LLVMABISizeOfType(interface->data, part);) {
        LLVMTypeKind kind = LLVMGetTypeKind(part);
        if (kind == LLVMStructTypeKind) {
            unsigned field = LLVMElementAtOffset(interface->data, part, offset);
            offset -= LLVMOffsetOfElement(interface->data, part, field);
            part = LLVMStructGetTypeAtIndex(part, field);
        } else if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind) {
            part = LLVMGetElementType(part);
            offset %= LLVMABISizeOfType(interface->data, part);
        } else {
            *type = element_type(interface->data, part);
            return scalar_is_float(*type) && (byte - offset) * 8 % type->bits == 0;
        }
    }
    return false;
}

static void size_by_type(struct interface *interface, int index, LLVMTargetDataRef data, LLVMTypeRef type) {
    struct buffer *buffer = &interface->signature.buffers[index];
    buffer->element = element_type(data, type);
    buffer->align = MAX(buffer->align, LLVMABIAlignmentOfType(data, type));
    interface->plans[index].mixed = buffer->element.bits == 8 ? type : NULL;
    interface->plans[index].count.fixed = LLVMABISizeOfType(data, type) * 8 / buffer->element.bits;
}

static bool apply_spec(struct interface *interface, int index, const struct arg_spec *spec,
                       struct problem *problem) {
    struct buffer *buffer = &interface->signature.buffers[index];
    struct buffer_plan *plan = &interface->plans[index];
    if (spec && spec->has_type) {
        plan->count.fixed = plan->count.fixed * buffer->element.bits / spec->type.bits;
        buffer->element = spec->type;
        plan->mixed = NULL;
    }
    if (buffer->element.bits > interface->limits->integer_bits)
        return problem_set(problem, VERDICT_ERROR,
                           "the elements of `%s` are over the integer_bits limit of %" PRId64, buffer->name,
                           interface->limits->integer_bits);
    uint32_t bytes = buffer->element.bits % 8 ? 1 : buffer->element.bits / 8;
    buffer->align = MAX(buffer->align, MIN(bytes & -bytes, 8));
    plan->domain = domain_new(interface->arena, buffer->element);
    if (!spec)
        return true;
    buffer->align = spec->align ? spec->align : buffer->align;
    if (spec->has_access) {
        buffer->access = spec->access;
        plan->contents = spec->access == ACCESS_OUT || spec->access == ACCESS_SCRATCH ? CONTENTS_GARBAGE
                                                                                      : CONTENTS_GENERATED;
    }
    if (!domain_restrict(interface->arena, plan->domain, spec, problem))
        return false;
    if (!plan->domain->whole)
        plan->contents = CONTENTS_GENERATED;
    return !spec->count ||
           interface_bind(interface, spec->count, arena_printf(interface->arena, "/args/%s/count", spec->key),
                          &plan->count, problem);
}

static LLVMTypeRef attribute_type(const struct interface *interface, int parameter, const char *name) {
    LLVMAttributeRef attribute = ir_attribute(interface->reference, parameter + 1, name);
    attribute = attribute ? attribute : ir_attribute(interface->kernel, parameter + 1, name);
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

bool interface_add_pointer(struct interface *interface, const struct target *target, int parameter,
                           const struct arg_spec *spec, struct problem *problem) {
    int index = interface->signature.parameters[parameter].buffer;
    struct buffer *buffer = &interface->signature.buffers[index];
    *buffer = (struct buffer){interface->signature.parameters[parameter].name, .element = byte_type,
                              .align = reach_alignment_needed(interface->reference, parameter)};
    LLVMTypeRef by_value = attribute_type(interface, parameter, "byval"),
                returned = attribute_type(interface, parameter, "sret");
    by_value = by_value ? by_value : attribute_type(interface, parameter, "byref");
    if (by_value || returned) {
        size_by_type(interface, index, target->data, by_value ? by_value : returned);
        buffer->access = by_value ? ACCESS_SCRATCH : ACCESS_OUT;
        interface->plans[index].contents = by_value ? CONTENTS_GENERATED : CONTENTS_GARBAGE;
    } else if (!spec || !spec->has_type || !spec->count) {
        return problem_set(
            problem, VERDICT_INVALID,
            "/args/%s: the pointer needs a `type` and a `count`, such as {\"type\": \"i32\", \"count\": 16}",
            spec ? spec->key : buffer->name);
    }
    return apply_spec(interface, index, spec, problem);
}

static bool is_private(LLVMValueRef global) {
    return LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == SPACE_WORKGROUP ||
           LLVMGetLinkage(global) == LLVMInternalLinkage || LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

/* Another definition may take its place when the program is linked. */
static bool is_replaceable(LLVMValueRef global) {
    return LLVMIsDeclaration(global) || LLVMGetLinkage(global) == LLVMWeakAnyLinkage ||
           LLVMGetLinkage(global) == LLVMLinkOnceAnyLinkage || LLVMIsExternallyInitialized(global);
}

static uint64_t global_size(LLVMTargetDataRef data, LLVMValueRef global) {
    return LLVMTypeIsSized(LLVMGlobalGetValueType(global))
               ? LLVMABISizeOfType(data, LLVMGlobalGetValueType(global))
               : 0;
}

/* NULL unless both start with the same plain bytes. */
static const uint8_t *shared_initial_bytes(struct arena *arena, LLVMTargetDataRef data,
                                           const LLVMValueRef twins[2]) {
    uint64_t size = global_size(data, twins[0]);
    uint8_t *bytes[2];
    for (int i = 0; i < 2; i++)
        if (LLVMIsDeclaration(twins[i]) ||
            !oracle_initial_bytes(twins[i], data, bytes[i] = ARENA_NEW(arena, uint8_t, size + 8)))
            return NULL;
    return memcmp(bytes[0], bytes[1], size) == 0 ? bytes[0] : NULL;
}

static bool is_only_read(LLVMValueRef pointer) {
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        bool is_offset = LLVMIsAGetElementPtrInst(user) ||
                         (LLVMIsAConstantExpr(user) && LLVMGetConstOpcode(user) == LLVMGetElementPtr);
        if (!LLVMIsALoadInst(user) && !(is_offset && is_only_read(user)))
            return false;
    }
    return true;
}

/* A table that lacks its `const`: the reference does not know it, and nothing in its module changes it. */
static bool is_kernels_own_table(const LLVMValueRef twins[2], const struct reach *of_reference) {
    return !g_hash_table_contains(of_reference->seen, twins[1]) && is_only_read(twins[0]);
}

static bool add_global(struct interface *interface, const struct target *target, const LLVMValueRef twins[2],
                       const struct reach *of_reference, struct problem *problem) {
    const struct request *request = target->job->request;
    const char *name = arena_printf(interface->arena, "@%s", ir_name(twins[0]));
    const struct arg_spec *spec = NULL;
    for (int i = 0; i < request->arg_count; i++)
        spec = strcmp(request->args[i].key, name) == 0 ? &request->args[i] : spec;
    bool is_input = is_replaceable(twins[0]) && is_replaceable(twins[1]),
         is_constant = LLVMIsGlobalConstant(twins[1]);
    if ((is_constant && !is_input) || !g_utf8_validate(name, -1, NULL) ||
        interface_find_buffer(interface, name) >= 0)
        return true;
    if (global_size(target->data, twins[0]) > (uint64_t)interface->limits->global_bytes)
        return problem_set(problem, VERDICT_ERROR, "%s is over the global_bytes limit of %" PRId64, name,
                           interface->limits->global_bytes);
    if (spec && spec->count &&
        (spec->count->name_count || !LLVMIsDeclaration(twins[0]) || !LLVMIsDeclaration(twins[1])))
        return problem_set(problem, VERDICT_INVALID,
                           "/args/%s/count: only a declared global takes one, and as a number", name);
    if (LLVMIsDeclaration(twins[0]) && !global_size(target->data, twins[0]) && !(spec && spec->count))
        return problem_set(problem, VERDICT_INVALID,
                           "/args/%s: the global is declared without a size, so it needs a `count`", name);
    const uint8_t *initial =
        is_input || spec ? NULL : shared_initial_bytes(interface->arena, target->data, twins);
    if (!is_input && !spec && (!initial || is_kernels_own_table(twins, of_reference)))
        return true;
    int index = interface->signature.buffer_count++;
    interface->signature.buffers[index] =
        (struct buffer){name, name + 1, byte_type, is_constant ? ACCESS_IN : ACCESS_INOUT, .align = 1};
    interface->plans[index] = (struct buffer_plan){.contents = CONTENTS_GENERATED, .initial = initial};
    interface->has_state |= initial != NULL;
    if (LLVMTypeIsSized(LLVMGlobalGetValueType(twins[0])))
        size_by_type(interface, index, target->data, LLVMGlobalGetValueType(twins[0]));
    return apply_spec(interface, index, spec, problem);
}

/* A global counts if both modules have it and the rest of a program could see it. */
bool interface_add_globals(struct interface *interface, const struct target *target, const GPtrArray *globals,
                           struct problem *problem) {
    struct reach *of_reference = reach_new(interface->arena);
    reach_add(of_reference, interface->reference);
    for (guint i = 0; i < globals->len; i++) {
        const char *name = ir_name(globals->pdata[i]);
        const LLVMValueRef twins[2] = {LLVMGetNamedGlobal(LLVMGetGlobalParent(interface->kernel), name),
                                       LLVMGetNamedGlobal(LLVMGetGlobalParent(interface->reference), name)};
        if (twins[0] && twins[1] && !is_private(twins[0]) && !is_private(twins[1]) &&
            global_size(target->data, twins[0]) == global_size(target->data, twins[1]) &&
            !add_global(interface, target, twins, of_reference, problem))
            return false;
    }
    return true;
}

/* Tries every combination of each size's least and greatest value. Returns the most for one input. */
static uint64_t find_most_bytes(struct interface *interface) {
    const struct leaves *inputs = &interface->signature.inputs;
    g_autoptr(inputs_t) corner = inputs_new(interface, 1);
    uint64_t most = 0;
    unsigned sizes = 0;
    for (uint32_t leaf = 0; leaf < inputs->count; leaf++)
        sizes += interface->sizes[leaf];
    for (int i = 0; i < interface->signature.buffer_count; i++)
        interface->signature.buffers[i].most_bytes = 0;
    for (unsigned ends = 0; ends < 1U << MIN(sizes, MOST_SIZES_COMBINED); ends++) {
        for (uint32_t leaf = 0, size = 0; leaf < inputs->count; leaf++)
            if (interface->sizes[leaf])
                *batch_word(&corner->batch, &inputs->leaves[leaf], 0) =
                    domain_narrow_end(interface->domains[leaf], ends >> size++ % MOST_SIZES_COMBINED & 1);
        for (int i = 0; i < interface->signature.buffer_count; i++) {
            struct buffer *buffer = &interface->signature.buffers[i];
            buffer->most_bytes = MAX(buffer->most_bytes, interface_bytes(interface, i, &corner->batch, 0));
        }
        most = MAX(most, interface_total_bytes(interface, &corner->batch, 0));
    }
    return most;
}

bool interface_bound_sizes(struct interface *interface, struct problem *problem) {
    static const uint64_t assumed_ends[] = {1100, 300, 130, 70, 35, 18, 9};
    uint32_t count = interface->signature.inputs.count;
    interface->own_lasts = ARENA_NEW(interface->arena, uint64_t, count);
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        const struct domain *domain = interface->domains[leaf];
        /* Bounded only by its type, or by the sort of `range` attribute that says it is positive. */
        bool is_open = interface->sizes[leaf] && !domain->stated && !domain->is_signed &&
                       mpz_get_ui(domain->last) >= (INT16_MAX - 1) / domain_narrow_step(domain);
        interface->own_lasts[leaf] = is_open ? mpz_get_ui(domain->last) : 0;
        interface->sizes_assumed |= is_open;
    }
    for (size_t i = 0; interface->sizes_assumed && i < G_N_ELEMENTS(assumed_ends); i++) {
        for (uint32_t leaf = 0; leaf < count; leaf++) {
            struct domain *domain = interface->domains[leaf];
            if (interface->own_lasts[leaf]) {
                uint64_t last = MAX(assumed_ends[i] / domain_narrow_step(domain), 4);
                mpz_set_ui(domain->last, MIN(last, mpz_get_ui(domain->last)));
                domain->whole = false;
            }
        }
        if (find_most_bytes(interface) <= ASSUMED_BYTES)
            break;
    }
    return inputs_within_limit(interface, find_most_bytes(interface), problem);
}
