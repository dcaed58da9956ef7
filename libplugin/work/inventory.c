/* Makes the question about other zones' folders, and reads this zone's answer to one. */
#include "work/inventory.h"

#include "apply/files.h"
#include "apply/leftovers.h"
#include "catalog/coverage.h"
#include "hive/purge.h"
#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"
#include "wire/pack.h"

static gboolean may_take_folders(const Request *request)
{
    switch (request->method->operation) {
    case OPERATION_DROP_DATABASE:
    case OPERATION_DROP_TABLE:
    case OPERATION_DROP_PARTITIONS:
        return request_flag(request, request->method->delete_data);
    case OPERATION_ALTER_TABLE:
        return request_destination(request) != NULL;
    case OPERATION_RENAME_PARTITION:
    case OPERATION_EXCHANGE_PARTITIONS:
    case OPERATION_TRUNCATE:
        return TRUE;
    default:
        return FALSE;
    }
}

Value *inventory_question(const Request *request)
{
    if (request->subjects->len == 0 || !may_take_folders(request))
        return NULL;
    Value *keys = value_new_list(T_STRUCT);
    FOR_EACH (const NamedObject, named, request->subjects)
        value_append(keys, key_encode(&(Key){named->kind, named->database, .table = named->name}));
    Operation operation = request->method->operation;
    return fields("vb", keys,
                  operation == OPERATION_DROP_DATABASE || operation == OPERATION_DROP_TABLE);
}

char *inventory_folder_of(const Key *key, const Value *object)
{
    if (key->kind == SKEP_OBJECT_TABLE ? table_has_type(object, TABLE_TYPE_VIEW)
                                       : key->kind != SKEP_OBJECT_PARTITION)
        return NULL;
    return path_normalize(object_data_location(key->kind, object));
}

static gboolean is_own_table(const Work *work, const Key *key, const Value *table)
{
    /* Hive makes up the name of an index's table. */
    return (!work_rules_match(work, key) && !table_has_type(table, TABLE_TYPE_INDEX)) ||
           coverage_table_obstacle(work->rules, work->zone, table) != NULL ||
           leftover_is_unknown_to_others(work->marks, key);
}

/* The zone may show what a late call has made, or what the others have long since dropped. */
static gboolean is_unsure_of(const Work *work, const Key *table)
{
    FOR_EACH (const InDoubtRecord, record, work->in_doubt) {
        if (read_set_covers(record->expected->read_set, table))
            return TRUE;
    }
    return work->is_stale;
}

static void add_item(const Work *work, Value *answer, const Key *key, const Value *object,
                     gboolean is_own)
{
    g_autofree char *folder = inventory_folder_of(key, object);
    if (folder != NULL && !ruleset_is_private(work->rules, work->zone, folder))
        value_append(value_field(answer, INVENTORY_ITEMS),
                     fields("vsbb", key_encode(key), folder, is_own,
                            key->kind == SKEP_OBJECT_TABLE && table_keeps_files(object)));
}

static gboolean add_partitions(Work *work, Metastore *metastore, Value *answer, Key table,
                               gboolean is_own)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_select(read_set, table, PART_ALL_PARTITIONS);
    g_autoptr(ObjectSet) reading = read_objects(metastore, read_set, &work->error);
    if (reading == NULL)
        return FALSE;
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        g_autoptr(Value) partition = image_outline(key->kind, g_tree_node_value(node));
        if (key->kind == SKEP_OBJECT_PARTITION)
            add_item(work, answer, key, partition, is_own);
    }
    return TRUE;
}

static gboolean add_table(InventoryWork *work, Metastore *metastore, Value *answer, Key key)
{
    g_autoptr(Value) table = NULL;
    if (!read_object(metastore, key, &table, &work->base.error))
        return FALSE;
    if (table == NULL || files_is_staging(&key))
        return TRUE;
    gboolean is_own = is_own_table(&work->base, &key, table);
    if (!is_own && is_unsure_of(&work->base, &key)) {
        value_set_bool(answer, INVENTORY_IS_PARTIAL, TRUE);
        return TRUE;
    }
    add_item(&work->base, answer, &key, table, is_own);
    return value_field_integer(work->question, ASKED_FOR_PARTITIONS) == 0 ||
           (!is_own && table_keeps_files(table)) ||
           add_partitions(&work->base, metastore, answer, key, is_own);
}

static gboolean add_database(InventoryWork *work, Metastore *metastore, Value *answer,
                             const Key *key)
{
    g_autoptr(Value) database = NULL;
    if (!read_object(metastore, *key, &database, &work->base.error))
        return FALSE;
    if (database == NULL)
        return TRUE;
    g_autoptr(Value) names = metastore_list(metastore, SKEP_OBJECT_TABLE, key, &work->base.error);
    if (names == NULL)
        return FALSE;
    FOR_EACH_VALUE (name, names) {
        Key table = {SKEP_OBJECT_TABLE, key->database, .table = value_text(name)};
        if (!add_table(work, metastore, answer, table))
            return FALSE;
    }
    return TRUE;
}

gboolean work_take_inventory(Work *base, Metastore *metastore)
{
    InventoryWork *work = (InventoryWork *)base;
    g_autoptr(Value) answer = fields("v", value_new_list(T_STRUCT));
    FOR_EACH_VALUE (asked, value_field(work->question, ASKED_KEYS)) {
        g_autoptr(Key) key = key_decode(asked);
        if (key != NULL && !(key->table != NULL ? add_table(work, metastore, answer, *key)
                                                : add_database(work, metastore, answer, key)))
            return FALSE;
    }
    work->answer = pack(answer);
    return TRUE;
}

void inventory_work_clear(Work *base)
{
    value_free(((InventoryWork *)base)->question);
    g_bytes_unref(((InventoryWork *)base)->answer);
}
