/* Rewrites the first bytes of a reply, without decoding the rest. */
#include "interpret/splice.h"

#include <string.h>

#include "wire/header.h"

enum {
    BINARY_TYPE_AT = 3,
    BINARY_NUMBER_BYTES = 4,
    BINARY_FIELD_BYTES = 3,
    COMPACT_TYPE_AT = 1,
    COMPACT_TYPE_SHIFT = 5,
    COMPACT_STRUCT = 12,
    COMPACT_DELTA_SHIFT = 4,
    COMPACT_TYPE_MASK = 0x0f,
};

/* The first bytes of a reply, as far as they have been read. */
typedef struct {
    const guint8 *bytes;
    gsize size;
    gboolean is_compact;
    skep_bytes method;
    gsize offset;
} Start;

/* The head of a struct's first field. Its type is T_STOP in both protocols if there is none. */
typedef struct {
    guint8 type;
    int id;
} FirstField;

static gsize method_offset(const Start *start)
{
    return (gsize)((const guint8 *)start->method.data - start->bytes);
}

static skep_scan read_header(skep_bytes bytes, Start *start)
{
    *start = (Start){.bytes = bytes.data, .size = bytes.size};
    skep_scan scan = header_find_method(bytes, &start->method);
    if (scan != SKEP_SCAN_DONE)
        return scan;
    start->is_compact = start->bytes[0] == HEADER_COMPACT_BYTE;
    start->offset = (gsize)(header_end(start->method, start->is_compact) - start->bytes);
    return scan;
}

/* Only the ids 0 and 1 need to come out right. FALSE if the bytes end first. */
static gboolean read_field(Start *start, FirstField *field)
{
    const guint8 *at = start->bytes + start->offset;
    gsize left = start->size - start->offset;
    if (left == 0)
        return FALSE;
    int delta = start->is_compact ? at[0] >> COMPACT_DELTA_SHIFT : 0;
    gsize size = at[0] == T_STOP ? 0 : !start->is_compact ? BINARY_FIELD_BYTES : delta != 0 ? 1 : 2;
    if (left < size)
        return FALSE;
    field->type = start->is_compact ? at[0] & COMPACT_TYPE_MASK : at[0];
    field->id = size == BINARY_FIELD_BYTES ? at[1] << 8 | at[2]
                : size == 2                ? (at[1] + 1) / 2
                                           : delta;
    start->offset += size;
    return TRUE;
}

ReplyKind reply_kind(skep_bytes bytes)
{
    Start start;
    FirstField field;
    skep_scan scan = read_header(bytes, &start);
    if (scan != SKEP_SCAN_DONE)
        return scan == SKEP_SCAN_MORE ? REPLY_TOO_SHORT : REPLY_OTHER;
    int type = start.is_compact ? start.bytes[COMPACT_TYPE_AT] >> COMPACT_TYPE_SHIFT
                                : start.bytes[BINARY_TYPE_AT];
    if (type != T_REPLY)
        return REPLY_OTHER;
    if (!read_field(&start, &field))
        return REPLY_TOO_SHORT;
    return field.id == 0 ? REPLY_RESULT : REPLY_OTHER;
}

/* No method's name is long enough to need a second byte for its length. */
static void write_header(GByteArray *head, const Start *start, const char *method)
{
    guint8 length = (guint8)strlen(method);
    gsize end = method_offset(start) + start->method.size;
    g_byte_array_append(head, start->bytes, method_offset(start) - 1);
    g_byte_array_append(head, &length, 1);
    g_byte_array_append(head, (const guint8 *)method, length);
    g_byte_array_append(head, start->bytes + end, start->is_compact ? 0 : BINARY_NUMBER_BYTES);
}

static void write_field(GByteArray *head, const Start *start, guint8 type, guint8 id)
{
    if (!start->is_compact)
        g_byte_array_append(head, (const guint8[]){type, 0, id}, BINARY_FIELD_BYTES);
    else if (id == 0)
        g_byte_array_append(head, (const guint8[]){type, 0}, 2);
    else
        g_byte_array_append(head, (const guint8[]){id << COMPACT_DELTA_SHIFT | type}, 1);
}

static skep_move relay_with(GByteArray *head, const Start *start, int stops)
{
    gsize size = head->len;
    return (skep_move){.kind = SKEP_MOVE_RELAY,
                       .bytes = {g_byte_array_free(head, FALSE), size},
                       .skipped = start->offset,
                       .stops = stops};
}

skep_move splice_result(const Fallback *row, skep_bytes bytes)
{
    Start start;
    FirstField outer = {0};
    FirstField inner = {0};
    read_header(bytes, &start);
    guint8 struct_type = start.is_compact ? COMPACT_STRUCT : T_STRUCT;
    if (row->result != RESULT_SAME)
        read_field(&start, &outer);
    gboolean unwraps = row->result == RESULT_UNWRAPPED && outer.type == struct_type;
    if (unwraps && !read_field(&start, &inner))
        return (skep_move){.kind = SKEP_MOVE_WAIT};

    GByteArray *head = g_byte_array_new();
    write_header(head, &start, row->method);
    if (row->result == RESULT_WRAPPED) {
        write_field(head, &start, struct_type, 0);
        if (outer.type != T_STOP)
            write_field(head, &start, outer.type, 1);
        return relay_with(head, &start, 1);
    }
    /* The wrapper's later fields stay. None is a struct, so none is taken for an exception. */
    guint8 type = unwraps ? inner.type : outer.type;
    if (type != T_STOP)
        write_field(head, &start, type, 0);
    return relay_with(head, &start, unwraps ? -1 : 0);
}
