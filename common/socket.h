/* TCP addresses and sockets. Every socket is non-blocking, close-on-exec and without Nagle. */
#pragma once

#include <glib.h>
#include <netdb.h>

typedef struct {
    char *host;
    guint16 port;
    char *text; /* "host:port", for messages. */
} Address;

Address *address_new(const char *host, guint16 port);
void address_free(Address *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Address, address_free)

/* Reads comma-separated "scheme://host:port", or "host:port" if `scheme` is NULL. Never empty. */
GPtrArray *address_parse_list(const char *list, const char *scheme, GError **error);

typedef struct addrinfo Resolved;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolved, freeaddrinfo)

/* Blocks, unless the host is an IP address. */
Resolved *address_resolve(const Address *address, GError **error);
/* Whether only this machine could reach a listener there. Blocks likewise. */
gboolean address_is_loopback(const Address *address);
gboolean sockaddr_is_loopback(const struct sockaddr *address);

/* These return a socket, or -1. */
int socket_listen(const Address *address, GError **error);
int socket_accept(int listener); /* Sets errno. */
/* Once the socket is writable, socket_connect_finish says how it went. */
int socket_connect_start(const Resolved *target, GError **error);
gboolean socket_connect_finish(int fd, GError **error);
/* Blocks. Each of the host's IP addresses gets `timeout_ms`. */
int socket_connect(const Address *address, guint timeout_ms, GError **error);

/* Waits for poll's `events`. FALSE once g_get_monotonic_time reaches `deadline`. */
gboolean socket_wait(int fd, short events, gint64 deadline);
/* Whether the peer has neither closed the connection nor sent anything. */
gboolean socket_is_quiet(int fd);
/* The peer as "host:port". */
char *socket_dup_peer(int fd);
