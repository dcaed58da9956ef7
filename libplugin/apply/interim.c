/* Makes an external table a managed one for one call, and external again afterwards. */
#include "apply/interim.h"

#include "hive/purge.h"
#include "hive/table.h"
#include "metastore/alter.h"
#include "metastore/reader.h"

typedef gboolean (*TableAction)(Metastore *metastore, const Key *table, GError **error);

static gboolean store(Metastore *metastore, const Key *key, Value *found, gboolean is_interim,
                      GError **error)
{
    g_autoptr(GBytes) image = image_make(SKEP_OBJECT_TABLE, found);
    Value *table = table_as_stored(metastore, key, image);
    if (is_interim)
        table_make_interim(table);
    gboolean is_stored = metastore_alter_table(metastore, key, table, error);
    metastore_forget(metastore);
    return is_stored;
}

gboolean interim_begin(Metastore *metastore, const Key *table, GError **error)
{
    g_autoptr(Value) found = NULL;
    g_autoptr(GError) problem = NULL;
    if (!read_object(metastore, *table, &found, error))
        return FALSE;
    if (!table_has_type(found, TABLE_TYPE_EXTERNAL) && !table_has_type(found, TABLE_TYPE_MANAGED))
        return TRUE;
    if (store(metastore, table, found, TRUE, &problem) || metastore_error_is_exception(problem))
        return TRUE;
    return error_pass_on(error, &problem);
}

gboolean interim_begin_for_drop(Metastore *metastore, const Key *table, GError **error)
{
    g_autoptr(Value) found = NULL;
    gboolean obeys = FALSE;
    if (!read_object(metastore, *table, &found, error))
        return FALSE;
    return table_purge(found) != PURGE_OBEYED ||
           (read_purging(metastore, table, &obeys, error) &&
            (obeys || interim_begin(metastore, table, error)));
}

gboolean interim_end(Metastore *metastore, const Key *table, GError **error)
{
    g_autoptr(Value) found = NULL;
    return read_object(metastore, *table, &found, error) &&
           (!table_is_interim(found) || store(metastore, table, found, FALSE, error));
}

static gboolean for_each_concerned(Metastore *metastore, ObjectSet *reading, TableAction act,
                                   GError **error)
{
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        g_autoptr(Value) table = key->kind == SKEP_OBJECT_TABLE
                                     ? image_outline(SKEP_OBJECT_TABLE, g_tree_node_value(node))
                                     : NULL;
        if ((table_purge(table) == PURGE_OBEYED || table_is_interim(table)) &&
            !act(metastore, key, error))
            return FALSE;
    }
    return TRUE;
}

gboolean interims_begin_for_drop(Metastore *metastore, ObjectSet *reading, GError **error)
{
    return for_each_concerned(metastore, reading, interim_begin_for_drop, error);
}

gboolean interims_end(Metastore *metastore, ObjectSet *reading, GError **error)
{
    return for_each_concerned(metastore, reading, interim_end, error);
}
