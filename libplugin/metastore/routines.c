/* Reads, stores and drops Hive 4's stored procedures and packages. Their names keep their case. */
#include "hive/names.h"
#include "metastore/details.h"

static const struct {
    const char *list, *get, *put, *drop;
    int catalog_field;
    Capability capability;
} METHODS[] = {
    [SKEP_OBJECT_PROCEDURE] = {"get_all_stored_procedures", "get_stored_procedure",
                               "create_stored_procedure", "drop_stored_procedure", 3,
                               CAN_HOLD_PROCEDURES},
    [SKEP_OBJECT_PACKAGE] = {"get_all_packages", "find_package", "add_package", "drop_package", 1,
                             CAN_HOLD_PACKAGES},
};

static Value *request_for(const char *database, const char *name)
{
    return fields("v", fields("sss", DEFAULT_CATALOG, database, name));
}

gboolean list_routines(Metastore *metastore, skep_object_kind kind, const char *database,
                       Value **names, GError **error)
{
    return rpc_find_if(metastore, METHODS[kind].capability, METHODS[kind].list,
                       request_for(database, NULL), 0, names, error);
}

static gboolean read_routines_of(const Holder *holder, skep_object_kind kind, GError **error)
{
    const char *database = holder->key->database;
    g_autoptr(Value) names = NULL;
    if (!list_routines(holder->metastore, kind, database, &names, error))
        return FALSE;
    FOR_EACH_VALUE (name, names) {
        g_autoptr(Value) routine = NULL;
        if (!rpc_find(holder->metastore, METHODS[kind].get, request_for(database, value_text(name)),
                      2, &routine, error))
            return FALSE;
        if (routine != NULL)
            add_detail(holder, kind, NULL, value_text(name), routine);
    }
    return TRUE;
}

gboolean read_routines(const Holder *holder, GError **error)
{
    return read_routines_of(holder, SKEP_OBJECT_PROCEDURE, error) &&
           read_routines_of(holder, SKEP_OBJECT_PACKAGE, error);
}

gboolean metastore_put_routine(Metastore *metastore, const Key *key, Value *routine, GError **error)
{
    value_set_text(routine, METHODS[key->kind].catalog_field, DEFAULT_CATALOG);
    return rpc_write(metastore, METHODS[key->kind].put, fields("v", routine), error);
}

gboolean metastore_drop_routine(Metastore *metastore, const Key *key, GError **error)
{
    return rpc_write(metastore, METHODS[key->kind].drop, request_for(key->database, key->name),
                     error);
}
