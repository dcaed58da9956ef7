/*
 * Each object is one record, a packed struct. Every name and number here is stored.
 *
 *   PREFIX objects/DB/TABLE/KIND NAME                   all but the next. TABLE may be empty
 *   PREFIX partitions/DB/TABLE/PARTITION/KIND NAME      a partition, or what it holds
 */
#include "agreed/record_view.h"

#include <string.h>

#include "wire/pack.h"

enum { RECORD_KEY = 1, RECORD_IMAGE, RECORD_POSITION, RECORD_EVENT };
enum { FEW_PARTITIONS = 32 }; /* More are read in one request, with those that lie between. */

gboolean index_read(const skep_host *host, const char *prefix, skep_record_fn take, void *argument,
                    GError **error)
{
    const skep_storage *storage = host->storage;
    return storage->read_index(storage->context, prefix, TRUE, take, argument) == SKEP_OK ||
           error_set(error, SKEP_UNAVAILABLE, "the zone's agreed catalog cannot be read");
}

GTree *index_batch_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)g_bytes_unref);
}

gboolean index_save(const skep_host *host, GTree *records, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(skep_bytes));
    FOR_EACH_NODE (node, records) {
        GBytes *bytes = g_tree_node_value(node);
        skep_bytes value = bytes != NULL ? bytes_view(bytes) : (skep_bytes){0};
        g_ptr_array_add(keys, g_tree_node_key(node));
        g_array_append_val(values, value);
    }
    const skep_storage *storage = host->storage;
    return keys->len == 0 ||
           storage->save_index(storage->context, (const char *const *)keys->pdata,
                               &g_array_index(values, skep_bytes, 0), keys->len) == SKEP_OK ||
           error_set(error, SKEP_UNAVAILABLE, "the zone's agreed catalog cannot be saved");
}

static void append_segment(GString *text, const char *name)
{
    g_string_append_uri_escaped(text, name ?: "", "=", FALSE);
    g_string_append_c(text, '/');
}

/* What the records of `key`'s database, or also its table or partition, begin with. */
static GString *name_folder(const char *prefix, const char *space, const Key *key, guint depth)
{
    const char *segments[] = {key->database, key->table, key->partition};
    GString *text = g_string_append(g_string_new(prefix), space);
    for (guint i = 0; i < depth; i++)
        append_segment(text, segments[i]);
    return text;
}

static char *name_record(const char *prefix, const Key *key)
{
    GString *text = key->partition != NULL ? name_folder(prefix, "partitions/", key, 3)
                                           : name_folder(prefix, "objects/", key, 2);
    g_string_append_printf(text, "%d ", (int)key->kind);
    append_segment(text, key->name);
    return g_string_free(text, FALSE);
}

char *index_name_holder(const char *prefix, const Key *key)
{
    g_autofree char *space = g_strconcat(prefix, "holders/", NULL);
    return name_record(space, key);
}

static void record_free(Record *record)
{
    g_bytes_unref(record->image);
    g_free(record);
}

RecordView record_view_begin(const skep_host *host, const char *prefix)
{
    return (RecordView){host, prefix, key_tree_new((GDestroyNotify)record_free),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void record_view_end(RecordView *view)
{
    g_tree_unref(view->records);
    g_hash_table_unref(view->loaded);
}

static void put(RecordView *view, const Key *key, Record record)
{
    record.image = image_ref(record.image);
    g_tree_insert(view->records, key_new(*key), g_memdup2(&record, sizeof record));
}

typedef struct {
    RecordView *view;
    GTree *wanted;   /* The names of the partitions to keep, or NULL for all. */
    Selector *names; /* If set, it gets the partitions' names, and nothing is kept. */
} Loader;

static void take_stored(void *argument, const char *name G_GNUC_UNUSED, skep_bytes bytes)
{
    const Loader *loader = argument;
    g_autoptr(Value) value = unpack(bytes, NULL);
    g_autoptr(Key) key = key_decode(value_field(value, RECORD_KEY));
    if (key == NULL || g_tree_lookup(loader->view->records, key) != NULL)
        return;
    if (loader->names != NULL) {
        selector_add_partition(loader->names, key->partition);
    } else if (loader->wanted == NULL || g_tree_lookup(loader->wanted, key->partition) != NULL) {
        g_autoptr(GBytes) image = value_dup_bytes(value_field(value, RECORD_IMAGE));
        put(loader->view, key,
            (Record){image, value_field_u64(value, RECORD_POSITION),
                     .event = value_field_u64(value, RECORD_EVENT)});
    }
}

/* Takes `prefix`. */
static gboolean load_once(RecordView *view, char *prefix, GError **error)
{
    g_autofree char *own = prefix;
    return !g_hash_table_add(view->loaded, g_strdup(own)) ||
           index_read(view->host, own, take_stored, &(Loader){.view = view}, error);
}

static gboolean load_folder(RecordView *view, const char *space, const Key *key, guint depth,
                            GError **error)
{
    return load_once(view, g_string_free(name_folder(view->prefix, space, key, depth), FALSE),
                     error);
}

/* The object, and all that goes with it. */
static gboolean load_within(RecordView *view, const Key *key, GError **error)
{
    if (key->kind == SKEP_OBJECT_PARTITION)
        return load_folder(view, "partitions/", key, 3, error);
    if (key->name != NULL)
        return load_once(view, name_record(view->prefix, key), error);
    guint depth = key->table != NULL ? 2 : 1;
    return load_folder(view, "objects/", key, depth, error) &&
           load_folder(view, "partitions/", key, depth, error);
}

static gboolean load_partitions(RecordView *view, const Key *table, GTree *names, GError **error)
{
    g_autoptr(GString) common = NULL;
    FOR_EACH_NODE (node, names) {
        Key key = {SKEP_OBJECT_PARTITION, table->database, table->table, g_tree_node_key(node),
                   NULL};
        g_autoptr(GString) folder = name_folder(view->prefix, "partitions/", &key, 3);
        if (g_tree_nnodes(names) <= FEW_PARTITIONS && !load_within(view, &key, error))
            return FALSE;
        common = common ?: g_string_new(folder->str);
        while (!g_str_has_prefix(folder->str, common->str))
            g_string_truncate(common, common->len - 1);
    }
    return common == NULL || g_tree_nnodes(names) <= FEW_PARTITIONS ||
           index_read(view->host, common->str, take_stored, &(Loader){view, .wanted = names},
                      error);
}

gboolean record_view_load(RecordView *view, ReadSet *read_set, GError **error)
{
    FOR_EACH_NODE (node, read_set) {
        const Key *key = g_tree_node_key(node);
        const Selector *selector = g_tree_node_value(node);
        gboolean is_whole =
            key->kind == SKEP_OBJECT_FUNCTION || (selector->parts & PART_ALL_PARTITIONS) != 0;
        if (!(is_whole ? load_within(view, key, error)
                       : load_folder(view, "objects/", key, 2, error) &&
                             load_partitions(view, key, selector->partitions, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean record_view_list_partitions(RecordView *view, const Key *table, Selector *names,
                                     GError **error)
{
    FOR_EACH_NODE (node, view->records) {
        const Key *key = g_tree_node_key(node);
        if (key_contains(table, key) && ((const Record *)g_tree_node_value(node))->image != NULL)
            selector_add_partition(names, key->partition);
    }
    g_autoptr(GString) folder = name_folder(view->prefix, "partitions/", table, 2);
    return index_read(view->host, folder->str, take_stored, &(Loader){view, .names = names}, error);
}

/* A table's records go to `to`, if that is set. Those of a later table of that name stay. */
static gboolean take_away(RecordView *view, const Key *from, const Key *to, guint64 position,
                          GError **error)
{
    if (!load_within(view, from, error))
        return FALSE;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    for (GTreeNode *node = g_tree_lower_bound(view->records, from);
         node != NULL && key_contains(from, g_tree_node_key(node)); node = g_tree_node_next(node))
        g_ptr_array_add(keys, key_ref(g_tree_node_key(node)));
    FOR_EACH (const Key, key, keys) {
        Record record = *(const Record *)g_tree_lookup(view->records, key);
        if (record.image == NULL || (to != NULL && record.position > position))
            continue;
        record.is_changed = TRUE;
        if (to != NULL) {
            Key moved = key_under_table(key, to);
            put(view, &moved, record);
        }
        put(view, key, (Record){.is_changed = TRUE});
    }
    return TRUE;
}

static gboolean load_all_of(RecordView *view, const Change *change, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    FOR_EACH (const Step, step, change)
        read_set_add_object(read_set, step_key(step));
    return record_view_load(view, read_set, error);
}

gboolean record_view_take(RecordView *view, const Note *note, GError **error)
{
    g_autoptr(Change) change = note_open(note, view->host->zone, TRUE);
    if (note->kind == NOTE_COPIED && !load_all_of(view, change, error))
        return FALSE;
    FOR_EACH (const Step, step, change) {
        const Key *from = step->before.key;
        const Key *to = step->after.key;
        if (from != NULL && !key_equal(from, to) &&
            !take_away(view, from, from->kind == SKEP_OBJECT_TABLE ? to : NULL, note->position,
                       error))
            return FALSE;
        const Record *held = to != NULL ? g_tree_lookup(view->records, to) : NULL;
        if (to != NULL && (note->kind != NOTE_COPIED || held == NULL || held->image == NULL))
            put(view, to, (Record){step->after.image, note->position, note->event, TRUE});
    }
    return TRUE;
}

gboolean record_view_save(const RecordView *view, GError **error)
{
    g_autoptr(GTree) batch = index_batch_new();
    FOR_EACH_NODE (node, view->records) {
        const Key *key = g_tree_node_key(node);
        const Record *record = g_tree_node_value(node);
        if (!record->is_changed)
            continue;
        g_autoptr(Value) value = fields("vvuu", key_encode(key), value_borrow_bytes(record->image),
                                        record->position, record->event);
        g_tree_insert(batch, name_record(view->prefix, key),
                      record->image != NULL ? pack(value) : NULL);
    }
    return index_save(view->host, batch, error);
}
