/* The state machine of a client's connection, with its limits and timeouts. */
#include "proxy/client.h"

#include <unistd.h>

#include "common/link/link.h"
#include "proxy/call/failover.h"
#include "proxy/handshake.h"

enum {
    STEPS_PER_TURN = 16, /* So that one large reply does not hold up the other clients. */
    LINGER_MS = 5000,
    MAX_REFUSED = 64, /* Clients past the limit that are kept until they can be told so. */
};

typedef enum {
    CLIENT_HANDSHAKE,
    CLIENT_SERVING,
    CLIENT_FLUSHING,  /* Its last reply. */
    CLIENT_LINGERING, /* Closing with unread input would reset the connection, and lose that. */
    CLIENT_FINISHED,
} ClientState;

struct Client {
    Caller caller;
    GList membership, unauthenticated_link;
    ClientState state;
    Call *call;
    guint64 stalled_ms;
    guint64 receiving_ms; /* Of this request. A trickle of bytes does not reset it. */
    gsize held;           /* Of SASL frames, as counted in the proxy's `held_bytes`. */
};

static void leave_unauthenticated(Client *client)
{
    if (g_steal_pointer(&client->unauthenticated_link.data) != NULL)
        g_queue_unlink(&client->caller.proxy->unauthenticated, &client->unauthenticated_link);
}

static gboolean shake_hands(Client *client)
{
    Handshake handshake =
        client->caller.proxy->draining ? HANDSHAKE_REFUSED : handshake_advance(&client->caller);
    if (handshake == HANDSHAKE_WAITING)
        return FALSE;
    if (handshake == HANDSHAKE_GRANTED)
        leave_unauthenticated(client);
    client->state = handshake == HANDSHAKE_GRANTED ? CLIENT_SERVING : CLIENT_FLUSHING;
    client->stalled_ms = 0;
    return TRUE;
}

static void close_with_warning(Client *client, const char *why)
{
    throttle_warn(client->caller.proxy->warnings, "closed a client: %s", why);
    client->state = CLIENT_FINISHED;
}

static gboolean receive(Client *client)
{
    Caller *caller = &client->caller;
    Fragment fragment;
    if (!reader_next(&caller->reader, &caller->stream, &fragment)) {
        if (caller->stream.failure != NULL)
            close_with_warning(client, caller->stream.failure->message);
        else if (caller->stream.ended)
            client->state = CLIENT_FINISHED;
        return FALSE;
    }
    if (client->call == NULL)
        client->call = call_new(caller);
    call_receive(client->call, &fragment);
    return TRUE;
}

static gboolean discard_input(Client *client)
{
    Stream *stream = &client->caller.stream;
    skep_bytes input = stream_peek(stream);
    stream_consume(stream, input, input.size);
    return input.size > 0;
}

static gboolean await_call(Client *client)
{
    backend_check_idle(&client->caller.backend);
    Stream *stream = &client->caller.stream;
    gboolean is_draining = client->caller.proxy->draining;
    gboolean has_nothing_to_do = stream_is_silent(stream) && !is_draining;
    if ((stream_awaits_burst(stream) && has_nothing_to_do) || !stream_flush(stream))
        return FALSE;
    if (!is_draining)
        return receive(client);
    client->state = discard_input(client) ? CLIENT_FLUSHING : CLIENT_FINISHED;
    return TRUE;
}

static gboolean serve(Client *client)
{
    if (client->call == NULL)
        return await_call(client);
    CallPhase phase = client->call->phase;
    if (phase == CALL_RECEIVING)
        return receive(client);
    if (phase != CALL_DONE && phase != CALL_FATAL)
        return call_advance(client->call);
    g_clear_pointer(&client->call, call_free);
    client->receiving_ms = 0;
    if (phase == CALL_FATAL)
        client->state = CLIENT_FLUSHING;
    return TRUE;
}

/* It reads on while it flushes, as the client may not read before it has sent everything. */
static gboolean wind_down(Client *client)
{
    Stream *stream = &client->caller.stream;
    backend_close(&client->caller.backend);
    stream_drop_channel(stream);
    if (client->state == CLIENT_FLUSHING && stream_flush(stream)) {
        stream_end_output(stream);
        client->state = CLIENT_LINGERING;
    }
    gboolean moved = discard_input(client);
    if (client->state == CLIENT_LINGERING && stream->ended)
        client->state = CLIENT_FINISHED;
    return moved;
}

static gboolean is_writing(const Client *client)
{
    return client->call != NULL && call_is_writing(client->call);
}

static gboolean step(Client *client)
{
    if (stream_peer_left(&client->caller.stream) && !is_writing(client) &&
        client->state != CLIENT_LINGERING)
        client->state = CLIENT_FINISHED;
    if (client->state == CLIENT_FINISHED)
        return FALSE;
    if (client->state == CLIENT_SERVING)
        return serve(client);
    return client->state == CLIENT_HANDSHAKE ? shake_hands(client) : wind_down(client);
}

/* No error can be sent for a request whose name is still wrapped. */
static void count_held(Client *client)
{
    Proxy *proxy = client->caller.proxy;
    gsize before = client->held;
    client->held =
        client->state != CLIENT_SERVING
            ? 0
            : stream_held(&client->caller.stream) + stream_held(&client->caller.backend.stream);
    proxy->held_bytes += client->held - before;
    if (client->held > MAX(before, CALL_ALWAYS_HELD_BYTES) &&
        proxy->held_bytes > proxy->config->max_held_bytes)
        close_with_warning(client, "the proxy holds as much as skep.proxy.held.max.bytes allows");
}

static void advance(void *owner)
{
    Client *client = owner;
    if (client->state == CLIENT_SERVING)
        client->stalled_ms = 0;
    int steps = 0;
    while (steps < STEPS_PER_TURN && step(client))
        steps++;
    count_held(client);
    if (client->state == CLIENT_FINISHED)
        client_free(client);
    else if (steps == STEPS_PER_TURN)
        io_watcher_wake(&client->caller.stream.watcher);
}

/* Connections that have proved nothing cannot keep out those that can. */
static gboolean make_room(Proxy *proxy)
{
    if (proxy->clients.length < proxy->config->max_clients)
        return TRUE;
    throttle_warn(proxy->warnings, "the proxy has skep.proxy.connections.max clients");
    Client *oldest = g_queue_peek_head(&proxy->unauthenticated);
    if (oldest != NULL)
        client_free(oldest);
    return proxy->clients.length < proxy->config->max_clients;
}

void client_start(Proxy *proxy, int fd, int origin, const char *user)
{
    gboolean has_room = make_room(proxy);
    if (proxy->clients.length >= proxy->config->max_clients + MAX_REFUSED) {
        close(fd);
        return;
    }
    Client *client = g_new0(Client, 1);
    Caller *caller = &client->caller;
    if (!has_room)
        caller->refusal = "the proxy has as many clients as skep.proxy.connections.max allows";
    caller->proxy = proxy;
    caller->number = ++proxy->connections;
    caller->address = socket_dup_peer(origin);
    stream_init(&caller->stream, proxy->streams, advance, client);
    stream_open(&caller->stream, fd,
                user == NULL ? authenticator_new_channel(proxy->authenticator) : NULL);
    reader_init_for_requests(&caller->reader, proxy->api, &proxy->config->limits);
    backend_init(&caller->backend, proxy, &caller->session, advance, client);
    client->membership.data = client;
    g_queue_push_tail_link(&proxy->clients, &client->membership);
    client->state = caller->stream.channel != NULL ? CLIENT_HANDSHAKE : CLIENT_SERVING;
    if (client->state == CLIENT_HANDSHAKE) {
        client->unauthenticated_link.data = client;
        g_queue_push_tail_link(&proxy->unauthenticated, &client->unauthenticated_link);
    }
    if (user != NULL)
        session_assume_user(&caller->session, proxy->api, proxy->config->metastore_format.protocol,
                            user);
}

void client_free(Client *client)
{
    Caller *caller = &client->caller;
    g_queue_unlink(&caller->proxy->clients, &client->membership);
    leave_unauthenticated(client);
    caller->proxy->held_bytes -= client->held;
    g_clear_pointer(&client->call, call_free);
    backend_close(&caller->backend);
    caller->proxy->api->interpreter_free(caller->interpreter);
    session_clear(&caller->session);
    reader_clear(&caller->reader);
    stream_close(&caller->stream);
    g_free(caller->address);
    g_free(client);
}

/* A client that has stopped sending may have closed altogether: only a reply would tell. */
static gboolean awaits_client(Client *client)
{
    const Stream *stream = &client->caller.stream;
    return stream->output.bytes != NULL || client->call->phase == CALL_RECEIVING ||
           (stream_peer_ended(stream) && !is_writing(client));
}

static void check_metastore(Client *client)
{
    Caller *caller = &client->caller;
    if (client->stalled_ms >= caller->proxy->config->metastore_timeout_ms)
        call_abandon(client->call, "the metastore was silent for skep.proxy.metastore.timeout.ms",
                     FALSE);
    else if (backend_is_hung(&caller->backend, client->stalled_ms))
        call_abandon(client->call,
                     "the metastore has hung: a probe on another connection also "
                     "met silence for skep.proxy.metastore.probe.ms",
                     TRUE);
    else
        return;
    io_watcher_wake(&caller->stream.watcher);
}

static void check_idle(Client *client)
{
    const Proxy *proxy = client->caller.proxy;
    guint limit = client->caller.refusal != NULL ? LINGER_MS : proxy->config->idle_timeout_ms;
    if (limit != 0 && client->stalled_ms >= limit)
        client->state = CLIENT_FINISHED;
    else if (proxy->draining)
        io_watcher_wake(&client->caller.stream.watcher);
}

static void check_stall(Client *client)
{
    const Config *config = client->caller.proxy->config;
    if (client->state == CLIENT_HANDSHAKE) {
        if (client->stalled_ms >= config->handshake_timeout_ms)
            close_with_warning(client, "its handshake took skep.proxy.handshake.timeout.ms");
        else if (client->caller.proxy->draining)
            client->state = CLIENT_FINISHED;
    } else if (client->state != CLIENT_SERVING) {
        if (client->stalled_ms >= LINGER_MS)
            client->state = CLIENT_FINISHED;
    } else if (client->call == NULL && client->caller.stream.output.bytes == NULL &&
               client->held == 0) {
        check_idle(client);
    } else if (client->call == NULL || awaits_client(client)) {
        if (client->stalled_ms >= config->client_timeout_ms)
            close_with_warning(client, "it stalled for skep.proxy.client.timeout.ms");
    } else if (client->call->phase == CALL_SENDING || client->call->phase == CALL_RELAYING) {
        check_metastore(client);
    }
}

static void check_slow_request(Client *client)
{
    const Caller *caller = &client->caller;
    if (client->call != NULL ? client->call->phase != CALL_RECEIVING : client->held == 0)
        return;
    if (client->receiving_ms >= caller->proxy->config->request_timeout_ms)
        close_with_warning(client, "its request took skep.proxy.request.timeout.ms to arrive");
    client->receiving_ms += LINK_TICK_MS;
}

void client_tick(Client *client)
{
    check_slow_request(client);
    backend_tick(&client->caller.backend);
    check_stall(client);
    client->stalled_ms += LINK_TICK_MS;
    if (client->state == CLIENT_FINISHED)
        client_free(client);
}
