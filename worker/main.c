/* assay-worker: compiles and checks the jobs that arrive on its socket. See schema/protocol.h. */
#include "worker/process/launcher.h"
#include "worker/process/serve.h"
#include "worker/process/spawn.h"
#include "worker/process/supervisor.h"
#include "worker/target/target.h"

#include <fcntl.h>
#include <llvm-c/Core.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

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

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1 || fcntl(WORKER_SOCKET_FD, F_SETFD, FD_CLOEXEC)) {
        g_printerr("assay-worker is started by `assay serve`, and is of no use alone\n");
        return 2;
    }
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
