/* Reads the headers of Thrift messages and fields in either protocol, without allocating. */
#pragma once

#include "skep.h"
#include "wire/value.h"

enum { HEADER_BINARY_BYTE = 0x80, HEADER_COMPACT_BYTE = 0x82, HEADER_MAX_METHOD = 256 };

/* `method` then points into `start`. SKEP_SCAN_MORE if the header is not yet whole. */
skep_scan header_find_method(skep_bytes start, skep_bytes *method);

/* The first byte after a header. In the binary protocol a sequence number follows the name. */
static inline const guint8 *header_end(skep_bytes method, gboolean is_compact)
{
    return (const guint8 *)method.data + method.size + (is_compact ? 0 : sizeof(gint32));
}

/* The type that the first byte of a field's or a list's header declares. */
static inline ThriftType header_type(guint8 byte, gboolean is_compact)
{
    static const guint8 compact[16] = {T_STOP,   T_BOOL,   T_BOOL, T_BYTE, T_I16, T_I32,   T_I64,
                                       T_DOUBLE, T_STRING, T_LIST, T_SET,  T_MAP, T_STRUCT};
    return is_compact ? compact[byte & 0x0f] : byte;
}
