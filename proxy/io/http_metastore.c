/* Forwards the calls from a socket pair to a metastore over HTTP. */
#include "proxy/io/http_metastore.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/bytes.h"
#include "common/error.h"
#include "common/log.h"

struct HttpMetastore {
    const skep_api *api;
    skep_connector *connector;
    Upstreams upstreams;
    guint timeout_ms;
};

typedef struct {
    HttpMetastore *metastore;
    int fd;
    char *user;
    skep_bytes request;
    gboolean is_broken;
} Forwarder;

HttpMetastore *http_metastore_new(const skep_api *api, skep_connector *connector,
                                  const Upstreams *upstreams, guint timeout_ms)
{
    HttpMetastore *metastore = g_atomic_rc_box_new(HttpMetastore);
    *metastore = (HttpMetastore){api, connector, *upstreams, timeout_ms};
    g_ptr_array_ref(upstreams->addresses);
    return metastore;
}

static void metastore_clear(void *data)
{
    HttpMetastore *metastore = data;
    metastore->api->connector_free(metastore->connector);
    g_ptr_array_unref(metastore->upstreams.addresses);
}

void http_metastore_unref(HttpMetastore *metastore)
{
    g_atomic_rc_box_release_full(metastore, metastore_clear);
}

/* The socket blocks, and this thread takes no signals, so a short count means that it has ended. */
static gboolean receive(const Forwarder *forwarder, void *bytes, gsize size)
{
    return recv(forwarder->fd, bytes, size, MSG_WAITALL) == (gssize)size;
}

static void answer(Forwarder *forwarder, skep_bytes reply)
{
    guint32 size = GUINT32_TO_BE((guint32)reply.size);
    struct iovec parts[] = {{&size, sizeof size}, {(void *)reply.data, reply.size}};
    forwarder->is_broken =
        sendmsg(forwarder->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) !=
        (gssize)(sizeof size + reply.size);
}

static void take_result(void *argument, skep_status status, skep_bytes bytes)
{
    Forwarder *forwarder = argument;
    const skep_api *api = forwarder->metastore->api;
    if (status == SKEP_OK) {
        answer(forwarder, bytes);
        return;
    }
    /* The proxy then sees what it would of a metastore on a socket. */
    if (status != SKEP_UNAVAILABLE || !upstreams_are_listening(&forwarder->metastore->upstreams)) {
        log_warning("%.*s", (int)bytes.size, (const char *)bytes.data);
        forwarder->is_broken = TRUE;
        return;
    }
    g_autofree char *text = g_strdup_printf("Skep: the call failed and changed nothing: %.*s",
                                            (int)bytes.size, (const char *)bytes.data);
    skep_bytes reply = {0};
    forwarder->is_broken = api->error_reply(forwarder->request, text, &reply) != SKEP_OK;
    if (!forwarder->is_broken)
        answer(forwarder, reply);
    api->release(reply.data);
}

/* HTTP has no set_ugi: each request names its user. */
static void note_user(Forwarder *forwarder)
{
    const skep_api *api = forwarder->metastore->api;
    const skep_call *call = NULL;
    if (api->classify(NULL, "", 0, forwarder->request, &call, NULL) != SKEP_OK)
        return;
    g_free(forwarder->user);
    forwarder->user = g_strdup(call->user);
    api->call_free(call);
}

static void make_call(Forwarder *forwarder)
{
    const HttpMetastore *metastore = forwarder->metastore;
    skep_bytes method = {"", 0};
    metastore->api->message_method(forwarder->request, &method);
    /* These only end a connection's state, of which HTTP keeps none. */
    if (metastore->api->method_traits(method) & SKEP_METHOD_ONEWAY)
        return;
    if (bytes_are_text(method, "set_ugi"))
        note_user(forwarder);
    skep_session session = {.size = sizeof session, .user = forwarder->user};
    metastore->connector->call(metastore->connector->context, &session, forwarder->request,
                               metastore->timeout_ms, take_result, forwarder);
}

static void *run(void *data)
{
    g_autofree Forwarder *forwarder = data;
    for (guint32 frame = 0; !forwarder->is_broken && receive(forwarder, &frame, sizeof frame);) {
        gsize size = GUINT32_FROM_BE(frame);
        g_autofree void *request = g_malloc(size);
        if (!receive(forwarder, request, size))
            break;
        forwarder->request = (skep_bytes){request, size};
        make_call(forwarder);
    }
    close(forwarder->fd);
    g_free(forwarder->user);
    http_metastore_unref(forwarder->metastore);
    return NULL;
}

int http_metastore_open(HttpMetastore *metastore, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        g_set_error_literal(error, COMMON_ERROR, 0, g_strerror(errno));
        return -1;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    Forwarder *forwarder = g_new(Forwarder, 1);
    *forwarder = (Forwarder){.metastore = g_atomic_rc_box_acquire(metastore), .fd = ends[1]};
    GThread *thread = g_thread_try_new("http", run, forwarder, error);
    if (thread != NULL) {
        g_thread_unref(thread);
        return ends[0];
    }
    close(ends[0]);
    run(forwarder); /* Finds its socket ended, and frees everything. */
    return -1;
}
