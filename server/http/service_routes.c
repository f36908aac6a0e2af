#include "server/http/http.h"
#include "server/http/routes.h"
#include "server/queue/pool.h"

#include <inttypes.h>
#include <string.h>

void get_targets(struct call *call) {
    call_reply_json(call, 200, pool_hello(call->service->pool));
}

void get_health(struct call *call) {
    static const char healthy[] = "{\"status\":\"ok\"}";
    jobs_last_seq(call->db); /* shows that the database can be read */
    if (pool_counts(call->service->pool).ready)
        call_reply_json(call, 200, g_bytes_new_static(healthy, strlen(healthy)));
    else
        call_fail(call, 503, "no_worker", "no worker is running; the service's log says why");
}

static void describe(GString *text, const char *name, const char *type, const char *help) {
    g_string_append_printf(text, "# HELP assay_%s %s\n# TYPE assay_%s %s\n", name, help, name, type);
}

void get_metrics(struct call *call) {
    struct queue_counts jobs = queue_counts(call->service->queue);
    struct pool_counts workers = pool_counts(call->service->pool);
    const struct {
        const char *name, *type, *help;
        int64_t value;
    } plain[] = {
        {"jobs_queued", "gauge", "Jobs waiting for a worker.", jobs.waiting},
        {"jobs_running", "gauge", "Jobs that a worker has.", jobs.running},
        {"jobs_submitted_total", "counter", "Jobs accepted.", jobs.submitted},
        {"jobs_cancelled_total", "counter", "Jobs cancelled.", jobs.cancelled},
        {"transfer_bytes", "gauge", "Large HTTP bodies in flight.", (int64_t)http_held_bytes(call->http)},
        {"workers_ready", "gauge", "Workers that are up, busy or idle.", workers.ready},
        {"workers_lost_total", "counter", "Workers that died or were killed.", workers.lost},
    };
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        describe(text, plain[i].name, plain[i].type, plain[i].help);
        g_string_append_printf(text, "assay_%s %" PRId64 "\n", plain[i].name, plain[i].value);
    }
    describe(text, "jobs_done_total", "counter", "Jobs done, by verdict.");
    int64_t done = 0;
    for (int i = 0; i < VERDICT_COUNT; i++) {
        g_string_append_printf(text, "assay_jobs_done_total{verdict=\"%s\"} %" PRId64 "\n", verdict_names[i],
                               jobs.finished[i]);
        done += jobs.finished[i];
    }
    describe(text, "job_seconds", "summary", "Time from submission to a stored verdict.");
    g_string_append_printf(text, "assay_job_seconds_sum %.3f\nassay_job_seconds_count %" PRId64 "\n",
                           (double)jobs.finished_milliseconds / 1000, done);
    call_reply(call, 200, "text/plain; version=0.0.4; charset=utf-8", g_string_free_to_bytes(text));
}

void get_openapi(struct call *call) {
    call_reply_embedded(call, "schema/openapi.json", "application/json");
}

void get_schema(struct call *call) {
    call_reply_embedded(call, arena_printf(call->arena, "schema/schemas/%s", call->captures[0]),
                        "application/json");
}
