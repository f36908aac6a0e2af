#include "server/cli/commands.h"
#include "server/service.h"

#include <err.h>
#include <glib.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

static void suit_process_to_serving(void) {
    /* A write to a closed log or past a quota fails, and no more. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Each waiting client holds a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Left alone, glibc raises this after one large body, and then keeps such memory for good. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

static void serve_until_signalled(const struct settings *settings, char **error) {
    sigset_t stop; /* blocked before there are threads, so that only sigwait sees them */
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    struct service *service = service_start(settings, error);
    if (!service)
        return;
    printf("listening on %s\n", service->url);
    fflush(stdout);
    int received = 0;
    sigwait(&stop, &received);
    service_stop(service);
}

int serve_command(int argc, char **argv) {
    struct settings settings = settings_default();
    g_autofree char *error = settings_read_command_line(&settings, argc, argv);
    if (!error) {
        suit_process_to_serving();
        serve_until_signalled(&settings, &error);
    }
    settings_clear(&settings);
    if (error)
        warnx("%s", error);
    return error ? EXIT_TROUBLE : 0;
}
