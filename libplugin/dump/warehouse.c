/* Reads a metastore's warehouse roots from its default database and its settings. */
#include "dump/warehouse.h"

#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"

/* A setting may lack the scheme and authority, which are then those of `usual`. */
static gboolean read_root(Metastore *metastore, const char *setting, const char *usual, char **root,
                          GError **error)
{
    g_autoptr(Value) value = metastore_get_setting(metastore, setting, error);
    if (value == NULL)
        return FALSE;
    g_autofree char *path = path_normalize(value_text(value));
    if (path != NULL && !path_has_scheme(path))
        *root = g_strdup_printf("%.*s%s", (int)(path_without_scheme(usual) - usual), usual, path);
    else
        *root = g_steal_pointer(&path);
    return TRUE;
}

gboolean warehouse_read(Warehouse *warehouse, Metastore *metastore, GError **error)
{
    g_autoptr(Value) database = NULL;
    if (!read_object(metastore, (Key){SKEP_OBJECT_DATABASE, .database = "default"}, &database,
                     error))
        return FALSE;
    warehouse->usual = path_normalize(object_location(SKEP_OBJECT_DATABASE, database));
    if (warehouse->usual == NULL || !path_has_scheme(warehouse->usual))
        return error_set(error, SKEP_UNAVAILABLE,
                         "the metastore's database named default has no location");
    if (!read_capabilities(metastore, NULL, CAN_HOLD_ROUTINES, error))
        return FALSE;
    warehouse->capabilities = metastore->capabilities;
    return !metastore_can(metastore, CAN_RESERVE_MANAGED) ||
           (read_root(metastore, "hive.metastore.warehouse.dir", warehouse->usual,
                      &warehouse->managed, error) &&
            read_root(metastore, "hive.metastore.warehouse.external.dir", warehouse->usual,
                      &warehouse->external, error));
}

void warehouse_clear(Warehouse *warehouse)
{
    g_free(warehouse->usual);
    g_free(warehouse->managed);
    g_free(warehouse->external);
}

gboolean warehouse_reserves(const Warehouse *warehouse, const char *path)
{
    if (warehouse->managed == NULL || warehouse->external == NULL ||
        path_below(warehouse->managed, path) == NULL)
        return FALSE;
    /* The external root may lie within the managed one. */
    return path_below(warehouse->external, warehouse->managed) != NULL ||
           path_below(warehouse->external, path) == NULL;
}
