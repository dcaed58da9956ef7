/* Creates, alters and drops databases and functions. */
#include "hive/ids.h"
#include "metastore/reader.h"
#include "metastore/rpc.h"

/*
 * Newer metastores make the caller the owner of what has none, and Hive 4 cannot alter a database
 * without one. So there it gets an empty name, which compares as none.
 */
static gboolean fill_owner(Metastore *metastore, const Key *key, Value *object, GError **error)
{
    gboolean is_database = key->kind == SKEP_OBJECT_DATABASE;
    int field = is_database ? DATABASE_OWNER : FUNCTION_OWNER;
    if (value_field(object, field) != NULL)
        return TRUE;
    if (!read_capabilities(metastore, is_database ? NULL : key, CAN_ASSIGN_OWNERS, error))
        return FALSE;
    if (metastore_can(metastore, CAN_ASSIGN_OWNERS))
        value_set_text(object, field, "");
    return TRUE;
}

/* No field shows that a server has managed locations. One that lacks them ignores the value. */
static gboolean detect_managed_locations(Metastore *metastore, const Key *key, GError **error)
{
    g_autoptr(Value) stored = NULL;
    if (!read_object(metastore, *key, &stored, error))
        return FALSE;
    capabilities_settle(&metastore->capabilities, CAN_HOLD_MANAGED_LOCATIONS,
                        value_field(stored, DATABASE_MANAGED_LOCATION) != NULL);
    return TRUE;
}

gboolean metastore_create_database(Metastore *metastore, const Key *key, Value *database,
                                   gboolean exists, GError **error)
{
    g_autoptr(Value) owned = database;
    if (!fill_owner(metastore, key, owned, error))
        return FALSE;
    if (!exists) {
        /* Hive 4 refuses a new database whose managed directory exists. An alter does not. */
        Value *plain = value_copy(owned);
        value_set(plain, DATABASE_MANAGED_LOCATION, NULL);
        if (!rpc_write(metastore, "create_database", fields("v", plain), error))
            return FALSE;
        if (value_field(owned, DATABASE_MANAGED_LOCATION) == NULL)
            return TRUE;
    }
    return rpc_write(metastore, "alter_database",
                     fields("sv", key->database, g_steal_pointer(&owned)), error) &&
           detect_managed_locations(metastore, key, error);
}

gboolean metastore_alter_database(Metastore *metastore, const Key *key, Value *database,
                                  GError **error)
{
    g_autoptr(Value) owned = database;
    return fill_owner(metastore, key, owned, error) &&
           rpc_write(metastore, "alter_database",
                     fields("sv", key->database, g_steal_pointer(&owned)), error);
}

/* Routines keep a database from being dropped, and an older origin does not know of them. */
static gboolean drop_routines(Metastore *metastore, const Key *database, GError **error)
{
    if (!metastore_can(metastore, CAN_HOLD_PROCEDURES) &&
        !metastore_can(metastore, CAN_HOLD_PACKAGES))
        return TRUE;
    g_autoptr(ObjectSet) objects = read_object_with(metastore, database, PART_ROUTINES, error);
    if (objects == NULL)
        return FALSE;
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (key->kind != SKEP_OBJECT_DATABASE && !metastore_drop_routine(metastore, key, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_none(Metastore *metastore, const Key *database, skep_object_kind kind,
                           const char *what, GError **error)
{
    enum { MAX_NAMED = 5 };
    g_autoptr(Value) names = metastore_list(metastore, kind, database, error);
    if (value_count(names) == 0)
        return names != NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(value_count(names), MAX_NAMED); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", value_text(value_at(names, i)));
    return error_set(error, SKEP_CONFLICT,
                     "it is not empty, and this zone keeps it for its %s: %s%s", what, text->str,
                     value_count(names) > MAX_NAMED ? " and more" : "");
}

/*
 * Hive is not left to refuse one that is not empty: as it refuses, Hive 3 forgets the write ids of
 * the ACID tables. The directory stays, as it may hold what does not replicate.
 */
gboolean metastore_drop_database(Metastore *metastore, const Key *key, GError **error)
{
    return check_none(metastore, key, SKEP_OBJECT_TABLE, "tables", error) &&
           check_none(metastore, key, SKEP_OBJECT_FUNCTION, "functions", error) &&
           drop_routines(metastore, key, error) &&
           rpc_write(metastore, "drop_database", fields("sbb", key->database, FALSE, FALSE), error);
}

gboolean metastore_create_function(Metastore *metastore, const Key *key, Value *function,
                                   GError **error)
{
    g_autoptr(Value) owned = function;
    return fill_owner(metastore, key, owned, error) &&
           rpc_write(metastore, "create_function", fields("v", g_steal_pointer(&owned)), error);
}

gboolean metastore_alter_function(Metastore *metastore, const Key *key, const Key *new_key,
                                  Value *function, gboolean changes_resources, GError **error)
{
    g_autoptr(Value) owned = function;
    if (!fill_owner(metastore, new_key, owned, error))
        return FALSE;
    /* Hive's alter_function ignores the resources. */
    if (changes_resources)
        return metastore_drop_function(metastore, key, error) &&
               rpc_write(metastore, "create_function", fields("v", g_steal_pointer(&owned)), error);
    return rpc_write(metastore, "alter_function",
                     fields("ssv", key->database, key->name, g_steal_pointer(&owned)), error);
}

gboolean metastore_drop_function(Metastore *metastore, const Key *key, GError **error)
{
    return rpc_write(metastore, "drop_function", fields("ss", key->database, key->name), error);
}
