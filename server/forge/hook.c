#include "server/forge/hook.h"

#include "common/text.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."

char *base_url(const char *text, const char *default_path) {
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) ||
        !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) || g_uri_get_query(uri) ||
        g_uri_get_fragment(uri))
        return NULL;
    g_autofree char *path = g_strdup(g_uri_get_path(uri));
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        path[--length] = '\0';
    return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri),
                      g_uri_get_port(uri), *path ? path : default_path, NULL, NULL);
}

struct hook_reading {
    const char *folder;
    GPtrArray *hooks;
};

static bool read_forge(struct reader *reader, const cJSON *json, void *out) {
    int index = 0;
    if (!READ_CHOICE(reader, json, "forge", forges, &index))
        return false;
    *(const struct forge **)out = &forges[index];
    return true;
}

static bool read_repository(struct reader *reader, const cJSON *json, void *out) {
    return read_text(reader, json, out) &&
           (g_regex_match_simple("^[\\w.-]+(/[\\w.-]+)+\\z", json->valuestring, 0, 0) ||
            refuse(reader, "invalid_value", "expected OWNER/NAME"));
}

static bool read_api(struct reader *reader, const cJSON *json, void *out) {
    struct hook *hook = out;
    hook->api = arena_adopt(hook->arena, base_url(json->valuestring, hook->forge->api_suffix), g_free);
    return hook->api ||
           refuse(reader, "invalid_value", "expected an http or https URL, with no password and no query");
}

/* Replaces a file's path with the line that it holds. */
static bool read_line_of_file(struct reader *reader, const cJSON *json, void *out) {
    const char **line = out;
    g_autofree char *text = NULL;
    size_t length = 0;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(*line, &text, &length, &error))
        return refuse(reader, "invalid_value", "%s", error->message);
    bool is_text = g_utf8_validate_len(text, length, NULL);
    const char *content = text_trim_line(text);
    if (!is_text || !*content || strpbrk(content, "\r\n"))
        return refuse(reader, "invalid_value", "%s must hold one line of UTF-8 text", json->valuestring);
    *line = arena_printf(reader->arena, "%s", content);
    return true;
}

static bool load_secret(struct reader *reader, const cJSON *path, const char *folder, const char **secret) {
    if (!g_path_is_absolute(*secret))
        *secret = arena_printf(reader->arena, "%s/%s", folder, *secret);
    return read_child(reader, path, 0, read_line_of_file, secret);
}

static bool read_hook(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"forge", read_forge, offsetof(struct hook, forge), true},
        {"api", read_text, offsetof(struct hook, api), true},
        {"repository", read_repository, offsetof(struct hook, repository), true},
        {"secret_file", read_text, offsetof(struct hook, secret), true},
        {"token_file", read_text, offsetof(struct hook, token), true},
        {"fork_pull_requests", read_flag, offsetof(struct hook, fork_pull_requests), false},
        {"fail_on_slowdown", read_flag, offsetof(struct hook, fail_on_slowdown), false},
        {0},
    };
    const struct hook_reading *reading = out;
    struct arena *arena = arena_new();
    struct hook *hook = ARENA_NEW(arena, struct hook, 1);
    *hook = (struct hook){.arena = arena, .name = json->string};
    g_ptr_array_add(reading->hooks, hook);
    if (!g_ascii_isalnum(*hook->name) || hook->name[strspn(hook->name, NAME_CHARACTERS)])
        return refuse(reader, "invalid_value", "a hook's name is a letter or digit, then those or - _ .");
    if (!read_fields(reader, json, fields, hook) ||
        !read_child(reader, json_member(json, "api"), 0, read_api, hook) ||
        !load_secret(reader, json_member(json, "secret_file"), reading->folder, &hook->secret) ||
        !load_secret(reader, json_member(json, "token_file"), reading->folder, &hook->token))
        return false;
    /* The reader's strings end with the reading. */
    const char **kept[] = {&hook->name, &hook->repository, &hook->secret, &hook->token};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        *kept[i] = arena_printf(arena, "%s", *kept[i]);
    return true;
}

bool read_hooks(struct reader *reader, const cJSON *json, const char *folder, GPtrArray *hooks) {
    struct hook_reading reading = {folder, hooks};
    return expect_object(reader, json) && read_children(reader, json, read_hook, &reading, 0);
}

void hook_free(void *hook) {
    arena_free(((struct hook *)hook)->arena);
}
