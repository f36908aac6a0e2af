/* The API's routes; routes.c has their table, and schema/openapi.json describes them. */
#pragma once

#include "server/http/call.h"

/* The handler, with the call's captures and need filled in; or NULL, with a reply. */
handler *route_find(struct call *call, const char *method, const char *path);

/* submit_routes.c */
handler submit_job, submit_batch, reduce_job;

/* job_routes.c */
handler get_job, cancel_job, list_jobs, get_request, get_result, get_artifact;

/* worker_routes.c */
handler check_in_worker, check_out_worker, claim_lease, answer_lease;

/* hook_routes.c */
handler receive_delivery, list_runs;

/* history_routes.c */
handler get_branches, get_commits, get_series, export_series, get_changes, get_summary, get_matrix,
    get_comparison;

/* dashboard_routes.c */
handler get_page, get_asset, get_examples;

/* service_routes.c */
handler get_targets, get_health, get_metrics, get_openapi, get_schema;
