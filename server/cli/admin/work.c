/* A host's remote workers. `assay-worker`, given options, hands over to this. */
#include "server/cli/admin/admin.h"

#include "server/fetch.h"
#include "server/forge/hook.h"
#include "server/log.h"
#include "server/queue/process.h"
#include "server/remote/broker.h"
#include "server/remote/relay.h"
#include "server/settings.h"

#include <errno.h>
#include <unistd.h>

static bool drain(void *context) {
    const GPtrArray *relays = context;
    bool busy = false;
    for (guint i = 0; i < relays->len; i++)
        busy |= relay_drain(relays->pdata[i]);
    return busy;
}

static char *run_relays(struct relay_settings *settings, int count) {
    if ((settings->timing_lock = worker_timing_lock()) < 0)
        return g_strdup_printf("cannot make the workers' timing lock: %s", g_strerror(errno));
    admin_hold_signals();
    log_as_json(LOG_LEVEL_INFO);
    brokers_begin();
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(GPtrArray) relays = g_ptr_array_new();
    char *fault = NULL;
    for (struct relay *relay; (int)relays->len < count && (relay = relay_start(settings, &fault));)
        g_ptr_array_add(relays, relay);
    if (!fault)
        admin_await_stop(drain, relays, default_limits.stop_seconds);
    drain(relays);
    for (guint i = 0; i < relays->len; i++)
        if (!relay_stop(relays->pdata[i]) && !fault)
            fault = g_strdup("this worker cannot work for the service; the line above says why");
    brokers_end();
    close(settings->timing_lock);
    return fault;
}

static char *read_targets(char **names, cJSON *only) {
    for (; names && *names; names++) {
        g_autofree char *target = target_full_name(*names);
        if (!target)
            return g_strdup_printf("--target: \"%s\" is not cpu, cpu:MODEL, amdgpu:GFX or nvptx:SM", *names);
        cJSON_AddItemToArray(only, cJSON_CreateString(target));
    }
    return NULL;
}

static char *check_settings(const struct relay_settings *settings, int workers) {
    if (!settings->broker_url)
        return g_strdup("--nats or ASSAY_NATS must name the broker");
    if (broker_check_url(settings->broker_url))
        return g_strdup_printf("--nats: %s", broker_check_url(settings->broker_url));
    if (!settings->server_url)
        return g_strdup("--server or ASSAY_SERVER must be the service's http or https URL");
    if (settings->ca_file && access(settings->ca_file, R_OK))
        return g_strdup_printf("--ca-file: cannot read %s: %s", settings->ca_file, g_strerror(errno));
    return workers < 1 || workers > MOST_WORKERS
               ? g_strdup_printf("--workers: expected 1 to %d", MOST_WORKERS)
               : NULL;
}

int work_command(int argc, char **argv) {
    g_autofree char *nats = NULL, *server = NULL, *token_file = NULL, *ca_file = NULL, *program = NULL;
    g_auto(GStrv) targets = NULL;
    int workers = 1;
    const GOptionEntry entries[] = {
        {"nats", 0, 0, G_OPTION_ARG_FILENAME, &nats, "The broker (ASSAY_NATS)", "URL"},
        {"server", 0, 0, G_OPTION_ARG_FILENAME, &server, "The service (ASSAY_SERVER)", "URL"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &token_file, "Holds a worker's token (ASSAY_TOKEN)",
         "FILE"},
        {"ca-file", 0, 0, G_OPTION_ARG_FILENAME, &ca_file, "The authority to trust for TLS (the system's)",
         "FILE"},
        {"target", 0, 0, G_OPTION_ARG_STRING_ARRAY, &targets, "Take only these; may be repeated (all)",
         "TARGET"},
        {"workers", 0, 0, G_OPTION_ARG_INT, &workers, "Jobs that run at once (1)", "N"},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &program, "The worker to run (assay-worker)", "FILE"},
        {0},
    };
    char *fault =
        admin_read_options(NULL, "Runs jobs for a service on another machine.", entries, &argc, argv);
    if (!fault && argc > 1)
        fault = g_strdup_printf("unexpected argument \"%s\"", argv[1]);
    g_autoptr(cJSON) only = cJSON_CreateArray();
    const char *address = server ? server : g_getenv("ASSAY_SERVER");
    g_autofree char *url = address ? base_url(address, "") : NULL, *usual_program = worker_program(NULL),
                    *token = fault ? NULL : fetch_read_token(token_file, &fault);
    struct relay_settings settings = {nats ? nats : g_getenv("ASSAY_NATS"),
                                      url,
                                      token,
                                      ca_file,
                                      program ? program : usual_program,
                                      targets ? only : NULL,
                                      -1};
    if (!fault && !(fault = read_targets(targets, only)) && !(fault = check_settings(&settings, workers)))
        fault = run_relays(&settings, workers);
    return admin_conclude(fault);
}
