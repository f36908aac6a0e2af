#include "worker/check/report.h"

#include "worker/ir.h"

#include <inttypes.h>

enum { MOST_HEX_BYTES = 8 << 20, MOST_SCALARS_NAMED = 6 };

const char *const report_stage_subjects[STAGE_COUNT] = {"the kernel", "the lowered IR", "the optimised IR",
                                                        "the machine code"};

char *report_scalars(const struct inputs *inputs, uint32_t input) {
    const struct signature *signature = &inputs->interface->signature;
    GString *text = g_string_new(NULL);
    NUMBER(value);
    for (int i = 0, named = 0; i < signature->parameter_count && named < MOST_SCALARS_NAMED; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        if (parameter->leaf_count != 1)
            continue;
        spot_read(inputs_leaf(inputs, parameter->first_leaf, input), value);
        g_autofree char *explained =
            number_explain(value, signature->inputs.leaves[parameter->first_leaf].type);
        g_string_append_printf(text, "%s %s%s = %s", named++ ? "," : " for",
                               g_ascii_isdigit(*parameter->name) ? "%" : "", parameter->name,
                               *batch_poison(&inputs->batch, parameter->first_leaf, input) ? "poison"
                                                                                           : explained);
    }
    return g_string_free(text, FALSE);
}

/* The next leaves of a value in a batch. */
struct leaf_cursor {
    const struct leaf *leaf;
    uint64_t *words;
    const uint8_t *poison; /* of the next leaf, or NULL */
    size_t capacity;
    uint32_t input;
};

static cJSON *value_json(struct leaf_cursor *cursor, LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMVectorTypeKind || kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind) {
        cJSON *array = cJSON_CreateArray();
        uint64_t count = kind == LLVMVectorTypeKind  ? LLVMGetVectorSize(type)
                         : kind == LLVMArrayTypeKind ? LLVMGetArrayLength2(type)
                                                     : LLVMCountStructElementTypes(type);
        for (uint64_t i = 0; i < MIN(count, UINT16_MAX); i++)
            cJSON_AddItemToArray(array, value_json(cursor, kind == LLVMStructTypeKind
                                                               ? LLVMStructGetTypeAtIndex(type, i)
                                                               : LLVMGetElementType(type)));
        return array;
    }
    NUMBER(value);
    spot_read(spot_of_leaf(cursor->words, cursor->capacity, cursor->leaf++, cursor->input), value);
    g_autofree char *hex = number_to_hex(value);
    bool poison = cursor->poison && *cursor->poison;
    cursor->poison = cursor->poison ? cursor->poison + cursor->capacity : NULL;
    return cJSON_CreateString(poison ? "poison" : hex);
}

static cJSON *bytes_json(const uint8_t *bytes, size_t size) {
    size_t shown = MIN(size, MOST_HEX_BYTES);
    g_autofree char *hex = g_malloc0(2 * shown + 1);
    for (size_t i = 0; i < 2 * shown; i++)
        hex[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "hex", hex);
    if (shown < size)
        cJSON_AddNumberToObject(json, "whole_bytes", (double)size);
    return json;
}

static void add_input_buffer(cJSON *arguments, const struct inputs *inputs, int buffer, uint32_t input) {
    enum contents contents = inputs->interface->plans[buffer].contents;
    if (contents == CONTENTS_GENERATED ||
        (contents == CONTENTS_GARBAGE && !inputs_has_usual_garbage(inputs, buffer, input)))
        cJSON_AddItemToObject(
            arguments, inputs->interface->signature.buffers[buffer].name,
            bytes_json(batch_row(&inputs->batch, buffer, input), inputs->batch.buffers[buffer].sizes[input]));
}

cJSON *report_arguments(const struct inputs *inputs, uint32_t input) {
    const struct signature *signature = &inputs->interface->signature;
    const struct batch *batch = &inputs->batch;
    cJSON *arguments = cJSON_CreateObject();
    for (int i = 0; i < signature->parameter_count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        if (parameter->buffer >= 0) {
            add_input_buffer(arguments, inputs, parameter->buffer, input);
            continue;
        }
        struct leaf_cursor cursor = {&signature->inputs.leaves[parameter->first_leaf], batch->words,
                                     parameter->leaf_count ? batch_poison(batch, parameter->first_leaf, input)
                                                           : NULL,
                                     batch->capacity, input};
        cJSON_AddItemToObject(arguments, parameter->name,
                              value_json(&cursor, LLVMTypeOf(LLVMGetParam(inputs->interface->kernel, i))));
    }
    for (int i = 0; i < signature->buffer_count; i++)
        if (signature->buffers[i].symbol)
            add_input_buffer(arguments, inputs, i, input);
    return arguments;
}

static bool is_all_zero(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (bytes[i])
            return false;
    return true;
}

/* Every output in the data plane; in another plane, the outputs that have anything there. */
static cJSON *plane_json(const struct inputs *inputs, const struct evaluation *evaluation, uint32_t input,
                         enum plane plane) {
    const struct signature *signature = &inputs->interface->signature;
    size_t capacity = inputs->batch.capacity;
    LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(inputs->interface->kernel));
    cJSON *outputs = cJSON_CreateObject();
    struct leaf_cursor cursor = {
        signature->returns.leaves, plane == PLANE_DATA ? evaluation->outcome.words : evaluation->unknown,
        plane == PLANE_DATA && evaluation->poison ? evaluation->poison + input : NULL, capacity, input};
    bool shown = plane == PLANE_DATA;
    for (size_t word = 0; plane == PLANE_UNKNOWN && cursor.words && word < signature->returns.words; word++)
        shown |= cursor.words[word * capacity + input] != 0;
    if (shown && LLVMGetTypeKind(type) != LLVMVoidTypeKind)
        cJSON_AddItemToObject(outputs, "return", value_json(&cursor, type));
    for (int i = 0; i < signature->buffer_count; i++) {
        const struct storage *storage = &evaluation->buffers[i];
        size_t size = inputs->batch.buffers[i].sizes[input];
        if (evaluation->outcome.buffers[i] && storage->planes[plane] &&
            (plane == PLANE_DATA || !is_all_zero(storage->planes[plane] + input * storage->stride, size)))
            cJSON_AddItemToObject(outputs, signature->buffers[i].name,
                                  bytes_json(storage->planes[plane] + input * storage->stride, size));
    }
    return outputs;
}

cJSON *report_outputs(const struct inputs *inputs, const struct evaluation *evaluation, uint32_t input) {
    return plane_json(inputs, evaluation, input, PLANE_DATA);
}

char *report_at(const char *why, LLVMValueRef where) {
    LLVMValueRef function = LLVMIsAArgument(where) ? LLVMGetParamParent(where)
                                                   : LLVMGetBasicBlockParent(LLVMGetInstructionParent(where));
    char *text = g_strstrip(LLVMPrintValueToString(where));
    const char *metadata = strstr(text, ", !");
    char *sentence = g_strdup_printf(
        "%s, at `%.*s` in @%s", why,
        (int)MIN(metadata ? (size_t)(metadata - text) : strcspn(text, "\n"), 200), text, ir_name(function));
    LLVMDisposeMessage(text);
    return sentence;
}

char *report_ending(const struct evaluation *evaluation, uint32_t input) {
    const char *why =
        evaluation->outcome.endings[input] == ENDED_NOT_RUN ? "was not run" : evaluation->outcome.why[input];
    LLVMValueRef where = evaluation->where ? evaluation->where[input] : NULL;
    /* The oracle says what the IR does; an executor names a fault. */
    if (!evaluation->where && evaluation->outcome.endings[input] != ENDED_NOT_RUN &&
        evaluation->outcome.endings[input] != ENDED_AT_LIMIT)
        return g_strconcat("ends with ", why, NULL);
    if (!where || evaluation->outcome.endings[input] == ENDED_NOT_RUN)
        return g_strdup(why);
    return report_at(why, where);
}

static const char *output_name(const struct finding *finding) {
    int buffer = finding->difference.output.buffer;
    return buffer < 0 ? "return" : finding->comparison.inputs->interface->signature.buffers[buffer].name;
}

static void describe_difference(GString *text, const struct finding *finding) {
    const struct comparison *c = &finding->comparison;
    struct output output = finding->difference.output;
    const struct signature *signature = &c->inputs->interface->signature;
    NUMBER(value);
    output_read(c->inputs, c->actual, output, finding->input, PLANE_DATA, value);
    g_autofree char *got = number_explain(value, output.type);
    output_read(c->inputs, c->expected, output, finding->input, PLANE_DATA, value);
    g_autofree char *want = number_explain(value, output.type);
    const char *name = output_name(finding);
    g_string_append_printf(text, "gives %s%s", g_ascii_isdigit(*name) ? "%" : "", name);
    if (output.buffer >= 0 && output.type.bits != signature->buffers[output.buffer].element.bits)
        g_string_append_printf(text, " at bit %" PRIu64, output.index * output.type.bits);
    else if (output.buffer >= 0 || signature->returns.count > 1)
        g_string_append_printf(text, "[%" PRIu64 "]", output.index);
    output_read(c->inputs, c->actual, output, finding->input, PLANE_UNKNOWN, value);
    bool varies = mpz_sgn(value) && output.type.kind != SCALAR_POINTER;
    if (finding->difference.reason == REASON_POISON)
        g_string_append_printf(text, " = poison, not %s", want);
    else
        g_string_append_printf(text, " = %s%s, not %s", got, varies ? " or another value, by undef" : "",
                               want);
    double allowance = scalar_is_float(output.type) ? output_allowance(c, output, finding->input) : 0;
    output_read(c->inputs, c->expected, output, finding->input, PLANE_UNKNOWN, value);
    g_autofree char *open = number_to_hex(value);
    if (allowance > 0)
        g_string_append_printf(text, " within %.3g", allowance);
    else if (mpz_sgn(value) && output.type.kind != SCALAR_POINTER)
        g_string_append_printf(text, " with the bits %.200s free", open);
}

static void add_unless_empty(cJSON *object, const char *name, cJSON *member) {
    if (member->child)
        cJSON_AddItemToObject(object, name, member);
    else
        cJSON_Delete(member);
}

static cJSON *counterexample_json(const struct finding *finding) {
    const struct comparison *c = &finding->comparison;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "args", report_arguments(c->inputs, finding->input));
    if (c->expected != c->actual) {
        cJSON_AddItemToObject(json, "expected", report_outputs(c->inputs, c->expected, finding->input));
        add_unless_empty(json, "unspecified",
                         plane_json(c->inputs, c->expected, finding->input, PLANE_UNKNOWN));
        add_unless_empty(json, "expected_poison",
                         plane_json(c->inputs, c->expected, finding->input, PLANE_POISON));
    }
    if (!finding->difference.in_output)
        return json;
    cJSON_AddItemToObject(json, "actual", report_outputs(c->inputs, c->actual, finding->input));
    add_unless_empty(json, "actual_poison", plane_json(c->inputs, c->actual, finding->input, PLANE_POISON));
    cJSON *first = cJSON_AddObjectToObject(json, "first_difference");
    cJSON_AddStringToObject(first, "name", output_name(finding));
    cJSON_AddNumberToObject(first, "index", (double)finding->difference.output.index);
    cJSON_AddNumberToObject(first, "bits", finding->difference.output.type.bits);
    return json;
}

void report_verdict(cJSON *result, enum verdict verdict, const char *message) {
    static const char *const outdated[] = {"verdict",        "message",  "stage", "reason",
                                           "counterexample", "evidence", "pass"};
    for (size_t i = 0; i < G_N_ELEMENTS(outdated); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(result, outdated[i]);
    cJSON_AddStringToObject(result, "verdict", verdict_names[verdict]);
    g_autofree char *valid = message ? g_utf8_make_valid(message, -1) : NULL;
    if (valid)
        cJSON_AddStringToObject(result, "message", valid);
}

/* For the two differences that surprise people most. */
static const char *hint_for(const struct finding *finding) {
    enum { FEW_PLACES = 16 };
    const struct comparison *c = &finding->comparison;
    struct output output = finding->difference.output;
    if (inputs_change_state(c->inputs, finding->input))
        return "; a global starts with another value than its first, as it may unless it is constant or "
               "internal";
    if (finding->stage != STAGE_KERNEL || !finding->difference.in_output ||
        finding->difference.reason != REASON_VALUE || !scalar_is_float(output.type) ||
        output_allowance(c, output, finding->input) > 0)
        return "";
    NUMBER(want);
    NUMBER(gap);
    output_read(c->inputs, c->expected, output, finding->input, PLANE_DATA, want);
    output_read(c->inputs, c->actual, output, finding->input, PLANE_DATA, gap);
    mpz_sub(gap, gap, want);
    return mpz_sgn(gap) && mpz_cmpabs_ui(gap, FEW_PLACES) <= 0
               ? "; floats compare exactly unless the request has a `tolerance`, or the reference allows "
                 "regrouping (`reassoc`; in C, `#pragma clang fp reassociate(on)`)"
               : "";
}

void report_finding_with(cJSON *result, const struct finding *finding, const char *before,
                         const char *after) {
    g_autoptr(GString) message = g_string_append(g_string_new(before), report_stage_subjects[finding->stage]);
    g_autofree char *arguments = report_scalars(finding->comparison.inputs, finding->input);
    if (finding->way)
        g_string_append_printf(message, ", run %s,", finding->way);
    g_string_append_c(message, ' ');
    if (finding->difference.in_output) {
        describe_difference(message, finding);
    } else {
        g_autofree char *ending = report_ending(finding->comparison.actual, finding->input);
        g_string_append(message, ending);
    }
    g_string_append_printf(message, "%s%s%s%s", *arguments ? "," : "", arguments, after, hint_for(finding));
    report_verdict(result, VERDICT_FAIL, message->str);
    cJSON_AddStringToObject(result, "stage", stage_names[finding->stage]);
    cJSON_AddStringToObject(result, "reason", reason_names[finding->difference.reason]);
    cJSON_AddItemToObject(result, "counterexample", counterexample_json(finding));
}

void report_finding(cJSON *result, const struct finding *finding) {
    report_finding_with(result, finding, "", "");
}
