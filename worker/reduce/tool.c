#include "worker/reduce/tool.h"

#include "worker/reduce/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The tool has read a stranger's IR, so its word is good only for a plain file in its own folder. */
static char *read_candidate(const char *folder, const char *path, int64_t most_bytes) {
    g_autofree char *name = g_path_get_basename(path), *own = g_build_filename(folder, name, NULL);
    int file = open(own, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat status;
    bool plain = !fstat(file, &status) && S_ISREG(status.st_mode) && status.st_size <= most_bytes;
    g_autofree char *text = plain ? g_malloc0(status.st_size + 1) : NULL;
    bool whole = plain && read(file, text, status.st_size) == status.st_size;
    close(file);
    return whole && g_utf8_validate(text, status.st_size, NULL) ? g_steal_pointer(&text) : NULL;
}

/* False once the tool has ended. */
static bool answer_tool(const struct task *task, const struct tool_order *order, const char *folder,
                        int talk) {
    char path[PATH_MAX + 1] = "";
    if (TEMP_FAILURE_RETRY(read(talk, path, PATH_MAX)) <= 0)
        return false;
    g_autofree char *candidate = read_candidate(folder, g_strchomp(path), task->order.limits.artifact_bytes);
    const char *status = candidate && order->is_interesting(candidate, order->data) ? "0\n" : "1\n";
    return send(talk, status, strlen(status), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

/* Whether the tool ended by itself. */
static bool converse(struct task *task, const struct tool_order *order, const char *folder, int talk) {
    struct pollfd fds[] = {{task->server, POLLIN, 0}, {talk, POLLIN, 0}};
    for (int64_t left;
         !task->cancelled && !task->crippled && (left = order->deadline - g_get_monotonic_time()) > 0;) {
        if (poll(fds, G_N_ELEMENTS(fds), (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, INT_MAX)) <= 0)
            continue;
        if (fds[0].revents)
            task_hear_server(task);
        else if (!answer_tool(task, order, folder, talk))
            return true;
    }
    return false;
}

bool tool_run(struct task *task, const struct tool_order *order) {
    g_autofree char *unique = g_uuid_string_random(), *name = g_strconcat("assay-reduce-", unique, NULL);
    g_autofree char *folder =
        g_canonicalize_filename(name, g_path_is_absolute(g_get_tmp_dir()) ? g_get_tmp_dir() : "/tmp");
    int talk[2] = {-1, -1}, lifeline[2] = {-1, -1}, status = -1;
    pid_t keeper =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) || pipe2(lifeline, O_CLOEXEC) ? -1 : fork();
    if (keeper == 0) {
        close(lifeline[1]);
        keeper_serve(order, &task->order.limits, folder, talk[1], lifeline[0]);
    }
    close(talk[1]);
    close(lifeline[0]);
    bool ended = keeper > 0 && converse(task, order, folder, talk[0]);
    close(lifeline[1]);
    if (keeper > 0 && TEMP_FAILURE_RETRY(waitpid(keeper, &status, 0)) == keeper && WIFSIGNALED(status))
        keeper_remove_folder(folder);
    close(talk[0]);
    return ended && status == 0;
}
