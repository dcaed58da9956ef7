/* Serves one proxy: its greeting, its rules, its writes and its events. */
#include "host/peer.h"

#include <glib-unix.h>

#include "common/bytes.h"
#include "common/error.h"
#include "common/json.h"
#include "common/link/link.h"
#include "common/log.h"
#include "common/socket.h"

/* Counted: each write and command under way holds a reference. */
struct Peer {
    PeerContext *context;
    Link *link; /* NULL once closed. */
    int fd;
    GSource *readable, *writable;
    char *address;
    char *name; /* NULL until greeted. */

    gboolean registered, asking, warned;
    gboolean must_report; /* The order has yet to hear of `stored`. */
    guint64 stored, reporting;
};

typedef struct {
    Peer *peer;
    guint64 id;
    char *user, *client;
    json_t *details; /* For the audit log. */
} Write;

static void clear_peer(void *peer)
{
    g_free(((Peer *)peer)->address);
    g_free(((Peer *)peer)->name);
}

static void release(Peer *peer)
{
    g_rc_box_release_full(peer, clear_peer);
}

static void close_link(Peer *peer)
{
    source_clear(&peer->readable);
    source_clear(&peer->writable);
    g_clear_pointer(&peer->link, link_free);
}

static void drop(Peer *peer, const GError *error)
{
    if (peer->name != NULL)
        log_info("Lost proxy %s: %s", peer->name, error->message);
    else if (error->code == COMMON_DISTRUSTED)
        log_warning("Refused a connection from %s: %s", peer->address, error->message);
    else
        log_debug("Dropped a connection from %s: %s", peer->address, error->message);
    close_link(peer);
}

static GSource *watch(Peer *peer, GIOCondition condition, GUnixFDSourceFunc function)
{
    return loop_add(peer->context->loop, g_unix_fd_source_new(peer->fd, condition),
                    G_SOURCE_FUNC(function), peer);
}

static void flush(Peer *peer);

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *peer)
{
    flush(peer);
    return G_SOURCE_CONTINUE;
}

static void flush(Peer *peer)
{
    g_autoptr(GError) error = NULL;
    if (!link_flush(peer->link, &error))
        drop(peer, error);
    else if (!link_has_output(peer->link))
        source_clear(&peer->writable);
    else if (peer->writable == NULL)
        peer->writable = watch(peer, G_IO_OUT, on_writable);
}

static void send_message(Peer *peer, const LinkMessage *message)
{
    if (peer->link == NULL)
        return;
    link_send(peer->link, message);
    flush(peer);
}

static void send_rules(Peer *peer, guint64 version, skep_bytes document)
{
    send_message(peer, &(LinkMessage){.type = LINK_RULES, .number = version, .body = document});
}

/* ---- Telling the order about the proxy ---- */

static void advance(Peer *peer);

static void advance_and_release(void *peer)
{
    advance(peer);
    release(peer);
}

/* After a failure, the next tick tries again. */
static void end_command(Peer *peer, skep_status status, skep_bytes answer)
{
    peer->asking = FALSE;
    if (status == SKEP_OK) {
        peer->warned = FALSE;
        loop_post(peer->context->loop, advance_and_release, peer);
        return;
    }
    if (!peer->warned && peer->link != NULL)
        log_warning("Cannot yet record proxy %s in the order: %.*s", peer->name, (int)answer.size,
                    (const char *)answer.data);
    peer->warned = TRUE;
    release(peer);
}

static void on_registered(void *argument, skep_status status, skep_bytes answer)
{
    Peer *peer = argument;
    if (status == SKEP_OK) {
        json_auto_t *rules = json_loadb(answer.data, answer.size, 0, NULL);
        peer->registered = TRUE;
        send_rules(peer, member_integer(rules, "version"), answer);
    }
    end_command(peer, status, answer);
}

static void on_reported(void *argument, skep_status status, skep_bytes answer)
{
    Peer *peer = argument;
    if (status == SKEP_OK && peer->reporting == peer->stored)
        peer->must_report = FALSE;
    end_command(peer, status, answer);
}

static void ask(Peer *peer, const char *command, json_t *arguments, skep_result_fn done)
{
    g_autofree char *text = json_dumps(arguments, JSON_COMPACT);
    json_decref(arguments);
    peer->asking = TRUE;
    zone_command(peer->context->zone, command, text, done, g_rc_box_acquire(peer));
}

static void advance(Peer *peer)
{
    if (peer->link == NULL || peer->name == NULL || peer->asking)
        return;
    if (!peer->registered) {
        ask(peer, "proxy.register", json_pack("{ss}", "name", peer->name), on_registered);
    } else if (peer->must_report) {
        peer->reporting = peer->stored;
        ask(peer, "proxy.stored",
            json_pack("{sssI}", "name", peer->name, "rulesVersion", (json_int_t)peer->stored),
            on_reported);
    }
}

/* ---- Messages ---- */

static void greet(Peer *peer, const LinkMessage *hello)
{
    g_autoptr(GError) error = NULL;
    if (!link_check_hello(hello, peer->context->zone_name, &error)) {
        log_warning("Refused a proxy at %s: %s", peer->address, error->message);
        send_message(peer,
                     &(LinkMessage){.type = LINK_REFUSED, .body = bytes_of_text(error->message)});
        close_link(peer);
        return;
    }
    peer->name = g_utf8_make_valid(hello->name, -1);
    log_info("Proxy %s connected from %s", peer->name, peer->address);
    link_trust(peer->link);
    send_message(peer, &(LinkMessage){.type = LINK_WELCOME,
                                      .number = LINK_VERSION,
                                      .body = bytes_of_text(LINK_KNOWS_REPEATS)});
    peer->context->greeted(peer->context);
    advance(peer);
}

static json_t *describe_write(const Peer *peer, const LinkMessage *message)
{
    json_t *objects = json_array();
    for (const char *const *name = message->objects; *name != NULL; name++)
        json_array_append_new(objects, audit_text(*name));
    return json_pack("{ss so so}", "proxy", peer->name, "method", audit_text(message->name),
                     "objects", objects);
}

static void audit_write(Write *write, skep_status status, skep_bytes reply)
{
    const PeerContext *context = write->peer->context;
    const char *outcome = status == SKEP_UNKNOWN                            ? "unknown"
                          : status != SKEP_OK                               ? "failed"
                          : zone_api(context->zone)->reply_succeeded(reply) ? "done"
                                                                            : "refused";
    json_object_set_new(write->details, "outcome", json_string(outcome));
    audit_record(context->audit, "write", write->user, write->client, write->details);
    g_free(write->user);
    g_free(write->client);
}

static void on_written(void *argument, skep_status status, skep_bytes reply)
{
    g_autofree Write *write = argument;
    write->peer->context->open_writes--;
    audit_write(write, status, reply);
    send_message(
        write->peer,
        &(LinkMessage){.type = LINK_REPLY, .number = write->id, .status = status, .body = reply});
    release(write->peer);
}

static void start_write(Peer *peer, const LinkMessage *message)
{
    Write *write = g_new(Write, 1);
    *write = (Write){g_rc_box_acquire(peer), message->number, g_strdup(message->session.user),
                     g_strdup(message->client), describe_write(peer, message)};
    peer->context->open_writes++;
    skep_session session = message->session;
    session.write_id = message->number >= LINK_FIRST_UNIQUE_ID ? message->number : 0;
    zone_write(peer->context->zone, &session, message->body, on_written, write);
}

static void on_announced(void *argument, skep_status status, skep_bytes none G_GNUC_UNUSED)
{
    Peer *peer = argument;
    peer->context->open_writes--;
    send_message(peer, &(LinkMessage){.type = LINK_ANNOUNCED, .status = status});
    release(peer);
}

static void handle(Peer *peer, const LinkMessage *message)
{
    if (peer->name == NULL) {
        greet(peer, message);
    } else if (message->type == LINK_WRITE) {
        start_write(peer, message);
    } else if (message->type == LINK_ANNOUNCE) {
        peer->context->open_writes++;
        zone_announce(peer->context->zone, message->body.data, on_announced,
                      g_rc_box_acquire(peer));
    } else if (message->type == LINK_STORED) {
        peer->stored = message->number;
        peer->must_report = TRUE;
        advance(peer);
    } else {
        log_warning("Proxy %s sent a message of unexpected type %d", peer->name, message->type);
        close_link(peer);
    }
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            void *argument)
{
    Peer *peer = argument;
    while (peer->link != NULL) {
        g_autoptr(GError) error = NULL;
        g_autoptr(LinkMessage) message = link_receive(peer->link, &error);
        if (error != NULL)
            drop(peer, error);
        if (message == NULL)
            break;
        handle(peer, message);
    }
    if (peer->link != NULL)
        flush(peer);
    return G_SOURCE_CONTINUE;
}

Peer *peer_new(PeerContext *context, int fd)
{
    Peer *peer = g_rc_box_new0(Peer);
    peer->context = context;
    peer->fd = fd;
    peer->address = socket_dup_peer(fd);
    peer->link = link_new(fd, context->tls);
    peer->readable = watch(peer, G_IO_IN | G_IO_HUP | G_IO_ERR, on_readable);
    return peer;
}

void peer_free(Peer *peer)
{
    close_link(peer);
    release(peer);
}

gboolean peer_tick(Peer *peer)
{
    g_autoptr(GError) error = NULL;
    if (peer->link == NULL)
        return FALSE;
    if (link_tick(peer->link, &error))
        flush(peer);
    else
        drop(peer, error);
    advance(peer);
    return peer->link != NULL;
}

void peer_rules_changed(Peer *peer, guint64 version, const char *document)
{
    if (peer->registered)
        send_rules(peer, version, bytes_of_text(document));
}

gboolean peer_is_greeted(const Peer *peer)
{
    return peer->name != NULL;
}

const char *peer_linked_name(const Peer *peer)
{
    return peer->link != NULL ? peer->name : NULL;
}

gboolean peer_has_outage(const Peer *peer)
{
    return peer->link != NULL && link_peer_has_outage(peer->link);
}

gboolean peer_has_output(const Peer *peer)
{
    return peer->link != NULL && link_has_output(peer->link);
}
