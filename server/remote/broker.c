#include "server/remote/broker.h"

#include "server/log.h"

#include <nats/nats.h>
#include <string.h>

enum {
    CALL_MILLISECONDS = 2000,
    PULL_MILLISECONDS = 1000,
    ACK_MILLISECONDS = 50, /* an offer that went to a pull which had just ended is sent again after this */
    PING_MILLISECONDS = 2000,
    MOST_AGE_SECONDS = 60, /* of an offer that nobody pulled */
};

static const int64_t nanoseconds_a_millisecond = 1000000;

struct broker {
    natsOptions *options;
    natsConnection *connection;
    jsCtx *jetstream;
    GHashTable *ready; /* subjects whose stream and consumer this connection has seen to */
    bool is_failing;
};

const char *broker_check_url(const char *url) {
    return g_str_has_prefix(url, "nats://") || g_str_has_prefix(url, "tls://")
               ? NULL
               : "expected nats://[USER:PASSWORD@]HOST:PORT, or tls://";
}

/* The library would print these itself. They show as the failure of a call too. */
static void on_error(natsConnection *connection G_GNUC_UNUSED, natsSubscription *subscription G_GNUC_UNUSED,
                     natsStatus status G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
}

struct broker *broker_new(const char *url, const char *ca_file) {
    struct broker broker = {.ready = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    natsOptions_Create(&broker.options);
    natsOptions_SetURL(broker.options, url);
    natsOptions_SetName(broker.options, "assay");
    natsOptions_SetAllowReconnect(broker.options, false);
    natsOptions_SetSendAsap(broker.options, true);
    natsOptions_SetTimeout(broker.options, CALL_MILLISECONDS);
    natsOptions_SetWriteDeadline(broker.options, CALL_MILLISECONDS);
    natsOptions_SetPingInterval(broker.options, PING_MILLISECONDS);
    natsOptions_SetErrorHandler(broker.options, on_error, NULL);
    natsOptions_SetSecure(broker.options, g_str_has_prefix(url, "tls://"));
    /* A broker may also ask for TLS on a nats:// address. */
    if (ca_file || g_str_has_prefix(url, "tls://"))
        natsOptions_LoadCATrustedCertificates(broker.options,
                                              ca_file ? ca_file : "/etc/ssl/certs/ca-certificates.crt");
    return g_memdup2(&broker, sizeof broker);
}

static void disconnect(struct broker *broker) {
    g_clear_pointer(&broker->jetstream, jsCtx_Destroy);
    g_clear_pointer(&broker->connection, natsConnection_Destroy);
    g_hash_table_remove_all(broker->ready);
}

void broker_free(struct broker *broker) {
    disconnect(broker);
    natsOptions_Destroy(broker->options);
    g_hash_table_unref(broker->ready);
    g_free(broker);
}

void brokers_begin(void) {
    nats_Open(-1);
}

void brokers_end(void) {
    nats_CloseAndWait(CALL_MILLISECONDS);
}

/* The library's own last words might quote the URL, but for those about TLS. */
static const char *describe(natsStatus status) {
    if (status == NATS_NO_RESPONDERS)
        return "JetStream is off, or has lost the stream";
    const char *detail = status == NATS_SSL_ERROR ? nats_GetLastError(NULL) : NULL;
    return detail ? detail : natsStatus_GetText(status);
}

static bool fail(struct broker *broker, natsStatus status) {
    if (!broker->is_failing)
        log_warning("broker_lost", "cannot use NATS: %s", describe(status));
    broker->is_failing = true;
    disconnect(broker);
    return false;
}

static bool check(struct broker *broker, natsStatus status) {
    if (status != NATS_OK)
        return fail(broker, status);
    if (broker->is_failing)
        log_info("broker_back", NULL);
    broker->is_failing = false;
    return true;
}

bool broker_connect(struct broker *broker) {
    if (broker->connection && !natsConnection_IsClosed(broker->connection))
        return true;
    disconnect(broker);
    natsStatus status = natsConnection_Connect(&broker->connection, broker->options);
    if (status == NATS_OK)
        status = natsConnection_JetStream(&broker->jetstream, broker->connection,
                                          &(jsOptions){.Wait = CALL_MILLISECONDS});
    jsAccountInfo *account = NULL;
    if (status == NATS_OK)
        status = js_GetAccountInfo(&account, broker->jetstream, NULL, NULL);
    jsAccountInfo_Destroy(account);
    return status == NATS_OK || fail(broker, status);
}

/* Both sides do this, since either may be the first after the broker has started. Adding is idempotent. */
static natsStatus prepare_lane(struct broker *broker, const char *stream, const char *lane) {
    g_autofree char *subject = g_strconcat(stream, ".", lane, NULL), *all = g_strconcat(stream, ".*", NULL);
    if (g_hash_table_contains(broker->ready, subject))
        return NATS_OK;
    jsStreamConfig work;
    jsStreamConfig_Init(&work);
    work.Name = stream;
    work.Subjects = (const char *[]){all};
    work.SubjectsLen = 1;
    work.Retention = js_WorkQueuePolicy;
    work.Storage = js_MemoryStorage;
    work.MaxAge = MOST_AGE_SECONDS * 1000 * nanoseconds_a_millisecond;
    jsConsumerConfig consumer;
    jsConsumerConfig_Init(&consumer);
    consumer.Durable = lane;
    consumer.FilterSubject = subject;
    consumer.AckPolicy = js_AckExplicit;
    consumer.AckWait = ACK_MILLISECONDS * nanoseconds_a_millisecond;
    consumer.MaxWaiting = 4096;
    natsStatus status = js_AddStream(NULL, broker->jetstream, &work, NULL, NULL);
    if (status == NATS_OK)
        status = js_AddConsumer(NULL, broker->jetstream, stream, &consumer, NULL, NULL);
    if (status == NATS_OK)
        g_hash_table_add(broker->ready, g_steal_pointer(&subject));
    return status;
}

bool broker_offer(struct broker *broker, const char *stream, const char *lane, const char *id) {
    g_autofree char *subject = g_strconcat(stream, ".", lane, NULL);
    if (!broker_connect(broker))
        return false;
    natsStatus status = prepare_lane(broker, stream, lane);
    if (status == NATS_OK)
        status = js_Publish(NULL, broker->jetstream, subject, id, (int)strlen(id), NULL, NULL);
    return check(broker, status);
}

/* The library pulls from one consumer at a time, so this speaks JetStream's documented subjects itself. */
static natsStatus pull(struct broker *broker, const char *stream, const char *lane, const char *inbox) {
    g_autofree char *subject = g_strconcat("$JS.API.CONSUMER.MSG.NEXT.", stream, ".", lane, NULL),
                    *wish = g_strdup_printf("{\"batch\":1,\"expires\":%d000000}", PULL_MILLISECONDS);
    natsStatus status = prepare_lane(broker, stream, lane);
    return status == NATS_OK ? natsConnection_PublishRequestString(broker->connection, subject, inbox, wish)
                             : status;
}

/* Keeps the first offer, and hands any other back. A message that wants no reply says that a pull ended. */
static natsStatus receive(struct broker *broker, natsSubscription *inbox, int64_t milliseconds, char **id) {
    natsMsg *message = NULL;
    natsStatus status = natsSubscription_NextMsg(&message, inbox, milliseconds);
    const char *reply = status == NATS_OK ? natsMsg_GetReply(message) : NULL;
    if (reply) {
        status = natsConnection_PublishString(broker->connection, reply, *id ? "-NAK" : "+ACK");
        if (!*id)
            *id = g_strndup(natsMsg_GetData(message), natsMsg_GetDataLength(message));
    }
    natsMsg_Destroy(message);
    return status;
}

bool broker_await(struct broker *broker, const char *stream, const cJSON *lanes, char **id) {
    *id = NULL;
    if (!broker_connect(broker))
        return false;
    g_autofree char *uuid = g_uuid_string_random(), *name = g_strconcat("_INBOX.", uuid, NULL);
    natsSubscription *inbox = NULL;
    natsStatus status = natsConnection_SubscribeSync(&inbox, broker->connection, name);
    for (const cJSON *lane = lanes->child; lane && status == NATS_OK; lane = lane->next)
        status = pull(broker, stream, cJSON_GetStringValue(lane), name);
    bool pulled = status == NATS_OK;
    /* Every pull ends, with an offer or without. */
    for (const cJSON *lane = lanes->child; lane && status == NATS_OK && !*id; lane = lane->next)
        status = receive(broker, inbox, PULL_MILLISECONDS + 100, id);
    if (status == NATS_OK)
        status = natsConnection_FlushTimeout(broker->connection, CALL_MILLISECONDS);
    while (status == NATS_OK)
        status = receive(broker, inbox, 0, id);
    natsSubscription_Destroy(inbox); /* which ends the pulls that are left */
    return check(broker, pulled && status == NATS_TIMEOUT ? NATS_OK : status);
}
