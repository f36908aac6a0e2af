#include "worker/process/template.h"

#include "worker/process/descriptors.h"
#include "worker/process/filters.h"
#include "worker/process/spawn.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* How far past the end of the stack one frame may reach. */
enum { STACK_OVERSHOOT_BYTES = 8 << 20 };

enum { JOB_FD_COUNT = sizeof(struct job_fds) / sizeof(int) };

static pid_t supervisor, template;
static int channel = -1;
static struct filter job_filter;
static uintptr_t stack_top;
static struct sigaction earlier_handler;

/* Any other fault happens again on return, and takes its usual course. AddressSanitizer cannot
 * follow a call that never returns from a stack which has outgrown the size that it knows. */
__attribute__((no_sanitize("address"))) static void on_segmentation_fault(int number, siginfo_t *info,
                                                                          void *context) {
    (void)context;
    if (stack_top - (uintptr_t)info->si_addr < JOB_STACK_BYTES + STACK_OVERSHOOT_BYTES)
        syscall(SYS_exit_group, EXIT_OUT_OF_STACK);
    sigaction(number, &earlier_handler, NULL);
}

/* The kernel leaves at least 128 MiB free below the main stack, whatever the limit was at the start. */
static void prepare_stack(void) {
    static char signal_stack[128 << 10];
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, JOB_STACK_BYTES);
    setrlimit(RLIMIT_STACK, &limit);
    stack_top = (uintptr_t)__builtin_frame_address(0);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_segmentation_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier_handler);
}

static _Noreturn void become_job(const struct job_fds *fds, bool (*serve)(struct job_link *link)) {
    struct job_link link = LINK_NEW(fds->link, fds->runner_socket, fds->runner_memory);
    link.launcher = fds->launcher;
    bool ready = dup2(fds->log, STDOUT_FILENO) >= 0 && dup2(fds->log, STDERR_FILENO) >= 0 &&
                 !close(fds->log) && !close(STDIN_FILENO) && confine_to_parent(supervisor) &&
                 confine(&job_filter);
    _exit(ready && serve(&link) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool receive_order(struct job_fds *fds) {
    fds->launcher = -1;
    return descriptors_receive(STDIN_FILENO, (int *)fds, JOB_FD_COUNT) >= JOB_FD_COUNT - 1;
}

/* Its channel is its standard input; the server's socket and all else are closed. */
static _Noreturn void become_template(int own_end, bool (*serve)(struct job_link *link)) {
    if (!confine_to_parent(supervisor) || dup2(own_end, STDIN_FILENO) < 0 ||
        close_range(STDERR_FILENO + 1, ~0U, 0))
        _exit(EXIT_FAILURE);
    prepare_stack();
    struct job_fds fds;
    while (receive_order(&fds)) {
        pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
        if (pid == 0)
            become_job(&fds, serve);
        close_range(STDERR_FILENO + 1, ~0U, 0);
        send(STDIN_FILENO, &pid, sizeof pid, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static bool confinement_works(void) {
    pid_t probe = fork();
    if (probe == 0)
        _exit(confine(&job_filter) && dup(STDERR_FILENO) < 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    return probe > 0 && TEMP_FAILURE_RETRY(waitpid(probe, &status, 0)) == probe && status == 0;
}

bool template_start(bool (*serve)(struct job_link *link)) {
    int pair[2];
    if (!filter_for_job(&job_filter) || !confinement_works() ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return false;
    supervisor = getpid();
    template = fork();
    if (template == 0)
        become_template(pair[1], serve);
    close(pair[1]);
    channel = pair[0];
    return template > 0;
}

bool template_order(const struct job_fds *fds) {
    return descriptors_send(channel, (const int *)fds, JOB_FD_COUNT - (fds->launcher < 0));
}

pid_t template_collect(void) {
    pid_t pid = -1;
    return TEMP_FAILURE_RETRY(recv(channel, &pid, sizeof pid, 0)) == sizeof pid ? pid : -1;
}

void template_stop(void) {
    close(channel);
    TEMP_FAILURE_RETRY(waitpid(template, NULL, 0));
}
