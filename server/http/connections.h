/* Keeps slow and idle clients from locking others out: when connections or transfer_bytes run short, those
 * that have been at it longest are closed. Any thread may call these functions. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

struct connections *connections_new(unsigned most, int64_t transfer_bytes);
void connections_free(struct connections *connections);

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void connections_notify(void *connections, struct MHD_Connection *connection, void **state,
                        enum MHD_ConnectionNotificationCode event);

/* The service begins to wait for the client; or the client for the service, which never costs it its place.
 */
void connections_await_client(struct connections *connections, struct MHD_Connection *connection);
void connections_await_service(struct connections *connections, struct MHD_Connection *connection);

/* Makes this the connection's share of transfer_bytes; if that does not fit, it has none. A body that is
 * alone always fits. One from a stranger, who has shown no token, always gives way to others. */
bool connections_hold(struct connections *connections, struct MHD_Connection *connection, size_t bytes,
                      bool is_stranger);
size_t connections_held_bytes(struct connections *connections);
