/* The subcommands of `assay`; main.c has their table. Each gets its own name as argv[0], and returns the
 * exit status. */
#pragma once

enum { EXIT_FAILED = 1, EXIT_TROUBLE = 2 };

int serve_command(int argc, char **argv);
int check_command(int argc, char **argv);
int reduce_command(int argc, char **argv);
int fuzz_command(int argc, char **argv);
