/* Turns each HTTP request into a call on an ordinary client's connection. */
#include "proxy/http_clients.h"

#include <errno.h>

#include "common/bytes.h"
#include "common/http_server.h"
#include "proxy/client.h"

#define USER_HEADER "x-actor-username"

enum { REPLY_BLOCK_BYTES = 32 << 10 };

typedef struct {
    HttpClients *server;
    struct MHD_Connection *connection;
    GList suspension; /* Its `data` is set while the connection waits for the stream. */
    Stream stream;
    char *user;
    skep_protocol protocol;

    /* Of the request under way, and then of its reply. */
    skep_scanner *scanner;
    skep_scan scan;
    gsize start_size;
    guint8 start[SKEP_REQUEST_START_BYTES];
} Bridge;

/* ---- A connection ---- */

static enum MHD_Result suspend(Bridge *bridge)
{
    bridge->suspension.data = bridge;
    g_queue_push_tail_link(&bridge->server->suspended, &bridge->suspension);
    MHD_suspend_connection(bridge->connection);
    return MHD_YES;
}

static void resume(void *owner)
{
    Bridge *bridge = owner;
    if (g_steal_pointer(&bridge->suspension.data) == NULL)
        return;
    g_queue_unlink(&bridge->server->suspended, &bridge->suspension);
    MHD_resume_connection(bridge->connection);
    io_watcher_wake(&bridge->server->http.watcher);
}

static void disconnect_client(Bridge *bridge)
{
    stream_close(&bridge->stream);
    g_clear_pointer(&bridge->user, g_free);
}

static gboolean is_connected_as(Bridge *bridge, const char *user, skep_protocol protocol)
{
    return g_strcmp0(bridge->user, user) == 0 && bridge->protocol == protocol &&
           stream_peek(&bridge->stream).size == 0 && !bridge->stream.ended;
}

static gboolean connect_client(Bridge *bridge, const char *user, skep_protocol protocol)
{
    if (is_connected_as(bridge, user, protocol))
        return TRUE;
    disconnect_client(bridge);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        throttle_warn(bridge->server->proxy->warnings, "cannot serve an HTTP client: %s",
                      g_strerror(errno));
        return FALSE;
    }
    stream_open(&bridge->stream, ends[0], NULL);
    int origin =
        MHD_get_connection_info(bridge->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    client_start(bridge->server->proxy, ends[1], origin, user);
    bridge->user = g_strdup(user);
    bridge->protocol = protocol;
    return TRUE;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    HttpClients *server = context;
    Bridge *bridge = *state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = bridge = g_new0(Bridge, 1);
        bridge->server = server;
        bridge->connection = connection;
        stream_init(&bridge->stream, server->proxy->streams, resume, bridge);
        if (server->proxy->authenticator->http_certificate != NULL)
            http_certificate_present(server->proxy->authenticator->http_certificate, connection);
    } else {
        disconnect_client(bridge);
        g_free(bridge);
    }
}

/* ---- A request ---- */

static const char *user_of(struct MHD_Connection *connection)
{
    const char *user = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, USER_HEADER);
    return user != NULL && user[0] != '\0' && g_utf8_validate(user, -1, NULL) ? user : NULL;
}

/* As in Hive, what follows the message is ignored. */
static gboolean pass_on(Bridge *bridge, skep_bytes bytes)
{
    const skep_api *api = bridge->server->proxy->api;
    if (bridge->scanner == NULL) {
        skep_protocol protocol = protocol_of_message(bytes.data);
        if (!connect_client(bridge, user_of(bridge->connection), protocol))
            return FALSE;
        bridge->scanner = api->scanner_new(protocol, 0);
    }
    if (bridge->scan != SKEP_SCAN_MORE)
        return TRUE;
    gsize used = 0;
    bridge->scan = api->scanner_feed(bridge->scanner, bytes, &used);
    gsize kept = MIN(used, sizeof bridge->start - bridge->start_size);
    memcpy(bridge->start + bridge->start_size, bytes.data, kept);
    bridge->start_size += kept;
    if (bridge->scan == SKEP_SCAN_MORE || bridge->scan == SKEP_SCAN_DONE)
        write_more(&bridge->stream, (skep_bytes){bytes.data, used});
    return TRUE;
}

static ssize_t read_reply(void *context, uint64_t position G_GNUC_UNUSED, char *buffer, size_t room)
{
    Bridge *bridge = context;
    if (bridge->scan == SKEP_SCAN_DONE)
        return MHD_CONTENT_READER_END_OF_STREAM;
    skep_bytes input = stream_peek(&bridge->stream);
    if (input.size == 0 && bridge->stream.ended)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (input.size == 0) {
        suspend(bridge);
        return 0;
    }
    gsize used = 0;
    bridge->scan = bridge->server->proxy->api->scanner_feed(
        bridge->scanner, (skep_bytes){input.data, MIN(input.size, room)}, &used);
    memcpy(buffer, input.data, used);
    stream_consume(&bridge->stream, input, used);
    return used > 0 ? (ssize_t)used : MHD_CONTENT_READER_END_WITH_ERROR;
}

static skep_bytes method_of(const Bridge *bridge)
{
    skep_bytes method = {"", 0};
    bridge->server->proxy->api->message_method((skep_bytes){bridge->start, bridge->start_size},
                                               &method);
    return method;
}

static enum MHD_Result respond(Bridge *bridge)
{
    static const char THRIFT[] = "application/x-thrift";
    struct MHD_Connection *connection = bridge->connection;
    if (bridge->scan != SKEP_SCAN_DONE) {
        disconnect_client(bridge);
        return http_send_text(connection, MHD_HTTP_BAD_REQUEST,
                              "The body is not a Thrift message\n");
    }
    if (!stream_flush(&bridge->stream))
        return suspend(bridge);
    if (bridge->server->proxy->api->method_traits(method_of(bridge)) & SKEP_METHOD_ONEWAY)
        return http_send(connection, MHD_HTTP_OK, http_response(THRIFT, "", 0));
    skep_bytes first = stream_peek(&bridge->stream);
    stream_consume(&bridge->stream, first, 0);
    if (first.size == 0 && !bridge->stream.ended)
        return suspend(bridge);
    if (first.size == 0)
        return http_send_text(connection, MHD_HTTP_BAD_GATEWAY,
                              "The outcome of the call is unknown\n");
    bridge->scan = SKEP_SCAN_MORE;
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, REPLY_BLOCK_BYTES, read_reply, bridge, NULL);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, THRIFT);
    return http_send(connection, MHD_HTTP_OK, response);
}

static enum MHD_Result admit(HttpClients *server, struct MHD_Connection *connection,
                             const char *method, void **state)
{
    if (strcmp(method, MHD_HTTP_METHOD_POST) != 0)
        return http_send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "POST one Thrift message\n");
    if (user_of(connection) == NULL)
        return http_send_text(connection, MHD_HTTP_UNAUTHORIZED,
                              "Name the user in " USER_HEADER "\n");
    if (server->proxy->draining)
        return http_send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "The proxy is stopping\n");
    *state =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    server->requests++;
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path G_GNUC_UNUSED, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *data, size_t *size,
                                  void **state)
{
    Bridge *bridge = *state;
    if (bridge == NULL)
        return admit(context, connection, method, state);
    if (*size == 0)
        return respond(bridge);
    gboolean is_passed = pass_on(bridge, (skep_bytes){data, *size});
    *size = 0;
    if (!is_passed)
        return MHD_NO;
    return stream_flush(&bridge->stream) ? MHD_YES : suspend(bridge);
}

static void on_completion(void *context, struct MHD_Connection *connection G_GNUC_UNUSED,
                          void **state, enum MHD_RequestTerminationCode how G_GNUC_UNUSED)
{
    HttpClients *server = context;
    Bridge *bridge = g_steal_pointer(state);
    if (bridge == NULL)
        return;
    /* The next request is the header's user's again. */
    if (bytes_are_text(method_of(bridge), "set_ugi"))
        disconnect_client(bridge);
    if (bridge->scanner != NULL)
        server->proxy->api->scanner_free(g_steal_pointer(&bridge->scanner));
    bridge->scan = SKEP_SCAN_MORE;
    bridge->start_size = 0;
    server->requests--;
}

/* ---- The server ---- */

void http_clients_start(HttpClients *server, Proxy *proxy, int listener)
{
    server->proxy = proxy;
    const HttpCertificate *certificate = proxy->authenticator->http_certificate;
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (certificate != NULL ? MHD_USE_TLS : 0), 0, NULL,
        NULL, on_request, server, MHD_OPTION_ARRAY, http_certificate_options(certificate),
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        (guint)proxy->config->max_clients, MHD_OPTION_CONNECTION_TIMEOUT,
        MAX(proxy->config->client_timeout_ms / 1000, 1), MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, server, MHD_OPTION_NOTIFY_COMPLETED, on_completion, server, MHD_OPTION_END);
    http_daemon_attach(&server->http, proxy->loop, daemon, "skep.proxy.http.listen");
}

void http_clients_stop(HttpClients *server)
{
    while (server->suspended.length > 0)
        resume(g_queue_peek_head(&server->suspended));
    http_daemon_stop(&server->http);
}
