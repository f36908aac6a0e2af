#include "worker/front/generated.h"

#include "worker/target/gpu/gpu.h"

#include <inttypes.h>
#include <string.h>

static struct generated_parameter *add_parameter(struct generated *g, const char *name,
                                                 struct scalar_type type) {
    struct generated_parameter *parameter = ARENA_NEW(g->arena, struct generated_parameter, 1);
    *parameter = (struct generated_parameter){
        name, type, .arg.key = name,
        .marks = arena_adopt(g->arena, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                             (GDestroyNotify)g_array_unref)};
    g_ptr_array_add(g->parameters, parameter);
    return parameter;
}

static const cJSON *bound(struct arena *arena, int64_t value) {
    return arena_adopt(arena, cJSON_CreateString(arena_printf(arena, "%" PRId64, value)),
                       (GDestroyNotify)cJSON_Delete);
}

void generated_range(struct generated *g, struct generated_parameter *parameter, int64_t low, int64_t high) {
    parameter->arg.low = bound(g->arena, low);
    parameter->arg.high = bound(g->arena, high);
}

struct generated_parameter *generated_size(struct generated *g, const char *name, int64_t low, int64_t high) {
    struct generated_parameter *size = add_parameter(g, name, (struct scalar_type){SCALAR_INT, 64});
    generated_range(g, size, low, high);
    return size;
}

struct generated_parameter *generated_buffer(struct generated *g, const char *name, struct scalar_type type,
                                             enum access access, const char *count, ...) {
    const char *message = NULL;
    va_list arguments;
    va_start(arguments, count);
    const char *text = arena_adopt(g->arena, g_strdup_vprintf(count, arguments), g_free);
    va_end(arguments);
    struct generated_parameter *buffer = add_parameter(g, name, type);
    buffer->is_buffer = true;
    buffer->arg = (struct arg_spec){name,
                                    .has_type = true,
                                    .has_access = true,
                                    .type = type,
                                    .count = formula_parse(g->arena, text, &message),
                                    .access = access};
    if (!buffer->arg.count)
        g_error("the count of `%s`: %s", name, message);
    return buffer;
}

void generated_mark(struct generated_parameter *size, uint64_t value) {
    g_array_append_val(size->marks, value);
}

void generated_mark_together(struct generated *g, const uint64_t *values, int count) {
    GArray *sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_ptr_array_add(g->joint_marks, g_array_append_vals(sizes, values, count));
}

bool generated_fail(struct generated *g, enum reason reason, cJSON *counterexample, struct problem *problem,
                    const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g->subject->refutation = (struct refutation){true, reason, counterexample};
    return problem_set(problem, VERDICT_FAIL, "%s", message);
}

static bool plan(const struct launch_planner *planner, const uint64_t *scalars, struct launch *launch,
                 struct problem *problem) {
    const struct generated *g = (const struct generated *)planner;
    return g->kind->launch(g, scalars, launch, problem);
}

struct generated *generated_open(const struct kind *kind, const struct target *target,
                                 const struct kernel_spec *spec, LLVMContextRef context,
                                 struct subject *subject, struct problem *problem) {
    struct arena *arena = target->job->arena;
    struct generated *g = ARENA_NEW(arena, struct generated, 1);
    bool is_kernel = spec == &target->job->request->kernel;
    *g = (struct generated){
        {plan},
        kind,
        target,
        arena,
        spec->details,
        .role = is_kernel ? "kernel" : "reference",
        .is_kernel = is_kernel,
        .info = is_kernel && subject->info
                    ? subject->info
                    : arena_adopt(arena, cJSON_CreateObject(), (GDestroyNotify)cJSON_Delete),
        .parameters = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
        .on_grid = is_kernel && kind->launch && target->family->dialect,
        .emitter = {context, .builder = arena_adopt(arena, LLVMCreateBuilderInContext(context),
                                                    (GDestroyNotify)LLVMDisposeBuilder)},
        .joint_marks = arena_adopt(arena, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                   (GDestroyNotify)g_ptr_array_unref),
        .subject = subject};
    return kind->prepare(g, problem) ? g : NULL;
}

/* An entry of `args` may go by the other function's name for a parameter, so the least of them holds for all.
 */
static unsigned assured_alignment(const struct generated *g, const struct generated_parameter *buffer) {
    const struct request *request = g->target->job->request;
    unsigned bytes = buffer->type.bits % 8 ? 1 : buffer->type.bits / 8;
    unsigned align = buffer->arg.align ? buffer->arg.align : MIN(bytes & -bytes, 8);
    for (int i = 0; i < request->arg_count; i++)
        align = request->args[i].align ? MIN(align, request->args[i].align) : align;
    return align;
}

static void describe_parameter(struct generated *g, int position, bool tuned) {
    struct generated_parameter *parameter = generated_parameter(g, position);
    parameter->value = LLVMGetParam(g->emitter.function, position);
    LLVMSetValueName2(parameter->value, parameter->name, strlen(parameter->name));
    if (!parameter->is_buffer)
        return;
    parameter->align = assured_alignment(g, parameter);
    if (!tuned)
        return;
    emit_attribute(&g->emitter, position + 1, "noalias", 0);
    if (parameter->arg.access == ACCESS_IN)
        emit_attribute(&g->emitter, position + 1, "readonly", 0);
}

static void declare(struct generated *g, bool tuned) {
    struct emitter *e = &g->emitter;
    const char *name = tuned ? g->kind->name : arena_printf(g->arena, "%s_plain", g->kind->name);
    bool on_grid = tuned && g->on_grid;
    int count = (int)g->parameters->len;
    LLVMTypeRef *types = ARENA_NEW(g->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = generated_parameter(g, i)->is_buffer
                       ? LLVMPointerTypeInContext(e->context, on_grid ? GPU_GLOBAL : 0)
                       : emit_type(e, generated_parameter(g, i)->type, 0);
    e->module = LLVMModuleCreateWithNameInContext(name, e->context);
    LLVMSetTarget(e->module, g->target->triple);
    LLVMSetModuleDataLayout(e->module, g->target->data);
    e->function = LLVMAddFunction(e->module, name,
                                  LLVMFunctionType(LLVMVoidTypeInContext(e->context), types, count, false));
    emit_attribute(e, LLVMAttributeFunctionIndex, "nounwind", 0);
    if (on_grid) {
        LLVMSetFunctionCallConv(e->function, g->target->family->dialect->kernel_convention);
        g->subject->planner = &g->planner;
    }
    for (int i = 0; i < count; i++)
        describe_parameter(g, i, tuned);
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, e->function, "entry"));
}

LLVMValueRef generated_write(struct generated *g, bool tuned, struct problem *problem) {
    declare(g, tuned);
    if (!(tuned ? g->kind->tuned : g->kind->plain)(g, problem))
        return NULL;
    LLVMBuildRetVoid(g->emitter.builder);
    return front_verify_own(g->emitter.module, problem) ? g->emitter.function : NULL;
}
