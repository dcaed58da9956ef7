/* Parses a message's header in either protocol. */
#include "wire/header.h"

enum { MAX_VARINT32_BYTES = 5 };

/* Version (2), unused (1), type (1), name length (4), name, sequence (4). */
static skep_scan find_in_binary(const guint8 *bytes, gsize size, skep_bytes *method)
{
    if (size >= 2 && bytes[1] != 1)
        return SKEP_SCAN_MALFORMED;
    if (size < 8)
        return SKEP_SCAN_MORE;
    gsize length = (gsize)bytes[4] << 24 | (gsize)bytes[5] << 16 | (gsize)bytes[6] << 8 | bytes[7];
    if (length > HEADER_MAX_METHOD)
        return SKEP_SCAN_MALFORMED;
    if (size < 8 + length + 4)
        return SKEP_SCAN_MORE;
    *method = (skep_bytes){bytes + 8, length};
    return SKEP_SCAN_DONE;
}

static skep_scan read_varint(const guint8 *bytes, gsize size, gsize *offset, guint64 *number)
{
    *number = 0;
    for (int i = 0; i < MAX_VARINT32_BYTES; i++) {
        if (*offset == size)
            return SKEP_SCAN_MORE;
        guint8 byte = bytes[(*offset)++];
        *number |= (guint64)(byte & 0x7f) << (7 * i);
        if (byte < 0x80)
            return SKEP_SCAN_DONE;
    }
    return SKEP_SCAN_MALFORMED;
}

/* Protocol (1), type and version (1), sequence (varint), name length (varint), name. */
static skep_scan find_in_compact(const guint8 *bytes, gsize size, skep_bytes *method)
{
    if (size < 2)
        return SKEP_SCAN_MORE;
    if ((bytes[1] & 0x1f) != 1)
        return SKEP_SCAN_MALFORMED;
    gsize offset = 2;
    guint64 sequence = 0;
    guint64 length = 0;
    skep_scan scan = read_varint(bytes, size, &offset, &sequence);
    if (scan == SKEP_SCAN_DONE)
        scan = read_varint(bytes, size, &offset, &length);
    if (scan != SKEP_SCAN_DONE)
        return scan;
    if (length > HEADER_MAX_METHOD)
        return SKEP_SCAN_MALFORMED;
    if (size < offset + length)
        return SKEP_SCAN_MORE;
    *method = (skep_bytes){bytes + offset, length};
    return SKEP_SCAN_DONE;
}

skep_scan header_find_method(skep_bytes start, skep_bytes *method)
{
    const guint8 *bytes = start.data;
    if (start.size == 0)
        return SKEP_SCAN_MORE;
    if (bytes[0] == HEADER_BINARY_BYTE)
        return find_in_binary(bytes, start.size, method);
    if (bytes[0] == HEADER_COMPACT_BYTE)
        return find_in_compact(bytes, start.size, method);
    return SKEP_SCAN_MALFORMED;
}
