#include "server/cli/terminal.h"

#include "common/arena.h"

#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

_Atomic int interruption;

static bool is_unsafe(gunichar c) {
    GUnicodeType type = g_unichar_type(c);
    return c != '\n' && c != '\t' && c <= 0xffff &&
           (c >= 0xfffe || type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
            type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR);
}

char *terminal_plain(const char *text, const char *also) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *plain = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (is_unsafe(c) || strchr(also, *at))
            g_string_append_printf(plain, "\\u%04x", c);
        else
            g_string_append_unichar(plain, c);
    }
    return g_string_free(plain, FALSE);
}

static void note_interruption(int number) {
    interruption = number;
}

void terminal_catch_signals(void) {
    const struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int terminal_finish(const char *error, int status) {
    if (error) {
        g_autofree char *plain = terminal_plain(error, "\n");
        warnx("%s", plain);
    }
    if (interruption == SIGINT || interruption == SIGTERM)
        raise(interruption); /* so that a shell's loop stops too */
    return status;
}

static void adopt_values(struct arena *arena, const GOptionEntry *entry) {
    for (; entry->long_name; entry++)
        if (entry->arg == G_OPTION_ARG_FILENAME)
            arena_adopt(arena, *(char **)entry->arg_data, g_free);
        else if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            arena_adopt(arena, *(char ***)entry->arg_data, (GDestroyNotify)g_strfreev);
}

char *terminal_read_options(struct arena *arena, int argc, char **argv, const char *summary,
                            const char *description, const GOptionEntry *const *lists) {
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, description);
    for (const GOptionEntry *const *list = lists; *list; list++)
        g_option_context_add_main_entries(context, *list, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return g_strdup(error->message);
    for (; *lists; lists++)
        adopt_values(arena, *lists);
    return argc > 1 && strcmp(argv[argc - 1], "--") != 0
               ? g_strdup_printf("\"%s\" is no option", argv[argc - 1])
               : NULL;
}
