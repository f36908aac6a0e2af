/* Pairs the two functions' parameters, names them, and gives each scalar its domain. */
#include "worker/check/interface.h"

#include "worker/check/kinds.h"
#include "worker/check/launch.h"
#include "worker/check/reach.h"
#include "worker/ir.h"
#include "worker/oracle/oracle.h"
#include "worker/shape.h"

static size_t name_length(const char *name) {
    return strlen(name) - (g_str_has_suffix(name, ".coerce") ? strlen(".coerce") : 0);
}

int interface_find_parameter(const struct interface *interface, const char *name) {
    const LLVMValueRef functions[] = {interface->kernel, interface->reference};
    int count = (int)LLVMCountParams(interface->kernel);
    guint64 position = 0;
    name += *name == '%';
    if (count && g_ascii_string_to_unsigned(name, 10, 0, count - 1, &position, NULL))
        return (int)position;
    for (size_t f = 0; *name && f < G_N_ELEMENTS(functions); f++)
        for (int i = 0; i < count; i++) {
            const char *own = ir_name(LLVMGetParam(functions[f], i));
            if (name_length(own) == name_length(name) && strncmp(own, name, name_length(own)) == 0)
                return i;
        }
    return -1;
}

int interface_find_buffer(const struct interface *interface, const char *name) {
    const struct signature *signature = &interface->signature;
    for (int i = 0; i < signature->buffer_count; i++)
        if (signature->buffers[i].symbol && strcmp(signature->buffers[i].name, name) == 0)
            return i;
    int parameter = interface_find_parameter(interface, name);
    return parameter < 0 ? -1 : signature->parameters[parameter].buffer;
}

bool interface_refuse_name(const struct interface *interface, const char *path, const char *name,
                           struct problem *problem) {
    g_autoptr(GString) list =
        g_string_new(interface->signature.parameter_count ? "the parameters are" : "there are none");
    for (int i = 0; i < interface->signature.parameter_count; i++)
        g_string_append_printf(list, "%s %s", i ? "," : "", interface->signature.parameters[i].name);
    return problem_set(problem, VERDICT_INVALID, "%s: no parameter is named `%.100s`; %s", path, name,
                       list->str);
}

static const char *parameter_name(const struct interface *interface, int index) {
    const LLVMValueRef functions[] = {interface->kernel, interface->reference};
    for (size_t f = 0; f < G_N_ELEMENTS(functions); f++) {
        const char *own = ir_name(LLVMGetParam(functions[f], index));
        const char *name = arena_printf(interface->arena, "%.*s", (int)name_length(own), own);
        if (interface_find_parameter(interface, name) == index && strcmp(name, "return") != 0 &&
            g_utf8_validate(name, -1, NULL))
            return name;
    }
    return arena_printf(interface->arena, "%d", index);
}

/* The scalars of a type that both functions must have in one place. Pointers match in any address space. */
static bool paired_shape(const struct target *target, const LLVMTypeRef types[2], const char *what,
                         struct shape *shape, struct problem *problem) {
    struct shape other;
    if (!shape_of_type(target->job->arena, target->data, types[0], target->job->limits, shape, problem) ||
        !shape_of_type(target->job->arena, target->data, types[1], target->job->limits, &other, problem))
        return false;
    bool same = shape->count == other.count;
    for (uint32_t i = 0; same && i < shape->count; i++)
        same = shape->leaves[i].type.kind == other.leaves[i].type.kind &&
               shape->leaves[i].type.bits == other.leaves[i].type.bits;
    if (same)
        return true;
    char *names[2] = {LLVMPrintTypeToString(types[0]), LLVMPrintTypeToString(types[1])};
    problem_set(problem, VERDICT_INVALID, "%s is %.200s in the kernel but %.200s in the reference", what,
                names[0], names[1]);
    LLVMDisposeMessage(names[0]);
    LLVMDisposeMessage(names[1]);
    return false;
}

static void add_leaves(struct leaves *leaves, const struct shape *shape) {
    for (uint32_t i = 0; i < shape->count; i++) {
        leaves->leaves[leaves->count++] = (struct leaf){shape->leaves[i].type, leaves->words};
        leaves->words += scalar_words(shape->leaves[i].type);
    }
}

static bool pair_parameters(struct interface *interface, const struct target *target,
                            struct problem *problem) {
    struct signature *signature = &interface->signature;
    struct shape *shapes = ARENA_NEW(interface->arena, struct shape, signature->parameter_count), returned;
    uint32_t total = 0;
    for (int i = 0; i < signature->parameter_count; i++) {
        const LLVMTypeRef types[2] = {LLVMTypeOf(LLVMGetParam(interface->kernel, i)),
                                      LLVMTypeOf(LLVMGetParam(interface->reference, i))};
        bool is_pointer = LLVMGetTypeKind(types[0]) == LLVMPointerTypeKind &&
                          LLVMGetTypeKind(types[1]) == LLVMPointerTypeKind;
        const char *name = parameter_name(interface, i);
        if (!is_pointer &&
            !paired_shape(target, types, arena_printf(interface->arena, "parameter `%s`", name), &shapes[i],
                          problem))
            return false;
        for (uint32_t leaf = 0; leaf < shapes[i].count; leaf++)
            if (shapes[i].leaves[leaf].type.kind == SCALAR_POINTER)
                return problem_set(problem, VERDICT_UNSUPPORTED, "parameter `%s` has pointers inside it",
                                   name);
        signature->parameters[i] =
            (struct parameter){name, is_pointer ? signature->buffer_count++ : -1, total, shapes[i].count};
        total += shapes[i].count;
    }
    const LLVMTypeRef types[2] = {LLVMGetReturnType(LLVMGlobalGetValueType(interface->kernel)),
                                  LLVMGetReturnType(LLVMGlobalGetValueType(interface->reference))};
    if (!paired_shape(target, types, "the result", &returned, problem))
        return false;
    signature->inputs.leaves = ARENA_NEW(interface->arena, struct leaf, total);
    signature->returns.leaves = ARENA_NEW(interface->arena, struct leaf, returned.count);
    for (int i = 0; i < signature->parameter_count; i++)
        add_leaves(&signature->inputs, &shapes[i]);
    add_leaves(&signature->returns, &returned);
    interface->domains = ARENA_NEW(interface->arena, struct domain *, total);
    interface->sizes = ARENA_NEW(interface->arena, bool, total);
    interface->has_pointers = signature->buffer_count > 0;
    return true;
}

/* Outside the reference's `range` an argument is poison, so nothing would be compared there. */
static void keep_range_attribute(const struct interface *interface, int index, struct domain *domain) {
    NUMBER(low);
    NUMBER(high);
    NUMBER(modulus);
    if (!oracle_range_attribute(interface->reference, index + 1, low, high) || mpz_cmp(low, high) == 0)
        return;
    mpz_setbit(modulus, domain->type.bits);
    if (mpz_cmp(low, high) > 0)
        mpz_sub(low, low, modulus);
    mpz_sub_ui(high, high, 1);
    domain_set_range(domain, low, high);
}

static bool add_scalars(struct interface *interface, int index, const struct arg_spec *spec,
                        struct problem *problem) {
    const struct parameter *parameter = &interface->signature.parameters[index];
    LLVMAttributeRef classes = ir_attribute(interface->reference, index + 1, "nofpclass");
    struct domain *domain = NULL;
    if (spec && (spec->has_type || spec->count || spec->has_access || spec->align))
        return problem_set(problem, VERDICT_INVALID,
                           "/args/%s: `type`, `count`, `access` and `align` are for pointers", spec->key);
    for (uint32_t leaf = parameter->first_leaf; leaf < parameter->first_leaf + parameter->leaf_count;
         leaf++) {
        struct scalar_type type = interface->signature.inputs.leaves[leaf].type;
        if (!domain || domain->type.kind != type.kind || domain->type.bits != type.bits) {
            domain = domain_new(interface->arena, type);
            keep_range_attribute(interface, index, domain);
            domain->excluded_classes = classes ? LLVMGetEnumAttributeValue(classes) : 0;
            if (spec && !domain_restrict(interface->arena, domain, spec, problem))
                return false;
        }
        interface->domains[leaf] = domain;
    }
    return true;
}

static bool apply_args(struct interface *interface, const struct target *target, struct problem *problem) {
    const struct request *request = target->job->request;
    const struct signature *signature = &interface->signature;
    const struct arg_spec **specs =
        ARENA_NEW(interface->arena, const struct arg_spec *, signature->parameter_count);
    for (const struct arg_spec *spec = request->args; spec < request->args + request->arg_count; spec++) {
        int index = interface_find_parameter(interface, spec->key);
        if (index < 0 && interface_find_buffer(interface, spec->key) < 0)
            return interface_refuse_name(interface, "/args", spec->key, problem);
        if (index >= 0 && specs[index])
            return problem_set(problem, VERDICT_INVALID, "/args: `%s` and `%s` are the same parameter",
                               specs[index]->key, spec->key);
        if (index >= 0)
            specs[index] = spec;
    }
    if (!kinds_complete_args(interface, specs, problem))
        return false;
    for (int i = 0; i < signature->parameter_count; i++)
        if (!(signature->parameters[i].buffer < 0
                  ? add_scalars(interface, i, specs[i], problem)
                  : interface_add_pointer(interface, target, i, specs[i], problem)))
            return false;
    return true;
}

struct interface *interface_build(const struct target *target, const struct subject *subject,
                                  struct problem *problem) {
    struct arena *arena = target->job->arena;
    struct interface *interface = ARENA_NEW(arena, struct interface, 1);
    *interface = (struct interface){arena,
                                    target->job->limits,
                                    .kernel = subject->kernel,
                                    .reference = subject->reference,
                                    .generated = subject->generated,
                                    .data = target->data};
    unsigned count = LLVMCountParams(subject->kernel);
    if (count != LLVMCountParams(subject->reference)) {
        problem_set(problem, VERDICT_INVALID, "the kernel has %u parameters but the reference has %u", count,
                    LLVMCountParams(subject->reference));
        return NULL;
    }
    struct reach *reach = reach_new(arena);
    reach_add(reach, subject->kernel);
    reach_add(reach, subject->reference);
    interface->signature.parameter_count = (int)count;
    interface->signature.parameters = ARENA_NEW(arena, struct parameter, count);
    interface->signature.buffers = ARENA_NEW(arena, struct buffer, count + reach->globals->len);
    interface->plans = ARENA_NEW(arena, struct buffer_plan, count + reach->globals->len);
    bool built = pair_parameters(interface, target, problem) &&
                 interface_add_globals(interface, target, reach->globals, problem) &&
                 apply_args(interface, target, problem) && launch_bind(interface, target, subject, problem) &&
                 interface_bound_sizes(interface, problem) && kinds_finish(interface, problem);
    return built ? interface : NULL;
}
