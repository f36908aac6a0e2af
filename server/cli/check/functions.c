/* Finds the definitions in IR text. The worker does the parsing, so this never has to refuse anything. */
#include "server/cli/check/module.h"

#include <string.h>

static const char word_characters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-$._";

/* Only its callers say what a local function must do, and LLVM may drop one that has no caller. */
static const char *const local_words[] = {
    "internal", "private", "linkonce", "linkonce_odr", "available_externally", NULL};
static const char *const kernel_words[] = {"amdgpu_kernel", "ptx_kernel", "spir_kernel", NULL};

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (*at == ';')
            at += strcspn(at, "\r\n");
        else if (g_str_has_prefix(at, "/*"))
            at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : strchr(at, '\0');
        else
            return at;
    }
}

/* A word or a string, with any sigil before it and colon after it; or one other character. */
static bool next_token(const char **at, GString *token) {
    const char *start = skip_blanks(*at), *end = start;
    end += *end && strchr("@%!#", *end);
    if (*end == '"') {
        end = strchrnul(end + 1, '"');
        end += *end == '"';
    } else {
        end += strspn(end, word_characters);
    }
    end += *end && (end == start || *end == ':');
    g_string_append_len(g_string_truncate(token, 0), start, end - start);
    *at = end;
    return token->len > 0;
}

/* In quotes, \\ is a backslash and \XX a byte. */
static char *unquote(struct arena *arena, const char *text) {
    char *name = arena_alloc(arena, strlen(text) + 1, 1), *out = name;
    for (text += *text == '"'; *text && *text != '"'; text++) {
        if (*text == '\\' && g_ascii_isxdigit(text[1]) && g_ascii_isxdigit(text[2])) {
            *out++ = (char)(16 * g_ascii_xdigit_value(text[1]) + g_ascii_xdigit_value(text[2]));
            text += 2;
        } else {
            *out++ = *text;
            text += *text == '\\' && text[1] == '\\';
        }
    }
    return name;
}

/* The Itanium ABI writes `f` as _Z1f..., `static f` as _ZL1f... and `n::f` as _ZN1n1fE... */
static const char *unmangle(struct arena *arena, const char *symbol) {
    const char *name = symbol;
    if (!g_str_has_prefix(symbol, "_Z"))
        return name;
    char *at = (char *)symbol + 2;
    bool nested = *at == 'N';
    at += nested;
    do {
        at += *at == 'L';
        size_t length = g_ascii_isdigit(*at) ? g_ascii_strtoull(at, &at, 10) : 0;
        if (!length || length > strlen(at))
            break;
        name = arena_printf(arena, "%.*s", (int)length, at);
        at += length;
    } while (nested);
    return name;
}

static GArray *read_parameters(struct arena *arena, const char **at, GString *token) {
    static const char *const sized_words[] = {"byval", "sret", "byref", NULL};
    GArray *parameters = g_array_new(FALSE, TRUE, sizeof(struct parameter));
    struct parameter *current = NULL;
    for (int depth = 0; next_token(at, token);) {
        char first = *token->str;
        depth += (strchr("(<[{", first) != NULL) - (strchr(")>]}", first) != NULL);
        if (depth <= 0)
            break;
        if (depth == 1 && (first == ',' || first == '(')) {
            current = NULL;
        } else if (!current) {
            g_array_set_size(parameters, parameters->len + 1);
            current = &g_array_index(parameters, struct parameter, parameters->len - 1);
            current->needs_buffer = strcmp(token->str, "ptr") == 0;
        } else if (depth == 1 && first == '%') {
            char *name = unquote(arena, token->str + 1);
            if (g_str_has_suffix(name, ".coerce"))
                *strrchr(name, '.') = '\0';
            current->name = name;
        } else if (g_strv_contains(sized_words, token->str)) {
            current->needs_buffer = false;
        }
    }
    return arena_adopt(arena, parameters, (GDestroyNotify)g_array_unref);
}

static struct function *read_definition(struct arena *arena, const char **at, GString *token) {
    struct function *function = ARENA_NEW(arena, struct function, 1);
    function->visibility = FUNCTION_EXPORTED;
    function->text = *at - token->len;
    while (next_token(at, token) && *token->str != '@')
        if (g_strv_contains(local_words, token->str))
            function->visibility = FUNCTION_LOCAL;
        else if (g_strv_contains(kernel_words, token->str))
            function->visibility = FUNCTION_GPU_KERNEL;
    function->symbol = unquote(arena, token->str + (token->len > 0));
    function->name = unmangle(arena, function->symbol);
    function->parameters = read_parameters(arena, at, token);
    return function;
}

GPtrArray *functions_defined(struct arena *arena, const char *text) {
    GPtrArray *functions = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GString) token = g_string_new(NULL);
    struct function *last = NULL;
    while (next_token(&text, token))
        if (strcmp(token->str, "define") == 0)
            g_ptr_array_add(functions, last = read_definition(arena, &text, token));
        else if (*token->str == '}' && last && text[-2] == '\n')
            last->length = text - last->text;
    return functions;
}

const char **symbols_named(struct arena *arena, const char *text, size_t length) {
    GPtrArray *symbols = g_ptr_array_new();
    g_autoptr(GString) token = g_string_new(NULL);
    for (const char *at = text; at < text + length && next_token(&at, token);)
        if (*token->str == '@')
            g_ptr_array_add(symbols, unquote(arena, token->str + 1));
    g_ptr_array_add(symbols, NULL);
    return arena_adopt(arena, g_ptr_array_free(symbols, FALSE), g_free);
}

const struct function *functions_find(const GPtrArray *functions, const char *name) {
    const struct function *found = NULL;
    int count = 0;
    name += *name == '@';
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        if (strcmp(function->symbol, name) == 0)
            return function;
        if (strcmp(function->name, name) == 0 && ++count)
            found = function;
    }
    return count == 1 ? found : NULL;
}
