/* The parts of `assay check`: options become tasks, a service answers them, and reports show the answers. */
#pragma once

#include "common/arena.h"
#include "common/json.h"
#include "schema/limits.h"
#include "schema/verdict.h"
#include "server/manifest.h"

struct check_options {
    char **files, **functions, **cflags;
    char *reference, *reference_file, *plugin, *plugin_passes;
    char *server, *junit, *markdown;
    gboolean json;
    int in_flight;
    struct limits limits;
    cJSON *fields; /* that replace those of every request */
};

/* One job, from its request to its answer. */
struct task {
    const char *name;
    cJSON *request; /* NULL if there is nothing to send; it may refer to text in the arena */
    cJSON *job;     /* the finished job; or one made here that says why there is none */
};

struct check {
    struct arena *arena; /* owns the options, and the tasks with their requests */
    struct check_options options;
    char *scratch; /* a private folder, removed at the end */
    GPtrArray *tasks;
};

/* check.c. There are jobs to cancel and files to remove before stopping, so a signal only leaves its number
 * in the place returned. A second signal is not held back. */
_Atomic int *catch_interruptions(void);
struct service *start_private_service(const struct check *check, int workers, char **error);

/* options.c. Returns NULL, or what is wrong, for g_free. */
char *options_read(struct check *check, int argc, char **argv);

/* tasks.c. A file that cannot be used becomes a task that is already settled. */
void tasks_add_file(struct check *check, const char *path);
void task_settle(struct task *task, enum verdict verdict, const char *message);

/* folder.c. The callbacks' context is the folder's path. */
struct tree folder_tree(const char *root);
GBytes *folder_read_file(const char *path, size_t most, char **error);
void folder_remove(const char *path);

/* client.c. Settles every task, and calls `done` on this thread for each in turn. Once `*stop` is set,
 * the remaining jobs are cancelled. */
void client_run(const struct check *check, const char *url, const _Atomic int *stop,
                void (*done)(const struct check *check, const struct task *task));
