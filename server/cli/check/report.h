/* Settled tasks as text, for people and for CI systems. Every string that is returned is for g_free. */
#pragma once

#include "server/cli/check/check.h"

/* Valid UTF-8 in which what would steer a terminal or break XML is written as \uXXXX. So are the characters
 * in `also`, where a line break must be named if it is unwanted. */
char *report_plain(const char *text, const char *also);

/* How many results have each verdict. */
void report_count(const struct check *check, int counts[VERDICT_COUNT]);

/* For the terminal: a task's rows of the table, and what follows the table. */
char *report_rows(const struct task *task, int name_width);
char *report_ending(const struct check *check);

char *report_json(const struct check *check);
char *report_junit(const struct check *check);
char *report_markdown(const struct check *check);

/* counterexample.c. Lines that show a result's counterexample, if it has one. They are not yet plain. */
void counterexample_append(GString *text, const cJSON *request, const cJSON *result);
