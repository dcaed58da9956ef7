/* Parses addresses, and opens listening and connecting sockets. */
#include "common/socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "common/error.h"

enum { KEEPALIVE_IDLE_S = 60, KEEPALIVE_INTERVAL_S = 10, KEEPALIVE_PROBES = 6 };

static char *join_host_and_port(const char *host, guint port)
{
    return g_strdup_printf(strchr(host, ':') != NULL ? "[%s]:%u" : "%s:%u", host, port);
}

Address *address_new(const char *host, guint16 port)
{
    Address *address = g_new(Address, 1);
    *address = (Address){g_strdup(host), port, join_host_and_port(host, port)};
    return address;
}

void address_free(Address *address)
{
    if (address == NULL)
        return;
    g_free(address->host);
    g_free(address->text);
    g_free(address);
}

static Address *parse_address(const char *text, const char *scheme)
{
    g_autofree char *whole = g_strconcat(scheme == NULL ? "tcp://" : "", text, NULL);
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_NONE, NULL);
    if (uri == NULL || g_uri_get_host(uri) == NULL || g_uri_get_port(uri) <= 0)
        return NULL;
    const char *host = g_uri_get_host(uri);
    const char *path = g_uri_get_path(uri);
    if (*host == '\0' || strchr(host, ' ') != NULL || g_uri_get_userinfo(uri) != NULL ||
        g_uri_get_query(uri) != NULL || (*path != '\0' && !g_str_equal(path, "/")))
        return NULL;
    if (scheme != NULL && !g_str_equal(g_uri_get_scheme(uri), scheme))
        return NULL;
    return address_new(host, (guint16)g_uri_get_port(uri));
}

GPtrArray *address_parse_list(const char *list, const char *scheme, GError **error)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func((GDestroyNotify)address_free);
    g_autofree char *form =
        g_strconcat(scheme ? scheme : "", scheme ? "://" : "", "HOST:PORT", NULL);
    g_auto(GStrv) items = g_strsplit_set(list, ",\n", -1);
    for (char **item = items; *item != NULL; item++) {
        if (*g_strstrip(*item) == '\0')
            continue;
        Address *address = parse_address(*item, scheme);
        if (address == NULL) {
            /* What comes before an '@' may be a password. */
            const char *at = strrchr(*item, '@');
            return FAIL_NULL(error, "\"%s%s\" is not of the form %s", at ? "..." : "",
                             at ? at : *item, form);
        }
        g_ptr_array_add(addresses, address);
    }
    if (addresses->len > 0)
        return g_steal_pointer(&addresses);
    return FAIL_NULL(error, "it needs at least one %s", form);
}

Resolved *address_resolve(const Address *address, GError **error)
{
    char port[8];
    g_snprintf(port, sizeof port, "%u", address->port);
    const Resolved hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    Resolved *resolved = NULL;
    int code = getaddrinfo(address->host, port, &hints, &resolved);
    return code == 0 ? resolved : FAIL_NULL(error, "%s", gai_strerror(code));
}

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* Accepted sockets inherit these options. Keepalive ends connections to machines that vanished. */
static int open_socket(const Resolved *target)
{
    int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    return fd;
}

static int abandon(int fd, GError **error)
{
    int code = errno == ETIMEDOUT ? COMMON_TIMED_OUT : 0;
    g_set_error_literal(error, COMMON_ERROR, code, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static int listen_on(const Resolved *target, GError **error)
{
    int fd = open_socket(target);
    if (fd < 0)
        return abandon(fd, error);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(fd, target->ai_addr, target->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)
        return abandon(fd, error);
    return fd;
}

int socket_listen(const Address *address, GError **error)
{
    g_autoptr(Resolved) resolved = address_resolve(address, error);
    int fd = resolved == NULL ? -1 : listen_on(resolved, error);
    if (fd < 0)
        g_prefix_error(error, "cannot listen on %s: ", address->text);
    return fd;
}

int socket_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int socket_connect_start(const Resolved *target, GError **error)
{
    int fd = open_socket(target);
    if (fd < 0 || (connect(fd, target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS))
        return abandon(fd, error);
    return fd;
}

gboolean socket_connect_finish(int fd, GError **error)
{
    int code = 0;
    socklen_t size = sizeof code;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size) != 0)
        code = errno;
    return code == 0 || FAIL(error, "%s", g_strerror(code));
}

static int connect_to(const Resolved *target, guint timeout_ms, GError **error)
{
    int fd = socket_connect_start(target, error);
    if (fd < 0)
        return -1;
    if (!socket_wait(fd, POLLOUT, g_get_monotonic_time() + (gint64)timeout_ms * 1000)) {
        errno = ETIMEDOUT;
        return abandon(fd, error);
    }
    if (socket_connect_finish(fd, error))
        return fd;
    close(fd);
    return -1;
}

int socket_connect(const Address *address, guint timeout_ms, GError **error)
{
    g_autoptr(Resolved) resolved = address_resolve(address, error);
    for (const Resolved *target = resolved; target != NULL; target = target->ai_next) {
        int fd = connect_to(target, timeout_ms, target->ai_next == NULL ? error : NULL);
        if (fd >= 0)
            return fd;
    }
    return -1;
}

gboolean socket_wait(int fd, short events, gint64 deadline)
{
    struct pollfd watch = {.fd = fd, .events = events};
    for (;;) {
        gint64 left_ms = (deadline - g_get_monotonic_time() + 999) / 1000;
        if (left_ms <= 0)
            return FALSE;
        if (poll(&watch, 1, (int)MIN(left_ms, G_MAXINT)) > 0)
            return TRUE;
    }
}

gboolean socket_is_quiet(int fd)
{
    char byte = 0;
    return recv(fd, &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

gboolean sockaddr_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    in_addr_t number = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

gboolean address_is_loopback(const Address *address)
{
    g_autoptr(Resolved) resolved = address_resolve(address, NULL);
    return resolved != NULL && sockaddr_is_loopback(resolved->ai_addr);
}

char *socket_dup_peer(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (getpeername(fd, (struct sockaddr *)&peer, &size) != 0 ||
        getnameinfo((struct sockaddr *)&peer, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return g_strdup("a peer that has left");
    return join_host_and_port(host, (guint)g_ascii_strtoull(port, NULL, 10));
}
