/* Fetches databases, tables and functions, and then the parts that a read set selects. */
#include "metastore/reader.h"

#include "hive/ids.h"
#include "hive/names.h"
#include "hive/purge.h"
#include "hive/suspension.h"
#include "hive/translation.h"
#include "metastore/details.h"

enum { MAX_READINGS = 8 };

/* A server that translates shows another location than it stores, unless asked for raw objects. */
static gboolean fetch_database(Metastore *metastore, const char *name, Value **database,
                               GError **error)
{
    g_autoptr(Value) shown = NULL;
    if (!read_shown_database(metastore, name, &shown, error))
        return FALSE;
    if (shown == NULL)
        return TRUE;
    const char *catalog = value_field_text(shown, DATABASE_CATALOG);
    Value *capabilities = value_new_list_of(value_new_string("MANAGE_RAW_METADATA"));
    if (!rpc_find_if(metastore, CAN_SHOW_RAW_DATABASES, "get_database_req",
                     fields("v", fields("ssv", name, catalog, capabilities)), 1, database, error))
        return FALSE;
    if (!metastore_can(metastore, CAN_SHOW_RAW_DATABASES))
        *database = g_steal_pointer(&shown);
    return TRUE;
}

static gboolean undo_translation(Metastore *metastore, Value *table, GError **error)
{
    capabilities_observe(&metastore->capabilities, SKEP_OBJECT_TABLE, table);
    if (!table_has_translation_mark(table))
        return TRUE;
    if (!read_capabilities(metastore, NULL, CAN_TRANSLATE, error))
        return FALSE;
    if (metastore_can(metastore, CAN_TRANSLATE))
        table_undo_translation(table);
    return TRUE;
}

static gboolean note_purge(Metastore *metastore, Value *table, GError **error)
{
    gboolean obeys = FALSE;
    if (table_asks_for_purge(table) && !read_purging(metastore, NULL, &obeys, error))
        return FALSE;
    /* A translated table that is suspended needs its mark. */
    if (!obeys || !table_has_translation_mark(table) || !table_is_suspended(table))
        table_note_purge(table, obeys);
    return TRUE;
}

static gboolean fetch_table(Metastore *metastore, const Key *key, Value **table, GError **error)
{
    /* Without this, Hive 3 and 4 refuse to show an insert-only table. Hive 2 ignores it. */
    Value *capabilities =
        value_new_list_of(value_new_integer(T_I32, CAPABILITY_INSERT_ONLY_TABLES));
    Value *request = fields("ssv", key->database, key->table, fields("v", capabilities));
    g_autoptr(Value) result = NULL;
    if (!rpc_find(metastore, "get_table_req", fields("v", request), 2, &result, error))
        return FALSE;
    if (result == NULL)
        return TRUE;
    *table = value_steal(result, 1);
    if (*table == NULL)
        return error_set(error, SKEP_CONFLICT,
                         "the metastore's reply to get_table_req has no table");
    return undo_translation(metastore, *table, error) && note_purge(metastore, *table, error);
}

/* Calls that name another catalog bypass the host, so Skep's own must not land in one. */
static gboolean check_catalog(const char *catalog, GError **error)
{
    return !catalog_is_other(catalog) ||
           error_set(error, SKEP_CONFLICT,
                     "its metastore.catalog.default is %s, and must be " DEFAULT_CATALOG, catalog);
}

static gboolean fetch_object(Metastore *metastore, const Key *key, Value **object, GError **error)
{
    if (key->kind == SKEP_OBJECT_FUNCTION)
        return rpc_find(metastore, "get_function", fields("ss", key->database, key->name), 2,
                        object, error);
    if (key->kind == SKEP_OBJECT_DATABASE)
        return fetch_database(metastore, key->database, object, error) &&
               check_catalog(value_field_text(*object, DATABASE_CATALOG), error);
    return fetch_table(metastore, key, object, error) &&
           check_catalog(value_field_text(*object, TABLE_CATALOG), error);
}

static gboolean read_image(Metastore *metastore, const Key *key, GBytes **image, GError **error)
{
    gpointer known = NULL;
    if (g_tree_lookup_extended(metastore->tables, key, NULL, &known)) {
        *image = image_ref(known);
        return TRUE;
    }
    g_autoptr(Value) object = NULL;
    if (!fetch_object(metastore, key, &object, error))
        return FALSE;
    *image = object != NULL ? image_make(key->kind, object) : NULL;
    if (key->kind == SKEP_OBJECT_TABLE)
        g_tree_insert(metastore->tables, key_new(*key), image_ref(*image));
    return TRUE;
}

gboolean read_object(Metastore *metastore, Key key, Value **object, GError **error)
{
    g_autoptr(GBytes) image = NULL;
    gboolean answered = read_image(metastore, &key, &image, error);
    *object = image_open(image);
    return answered;
}

static gboolean read_table_details(Holder holder, const Selector *selector, GError **error)
{
    static const struct {
        guint part;
        gboolean (*read)(const Holder *holder, GError **error);
    } DETAILS[] = {
        {PART_INDEXES, read_indexes},
        {PART_CONSTRAINTS, read_constraints},
        {PART_STATISTICS, read_table_statistics},
        {PART_PARTITION_STATISTICS, read_partition_statistics},
        {PART_GRANTS, read_grants},
        {PART_COLUMN_GRANTS, read_column_grants},
    };
    if (selector->parts == 0 && g_tree_nnodes(selector->partitions) == 0)
        return TRUE;
    g_autoptr(Value) table = object_set_open(holder.objects, *holder.key);
    g_autoptr(GPtrArray) partitions = g_ptr_array_new_with_free_func(g_free);
    holder.table = table;
    holder.partitions = partitions;
    if (!read_partitions(&holder, selector, error))
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(DETAILS); i++) {
        if ((selector->parts & DETAILS[i].part) != 0 && !DETAILS[i].read(&holder, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_into(Holder holder, ReadSet *read_set, GError **error);

static gboolean read_contents(const Holder *holder, GError **error)
{
    const char *database = holder->key->database;
    g_autoptr(Value) tables =
        metastore_list(holder->metastore, SKEP_OBJECT_TABLE, holder->key, error);
    g_autoptr(Value) functions =
        tables != NULL ? metastore_list(holder->metastore, SKEP_OBJECT_FUNCTION, holder->key, error)
                       : NULL;
    if (functions == NULL)
        return FALSE;
    g_autoptr(ReadSet) contents = read_set_new();
    FOR_EACH_VALUE (name, tables)
        read_set_select(contents, (Key){SKEP_OBJECT_TABLE, database, .table = value_text(name)},
                        PARTS_OF_TABLE);
    FOR_EACH_VALUE (name, functions)
        read_set_select(contents, (Key){SKEP_OBJECT_FUNCTION, database, .name = value_text(name)},
                        0);
    return read_into(*holder, contents, error);
}

static gboolean read_selected(const Holder *holder, const Selector *selector, GError **error)
{
    g_autoptr(GBytes) image = NULL;
    if (!read_image(holder->metastore, holder->key, &image, error))
        return FALSE;
    if (image == NULL)
        return TRUE;
    object_set_put(holder->objects, *holder->key, image);
    if (holder->key->kind == SKEP_OBJECT_TABLE)
        return read_table_details(*holder, selector, error);
    if (holder->key->kind != SKEP_OBJECT_DATABASE)
        return TRUE;
    return ((selector->parts & (PART_GRANTS | PART_CONTENTS)) == 0 || read_grants(holder, error)) &&
           ((selector->parts & (PART_ROUTINES | PART_CONTENTS)) == 0 ||
            read_routines(holder, error)) &&
           ((selector->parts & PART_CONTENTS) == 0 || read_contents(holder, error));
}

static gboolean read_into(Holder holder, ReadSet *read_set, GError **error)
{
    if (holder.metastore->touched != NULL)
        read_set_add_all(holder.metastore->touched, read_set);
    FOR_EACH_NODE (node, read_set) {
        holder.key = g_tree_node_key(node);
        if (!read_selected(&holder, g_tree_node_value(node), error))
            return FALSE;
    }
    return TRUE;
}

ObjectSet *read_objects_expecting(Metastore *metastore, ReadSet *read_set, gboolean no_partitions,
                                  GError **error)
{
    g_autoptr(ObjectSet) objects = object_set_new();
    Holder holder = {metastore, objects, .expects_no_partitions = no_partitions};
    return read_into(holder, read_set, error) ? g_steal_pointer(&objects) : NULL;
}

ObjectSet *read_objects(Metastore *metastore, ReadSet *read_set, GError **error)
{
    return read_objects_expecting(metastore, read_set, FALSE, error);
}

ObjectSet *read_object_with(Metastore *metastore, const Key *key, guint parts, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_add_object(read_set, key);
    if (parts != 0)
        read_set_select(read_set, *key, parts);
    return read_objects(metastore, read_set, error);
}

ObjectSet *read_objects_steadily(Metastore *metastore, ReadSet *read_set, GError **error)
{
    g_autoptr(ObjectSet) earlier = NULL;
    for (int i = 0; i < MAX_READINGS; i++) {
        metastore_forget(metastore);
        ObjectSet *reading = read_objects(metastore, read_set, error);
        if (reading == NULL || (earlier != NULL && object_set_identical(earlier, reading)))
            return reading;
        g_clear_pointer(&earlier, g_tree_unref);
        earlier = reading;
    }
    error_set(error, SKEP_UNAVAILABLE, "the objects keep changing while they are read");
    return NULL;
}
