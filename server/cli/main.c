#include "common/suggest.h"
#include "server/cli/admin/admin.h"
#include "server/cli/commands.h"

#include <err.h>
#include <glib.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name, *help;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"serve", "Run the service", serve_command},
    {"check", "Check files, or the jobs in assay.json", check_command},
    {"reduce", "Shrink a job that failed into a bug report", reduce_command},
    {"fuzz", "Test LLVM on random kernels", fuzz_command},
    {"token", "Make, list and revoke tokens", token_command},
    {"backup", "Copy the database, even while it is being served", backup_command},
    {"work", "Run jobs for a service on another machine", work_command},
};

static void print_usage(FILE *stream) {
    fputs("Usage: assay COMMAND [OPTION...]\n\n"
          "Checks that a kernel's machine code computes what its reference says.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].help);
    fputs("\n`assay COMMAND --help` lists a command's options, and `assay --version` gives the version.\n",
          stream);
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* GLib's own messages are UTF-8 */
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_TROUBLE : 0;
    }
    if (strcmp(argv[1], "--version") == 0)
        return puts("assay " ASSAY_VERSION) < 0 ? EXIT_TROUBLE : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0) {
            g_autofree char *title = g_strconcat("assay ", argv[1], NULL);
            g_set_prgname(title);
            return commands[i].run(argc - 1, argv + 1);
        }
    g_autofree char *help = SUGGEST_NAME("command", argv[1], commands);
    warnx("%s", help);
    return EXIT_TROUBLE;
}
