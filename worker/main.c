/* assay-worker: compiles and checks the jobs that arrive on its socket. See schema/protocol.h.
 * Without that socket, it is a remote worker: see server/cli/admin/work.c. */
#include "worker/process/launcher.h"
#include "worker/process/serve.h"
#include "worker/process/spawn.h"
#include "worker/process/supervisor.h"
#include "worker/target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <llvm-c/Core.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool say_hello(void) {
    unsigned major = 0, minor = 0, patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    g_autofree char *version = g_strdup_printf("%u.%u.%u", major, minor, patch);
    char *processor = LLVMGetHostCPUName();
    g_autofree char *machine = g_strdup_printf("%s (%s)", g_get_host_name(), processor);
    LLVMDisposeMessage(processor);

    cJSON *hello = cJSON_CreateObject();
    cJSON_AddStringToObject(hello, "llvm", version);
    cJSON_AddStringToObject(hello, "machine", machine);
    cJSON_AddItemToObject(hello, "targets", target_list());
    cJSON_AddItemToObject(hello, "devices", launcher_list());
    char *text = cJSON_PrintUnformatted(hello);
    bool said = frame_write(WORKER_SOCKET_FD, FRAME_HELLO, text, strlen(text), NULL, 0);
    cJSON_free(text);
    cJSON_Delete(hello);
    return said;
}

/* Whatever the server blocks or ignores is inherited, and crashes and children must be seen. */
static void reset_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
}

/* Another process does the talking, so that no job's memory ever holds a token. */
static int work_remotely(int argc, char **argv) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "assay", "work", "--program", self, NULL);
    for (int i = 1; i < argc; i++)
        g_strv_builder_add(builder, argv[i]);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    /* An installed worker for another LLVM has a folder of its own. */
    for (const char *const *folder = (const char *[]){"", "..", NULL}; *folder; folder++) {
        g_autofree char *assay = program_path(*folder, "assay");
        execv(assay, arguments);
    }
    g_printerr("assay-worker: cannot run the `assay` beside it: %s\n", g_strerror(errno));
    return 2;
}

int main(int argc, char **argv) {
    if (argc > 1 || getsockname(WORKER_SOCKET_FD, &(struct sockaddr){0}, &(socklen_t){0}))
        return work_remotely(argc, argv);
    fcntl(WORKER_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    reset_signals();
    fcntl(WORKER_TIMING_LOCK_FD, F_SETFD, FD_CLOEXEC);
    /* Pages that a job has freed are cheaper to use again than new ones. */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    struct problem problem;
    if (!serve_warm_up(&problem)) {
        g_printerr("assay-worker: %s\n", problem.message);
        return EXIT_FAILURE;
    }
    launcher_start();
    g_autofree char *runner = program_path("", "assay-runner");
    if (!crews_start(runner, serve_job))
        return EXIT_FAILURE;
    bool ended_well = !say_hello() || supervise(WORKER_SOCKET_FD);
    crews_stop();
    launcher_stop();
    return ended_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
