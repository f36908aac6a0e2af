/* The API's routes; routes.c has their table, and schema/openapi.json describes them. */
#pragma once

#include "server/http/call.h"

/* The handler, with the call's captures filled in; or NULL, with a reply. */
handler *route_find(struct call *call, const char *method, const char *path);

/* job_routes.c */
handler submit_job, get_job, cancel_job, list_jobs, get_request, get_artifact;

/* service_routes.c */
handler get_targets, get_health, get_metrics, get_openapi, get_schema;
