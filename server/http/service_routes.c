#include "server/http/http.h"
#include "server/http/routes.h"
#include "server/remote/leases.h"

#include <inttypes.h>
#include <string.h>

void get_targets(struct call *call) {
    call_reply_json(call, 200, roster_describe(call->service->roster));
}

static struct pool_counts count_remote(const struct service *service) {
    return service->leases ? leases_counts(service->leases) : (struct pool_counts){0};
}

void get_health(struct call *call) {
    static const char healthy[] = "{\"status\":\"ok\"}";
    jobs_last_seq(call->db); /* shows that the database can be read */
    if (queue_is_closed(call->service->queue))
        call_fail(call, 503, "stopping", "the service is stopping");
    else if (pool_counts(call->service->pool).ready || count_remote(call->service).ready)
        call_reply_json(call, 200, g_bytes_new_static(healthy, strlen(healthy)));
    else
        call_fail(call, 503, "no_worker", "no worker is running; the service's log says why");
}

static void describe(GString *text, const char *name, const char *type, const char *help) {
    g_string_append_printf(text, "# HELP assay_%s %s\n# TYPE assay_%s %s\n", name, help, name, type);
}

static void add_histogram(GString *text, const char *name, const char *help,
                          const struct histogram *histogram) {
    describe(text, name, "histogram", help);
    for (int i = 0; i < HISTOGRAM_BOUNDS; i++)
        g_string_append_printf(text, "assay_%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                               (double)histogram_bounds[i] / 1000, histogram->buckets[i]);
    g_string_append_printf(text, "assay_%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, histogram->count);
    g_string_append_printf(text, "assay_%s_sum %.3f\n", name, (double)histogram->sum / 1000);
    g_string_append_printf(text, "assay_%s_count %" PRId64 "\n", name, histogram->count);
}

void get_metrics(struct call *call) {
    struct queue_counts jobs = queue_counts(call->service->queue);
    struct pool_counts workers = pool_counts(call->service->pool), remote = count_remote(call->service);
    const struct {
        const char *name, *type, *help;
        int64_t value;
    } plain[] = {
        {"jobs_queued", "gauge", "Jobs waiting for a worker.", jobs.waiting},
        {"jobs_running", "gauge", "Jobs that a worker has.", jobs.running},
        {"jobs_submitted_total", "counter", "Jobs accepted.", jobs.submitted},
        {"jobs_cancelled_total", "counter", "Jobs cancelled.", jobs.cancelled},
        {"transfer_bytes", "gauge", "Large HTTP bodies in flight.", (int64_t)http_held_bytes(call->http)},
        {"workers_ready", "gauge", "Workers that are up, busy or idle.", workers.ready + remote.ready},
        {"workers_remote", "gauge", "Those of them that work through the broker.", remote.ready},
        {"workers_lost_total", "counter", "Workers that died, were killed or lost a lease.",
         workers.lost + remote.lost},
    };
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        describe(text, plain[i].name, plain[i].type, plain[i].help);
        g_string_append_printf(text, "assay_%s %" PRId64 "\n", plain[i].name, plain[i].value);
    }
    describe(text, "jobs_done_total", "counter", "Jobs done, by verdict.");
    for (int i = 0; i < VERDICT_COUNT; i++)
        g_string_append_printf(text, "assay_jobs_done_total{verdict=\"%s\"} %" PRId64 "\n", verdict_names[i],
                               jobs.finished[i]);
    add_histogram(text, "queue_seconds", "Time from submission to the first worker.", &jobs.until_start);
    add_histogram(text, "job_seconds", "Time from submission to a stored verdict.", &jobs.until_verdict);
    call_reply(call, 200, "text/plain; version=0.0.4; charset=utf-8", g_string_free_to_bytes(text));
}

void get_openapi(struct call *call) {
    call_reply_embedded(call, "schema/openapi.json", "application/json");
}

void get_schema(struct call *call) {
    call_reply_embedded(call, arena_printf(call->arena, "schema/schemas/%s", call->captures[0]),
                        "application/json");
}
