/* Connects to a metastore, and replays the client's session on the connection. */
#include "proxy/call/backend.h"

#include "common/bytes.h"
#include "common/error.h"

enum { MAX_REPLAY_REPLY_BYTES = 1 << 20 };

void backend_init(Backend *backend, Proxy *proxy, const Session *session, LoopFn ready, void *owner)
{
    *backend = (Backend){.proxy = proxy, .session = session};
    stream_init(&backend->stream, proxy->streams, ready, owner);
}

static gboolean is_connected(const Backend *backend)
{
    return backend->stream.watcher.fd >= 0;
}

void backend_close(Backend *backend)
{
    g_clear_pointer(&backend->dial, dial_cancel);
    g_clear_pointer(&backend->secure_dial, secure_dial_cancel);
    g_clear_error(&backend->open_failure);
    g_clear_pointer(&backend->replay_reply, g_byte_array_unref);
    stream_close(&backend->stream);
    reader_clear(&backend->reader);
    backend->is_new = TRUE;
}

void backend_abandon(Backend *backend)
{
    if (is_connected(backend)) {
        upstreams_avoid(&backend->proxy->config->metastores, backend->address);
        outage_suspect(backend->proxy->outage);
    }
    backend_close(backend);
}

void backend_check_idle(Backend *backend)
{
    if (!is_connected(backend))
        return;
    gboolean has_spoken = stream_peek(&backend->stream).size > 0;
    if (backend->stream.ended)
        outage_suspect(backend->proxy->outage);
    if (has_spoken || backend->stream.ended || channel_has_grown_buffer(backend->stream.channel))
        backend_close(backend);
}

void backend_tick(Backend *backend)
{
    if (backend->dial != NULL)
        dial_tick(backend->dial);
}

gboolean backend_is_hung(const Backend *backend, guint64 silent_ms)
{
    return is_connected(backend) && backend->proxy->config->http_metastore == NULL &&
           watchdog_finds_hung(backend->proxy->watchdog, backend->address, silent_ms);
}

static void replay_next(Backend *backend)
{
    g_clear_pointer(&backend->replay_reply, g_byte_array_unref);
    GBytes *request = session_request(backend->session, backend->replayed++);
    if (request == NULL)
        return;
    skep_bytes bytes = bytes_view(request);
    write_start(&backend->stream, backend->reader.format, bytes.size, bytes);
    backend->replay_reply = g_byte_array_new();
}

static void attach(Backend *backend, int fd, Channel *channel, guint index)
{
    const Proxy *proxy = backend->proxy;
    backend->address = index;
    backend->replayed = 0;
    stream_open(&backend->stream, fd, channel);
    reader_init_for_replies(&backend->reader, proxy->api, proxy->config->metastore_format);
    replay_next(backend);
    io_watcher_wake(&backend->stream.watcher);
}

static void take_failure(Backend *backend, const char *failures, int code)
{
    g_set_error(&backend->open_failure, COMMON_ERROR, code, "no metastore could be reached (%s)",
                failures);
    if (code == COMMON_UNREACHABLE)
        outage_begin(backend->proxy->outage, failures);
    io_watcher_wake(&backend->stream.watcher);
}

static void take_socket(void *owner, int fd, guint index, const char *failures)
{
    Backend *backend = owner;
    backend->dial = NULL;
    if (fd >= 0)
        attach(backend, fd, NULL, index);
    else
        take_failure(backend, failures, COMMON_UNREACHABLE);
}

static void take_connection(void *owner, Connection *connection, guint index, const char *failures,
                            int code)
{
    Backend *backend = owner;
    g_autofree const Connection *parts = connection;
    backend->secure_dial = NULL;
    if (parts != NULL)
        attach(backend, parts->fd, parts->channel, index);
    else
        take_failure(backend, failures, code);
}

static void start_opening(Backend *backend)
{
    Proxy *proxy = backend->proxy;
    Upstreams *upstreams = &proxy->config->metastores;
    const Session *session = backend->session;
    const Identity identity = {session->user, session->password, session->token};
    if (proxy->authenticator->secures_metastore)
        backend->secure_dial = secure_dial_start(proxy->loop, proxy->authenticator->login,
                                                 upstreams, identity, take_connection, backend);
    else
        backend->dial = dial_start(proxy->loop, upstreams, take_socket, backend);
}

static const char *metastore_name(const Backend *backend)
{
    return upstreams_name(&backend->proxy->config->metastores, backend->address);
}

gboolean backend_read(Backend *backend, Fragment *fragment, GError **error)
{
    const Stream *stream = &backend->stream;
    if (!stream_awaits_burst(stream)) /* The burst may have sent only a part. */
        stream_flush(&backend->stream);
    if (!reader_next(&backend->reader, &backend->stream, fragment)) {
        if (stream->failure != NULL)
            return FAIL_AS(error, COMMON_PEER_LOST, "the metastore at %s: %s",
                           metastore_name(backend), stream->failure->message);
        return (stream->ended || stream->broken) &&
               FAIL_AS(error, COMMON_PEER_LOST, "the metastore at %s closed the connection",
                       metastore_name(backend));
    }
    if (fragment->scan == SKEP_SCAN_MORE || fragment->scan == SKEP_SCAN_DONE)
        return TRUE;
    return FAIL(error,
                "the metastore at %s does not speak Thrift as skep.metastore.protocol and "
                "skep.metastore.framed say",
                metastore_name(backend));
}

/* Nothing else is sent until the session is in place, or it could run as the wrong user. */
static gboolean replay(Backend *backend, GError **error)
{
    Fragment fragment;
    while (backend->replay_reply != NULL) {
        if (!stream_flush(&backend->stream) || !backend_read(backend, &fragment, error))
            return FALSE;
        GByteArray *reply =
            g_byte_array_append(backend->replay_reply, fragment.bytes.data, fragment.bytes.size);
        if (fragment.scan == SKEP_SCAN_MORE && reply->len <= MAX_REPLAY_REPLY_BYTES)
            continue;
        if (!backend->proxy->api->reply_succeeded(bytes_of_array(reply)))
            return FAIL(error, "the metastore at %s refused this connection's user or settings",
                        metastore_name(backend));
        replay_next(backend);
    }
    return TRUE;
}

gboolean backend_open(Backend *backend, GError **error)
{
    if (is_connected(backend))
        return replay(backend, error);
    if (backend->open_failure != NULL) {
        g_propagate_error(error, g_error_copy(backend->open_failure));
        return FALSE;
    }
    HttpMetastore *http = backend->proxy->config->http_metastore;
    int fd = http != NULL ? http_metastore_open(http, error) : -1;
    if (fd >= 0)
        attach(backend, fd, NULL, 0);
    else if (http == NULL && backend->dial == NULL && backend->secure_dial == NULL)
        start_opening(backend);
    return FALSE;
}
