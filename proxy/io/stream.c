/* Non-blocking reads and writes on a socket, through its TLS or SASL channel. */
#include "proxy/io/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum { BURST_BYTES = 256 << 10, MAX_GATHERED_BYTES = 16 << 10 };

struct Streams {
    Loop *loop;
    GQueue in_burst;
    gsize burst_size;
    guint8 burst[BURST_BYTES];
    guint8 scratch[STREAM_SLICE_BYTES];
};

static gssize socket_read(Stream *stream, void *bytes, gsize size)
{
    if (!(stream->watcher.events & EPOLLIN) && !stream_peer_ended(stream)) {
        errno = EAGAIN;
        return -1;
    }
    gssize count = recv(stream->watcher.fd, bytes, size, 0);
    /* A short read emptied the socket, which saves asking again only to hear EAGAIN. */
    if (count < (gssize)size)
        stream->watcher.events &= ~EPOLLIN;
    return count;
}

static gssize socket_write(Stream *stream, const struct iovec *parts, int count)
{
    if (count == 1)
        return send(stream->watcher.fd, parts->iov_base, parts->iov_len, MSG_NOSIGNAL);
    const struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    return sendmsg(stream->watcher.fd, &message, MSG_NOSIGNAL);
}

static void buffer_clear(Buffer *buffer)
{
    g_clear_pointer(&buffer->bytes, g_byte_array_unref);
    buffer->used = 0;
}

/* Adds what follows the first `skip` bytes. */
static void buffer_add(Buffer *buffer, skep_bytes bytes, gsize skip)
{
    if (skip >= bytes.size)
        return;
    if (buffer->bytes == NULL)
        buffer->bytes = g_byte_array_new();
    g_byte_array_append(buffer->bytes, (const guint8 *)bytes.data + skip, bytes.size - skip);
}

/* What is left. An empty backlog gives up its memory here. */
static skep_bytes buffer_rest(Buffer *buffer)
{
    if (buffer->bytes != NULL && buffer->used < buffer->bytes->len)
        return (skep_bytes){buffer->bytes->data + buffer->used, buffer->bytes->len - buffer->used};
    buffer_clear(buffer);
    return (skep_bytes){0};
}

void stream_init(Stream *stream, Streams *shared, LoopFn ready, void *owner)
{
    *stream = (Stream){.shared = shared};
    io_watcher_init(&stream->watcher, shared->loop, ready, owner);
}

void stream_open(Stream *stream, int fd, Channel *channel)
{
    stream->channel = channel;
    stream->ended = stream->broken = FALSE;
    io_watcher_start(&stream->watcher, fd);
}

/* Whether it was in it. */
static gboolean leave_burst(Stream *stream)
{
    if (g_steal_pointer(&stream->in_burst.data) == NULL)
        return FALSE;
    g_queue_unlink(&stream->shared->in_burst, &stream->in_burst);
    return TRUE;
}

void stream_close(Stream *stream)
{
    leave_burst(stream);
    io_watcher_close(&stream->watcher);
    g_clear_pointer(&stream->channel, channel_free);
    g_clear_error(&stream->failure);
    buffer_clear(&stream->input);
    buffer_clear(&stream->output);
}

void stream_consume(Stream *stream, skep_bytes peeked, gsize count)
{
    if (stream->input.bytes != NULL)
        stream->input.used += count;
    else
        buffer_add(&stream->input, peeked, count);
}

/* Returns how many bytes need no keeping. */
static gsize write_now(Stream *stream, skep_bytes first, skep_bytes second)
{
    const struct iovec parts[] = {{(void *)first.data, first.size},
                                  {(void *)second.data, second.size}};
    int skipped = first.size == 0;
    gssize count = socket_write(stream, parts + skipped, 2 - skipped);
    if (count < (gssize)(first.size + second.size))
        stream->watcher.events &= ~EPOLLOUT;
    stream->broken = count < 0 && errno != EAGAIN;
    return stream->broken ? first.size + second.size : (gsize)MAX(count, 0);
}

static void write_or_keep(Stream *stream, skep_bytes first, skep_bytes second)
{
    if (stream->broken)
        return;
    gsize sent = stream->output.bytes == NULL ? write_now(stream, first, second) : 0;
    buffer_add(&stream->output, first, sent);
    buffer_add(&stream->output, second, sent - MIN(sent, first.size));
}

static void send_gathered(Stream *stream)
{
    if (leave_burst(stream))
        write_or_keep(stream, (skep_bytes){0}, stream->gathered);
}

static void send_burst(void *owner)
{
    Streams *shared = owner;
    for (Stream *stream; (stream = g_queue_peek_head(&shared->in_burst)) != NULL;) {
        send_gathered(stream);
        if (stream->broken || stream->output.bytes != NULL)
            io_watcher_wake(&stream->watcher);
    }
    shared->burst_size = 0;
}

static void add_to_burst(Streams *shared, skep_bytes bytes)
{
    if (bytes.size > 0)
        memcpy(shared->burst + shared->burst_size, bytes.data, bytes.size);
    shared->burst_size += bytes.size;
}

static gboolean gather(Stream *stream, skep_bytes first, skep_bytes second)
{
    Streams *shared = stream->shared;
    gsize size = first.size + second.size;
    gboolean is_busy = shared->burst_size > 0 || loop_is_busy(shared->loop);
    if (!is_busy || stream->output.bytes != NULL || stream->broken ||
        size > MIN(MAX_GATHERED_BYTES, BURST_BYTES - shared->burst_size))
        return FALSE;
    stream->gathered = (skep_bytes){shared->burst + shared->burst_size, size};
    add_to_burst(shared, first);
    add_to_burst(shared, second);
    stream->in_burst.data = stream;
    g_queue_push_tail_link(&shared->in_burst, &stream->in_burst);
    return TRUE;
}

Streams *streams_new(Loop *loop)
{
    Streams *streams = g_new0(Streams, 1);
    streams->loop = loop;
    loop_set_after_turns(loop, send_burst, streams);
    return streams;
}

void streams_free(Streams *streams)
{
    loop_set_after_turns(streams->loop, NULL, NULL);
    g_free(streams);
}

static void write_wire(Stream *stream, skep_bytes first, skep_bytes second)
{
    send_gathered(stream);
    if (!gather(stream, first, second))
        write_or_keep(stream, first, second);
}

/* Takes `wire`. */
static void write_from_channel(Stream *stream, GByteArray *wire)
{
    if (wire->len > 0)
        write_wire(stream, (skep_bytes){0}, (skep_bytes){wire->data, wire->len});
    g_byte_array_unref(wire);
}

void stream_write(Stream *stream, skep_bytes first, skep_bytes second)
{
    if (stream->channel == NULL) {
        write_wire(stream, first, second);
        return;
    }
    GByteArray *wire = g_byte_array_new();
    stream->broken |= !channel_send(stream->channel, first, wire, NULL) ||
                      !channel_send(stream->channel, second, wire, NULL);
    write_from_channel(stream, wire);
}

void stream_end_handshake(Stream *stream, const char *refusal)
{
    GByteArray *wire = g_byte_array_new();
    channel_finish_login(stream->channel, refusal, wire);
    write_from_channel(stream, wire);
}

gsize stream_held(const Stream *stream)
{
    const Channel *channel = stream->channel;
    if (channel == NULL || channel->sasl == NULL)
        return 0;
    const Buffer *input = &stream->input;
    gboolean is_large = input->bytes != NULL && input->bytes->len > 2 * STREAM_SLICE_BYTES &&
                        input->used < input->bytes->len;
    return sasl_layer_held(channel->sasl) + (is_large ? input->bytes->len : 0);
}

/* Bytes that give nothing yet do not show that the socket is empty, so it asks for another turn. */
static void read_into_channel(Stream *stream, skep_bytes bytes)
{
    GByteArray *wire = g_byte_array_new();
    stream->input.bytes = g_byte_array_new();
    stream->ended =
        !channel_receive(stream->channel, bytes, stream->input.bytes, wire, &stream->failure);
    write_from_channel(stream, wire);
    if (stream->input.bytes->len == 0)
        io_watcher_wake(&stream->watcher);
}

skep_bytes stream_peek(Stream *stream)
{
    skep_bytes kept = buffer_rest(&stream->input);
    if (kept.size == 0 && !stream->ended) {
        gssize count = socket_read(stream, stream->shared->scratch, STREAM_SLICE_BYTES);
        stream->ended = count == 0 || (count < 0 && errno != EAGAIN);
        skep_bytes read = {stream->shared->scratch, MAX(count, 0)};
        if (stream->channel == NULL || read.size == 0)
            return read;
        read_into_channel(stream, read);
        kept = buffer_rest(&stream->input);
    }
    return (skep_bytes){kept.data, MIN(kept.size, STREAM_SLICE_BYTES)};
}

void stream_drop_channel(Stream *stream)
{
    g_clear_pointer(&stream->channel, channel_free);
    stream->ended &= stream->failure == NULL;
    g_clear_error(&stream->failure);
}

gboolean stream_flush(Stream *stream)
{
    send_gathered(stream);
    if (stream->output.bytes != NULL && (stream->watcher.events & (EPOLLOUT | EPOLLERR | EPOLLHUP)))
        stream->output.used += write_now(stream, (skep_bytes){0}, buffer_rest(&stream->output));
    return buffer_rest(&stream->output).size == 0;
}

gboolean stream_awaits_burst(const Stream *stream)
{
    return stream->in_burst.data != NULL;
}

gboolean stream_is_silent(const Stream *stream)
{
    const Buffer *input = &stream->input;
    return (input->bytes == NULL || input->used == input->bytes->len) && !stream->ended &&
           !(stream->watcher.events & EPOLLIN) && !stream_peer_ended(stream);
}

void stream_end_output(Stream *stream)
{
    shutdown(stream->watcher.fd, SHUT_WR);
}

gboolean stream_peer_ended(const Stream *stream)
{
    return (stream->watcher.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
}

gboolean stream_peer_left(const Stream *stream)
{
    return stream->broken || (stream->watcher.events & (EPOLLHUP | EPOLLERR)) != 0;
}
