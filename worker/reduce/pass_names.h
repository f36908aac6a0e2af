/* From the class that LLVM's dumps name a pass by, to its name in a pipeline. */
#pragma once

/* The C API has no such list, so these are guesses to be tried, for g_strfreev. */
char **pass_names_guess(const char *class_name);
