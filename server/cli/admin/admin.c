#include "server/cli/admin/admin.h"

#include "server/cli/commands.h"
#include "server/log.h"

#include <err.h>
#include <signal.h>

char *admin_read_options(const char *usage, const char *summary, const GOptionEntry *entries, int *argc,
                         char **argv) {
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_autoptr(GError) error = NULL;
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, argc, &argv, &error) ? NULL : g_strdup(error->message);
}

int admin_conclude(char *fault) {
    int status = fault ? EXIT_TROUBLE : 0;
    if (fault)
        warnx("%s", fault);
    g_free(fault);
    return status;
}

static sigset_t stop_signals(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    return stop;
}

void admin_hold_signals(void) {
    sigset_t stop = stop_signals();
    sigprocmask(SIG_BLOCK, &stop, NULL);
    /* A write to a closed log or past a quota fails, and no more. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void admin_await_stop(bool (*drain)(void *context), void *context, gint64 seconds) {
    static const struct timespec tick = {.tv_nsec = 20000000};
    sigset_t stop = stop_signals();
    int received = 0;
    sigwait(&stop, &received);
    log_info("stopping", NULL);
    gint64 end = g_get_monotonic_time() + MIN(seconds, G_MAXINT32) * G_USEC_PER_SEC;
    while (received != SIGINT && drain(context) && g_get_monotonic_time() < end)
        received = sigtimedwait(&stop, NULL, &tick);
}
