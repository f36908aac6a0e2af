/* What a process gives up before it touches submitted code. The runner links this too: no GLib. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <sys/types.h>

/* A seccomp program, built once so that each process only has to load it. */
struct filter {
    unsigned short length;
    struct sock_filter steps[256];
};

/* Makes the caller die with `parent`. False if that has already gone. */
bool confine_to_parent(pid_t parent);

/* For good: no core dump, no capabilities, no files, no network, and only the filter's system calls.
 * Landlock is used where the kernel has it. False, with errno, if anything else is refused. */
bool confine(const struct filter *filter);

/* Each includes reading. */
enum grant_use {
    GRANT_READ,
    GRANT_WRITE, /* its files may be written and controlled, but none made or removed */
    GRANT_RUN,
    GRANT_FILL, /* a folder whose plain files may be made, written and removed */
};

/* A file or a tree of them. One that does not exist is skipped. */
struct grant {
    const char *path;
    enum grant_use use;
};

/* The same for a process that needs threads and some files. */
bool confine_with_grants(const struct filter *filter, const struct grant *grants, size_t count);
