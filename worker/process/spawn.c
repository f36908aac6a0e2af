#include "worker/process/spawn.h"

#include "worker/process/filters.h"
#include "worker/process/launcher.h"
#include "worker/process/template.h"
#include "worker/runner/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A job that stops halfway through a frame must not hold up its supervisor. */
enum { LINK_PATIENCE_SECONDS = 10 };

static char *runner_path;
static struct crew spare, retired; /* none while its runner is 0 */
static GArray *dismissed;          /* arguments for waitpid */

static void close_all(const int *fds, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

char *program_path(const char *relative, const char *name) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    return g_build_filename(folder, relative, name, NULL);
}

bool program_spawn(const char *path, const int fds[3], char *const *environment, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    /* By way of higher numbers, since one of them may be another's destination. */
    int above = MAX(MAX(fds[0], fds[1]), MAX(fds[2], RUNNER_FILTER_FD)) + 1;
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i], above + i);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, above + i, RUNNER_SOCKET_FD + i);
    errno = posix_spawn(pid, path, &actions, &attributes, (char *[]){(char *)path, NULL}, environment);
    bool spawned = errno == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return spawned;
}

bool runner_spawn(const char *path, struct runner_process *runner) {
    static int filter = -1;
    int pair[2] = {-1, -1};
    int memory = memfd_create("assay-runner", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (!filter_keep_in_file(filter_for_runner, &filter) || memory < 0 ||
        fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) ||
        !program_spawn(path, (int[]){pair[1], memory, filter}, (char *[]){NULL}, &runner->pid)) {
        close_all((int[]){pair[0], pair[1], memory}, 3);
        return false;
    }
    close(pair[1]);
    runner->socket = pair[0];
    runner->memory = memory;
    return true;
}

/* Leaves the job's process id to be collected from the template. */
static bool order_crew(struct crew *crew) {
    struct runner_process runner;
    if (!runner_spawn(runner_path, &runner))
        return false;
    int link[2] = {-1, -1}, log[2] = {-1, -1}, launcher = launcher_connect();
    struct timeval patience = {.tv_sec = LINK_PATIENCE_SECONDS};
    bool ordered = !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) && !pipe2(log, O_CLOEXEC) &&
                   !fcntl(log[0], F_SETFL, O_NONBLOCK) &&
                   !setsockopt(link[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
                   template_order(&(struct job_fds){link[1], log[1], runner.socket, runner.memory, launcher});
    close_all((int[]){link[1], log[1], runner.socket, runner.memory, launcher}, 5);
    *crew = (struct crew){0, runner.pid, link[0], log[0]};
    if (!ordered)
        crew_dismiss(crew);
    return ordered;
}

void crew_retire(struct crew *crew) {
    crew_dismiss(&retired);
    retired = *crew;
    *crew = (struct crew){0};
}

static void collect_dismissed(void) {
    crew_dismiss(&retired);
    for (guint i = 0; i < dismissed->len; i++)
        while (TEMP_FAILURE_RETRY(waitpid(g_array_index(dismissed, pid_t, i), NULL, 0)) > 0)
            continue;
    g_array_set_size(dismissed, 0);
}

bool crews_start(const char *runner, bool (*serve)(struct job_link *link)) {
    runner_path = g_strdup(runner);
    dismissed = g_array_new(FALSE, FALSE, sizeof(pid_t));
    /* A runner's child outlives its watcher by a moment. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!template_start(serve)) {
        g_printerr(
            "assay-worker: jobs cannot be confined here (seccomp filters are needed), so none will run\n");
        return false;
    }
    if (!order_crew(&spare)) {
        g_printerr("assay-worker: cannot start %s: %s\n", runner_path, g_strerror(errno));
        return false;
    }
    return true;
}

void crews_prepare(void) {
    if (!spare.runner)
        order_crew(&spare);
    collect_dismissed();
}

bool crew_take(struct crew *crew) {
    if (!spare.runner && !order_crew(&spare))
        return false;
    *crew = spare;
    spare = (struct crew){0};
    crew->job = template_collect();
    if (crew->job > 0)
        return true;
    crew_dismiss(crew);
    return false;
}

int crew_stop_job(struct crew *crew) {
    int status = 0;
    kill(crew->job, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(crew->job, &status, 0));
    crew->job = 0;
    return status;
}

void crew_dismiss(struct crew *crew) {
    if (!crew->runner)
        return;
    pid_t victims[] = {MAX(crew->job, 0), -crew->runner};
    for (size_t i = 0; i < G_N_ELEMENTS(victims); i++) {
        if (!victims[i])
            continue;
        kill(victims[i], SIGKILL);
        g_array_append_val(dismissed, victims[i]);
    }
    close_all((int[]){crew->link, crew->log}, 2);
    *crew = (struct crew){0};
}

void crews_stop(void) {
    struct crew crew;
    if (spare.runner && crew_take(&crew))
        crew_dismiss(&crew);
    collect_dismissed();
    template_stop();
}
