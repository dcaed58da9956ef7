/* Tests the proxy's streams and framing on socket pairs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proxy/io/stream.h"

static void ignore(void *owner G_GNUC_UNUSED)
{
}

static void check_fragment(Stream *reader, GRand *rand, const guint8 *sent, gsize *received)
{
    skep_bytes peeked = stream_peek(reader);
    gsize count = g_rand_boolean(rand) ? peeked.size : peeked.size / 3;
    assert_memory_equal(peeked.data, sent + *received, count);
    stream_consume(reader, peeked, count);
    *received += count;
}

static void bytes_keep_their_order_and_idle_streams_keep_none(void **state G_GNUC_UNUSED)
{
    enum { TOTAL = 8 << 20 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autofree guint8 *bytes = g_malloc(TOTAL);
    for (gsize i = 0; i < TOTAL; i++)
        bytes[i] = i % 251;
    Loop *loop = loop_new();
    Streams *shared = streams_new(loop);
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    Stream ends[2];
    for (int i = 0; i < 2; i++) {
        stream_init(&ends[i], shared, ignore, NULL);
        stream_open(&ends[i], fds[i], NULL);
    }
    for (gsize sent = 0, received = 0; received < TOTAL;) {
        if (stream_flush(&ends[0]) && sent < TOTAL) {
            gsize wish = g_rand_int_range(rand, 1, 600000);
            gsize size = MIN(wish, TOTAL - sent);
            gsize cut = g_rand_int(rand) % size;
            stream_write(&ends[0], (skep_bytes){bytes + sent, cut},
                         (skep_bytes){bytes + sent + cut, size - cut});
            sent += size;
        }
        io_watcher_wake(&ends[1].watcher);
        loop_turn(loop);
        check_fragment(&ends[1], rand, bytes, &received);
    }
    assert_int_equal(stream_peek(&ends[1]).size, 0);
    assert_true(ends[0].output.bytes == NULL && ends[1].input.bytes == NULL);
    stream_close(&ends[0]);
    stream_write(&ends[1], (skep_bytes){0}, (skep_bytes){"x", 1});
    assert_true(stream_peer_left(&ends[1]) && stream_flush(&ends[1]));
    stream_close(&ends[1]);
    streams_free(shared);
    loop_free(loop);
}

typedef struct {
    Stream writer, reader;
    gsize sent, received;
} Pair;

static void flush(void *stream)
{
    if (!stream_awaits_burst(stream))
        stream_flush(stream);
}

/* The sockets are small and their readers slow, so that a burst often sends only a part. */
static void a_burst_gives_each_peer_its_own_bytes_in_order(void **state G_GNUC_UNUSED)
{
    enum { PAIRS = 64, TOTAL = 200000, MAX_ROUNDS = 10000 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    g_autofree guint8 *bytes = g_malloc(TOTAL + PAIRS);
    for (gsize i = 0; i < TOTAL + PAIRS; i++)
        bytes[i] = i % 251;
    Loop *loop = loop_new();
    Streams *shared = streams_new(loop);
    Pair pairs[PAIRS] = {0};
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++) {
        int fds[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
        setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
        stream_init(&pair->writer, shared, flush, &pair->writer);
        stream_init(&pair->reader, shared, ignore, NULL);
        stream_open(&pair->writer, fds[0], NULL);
        stream_open(&pair->reader, fds[1], NULL);
    }
    guint gathered = 0, finished = 0;
    for (int round = 0; finished < PAIRS && round < MAX_ROUNDS; round++) {
        finished = 0;
        for (int i = 0; i < PAIRS; i++) {
            Pair *pair = &pairs[i];
            io_watcher_wake(&pair->reader.watcher);
            for (int writes = g_rand_int_range(rand, 0, 3); writes > 0; writes--) {
                gsize wish = g_rand_int_range(rand, 0, 20000);
                gsize size = pair->writer.output.bytes == NULL ? MIN(wish, TOTAL - pair->sent) : 0;
                const guint8 *next = bytes + i + pair->sent;
                stream_write(&pair->writer, (skep_bytes){next, size / 3},
                             (skep_bytes){next + size / 3, size - size / 3});
                pair->sent += size;
            }
            gathered += stream_awaits_burst(&pair->writer);
            check_fragment(&pair->reader, rand, bytes + i, &pair->received);
            finished += pair->received == TOTAL;
        }
        loop_turn(loop);
    }
    assert_int_equal(finished, PAIRS);
    assert_true(gathered > PAIRS);
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++) {
        io_watcher_wake(&pair->reader.watcher);
        stream_write(&pair->writer, (skep_bytes){0}, (skep_bytes){"x", 1});
        stream_close(&pair->writer);
    }
    loop_turn(loop);
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++)
        stream_close(&pair->reader);
    streams_free(shared);
    loop_free(loop);
}

static void note_departure(void *stream)
{
    if (stream_peer_left(stream))
        stream_close(stream);
}

/* Its own side is shut, so no event of the socket's tells the owner. */
static void the_owner_hears_of_a_burst_that_failed(void **state G_GNUC_UNUSED)
{
    enum { STREAMS = 64 };
    Loop *loop = loop_new();
    Streams *shared = streams_new(loop);
    Stream streams[STREAMS];
    int peers[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        int fds[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
        stream_init(&streams[i], shared, note_departure, &streams[i]);
        stream_open(&streams[i], fds[0], NULL);
        peers[i] = fds[1];
    }
    stream_end_output(&streams[0]);
    loop_turn(loop);
    for (int i = 1; i < STREAMS; i++)
        io_watcher_wake(&streams[i].watcher);
    stream_write(&streams[0], (skep_bytes){0}, (skep_bytes){"x", 1});
    assert_true(stream_awaits_burst(&streams[0]));
    for (int turn = 0; turn < 2; turn++) {
        io_watcher_wake(&streams[1].watcher);
        loop_turn(loop);
    }
    assert_true(streams[0].watcher.fd < 0);
    for (int i = 0; i < STREAMS; i++) {
        stream_close(&streams[i]);
        close(peers[i]);
    }
    streams_free(shared);
    loop_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_keep_their_order_and_idle_streams_keep_none),
        cmocka_unit_test(a_burst_gives_each_peer_its_own_bytes_in_order),
        cmocka_unit_test(the_owner_hears_of_a_burst_that_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
