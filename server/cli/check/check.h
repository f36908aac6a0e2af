/* The parts of `assay check`: options become tasks, a service answers them, and reports show the answers. */
#pragma once

#include "common/arena.h"
#include "server/cli/client/client.h"
#include "server/cli/folder.h"

struct check_options {
    char **files, **functions, **cflags;
    char *reference, *reference_file, *plugin, *plugin_passes;
    char *junit, *markdown, *findings;
    struct address address;
    gboolean json;
    int in_flight;
    int llvm; /* the oldest version asked for, or 0. Its programs make the IR, which a later one can read */
    struct limits limits;
    cJSON *fields; /* that replace those of every request */
};

struct check {
    struct arena *arena; /* owns the options, and the tasks with their requests */
    struct check_options options;
    char *scratch; /* a private folder, while files are being read */
    GPtrArray *tasks;
    int unchanged; /* functions that have no task, since the plugin left them alone */
};

/* options.c. Returns NULL, or what is wrong, for g_free. */
char *options_read(struct check *check, int argc, char **argv);

/* tasks.c. For a file or a folder. What cannot be used becomes a task that is already settled. */
void tasks_add_path(struct check *check, const char *path);
