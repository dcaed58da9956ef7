/*
 * A connection as bytes, to a client or a metastore. All streams read into one scratch buffer, and
 * a stream keeps only what its owner or its peer could not take yet: nothing, while it is idle.
 *
 * Waking a peer costs more than a small send. So while the loop is busy, small writes are gathered
 * and sent in one burst after the other streams' turns, which wakes each peer once for many.
 */
#pragma once

#include "common/secure/channel.h"
#include "proxy/io/loop.h"
#include "skep.h"

enum { STREAM_SLICE_BYTES = 256 << 10 };

/* What the streams of one loop share. */
typedef struct Streams Streams;

typedef struct {
    GByteArray *bytes; /* NULL while there are none. */
    gsize used;
} Buffer;

typedef struct {
    IoWatcher watcher;
    Channel *channel; /* Or NULL. Its owner sees only the clear bytes. */
    GError *failure;  /* Of the channel. The stream has then ended. */
    Streams *shared;
    Buffer input, output;
    GList in_burst; /* Its place there, while `in_burst.data` is set. `output` is then empty. */
    skep_bytes gathered; /* For the burst. */
    gboolean ended;      /* Nothing more can be read. */
    gboolean broken;     /* Some output never left. Later output is dropped. */
} Stream;

Streams *streams_new(Loop *loop);
/* After every stream is closed, and before the loop is freed. */
void streams_free(Streams *streams);

/* `ready` is called whenever the stream may be able to go on. */
void stream_init(Stream *stream, Streams *shared, LoopFn ready, void *owner);
/* Takes the socket, and the channel, which may be NULL. */
void stream_open(Stream *stream, int fd, Channel *channel);
void stream_close(Stream *stream);

/*
 * The next bytes, or none. They stay valid until any stream is peeked at again. Follow it with
 * stream_consume; what that leaves comes again.
 */
skep_bytes stream_peek(Stream *stream);
void stream_consume(Stream *stream, skep_bytes peeked, gsize count);

/*
 * Sends both parts, or keeps what cannot be sent yet.
 * To slow down to the peer's pace, write only after stream_flush.
 */
void stream_write(Stream *stream, skep_bytes first, skep_bytes second);
/* Sends what it can, without waiting for a burst. Whether no output is left waiting. */
gboolean stream_flush(Stream *stream);
/* Whether its output will leave with the next burst. If not all of it does, `ready` is called. */
gboolean stream_awaits_burst(const Stream *stream);
/* Whether a peek is sure to give no bytes, and no end. */
gboolean stream_is_silent(const Stream *stream);
/* After stream_flush, tells the peer that no more will come. */
void stream_end_output(Stream *stream);

/* Admits the client that has logged in, or refuses it if there is a `refusal`. */
void stream_end_handshake(Stream *stream, const char *refusal);
/* For a stream whose input is only to be thrown away from now on. */
void stream_drop_channel(Stream *stream);
/* The bytes that it holds of an unfinished SASL frame, and of a large one that is being read. */
gsize stream_held(const Stream *stream);

/* Whether the peer has stopped sending. It may still be reading. */
gboolean stream_peer_ended(const Stream *stream);
/* Whether the peer can no longer be reached. */
gboolean stream_peer_left(const Stream *stream);
