/* Query parameters that several routes take. A reader that returns false has replied. */
#pragma once

#include "server/http/call.h"

/* As in a form, a parameter left empty counts as not given. */
const char *parameter_given(const struct call *call, const char *name);

bool parameter_refuse(struct call *call, const char *name, const char *expected);

bool parameter_read_target(struct call *call, const char **target); /* with its prefix, or NULL */
bool parameter_read_limit(struct call *call, int64_t *limit);
bool parameter_read_cursor(struct call *call, int64_t *before);
bool parameter_read_llvm(struct call *call, int64_t *llvm); /* a major version, or 0 */
bool parameter_read_wait(struct call *call);                /* into its deadline */
