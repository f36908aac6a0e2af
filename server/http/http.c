#include "server/http/http.h"

#include "server/http/access.h"
#include "server/http/connections.h"
#include "server/http/routes.h"
#include "server/queue/answers.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 4,
    MOST_CONNECTIONS = 16384,
    IDLE_SECONDS = 60,
    MOST_DRAINED_BYTES = 1 << 30,
    SMALL_BODY_BYTES = 64 << 10, /* always let through, so that large ones cannot keep deliveries out */
    LARGE_BODY_BYTES = 1 << 20,
};

struct http {
    struct service *service;
    struct MHD_Daemon *daemon;
    struct connections *connections;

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
    connections_await_service(http->connections, call->connection);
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
    call_fail(call, 413, "limit_exceeded", "the body is over the limit body_bytes (%zu)", call->most_bytes);
}

/* Makes this the call's share of transfer_bytes; or is false, with a reply. */
static bool hold(struct call *call, size_t bytes) {
    bool fits = connections_hold(call->http->connections, call->connection,
                                 bytes > SMALL_BODY_BYTES ? bytes : 0, !call->caller.name);
    if (!fits)
        call_refuse_for_now(call, "the bodies in flight are", "transfer_bytes",
                            call->service->limits.transfer_bytes);
    return fits;
}

size_t http_held_bytes(struct http *http) {
    return connections_held_bytes(http->connections);
}

static void drop_body(struct call *call) {
    if (call->body)
        g_string_free(g_steal_pointer(&call->body), TRUE);
    if (call->received_bytes > LARGE_BODY_BYTES)
        malloc_trim(0); /* its JSON tree was many small blocks, which glibc would keep */
    call->received_bytes = 0;
    hold(call, 0);
}

static enum MHD_Result send_reply(struct call *call) {
    connections_await_client(call->http->connections, call->connection);
    return MHD_queue_response(call->connection, call->status, call->response);
}

/* A client that is still sending would miss an early refusal, so its body is read and dropped, unless it
 * waits to be asked for it or has too much. */
static enum MHD_Result begin_call(struct call *call, const char *method, const char *path) {
    const char *announced = call_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t length = announced ? g_ascii_strtoull(announced, NULL, 10) : 0;
    connections_await_client(call->http->connections, call->connection);
    call->next = route_find(call, method, path);
    call->most_bytes = call->next == answer_lease ? answers_most_bytes(&call->service->limits)
                                                  : (size_t)call->service->limits.body_bytes;
    if (access_admit(call) && call->next && length > call->most_bytes)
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
    call->received_bytes += length;
    if (call->received_bytes > call->most_bytes)
        refuse_large_body(call);
    else if (hold(call, call->received_bytes))
        g_string_append_len(call->body, bytes, (gssize)length);
    if (call->response)
        drop_body(call);
}

static void run_handler(struct call *call) {
    handler *handle = call->next;
    call->next = NULL;
    if (call->was_suspended)
        drop_body(call);
    call->db = store_borrow(call->service->store);
    handle(call);
    int status = store_return(call->service->store, g_steal_pointer(&call->db));
    if (!call->next)
        call_was_read(call, status);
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
    if (!call->response)
        return MHD_YES;
    drop_body(call);
    /* A client that was refused the answer to its post would post the job again. */
    if (strcmp(method, "POST") != 0)
        hold(call, call->response_bytes);
    return send_reply(call);
}

static void on_completed(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                         enum MHD_RequestTerminationCode why G_GNUC_UNUSED) {
    struct http *http = data;
    g_autofree struct call *call = g_steal_pointer(state);
    if (!call)
        return;
    drop_body(call);
    g_clear_pointer(&call->response, MHD_destroy_response);
    arena_free(call->arena);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    http->owed -= call->was_suspended;
    g_cond_signal(&http->changed);
}

/* Clients must leave descriptors for workers and the database. */
static unsigned most_connections(void) {
    return MIN(sysconf(_SC_OPEN_MAX) * 3 / 4, MOST_CONNECTIONS);
}

unsigned http_most_waiters(void) {
    return most_connections() * 3 / 4;
}

static void http_free(struct http *http) {
    connections_free(http->connections);
    g_free(http);
}

struct http *http_start(struct service *service, int listener, const struct settings *settings,
                        char **error) {
    struct http *http = g_new0(struct http, 1);
    http->service = service;
    /* The library accepts none over its limit, so room is made before that. */
    http->connections = connections_new(most_connections() * 7 / 8, service->limits.transfer_bytes);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, THREADS, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, most_connections(), NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, http},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)connections_notify, http->connections},
        {settings->tls_key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, settings->tls_key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, settings->tls_cert},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (settings->tls_key ? MHD_USE_TLS : 0);
    http->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (http->daemon)
        return http;
    *error = g_strdup(
        settings->tls_key
            ? "cannot start the HTTPS server: the key must be the certificate's, and have no password"
            : "cannot start the HTTP server");
    http_free(http);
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
    http_free(http);
}
