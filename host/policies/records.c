/* Encodes the records of policies, and reads and writes them in the zone's state. */
#include "host/policies/records.h"

#include <zstd.h>

#include "common/bytes.h"
#include "common/error.h"
#include "common/json.h"
#include "common/redact.h"

#define PREFIX STATE_HOST_PREFIX "policies/"

enum { RECORD_FORMAT = 1, COMPRESS_FROM_BYTES = 1024 };

typedef struct {
    gsize key_length;
    Records *found;
} Search;

static void take_record(void *argument, const char *key, skep_bytes value)
{
    const Search *search = argument;
    if (key[search->key_length] == '\0' || key[search->key_length] == '/')
        g_tree_insert(search->found, g_strdup(key + strlen(PREFIX)),
                      g_bytes_new(value.data, value.size));
}

Records *records_read(State *state, const char *name, GError **error)
{
    g_autofree char *key = g_strconcat(PREFIX, name, NULL);
    g_autoptr(Records) found = record_tree_new();
    return state->load(state, key, take_record, &(Search){strlen(key), found}, error)
               ? g_steal_pointer(&found)
               : NULL;
}

gboolean records_write(State *state, Records *records, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autofree skep_bytes *values = g_new0(skep_bytes, g_tree_nnodes(records));
    FOR_EACH_RECORD (node, records) {
        skep_bytes *value = &values[keys->len];
        if (g_tree_node_value(node) != NULL)
            value->data = g_bytes_get_data(g_tree_node_value(node), &value->size) ?: "";
        g_ptr_array_add(keys, g_strconcat(PREFIX, g_tree_node_key(node), NULL));
    }
    return keys->len == 0 ||
           state->save(state, (const char *const *)keys->pdata, values, keys->len, error);
}

void records_add_removal(Records *records, const char *kind, const char *name)
{
    g_tree_insert(records, g_strconcat(kind, "/", name, NULL), NULL);
}

gboolean records_remove(State *state, const char *name, Records *more, GError **error)
{
    g_autoptr(Records) found = records_read(state, name, error);
    g_autoptr(Records) records = more != NULL ? g_tree_ref(more) : record_tree_new();
    FOR_EACH_RECORD (node, found)
        g_tree_insert(records, g_strdup(g_tree_node_key(node)), NULL);
    return found != NULL && records_write(state, records, error);
}

/* Every record is text, so none that is plain looks like a zstd frame. */
void records_add(Records *records, const char *name, skep_bytes bytes)
{
    if (bytes.size >= COMPRESS_FROM_BYTES) {
        gsize room = ZSTD_compressBound(bytes.size);
        g_autofree void *packed = g_malloc(room);
        gsize size = ZSTD_compress(packed, room, bytes.data, bytes.size, ZSTD_CLEVEL_DEFAULT);
        if (!ZSTD_isError(size)) {
            g_tree_insert(records, g_strdup(name), g_bytes_new(packed, size));
            return;
        }
    }
    g_tree_insert(records, g_strdup(name), g_bytes_new(bytes.data, bytes.size));
}

GBytes *record_bytes(GTreeNode *node)
{
    gsize size = 0;
    const void *data = g_bytes_get_data(g_tree_node_value(node), &size);
    guint64 full_size = ZSTD_getFrameContentSize(data, size);
    g_autofree void *full = full_size < G_MAXINT32 ? g_malloc(full_size) : NULL;
    return full != NULL && ZSTD_decompress(full, full_size, data, size) == full_size
               ? g_bytes_new_take(g_steal_pointer(&full), full_size)
               : g_bytes_ref(g_tree_node_value(node));
}

/* These members of a report can quote a location from the metastore, with a password in it. */
static void hide_secrets(json_t *json, gboolean is_quoted)
{
    static const char *const QUOTING[] = {"error", "reason", "sourceRoots", "destination", NULL};
    g_autofree char *hidden =
        is_quoted && json_is_string(json) ? redact_text(json_string_value(json)) : NULL;
    if (hidden != NULL)
        json_string_set(json, hidden);
    FOR_EACH_ITEM (item, json)
        hide_secrets(item, is_quoted);
    const char *member = NULL;
    json_t *value = NULL;
    json_object_foreach (json, member, value)
        if (!g_str_equal(member, "request"))
            hide_secrets(value, g_strv_contains(QUOTING, member));
}

void records_add_json(Records *records, const char *kind, const char *name, const json_t *object)
{
    json_auto_t *stored =
        json_pack("{siso}", "format", RECORD_FORMAT, "record", json_deep_copy(object));
    if (!g_str_equal(kind, DEFINITIONS))
        hide_secrets(stored, FALSE);
    g_autofree char *text = json_dumps(stored, JSON_COMPACT);
    g_autofree char *full_name = g_strconcat(kind, "/", name, NULL);
    records_add(records, full_name, bytes_of_text(text));
}

json_t *record_parse(GBytes *bytes, const char *label, GError **error)
{
    json_auto_t *stored =
        json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
    json_int_t format = member_integer(stored, "format");
    if (format == RECORD_FORMAT && json_is_object(json_object_get(stored, "record")))
        return json_incref(json_object_get(stored, "record"));
    return FAIL_NULL(error, "%s %s", label,
                     format > RECORD_FORMAT ? "has a format that is newer than this release reads"
                                            : "is damaged: restore it, or remove it");
}

json_t *record_json(GTreeNode *node, GError **error)
{
    g_autoptr(GBytes) bytes = record_bytes(node);
    g_autofree char *label = g_strconcat("The zone's record " PREFIX, g_tree_node_key(node), NULL);
    return record_parse(bytes, label, error);
}

gboolean record_save(State *state, const char *kind, const char *name, const json_t *object,
                     Records *more, GError **error)
{
    g_autoptr(Records) records = more != NULL ? g_tree_ref(more) : record_tree_new();
    records_add_json(records, kind, name, object);
    return records_write(state, records, error);
}
