/* What the commands share in dealing with a terminal and a shell. */
#pragma once

#include <glib.h>

/* Valid UTF-8, for g_free, in which what would steer a terminal or break XML is written as \uXXXX. So are the
 * characters in `also`, where a line break must be named if it is unwanted. */
char *terminal_plain(const char *text, const char *also);

/* Why the command is stopping: a signal's number, or 0. There are jobs to cancel and files to remove first,
 * so once signals are caught they only leave their number here. A second signal is not held back. */
extern _Atomic int interruption;
void terminal_catch_signals(void);

/* Prints the error, if any, and returns the status. After Ctrl-C it does not return. */
int terminal_finish(const char *error, int status);

/* Reads the options of the lists, which end with NULL; the arena gets their text. A list that takes no
 * G_OPTION_REMAINING allows no other words. Returns NULL, or what is wrong, for g_free. */
struct arena;
char *terminal_read_options(struct arena *arena, int argc, char **argv, const char *summary,
                            const char *description, const GOptionEntry *const *lists);
