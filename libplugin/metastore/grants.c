/* Reads, grants and revokes privileges. */
#include "hive/grant.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "metastore/details.h"

/* Past this many partitions, one listing of all such grants costs less than a call for each. */
enum { MAX_PARTITIONS_ASKED_SINGLY = 8 };

static void add_grant(const Holder *holder, Value *grant)
{
    const Value *object = value_field(grant, GRANT_OBJECT);
    const Value *values = value_field(object, REFERENCE_VALUES);
    g_autofree char *partition =
        partition_name_make(value_field(holder->table, TABLE_PARTITION_KEYS), values);
    Key subject = {partition != NULL ? SKEP_OBJECT_PARTITION : holder->key->kind,
                   value_field_text(object, REFERENCE_DATABASE),
                   value_field_text(object, REFERENCE_TABLE), partition, NULL};
    if (subject.database == NULL || (value_count(values) > 0 && partition == NULL) ||
        !key_contains(holder->key, &subject) || g_tree_lookup(holder->objects, &subject) == NULL)
        return;
    g_autofree char *terms = grant_terms(grant);
    add_detail(holder, SKEP_OBJECT_GRANT, partition, terms, grant);
}

/* A reference with no database lists every grant of its level; the holder's are picked out. */
static gboolean list_grants(const Holder *holder, Value *reference, GError **error)
{
    g_autoptr(Value) grants =
        rpc_read(holder->metastore, "list_privileges", fields("--v", reference), error);
    FOR_EACH_VALUE (grant, grants)
        add_grant(holder, grant);
    return grants != NULL;
}

gboolean read_grants(const Holder *holder, GError **error)
{
    const Key *key = holder->key;
    int level = holder->table != NULL ? LEVEL_TABLE : LEVEL_DATABASE;
    if (!list_grants(holder, fields("iss", level, key->database, key->table), error))
        return FALSE;
    if (holder->table == NULL)
        return TRUE;
    if (holder->partitions->len > MAX_PARTITIONS_ASKED_SINGLY)
        return list_grants(holder, fields("i", LEVEL_PARTITION), error);
    FOR_EACH (const char, name, holder->partitions) {
        Value *values =
            partition_name_parse(value_field(holder->table, TABLE_PARTITION_KEYS), name);
        if (!list_grants(holder, fields("issv", LEVEL_PARTITION, key->database, key->table, values),
                         error))
            return FALSE;
    }
    return TRUE;
}

/* Hive lists these by one column or all at once, and a grant may outlive its column. */
gboolean read_column_grants(const Holder *holder, GError **error)
{
    if (!list_grants(holder, fields("i", LEVEL_COLUMN), error))
        return FALSE;
    if (holder->partitions->len == 0)
        return TRUE;
    Value *any_values = value_new_list_of(value_new_string(""));
    return list_grants(holder, fields("i--v", LEVEL_COLUMN, any_values), error);
}

/* Roles stay in their zone, but a grant needs one. With no members, it lets nobody in. */
static gboolean ensure_role(Metastore *metastore, const Value *grant, GError **error)
{
    if (value_field_integer(grant, GRANT_PRINCIPAL_TYPE) != PRINCIPAL_ROLE)
        return TRUE;
    const char *role = value_field_text(grant, GRANT_PRINCIPAL);
    g_autoptr(Value) roles = rpc_read(metastore, "get_role_names", fields(""), error);
    if (roles == NULL)
        return FALSE;
    FOR_EACH_VALUE (known, roles) {
        if (g_strcmp0(value_text(known), role) == 0)
            return TRUE;
    }
    const char *grantor = value_field_text(value_field(grant, GRANT_INFO), GRANT_INFO_GRANTOR);
    return rpc_write(metastore, "create_role", fields("v", fields("sis", role, 0, grantor)), error);
}

/* One grant to a call: Hive fails a whole PrivilegeBag for one grant that it dislikes. */
static gboolean send_grant(Metastore *metastore, const char *method, Value *grant, GError **error)
{
    return rpc_write(metastore, method, fields("v", fields("v", value_new_list_of(grant))), error);
}

gboolean metastore_grant(Metastore *metastore, Value *grant, GError **error)
{
    g_autoptr(Value) owned = grant;
    return ensure_role(metastore, owned, error) &&
           send_grant(metastore, "grant_privileges", g_steal_pointer(&owned), error);
}

gboolean metastore_revoke(Metastore *metastore, Value *grant, GError **error)
{
    return send_grant(metastore, "revoke_privileges", grant, error);
}
