#include "server/cli/check/module.h"

#include "server/embedded.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

#define LLVM_TOOL(name) name "-" G_STRINGIFY(ASSAY_LLVM)

/* Clang's front end alone. -O2 keeps what the language promises, such as lifetimes and `inline` bodies;
 * no pass runs, so the optimiser's mistakes cannot become the reference. */
#define CLANG \
    LLVM_TOOL("clang") " -O2 -Xclang -disable-llvm-passes -fno-discard-value-names -S -emit-llvm -o -"

static const char opt[] = LLVM_TOOL("opt");
static const char headers_folder[] = "server/cli/check/";

static const struct language {
    const char *suffix;
    const char *command;    /* that prints the file's IR; NULL if the file is IR */
    const char *gpu_option; /* that names the GPU to compile for */
    bool takes_cflags;
} languages[] = {
    {".ll", NULL, NULL, false},
    {".bc", LLVM_TOOL("llvm-dis") " -o -", NULL, false},
    {".c", CLANG " -x c", NULL, true},
    {".hip", CLANG " -x hip --cuda-device-only -nogpulib -nogpuinc -include hip/hip_runtime.h",
     "--offload-arch=", true},
    {".cl", CLANG " -x cl --target=amdgcn-amd-amdhsa -nogpulib", "-mcpu=", true},
};

static const struct language *language_of(const char *path) {
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < G_N_ELEMENTS(languages); i++)
        if (g_ascii_strcasecmp(suffix, languages[i].suffix) == 0)
            return &languages[i];
    return NULL;
}

bool module_is_for_gpu(const char *path) {
    return language_of(path) && language_of(path)->gpu_option;
}

static void *give_up(struct mishap *mishap, enum verdict verdict, const char *message) {
    *mishap = (struct mishap){verdict, message};
    return NULL;
}

/* The path of a new file in the scratch folder, or NULL. */
static char *write_scratch(struct check *check, const char *name, const char *text, struct mishap *mishap) {
    char *path = arena_printf(check->arena, "%s/%s", check->scratch, name);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(folder, 0700);
    if (g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
        return path;
    return give_up(mishap, VERDICT_ERROR, arena_printf(check->arena, "%s", error->message));
}

/* What the program printed, in the arena; or NULL. A crash gets the verdict `crashed`. */
static char *run_tool(struct check *check, const char *const *argv, enum verdict crashed,
                      struct mishap *mishap) {
    g_autoptr(GError) error = NULL;
    g_autofree char *output = NULL, *complaint = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &complaint,
                      &status, &error))
        return give_up(mishap, VERDICT_ERROR, arena_printf(check->arena, "%s", error->message));
    if (status == 0)
        return arena_adopt(check->arena, g_steal_pointer(&output), g_free);
    return give_up(mishap, WIFSIGNALED(status) ? crashed : VERDICT_INVALID,
                   arena_printf(check->arena, "%s %s:\n%.8000s", argv[0],
                                WIFSIGNALED(status) ? "crashed" : "failed", g_strchomp(complaint)));
}

static bool write_headers(struct check *check, struct mishap *mishap) {
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, headers_folder) &&
            !write_scratch(check, file->path + strlen(headers_folder), file->text, mishap))
            return false;
    return true;
}

static char *translate(struct check *check, const struct language *language, const char *path,
                       const char *target, struct mishap *mishap) {
    g_auto(GStrv) words = g_strsplit(language->command, " ", -1);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_addv(command, (const char **)words);
    if (language->gpu_option) {
        const char *model = strstr(target, "gfx") ? strstr(target, "gfx") : "gfx942";
        if (!write_headers(check, mishap))
            return NULL;
        g_strv_builder_add_many(command, arena_printf(check->arena, "%s%s", language->gpu_option, model),
                                "-I", check->scratch, NULL);
    }
    if (language->takes_cflags && check->options.cflags)
        g_strv_builder_addv(command, (const char **)check->options.cflags);
    /* LLVM's programs take "-x" for an option, and "@x" for a file of options. */
    g_strv_builder_add(command, arena_printf(check->arena, "%s%s", strchr("-@", *path) ? "./" : "", path));
    g_auto(GStrv) argv = g_strv_builder_end(command);
    return run_tool(check, (const char *const *)argv, VERDICT_ERROR, mishap);
}

static struct module *module_new(struct check *check, const char *text, size_t size, struct mishap *mishap) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    int64_t most = check->options.limits.source_bytes;
    if (size > (size_t)most)
        return give_up(
            mishap, VERDICT_ERROR,
            arena_printf(check->arena, "the IR is over the limit source_bytes (%" PRId64 ")", most));
    if (!g_utf8_validate_len(text, size, NULL))
        return give_up(mishap, VERDICT_INVALID, "the text is not UTF-8");
    struct module *module = ARENA_NEW(check->arena, struct module, 1);
    module->text = text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    module->functions = functions_defined(check->arena, module->text);
    return module;
}

struct module *module_load(struct check *check, const char *path, const char *target, struct mishap *mishap) {
    const struct language *language = language_of(path);
    if (!language)
        return give_up(mishap, VERDICT_INVALID,
                       "expected a file that ends in .ll, .bc, .c, .hip, .cl or .json");
    if (language->command) {
        const char *text = translate(check, language, path, target, mishap);
        return text ? module_new(check, text, strlen(text), mishap) : NULL;
    }
    g_autofree char *error = NULL;
    g_autoptr(GBytes) bytes = folder_read_file(path, check->options.limits.source_bytes, &error);
    if (!bytes)
        return give_up(mishap, VERDICT_INVALID,
                       arena_printf(check->arena, "cannot read %s: %s", path, error));
    size_t size = g_bytes_get_size(bytes);
    char *text = arena_alloc(check->arena, size + 1, 1);
    if (size)
        memcpy(text, g_bytes_get_data(bytes, NULL), size);
    return module_new(check, text, size, mishap);
}

/* The service replaces a module's data layout with the target's. A pass that had folded offsets by another
 * layout would then look wrong, so all but GPU modules get this machine's before the pass sees them. */
static char *with_host_layout(const char *text) {
    if (g_regex_match_simple("^\\s*target\\s+triple\\s*=\\s*\"(amdgcn|nvptx)", text, G_REGEX_MULTILINE, 0))
        return g_strdup(text);
    g_autoptr(GRegex) setting =
        g_regex_new("^[ \t]*target\\s+(triple|datalayout)\\s*=\\s*\"[^\"]*\"", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(setting, text, -1, 0, "", 0, NULL);
    return g_strconcat("target triple = \"x86_64-unknown-linux-gnu\" ", bare, NULL);
}

struct module *module_run_plugin(struct check *check, const struct module *original, struct mishap *mishap) {
    g_autofree char *adopted = with_host_layout(original->text);
    const char *path = write_scratch(check, "original.ll", adopted, mishap);
    /* opt skips an optnone function, which would then pass without the plugin having seen it. */
    const char *prepare[] = {opt, "-S", "-passes=forceattrs", "-force-remove-attribute=optnone", path, NULL};
    const char *text = path ? run_tool(check, prepare, VERDICT_ERROR, mishap) : NULL;
    if (!text || !write_scratch(check, "original.ll", text, mishap))
        return NULL;
    /* The output goes to a file, since a pass may print. */
    const char *output = arena_printf(check->arena, "%s/transformed.ll", check->scratch);
    const char *transform[] = {opt,
                               "-S",
                               "-load-pass-plugin",
                               check->options.plugin,
                               "-passes",
                               check->options.plugin_passes,
                               path,
                               "-o",
                               output,
                               NULL};
    return run_tool(check, transform, VERDICT_FAIL, mishap) ? module_load(check, output, "", mishap) : NULL;
}
