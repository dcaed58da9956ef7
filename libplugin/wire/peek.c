/* Reads the leading strings of a request in either protocol. */
#include "wire/peek.h"

#include "wire/header.h"

enum { COMPACT_LONG_LIST = 15 };

typedef struct {
    const guint8 *next, *end;
    gboolean is_compact;
    gboolean has_run_out;
    int field_id;
} Peek;

static guint8 read_byte(Peek *peek)
{
    peek->has_run_out |= peek->next >= peek->end;
    return peek->has_run_out ? 0 : *peek->next++;
}

static guint32 read_size(Peek *peek)
{
    guint32 size = 0;
    for (int i = 0; i < 4; i++) {
        guint8 byte = read_byte(peek);
        size = peek->is_compact ? size | (guint32)(byte & 0x7f) << (7 * i) : size << 8 | byte;
        if (peek->is_compact && byte < 0x80)
            break;
    }
    return size;
}

/* The compact protocol's long form, which is for ids that fall or leap, ends the peek. */
static ThriftType read_field_header(Peek *peek)
{
    guint8 byte = read_byte(peek);
    if (peek->is_compact) {
        peek->field_id += byte >> 4;
        return byte >> 4 != 0 ? header_type(byte, peek->is_compact) : T_STOP;
    }
    peek->field_id = read_byte(peek) << 8;
    peek->field_id |= read_byte(peek);
    return header_type(byte, peek->is_compact);
}

static gboolean read_texts(Peek *peek, guint32 count, PeekFn take, void *context)
{
    for (; count > 0; count--) {
        guint32 size = read_size(peek);
        if (peek->has_run_out || size > (gsize)(peek->end - peek->next))
            return FALSE;
        take(context, peek->field_id, (skep_bytes){peek->next, size});
        peek->next += size;
    }
    return TRUE;
}

static gboolean read_list(Peek *peek, PeekFn take, void *context)
{
    guint8 byte = read_byte(peek);
    gboolean is_short = peek->is_compact && byte >> 4 != COMPACT_LONG_LIST;
    guint32 count = is_short ? byte >> 4 : read_size(peek);
    return header_type(byte, peek->is_compact) == T_STRING &&
           read_texts(peek, count, take, context);
}

void peek_texts(skep_bytes start, skep_bytes method, PeekFn take, void *context)
{
    const guint8 *bytes = start.data;
    gboolean is_compact = bytes[0] == HEADER_COMPACT_BYTE;
    Peek peek = {header_end(method, is_compact), bytes + start.size, .is_compact = is_compact};
    ThriftType type = read_field_header(&peek);
    if (type == T_STRUCT) {
        peek.field_id = 0;
        type = read_field_header(&peek);
    }
    while (type == T_STRING ? read_texts(&peek, 1, take, context)
                            : type == T_LIST && read_list(&peek, take, context))
        type = read_field_header(&peek);
}
