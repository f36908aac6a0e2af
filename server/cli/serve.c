#include "server/cli/admin/admin.h"
#include "server/cli/commands.h"
#include "server/log.h"
#include "server/service.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

static void suit_process_to_serving(void) {
    admin_hold_signals();
    /* Each waiting client holds a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Left alone, glibc raises this after one large body, and then keeps such memory for good. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

static bool drain(void *service) {
    return service_drain(service);
}

static char *serve_until_signalled(const struct settings *settings) {
    char *error = NULL;
    suit_process_to_serving();
    log_as_json(settings->log_level);
    struct service *service = service_start(settings, &error);
    if (!service)
        return error;
    log_info("listening", "url", service->url, NULL);
    printf("listening on %s\n", service->url);
    fflush(stdout);
    admin_await_stop(drain, service, settings->limits.stop_seconds);
    service_stop(service);
    return NULL;
}

int serve_command(int argc, char **argv) {
    struct settings settings = settings_default();
    char *error = settings_read_command_line(&settings, argc, argv);
    if (!error)
        error = serve_until_signalled(&settings);
    settings_clear(&settings);
    return admin_conclude(error);
}
