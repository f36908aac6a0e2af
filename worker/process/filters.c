#include "worker/process/filters.h"

#include "worker/runner/protocol.h"

#include <errno.h>
#include <glib.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Applies where (the argument & mask) == value. Without a mask: unless the argument is a nonzero value. */
struct rule {
    int call;
    uint32_t action;
    unsigned argument;
    uint64_t mask, value;
};

#define ALLOW(name) {SCMP_SYS(name), SCMP_ACT_ALLOW, 0, 0, 0}
#define ALLOW_IF(name, argument, mask, value) {SCMP_SYS(name), SCMP_ACT_ALLOW, argument, mask, value}

static const struct rule job_rules[] = {
    /* The descriptors that it was given. */
    ALLOW(read),
    ALLOW(write),
    ALLOW(writev),
    ALLOW(recvfrom),
    ALLOW(sendto),
    ALLOW(sendmsg),
    ALLOW(poll),
    ALLOW(ftruncate),
    /* Memory, but none that can be executed. */
    ALLOW(brk),
    ALLOW_IF(mmap, 2, PROT_EXEC, 0),
    ALLOW_IF(mprotect, 2, PROT_EXEC, 0),
    ALLOW(mremap),
    ALLOW(munmap),
    ALLOW(madvise),
    /* Itself. */
    ALLOW(clock_gettime),
    ALLOW(gettimeofday),
    ALLOW(getrusage),
    ALLOW(getrandom),
    ALLOW(getpid),
    ALLOW(gettid),
    ALLOW(futex),
    ALLOW(sched_yield),
    ALLOW(rt_sigaction),
    ALLOW(rt_sigprocmask),
    ALLOW(rt_sigreturn),
    ALLOW(sigaltstack),
    ALLOW(restart_syscall),
    ALLOW(exit_group),
    /* abort() must still end the process, though it may signal no one. */
    {SCMP_SYS(tgkill), SCMP_ACT_KILL_PROCESS, 0, 0, 0},
};

static const struct rule runner_rules[] = {
    ALLOW_IF(recvfrom, 0, UINT32_MAX, RUNNER_SOCKET_FD),
    ALLOW_IF(sendto, 0, UINT32_MAX, RUNNER_SOCKET_FD),
    /* Nothing is ever unmapped or mapped over, so the cap on address space caps memory. */
    ALLOW_IF(mmap, 3, UINT32_MAX, RUNNER_MAP_FLAGS),
    ALLOW(mprotect),
    /* Its own limits, which it can only lower. */
    ALLOW_IF(prlimit64, 0, UINT32_MAX, 0),
    ALLOW(setitimer),
    ALLOW(clock_gettime),
    ALLOW(rt_sigreturn),
    ALLOW(restart_syscall),
    ALLOW(exit_group),
};

static const struct rule reducer_rules[] = {
    /* Files, as far as Landlock grants them. */
    ALLOW(openat),
    ALLOW(access),
    ALLOW(newfstatat),
    ALLOW(fstat),
    ALLOW(statx),
    ALLOW(readlink),
    ALLOW(getcwd),
    ALLOW(read),
    ALLOW(pread64),
    ALLOW(write),
    ALLOW(lseek),
    ALLOW(dup2),
    ALLOW(close),
    ALLOW(unlink),
    /* Its shell, which can neither leave the process group nor send a signal. */
    ALLOW(clone),
    ALLOW(clone3),
    ALLOW(vfork),
    ALLOW(execve),
    ALLOW(wait4),
    /* Itself. */
    ALLOW(brk),
    ALLOW(mmap),
    ALLOW(mprotect),
    ALLOW(mremap),
    ALLOW(munmap),
    ALLOW(madvise),
    ALLOW(arch_prctl),
    ALLOW(set_tid_address),
    ALLOW(set_robust_list),
    ALLOW(futex),
    ALLOW(getpid),
    ALLOW(getrandom),
    ALLOW(clock_gettime),
    ALLOW(rt_sigaction),
    ALLOW(rt_sigprocmask),
    ALLOW(rt_sigreturn),
    ALLOW(sigaltstack),
    ALLOW(exit_group),
    ALLOW_IF(prlimit64, 0, UINT32_MAX, 0),
    {SCMP_SYS(tgkill), SCMP_ACT_KILL_PROCESS, 0, 0, 0},
};

#define REFUSE(name) {SCMP_SYS(name), SCMP_ACT_ERRNO(EPERM), 0, 0, 0}
#define REFUSE_IF(name, argument, mask, value) {SCMP_SYS(name), SCMP_ACT_ERRNO(EPERM), argument, mask, value}

static const struct rule launcher_rules[] = {
    /* CUDA does not start without a local socket to listen on. It gets one that reaches no one. */
    {SCMP_SYS(socket), SCMP_ACT_ERRNO(EPERM), 0, 0, AF_UNIX},
    REFUSE_IF(socket, 1, 0xe, SOCK_DGRAM),
    REFUSE_IF(socketpair, 1, 0xe, SOCK_DGRAM),
    {SCMP_SYS(connect), SCMP_ACT_ERRNO(ENOENT), 0, 0, 0},
    REFUSE(accept),
    REFUSE(accept4),
    REFUSE(io_uring_setup),
    /* Other programs and processes. The C library falls back on clone, whose flags can be seen. */
    {SCMP_SYS(clone3), SCMP_ACT_ERRNO(ENOSYS), 0, 0, 0},
    REFUSE_IF(clone, 0, CLONE_THREAD, 0),
    REFUSE(fork),
    REFUSE(vfork),
    REFUSE(execve),
    REFUSE(execveat),
    REFUSE(kill),
    REFUSE(pidfd_open),
    REFUSE(ptrace),
    REFUSE(process_vm_readv),
    REFUSE(process_vm_writev),
    /* What Landlock does not cover. */
    REFUSE(chmod),
    REFUSE(fchmodat),
    REFUSE(unshare),
    REFUSE(setns),
    REFUSE(bpf),
    REFUSE(perf_event_open),
    REFUSE(keyctl),
    REFUSE(add_key),
};

static bool export_filter(scmp_filter_ctx context, struct filter *filter) {
    int file = memfd_create("filter", MFD_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t bytes =
        seccomp_export_bpf(context, file) ? -1 : pread(file, filter->steps, sizeof filter->steps, 0);
    close(file);
    filter->length = MAX(bytes, 0) / sizeof *filter->steps;
    return bytes > 0 && (size_t)bytes < sizeof filter->steps;
}

static bool build_filter(uint32_t otherwise, const struct rule *rules, size_t count, struct filter *filter) {
    scmp_filter_ctx context = seccomp_init(otherwise);
    if (!context)
        return false;
    bool built = seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0;
    for (const struct rule *rule = rules; built && rule < rules + count; rule++) {
        struct scmp_arg_cmp test = {rule->argument, SCMP_CMP_MASKED_EQ, rule->mask, rule->value};
        if (!rule->mask)
            test = (struct scmp_arg_cmp){rule->argument, SCMP_CMP_NE, rule->value, 0};
        built =
            seccomp_rule_add_array(context, rule->action, rule->call, rule->mask || rule->value, &test) == 0;
    }
    built = built && export_filter(context, filter);
    seccomp_release(context);
    return built;
}

bool filter_for_job(struct filter *filter) {
    return build_filter(SCMP_ACT_ERRNO(EPERM), job_rules, G_N_ELEMENTS(job_rules), filter);
}

bool filter_for_runner(struct filter *filter) {
    return build_filter(SCMP_ACT_TRAP, runner_rules, G_N_ELEMENTS(runner_rules), filter);
}

bool filter_for_launcher(struct filter *filter) {
    return build_filter(SCMP_ACT_ALLOW, launcher_rules, G_N_ELEMENTS(launcher_rules), filter);
}

bool filter_for_reducer(struct filter *filter) {
    return build_filter(SCMP_ACT_ERRNO(EPERM), reducer_rules, G_N_ELEMENTS(reducer_rules), filter);
}

bool filter_keep_in_file(bool (*build)(struct filter *filter), int *file) {
    struct filter filter = {0};
    if (*file < 0 && build(&filter) && (*file = memfd_create("filter", MFD_CLOEXEC)) >= 0 &&
        write(*file, &filter, sizeof filter) != sizeof filter) {
        close(*file);
        *file = -1;
    }
    return *file >= 0;
}
