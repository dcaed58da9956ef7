/* Tests the link between a proxy and its host. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/socket.h>

#include "common/error.h"
#include "common/link/frame.h"
#include "common/link/link.h"

static TlsContext *as_proxy, *as_host, *as_stranger;

static gboolean join_as(TlsContext *first, Link **a, Link **b, GError **error)
{
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    *a = link_new(fds[0], first);
    *b = link_new(fds[1], as_host);
    for (int turn = 0; turn < 3 && *error == NULL; turn++) {
        assert_true(link_flush(turn % 2 ? *b : *a, NULL));
        assert_null(link_receive(turn % 2 ? *a : *b, error));
    }
    return *error == NULL;
}

static void join(Link **a, Link **b)
{
    g_autoptr(GError) error = NULL;
    assert_true(join_as(as_proxy, a, b, &error));
}

static void another_token_is_refused_at_both_ends(void **state G_GNUC_UNUSED)
{
    g_autoptr(Link) proxy = NULL;
    g_autoptr(Link) host = NULL;
    g_autoptr(GError) at_host = NULL;
    g_autoptr(GError) at_proxy = NULL;
    assert_false(join_as(as_stranger, &proxy, &host, &at_host));
    assert_null(link_receive(proxy, &at_proxy));
    assert_true(at_host->code == COMMON_DISTRUSTED && at_proxy->code == COMMON_DISTRUSTED);
}

static void a_large_write_arrives_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(Link) proxy = NULL;
    g_autoptr(Link) host = NULL;
    join(&proxy, &host);
    link_trust(host);
    g_autofree char *body = g_strnfill(3 << 20, 'x');
    skep_session session = {.user = "ann",
                            .groups = (const char *const[]){"", "b", NULL},
                            .oldest_read_age_ms = 900,
                            .newest_read_age_ms = 4};
    guint64 mark = link_send(proxy, &(LinkMessage){LINK_WRITE, G_MAXUINT64, .session = session,
                                                   .body = {body, 3 << 20}});
    g_autoptr(LinkMessage) got = NULL;
    while ((got = link_receive(host, NULL)) == NULL) {
        assert_false(link_has_sent(proxy, mark));
        assert_true(link_flush(proxy, NULL));
    }
    assert_true(link_has_sent(proxy, mark) && got->number == G_MAXUINT64);
    assert_string_equal(got->session.user, "ann");
    assert_true(g_strv_equal(got->session.groups, session.groups));
    assert_null(got->session.settings[0]);
    assert_true(got->session.oldest_read_age_ms == 900 && got->session.newest_read_age_ms == 4);
    assert_string_equal(got->body.data, body);
}

static void a_stranger_may_send_only_small_frames(void **state G_GNUC_UNUSED)
{
    g_autoptr(Link) proxy = NULL;
    g_autoptr(Link) host = NULL;
    join(&proxy, &host);
    static const char body[5000];
    link_send(proxy, &(LinkMessage){LINK_HELLO, .body = {body, sizeof body}});
    assert_true(link_flush(proxy, NULL));
    g_autoptr(GError) error = NULL;
    assert_null(link_receive(host, &error));
    assert_non_null(error);
}

static void heartbeats_tell_a_live_peer_from_a_hung_one(void **state G_GNUC_UNUSED)
{
    g_autoptr(Link) proxy = NULL;
    g_autoptr(Link) host = NULL;
    join(&proxy, &host);
    link_trust(proxy);
    link_trust(host);
    for (int i = 0; i < 50; i++) {
        assert_true(link_tick(proxy, NULL) && link_tick(host, NULL));
        assert_true(link_receive(proxy, NULL) == NULL && link_receive(host, NULL) == NULL);
    }
    for (int i = 0; i < LINK_SILENCE_MS / LINK_TICK_MS; i++)
        assert_true(link_tick(proxy, NULL));
    assert_false(link_tick(proxy, NULL));
}

static void only_a_right_and_whole_hello_passes(void **state G_GNUC_UNUSED)
{
    LinkMessage hello = {LINK_HELLO, LINK_VERSION, .zone = "z", .name = "p"};
    assert_true(link_check_hello(&hello, "z", NULL));
    assert_false(link_check_hello(&hello, "y", NULL));
    hello.number++;
    assert_false(link_check_hello(&hello, "z", NULL));

    g_autoptr(GBytes) frame = link_frame_encode(&hello);
    const guint8 *bytes = g_bytes_get_data(frame, NULL);
    for (gsize size = 0; size < g_bytes_get_size(frame) - LINK_LENGTH_BYTES; size++)
        assert_null(link_frame_decode(bytes + LINK_LENGTH_BYTES, size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_token_is_refused_at_both_ends),
        cmocka_unit_test(a_large_write_arrives_whole),
        cmocka_unit_test(a_stranger_may_send_only_small_frames),
        cmocka_unit_test(heartbeats_tell_a_live_peer_from_a_hung_one),
        cmocka_unit_test(only_a_right_and_whole_hello_passes),
    };
    as_proxy = tls_context_new_shared("sesame", FALSE);
    as_host = tls_context_new_shared("sesame", TRUE);
    as_stranger = tls_context_new_shared("sesam", FALSE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
