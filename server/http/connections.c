#include "server/http/connections.h"

#include <glib.h>
#include <sys/socket.h>

/* A large body is slow once it has taken this long, and a microsecond for each byte. */
static const int64_t time_for_any_body = 2 * G_TIME_SPAN_SECOND;

struct client {
    GList link; /* in `slowest`, if it has data */
    int socket;
    size_t held_bytes;
    int64_t holding_since;
    bool is_stranger, is_dropped;
};

struct connections {
    unsigned most;
    size_t transfer_bytes;

    GMutex lock;    /* over all below, and the clients */
    unsigned count; /* less those that were dropped */
    GQueue slowest; /* the clients that the service waits for, the longest first */
    GHashTable *holders;
    size_t held_bytes;
};

struct connections *connections_new(unsigned most, int64_t transfer_bytes) {
    struct connections connections = {most, transfer_bytes, .holders = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&connections, sizeof connections);
}

void connections_free(struct connections *connections) {
    g_hash_table_unref(connections->holders);
    g_free(connections);
}

static struct client *client_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The next five functions need the lock. */

static void leave_line(struct connections *connections, struct client *client) {
    if (g_steal_pointer(&client->link.data))
        g_queue_unlink(&connections->slowest, &client->link);
}

static void join_line(struct connections *connections, struct client *client) {
    leave_line(connections, client);
    if (client->is_dropped)
        return;
    client->link.data = client;
    g_queue_push_tail_link(&connections->slowest, &client->link);
}

static void set_share(struct connections *connections, struct client *client, size_t bytes) {
    if (bytes && !client->held_bytes) {
        client->holding_since = g_get_monotonic_time();
        g_hash_table_add(connections->holders, client);
    } else if (!bytes && client->held_bytes) {
        g_hash_table_remove(connections->holders, client);
    }
    connections->held_bytes += bytes - client->held_bytes;
    client->held_bytes = bytes;
}

static void count_out(struct connections *connections, struct client *client) {
    leave_line(connections, client);
    set_share(connections, client, 0);
    connections->count -= !client->is_dropped;
    client->is_dropped = true;
}

/* The library sees the stream end, and closes the socket only after it has told us. */
static void drop(struct connections *connections, struct client *client) {
    count_out(connections, client);
    shutdown(client->socket, SHUT_RDWR);
}

void connections_notify(void *data, struct MHD_Connection *connection, void **state,
                        enum MHD_ConnectionNotificationCode event) {
    struct connections *connections = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        count_out(connections, *state);
        g_clear_pointer(state, g_free);
        return;
    }
    if (++connections->count > connections->most && connections->slowest.head)
        drop(connections, connections->slowest.head->data);
    struct client *client = *state = g_new0(struct client, 1);
    client->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    join_line(connections, client);
}

void connections_await_client(struct connections *connections, struct MHD_Connection *connection) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
    join_line(connections, client_of(connection));
}

void connections_await_service(struct connections *connections, struct MHD_Connection *connection) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
    leave_line(connections, client_of(connection));
}

static bool fits(const struct connections *connections, const struct client *client, size_t bytes) {
    size_t others = connections->held_bytes - client->held_bytes;
    return !bytes || !others || others + bytes <= connections->transfer_bytes;
}

static gboolean gives_way(void *key, void *value G_GNUC_UNUSED, void *data) {
    const struct client *client = key, *asker = data;
    bool is_slow =
        g_get_monotonic_time() - client->holding_since > time_for_any_body + (int64_t)client->held_bytes;
    return client != asker && client->link.data && (is_slow || (client->is_stranger && !asker->is_stranger));
}

bool connections_hold(struct connections *connections, struct MHD_Connection *connection, size_t bytes,
                      bool is_stranger) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
    struct client *client = client_of(connection), *slow = NULL;
    client->is_stranger = is_stranger;
    while (!fits(connections, client, bytes) &&
           (slow = g_hash_table_find(connections->holders, gives_way, client)))
        drop(connections, slow);
    bool held = fits(connections, client, bytes);
    set_share(connections, client, held ? bytes : 0);
    return held;
}

size_t connections_held_bytes(struct connections *connections) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connections->lock);
    return connections->held_bytes;
}
