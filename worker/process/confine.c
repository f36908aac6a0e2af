#include "worker/process/confine.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* landlock_ruleset_attr as of ABI 6; Debian 12's header has only the first field. */
struct landlock_rights {
    uint64_t files, network, scopes;
};

/* Every right that each Landlock ABI knows, from ABI 1. */
static const struct landlock_rights rights_by_abi[] = {
    {0x1fff, 0, 0}, {0x3fff, 0, 0}, {0x7fff, 0, 0}, {0x7fff, 3, 0}, {0xffff, 3, 0}, {0xffff, 3, 3},
};

/* A rule set that handles every right and grants none. */
static bool deny_files_and_network(void) {
    long known = sizeof rights_by_abi / sizeof *rights_by_abi;
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 1)
        return true;
    const struct landlock_rights *rights = &rights_by_abi[(abi < known ? abi : known) - 1];
    int rules = (int)syscall(SYS_landlock_create_ruleset, rights, sizeof *rights, 0);
    if (rules < 0)
        return false;
    bool restricted = syscall(SYS_landlock_restrict_self, rules, 0) == 0;
    close(rules);
    return restricted;
}

/* Root could otherwise raise its own limits again. */
static bool drop_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

bool confine_to_parent(pid_t parent) {
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

bool confine(const struct filter *filter) {
    const struct rlimit zero = {0, 0};
    struct sock_fprog program = {filter->length, (struct sock_filter *)filter->steps};
    return setrlimit(RLIMIT_CORE, &zero) == 0 && setrlimit(RLIMIT_NPROC, &zero) == 0 &&
           prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           deny_files_and_network() && drop_capabilities() &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
