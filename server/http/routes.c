#include "server/http/routes.h"

#include "common/suggest.h"

#include <string.h>

#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HISTORY_SCOPE "repository", "branch", "target", "machine", "llvm"

static const struct route {
    const char *method, *pattern; /* a star matches one segment */
    enum need need;
    handler *handle;
    const char *const *parameters; /* of the query; NULL for a page, which reads its own */
} routes[] = {
    {"POST", "/v1/jobs", NEEDS_SUBMIT, submit_job, PARAMETERS("wait")},
    {"POST", "/v1/batches", NEEDS_SUBMIT, submit_batch, PARAMETERS("wait")},
    {"POST", "/v1/jobs/*/reduce", NEEDS_SUBMIT, reduce_job, PARAMETERS("target", "llvm", "wait")},
    {"GET", "/v1/jobs", NEEDS_READ, list_jobs,
     PARAMETERS("name", "verdict", "target", "commit", "branch", "repository", "state", "label", "limit",
                "cursor")},
    {"GET", "/v1/jobs/*", NEEDS_READ, get_job, PARAMETERS("wait")},
    {"DELETE", "/v1/jobs/*", NEEDS_SUBMIT, cancel_job, PARAMETERS(NULL)},
    {"GET", "/v1/jobs/*/request", NEEDS_READ, get_request, PARAMETERS(NULL)},
    {"GET", "/v1/jobs/*/results/*", NEEDS_READ, get_result, PARAMETERS(NULL)},
    {"GET", "/v1/jobs/*/artifacts/*/*", NEEDS_READ, get_artifact, PARAMETERS("llvm")},
    {"POST", "/v1/hooks/*", NEEDS_NOTHING, receive_delivery, PARAMETERS(NULL)},
    {"GET", "/v1/commits/*/runs", NEEDS_READ, list_runs, PARAMETERS("repository")},
    {"GET", "/v1/history/branches", NEEDS_READ, get_branches, PARAMETERS("limit", "cursor")},
    {"GET", "/v1/history/commits", NEEDS_READ, get_commits,
     PARAMETERS("repository", "branch", "limit", "cursor")},
    {"GET", "/v1/history/series", NEEDS_READ, get_series,
     PARAMETERS(HISTORY_SCOPE, "name", "limit", "cursor")},
    {"GET", "/v1/history/series.csv", NEEDS_READ, export_series, PARAMETERS(HISTORY_SCOPE, "name", "limit")},
    {"GET", "/v1/history/changes", NEEDS_READ, get_changes, PARAMETERS(HISTORY_SCOPE, "name", "cursor")},
    {"GET", "/v1/history/summary", NEEDS_READ, get_summary, PARAMETERS(HISTORY_SCOPE)},
    {"GET", "/v1/history/matrix", NEEDS_READ, get_matrix, PARAMETERS(HISTORY_SCOPE, "limit", "cursor")},
    {"GET", "/v1/history/compare", NEEDS_READ, get_comparison,
     PARAMETERS("repository", "base", "head", "machine", "llvm")},
    {"PUT", "/v1/workers/*", NEEDS_WORKER, check_in_worker, PARAMETERS(NULL)},
    {"DELETE", "/v1/workers/*", NEEDS_WORKER, check_out_worker, PARAMETERS(NULL)},
    {"PUT", "/v1/workers/*/leases/*", NEEDS_WORKER, claim_lease, PARAMETERS(NULL)},
    {"POST", "/v1/workers/*/leases/*", NEEDS_WORKER, answer_lease, PARAMETERS("ended")},
    {"GET", "/v1/examples", NEEDS_READ, get_examples, PARAMETERS(NULL)},
    {"GET", "/v1/targets", NEEDS_READ, get_targets, PARAMETERS(NULL)},
    {"GET", "/healthz", NEEDS_NOTHING, get_health, PARAMETERS(NULL)},
    {"GET", "/metrics", NEEDS_READ, get_metrics, PARAMETERS(NULL)},
    {"GET", "/openapi.json", NEEDS_READ, get_openapi, PARAMETERS(NULL)},
    {"GET", "/schemas/*", NEEDS_READ, get_schema, PARAMETERS(NULL)},
    {"GET", "/", NEEDS_READ, get_page, NULL},
    {"GET", "/jobs", NEEDS_READ, get_page, NULL},
    {"GET", "/jobs/*", NEEDS_READ, get_page, NULL},
    {"GET", "/kernel", NEEDS_READ, get_page, NULL},
    {"GET", "/commits/*", NEEDS_READ, get_page, NULL},
    {"GET", "/submit", NEEDS_READ, get_page, NULL},
    {"GET", "/assets/*", NEEDS_READ, get_asset, PARAMETERS(NULL)},
};

static bool match(struct call *call, const char *pattern, const char *path) {
    for (int captured = 0; *pattern; pattern++) {
        int length = *pattern == '*' ? (int)strcspn(path, "/") : *pattern == *path;
        if (length == 0)
            return false;
        if (*pattern == '*')
            call->captures[captured++] = arena_printf(call->arena, "%.*s", length, path);
        path += length;
    }
    return !*path;
}

struct parameter_check {
    struct call *call;
    const char *const *known;
};

/* A filter that is misspelt or cut short would silently list the wrong jobs. */
static enum MHD_Result check_parameter(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                       size_t name_length, const char *value, size_t value_length) {
    const struct parameter_check *check = data;
    struct call *call = check->call;
    if (name_length == 0 && !value)
        return MHD_YES; /* a stray & */
    if (strlen(name) != name_length || !g_strv_contains(check->known, name)) {
        g_autofree char *help = suggest_name("query parameter", name, check->known,
                                             g_strv_length((char **)check->known), sizeof(char *));
        call_fail(call, 400, "invalid_parameter", "%s", help);
    } else if (!value || !g_utf8_validate_len(value, value_length, NULL)) {
        call_fail(call, 400, "invalid_parameter", "the query parameter \"%s\" needs a value in UTF-8", name);
    } else if (call_parameter(call, name) != value) {
        call_fail(call, 400, "invalid_parameter", "the query parameter \"%s\" is given twice", name);
    }
    return call->response ? MHD_NO : MHD_YES;
}

handler *route_find(struct call *call, const char *method, const char *path) {
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    g_autoptr(GString) allowed = g_string_new("");
    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        if (!match(call, route->pattern, path))
            continue;
        if (strcmp(route->method, wanted) == 0) {
            call->need = route->need;
            struct parameter_check check = {call, route->parameters};
            if (route->parameters)
                MHD_get_connection_values_n(call->connection, MHD_GET_ARGUMENT_KIND, check_parameter, &check);
            return call->response ? NULL : route->handle;
        }
        g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", route->method);
    }
    if (allowed->len) {
        call_fail(call, 405, "method_not_allowed", "this route takes %s", allowed->str);
        MHD_add_response_header(call->response, MHD_HTTP_HEADER_ALLOW, allowed->str);
    } else {
        call_fail(call, 404, "not_found", "there is no such route; /openapi.json lists them");
    }
    return NULL;
}
