/* The API's routes; routes.c has their table, and schema/openapi.json describes them. */
#pragma once

#include "server/http/call.h"

/* The handler, with the call's captures filled in; or NULL, with a reply. */
handler *route_find(struct call *call, const char *method, const char *path);

/* Posts below this path carry their own proof, so they may come through a proxy, under any host name. */
#define HOOKS_PATH "/v1/hooks/"

/* job_routes.c */
handler submit_job, get_job, cancel_job, list_jobs, get_request, get_artifact;

/* hook_routes.c */
handler receive_delivery, list_runs;

/* history_routes.c */
handler get_branches, get_commits, get_series, export_series, get_changes, get_summary, get_matrix,
    get_comparison;

/* dashboard_routes.c */
handler get_page, get_asset, get_examples;

/* service_routes.c */
handler get_targets, get_health, get_metrics, get_openapi, get_schema;
