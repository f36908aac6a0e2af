/* The dashboard's files, from server/dashboard/ and examples/. The browser picks the page from the URL. */
#include "common/json.h"
#include "server/embedded.h"
#include "server/http/routes.h"
#include "server/manifest.h"

#include <string.h>

static void reply_file(struct call *call, const char *folder, const char *name) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *type = "text/plain; charset=utf-8";
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(name, types[i][0]))
            type = types[i][1];
    call_reply_embedded(call, arena_printf(call->arena, "%s/%s", folder, name), type);
    /* With Trusted Types and no policy, a browser refuses every way of turning text into markup. */
    MHD_add_response_header(
        call->response, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'");
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
}

void get_page(struct call *call) {
    reply_file(call, "server/dashboard", "index.html");
}

void get_asset(struct call *call) {
    reply_file(call, "server/dashboard", call->captures[0]);
}

/* An example's paths start in its own folder, which is the context. */
static GPtrArray *list_folder(void *context, const char *below G_GNUC_UNUSED, char **error G_GNUC_UNUSED) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, context))
            g_ptr_array_add(paths, g_strdup(file->path + strlen(context)));
    return paths;
}

static GBytes *read_in_folder(void *context, const char *path, size_t most G_GNUC_UNUSED, char **error) {
    g_autofree char *whole = g_strconcat(context, path, NULL);
    GBytes *text = embedded_read(whole);
    if (!text)
        *error = g_strdup("it is not built in");
    return text;
}

/* A JSON file is a request or a manifest, and an IR file with @src and @tgt is a request by itself.
 * NULL for any other file, and for one that this service's limits refuse. */
static const GPtrArray *read_example(struct call *call, const struct embedded_file *file, const char *name) {
    static const char pair[] =
        "{\"name\": \"%s\", \"reference\": {\"kind\": \"llvm\", \"function\": \"src\"},"
        " \"kernel\": {\"kind\": \"llvm\", \"path\": \"%s\", \"function\": \"tgt\"}}";
    const char *base = strrchr(file->path, '/') + 1, *text = file->text;
    if (g_str_has_suffix(base, ".ll") && strstr(text, "@src(") && strstr(text, "@tgt("))
        text = arena_printf(call->arena, pair, name, base);
    else if (!g_str_has_suffix(base, ".json"))
        return NULL;
    g_autofree char *error = NULL, *folder = g_strndup(file->path, base - file->path);
    return manifest_read_loosely(call->arena, text, strlen(text), name,
                                 &(struct tree){list_folder, read_in_folder, folder}, &call->service->limits,
                                 &error);
}

void get_examples(struct call *call) {
    static const char folder[] = "examples/";
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(answer, "examples");
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (!g_str_has_prefix(file->path, folder))
            continue;
        const char *path = file->path + strlen(folder);
        const GPtrArray *jobs = read_example(call, file, path);
        for (guint i = 0; jobs && i < jobs->len; i++) {
            const struct manifest_job *job = jobs->pdata[i];
            cJSON *example = cJSON_CreateObject();
            cJSON_AddStringToObject(
                example, "name", jobs->len > 1 ? arena_printf(call->arena, "%s: %s", path, job->name) : path);
            cJSON_AddStringToObject(example, "request", job->request);
            cJSON_AddItemToArray(list, example);
        }
    }
    call_reply_json(call, 200, json_print_bytes(answer));
}
