/* Runs a user's passes on a module in the local opt, and tells which functions they may have changed. */
#include "server/cli/check/module.h"

#include <string.h>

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

/* The output goes to a file, since a pass may print. */
static struct module *run_opt(struct check *check, const char *text, const char *passes, const char *option,
                              enum verdict crashed, struct mishap *mishap) {
    const char *input = tool_write_file(check, "before.ll", text, mishap);
    const char *output = arena_printf(check->arena, "%s/after.ll", check->scratch);
    const char *command[] = {"opt", "-S", option, "-passes", passes, input, "-o", output, NULL};
    return input && tool_run(check, command, crashed, mishap) ? module_load(check, output, "", mishap) : NULL;
}

/* Between definitions, opt prints one thing to a line: a global, a declaration, attributes or metadata. */
static GHashTable *outer_lines(const struct module *module) {
    GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint next = 0;
    for (const char *at = module->text; *at; at += strspn(at, "\n")) {
        const struct function *function =
            next < module->functions->len ? module->functions->pdata[next] : NULL;
        size_t length = strcspn(at, "\n");
        if (function && at >= function->text) {
            length = MAX(length, function->length);
            next++;
        } else if (*at != ';') {
            g_hash_table_add(lines, g_strndup(at, length));
        }
        at += length;
    }
    return lines;
}

static bool same_text(const struct function *a, const struct function *b) {
    return b && a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

/* Marks the function and, through `users`, all that could reach it. */
static void mark_changed(struct function *function, GHashTable *users) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (g_ptr_array_add(waiting, function); waiting->len;) {
        function = g_ptr_array_steal_index(waiting, waiting->len - 1);
        GPtrArray *own = g_hash_table_lookup(users, function->symbol);
        if (function->unchanged && own)
            g_ptr_array_extend(waiting, own, NULL, NULL);
        function->unchanged = false;
    }
}

static void note_user(GHashTable *users, const char *symbol, struct function *user) {
    if (!g_hash_table_contains(users, symbol))
        g_hash_table_insert(users, (char *)symbol, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(users, symbol), user);
}

/* A function is unchanged if its text is, and that of every function that it names, and every line outside
 * the functions. A global may hold any function that it names, and any function may read that global. */
static void mark_unchanged(struct arena *arena, const struct module *before, const struct module *after) {
    g_autoptr(GHashTable) old_lines = outer_lines(before), new_lines = outer_lines(after);
    g_autoptr(GHashTable) users =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) successors = g_hash_table_new(g_str_hash, g_str_equal);
    struct function globals = {.symbol = "", .unchanged = true};
    g_autofree const char **lines = (const char **)g_hash_table_get_keys_as_array(old_lines, NULL);
    for (const char **line = lines; *line; line++) {
        if (!g_hash_table_contains(new_lines, *line))
            return;
        for (const char **symbol = symbols_named(arena, *line, strlen(*line)); *symbol; symbol++)
            note_user(users, *symbol, &globals);
    }
    for (guint i = 0; i < after->functions->len; i++) {
        struct function *function = after->functions->pdata[i];
        g_hash_table_insert(successors, (char *)function->symbol, function);
    }
    for (guint i = 0; i < before->functions->len; i++) {
        struct function *function = before->functions->pdata[i];
        function->unchanged = true;
        note_user(users, globals.symbol, function);
        for (const char **symbol = symbols_named(arena, function->text, function->length); *symbol; symbol++)
            note_user(users, *symbol, function);
    }
    for (guint i = 0; i < before->functions->len; i++) {
        struct function *function = before->functions->pdata[i];
        if (!same_text(function, g_hash_table_lookup(successors, function->symbol)))
            mark_changed(function, users);
    }
}

struct module *plugin_run(struct check *check, struct module **original, struct mishap *mishap) {
    g_autofree char *text = with_host_layout((*original)->text);
    /* opt skips an optnone function, which the plugin would then never see. */
    *original = run_opt(check, text, "forceattrs", "-force-remove-attribute=optnone", VERDICT_ERROR, mishap);
    if (!*original)
        return NULL;
    const char *load = arena_printf(check->arena, "-load-pass-plugin=%s", check->options.plugin);
    struct module *transformed =
        run_opt(check, (*original)->text, check->options.plugin_passes, load, VERDICT_FAIL, mishap);
    if (transformed)
        mark_unchanged(check->arena, *original, transformed);
    return transformed;
}
