#include "worker/reduce/keeper.h"

#include "worker/process/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TALK_FD = 3, LIFELINE_FD = 4, STARTING_BYTES = 256 << 20 };

/* The shell's $0 is the candidate's path. Only a subshell redirects without fcntl, which the filter denies.
 */
static const char test[] = "--test-arg=(echo \"$0\"; read -r status; exit \"${status:-1}\") <&3 >&3";

/* Those that take most away come first, and `ir-passes` sweeps up what they leave dead. Left out are the ones
 * that add poison, or would turn a global into an input. */
#define QUICK_PASSES                                                                                        \
    "--delta-passes=functions,instructions,simplify-instructions,ir-passes," EARLY_RETURNS                  \
    "simplify-conditionals-true,simplify-conditionals-false,unreachable-basic-blocks,basic-blocks,"         \
    "simplify-cfg,operands-to-args,ir-passes,operands-one,simplify-instructions,arguments,special-globals," \
    "aliases,global-variables,metadata,named-metadata,operand-bundles,attributes,module-data,volatile,"     \
    "instruction-flags"
#define THOROUGH_PASSES QUICK_PASSES ",operands-skip,operands-zero,ir-passes"

#if ASSAY_LLVM >= 22
#define EARLY_RETURNS "instructions-to-return,ir-passes,"
#else
#define EARLY_RETURNS ""
#endif

static bool confine_tool(const struct tool_order *order, const struct limits *limits, const char *folder) {
    const struct grant grants[] = {{order->program, GRANT_RUN}, {"/bin/sh", GRANT_RUN},
                                   {"/lib", GRANT_RUN},         {"/lib64", GRANT_RUN},
                                   {"/usr/lib", GRANT_RUN},     {"/etc/ld.so.cache", GRANT_READ},
                                   {"/dev/null", GRANT_WRITE},  {folder, GRANT_FILL}};
    const struct {
        __rlimit_resource_t resource;
        rlim_t most;
    } caps[] = {{RLIMIT_DATA, (rlim_t)limits->compile_bytes + STARTING_BYTES},
                {RLIMIT_FSIZE, (rlim_t)limits->artifact_bytes},
                {RLIMIT_CPU, (rlim_t)limits->job_seconds}};
    struct filter filter;
    if (!filter_for_reducer(&filter) || !confine_with_grants(&filter, grants, G_N_ELEMENTS(grants)))
        return false;
    /* This fails only where the worker's own hard limit is lower still. */
    for (size_t i = 0; i < G_N_ELEMENTS(caps); i++)
        setrlimit(caps[i].resource, &(struct rlimit){caps[i].most, caps[i].most});
    return true;
}

static _Noreturn void become_tool(const struct tool_order *order, const struct limits *limits,
                                  const char *folder, pid_t keeper) {
    const char *arguments[] = {order->program,
                               "--test=/bin/sh",
                               "--test-arg=-c",
                               test,
                               order->thorough ? THOROUGH_PASSES : QUICK_PASSES,
                               "--ir-passes=function(dce)",

                               "--output=/dev/null",
                               "input.ll",
                               NULL};
    char *environment[] = {g_strconcat("TMPDIR=", folder, NULL), NULL};
    sigset_t none;
    sigemptyset(&none);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    bool ready = nothing >= 0 && !setpgid(0, 0) && confine_to_parent(keeper) && !close(LIFELINE_FD) &&
                 !chdir(folder) && !sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        ready = ready && dup2(nothing, fd) == fd;
    if (ready &&
        g_file_set_contents_full("input.ll", order->source, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL) &&
        confine_tool(order, limits, folder))
        execve(order->program, (char **)arguments, environment);
    _exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *place) {
    remove(path);
    return 0;
}

void keeper_remove_folder(const char *folder) {
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

/* Out of reach of what ends the worker: its group's SIGKILL, and any gentler signal. */
static bool stand_apart(int talk, int lifeline) {
    sigset_t all;
    sigfillset(&all);
    int above = fcntl(lifeline, F_DUPFD, MAX(talk, LIFELINE_FD) + 1);
    return !sigprocmask(SIG_SETMASK, &all, NULL) && !setpgid(0, 0) && !prctl(PR_SET_CHILD_SUBREAPER, 1) &&
           dup2(talk, TALK_FD) >= 0 && !fcntl(TALK_FD, F_SETFD, 0) && dup2(above, LIFELINE_FD) >= 0 &&
           !close_range(LIFELINE_FD + 1, ~0U, 0);
}

_Noreturn void keeper_serve(const struct tool_order *order, const struct limits *limits, const char *folder,
                            int talk, int lifeline) {
    if (!stand_apart(talk, lifeline) || mkdir(folder, 0700))
        _exit(EXIT_FAILURE);
    pid_t keeper = getpid(), tool = fork();
    if (tool == 0)
        become_tool(order, limits, folder, keeper);
    int status = -1;
    char byte = 0;
    close(TALK_FD);
    if (tool > 0) {
        setpgid(tool, tool);
        while (read(LIFELINE_FD, &byte, 1) > 0)
            continue;
        kill(-tool, SIGKILL);
        waitpid(tool, &status, 0);
        while (wait(NULL) > 0)
            continue;
    }
    keeper_remove_folder(folder);
    _exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}
