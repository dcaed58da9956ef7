/* Reads and writes Thrift's binary and compact protocols. */
#include "wire/codec.h"

#include <string.h>
#include <thrift/c_glib/protocol/thrift_binary_protocol.h>
#include <thrift/c_glib/protocol/thrift_compact_protocol.h>

#include "base/spare.h"
#include "wire/cursor.h"
#include "wire/header.h"
#include "wire/scanner.h"

enum { LARGE_BYTES = 1 << 20 };

typedef struct {
    skep_protocol kind;
    Cursor *cursor;
    ThriftProtocol *protocol;
    ThriftProtocolClass *calls; /* Called directly: the wrappers check the type at each field. */
    int depth;
    gboolean has_failed;
    GError *error;
    const int *route; /* From the value being read to the list to be left sealed, or NULL. */
    const int *sealed_anywhere; /* The same from any struct, or NULL. */
    Value *last_sealed;
} Codec;

/* Making a protocol costs as much as reading a small struct. One that read well holds no state. */
static Spare *spare_protocol(skep_protocol kind)
{
    static Spare compact, binary;
    return kind == SKEP_PROTOCOL_COMPACT ? &compact : &binary;
}

static ThriftProtocol *new_protocol(skep_protocol kind)
{
    GType type =
        kind == SKEP_PROTOCOL_COMPACT ? THRIFT_TYPE_COMPACT_PROTOCOL : THRIFT_TYPE_BINARY_PROTOCOL;
    return g_object_new(type, "transport", cursor_new(), NULL);
}

static void free_protocol(ThriftProtocol *protocol)
{
    ThriftTransport *cursor = protocol->transport;
    g_object_unref(protocol);
    g_object_unref(cursor);
}

static Codec codec_open(skep_protocol kind, skep_bytes input, GString *output)
{
    ThriftProtocol *protocol = spare_take(spare_protocol(kind)) ?: new_protocol(kind);
    Cursor *cursor = (Cursor *)protocol->transport;
    cursor->unread = input;
    cursor->written = output;
    return (Codec){kind, cursor, protocol, .calls = THRIFT_PROTOCOL_GET_CLASS(protocol)};
}

static void codec_close(Codec *codec)
{
    if (!codec->has_failed)
        codec->protocol = spare_swap(spare_protocol(codec->kind), codec->protocol);
    g_clear_pointer(&codec->protocol, free_protocol);
    g_clear_error(&codec->error);
    value_free(codec->last_sealed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Codec, codec_close)

/* Some of c_glib's readers set an error and still report success. */
#define READ(codec, what, ...)                                                                     \
    ((codec)->calls->read_##what((codec)->protocol, __VA_ARGS__, &(codec)->error) >= 0 &&          \
     (codec)->error == NULL)
#define WRITE(codec, what, ...) (codec)->calls->write_##what((codec)->protocol, __VA_ARGS__, NULL)

static void *reject(Codec *codec, const char *why)
{
    if (codec->error == NULL)
        g_set_error_literal(&codec->error, THRIFT_PROTOCOL_ERROR,
                            THRIFT_PROTOCOL_ERROR_INVALID_DATA, why);
    return NULL;
}

static Value *read_value(Codec *codec, ThriftType type);

/* c_glib allocates a string before it knows that the bytes are there, so read the length here. */
static gboolean read_length(Codec *codec, guint32 *length)
{
    gint32 number = 0;
    if (!READ(codec, i32, &number))
        return FALSE;
    *length = (guint32)number;
    if (codec->kind == SKEP_PROTOCOL_COMPACT) /* A length is a varint without the zigzag. */
        *length = (*length << 1) ^ (number < 0 ? G_MAXUINT32 : 0);
    return TRUE;
}

static Value *take_bytes(Codec *codec, gsize length)
{
    skep_bytes *unread = &codec->cursor->unread;
    if (length > unread->size)
        return reject(codec, "a string is longer than the message");
    Value *value = value_new_binary(unread->data, length);
    *unread = (skep_bytes){(const char *)unread->data + length, unread->size - length};
    return value;
}

static Value *read_string(Codec *codec)
{
    guint32 length = 0;
    return read_length(codec, &length) ? take_bytes(codec, length) : NULL;
}

/* The length of the list that comes next, or 0 if it is damaged. */
static gsize measure_list(Codec *codec)
{
    const skep_bytes start = codec->cursor->unread;
    if (codec->kind == SKEP_PROTOCOL_COMPACT)
        return scan_compact_list(start);
    g_autoptr(Value) list = read_value(codec, T_LIST);
    gsize length = list != NULL ? start.size - codec->cursor->unread.size : 0;
    codec->cursor->unread = start;
    return length;
}

/* The partitions in a message nearly all have the same columns, and then share one copy. */
static Value *read_sealed(Codec *codec)
{
    skep_bytes *unread = &codec->cursor->unread;
    const Value *last = codec->last_sealed;
    if (last == NULL || last->size > unread->size ||
        memcmp(last->text, unread->data, last->size) != 0) {
        gsize length = measure_list(codec);
        if (length == 0)
            return reject(codec, "a list is damaged");
        value_free(codec->last_sealed);
        last = codec->last_sealed = value_new_sealed(unread->data, length, (guint8)codec->kind);
    }
    *unread = (skep_bytes){(const char *)unread->data + last->size, unread->size - last->size};
    return value_copy(last);
}

static Value *read_field(Codec *codec, ThriftType type, int id)
{
    const int *outer = codec->route;
    const int *route = outer ?: codec->sealed_anywhere;
    gboolean is_on_route = route != NULL && route[0] == id;
    if (is_on_route && route[1] == 0 && type == T_LIST)
        return read_sealed(codec);
    codec->route = is_on_route && route[1] != 0 && type == T_STRUCT ? route + 1 : NULL;
    Value *field = read_value(codec, type);
    codec->route = outer;
    return field;
}

static gboolean read_fields(Codec *codec, Value *parent)
{
    for (;;) {
        char *name = NULL;
        ThriftType type = T_STOP;
        gint16 id = 0;
        if (!READ(codec, field_begin, &name, &type, &id))
            return FALSE;
        if (type == T_STOP)
            return TRUE;
        Value *field = read_field(codec, type, id);
        if (field == NULL)
            return FALSE;
        value_set(parent, id, field);
    }
}

static Value *read_struct(Codec *codec)
{
    g_autoptr(Value) value = value_new_struct();
    char *name = NULL;
    if (!READ(codec, struct_begin, &name))
        return NULL;
    gboolean whole = read_fields(codec, value);
    codec->calls->read_struct_end(codec->protocol, NULL);
    return whole ? g_steal_pointer(&value) : NULL;
}

static gboolean read_items(Codec *codec, Value *container, guint64 count)
{
    for (guint64 i = 0; i < count; i++) {
        gboolean is_key = container->type == T_MAP && i % 2 == 0;
        Value *item = read_value(codec, is_key ? container->key_type : container->element_type);
        if (item == NULL)
            return FALSE;
        value_append(container, item);
    }
    return TRUE;
}

static Value *read_list(Codec *codec, ThriftType type)
{
    ThriftType element_type = T_STOP;
    guint32 count = 0;
    if (!READ(codec, list_begin, &element_type, &count))
        return NULL;
    g_autoptr(Value) list = value_new_list(element_type);
    list->type = (guint8)type;
    return read_items(codec, list, count) ? g_steal_pointer(&list) : NULL;
}

static Value *read_map(Codec *codec)
{
    ThriftType key_type = T_STOP;
    ThriftType value_type = T_STOP;
    guint32 count = 0;
    if (!READ(codec, map_begin, &key_type, &value_type, &count))
        return NULL;
    /* The compact protocol gives an empty map no types, and the binary one needs some. */
    g_autoptr(Value) map = value_new_map(key_type == T_STOP ? T_STRING : key_type,
                                         value_type == T_STOP ? T_STRING : value_type);
    return read_items(codec, map, 2 * (guint64)count) ? g_steal_pointer(&map) : NULL;
}

static Value *read_container(Codec *codec, ThriftType type)
{
    if (codec->depth == VALUE_MAX_DEPTH)
        return reject(codec, "it is nested deeper than " G_STRINGIFY(VALUE_MAX_DEPTH) " levels");
    codec->depth++;
    Value *value = type == T_STRUCT ? read_struct(codec)
                   : type == T_MAP  ? read_map(codec)
                                    : read_list(codec, type);
    codec->depth--;
    return value;
}

static Value *read_value(Codec *codec, ThriftType type)
{
    union {
        gboolean flag;
        gint8 i8;
        gint16 i16;
        gint32 i32;
        gint64 i64;
        double real;
    } read = {0};
    switch (type) {
    case T_BOOL:
        return READ(codec, bool, &read.flag) ? value_new_integer(type, read.flag != 0) : NULL;
    case T_BYTE:
        return READ(codec, byte, &read.i8) ? value_new_integer(type, read.i8) : NULL;
    case T_I16:
        return READ(codec, i16, &read.i16) ? value_new_integer(type, read.i16) : NULL;
    case T_I32:
        return READ(codec, i32, &read.i32) ? value_new_integer(type, read.i32) : NULL;
    case T_I64:
        return READ(codec, i64, &read.i64) ? value_new_integer(type, read.i64) : NULL;
    case T_DOUBLE:
        return READ(codec, double, &read.real) ? value_new_double(read.real) : NULL;
    case T_STRING:
        return read_string(codec);
    case T_STRUCT:
    case T_MAP:
    case T_SET:
    case T_LIST:
        return read_container(codec, type);
    default:
        return reject(codec, "a value has an unknown type");
    }
}

static void write_value(Codec *codec, const Value *value);

static void write_items(Codec *codec, const Value *container)
{
    for (guint i = 0; i < container->count; i++)
        write_value(codec, container->items[i]);
}

static void write_struct(Codec *codec, const Value *value)
{
    WRITE(codec, struct_begin, "");
    for (guint i = 0; i < value_count(value); i++) {
        const Value *field = value_at(value, i);
        g_assert(!field->is_sealed || codec->kind == field->key_type);
        WRITE(codec, field_begin, "", field->is_sealed ? T_LIST : field->type, field->id);
        if (field->is_sealed)
            g_string_append_len(codec->cursor->written, field->text, field->size);
        else
            write_value(codec, field);
    }
    codec->calls->write_field_stop(codec->protocol, NULL);
    codec->calls->write_struct_end(codec->protocol, NULL);
}

static void write_value(Codec *codec, const Value *value)
{
    switch (value->type) {
    case T_BOOL:
        WRITE(codec, bool, value->integer != 0);
        break;
    case T_BYTE:
        WRITE(codec, byte, (gint8)value->integer);
        break;
    case T_I16:
        WRITE(codec, i16, (gint16)value->integer);
        break;
    case T_I32:
        WRITE(codec, i32, (gint32)value->integer);
        break;
    case T_I64:
        WRITE(codec, i64, value->integer);
        break;
    case T_DOUBLE:
        WRITE(codec, double, value->real);
        break;
    case T_STRING:
        WRITE(codec, binary, value->text, value->size);
        break;
    case T_STRUCT:
        write_struct(codec, value);
        break;
    case T_MAP:
        WRITE(codec, map_begin, value->key_type, value->element_type, value_count(value));
        write_items(codec, value);
        break;
    default:
        WRITE(codec, list_begin, value->element_type, value_count(value));
        write_items(codec, value);
    }
}

static void report(Codec *codec, GError **error)
{
    reject(codec, "it cannot be read");
    codec->has_failed = TRUE;
    g_propagate_prefixed_error(error, g_steal_pointer(&codec->error), "malformed Thrift: ");
}

static Value *read_last_struct(Codec *codec, GError **error)
{
    g_autoptr(Value) value = read_value(codec, T_STRUCT);
    if (value != NULL && codec->cursor->unread.size == 0)
        return g_steal_pointer(&value);
    reject(codec, "bytes follow its end");
    report(codec, error);
    return NULL;
}

static Message *decode(skep_bytes bytes, gboolean with_body, const int *sealed, GError **error)
{
    gboolean compact = bytes.size > 0 && *(const guint8 *)bytes.data == HEADER_COMPACT_BYTE;
    g_autoptr(Message) message = g_new0(Message, 1);
    message->protocol = compact ? SKEP_PROTOCOL_COMPACT : SKEP_PROTOCOL_BINARY;
    g_auto(Codec) codec = codec_open(message->protocol, bytes, NULL);
    codec.sealed_anywhere = sealed;

    skep_bytes method;
    if (header_find_method(bytes, &method) != SKEP_SCAN_DONE)
        reject(&codec, "it has no valid header");
    if (codec.error != NULL ||
        !READ(&codec, message_begin, &message->method, &message->type, &message->sequence)) {
        report(&codec, error);
        return NULL;
    }
    if (message->method == NULL)
        message->method = g_strdup("");
    if (with_body && (message->body = read_last_struct(&codec, error)) == NULL)
        return NULL;
    return g_steal_pointer(&message);
}

Message *message_decode(skep_bytes bytes, GError **error)
{
    return decode(bytes, TRUE, NULL, error);
}

Message *message_decode_around(skep_bytes bytes, const int *route, GError **error)
{
    return decode(bytes, TRUE, route, error);
}

Message *message_decode_header(skep_bytes bytes, GError **error)
{
    return decode(bytes, FALSE, NULL, error);
}

GBytes *message_encode(const Message *message)
{
    GString *output = g_string_sized_new(255);
    g_auto(Codec) codec = codec_open(message->protocol, (skep_bytes){0}, output);
    WRITE(&codec, message_begin, message->method, message->type, message->sequence);
    write_struct(&codec, message->body);
    return g_string_free_to_bytes(output);
}

void message_free(Message *message)
{
    if (message == NULL)
        return;
    g_free(message->method);
    value_free(message->body);
    g_free(message);
}

Value *struct_decode(skep_protocol protocol, skep_bytes bytes, GError **error)
{
    g_auto(Codec) codec = codec_open(protocol, bytes, NULL);
    return read_last_struct(&codec, error);
}

Value *struct_decode_around(skep_bytes bytes, const int *route)
{
    g_auto(Codec) codec = codec_open(SKEP_PROTOCOL_COMPACT, bytes, NULL);
    codec.route = route;
    return read_last_struct(&codec, NULL);
}

GBytes *struct_encode(skep_protocol protocol, const Value *value)
{
    g_autoptr(GString) output = g_string_sized_new(1023);
    g_auto(Codec) codec = codec_open(protocol, (skep_bytes){0}, output);
    write_struct(&codec, value);
    /* Often kept, so without the spare room. */
    gsize size = output->len;
    return size < LARGE_BYTES
               ? g_bytes_new(output->str, size)
               : g_bytes_new_take(g_realloc(g_string_free(g_steal_pointer(&output), FALSE), size),
                                  size);
}
