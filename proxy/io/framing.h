/* Cuts a stream into fragments of Thrift messages, and writes such fragments. */
#pragma once

#include "proxy/io/stream.h"

enum { FRAME_BYTES = 4 };

typedef struct {
    skep_protocol protocol;
    gboolean framed;
} Format;

/* Needs only the first byte. */
skep_protocol protocol_of_message(const guint8 *message);
/* Whether a message can be passed on before its end is known. */
gboolean format_streams_to(Format from, Format to);

/* Some bytes of one message, without its frame. They last as those of stream_peek do. */
typedef struct {
    skep_bytes bytes;
    gsize message_size; /* As the frame gave it, else zero. */
    skep_scan scan; /* DONE in the last fragment. After a fault, `bytes` is all that was there. */
} Fragment;

typedef struct {
    const skep_api *api;
    const skep_limits *limits; /* Of requests. NULL for replies. */
    Format format;
    gboolean knows_framing;
    skep_scanner *scanner; /* NULL until the protocol is known. */
    guint frame_bytes_read;
    guint32 frame_size;
    guint64 scanned; /* Of this message. */
} Reader;

/* The first bytes tell the format. It borrows `limits`. */
void reader_init_for_requests(Reader *reader, const skep_api *api, const skep_limits *limits);
void reader_init_for_replies(Reader *reader, const skep_api *api, Format format);
void reader_clear(Reader *reader);
/* FALSE when the stream has no more for now, or has ended. */
gboolean reader_next(Reader *reader, Stream *stream, Fragment *fragment);

/* Writes the first bytes of a message, or all of them. Write any others with write_more. */
void write_start(Stream *stream, Format format, gsize message_size, skep_bytes bytes);
/* The same, with a few bytes to go first. */
void write_start_with(Stream *stream, Format format, gsize message_size, skep_bytes head,
                      skep_bytes bytes);
void write_more(Stream *stream, skep_bytes bytes);
