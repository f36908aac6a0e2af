/* One thread's connection to NATS JetStream. A stream has a subject and a consumer for each lane, and each
 * message is the id of an offer. Nothing depends on the broker keeping one: the service offers again. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>

/* It connects when it is used, and again after any failure, of which it logs the first. */
struct broker *broker_new(const char *url, const char *ca_file);
void broker_free(struct broker *broker);

/* Before the first broker, and before libcurl starts: otherwise OpenSSL crashes as the process exits. */
void brokers_begin(void);

/* Once the last broker is freed. */
void brokers_end(void);

/* Returns NULL, or what is wrong with the URL. It never quotes it, since it may hold a password. */
const char *broker_check_url(const char *url);

/* Each is false if the broker cannot be reached, or has no JetStream. */
bool broker_connect(struct broker *broker);
bool broker_offer(struct broker *broker, const char *stream, const char *lane, const char *id);

/* Waits up to a second for one offer in any of the lanes. `id`, for g_free, is NULL if none came. */
bool broker_await(struct broker *broker, const char *stream, const cJSON *lanes, char **id);
