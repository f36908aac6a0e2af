#include "server/queue/process.h"

#include "schema/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MILLISECONDS_TO_EXIT = 250 };

/* "19" for assay-worker-19; NULL for any other name. */
static const char *version_in_name(const char *name) {
    const char *version = g_str_has_prefix(name, "assay-worker-") ? name + strlen("assay-worker-") : "";
    return g_ascii_string_to_unsigned(version, 10, 1, 999, NULL, NULL) ? version : NULL;
}

char *worker_program(const char *version) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/proc/self/exe");
    return g_strconcat(folder, "/assay-worker", version ? "-" : NULL, version, NULL);
}

GStrv worker_versions(void) {
    g_autofree char *program = worker_program(NULL), *path = g_path_get_dirname(program);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GStrvBuilder) versions = g_strv_builder_new();
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (version_in_name(name))
            g_strv_builder_add(versions, version_in_name(name));
    return g_strv_builder_end(versions);
}

int worker_timing_lock(void) {
    int file = memfd_create("assay-timing", MFD_CLOEXEC);
    if (file < 0)
        return -1;
    int clear_of_a_workers_own = fcntl(file, F_DUPFD_CLOEXEC, WORKER_TIMING_LOCK_FD + 1);
    close(file);
    return clear_of_a_workers_own;
}

/* For g_strfreev. A worker runs strangers' code, so it is told no secret. */
static char **environment_without_secrets(void) {
    return g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), "ASSAY_TOKEN"), "ASSAY_NATS");
}

/* In a process group of its own, a worker is out of reach of the terminal's interrupt. */
static int spawn_with_socket(const char *program, int socket, int timing_lock, pid_t *pid) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, WORKER_SOCKET_FD);
    /* Opened anew, since descriptors that are merely copied share one flock. */
    g_autofree char *lock_path = g_strdup_printf("/proc/self/fd/%d", timing_lock);
    posix_spawn_file_actions_addopen(&files, WORKER_TIMING_LOCK_FD, lock_path, O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, WORKER_TIMING_LOCK_FD + 1);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    g_auto(GStrv) environment = environment_without_secrets();
    int error =
        posix_spawn(pid, program, &files, &attributes, (char *[]){(char *)program, NULL}, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

int worker_spawn(const char *program, int timing_lock, struct worker_process *process) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    int error = spawn_with_socket(program, ends[1], timing_lock, &process->pid);
    close(ends[1]);
    if (error)
        close(ends[0]);
    process->socket = error ? -1 : ends[0];
    return error;
}

char *worker_end(const struct worker_process *process) {
    close(process->socket);
    /* It stays unreaped until its group is killed, so that its id cannot pass to another process. */
    siginfo_t end = {0};
    for (int waited = 0; waited < MILLISECONDS_TO_EXIT; waited++) {
        if (waitid(P_PID, process->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0)
            return g_strdup("ended");
        if (end.si_pid)
            break;
        g_usleep(1000);
    }
    kill(-process->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitid(P_PID, process->pid, &end, WEXITED));
    if (end.si_code == CLD_EXITED)
        return g_strdup_printf("exited with status %d", end.si_status);
    return g_strdup_printf("was ended by signal %d (%s)", end.si_status, g_strsignal(end.si_status));
}
