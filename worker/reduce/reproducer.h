/* What a reduction hands over: IR that needs only opt or llc, and a report to file with it. */
#pragma once

#include "worker/reduce/attempt.h"

/* All three are for g_free. */

/* A shell command that shows the fault in `file`. */
char *reproducer_command(const struct attempt *attempt, const char *file);

char *reproducer_module(const struct attempt *attempt);

/* `pass` is the guilty one, or NULL. */
char *reproducer_report(const struct attempt *attempt, const char *pass);
