#include "server/http/listener.h"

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

static bool read_address(const char *host, int port, union address *address) {
    if (*host == '[' && g_str_has_suffix(host, "]")) {
        g_autofree char *inner = g_strndup(host + 1, strlen(host) - 2);
        address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        return inet_pton(AF_INET6, inner, &address->v6.sin6_addr) == 1;
    }
    address->v4 = (struct sockaddr_in){AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return g_ascii_strcasecmp(host, "localhost") == 0 || inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

static bool is_loopback(const union address *address) {
    return address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
               : ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool host_is_loopback(const char *host_and_port) {
    int port = 0;
    g_autofree char *host = split_port(host_and_port, &port);
    union address address;
    return port >= -1 && read_address(host, 0, &address) && is_loopback(&address);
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

char *listener_open(const char *host_and_port, struct listener *listener) {
    int port = 0;
    g_autofree char *host = split_port(host_and_port, &port);
    union address address = {0};
    const char *fault = NULL;
    if (port < 0 || !read_address(host, port, &address))
        fault = "expected HOST:PORT with an IP address or localhost, such as 127.0.0.1:8080 or [::]:8443";
    else if ((listener->socket = listen_at(&address)) < 0)
        fault = g_strerror(errno);
    if (fault)
        return g_strdup_printf("cannot listen on %s: %s", host_and_port, fault);
    /* Both families keep the port in the same place. */
    listener->address = g_strdup_printf("%s:%d", host, ntohs(address.v4.sin_port));
    listener->is_loopback = is_loopback(&address);
    return NULL;
}
