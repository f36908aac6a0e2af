#include "schema/request.h"

#include "schema/reader.h"

#include <string.h>

enum { MOST_TARGETS = 64, MOST_LABELS = 32, MOST_TAG_BYTES = 512, MOST_MODEL_BYTES = 64 };

static const double default_prove_seconds = 0.3;

static const struct {
    const char *prefix;
    const char *model_start; /* unless empty, it identifies a model that comes without its prefix */
} target_families[] = {{"cpu:", ""}, {"amdgpu:", "gfx"}, {"nvptx:", "sm_"}};

char *target_full_name(const char *name) {
    if (strcmp(name, "cpu") == 0)
        return g_strdup(name);
    for (size_t i = 0; i < G_N_ELEMENTS(target_families); i++) {
        const char *prefix = target_families[i].prefix, *start = target_families[i].model_start;
        bool prefixed = g_str_has_prefix(name, prefix);
        const char *model = prefixed ? name + strlen(prefix) : name;
        size_t length = strspn(model, G_CSET_a_2_z G_CSET_DIGITS "_-.");
        if ((prefixed || *start) && g_str_has_prefix(model, start) && g_ascii_isalnum(model[strlen(start)]) &&
            !model[length] && length <= MOST_MODEL_BYTES)
            return g_strconcat(prefix, model, NULL);
    }
    return NULL;
}

static bool read_target(struct reader *reader, const cJSON *json, void *out) {
    struct request *request = out;
    char *name = cJSON_IsString(json) ? target_full_name(json->valuestring) : NULL;
    if (!name)
        return refuse(reader, "invalid_value",
                      "expected a target: cpu, cpu:MODEL, amdgpu:GFX or nvptx:SM, in lower case and without "
                      "features, such as \"amdgpu:gfx942\"");
    arena_adopt(reader->arena, name, g_free);
    if (g_strv_contains(request->targets, name))
        return refuse(reader, "invalid_value", "the target %s is listed twice", name);
    request->targets[request->target_count++] = name;
    return true;
}

static bool read_targets(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 1, MOST_TARGETS) && read_children(reader, json, read_target, out, 0);
}

static bool read_llvm_version(struct reader *reader, const cJSON *json, void *out) {
    struct request *request = out;
    guint64 major = 0;
    if (!(cJSON_IsString(json) || cJSON_IsNumber(json)) ||
        !g_ascii_string_to_unsigned(json->valuestring, 10, 1, 999, &major, NULL))
        return refuse(reader, "invalid_value", "expected a major version of LLVM, such as \"22\"");
    for (int i = 0; i < request->llvm_count; i++)
        if (request->llvm_versions[i] == (int)major)
            return refuse(reader, "invalid_value", "LLVM %d is listed twice", (int)major);
    request->llvm_versions[request->llvm_count++] = (int)major;
    return true;
}

static bool read_llvm_versions(struct reader *reader, const cJSON *json, void *out) {
    if (!cJSON_IsArray(json))
        return read_llvm_version(reader, json, out);
    return expect_array(reader, json, 1, MOST_LLVM_VERSIONS) &&
           read_children(reader, json, read_llvm_version, out, 0);
}

/* Text that is stored for queries. */
static bool read_tag(struct reader *reader, const cJSON *json, void *out) {
    return read_text(reader, json, out) &&
           (strlen(json->valuestring) <= MOST_TAG_BYTES ||
            refuse(reader, "invalid_value", "expected at most %d bytes", MOST_TAG_BYTES));
}

static bool read_label(struct reader *reader, const cJSON *json, void *out) {
    if (!json->string[0] || strchr(json->string, '=') || strlen(json->string) > MOST_TAG_BYTES)
        return refuse(reader, "invalid_value", "a label's name has 1 to %d bytes, and no '='",
                      MOST_TAG_BYTES);
    return read_tag(reader, json, out);
}

static bool read_labels(struct reader *reader, const cJSON *json, void *out) {
    const char *text = NULL;
    *(const cJSON **)out = json;
    if (!expect_object(reader, json))
        return false;
    if (cJSON_GetArraySize(json) > MOST_LABELS)
        return refuse(reader, "invalid_value", "a job has at most %d labels", MOST_LABELS);
    return read_children(reader, json, read_label, &text, 0);
}

static bool read_own_kernel(struct reader *reader, const cJSON *json, void *out) {
    struct kernel_spec *kernel = out;
    if (!read_kernel(reader, json, kernel))
        return false;
    if (kernel->source || strcmp(kernel->kind, "llvm") != 0)
        return true;
    g_string_append(reader->path, "/source");
    return refuse(reader, "missing_field", "\"source\" is required");
}

static bool read_reference(struct reader *reader, const cJSON *json, void *out) {
    struct kernel_spec *reference = ARENA_NEW(reader->arena, struct kernel_spec, 1);
    *(const struct kernel_spec **)out = reference;
    return read_kernel(reader, json, reference);
}

static bool read_lowering(struct reader *reader, const cJSON *json, void *out) {
    static const char *const names[] = {"subbyte"};
    int index = 0;
    *(bool *)out = true;
    return READ_CHOICE(reader, json, "lowering", names, &index);
}

static bool read_lowerings(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 0, INT_MAX) && read_children(reader, json, read_lowering, out, 0);
}

static bool read_trials(struct reader *reader, const cJSON *json, void *out) {
    return read_whole(reader, json, 0, INT64_MAX, out);
}

static bool read_seed(struct reader *reader, const cJSON *json, void *out) {
    struct request *request = out;
    request->has_seed = cJSON_IsString(json) ? g_ascii_string_to_unsigned(json->valuestring, 10, 0,
                                                                          UINT64_MAX, &request->seed, NULL)
                                             : json_whole_number(json, &request->seed);
    return request->has_seed ||
           refuse(reader, "invalid_value", "expected a decimal string, from 0 to 2^64 - 1");
}

static bool read_case(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"args", read_named_values, offsetof(struct case_spec, args), false},
        {"expect", read_named_values, offsetof(struct case_spec, expect), false},
        {0},
    };
    return read_fields(reader, json, fields, out);
}

static bool read_cases(struct reader *reader, const cJSON *json, void *out) {
    struct request *request = out;
    request->case_count = cJSON_GetArraySize(json);
    request->cases = ARENA_NEW(reader->arena, struct case_spec, request->case_count);
    return expect_array(reader, json, 0, INT_MAX) &&
           read_children(reader, json, read_case, request->cases, sizeof *request->cases);
}

static bool read_tolerance(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"ulp", read_amount, offsetof(struct tolerance, ulp), false},
        {"rel", read_amount, offsetof(struct tolerance, rel), false},
        {"abs", read_amount, offsetof(struct tolerance, abs), false},
        {0},
    };
    ((struct tolerance *)out)->given = true;
    if (!read_fields(reader, json, fields, out))
        return false;
    return (json->child && (!json_member(json, "ulp") || !json->child->next)) ||
           refuse(reader, "invalid_value", "a tolerance is {\"ulp\": N}, or {\"rel\": X, \"abs\": Y}");
}

/* A feature that is false, true, or an object of options. */
static bool read_options(struct reader *reader, const cJSON *json, const struct field *fields, void *out) {
    if (cJSON_IsObject(json))
        return read_fields(reader, json, fields, out);
    return cJSON_IsBool(json) ||
           refuse(reader, "invalid_value", "expected false, true or {\"%s\": ...}", fields->name);
}

static bool read_prove(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {{"seconds", read_amount, 0, false}, {0}};
    if (cJSON_IsFalse(json))
        *(double *)out = 0;
    return read_options(reader, json, fields, out);
}

static bool read_timing(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"args", read_named_values, offsetof(struct request, timing_args), false}, {0}};
    ((struct request *)out)->timing = !cJSON_IsFalse(json);
    return read_options(reader, json, fields, out);
}

static const struct field request_fields[] = {
    {"name", read_tag, offsetof(struct request, name), false},
    {"kernel", read_own_kernel, offsetof(struct request, kernel), true},
    {"reference", read_reference, offsetof(struct request, reference), false},
    {"targets", read_targets, 0, false},
    {"llvm", read_llvm_versions, 0, false},
    {"reduce", read_flag, offsetof(struct request, reduce), false},
    {"passes", read_passes, offsetof(struct request, passes), false},
    {"lowerings", read_lowerings, offsetof(struct request, lower_subbyte), false},
    {"args", read_args, 0, false},
    {"trials", read_trials, offsetof(struct request, trials), false},
    {"seed", read_seed, 0, false},
    {"cases", read_cases, 0, false},
    {"tolerance", read_tolerance, offsetof(struct request, tolerance), false},
    {"prove", read_prove, offsetof(struct request, prove_seconds), false},
    {"poison_inputs", read_flag, offsetof(struct request, poison_inputs), false},
    {"launch", read_launch, offsetof(struct request, launch), false},
    {"timing", read_timing, 0, false},
    {"baseline", read_flag, offsetof(struct request, baseline), false},
    {"repository", read_tag, offsetof(struct request, repository), false},
    {"commit", read_tag, offsetof(struct request, commit), false},
    {"branch", read_tag, offsetof(struct request, branch), false},
    {"labels", read_labels, offsetof(struct request, labels), false},
    {0},
};

static bool read_request(struct reader *reader, const cJSON *json, void *out) {
    struct request *request = out;
    *request = (struct request){
        .json = json,
        .targets = ARENA_NEW(reader->arena, const char *, MOST_TARGETS + 1),
        .passes = "default<O3>",
        .trials = -1,
        .prove_seconds = default_prove_seconds,
        .timing = true,
        .baseline = true,
    };
    if (!read_fields(reader, json, request_fields, request))
        return false;
    if (request->target_count == 0)
        request->targets[request->target_count++] = "cpu";
    return true;
}

struct request *request_read(struct arena *arena, const char *text, size_t length,
                             const struct limits *limits, struct refusal *refusal) {
    struct request *request = ARENA_NEW(arena, struct request, 1);
    return read_document(arena, text, length, limits, refusal, read_request, request) ? request : NULL;
}
