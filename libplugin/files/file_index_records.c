/*
 * Stores each index as one record, under its folder's path and a '/': a header that is its summary,
 * and then a packed struct. Every number is stored.
 */
#include "files/file_index.h"

#include <string.h>

#include "wire/pack.h"

enum { RECORD_FLAGS = 1, RECORD_CLAIMS, RECORD_FILES, RECORD_NEW_ROWS, RECORD_CONFLICTS };
enum {
    FILE_ID = 1,
    FILE_STATE,
    FILE_BYTES,
    FILE_NAME,
    FILE_VERSION,
    FILE_TAG,
    FILE_SOURCE_ZONE,
    FILE_SOURCE_NAME,
    FILE_SOURCE_TAG,
    FILE_REPLACES,
    FILE_GOES_FIRST,
    FILE_TRASH,
    FILE_FILLS,
    FILE_FOLLOWS_OVERWRITE
};

typedef struct {
    guint64 stamps, is_unsettled; /* Little-endian. */
} Header;

static Header make_header(const FileIndex *index)
{
    guint64 stamps = 0;
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        stamps += file_stamp(file->name, file->bytes, file->version);
    }
    gboolean is_unsettled = (index->flags & (INDEX_IS_PARTIAL | INDEX_IS_UNEQUAL)) != 0 ||
                            file_index_is_pending(index) || index->conflicts != 0;
    return (Header){GUINT64_TO_LE(stamps), GUINT64_TO_LE(is_unsettled)};
}

/* Leaves the rest in `bytes`. */
static gboolean read_header(skep_bytes *bytes, IndexSummary *summary)
{
    Header header;
    if (bytes->size < sizeof header)
        return FALSE;
    memcpy(&header, bytes->data, sizeof header);
    *summary = (IndexSummary){GUINT64_FROM_LE(header.stamps), header.is_unsettled != 0};
    *bytes = (skep_bytes){(const char *)bytes->data + sizeof header, bytes->size - sizeof header};
    return TRUE;
}

static GBytes *encode(const FileIndex *index)
{
    Value *claims = value_new_list(T_I64);
    for (guint i = 0; i < index->claims->len; i++)
        value_append(claims, value_new_integer(T_I64, g_array_index(index->claims, gint64, i)));
    Value *files = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        value_append(files,
                     fields("uiussssssbbsbb", file->id, (int)file->state, file->bytes, file->name,
                            file->version, file->tag, file->source_zone, file->source_name,
                            file->source_tag, file->replaces, file->goes_first, file->trash,
                            file->fills, file->follows_overwrite));
    }
    g_autoptr(Value) record =
        fields("ivvui", (int)index->flags, claims, files, index->new_rows, (int)index->conflicts);
    g_autoptr(GBytes) packed = pack(record);
    const Header header = make_header(index);
    GByteArray *bytes =
        g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, sizeof header);
    g_byte_array_append(bytes, g_bytes_get_data(packed, NULL), (guint)g_bytes_get_size(packed));
    return g_byte_array_free_to_bytes(bytes);
}

static char *text_of(const Value *item, int field)
{
    return (char *)value_field_text(item, field);
}

static IndexedFile decode_file(const Value *item)
{
    return (IndexedFile){value_field_u64(item, FILE_ID),
                         (FileState)value_field_integer(item, FILE_STATE),
                         value_field_u64(item, FILE_BYTES),
                         text_of(item, FILE_NAME),
                         text_of(item, FILE_VERSION),
                         text_of(item, FILE_TAG),
                         text_of(item, FILE_SOURCE_ZONE),
                         text_of(item, FILE_SOURCE_NAME),
                         text_of(item, FILE_SOURCE_TAG),
                         value_field_integer(item, FILE_REPLACES) != 0,
                         value_field_integer(item, FILE_FILLS) != 0,
                         value_field_integer(item, FILE_GOES_FIRST) != 0,
                         text_of(item, FILE_TRASH),
                         value_field_integer(item, FILE_FOLLOWS_OVERWRITE) != 0};
}

typedef struct {
    IndexTaker take;
    void *argument;
    gboolean skips_settled;
    SummaryTaker take_summary; /* In place of `take`. */
} Taker;

static void take_index(const Taker *taker, const char *path, skep_bytes bytes)
{
    g_autoptr(Value) record = unpack(bytes, NULL);
    if (value_field(record, RECORD_FILES) == NULL)
        return;
    FileIndex *index = file_index_new(path);
    index->flags = (guint)value_field_integer(record, RECORD_FLAGS);
    index->new_rows = value_field_u64(record, RECORD_NEW_ROWS);
    index->conflicts = (guint)value_field_integer(record, RECORD_CONFLICTS);
    FOR_EACH_VALUE (item, value_field(record, RECORD_CLAIMS)) {
        gint64 claim = value_integer(item);
        g_array_append_val(index->claims, claim);
    }
    FOR_EACH_VALUE (item, value_field(record, RECORD_FILES))
        file_index_put(index, decode_file(item));
    index->is_stored = TRUE;
    index->is_changed = FALSE;
    taker->take(taker->argument, index);
}

static void take_record(void *argument, const char *key, skep_bytes bytes)
{
    const Taker *taker = argument;
    IndexSummary summary;
    if (!read_header(&bytes, &summary) || (taker->skips_settled && !summary.is_unsettled))
        return;
    g_autofree char *path = g_strndup(key, strlen(key) - 1);
    if (taker->take_summary != NULL)
        taker->take_summary(taker->argument, path, summary);
    else
        take_index(taker, path, bytes);
}

static gboolean visit(const Mirror *mirror, const char *path, gboolean is_prefix, Taker taker,
                      GError **error)
{
    const skep_storage *storage = mirror->host->storage;
    g_autofree char *key = g_strconcat(path, "/", NULL);
    return storage->read_index(storage->context, key, is_prefix, take_record, &taker) == SKEP_OK ||
           error_set(error, SKEP_UNAVAILABLE, "the zone's file index cannot be read");
}

gboolean file_indexes_visit_unsettled(const Mirror *mirror, const char *path, IndexTaker take,
                                      void *argument, GError **error)
{
    return visit(mirror, path, TRUE, (Taker){take, argument, .skips_settled = TRUE}, error);
}

gboolean file_indexes_summarize_within(const Mirror *mirror, const char *path, SummaryTaker take,
                                       void *argument, GError **error)
{
    return visit(mirror, path, TRUE, (Taker){.argument = argument, .take_summary = take}, error);
}

static void collect(void *indexes, FileIndex *index)
{
    g_ptr_array_add(indexes, index);
}

static GPtrArray *load(const Mirror *mirror, const char *path, gboolean is_prefix, GError **error)
{
    g_autoptr(GPtrArray) indexes = g_ptr_array_new_with_free_func((GDestroyNotify)file_index_free);
    return visit(mirror, path, is_prefix, (Taker){collect, .argument = indexes}, error)
               ? g_steal_pointer(&indexes)
               : NULL;
}

FileIndex *file_index_load(const Mirror *mirror, const char *path, GError **error)
{
    g_autoptr(GPtrArray) indexes = load(mirror, path, FALSE, error);
    if (indexes == NULL)
        return NULL;
    return indexes->len > 0 ? g_ptr_array_steal_index(indexes, 0) : file_index_new(path);
}

GPtrArray *file_indexes_load_within(const Mirror *mirror, const char *path, GError **error)
{
    return load(mirror, path, TRUE, error);
}

static gboolean store(const Mirror *mirror, const GPtrArray *indexes, gboolean erases,
                      GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(skep_bytes));
    FOR_EACH (const FileIndex, index, indexes) {
        if (!erases && !index->is_changed)
            continue;
        GBytes *record = erases ? NULL : encode(index);
        skep_bytes value = record != NULL ? bytes_view(record) : (skep_bytes){0};
        g_ptr_array_add(keys, g_strconcat(index->path, "/", NULL));
        g_ptr_array_add(records, record);
        g_array_append_val(values, value);
    }
    const skep_storage *storage = mirror->host->storage;
    return keys->len == 0 ||
           storage->save_index(storage->context, (const char *const *)keys->pdata,
                               &g_array_index(values, skep_bytes, 0), keys->len) == SKEP_OK ||
           error_set(error, SKEP_UNAVAILABLE, "the zone's file index cannot be saved");
}

gboolean file_indexes_save(const Mirror *mirror, const GPtrArray *indexes, GError **error)
{
    if (!store(mirror, indexes, FALSE, error))
        return FALSE;
    FOR_EACH (FileIndex, index, indexes) {
        index->is_stored |= index->is_changed;
        index->is_changed = FALSE;
    }
    return TRUE;
}

gboolean file_indexes_erase(const Mirror *mirror, const GPtrArray *indexes, GError **error)
{
    return store(mirror, indexes, TRUE, error);
}
