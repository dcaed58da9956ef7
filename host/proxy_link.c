/* Serves one proxy: its greeting, its rules, its writes and its events. */
#include "host/proxy_link.h"

#include <glib-unix.h>

#include "common/bytes.h"
#include "common/error.h"
#include "common/json.h"
#include "common/link/link.h"
#include "common/log.h"
#include "common/socket.h"

/* Counted: each write and command under way holds a reference. */
struct ProxyLink {
    ProxyLinkContext *context;
    Link *link; /* NULL once closed. */
    int fd;
    GSource *readable, *writable;
    char *address;
    char *name; /* NULL until greeted. */

    gboolean knows_writers;
    gboolean registered, asking, warned;
    gboolean must_report; /* The order has yet to hear of `stored`. */
    guint64 stored, reporting;
};

typedef struct {
    ProxyLink *proxy;
    guint64 id;
    char *user, *client;
    json_t *details; /* For the audit log. */
} Write;

static void clear_proxy(void *proxy)
{
    g_free(((ProxyLink *)proxy)->address);
    g_free(((ProxyLink *)proxy)->name);
}

static void release(ProxyLink *proxy)
{
    g_rc_box_release_full(proxy, clear_proxy);
}

static void close_link(ProxyLink *proxy)
{
    source_clear(&proxy->readable);
    source_clear(&proxy->writable);
    g_clear_pointer(&proxy->link, link_free);
}

static void drop(ProxyLink *proxy, const GError *error)
{
    if (proxy->name != NULL)
        log_info("Lost proxy %s: %s", proxy->name, error->message);
    else if (error->code == COMMON_DISTRUSTED)
        log_warning("Refused a connection from %s: %s", proxy->address, error->message);
    else
        log_debug("Dropped a connection from %s: %s", proxy->address, error->message);
    close_link(proxy);
}

static GSource *watch(ProxyLink *proxy, GIOCondition condition, GUnixFDSourceFunc function)
{
    return loop_add(proxy->context->loop, g_unix_fd_source_new(proxy->fd, condition),
                    G_SOURCE_FUNC(function), proxy);
}

static void flush(ProxyLink *proxy);

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *proxy)
{
    flush(proxy);
    return G_SOURCE_CONTINUE;
}

static void flush(ProxyLink *proxy)
{
    g_autoptr(GError) error = NULL;
    if (!link_flush(proxy->link, &error))
        drop(proxy, error);
    else if (!link_has_output(proxy->link))
        source_clear(&proxy->writable);
    else if (proxy->writable == NULL)
        proxy->writable = watch(proxy, G_IO_OUT, on_writable);
}

static void send_message(ProxyLink *proxy, const LinkMessage *message)
{
    if (proxy->link == NULL)
        return;
    link_send(proxy->link, message);
    flush(proxy);
}

/* A proxy that cannot read its rules refuses every write. The engine heeds the writers anyway. */
static char *without_writers(skep_bytes document)
{
    json_auto_t *rules = json_loadb(document.data, document.size, 0, NULL);
    FOR_EACH_ITEM (rule, json_object_get(rules, "hiveRules"))
        json_object_del(rule, "writers");
    json_object_set_new(rules, "format", json_integer(1));
    return json_dumps(rules, JSON_COMPACT);
}

static void send_rules(ProxyLink *proxy, guint64 version, skep_bytes document)
{
    g_autofree char *older = proxy->knows_writers ? NULL : without_writers(document);
    send_message(proxy, &(LinkMessage){.type = LINK_RULES,
                                       .number = version,
                                       .body = older != NULL ? bytes_of_text(older) : document});
}

/* ---- Telling the order about the proxy ---- */

static void advance(ProxyLink *proxy);

static void advance_and_release(void *proxy)
{
    advance(proxy);
    release(proxy);
}

/* After a failure, the next tick tries again. */
static void end_command(ProxyLink *proxy, skep_status status, skep_bytes answer)
{
    proxy->asking = FALSE;
    if (status == SKEP_OK) {
        proxy->warned = FALSE;
        loop_post(proxy->context->loop, advance_and_release, proxy);
        return;
    }
    if (!proxy->warned && proxy->link != NULL)
        log_warning("Cannot yet record proxy %s in the order: %.*s", proxy->name, (int)answer.size,
                    (const char *)answer.data);
    proxy->warned = TRUE;
    release(proxy);
}

static void on_registered(void *argument, skep_status status, skep_bytes answer)
{
    ProxyLink *proxy = argument;
    if (status == SKEP_OK) {
        json_auto_t *rules = json_loadb(answer.data, answer.size, 0, NULL);
        proxy->registered = TRUE;
        send_rules(proxy, member_integer(rules, "version"), answer);
    }
    end_command(proxy, status, answer);
}

static void on_reported(void *argument, skep_status status, skep_bytes answer)
{
    ProxyLink *proxy = argument;
    if (status == SKEP_OK && proxy->reporting == proxy->stored)
        proxy->must_report = FALSE;
    end_command(proxy, status, answer);
}

static void ask(ProxyLink *proxy, const char *command, json_t *arguments, skep_result_fn done)
{
    g_autofree char *text = json_dumps(arguments, JSON_COMPACT);
    json_decref(arguments);
    proxy->asking = TRUE;
    zone_command(proxy->context->zone, command, text, done, g_rc_box_acquire(proxy));
}

static void advance(ProxyLink *proxy)
{
    if (proxy->link == NULL || proxy->name == NULL || proxy->asking)
        return;
    if (!proxy->registered) {
        ask(proxy, "proxy.register", json_pack("{ss}", "name", proxy->name), on_registered);
    } else if (proxy->must_report) {
        proxy->reporting = proxy->stored;
        ask(proxy, "proxy.stored",
            json_pack("{sssI}", "name", proxy->name, "rulesVersion", (json_int_t)proxy->stored),
            on_reported);
    }
}

/* ---- Messages ---- */

static void greet(ProxyLink *proxy, const LinkMessage *hello)
{
    g_autoptr(GError) error = NULL;
    if (!link_check_hello(hello, proxy->context->zone_name, &error)) {
        log_warning("Refused a proxy at %s: %s", proxy->address, error->message);
        send_message(proxy,
                     &(LinkMessage){.type = LINK_REFUSED, .body = bytes_of_text(error->message)});
        close_link(proxy);
        return;
    }
    proxy->name = g_utf8_make_valid(hello->name, -1);
    proxy->knows_writers = g_str_equal(hello->body.data, LINK_KNOWS_WRITERS);
    log_info("Proxy %s connected from %s", proxy->name, proxy->address);
    link_trust(proxy->link);
    send_message(proxy, &(LinkMessage){.type = LINK_WELCOME,
                                       .number = LINK_VERSION,
                                       .body = bytes_of_text(LINK_KNOWS_REPEATS)});
    proxy->context->greeted(proxy->context);
    advance(proxy);
}

static json_t *describe_write(const ProxyLink *proxy, const LinkMessage *message)
{
    json_t *objects = json_array();
    for (const char *const *name = message->objects; *name != NULL; name++)
        json_array_append_new(objects, audit_text(*name));
    return json_pack("{ss so so}", "proxy", proxy->name, "method", audit_text(message->name),
                     "objects", objects);
}

static void audit_write(Write *write, skep_status status, skep_bytes reply)
{
    const ProxyLinkContext *context = write->proxy->context;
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
    write->proxy->context->open_writes--;
    audit_write(write, status, reply);
    send_message(
        write->proxy,
        &(LinkMessage){.type = LINK_REPLY, .number = write->id, .status = status, .body = reply});
    release(write->proxy);
}

static void start_write(ProxyLink *proxy, const LinkMessage *message)
{
    Write *write = g_new(Write, 1);
    *write = (Write){g_rc_box_acquire(proxy), message->number, g_strdup(message->session.user),
                     g_strdup(message->client), describe_write(proxy, message)};
    proxy->context->open_writes++;
    skep_session session = message->session;
    session.write_id = message->number >= LINK_FIRST_UNIQUE_ID ? message->number : 0;
    zone_write(proxy->context->zone, &session, message->body, on_written, write);
}

static void on_announced(void *argument, skep_status status, skep_bytes none G_GNUC_UNUSED)
{
    ProxyLink *proxy = argument;
    proxy->context->open_writes--;
    send_message(proxy, &(LinkMessage){.type = LINK_ANNOUNCED, .status = status});
    release(proxy);
}

static void handle(ProxyLink *proxy, const LinkMessage *message)
{
    if (proxy->name == NULL) {
        greet(proxy, message);
    } else if (message->type == LINK_WRITE) {
        start_write(proxy, message);
    } else if (message->type == LINK_ANNOUNCE) {
        proxy->context->open_writes++;
        zone_announce(proxy->context->zone, message->body.data, on_announced,
                      g_rc_box_acquire(proxy));
    } else if (message->type == LINK_STORED) {
        proxy->stored = message->number;
        proxy->must_report = TRUE;
        advance(proxy);
    } else {
        log_warning("Proxy %s sent a message of unexpected type %d", proxy->name, message->type);
        close_link(proxy);
    }
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            void *argument)
{
    ProxyLink *proxy = argument;
    while (proxy->link != NULL) {
        g_autoptr(GError) error = NULL;
        g_autoptr(LinkMessage) message = link_receive(proxy->link, &error);
        if (error != NULL)
            drop(proxy, error);
        if (message == NULL)
            break;
        handle(proxy, message);
    }
    if (proxy->link != NULL)
        flush(proxy);
    return G_SOURCE_CONTINUE;
}

ProxyLink *proxy_link_new(ProxyLinkContext *context, int fd)
{
    ProxyLink *proxy = g_rc_box_new0(ProxyLink);
    proxy->context = context;
    proxy->fd = fd;
    proxy->address = socket_dup_peer(fd);
    proxy->link = link_new(fd, context->tls);
    proxy->readable = watch(proxy, G_IO_IN | G_IO_HUP | G_IO_ERR, on_readable);
    return proxy;
}

void proxy_link_free(ProxyLink *proxy)
{
    close_link(proxy);
    release(proxy);
}

gboolean proxy_link_tick(ProxyLink *proxy)
{
    g_autoptr(GError) error = NULL;
    if (proxy->link == NULL)
        return FALSE;
    if (link_tick(proxy->link, &error))
        flush(proxy);
    else
        drop(proxy, error);
    advance(proxy);
    return proxy->link != NULL;
}

void proxy_link_rules_changed(ProxyLink *proxy, guint64 version, const char *document)
{
    if (proxy->registered)
        send_rules(proxy, version, bytes_of_text(document));
}

gboolean proxy_link_is_greeted(const ProxyLink *proxy)
{
    return proxy->name != NULL;
}

const char *proxy_link_linked_name(const ProxyLink *proxy)
{
    return proxy->link != NULL ? proxy->name : NULL;
}

gboolean proxy_link_has_outage(const ProxyLink *proxy)
{
    return proxy->link != NULL && link_peer_has_outage(proxy->link);
}

gboolean proxy_link_has_output(const ProxyLink *proxy)
{
    return proxy->link != NULL && link_has_output(proxy->link);
}
