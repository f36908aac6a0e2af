/* A repository's checks: turns assay.json, {"jobs": [REQUEST, ...]}, into requests that stand alone.
 *
 * An `llvm` kernel or reference may give `path` in place of `source`. A kernel's path may be a glob, which
 * makes one job for each file. The files come through `struct tree`, from a folder or from a forge. */
#pragma once

#include "common/arena.h"
#include "common/json.h"
#include "schema/limits.h"

#define MANIFEST_FILE "assay.json"

/* Paths start at the tree's root and have no "", "." or ".." part. A callback that fails returns NULL and
 * sets a message for g_free. Neither is called twice with one path. */
struct tree {
    /* Paths of the files at any depth below `folder` ("" is the root), in an array that frees them. Others
     * may be among them. A folder that is not there has none. Only a glob needs this. */
    GPtrArray *(*list)(void *context, const char *folder, char **error);
    /* The file's bytes. It may stop once it has more than `most`. */
    GBytes *(*read)(void *context, const char *path, size_t most, char **error);
    void *context;
};

/* What `list` gives, in the order of the bytes. */
GPtrArray *tree_list_sorted(const struct tree *tree, const char *folder, char **error);

struct manifest_job {
    /* Unique, and the request's `name`: the given name, else the kernel's path and function, else "job N".
     * A glob's job is "NAME: FILE". */
    const char *name;
    const char *request;     /* JSON that request_read accepts */
    const char *kernel_path; /* NULL if the manifest has the kernel itself */
};

/* A non-empty array of struct manifest_job *, in the manifest's order, a glob's files sorted. It belongs to
 * the arena. Or NULL and a message for g_free, which names the job and what is wrong with it. */
GPtrArray *manifest_read(struct arena *arena, const char *text, size_t length, const struct tree *tree,
                         const struct limits *limits, char **error);

/* The same for a text that may also be one bare request, named `name` unless it has a name or a path. */
GPtrArray *manifest_read_loosely(struct arena *arena, const char *text, size_t length, const char *name,
                                 const struct tree *tree, const struct limits *limits, char **error);

/* NULL if a source file's bytes are UTF-8; else a message, in the arena, that says where they are not. */
const char *manifest_check_encoding(struct arena *arena, const char *text, size_t size);
