/* Checks each value of a request against the type that the metastore expects. */
#include "wire/inspector.h"

#include "wire/header.h"

enum { MAX_FIELDS = 255, MAX_ID_BYTES = 3, REMEMBERED_IDS = 64 };

typedef struct {
    const Layout *layout;
    guint64 ids; /* One bit for each that has come. Hive uses none that is higher. */
    gint16 last_id;
    guint8 fields;
} Container;

struct Inspector {
    gboolean compact;
    guint max_depth;
    guint64 max_values, values;
    guint since_struct; /* 1 after a struct's end, 2 if the next byte could begin a header. */
    Container containers[];
};

Inspector *inspector_new(skep_protocol protocol, guint max_depth, guint64 max_values)
{
    Inspector *inspector = g_malloc(sizeof *inspector + max_depth * sizeof(Container));
    *inspector =
        (Inspector){protocol == SKEP_PROTOCOL_COMPACT, max_depth, .max_values = max_values};
    return inspector;
}

void inspector_begin(Inspector *inspector, skep_bytes method)
{
    inspector->values = inspector->since_struct = 0;
    inspector->containers[0] = (Container){.layout = layout_of_arguments(method)};
}

/* Java gives up after a struct that lacks a required field, and reads a header from there. */
static gboolean completes_a_header(Inspector *inspector, skep_bytes bytes)
{
    const guint8 *next = bytes.data;
    for (gsize i = 0; i < bytes.size && inspector->since_struct > 0; i++) {
        if (inspector->since_struct == 2 && (inspector->compact ? next[i] & 0x1f : next[i]) == 1)
            return TRUE;
        guint8 first = inspector->compact ? HEADER_COMPACT_BYTE : HEADER_BINARY_BYTE;
        inspector->since_struct = inspector->since_struct == 1 && next[i] == first ? 2 : 0;
    }
    return FALSE;
}

static gboolean read_id(const Inspector *inspector, const guint8 *bytes, Container *container)
{
    if (!inspector->compact || bytes[0] >> 4 != 0) {
        container->last_id = (gint16)(inspector->compact ? container->last_id + (bytes[0] >> 4)
                                                         : bytes[1] << 8 | bytes[2]);
        return TRUE;
    }
    guint zigzag = 0;
    for (int i = 0; i < MAX_ID_BYTES; i++) {
        zigzag |= (bytes[1 + i] & 0x7fU) << 7 * i;
        container->last_id = (gint16)(zigzag >> 1 ^ -(zigzag & 1));
        if (bytes[1 + i] < 0x80)
            return TRUE;
    }
    return FALSE;
}

/* Of two fields with one id, Java keeps the last of the right type, and the tree the last. */
static gboolean note_field(const Inspector *inspector, const guint8 *bytes, Container *container)
{
    if (container->fields == MAX_FIELDS || !read_id(inspector, bytes, container))
        return FALSE;
    container->fields++;
    guint64 bit = (guint16)container->last_id < REMEMBERED_IDS
                      ? G_GUINT64_CONSTANT(1) << container->last_id
                      : 0;
    gboolean is_new = (container->ids & bit) == 0;
    container->ids |= bit;
    return is_new;
}

static gboolean has_expected_items(const Inspector *inspector, const Layout *layout,
                                   const ScanStep *scanned)
{
    for (int i = 0; i < 2 && layout != NULL && layout->items[i] != NULL; i++) {
        ThriftType type = header_type(scanned->items[i], inspector->compact);
        if (scanned->items[i] != 0 && (type == T_SET ? T_LIST : type) != layout->items[i]->type)
            return FALSE;
    }
    return TRUE;
}

skep_scan inspector_check_value(Inspector *inspector, const ScanStep *scanned)
{
    Container *container = &inspector->containers[scanned->depth - 1];
    if (++inspector->values > inspector->max_values)
        return SKEP_SCAN_TOO_LARGE;
    if (completes_a_header(inspector, scanned->bytes) ||
        (scanned->in_struct && !note_field(inspector, scanned->bytes.data, container)))
        return SKEP_SCAN_MALFORMED;
    if (scanned->entered == T_STOP)
        return SKEP_SCAN_MORE;
    const Layout *layout =
        scanned->in_struct          ? layout_of_field(container->layout, container->last_id)
        : container->layout != NULL ? container->layout->items[scanned->is_map_value]
                                    : NULL;
    /* Java skips a field of another type by what it declares, as the scanner does. */
    if (layout != NULL && layout->type != scanned->entered)
        layout = NULL;
    if (scanned->depth == inspector->max_depth || !has_expected_items(inspector, layout, scanned))
        return SKEP_SCAN_MALFORMED;
    container[1] = (Container){.layout = layout};
    return SKEP_SCAN_MORE;
}

/* Java reads one field of a union, and takes whatever follows for its end. */
skep_scan inspector_check_end(Inspector *inspector, const ScanStep *scanned)
{
    const Container *container = &inspector->containers[scanned->depth - 1];
    if (!scanned->in_struct)
        return SKEP_SCAN_MORE;
    inspector->since_struct = 1;
    return container->layout != NULL && container->layout->is_union && container->fields != 1
               ? SKEP_SCAN_MALFORMED
               : SKEP_SCAN_MORE;
}
