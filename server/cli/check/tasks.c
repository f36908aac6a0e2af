/* Which jobs a file stands for. */
#include "server/cli/check/module.h"
#include "server/cli/terminal.h"

#include <string.h>

static const char default_gpu[] = "amdgpu:gfx942";

enum { PLUGIN_BUFFER_WORDS = 256, PLUGIN_BUFFER_ALIGNMENT = 64 };

/* A source file, with what its functions are held against. */
struct source {
    const char *path;
    const char *target; /* NULL unless it was compiled for just this one */
    const struct module *kernels;
    const struct module *references; /* NULL: they are among the kernels */
};

/* Takes the request, if there is one, and applies the options to it. */
static struct task *add_task(struct check *check, const char *name, cJSON *request) {
    struct task *task = ARENA_NEW(check->arena, struct task, 1);
    task->name = arena_adopt(check->arena, g_utf8_make_valid(name, -1), g_free);
    task->request = arena_adopt(check->arena, request, (GDestroyNotify)cJSON_Delete);
    for (const cJSON *field = check->options.fields->child; request && field; field = field->next)
        json_set(request, field->string, cJSON_Duplicate(field, true));
    g_ptr_array_add(check->tasks, task);
    return task;
}

static void add_mishap(struct check *check, const char *name, enum verdict verdict, const char *message) {
    task_settle(add_task(check, name, NULL), verdict, message);
}

static void add_manifest(struct check *check, const char *path) {
    const struct check_options *options = &check->options;
    if (options->functions || options->reference || options->reference_file || options->plugin) {
        add_mishap(check, path, VERDICT_INVALID,
                   "--function, --reference, --reference-file and --plugin are for source files");
        return;
    }
    g_autofree char *error = NULL, *folder = g_path_get_dirname(path), *name = g_utf8_make_valid(path, -1);
    g_autoptr(GBytes) bytes = folder_read_file(path, options->limits.body_bytes, &error);
    if (!bytes) {
        add_mishap(check, path, VERDICT_INVALID,
                   arena_printf(check->arena, "cannot read %s: %s", path, error));
        return;
    }
    struct tree tree = folder_tree(folder);
    size_t size = g_bytes_get_size(bytes);
    const GPtrArray *jobs = manifest_read_loosely(check->arena, size ? g_bytes_get_data(bytes, NULL) : "",
                                                  size, name, &tree, &options->limits, &error);
    if (!jobs)
        add_mishap(check, path, VERDICT_INVALID, error);
    for (guint i = 0; jobs && i < jobs->len; i++) {
        const struct manifest_job *job = jobs->pdata[i];
        struct json_error none;
        add_task(check, job->name, json_parse(job->request, strlen(job->request), SIZE_MAX, &none));
    }
}

/* A name that the module lacks is left for the service, which lists the candidates. */
static const char *symbol_for(const struct module *module, const char *name) {
    const struct function *function = name ? functions_find(module->functions, name) : NULL;
    return function ? function->symbol : name;
}

/* tgt goes with src, and tgt_x with src_x. */
static const struct function *partner_of(const struct module *module, const struct function *function) {
    if (!function || !g_str_has_prefix(function->name, "tgt"))
        return NULL;
    g_autofree char *name = g_strconcat("src", function->name + strlen("tgt"), NULL);
    return functions_find(module->functions, name);
}

static const char *reference_symbol(const struct check *check, const struct source *source,
                                    const struct function *kernel) {
    if (check->options.reference)
        return symbol_for(source->references ? source->references : source->kernels,
                          check->options.reference);
    const struct function *found = NULL;
    if (!source->references)
        found = partner_of(source->kernels, kernel);
    else if (kernel && !(found = functions_find(source->references->functions, kernel->symbol)))
        found = functions_find(source->references->functions, kernel->name);
    return found ? found->symbol : NULL;
}

static void add_spec(cJSON *request, const char *role, const struct module *module, const char *symbol) {
    cJSON *spec = cJSON_AddObjectToObject(request, role);
    cJSON_AddStringToObject(spec, "kind", "llvm");
    if (module)
        cJSON_AddItemToObject(spec, "source", cJSON_CreateStringReference(module->text));
    if (symbol)
        cJSON_AddStringToObject(spec, "function", symbol);
}

static bool has_parameter(const struct function *function, const char *key) {
    for (guint i = 0; function && i < function->parameters->len; i++)
        if (g_strcmp0(g_array_index(function->parameters, struct parameter, i).name, key + (*key == '%')) ==
            0)
            return true;
    return false;
}

/* One --args serves a whole file, so a job does without the names that only other functions have. */
static void drop_foreign_args(cJSON *args, const struct module *module, const struct function *kernel,
                              const struct function *reference) {
    for (cJSON *entry = args ? args->child : NULL, *next; entry; entry = next) {
        next = entry->next;
        if (has_parameter(kernel, entry->string) || has_parameter(reference, entry->string) ||
            g_ascii_isdigit(*entry->string))
            continue;
        for (guint i = 0; i < module->functions->len; i++)
            if (has_parameter(module->functions->pdata[i], entry->string)) {
                cJSON_Delete(cJSON_DetachItemViaPointer(args, entry));
                break;
            }
    }
}

static bool is_described(const cJSON *args, const char *key) {
    g_autofree char *with_sigil = g_strconcat("%", key, NULL);
    return key && (json_member(args, key) || json_member(args, with_sigil));
}

/* A pass must be right whatever a pointer points to, so any buffer makes a fair test. */
static void add_missing_buffers(cJSON *request, const struct function *function) {
    for (guint i = 0; i < function->parameters->len; i++) {
        const struct parameter *parameter = &g_array_index(function->parameters, struct parameter, i);
        g_autofree char *position = g_strdup_printf("%u", i);
        cJSON *args = json_member(request, "args");
        const char *name = parameter->name && !g_ascii_isdigit(*parameter->name) ? parameter->name : NULL;
        if (!parameter->needs_buffer || is_described(args, parameter->name) || is_described(args, position))
            continue;
        cJSON *buffer =
            cJSON_AddObjectToObject(args ?: cJSON_AddObjectToObject(request, "args"), name ?: position);
        cJSON_AddStringToObject(buffer, "type", "i32");
        cJSON_AddNumberToObject(buffer, "count", PLUGIN_BUFFER_WORDS);
        cJSON_AddNumberToObject(buffer, "align", PLUGIN_BUFFER_ALIGNMENT);
    }
}

/* Without a name, the service chooses the function, or says why it cannot. */
static void add_function(struct check *check, const struct source *source, const char *name) {
    const struct module *kernels = source->kernels, *references = source->references;
    const struct function *kernel = name ? functions_find(kernels->functions, name) : NULL;
    const char *reference = reference_symbol(check, source, kernel);
    cJSON *request = cJSON_CreateObject();
    /* @0 is a number, by which the service cannot find a function. */
    bool unnamed = kernel && kernels->functions->len == 1 && g_ascii_isdigit(*kernel->symbol);
    add_spec(request, "kernel", kernels, unnamed ? NULL : symbol_for(kernels, name));
    if (reference || references)
        add_spec(request, "reference", references, unnamed ? NULL : reference);
    if (kernel && functions_find(kernels->functions, kernel->name) == kernel)
        name = kernel->name;
    const char *title =
        name ? arena_printf(check->arena, "%.300s @%.200s", source->path, name + (*name == '@'))
             : source->path;
    cJSON_AddStringToObject(request, "name", add_task(check, title, request)->name);
    if (source->target)
        json_set(request, "targets", cJSON_CreateStringArray(&source->target, 1));
    if (kernel)
        drop_foreign_args(
            json_member(request, "args"), kernels, kernel,
            reference ? functions_find((references ? references : kernels)->functions, reference) : NULL);
    if (kernel && check->options.plugin)
        add_missing_buffers(request, kernel);
}

/* Of a file's functions, those with the highest rank are checked; none with rank 0. */
static int rank(const struct check *check, const struct source *source, const struct function *function) {
    const struct check_options *options = &check->options;
    if (options->plugin)
        return function->visibility == FUNCTION_LOCAL ? 1 : 2;
    if (!source->references && options->reference &&
        function == functions_find(source->kernels->functions, options->reference))
        return 0;
    if (!source->references && partner_of(source->kernels, function))
        return 3 + FUNCTION_GPU_KERNEL;
    return strcmp(function->symbol, "main") == 0 ? 1 : 2 + (int)function->visibility;
}

static void add_chosen_functions(struct check *check, const struct source *source) {
    /* A function that the plugin lost is still asked for, and so is reported. */
    const GPtrArray *functions = (check->options.plugin ? source->references : source->kernels)->functions;
    int best = 0;
    for (guint i = 0; i < functions->len; i++)
        best = MAX(best, rank(check, source, functions->pdata[i]));
    if (!best && !check->options.plugin)
        add_function(check, source, NULL);
    for (guint i = 0; best && i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        if (rank(check, source, function) != best)
            continue;
        if (function->unchanged)
            check->unchanged++;
        else
            add_function(check, source, function->symbol);
    }
}

static void add_source(struct check *check, const char *path, const char *target) {
    const struct check_options *options = &check->options;
    struct mishap mishap = {0};
    struct module *module = module_load(check, path, target, &mishap);
    struct source source = {path, target, module, NULL};
    if (module && options->plugin) {
        source.kernels = plugin_run(check, &module, &mishap);
        source.references = module;
    } else if (source.kernels && options->reference_file) {
        source.references =
            module_load(check, options->reference_file, target ? target : default_gpu, &mishap);
        if (!source.references)
            mishap.message = arena_printf(check->arena, "--reference-file: %s", mishap.message);
    }
    if (!source.kernels || mishap.message)
        add_mishap(check, path, mishap.verdict, mishap.message);
    else if (!options->functions)
        add_chosen_functions(check, &source);
    else
        for (char **name = options->functions; *name; name++)
            add_function(check, &source, *name);
}

static void add_file(struct check *check, const char *path) {
    const cJSON *targets = json_member(check->options.fields, "targets");
    const char *suffix = strrchr(path, '.');
    if (suffix && g_ascii_strcasecmp(suffix, ".json") == 0)
        add_manifest(check, path);
    else if (!module_is_for_gpu(path))
        add_source(check, path, NULL);
    else if (!targets)
        add_source(check, path, default_gpu);
    else /* clang's macros and wave size differ from one GPU to the next */
        for (const cJSON *target = targets->child; target; target = target->next)
            add_source(check, path, target->valuestring);
}

static void add_folder(struct check *check, const char *folder) {
    g_autofree char *error = NULL;
    struct tree tree = folder_tree(folder);
    g_autoptr(GPtrArray) files = tree_list_sorted(&tree, "", &error);
    bool found = false;
    for (guint i = 0; files && i < files->len && !interruption; i++) {
        const char *file = files->pdata[i];
        if (*file == '.' || strstr(file, "/.") || !module_is_source(file))
            continue;
        add_file(check, arena_adopt(check->arena, g_build_filename(folder, file, NULL), g_free));
        found = true;
    }
    if (!found)
        add_mishap(check, folder, VERDICT_INVALID,
                   error ?: "the folder has no .ll, .bc, .c, .hip or .cl file");
}

void tasks_add_path(struct check *check, const char *path) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        add_folder(check, path);
    else
        add_file(check, path);
}
