/* The dashboard's files, from server/dashboard/ and examples/. The browser picks the page from the URL. */
#include "common/json.h"
#include "server/embedded.h"
#include "server/http/routes.h"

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

/* One object, from each file's path below examples/ to its text. */
void get_examples(struct call *call) {
    static const char folder[] = "examples/";
    g_autoptr(cJSON) files = cJSON_CreateObject();
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, folder))
            cJSON_AddStringToObject(files, file->path + strlen(folder), file->text);
    char *text = json_print(files);
    call_reply_json(call, 200, g_bytes_new_take(text, strlen(text)));
}
