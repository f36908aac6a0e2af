/* A source file as LLVM IR text, by way of the local LLVM's programs. */
#pragma once

#include "server/cli/check/check.h"

enum visibility { FUNCTION_LOCAL, FUNCTION_EXPORTED, FUNCTION_GPU_KERNEL };

struct function {
    const char *symbol;
    const char *name; /* as its author wrote it: the symbol, less any C++ mangling */
    enum visibility visibility;
    const char **parameters; /* the %names in its parameter list, ending with NULL */
};

/* It belongs to the check's arena. */
struct module {
    const char *text;
    GPtrArray *functions; /* that it defines */
};

/* Why there is no module. */
struct mishap {
    enum verdict verdict;
    const char *message; /* in the arena */
};

/* Whether the file is in a language that is compiled for one GPU at a time. */
bool module_is_for_gpu(const char *path);

/* `target` matters only for such a file. Each returns NULL on a mishap. */
struct module *module_load(struct check *check, const char *path, const char *target, struct mishap *mishap);
struct module *module_run_plugin(struct check *check, const struct module *original, struct mishap *mishap);

/* functions.c */
GPtrArray *functions_defined(struct arena *arena, const char *text);

/* By symbol, or else by a name that only one function has. NULL if there is none. */
const struct function *functions_find(const GPtrArray *functions, const char *name);
