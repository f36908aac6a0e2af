#include "server/cli/check/module.h"

#include "common/text.h"
#include "server/embedded.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

/* Clang's front end alone. -O2 keeps what the language promises, such as lifetimes and `inline` bodies;
 * no pass runs, so the optimiser's mistakes cannot become the reference. */
#define CLANG "clang -O2 -Xclang -disable-llvm-passes -fno-discard-value-names -S -emit-llvm -o -"

static const char headers_folder[] = "server/cli/check/";

static const struct language {
    const char *suffix;
    const char *command;    /* that prints the file's IR; NULL if the file is IR */
    const char *gpu_option; /* that names the GPU to compile for */
    bool takes_cflags;
} languages[] = {
    {".ll", NULL, NULL, false},
    {".bc", "llvm-dis -o -", NULL, false},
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

bool module_is_source(const char *path) {
    return language_of(path);
}

bool module_is_for_gpu(const char *path) {
    return language_of(path) && language_of(path)->gpu_option;
}

static void *give_up(struct mishap *mishap, enum verdict verdict, const char *message) {
    *mishap = (struct mishap){verdict, message};
    return NULL;
}

char *tool_write_file(struct check *check, const char *name, const char *text, struct mishap *mishap) {
    char *path = arena_printf(check->arena, "%s/%s", check->scratch, name);
    char *error = folder_write_file(path, text);
    return error ? give_up(mishap, VERDICT_ERROR, arena_adopt(check->arena, error, g_free)) : path;
}

/* A message's first line is its row in the table, so it has the first error. */
static char *describe_failure(struct arena *arena, const char *program, bool crashed, const char *output) {
    const char *line = strstr(output, "error: ") ?: output;
    while (line > output && line[-1] != '\n')
        line--;
    int length = crashed ? 0 : (int)MIN(strcspn(line, "\n"), 300);
    return arena_printf(arena, "%s %s: %.*s\n%.8000s", program, crashed ? "crashed" : "failed", length, line,
                        output + (line == output ? length + (output[length] == '\n') : 0));
}

char *tool_run(struct check *check, const char *const *words, enum verdict crashed, struct mishap *mishap) {
    g_autoptr(GError) error = NULL;
    g_autofree char *output = NULL, *complaint = NULL;
    int status = 0;
    char **argv = arena_copy(check->arena, words, (g_strv_length((char **)words) + 1) * sizeof *words);
    argv[0] = arena_printf(check->arena, "%s-%d", words[0], check->options.llvm ?: ASSAY_LLVM);
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &complaint, &status,
                      &error))
        return give_up(mishap, VERDICT_ERROR, arena_printf(check->arena, "%s", error->message));
    if (status == 0)
        return arena_adopt(check->arena, g_steal_pointer(&output), g_free);
    return give_up(mishap, WIFSIGNALED(status) ? crashed : VERDICT_INVALID,
                   g_strchomp(describe_failure(check->arena, argv[0], WIFSIGNALED(status), complaint)));
}

static bool write_headers(struct check *check, struct mishap *mishap) {
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, headers_folder) &&
            !tool_write_file(check, file->path + strlen(headers_folder), file->text, mishap))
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
    return tool_run(check, (const char *const *)argv, VERDICT_ERROR, mishap);
}

static struct module *module_new(struct check *check, const char *text, size_t size, struct mishap *mishap) {
    int64_t most = check->options.limits.source_bytes;
    if (size > (size_t)most)
        return give_up(
            mishap, VERDICT_ERROR,
            arena_printf(check->arena, "the IR is over the limit source_bytes (%" PRId64 ")", most));
    const char *fault = manifest_check_encoding(check->arena, text, size);
    if (fault)
        return give_up(mishap, VERDICT_INVALID, fault);
    struct module *module = ARENA_NEW(check->arena, struct module, 1);
    skip_prefix(&text, BYTE_ORDER_MARK);
    module->text = text;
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
