/* The process that starts llvm-reduce and clears up after it. It outlives a killed worker by that long. */
#pragma once

#include "worker/reduce/tool.h"

/* Makes the folder, and runs the tool in it until `lifeline` closes. For each candidate the tool writes a
 * file there, sends its path and a new line on `talk`, and reads "0\n" if it is interesting. The exit status
 * is the tool's. */
_Noreturn void keeper_serve(const struct tool_order *order, const struct limits *limits, const char *folder,
                            int talk, int lifeline);

void keeper_remove_folder(const char *folder);
