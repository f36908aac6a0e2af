/* A source file as LLVM IR text, by way of the local LLVM's programs. */
#pragma once

#include "server/cli/check/check.h"

enum visibility { FUNCTION_LOCAL, FUNCTION_EXPORTED, FUNCTION_GPU_KERNEL };

struct parameter {
    const char *name; /* NULL if it has none */
    bool needs_buffer;
};

struct function {
    const char *symbol;
    const char *name; /* as its author wrote it: the symbol, less any C++ mangling */
    enum visibility visibility;
    GArray *parameters; /* of struct parameter */
    const char *text;   /* from `define` to the brace that starts a line, as LLVM prints it */
    size_t length;
    bool unchanged; /* by the plugin, in all that it could depend on */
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

/* module.c. Here and below, a function that takes a mishap returns NULL on one. */
bool module_is_source(const char *path);

/* Whether the file is in a language that is compiled for one GPU at a time. */
bool module_is_for_gpu(const char *path);

/* `target` matters only for such a file. */
struct module *module_load(struct check *check, const char *path, const char *target, struct mishap *mishap);

/* What one of LLVM's programs, named without its version, printed. A crash gets the verdict `crashed`. */
char *tool_run(struct check *check, const char *const *words, enum verdict crashed, struct mishap *mishap);

/* The path of a new file in the scratch folder. */
char *tool_write_file(struct check *check, const char *name, const char *text, struct mishap *mishap);

/* plugin.c. What the passes make of a module. The original is replaced by the one that they were given. */
struct module *plugin_run(struct check *check, struct module **original, struct mishap *mishap);

/* functions.c */
GPtrArray *functions_defined(struct arena *arena, const char *text);

/* Each @name in the text, then NULL. */
const char **symbols_named(struct arena *arena, const char *text, size_t length);

/* By symbol, or else by a name that only one function has. NULL if there is none. */
const struct function *functions_find(const GPtrArray *functions, const char *name);
