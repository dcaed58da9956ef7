/* Sends and receives the link's messages over TLS, and notices a silent peer. */
#include "common/link/link.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/error.h"

enum {
    MAX_GREETING_BYTES = 4096,
    MAX_FRAME_BYTES = (1 << 30) + (16 << 20), /* The largest request, with its session. */
    READ_BYTES = 64 << 10,
    SLICE_BYTES = 256 << 10, /* Encrypted at one time. */
};

struct Link {
    int fd;
    Tls *tls;
    gboolean trusted;
    gboolean has_outage, peer_has_outage;
    guint silent_ticks; /* Not a time, so that our own pause is not taken for the peer's. */
    GByteArray *input;
    gsize input_used;
    GQueue output;     /* Of GBytes. */
    gsize output_used; /* Of the first: so much has been encrypted. */
    GByteArray *wire;  /* What is encrypted, and not yet sent. */
    guint64 queued, sent;
};

gboolean link_check_hello(const LinkMessage *hello, const char *zone, GError **error)
{
    if (hello->type != LINK_HELLO || !hello->zone || !hello->name)
        return FAIL(error, "it did not begin with a greeting");
    if (hello->number != LINK_VERSION)
        return FAIL(error, "the proxy speaks link version %" G_GUINT64_FORMAT " and the host %d",
                    hello->number, LINK_VERSION);
    if (!g_str_equal(hello->zone, zone))
        return FAIL(error, "the proxy's skep.zone.name is %s and the host's is %s", hello->zone,
                    zone);
    return TRUE;
}

Link *link_new(int fd, TlsContext *tls)
{
    Link *link = g_new0(Link, 1);
    link->fd = fd;
    link->tls = tls_new(tls, NULL);
    link->wire = g_byte_array_new();
    link->input = g_byte_array_new();
    return link;
}

void link_free(Link *link)
{
    if (link == NULL)
        return;
    close(link->fd);
    tls_free(link->tls);
    g_byte_array_unref(link->wire);
    g_byte_array_unref(link->input);
    g_queue_clear_full(&link->output, (GDestroyNotify)g_bytes_unref);
    g_free(link);
}

void link_trust(Link *link)
{
    link->trusted = TRUE;
    link->silent_ticks = 0;
}

guint64 link_send(Link *link, const LinkMessage *message)
{
    g_queue_push_tail(&link->output, link_frame_encode(message));
    return ++link->queued;
}

static gboolean encrypt_slice(Link *link, GError **error)
{
    gsize size = 0;
    const char *frame = g_bytes_get_data(g_queue_peek_head(&link->output), &size);
    skep_bytes slice = {frame + link->output_used, MIN(size - link->output_used, SLICE_BYTES)};
    link->output_used += slice.size;
    gboolean ok = tls_send(link->tls, slice, error);
    tls_take_output(link->tls, link->wire);
    return ok;
}

static void note_sent(Link *link, gsize count)
{
    g_byte_array_remove_range(link->wire, 0, (guint)count);
    if (link->wire->len > 0 || link->output_used == 0 ||
        link->output_used < g_bytes_get_size(g_queue_peek_head(&link->output)))
        return;
    g_bytes_unref(g_queue_pop_head(&link->output));
    link->output_used = 0;
    link->sent++;
}

/*
 * TLS's own records are added only to an empty `wire`. So when the last slice of a message is in
 * `wire`, an empty `wire` means that the message has been sent.
 */
gboolean link_flush(Link *link, GError **error)
{
    if (link->wire->len == 0)
        tls_take_output(link->tls, link->wire);
    while (link_has_output(link)) {
        if (link->wire->len == 0 && !encrypt_slice(link, error))
            return FALSE;
        gssize count = send(link->fd, link->wire->data, link->wire->len, MSG_NOSIGNAL);
        if (count < 0)
            return errno == EAGAIN || FAIL(error, "%s", g_strerror(errno));
        note_sent(link, (gsize)count);
    }
    return TRUE;
}

gboolean link_has_output(const Link *link)
{
    return link->wire->len > 0 || (link->sent < link->queued && tls_is_ready(link->tls));
}

gboolean link_has_sent(const Link *link, guint64 sequence)
{
    return sequence <= link->sent;
}

/* Starting a new array gives back the room that a large frame took. */
static void drop_used_input(Link *link)
{
    if (link->input_used == 0)
        return;
    g_autoptr(GByteArray) old = link->input;
    link->input = g_byte_array_append(g_byte_array_new(), old->data + link->input_used,
                                      old->len - (guint)link->input_used);
    link->input_used = 0;
}

static gboolean decrypt(Link *link, skep_bytes bytes, GError **error)
{
    gboolean was_ready = tls_is_ready(link->tls);
    g_autoptr(GError) failure = NULL;
    if (tls_receive(link->tls, bytes, link->input, &failure))
        return TRUE;
    if (was_ready)
        return FAIL(error, "%s", failure->message);
    link_flush(link, NULL);
    return FAIL_AS(error, COMMON_DISTRUSTED,
                   "it is not Skep's link, or has another token in skep.link.token.file (%s)",
                   failure->message);
}

static gboolean read_more(Link *link, GError **error)
{
    drop_used_input(link);
    guint8 bytes[READ_BYTES];
    gssize count = recv(link->fd, bytes, sizeof bytes, 0);
    if (count < 0 && errno == EAGAIN)
        return FALSE;
    if (count <= 0)
        return FAIL(error, "%s", count == 0 ? "it closed the connection" : g_strerror(errno));
    if (!decrypt(link, (skep_bytes){bytes, count}, error))
        return FALSE;
    if (link->trusted)
        link->silent_ticks = 0;
    return TRUE;
}

/* The length of the next frame, or zero while that is not known. */
static gsize next_length(const Link *link)
{
    guint32 length = 0;
    if (link->input->len - link->input_used < sizeof length)
        return 0;
    memcpy(&length, link->input->data + link->input_used, sizeof length);
    return GUINT32_FROM_BE(length);
}

static LinkMessage *receive_frame(Link *link, GError **error)
{
    gsize limit = link->trusted ? MAX_FRAME_BYTES : MAX_GREETING_BYTES;
    while (next_length(link) <= limit &&
           link->input->len - link->input_used < LINK_LENGTH_BYTES + next_length(link))
        if (!read_more(link, error))
            return NULL;
    gsize length = next_length(link);
    const guint8 *frame = link->input->data + link->input_used + LINK_LENGTH_BYTES;
    LinkMessage *message = length <= limit ? link_frame_decode(frame, length) : NULL;
    if (message == NULL)
        return FAIL_NULL(error, "it does not speak Skep's link protocol");
    link->input_used += LINK_LENGTH_BYTES + length;
    if (length > SLICE_BYTES)
        drop_used_input(link);
    return message;
}

LinkMessage *link_receive(Link *link, GError **error)
{
    for (;;) {
        LinkMessage *message = receive_frame(link, error);
        if (message == NULL || message->type != LINK_HEARTBEAT || !link->trusted)
            return message;
        link->peer_has_outage = message->number == 1;
        link_message_free(message);
    }
}

gboolean link_tick(Link *link, GError **error)
{
    if (++link->silent_ticks > LINK_SILENCE_MS / LINK_TICK_MS)
        return FAIL(error, "it has been silent for %d ms", LINK_SILENCE_MS);
    if (link->trusted && !link_has_output(link))
        link_send(link, &(LinkMessage){.type = LINK_HEARTBEAT, .number = link->has_outage});
    return link_flush(link, error);
}

void link_tell_outage(Link *link, gboolean is_on)
{
    link->has_outage = is_on;
}

gboolean link_peer_has_outage(const Link *link)
{
    return link->peer_has_outage;
}
