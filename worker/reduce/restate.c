#include "worker/reduce/restate.h"

#include "common/json.h"
#include "worker/check/check.h"
#include "worker/check/kinds.h"
#include "worker/check/report.h"
#include "worker/ir.h"

struct restating {
    const struct request *request;
    const struct inputs *one;
    const cJSON *given; /* the case's arguments, or NULL */
    const cJSON *own;   /* has the buffers that Assay fills itself */
    cJSON *args, *values;
};

static void add_copy(cJSON *object, const char *name, const cJSON *value) {
    if (value)
        json_set(object, name, cJSON_Duplicate(value, true));
}

static cJSON *stated_spec(const struct restating *r, int position) {
    const cJSON *spec = NULL;
    cJSON_ArrayForEach (spec, json_member(r->request->json, "args"))
        if (interface_find_parameter(r->one->interface, spec->string) == position)
            return cJSON_Duplicate(spec, true);
    return cJSON_CreateObject();
}

static void fix_buffer(const struct restating *r, int index, cJSON *spec) {
    const struct interface *interface = r->one->interface;
    const struct buffer *buffer = &interface->signature.buffers[index];
    const char *family = buffer->element.kind == SCALAR_BFLOAT ? "bf"
                         : scalar_is_float(buffer->element)    ? "f"
                                                               : "i";
    json_set(spec, "type",
             cJSON_CreateString(arena_printf(interface->arena, "%s%u", family, buffer->element.bits)));
    json_set(spec, "count", cJSON_CreateNumber((double)interface_count(interface, index, &r->one->batch, 0)));
    json_set(spec, "align", cJSON_CreateNumber(buffer->align));
    if (buffer->access != ACCESS_INOUT)
        json_set(spec, "access",
                 cJSON_CreateString(buffer->access == ACCESS_IN    ? "in"
                                    : buffer->access == ACCESS_OUT ? "out"
                                                                   : "scratch"));
}

static void restate_parameter(const struct restating *r, int position, const GArray *filled) {
    const struct interface *interface = r->one->interface;
    const struct parameter *parameter = &interface->signature.parameters[position];
    const cJSON *value = json_member(r->given, parameter->name);
    cJSON *spec = stated_spec(r, position);
    if (parameter->buffer >= 0 && interface->plans[parameter->buffer].count.formula)
        fix_buffer(r, parameter->buffer, spec);
    if (parameter->buffer >= 0 && g_array_index(filled, bool, parameter->buffer))
        value = json_member(r->own, parameter->name);
    if (value && parameter->leaf_count == 1 && interface->sizes[parameter->first_leaf]) {
        cJSON_Delete(spec);
        spec = cJSON_CreateObject();
        cJSON_AddItemToArray(cJSON_AddArrayToObject(spec, "values"), cJSON_Duplicate(value, true));
    }
    LLVMValueRef own = LLVMGetParam(interface->kernel, position);
    if (g_ascii_isdigit(*parameter->name) || !*ir_name(own))
        LLVMSetValueName2(own, "arg", strlen("arg"));
    add_copy(r->values, ir_name(own), value);
    add_copy(r->args, ir_name(own), spec->child ? spec : NULL);
    cJSON_Delete(spec);
}

static void add_globals(cJSON *to, const cJSON *from) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, from)
        if (*item->string == '@')
            add_copy(to, item->string, item);
}

/* Turns the parameters' buffers that a kind fills into inputs, and says which they are. */
static GArray *fill_own_buffers(struct interface *interface, const struct inputs *one) {
    GArray *filled = g_array_new(FALSE, FALSE, sizeof(bool));
    for (int i = 0; i < interface->signature.buffer_count; i++) {
        struct buffer_plan *plan = &interface->plans[i];
        bool is_own = plan->contents == CONTENTS_INITIAL && !interface->signature.buffers[i].symbol;
        if (is_own)
            memcpy(batch_row(&one->batch, i, 0), plan->initial, one->batch.buffers[i].sizes[0]);
        plan->contents = is_own ? CONTENTS_GENERATED : CONTENTS_INITIAL;
        g_array_append_val(filled, is_own);
    }
    return filled;
}

static cJSON *launch_json(const struct launch *launch) {
    cJSON *json = cJSON_CreateObject();
    cJSON *grid = cJSON_AddArrayToObject(json, "grid"), *block = cJSON_AddArrayToObject(json, "block");
    for (int d = 0; d < 3; d++) {
        cJSON_AddItemToArray(grid, cJSON_CreateNumber(launch->grid[d]));
        cJSON_AddItemToArray(block, cJSON_CreateNumber(launch->block[d]));
    }
    cJSON_AddNumberToObject(json, "shared_bytes", launch->shared_bytes);
    return json;
}

/* A value that llvm-reduce makes a parameter keeps its name, by which a case can then know it. */
static cJSON *kernel_json(LLVMValueRef kernel) {
    target_isolate(kernel);
    FOR_EACH_BLOCK (block, kernel)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (!*ir_name(instruction) && LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVoidTypeKind)
                LLVMSetValueName2(instruction, "v", 1);
    char *text = LLVMPrintModuleToString(LLVMGetGlobalParent(kernel));
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "kind", "llvm");
    cJSON_AddStringToObject(json, "source", text);
    cJSON_AddStringToObject(json, "function", ir_name(kernel));
    LLVMDisposeMessage(text);
    return json;
}

cJSON *restate_request(const struct target *target, struct interface *interface, struct problem *problem) {
    static const char *const kept[] = {"passes", "tolerance", "poison_inputs"};
    const struct request *request = target->job->request;
    const cJSON *given = request->case_count ? request->cases[0].args : NULL;
    g_autoptr(inputs_t) one = inputs_new(interface, 1);
    one->batch.count = 1;
    kinds_set_usual(one, 0);
    if (!check_set_scalars(one, 0, given, "/counterexample/args", problem) ||
        !inputs_size_buffers(one, problem))
        return NULL;
    g_autoptr(GArray) filled = fill_own_buffers(interface, one);
    g_autoptr(cJSON) own = report_arguments(one, 0), values = cJSON_CreateObject();
    cJSON *json = cJSON_CreateObject();
    struct restating r = {request, one, given, own, cJSON_AddObjectToObject(json, "args"), values};
    for (int i = 0; i < interface->signature.parameter_count; i++)
        restate_parameter(&r, i, filled);
    add_globals(r.args, json_member(request->json, "args"));
    add_globals(values, given);
    if (given)
        restate_set_case(json, values);
    if (target_is_gpu_kernel(interface->kernel))
        cJSON_AddItemToObject(json, "launch", launch_json(one->batch.launches));
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        add_copy(json, kept[i], json_member(request->json, kept[i]));
    cJSON_AddItemToObject(json, "kernel", kernel_json(interface->kernel));
    return json;
}

void restate_set_case(cJSON *request, const cJSON *arguments) {
    cJSON *cases = cJSON_CreateArray(), *only = cJSON_CreateObject();
    add_copy(only, "args", arguments);
    cJSON_AddItemToArray(cases, only);
    json_set(request, "cases", cases);
}
