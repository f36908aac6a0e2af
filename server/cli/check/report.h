/* Settled tasks as text, for people and for CI systems. Every string that is returned is for g_free. */
#pragma once

#include "server/cli/check/check.h"

/* How many results have each verdict. */
void report_count(const struct check *check, int counts[VERDICT_COUNT]);

/* For the terminal: a task's rows of the table, and what follows the table. */
struct columns {
    int target, name; /* widths */
};
struct columns report_columns(const struct check *check);
char *report_rows(const struct task *task, struct columns columns);
char *report_ending(const struct check *check);

char *report_json(const struct check *check);
char *report_junit(const struct check *check);
char *report_markdown(const struct check *check);

/* One result, in words that are plain. */
struct row {
    enum verdict verdict;
    char *name, *target, *summary; /* one line each */
    char *details;                 /* lines */
    double seconds;
};

/* rows.c. A row for each result, in an array that frees them. A `remote` job outlasts the command. */
GArray *rows_of(const struct task *const *tasks, guint count, bool remote);

/* counterexample.c. Lines that show a result's counterexample, if it has one. They are not yet plain. */
void counterexample_append(GString *text, const cJSON *request, const cJSON *result);
