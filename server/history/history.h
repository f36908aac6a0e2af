/* Questions about finished jobs, answered as JSON from the rollups of schema/migrations/. */
#pragma once

#include "server/store/db.h"

/* NULL means "any", except that a NULL repository or branch means the jobs that name none. */
struct history_query {
    const char *repository, *branch, *name, *target, *machine, *llvm;
    int64_t before, limit; /* `before` is a page's `next` */
};

/* tracks.c: kernels on a branch */
GBytes *history_series(struct db *db, const struct history_query *query);
GBytes *history_changes(struct db *db, const struct history_query *query);
GBytes *history_summary(struct db *db, const struct history_query *query);
GBytes *history_matrix(struct db *db, const struct history_query *query, const char *after_name);

/* Appends a page of the series, and returns the next page's `before`, or 0. */
int64_t history_append_csv(struct db *db, const struct history_query *query, GString *text);

/* commits.c */
GBytes *history_branches(struct db *db, const struct history_query *query);
GBytes *history_commits(struct db *db, const struct history_query *query);

/* Without a `base`, it is the commit before `head` on its branch. */
GBytes *history_compare(struct db *db, const struct history_query *query, const char *base, const char *head);
