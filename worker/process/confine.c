#include "worker/process/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

enum { RIGHT_TO_TRUNCATE = 1 << 14, RIGHT_TO_CONTROL = 1 << 15 };

static const uint64_t rights_by_use[] = {
    [GRANT_WRITE] = LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TO_TRUNCATE | RIGHT_TO_CONTROL,
    [GRANT_RUN] = LANDLOCK_ACCESS_FS_EXECUTE,
    [GRANT_FILL] = LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TO_TRUNCATE | LANDLOCK_ACCESS_FS_MAKE_REG |
                   LANDLOCK_ACCESS_FS_REMOVE_FILE,
};

static void add_grant(int rules, uint64_t handled, const struct grant *grant) {
    struct stat status;
    struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE, open(grant->path, O_PATH)};
    if (rule.parent_fd < 0)
        return;
    if (fstat(rule.parent_fd, &status) == 0 && S_ISDIR(status.st_mode))
        rule.allowed_access |= LANDLOCK_ACCESS_FS_READ_DIR;
    rule.allowed_access |= rights_by_use[grant->use] & handled;
    syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

/* A rule set that handles every right, and grants only these. */
static bool deny_files_and_network(const struct grant *grants, size_t count) {
    long known = sizeof rights_by_abi / sizeof *rights_by_abi;
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 1)
        return true;
    const struct landlock_rights *rights = &rights_by_abi[(abi < known ? abi : known) - 1];
    int rules = (int)syscall(SYS_landlock_create_ruleset, rights, sizeof *rights, 0);
    if (rules < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        add_grant(rules, rights->files, &grants[i]);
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

static const struct rlimit zero = {0, 0};

bool confine_with_grants(const struct filter *filter, const struct grant *grants, size_t count) {
    struct sock_fprog program = {filter->length, (struct sock_filter *)filter->steps};
    return setrlimit(RLIMIT_CORE, &zero) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           deny_files_and_network(grants, count) && drop_capabilities() &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool confine(const struct filter *filter) {
    return setrlimit(RLIMIT_NPROC, &zero) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           confine_with_grants(filter, NULL, 0);
}
