#include "server/http/http.h"

#include "server/http/loopback.h"
#include "server/http/routes.h"
#include "server/store/store.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 4,
    MOST_CONNECTIONS = 16384,
    IDLE_SECONDS = 60,
    MOST_DRAINED_BYTES = 1 << 30,
    LARGE_BODY_BYTES = 1 << 20,
};

struct http {
    struct service *service;
    struct MHD_Daemon *daemon;

    GMutex lock; /* over all below */
    GCond changed;
    bool stopping;
    int suspended; /* the library aborts if it is stopped with any */
    int owed;      /* calls that were suspended and whose answers are not yet sent */
};

bool call_suspend(struct call *call, handler *next) {
    struct http *http = call->http;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    if (http->stopping) {
        call_fail(call, 503, "stopping", "the service is stopping");
        return false;
    }
    http->suspended++;
    http->owed += !call->was_suspended;
    call->was_suspended = true;
    call->next = next;
    MHD_suspend_connection(call->connection);
    return true;
}

void call_resume(struct call *call) {
    struct http *http = call->http;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    MHD_resume_connection(call->connection);
    http->suspended--;
    g_cond_signal(&http->changed);
}

static void refuse_large_body(struct call *call) {
    call_fail(call, 413, "limit_exceeded", "the body is over the limit body_bytes (%" PRId64 ")",
              call->service->limits.body_bytes);
}

/* Any web page can make a browser post to loopback, but not forge these headers. */
static bool admit(struct call *call) {
    const char *host = call_header(call, MHD_HTTP_HEADER_HOST),
               *origin = call_header(call, MHD_HTTP_HEADER_ORIGIN);
    if (host && !loopback_is_host(host))
        call_fail(call, 403, "foreign_host", "the Host header must name a loopback address or localhost");
    else if (origin &&
             (!host || g_ascii_strcasecmp(origin, arena_printf(call->arena, "http://%s", host)) != 0))
        call_fail(call, 403, "foreign_origin", "requests from pages of another origin are refused");
    return !call->response;
}

static enum MHD_Result send_reply(struct call *call) {
    return MHD_queue_response(call->connection, call->status, call->response);
}

/* A client that is still sending would miss an early refusal, so its body is read and dropped, unless it
 * waits to be asked for it or has too much. */
static enum MHD_Result begin_call(struct call *call, const char *method, const char *path) {
    const char *announced = call_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t length = announced ? g_ascii_strtoull(announced, NULL, 10) : 0;
    bool is_signed = strcmp(method, "POST") == 0 && g_str_has_prefix(path, HOOKS_PATH);
    if ((is_signed || admit(call)) && (call->next = route_find(call, method, path)) &&
        length > (uint64_t)call->service->limits.body_bytes)
        refuse_large_body(call);
    if (!call->response)
        call->body = g_string_new("");
    else if (call_header(call, MHD_HTTP_HEADER_EXPECT) || length > MOST_DRAINED_BYTES)
        return send_reply(call);
    return MHD_YES;
}

static void receive(struct call *call, const char *bytes, size_t length) {
    if (call->response)
        return;
    if (call->body->len + length <= (size_t)call->service->limits.body_bytes)
        g_string_append_len(call->body, bytes, (gssize)length);
    else
        refuse_large_body(call);
}

static void run_handler(struct call *call) {
    handler *handle = call->next;
    call->next = NULL;
    call->db = store_borrow(call->service->store);
    handle(call);
    int status = store_return(call->service->store, g_steal_pointer(&call->db));
    if (status != SQLITE_OK && !call->next)
        call_fail(call, 500, "storage", "the database cannot be read: %s", sqlite3_errstr(status));
}

/* The library calls this for the headers, for each piece of the body, at its end, and after each resumption.
 */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED, const char *piece,
                                  size_t *piece_length, void **state) {
    struct http *http = data;
    struct call *call = *state;
    if (!call) {
        *state = call = g_new(struct call, 1);
        *call = (struct call){http->service, http, connection, .arena = arena_new()};
        return begin_call(call, method, path);
    }
    if (*piece_length) {
        receive(call, piece, *piece_length);
        *piece_length = 0;
        return MHD_YES;
    }
    if (!call->response)
        run_handler(call);
    return call->response ? send_reply(call) : MHD_YES;
}

static void on_completed(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                         enum MHD_RequestTerminationCode why G_GNUC_UNUSED) {
    struct http *http = data;
    g_autofree struct call *call = g_steal_pointer(state);
    if (!call)
        return;
    bool was_large = call->body && call->body->len > LARGE_BODY_BYTES;
    if (call->body)
        g_string_free(call->body, TRUE);
    g_clear_pointer(&call->response, MHD_destroy_response);
    arena_free(call->arena);
    if (was_large)
        malloc_trim(0); /* its JSON tree was many small blocks, which glibc would keep */
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    http->owed -= call->was_suspended;
    g_cond_signal(&http->changed);
}

struct http *http_start(struct service *service, int listener, char **error) {
    struct http *http = g_new0(struct http, 1);
    http->service = service;
    /* Clients must leave descriptors for workers and the database. */
    unsigned connections = MIN(sysconf(_SC_OPEN_MAX) * 3 / 4, MOST_CONNECTIONS);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, THREADS, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, http},
        {MHD_OPTION_END, 0, NULL},
    };
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                                    on_request, http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (http->daemon)
        return http;
    *error = g_strdup("cannot start the HTTP server");
    g_free(http);
    return NULL;
}

void http_stop(struct http *http) {
    g_mutex_lock(&http->lock);
    http->stopping = true;
    while (http->suspended)
        g_cond_wait(&http->changed, &http->lock);
    int64_t patience = g_get_monotonic_time() + G_USEC_PER_SEC;
    while (http->owed && g_cond_wait_until(&http->changed, &http->lock, patience))
        continue;
    g_mutex_unlock(&http->lock);
    MHD_stop_daemon(http->daemon);
    g_free(http);
}
