/* A command's side of the HTTP API: for the service at a URL, or for a private one.
 * Each function that returns a string returns NULL, or what went wrong, for g_free. */
#pragma once

#include "common/json.h"
#include "schema/limits.h"
#include "schema/verdict.h"

#define TOKEN_VARIABLE "ASSAY_TOKEN"
#define FINDINGS_FOLDER "findings"

/* Where a service is, as the options say. */
struct address {
    char *url; /* NULL: start a private one */
    char *token_file, *ca_file;
};

struct client {
    char *url;   /* with no / at its end */
    char *token; /* or NULL */
    const char *ca_file;
    _Atomic gint64 patient_until; /* when a service that has gone quiet is given up; 0 until the first call */
    struct service *service;      /* the private one */
    char *scratch;                /* its folder */
};

/* One job, from its request to its answer. */
struct task {
    const char *name;
    const char *route; /* to post to, with a query that lacks only its `wait`; NULL for /v1/jobs */
    cJSON *request;    /* may be NULL with a route */
    cJSON *job;        /* the finished job, or one made here that says why there is none; for cJSON_Delete */
    double seconds;    /* from submission to answer */
};

/* connection.c */

enum { ADDRESS_OPTION_COUNT = 3, MOST_IN_FLIGHT = 256 };
void address_options(struct address *address, const char *server_help,
                     GOptionEntry entries[ADDRESS_OPTION_COUNT + 1]);

/* The workers and limits are a private service's. The client must be closed even after an error. */
char *client_open(struct client *client, const struct address *address, int workers,
                  const struct limits *limits);
void client_close(struct client *client);

/* calls.c */

/* Settles each task that has no job yet, and calls `done` on this thread for every task, in the order in
 * which they end. After an interruption, the remaining jobs are cancelled. */
void client_run(struct client *client, const GPtrArray *tasks, int in_flight,
                void (*done)(void *context, struct task *task), void *context);

/* Adds one of a result's artifacts to `text`. */
char *client_get_artifact(struct client *client, const cJSON *job, const cJSON *result, const char *name,
                          GString *text);

/* results.c */

void task_settle(struct task *task, enum verdict verdict, const char *message);
enum verdict result_verdict(const cJSON *result);

/* The major version of LLVM, or 0. */
int result_llvm(const cJSON *result);

/* Whether the job ran on several versions of LLVM. */
bool job_compares_versions(const cJSON *job);

/* Where a result went wrong, for g_free: "stage optimizer, reason value, in gvn". */
char *result_blame(const cJSON *result);

/* reductions.c */

bool result_is_reduced(const cJSON *result);

/* The path of a folder for one finding, for g_free. `findings` may be NULL for the default. */
char *finding_folder(const char *findings, const char *name, const cJSON *result);

/* Writes the reduced IR and the report there, and adds "folder" to the result's `reduction`. */
char *reduction_save(struct client *client, const cJSON *job, cJSON *result, const char *folder);

/* The same for each reduced result of a job, in folders that are named after its id. */
char *reductions_save(struct client *client, const cJSON *job, const char *findings);

/* Adds lines, not yet plain, on what came of a result's reduction, if it has one. */
void reduction_append(GString *text, const cJSON *result);
