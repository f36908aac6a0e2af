#include "server/http/loopback.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* The host, for g_free. The port is -1 if there is none, and -2 if it is malformed. */
static char *split_port(const char *text, int *port) {
    const char *colon = strrchr(text, ':');
    *port = -1;
    if (!colon || g_str_has_suffix(text, "]"))
        return g_strdup(text);
    guint64 number = 0;
    *port = g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, &number, NULL) ? (int)number : -2;
    return g_strndup(text, colon - text);
}

static bool read_loopback(const char *host, int port, union address *address) {
    if (strcmp(host, "[::1]") == 0) {
        address->v6 = (struct sockaddr_in6){AF_INET6, htons(port), .sin6_addr = in6addr_loopback};
        return true;
    }
    address->v4 = (struct sockaddr_in){AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return g_ascii_strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1 &&
            ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool loopback_is_host(const char *host_and_port) {
    int port = 0;
    g_autofree char *host = split_port(host_and_port, &port);
    union address address;
    return port >= -1 && read_loopback(host, 0, &address);
}

/* Fills in the port that was picked. */
static int listen_at(union address *address) {
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    socklen_t length = sizeof *address;
    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                   bind(fd, &address->any, length) == 0 && listen(fd, SOMAXCONN) == 0 &&
                   getsockname(fd, &address->any, &length) == 0))
        return fd;
    close(fd);
    return -1;
}

int loopback_listen(const char *host_and_port, char **url, char **error) {
    int port = 0, fd = -1;
    g_autofree char *host = split_port(host_and_port, &port);
    union address address = {0};
    const char *fault = NULL;
    if (port < 0)
        fault = "expected HOST:PORT, such as 127.0.0.1:8080";
    else if (!read_loopback(host, port, &address))
        fault = "Assay has no access control, so it listens only on loopback (127.0.0.1, localhost or [::1])";
    else if ((fd = listen_at(&address)) < 0)
        fault = g_strerror(errno);
    if (fault)
        *error = g_strdup_printf("cannot listen on %s: %s", host_and_port, fault);
    else /* both families keep the port in the same place */
        *url = g_strdup_printf("http://%s:%d", host, ntohs(address.v4.sin_port));
    return fd;
}
