#include "server/remote/relay.h"

#include "server/fetch.h"
#include "server/log.h"
#include "server/queue/answers.h"
#include "server/queue/process.h"
#include "server/remote/broker.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BEAT_SECONDS = 5, TRANSFER_SECONDS = 3600, GONE = 410 };

static const int64_t retry_pause = 250 * G_TIME_SPAN_MILLISECOND;

struct relay {
    const struct relay_settings *settings;
    char *url; /* of this worker, at the service */
    cJSON *hello;
    GThread *hands, *heart;
    gint stopping, lease_is_lost; /* atomic */

    GMutex lock; /* over all below */
    GCond changed;
    struct worker_process process; /* its socket is -1 while there is none */
    cJSON *terms;                  /* the service's last answer to a check-in */
    char *lease;
    bool is_claimed, listens, beat_is_due, draining, refused;
};

static bool is_stopping(struct relay *relay) {
    return g_atomic_int_get(&relay->stopping);
}

static void pause_briefly(struct relay *relay) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    if (!is_stopping(relay))
        g_cond_wait_until(&relay->changed, &relay->lock, g_get_monotonic_time() + retry_pause);
}

/* Fills in what all calls share. The status is 0 unless the whole answer came. */
static CURLcode call_service(struct relay *relay, CURL *curl, struct fetch *call) {
    call->token = relay->settings->token;
    call->ca_file = relay->settings->ca_file;
    call->most_bytes = SIZE_MAX;
    g_string_truncate(call->answer, 0);
    CURLcode code = fetch(curl, call);
    if (code != CURLE_OK)
        call->status = 0;
    return code;
}

static bool is_worth_repeating(long status) {
    return status == 0 || status == 429 || status >= 500;
}

/* Needs the lock. Ends what the hands are doing for the lease. */
static void drop_lease(struct relay *relay) {
    g_atomic_int_set(&relay->lease_is_lost, true);
    if (relay->is_claimed && relay->process.socket >= 0)
        shutdown(relay->process.socket, SHUT_RDWR);
}

/* Needs the lock. */
static cJSON *describe(const struct relay *relay) {
    cJSON *state = cJSON_CreateObject();
    cJSON_AddNumberToObject(state, "protocol", PROTOCOL_VERSION);
    cJSON_AddItemToObject(state, "hello", cJSON_Duplicate(relay->hello, true));
    if (relay->settings->only)
        cJSON_AddItemToObject(state, "only", cJSON_Duplicate(relay->settings->only, true));
    if (relay->lease)
        cJSON_AddStringToObject(state, "lease", relay->lease);
    cJSON_AddBoolToObject(state, "listens", relay->listens && !relay->draining);
    return state;
}

/* Needs the lock, and lets go of it meanwhile. Returns NULL, or why it failed, for g_free. */
static char *check_in(struct relay *relay, CURL *curl) {
    g_autoptr(cJSON) state = describe(relay);
    g_autofree char *body = json_print(state);
    g_autoptr(GString) text = g_string_new("");
    struct fetch call = {
        "PUT",         relay->url, .body = body, .seconds = BEAT_SECONDS, .stopping = &relay->stopping,
        .answer = text};
    bool was_claimed = relay->is_claimed;
    relay->beat_is_due = false;
    g_mutex_unlock(&relay->lock);
    CURLcode code = call_service(relay, curl, &call);
    g_autoptr(cJSON) answer = cJSON_Parse(text->str);
    g_mutex_lock(&relay->lock);
    if (call.status != 200 || !json_member_text(answer, "stream") || !json_member(answer, "lanes")) {
        const char *message = json_member_text(json_member(answer, "error"), "message");
        relay->refused =
            (message && !is_worth_repeating(call.status)) || code == CURLE_PEER_FAILED_VERIFICATION;
        return g_strdup(code ? curl_easy_strerror(code) : message ? message : "its answer is not Assay's");
    }
    if (was_claimed && g_strcmp0(json_member_text(state, "lease"), relay->lease) == 0 &&
        !cJSON_IsTrue(json_member(answer, "holds_lease")))
        drop_lease(relay);
    cJSON_Delete(relay->terms);
    relay->terms = g_steal_pointer(&answer);
    g_cond_broadcast(&relay->changed);
    return NULL;
}

static void *run_heart(void *data) {
    struct relay *relay = data;
    CURL *curl = curl_easy_init();
    g_mutex_lock(&relay->lock);
    for (bool was_failing = false; !is_stopping(relay) && !relay->refused;) {
        g_autofree char *fault = check_in(relay, curl);
        if (fault && (!was_failing || relay->refused) && !is_stopping(relay))
            log_warning("service_lost", "cannot work for %s: %s", relay->settings->server_url, fault);
        was_failing = fault;
        double period = fault ? 0 : cJSON_GetNumberValue(json_member(relay->terms, "heartbeat_microseconds"));
        int64_t next =
            g_get_monotonic_time() + (period > 0 ? (int64_t)MIN(period, G_USEC_PER_SEC) : retry_pause);
        while (!is_stopping(relay) && !relay->refused && !relay->beat_is_due &&
               g_cond_wait_until(&relay->changed, &relay->lock, next))
            continue;
    }
    if (relay->refused)
        kill(getpid(), SIGINT);
    g_mutex_unlock(&relay->lock);
    curl_easy_cleanup(curl);
    return NULL;
}

/* Returns how it ended, for g_free. */
static char *end_worker(struct relay *relay) {
    g_mutex_lock(&relay->lock);
    struct worker_process process = relay->process;
    relay->process.socket = -1;
    g_mutex_unlock(&relay->lock);
    return worker_end(&process);
}

/* Returns NULL, or why there is no worker, for g_free. */
static char *start_worker(struct relay *relay) {
    const char *program = relay->settings->program;
    struct worker_process process;
    int error = worker_spawn(program, relay->settings->timing_lock, &process);
    g_autoptr(cJSON) hello = error ? NULL : read_hello(process.socket);
    if (!hello) {
        g_autofree char *end = error ? NULL : worker_end(&process);
        return g_strdup_printf("cannot start %s: %s%s", program, end ? "it " : "",
                               end ? end : g_strerror(error));
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    relay->process = process;
    if (!relay->hello)
        relay->hello = g_steal_pointer(&hello);
    return NULL;
}

/* Sees that there is an idle worker. One that has something to say is gone. */
static bool keep_worker(struct relay *relay) {
    if (relay->process.socket >= 0 && poll(&(struct pollfd){relay->process.socket, POLLIN, 0}, 1, 0) == 0)
        return true;
    if (relay->process.socket >= 0)
        g_free(end_worker(relay));
    g_autofree char *fault = start_worker(relay);
    if (fault)
        log_warning("worker_not_started", "%s", fault);
    return !fault;
}

/* Adds the worker's frames to `answers`. False if they stop short. */
static bool converse(int socket, const GString *order, GString *answers) {
    g_autoptr(GBytes) frames = g_bytes_new_static(order->str, order->len);
    struct frame frame = {0};
    for (bool sent = frames_write(socket, frames); sent && frame.type != FRAME_DONE;) {
        if (!frame_read(socket, INT32_MAX, &frame))
            return false;
        frame_append(answers, (struct frame_header){frame.type, frame.length}, frame.payload, frame.length);
        g_free(frame.payload);
    }
    return frame.type == FRAME_DONE;
}

/* Claims and answers may be sent twice. */
static bool call_until_answered(struct relay *relay, CURL *curl, struct fetch call) {
    call.seconds = TRANSFER_SECONDS;
    call.stopping = &relay->lease_is_lost;
    while (call_service(relay, curl, &call), is_worth_repeating(call.status)) {
        if (g_atomic_int_get(&relay->lease_is_lost))
            return false;
        pause_briefly(relay);
    }
    if (call.status != 200 && call.status != GONE)
        log_warning("service_refused", "the service refuses a lease: %s", call.answer->str);
    return call.status == 200;
}

static void set_lease(struct relay *relay, const char *id, bool is_claimed) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    relay->is_claimed = is_claimed;
    g_free(relay->lease);
    relay->lease = g_strdup(id);
    g_atomic_int_set(&relay->lease_is_lost, is_stopping(relay));
}

static void work_on(struct relay *relay, CURL *curl, const char *id) {
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE),
                    *url = g_strconcat(relay->url, "/leases/", escaped, NULL);
    g_autoptr(GString) text = g_string_new(""), answers = g_string_new("");
    set_lease(relay, id, false); /* so that it is renewed while a large order arrives */
    if (!call_until_answered(relay, curl, (struct fetch){"PUT", url, .body = "", .answer = text}))
        return;
    set_lease(relay, id, true);
    bool whole = keep_worker(relay) && !g_atomic_int_get(&relay->lease_is_lost) &&
                 converse(relay->process.socket, text, answers);
    g_autofree char *end = whole                       ? NULL
                           : relay->process.socket < 0 ? g_strdup("could not start")
                                                       : end_worker(relay),
                    *how = end ? g_uri_escape_string(end, NULL, FALSE) : NULL,
                    *answer_url = g_strconcat(url, how ? "?ended=" : NULL, how, NULL);
    if (!g_atomic_int_get(&relay->lease_is_lost))
        call_until_answered(relay, curl,
                            (struct fetch){"POST", answer_url, .body = answers->str,
                                           .body_length = answers->len, .answer = text});
}

/* The terms to listen by, for cJSON_Delete; or NULL. Tells the service soon of a change. */
static cJSON *set_listening(struct relay *relay, bool listens) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    if (relay->listens != listens) {
        relay->listens = listens;
        relay->beat_is_due = true;
        g_cond_broadcast(&relay->changed);
    }
    bool has_lanes = cJSON_GetArraySize(json_member(relay->terms, "lanes"));
    return listens && has_lanes && !relay->draining ? cJSON_Duplicate(relay->terms, true) : NULL;
}

static void *run_hands(void *data) {
    struct relay *relay = data;
    struct broker *broker = broker_new(relay->settings->broker_url, relay->settings->ca_file);
    CURL *curl = curl_easy_init();
    while (!is_stopping(relay)) {
        g_autoptr(cJSON) terms = set_listening(relay, keep_worker(relay) && broker_connect(broker));
        g_autofree char *id = NULL;
        if (!terms ||
            !broker_await(broker, json_member_text(terms, "stream"), json_member(terms, "lanes"), &id))
            pause_briefly(relay);
        if (id)
            work_on(relay, curl, id);
        set_lease(relay, NULL, false);
    }
    g_autoptr(GString) text = g_string_new("");
    g_thread_join(relay->heart);
    call_service(relay, curl, &(struct fetch){"DELETE", relay->url, .seconds = 1, .answer = text});
    curl_easy_cleanup(curl);
    broker_free(broker);
    return NULL;
}

static void relay_free(struct relay *relay) {
    cJSON_Delete(relay->hello);
    cJSON_Delete(relay->terms);
    g_free(relay->url);
    g_free(relay);
}

struct relay *relay_start(const struct relay_settings *settings, char **error) {
    g_autofree char *id = g_uuid_string_random();
    struct relay *relay = g_new(struct relay, 1);
    *relay = (struct relay){settings, g_strconcat(settings->server_url, "/v1/workers/", id, NULL),
                            .process.socket = -1};
    if ((*error = start_worker(relay))) {
        relay_free(relay);
        return NULL;
    }
    relay->heart = g_thread_new("heart", run_heart, relay);
    relay->hands = g_thread_new("hands", run_hands, relay);
    return relay;
}

bool relay_drain(struct relay *relay) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    relay->beat_is_due |= !relay->draining;
    relay->draining = true;
    g_cond_broadcast(&relay->changed);
    return relay->lease;
}

bool relay_stop(struct relay *relay) {
    g_mutex_lock(&relay->lock);
    g_atomic_int_set(&relay->stopping, true);
    drop_lease(relay);
    g_cond_broadcast(&relay->changed);
    g_mutex_unlock(&relay->lock);
    g_thread_join(relay->hands);
    if (relay->process.socket >= 0)
        g_free(end_worker(relay));
    bool refused = relay->refused;
    relay_free(relay);
    return !refused;
}
