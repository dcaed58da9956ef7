/* The connector, against a scripted metastore that makes faults on demand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "common/socket.h"
#include "connector/connector.h"
#include "wire/codec.h"

enum { MAX_SOCKETS = 16, PATIENCE_MS = 10000 };

/* It answers each call as the method's name says, and writes down "connection:method(argument)". */
typedef struct {
    struct pollfd sockets[MAX_SOCKETS]; /* The listener, then connections in order. */
    guint count;
    gboolean framed;
    char *uri;
    GThread *thread;
    gint stopping;
    GString *heard;
} Fake;

static void answer(const Fake *fake, int fd, Message *call, const char *argument)
{
    if (g_str_equal(call->method, "hang_up"))
        shutdown(fd, SHUT_RDWR);
    if (g_str_equal(call->method, "hang_up") || g_str_equal(call->method, "stay_silent"))
        return;
    call->type = g_strcmp0(argument, "mallory") == 0 ? T_EXCEPTION : T_REPLY;
    if (g_str_equal(call->method, "answer_another"))
        call->method[0] = 'x';
    g_autoptr(Value) body = g_steal_pointer(&call->body);
    call->body = value_new_struct();
    if (g_strcmp0(argument, "refuse") == 0)
        value_set(call->body, 1, value_new_struct());
    g_autoptr(GBytes) reply = message_encode(call);
    skep_bytes bytes = bytes_view(reply);
    guint32 length = GUINT32_TO_BE(bytes.size);
    send(fd, &length, fake->framed ? sizeof length : 0, MSG_NOSIGNAL);
    for (gsize i = 0; i < bytes.size; i++)
        send(fd, (const char *)bytes.data + i, 1, MSG_NOSIGNAL);
}

static void serve_one(Fake *fake, guint index)
{
    int fd = fake->sockets[index].fd;
    char bytes[512];
    gssize size = recv(fd, bytes, sizeof bytes, 0);
    if (size <= 0) {
        close(fd);
        fake->sockets[index].fd = -1;
        return;
    }
    gsize start = fake->framed ? 4 : 0;
    g_autoptr(Message) call = message_decode((skep_bytes){bytes + start, size - start}, NULL);
    const char *argument = value_field_text(call->body, 1);
    g_string_append_printf(fake->heard, "%u:%s(%s) ", index, call->method,
                           argument ? argument : "");
    answer(fake, fd, call, argument);
}

static gpointer serve(gpointer data)
{
    Fake *fake = data;
    while (!g_atomic_int_get(&fake->stopping)) {
        poll(fake->sockets, fake->count, 10);
        for (guint i = 1; i < fake->count; i++)
            if (fake->sockets[i].revents != 0)
                serve_one(fake, i);
        if (fake->sockets[0].revents != 0)
            fake->sockets[fake->count++] =
                (struct pollfd){socket_accept(fake->sockets[0].fd), POLLIN, 0};
    }
    return NULL;
}

static Fake *fake_start(gboolean framed)
{
    g_autoptr(Address) any_port = address_new("127.0.0.1", 0);
    Fake *fake = g_new(Fake, 1);
    *fake = (Fake){{{socket_listen(any_port, NULL), POLLIN, 0}}, .count = 1, .framed = framed};
    struct sockaddr_in bound = {0};
    getsockname(fake->sockets[0].fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    fake->uri = g_strdup_printf("thrift://127.0.0.1:%u", GUINT16_FROM_BE(bound.sin_port));
    fake->heard = g_string_new(NULL);
    fake->thread = g_thread_new("metastore", serve, fake);
    return fake;
}

static void fake_stop(Fake *fake, const char *expected)
{
    g_atomic_int_set(&fake->stopping, TRUE);
    g_thread_join(fake->thread);
    for (guint i = 0; i < fake->count; i++)
        if (fake->sockets[i].fd >= 0)
            close(fake->sockets[i].fd);
    assert_string_equal(g_strchomp(fake->heard->str), expected);
    g_string_free(fake->heard, TRUE);
    g_free(fake->uri);
    g_free(fake);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(skep_connector, connector_free)

static skep_connector *connect_to(const Fake *first, const Fake *second,
                                  skep_connector_options options)
{
    g_autofree char *uris = g_strjoin(",", first->uri, second ? second->uri : NULL, NULL);
    options.size = sizeof options;
    options.uris = uris;
    skep_connector *connector = NULL;
    assert_int_equal(connector_new(&options, &connector, NULL), SKEP_OK);
    return connector;
}

static void keep_status(void *argument, skep_status status, skep_bytes bytes)
{
    g_autoptr(Message) reply = message_decode(bytes, NULL);
    assert_int_equal(reply != NULL, status == SKEP_OK);
    *(skep_status *)argument = status;
}

static skep_status call_with(const skep_connector *connector, const char *user, const char *setting,
                             const char *method, const char *argument)
{
    g_autoptr(Value) body = value_new_struct();
    value_set_text(body, 1, argument);
    g_autoptr(GBytes) request =
        message_encode(&(Message){connector->protocol, T_CALL, 7, (char *)method, body});
    skep_session session = {sizeof session, user, .settings = (const char *const[]){setting, NULL}};
    skep_status status = SKEP_INVALID;
    connector->call(connector->context, &session, bytes_view(request),
                    g_str_equal(method, "stay_silent") ? 300 : PATIENCE_MS, keep_status, &status);
    return status;
}

static skep_status call(const skep_connector *connector, const char *user, const char *setting,
                        const char *method)
{
    return call_with(connector, user, setting, method, NULL);
}

static void each_session_has_its_own_connection(void **state G_GNUC_UNUSED)
{
    for (int form = 0; form < 4; form++) {
        Fake *fake = fake_start(form / 2);
        g_autoptr(skep_connector) connector = connect_to(
            fake, NULL,
            (skep_connector_options){.user = "skep", .protocol = form % 2, .framed = form / 2});
        assert_int_equal(call(connector, NULL, NULL, "a"), SKEP_OK);
        assert_int_equal(call(connector, "ann", NULL, "b"), SKEP_OK);
        assert_int_equal(call(connector, "ann", "k=v=w", "c"), SKEP_OK);
        assert_int_equal(call(connector, "ann", NULL, "d"), SKEP_OK);
        fake_stop(fake, "1:set_ugi(skep) 1:a() 2:set_ugi(ann) 2:b() "
                        "3:set_ugi(ann) 3:setMetaConf(k) 3:c() 2:d()");
    }
}

static void the_pool_is_bounded(void **state G_GNUC_UNUSED)
{
    Fake *fake = fake_start(FALSE);
    g_autoptr(skep_connector) connector =
        connect_to(fake, NULL, (skep_connector_options){.max_idle_connections = 1});
    assert_int_equal(call(connector, NULL, NULL, "a"), SKEP_OK);
    assert_int_equal(call(connector, "ann", NULL, "b"), SKEP_OK);
    assert_int_equal(call(connector, NULL, NULL, "c"), SKEP_OK);
    fake_stop(fake, "1:a() 2:set_ugi(ann) 2:b() 3:c()");
}

static void assert_connections_used(const char *method, const char *argument, guint expected)
{
    Fake *fake = fake_start(FALSE);
    g_autoptr(skep_connector) connector = connect_to(fake, NULL, (skep_connector_options){0});
    assert_int_equal(call_with(connector, NULL, NULL, method, argument), SKEP_OK);
    assert_int_equal(call(connector, NULL, NULL, "next"), SKEP_OK);
    g_autofree char *heard = g_strdup_printf("1:%s(%s) %u:next()", method, argument, expected);
    fake_stop(fake, heard);
}

static void a_call_that_may_leave_a_transaction_open_ends_its_connection(void **state G_GNUC_UNUSED)
{
    assert_connections_used("get_partition", "fine", 2);
    assert_connections_used("get_partition_by_name", "fine", 2);
    assert_connections_used("get_index_by_name", "fine", 2);
    assert_connections_used("add_index", "fine", 2);
    assert_connections_used("fire_listener_event", "fine", 2);
    assert_connections_used("drop_partitions_req", "refuse", 2);
    assert_connections_used("drop_partitions_req", "fine", 1);
    assert_connections_used("get_partition_with_auth", "refuse", 1);
}

static void an_unanswered_call_is_unknown_and_not_sent_again(void **state G_GNUC_UNUSED)
{
    const char *const faults[] = {"hang_up", "stay_silent", "answer_another"};
    for (gsize i = 0; i < G_N_ELEMENTS(faults); i++) {
        Fake *first = fake_start(FALSE);
        Fake *second = fake_start(FALSE);
        g_autoptr(skep_connector) connector =
            connect_to(first, second, (skep_connector_options){0});
        assert_int_equal(call(connector, NULL, NULL, faults[i]), SKEP_UNKNOWN);
        assert_int_equal(call(connector, NULL, NULL, "next"), SKEP_OK);
        g_autofree char *once = g_strdup_printf("1:%s()", faults[i]);
        fake_stop(first, once);
        fake_stop(second, "1:next()");
    }
}

static void a_stopped_metastore_never_makes_a_call_unknown(void **state G_GNUC_UNUSED)
{
    Fake *first = fake_start(FALSE);
    Fake *second = fake_start(FALSE);
    g_autoptr(skep_connector) connector = connect_to(first, second, (skep_connector_options){0});
    assert_int_equal(call(connector, "ann", NULL, "a"), SKEP_OK);
    fake_stop(first, "1:set_ugi(ann) 1:a()");
    assert_int_equal(call(connector, "ann", NULL, "b"), SKEP_OK);
    fake_stop(second, "1:set_ugi(ann) 1:b()");
    assert_int_equal(call(connector, "ann", NULL, "c"), SKEP_UNAVAILABLE);
}

static void a_refused_user_makes_no_call(void **state G_GNUC_UNUSED)
{
    Fake *fake = fake_start(FALSE);
    g_autoptr(skep_connector) connector = connect_to(fake, NULL, (skep_connector_options){0});
    assert_int_equal(call(connector, "mallory", NULL, "a"), SKEP_UNAVAILABLE);
    fake_stop(fake, "1:set_ugi(mallory)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_session_has_its_own_connection),
        cmocka_unit_test(the_pool_is_bounded),
        cmocka_unit_test(a_call_that_may_leave_a_transaction_open_ends_its_connection),
        cmocka_unit_test(an_unanswered_call_is_unknown_and_not_sent_again),
        cmocka_unit_test(a_stopped_metastore_never_makes_a_call_unknown),
        cmocka_unit_test(a_refused_user_makes_no_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
