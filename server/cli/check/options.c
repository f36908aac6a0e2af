#include "schema/request.h"
#include "server/cli/check/check.h"
#include "server/cli/terminal.h"

#include <string.h>

/* How an option's values become a request's field. */
enum form { FORM_TEXT, FORM_JSON, FORM_TEXTS, FORM_JSONS, FORM_PAIRS, FORM_TRUE, FORM_FALSE };

static const struct field_option {
    const char *option, *field;
    enum form form;
    const char *placeholder, *help;
} field_options[] = {
    {"target", "targets", FORM_TEXTS, "TARGET", "cpu, cpu:MODEL, amdgpu:GFX or nvptx:SM; may be repeated"},
    {"llvm", "llvm", FORM_TEXTS, "N", "A major version of LLVM; may be repeated"},
    {"args", "args", FORM_JSON, "JSON", "Ranges of scalars, and types and sizes of buffers"},
    {"passes", "passes", FORM_TEXT, "PIPELINE", "An opt pipeline (default<O3>)"},
    {"lowering", "lowerings", FORM_TEXTS, "NAME", "One of Assay's own rewrites; may be repeated"},
    {"reference-json", "reference", FORM_JSON, "JSON", "A reference of another kind, such as a decode plan"},
    {"trials", "trials", FORM_JSON, "N", "How many inputs to generate"},
    {"seed", "seed", FORM_TEXT, "N", "The same seed gives the same inputs"},
    {"case", "cases", FORM_JSONS, "JSON", "A given input, as {\"args\": ...}; may be repeated"},
    {"tolerance", "tolerance", FORM_JSON, "JSON", "{\"ulp\": N}, or {\"rel\": X, \"abs\": Y}"},
    {"prove", "prove", FORM_JSON, "JSON", "false, or {\"seconds\": N} for the solver"},
    {"poison-inputs", "poison_inputs", FORM_TRUE, NULL, "Also try poison arguments"},
    {"launch", "launch", FORM_JSON, "JSON", "A GPU kernel's grid and block"},
    {"timing", "timing", FORM_JSON, "JSON", "The arguments to time, as {\"args\": ...}"},
    {"no-timing", "timing", FORM_FALSE, NULL, "Do not time the machine code"},
    {"reduce", "reduce", FORM_TRUE, NULL, "Shrink each failure into a reproducer, with a report"},
    {"repository", "repository", FORM_TEXT, "TEXT", "Stored with each job"},
    {"commit", "commit", FORM_TEXT, "TEXT", "Stored with each job"},
    {"branch", "branch", FORM_TEXT, "TEXT", "Stored with each job"},
    {"label", "labels", FORM_PAIRS, "NAME=VALUE", "Stored with each job; may be repeated"},
};

enum { FIELD_OPTION_COUNT = G_N_ELEMENTS(field_options) };

struct given {
    char **values;
    gboolean flag;
};

/* Returns NULL, or what is wrong, for g_free. */
static char *add_value(cJSON *container, const struct field_option *row, const char *text) {
    if (row->form == FORM_PAIRS) {
        g_auto(GStrv) parts = g_strsplit(text, "=", 2);
        if (g_strv_length(parts) != 2)
            return g_strdup_printf("--%s: expected NAME=VALUE, not \"%s\"", row->option, text);
        cJSON_AddStringToObject(container, parts[0], parts[1]);
        return NULL;
    }
    struct json_error error = {0};
    cJSON *value = row->form == FORM_TEXT || row->form == FORM_TEXTS
                       ? cJSON_CreateString(text)
                       : json_parse(text, strlen(text), SIZE_MAX, &error);
    if (!value)
        return g_strdup_printf("--%s: line %zu, column %zu: %s", row->option, error.line, error.column,
                               error.message);
    cJSON_AddItemToArray(container, value);
    return NULL;
}

static char *add_field(cJSON *fields, const struct field_option *row, const struct given *given) {
    if (!given->values && !given->flag)
        return NULL;
    bool single = row->form == FORM_TEXT || row->form == FORM_JSON;
    if (json_member(fields, row->field) || (single && given->values && given->values[1]))
        return g_strdup_printf("--%s: \"%s\" is given twice", row->option, row->field);
    if (given->flag) {
        cJSON_AddBoolToObject(fields, row->field, row->form == FORM_TRUE);
        return NULL;
    }
    g_autoptr(cJSON) values = row->form == FORM_PAIRS ? cJSON_CreateObject() : cJSON_CreateArray();
    for (char **text = given->values; *text; text++) {
        char *fault = add_value(values, row, *text);
        if (fault)
            return fault;
    }
    cJSON_AddItemToObject(fields, row->field,
                          single ? cJSON_DetachItemFromArray(values, 0) : g_steal_pointer(&values));
    return NULL;
}

/* A fault in an option is reported once and by the option's name, not for every job. */
static char *check_fields(struct check *check) {
    g_autoptr(cJSON) trial = cJSON_Duplicate(check->options.fields, true);
    cJSON_AddRawToObject(trial, "kernel", "{\"kind\": \"llvm\", \"source\": \"\"}");
    g_autofree char *text = json_print(trial);
    struct refusal refusal;
    const struct request *request =
        request_read(check->arena, text, strlen(text), &check->options.limits, &refusal);
    if (request) {
        for (int i = 0; i < request->llvm_count; i++)
            check->options.llvm = MIN(check->options.llvm ?: INT_MAX, request->llvm_versions[i]);
        return NULL;
    }
    for (const struct field_option *row = field_options; row < field_options + FIELD_OPTION_COUNT; row++)
        if (*refusal.path && g_str_has_prefix(refusal.path + 1, row->field)) {
            const char *rest = refusal.path + 1 + strlen(row->field);
            return g_strdup_printf("--%s%s%s: %s", row->option, *rest ? " at " : "", rest, refusal.message);
        }
    return g_strdup_printf("the options: %s", refusal.message);
}

static char *set_limits(struct limits *limits, char **settings) {
    char *fault = NULL;
    for (; !fault && settings && *settings; settings++)
        fault = limits_set(limits, *settings);
    return fault;
}

/* The user's pipeline runs here, in opt; the service then compiles its output as it stands. */
static char *prepare_plugin(struct check *check) {
    struct check_options *options = &check->options;
    const char *passes = json_member_text(options->fields, "passes");
    if (!passes || !*passes)
        return g_strdup("--plugin needs --passes");
    if (options->reference || options->reference_file)
        return g_strdup("with --plugin, each function's reference is its original");
    if (!g_file_test(options->plugin, G_FILE_TEST_IS_REGULAR))
        return g_strdup_printf("--plugin: there is no file %s", options->plugin);
    options->plugin = arena_adopt(check->arena, g_canonicalize_filename(options->plugin, NULL), g_free);
    options->plugin_passes = arena_printf(check->arena, "%s", passes);
    cJSON_ReplaceItemInObjectCaseSensitive(options->fields, "passes", cJSON_CreateString(""));
    return NULL;
}

static char *parse(struct check *check, struct given *given, char ***limits, int argc, char **argv) {
    struct check_options *o = &check->options;
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry own[] = {
        {"function", 0, 0, many, &o->functions, "Check only this function; may be repeated", "NAME"},
        {"reference", 0, 0, one, &o->reference, "The function that says what is right", "NAME"},
        {"reference-file", 0, 0, one, &o->reference_file, "The file that holds the reference", "FILE"},
        {"cflag", 0, 0, many, &o->cflags, "One more argument for clang; may be repeated", "FLAG"},
        {"plugin", 0, 0, one, &o->plugin, "Check what --passes makes of each function in opt", "LIB"},
        {"findings", 0, 0, one, &o->findings, "Where --reduce saves its files (" FINDINGS_FOLDER ")",
         "FOLDER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &o->in_flight, "Jobs in flight (one for each processor)", "N"},
        {"limit", 0, 0, many, limits, "Change a limit, as for `assay serve`", "NAME=VALUE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &o->json, "Print the jobs as JSON", NULL},
        {"junit", 0, 0, one, &o->junit, "Also write JUnit XML", "FILE"},
        {"markdown", 0, 0, one, &o->markdown, "Also write a summary in Markdown", "FILE"},
        {G_OPTION_REMAINING, 0, 0, many, &o->files, NULL, "[FILE|FOLDER...]"},
        {0},
    };
    GOptionEntry fields[FIELD_OPTION_COUNT + 1] = {0};
    for (int i = 0; i < FIELD_OPTION_COUNT; i++) {
        const struct field_option *row = &field_options[i];
        fields[i] =
            row->placeholder
                ? (GOptionEntry){row->option, 0, 0, many, &given[i].values, row->help, row->placeholder}
                : (GOptionEntry){row->option, 0, 0, G_OPTION_ARG_NONE, &given[i].flag, row->help, NULL};
    }
    GOptionEntry address[ADDRESS_OPTION_COUNT + 1];
    address_options(&o->address, "Use this service instead of a private one", address);
    return terminal_read_options(check->arena, argc, argv,
                                 "Checks .ll, .bc, .c, .hip, .cl and .json files, or the source files in a "
                                 "folder; by default, " MANIFEST_FILE ".",
                                 "Exits with 0 if all passed, 1 if any failed, and otherwise 2.",
                                 (const GOptionEntry *[]){fields, own, address, NULL});
}

char *options_read(struct check *check, int argc, char **argv) {
    struct check_options *options = &check->options;
    struct given given[FIELD_OPTION_COUNT] = {0};
    char **limits = NULL;
    options->in_flight = (int)MIN(g_get_num_processors(), 16);
    options->limits = default_limits;
    options->fields = arena_adopt(check->arena, cJSON_CreateObject(), (GDestroyNotify)cJSON_Delete);
    char *fault = parse(check, given, &limits, argc, argv);
    for (int i = 0; !fault && i < FIELD_OPTION_COUNT; i++)
        fault = add_field(options->fields, &field_options[i], &given[i]);
    if (!fault && (options->in_flight < 1 || options->in_flight > MOST_IN_FLIGHT))
        fault = g_strdup_printf("--jobs: expected a number from 1 to %d", MOST_IN_FLIGHT);
    if (!fault)
        fault = set_limits(&options->limits, limits);
    if (!fault && options->plugin)
        fault = prepare_plugin(check);
    return fault ? fault : check_fields(check);
}
