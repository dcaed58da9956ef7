/* Asks about the server itself: its health, version, settings and locks. */
#include "classify/lookup.h"
#include "hive/ids.h"
#include "metastore/rpc.h"

enum { SETTING_IS_SECRET = 1 }; /* The field of ConfigValSecurityException. */
enum { RESPONSE_LOCKS = 1, LOCK_PARTITION = 4, LOCK_STATE, LOCK_TYPE, STATE_ACQUIRED = 1 };

gboolean metastore_ping(Metastore *metastore)
{
    g_autoptr(Value) names = rpc_read(metastore, "get_databases", fields("s", "default"), NULL);
    return names != NULL;
}

gboolean metastore_is_healthy(Metastore *metastore)
{
    g_autoptr(Value) databases = metastore_list(metastore, SKEP_OBJECT_DATABASE, NULL, NULL);
    return databases != NULL;
}

Value *metastore_get_version(Metastore *metastore, GError **error)
{
    return rpc_read(metastore, "getVersion", fields(""), error);
}

Value *metastore_get_setting(Metastore *metastore, const char *name, GError **error)
{
    return rpc_read(metastore, "get_config_value", fields("ss", name, ""), error);
}

Value *metastore_find_setting(Metastore *metastore, const char *name, GError **error)
{
    Value *value = NULL;
    rpc_find(metastore, "get_config_value", fields("ss", name, ""), SETTING_IS_SECRET, &value,
             error);
    return value;
}

gboolean metastore_is_write_locked(Metastore *metastore, const Request *lookup, gboolean *is_locked,
                                   GError **error)
{
    const NamedObject *table = lookup->subjects->pdata[0];
    g_autoptr(Value) response = rpc_read(
        metastore, "show_locks", fields("v", fields("ss", table->database, table->name)), error);
    *is_locked = FALSE;
    FOR_EACH_VALUE (lock, value_field(response, RESPONSE_LOCKS)) {
        const char *partition = value_field_text(lock, LOCK_PARTITION);
        *is_locked |= value_field_integer(lock, LOCK_STATE) == STATE_ACQUIRED &&
                      value_field_integer(lock, LOCK_TYPE) != LOCK_SHARED_READ &&
                      (partition == NULL || lookup_names_in_any_case(lookup, partition));
    }
    return response != NULL;
}
