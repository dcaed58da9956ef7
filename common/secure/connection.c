/* Blocking sends and receives on a socket, through its channel. */
#include "common/secure/connection.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/error.h"
#include "common/socket.h"

enum { READ_BYTES = 64 << 10, SEND_BYTES = 1 << 20 };

Connection *connection_new(int fd, Channel *channel)
{
    return g_memdup2(&(Connection){fd, channel}, sizeof(Connection));
}

void connection_free(Connection *connection)
{
    if (connection == NULL)
        return;
    if (connection->fd >= 0)
        close(connection->fd);
    channel_free(connection->channel);
    g_free(connection);
}

static gboolean wait_for(const Connection *connection, short events, gint64 deadline,
                         GError **error)
{
    return socket_wait(connection->fd, events, deadline) ||
           FAIL_AS(error, COMMON_TIMED_OUT, "it did not answer in time");
}

static gboolean send_all(const Connection *connection, const void *bytes, gsize size, int flags,
                         gint64 deadline, GError **error)
{
    for (gsize sent = 0; sent < size;) {
        gssize count =
            send(connection->fd, (const char *)bytes + sent, size - sent, flags | MSG_NOSIGNAL);
        if (count >= 0)
            sent += (gsize)count;
        else if (errno != EAGAIN)
            return FAIL_AS(error, COMMON_PEER_LOST, "%s", g_strerror(errno));
        else if (!wait_for(connection, POLLOUT, deadline, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean send_part(Connection *connection, skep_bytes part, int flags, gint64 deadline,
                          GError **error)
{
    if (connection->channel == NULL)
        return send_all(connection, part.data, part.size, flags, deadline, error);
    for (gsize sent = 0; sent < part.size; sent += SEND_BYTES) {
        g_autoptr(GByteArray) wire = g_byte_array_new();
        skep_bytes slice = {(const char *)part.data + sent, MIN(part.size - sent, SEND_BYTES)};
        if (!channel_send(connection->channel, slice, wire, error) ||
            !send_all(connection, wire->data, wire->len, flags, deadline, error))
            return FALSE;
    }
    return TRUE;
}

gboolean connection_send(Connection *connection, skep_bytes head, skep_bytes body, gint64 deadline,
                         GError **error)
{
    return send_part(connection, head, MSG_MORE, deadline, error) &&
           send_part(connection, body, 0, deadline, error);
}

static gboolean pass_up(Connection *connection, skep_bytes bytes, GByteArray *input,
                        gint64 deadline, GError **error)
{
    if (connection->channel == NULL) {
        g_byte_array_append(input, bytes.data, (guint)bytes.size);
        return TRUE;
    }
    g_autoptr(GByteArray) wire = g_byte_array_new();
    return channel_receive(connection->channel, bytes, input, wire, error) &&
           send_all(connection, wire->data, wire->len, 0, deadline, error);
}

gboolean connection_receive(Connection *connection, GByteArray *input, gint64 deadline,
                            GError **error)
{
    if (!wait_for(connection, POLLIN, deadline, error))
        return FALSE;
    guint8 bytes[READ_BYTES];
    gssize count = recv(connection->fd, bytes, sizeof bytes, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        return FAIL_AS(error, COMMON_PEER_LOST, "%s",
                       count == 0 ? "it closed the connection" : g_strerror(errno));
    return pass_up(connection, (skep_bytes){bytes, MAX(count, 0)}, input, deadline, error);
}

gboolean connection_shake_hands(Connection *connection, gint64 deadline, GError **error)
{
    if (connection->channel == NULL)
        return TRUE;
    g_autoptr(GByteArray) early = g_byte_array_new();
    gboolean ok = pass_up(connection, (skep_bytes){0}, early, deadline, error);
    while (ok && !channel_is_ready(connection->channel))
        ok = connection_receive(connection, early, deadline, error);
    return ok && (early->len == 0 || FAIL(error, "it spoke before it was asked"));
}
