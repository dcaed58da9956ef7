/* Reads and writes messages, with or without Thrift's frames. */
#include "proxy/io/framing.h"

/* A frame's length is a positive i32, so it begins with neither of these. */
enum { BINARY_FIRST_BYTE = 0x80, COMPACT_FIRST_BYTE = 0x82 };

skep_protocol protocol_of_message(const guint8 *message)
{
    return message[0] == COMPACT_FIRST_BYTE ? SKEP_PROTOCOL_COMPACT : SKEP_PROTOCOL_BINARY;
}

gboolean format_streams_to(Format from, Format to)
{
    return from.protocol == to.protocol && (from.framed || !to.framed);
}

void reader_init_for_requests(Reader *reader, const skep_api *api, const skep_limits *limits)
{
    *reader = (Reader){.api = api, .limits = limits};
}

void reader_init_for_replies(Reader *reader, const skep_api *api, Format format)
{
    *reader = (Reader){.api = api, .format = format, .knows_framing = TRUE};
    reader->scanner = api->scanner_new(format.protocol, 0);
}

void reader_clear(Reader *reader)
{
    if (reader->scanner != NULL)
        reader->api->scanner_free(g_steal_pointer(&reader->scanner));
}

static gsize read_frame_size(Reader *reader, const guint8 *bytes, gsize size)
{
    if (!reader->knows_framing)
        reader->format.framed = bytes[0] < BINARY_FIRST_BYTE;
    reader->knows_framing = TRUE;
    gsize used = 0;
    while (reader->format.framed && reader->frame_bytes_read < FRAME_BYTES && used < size) {
        reader->frame_size = reader->frame_size << 8 | bytes[used++];
        reader->frame_bytes_read++;
    }
    return used;
}

/* A frame must hold exactly one message, or the peers could disagree on where the next starts. */
static skep_scan check_frame(const Reader *reader, skep_scan scan)
{
    if (!reader->format.framed || scan == SKEP_SCAN_MALFORMED || scan == SKEP_SCAN_TOO_LARGE)
        return scan;
    if (reader->limits != NULL && reader->frame_size > reader->limits->max_bytes)
        return SKEP_SCAN_TOO_LARGE;
    gboolean fits = scan == SKEP_SCAN_DONE ? reader->scanned == reader->frame_size
                                           : reader->scanned < reader->frame_size;
    return fits ? scan : SKEP_SCAN_MALFORMED;
}

static Fragment scan_fragment(Reader *reader, const guint8 *bytes, gsize size)
{
    if (reader->scanner == NULL) {
        reader->format.protocol = protocol_of_message(bytes);
        reader->scanner = reader->api->request_scanner_new(reader->format.protocol, reader->limits);
    }
    Fragment fragment = {.bytes = {bytes, size}, .message_size = reader->frame_size};
    gsize used = 0;
    skep_scan scan = reader->api->scanner_feed(reader->scanner, fragment.bytes, &used);
    reader->scanned += used;
    fragment.scan = check_frame(reader, scan);
    if (fragment.scan == SKEP_SCAN_DONE) {
        fragment.bytes.size = used;
        reader->scanned = reader->frame_size = reader->frame_bytes_read = 0;
    }
    return fragment;
}

gboolean reader_next(Reader *reader, Stream *stream, Fragment *fragment)
{
    for (skep_bytes input; (input = stream_peek(stream)).size > 0;) {
        gsize used = read_frame_size(reader, input.data, input.size);
        if (used < input.size) {
            *fragment = scan_fragment(reader, (const guint8 *)input.data + used, input.size - used);
            stream_consume(stream, input, used + fragment->bytes.size);
            return TRUE;
        }
        stream_consume(stream, input, used);
    }
    return FALSE;
}

void write_start(Stream *stream, Format format, gsize message_size, skep_bytes bytes)
{
    guint32 size = GUINT32_TO_BE((guint32)message_size);
    stream_write(stream, (skep_bytes){&size, format.framed ? FRAME_BYTES : 0}, bytes);
}

void write_start_with(Stream *stream, Format format, gsize message_size, skep_bytes head,
                      skep_bytes bytes)
{
    if (head.size == 0) {
        write_start(stream, format, message_size, bytes);
    } else if (format.framed) {
        write_start(stream, format, message_size, head);
        write_more(stream, bytes);
    } else {
        stream_write(stream, head, bytes);
    }
}

void write_more(Stream *stream, skep_bytes bytes)
{
    stream_write(stream, (skep_bytes){0}, bytes);
}
