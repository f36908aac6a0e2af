/* The subcommands for whoever runs the service, as in server/cli/commands.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>

int token_command(int argc, char **argv);
int backup_command(int argc, char **argv);
int work_command(int argc, char **argv);

/* Leaves the other arguments in `argv`. Returns NULL, or what is wrong, for g_free. */
char *admin_read_options(const char *usage, const char *summary, const GOptionEntry *entries, int *argc,
                         char **argv);

/* Prints and frees the fault, if there is one. Returns the exit status. */
int admin_conclude(char *fault);

/* Call it before there are threads, so that only the next function sees SIGINT and SIGTERM. */
void admin_hold_signals(void);

/* Returns at SIGINT; or after SIGTERM, once `drain` says that nothing runs or `seconds` have passed. */
void admin_await_stop(bool (*drain)(void *context), void *context, gint64 seconds);
