/* Encodes and decodes the entries of the order. */
#include "state/entry.h"

#include "base/base.h"

enum {
    ENTRY_FORMAT = 1,
    ENTRY_ZONE,
    ENTRY_INCARNATION,
    ENTRY_TICKET,
    ENTRY_FLOOR,
    ENTRY_CHUNK,
    ENTRY_CHUNKS,
    ENTRY_PAYLOAD,
    ENTRY_GENERATION,
    ENTRY_READ_POSITION,
    ENTRY_READ_COUNT,
};

GBytes *entry_encode(const Entry *entry)
{
    g_autoptr(Value) value =
        fields("isuuuuuvuuu", (int)entry->format, entry->zone, entry->incarnation, entry->ticket,
               entry->floor, (guint64)entry->chunk, (guint64)entry->chunks,
               value_new_binary(entry->payload.data, entry->payload.size), entry->generation,
               entry->read_position, entry->read_count);
    return struct_encode(SKEP_PROTOCOL_COMPACT, value);
}

Value *entry_decode(skep_bytes bytes, Entry *entry, GError **error)
{
    g_autoptr(Value) value = struct_decode(SKEP_PROTOCOL_COMPACT, bytes, error);
    if (value == NULL)
        return NULL;
    gint64 format = value_field_integer(value, ENTRY_FORMAT);
    if (format > ORDER_FORMAT) {
        error_set(error, SKEP_CONFLICT,
                  "its format is newer than this release reads; upgrade Skep");
        return NULL;
    }
    const Value *payload = value_field(value, ENTRY_PAYLOAD);
    *entry = (Entry){.zone = value_field_text(value, ENTRY_ZONE),
                     .incarnation = value_field_u64(value, ENTRY_INCARNATION),
                     .ticket = value_field_u64(value, ENTRY_TICKET),
                     .floor = value_field_u64(value, ENTRY_FLOOR),
                     .chunk = (guint32)value_field_u64(value, ENTRY_CHUNK),
                     .chunks = (guint32)value_field_u64(value, ENTRY_CHUNKS),
                     .format = (Format)MAX(format, FORMAT_1),
                     .generation = value_field_u64(value, ENTRY_GENERATION),
                     .read_position = value_field_u64(value, ENTRY_READ_POSITION),
                     .read_count = value_field_u64(value, ENTRY_READ_COUNT)};
    if (entry->zone == NULL || value_text(payload) == NULL || entry->chunk >= entry->chunks) {
        error_set(error, SKEP_INVALID, "it is incomplete");
        return NULL;
    }
    entry->payload = (skep_bytes){payload->text, payload->size};
    return g_steal_pointer(&value);
}
