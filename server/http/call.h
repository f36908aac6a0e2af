/* One HTTP request and its answer. A handler replies, or suspends the call and names the handler that goes
 * on with it; it never blocks. */
#pragma once

#include "server/service.h"
#include "server/store/jobs.h"
#include "server/store/store.h"
#include "server/store/tokens.h"

#include <microhttpd.h>

struct call;
typedef void handler(struct call *call);

enum { MOST_CAPTURES = 3 };

/* What a route asks of its caller. A webhook's delivery carries its own proof, which its route checks. */
enum need { NEEDS_READ, NEEDS_SUBMIT, NEEDS_WORKER, NEEDS_NOTHING };

struct call {
    struct service *service;
    struct http *http;
    struct MHD_Connection *connection;
    struct arena *arena;
    struct db *db; /* for reading, while a handler runs; if it fails, the answer is 500 */

    enum need need;
    struct token caller;                 /* its name is empty if the service has no tokens */
    const char *captures[MOST_CAPTURES]; /* what the route's stars matched */
    GString *body;                       /* only for the route's own handler, which may take it */
    size_t most_bytes, received_bytes;   /* of the body */

    handler *next;
    bool was_suspended;

    /* What handlers keep while the call is suspended. */
    const char *job_id;
    struct order *order;
    int64_t deadline; /* monotonic */
    int write_status;
    bool run_is_new;

    unsigned status;
    struct MHD_Response *response;
    size_t response_bytes; /* 0 if it is made as it is sent */
};

/* Replaces any earlier reply. Takes over the bytes. */
void call_reply(struct call *call, unsigned status, const char *type, GBytes *body);
void call_reply_with(struct call *call, unsigned status, const char *type, struct MHD_Response *response);
void call_reply_embedded(struct call *call, const char *path, const char *type);
void call_reply_json(struct call *call, unsigned status, GBytes *body);
void call_refuse(struct call *call, const struct refusal *refusal);
void call_fail(struct call *call, unsigned status, const char *code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void call_refuse_for_now(struct call *call, const char *what_is, const char *limit_name, int64_t limit);

/* NULL if it was not given. */
const char *call_parameter(const struct call *call, const char *name);
const char *call_header(const struct call *call, const char *name);

/* False, with a reply, if the service is stopping. Else some thread must call call_resume, once. */
bool call_suspend(struct call *call, handler *next);
void call_resume(struct call *call);

/* A queue_stored that resumes a call. If the write failed, call_was_stored then replies, and is false. */
void call_on_stored(void *context, int status);
bool call_was_stored(struct call *call);

/* False, with a reply, unless this status of a reader is SQLITE_OK. */
bool call_was_read(struct call *call, int status);
