/* Creates repair units, works out their scopes, and encodes them. */
#include "repair/unit.h"

#include "apply/files.h"
#include "metastore/client.h"
#include "wire/pack.h"

enum {
    UNIT_KEY = 1,
    UNIT_READ_SET,
    UNIT_PURPOSE,
    UNIT_FLAGS,
    UNIT_PHASE,
    UNIT_ZONES,
    UNIT_TASK,
    UNIT_APPROVED,
    UNIT_REPAIRED_ZONES
};

RepairUnit *repair_unit_new(const Key *key, guint parts)
{
    RepairUnit *unit = g_new(RepairUnit, 1);
    *unit = (RepairUnit){.key = key_new(*key), .read_set = read_set_new()};
    read_set_add_object(unit->read_set, key);
    read_set_select(unit->read_set, key->table != NULL ? key_of_table(key) : *key, parts);
    return unit;
}

void repair_unit_free(RepairUnit *unit)
{
    if (unit == NULL)
        return;
    key_unref(unit->key);
    g_tree_unref(unit->read_set);
    g_free(unit->zones);
    g_clear_pointer(&unit->approved, g_hash_table_unref);
    g_free(unit->repaired_zones);
    g_free(unit);
}

gboolean repair_unit_includes(const RepairUnit *unit, const Key *key)
{
    /* A staging view is a step of a change to another name, which no claim on its own waits for. */
    if (!read_set_covers(unit->read_set, key) || files_is_staging(key))
        return FALSE;
    if (unit->key->kind == SKEP_OBJECT_PARTITION)
        return key->partition != NULL;
    if (unit->key->kind != SKEP_OBJECT_INDEX)
        return TRUE;
    /* Any other table in the read set holds the index's data. */
    Key table = key_of_table(unit->key);
    return key_equal(unit->key, key) || !key_contains(&table, key);
}

Scope *repair_unit_scope(const RepairUnit *unit)
{
    Scope *scope = scope_new();
    FOR_EACH_NODE (node, unit->read_set)
        scope_add_object(scope, g_tree_node_key(node));
    if (unit->purpose == UNIT_REPAIR && unit->key->kind != SKEP_OBJECT_PARTITION)
        scope_add_database_use(scope, unit->key->database);
    if (unit->phase == PHASE_EMPTY_DATABASES && unit->key->kind == SKEP_OBJECT_DATABASE)
        scope_add_contents(scope, unit->key->database);
    return scope;
}

guint repair_unit_count_objects(const RepairUnit *unit)
{
    const Selector *selector = g_tree_node_value(g_tree_node_first(unit->read_set));
    return MAX((guint)g_tree_nnodes(selector->partitions), 1);
}

guint repair_unit_needs(const RepairUnit *unit)
{
    return unit->key->kind == SKEP_OBJECT_DATABASE ? CAN_HOLD_ROUTINES : 0;
}

static Value *encode_approved(GHashTable *approved)
{
    if (approved == NULL)
        return NULL;
    Value *list = value_new_list(T_STRING);
    g_autofree const char **all = (const char **)g_hash_table_get_keys_as_array(approved, NULL);
    for (const char **fingerprint = all; *fingerprint != NULL; fingerprint++)
        value_append(list, value_new_string(*fingerprint));
    return list;
}

static GHashTable *decode_approved(const Value *list)
{
    if (list == NULL)
        return NULL;
    GHashTable *approved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_VALUE (fingerprint, list)
        g_hash_table_add(approved, g_strdup(value_text(fingerprint) ?: ""));
    return approved;
}

Value *repair_unit_encode(const RepairUnit *unit)
{
    return fields("vviiisuvs", key_encode(unit->key), read_set_encode(unit->read_set),
                  (int)unit->purpose, (int)unit->flags, (int)unit->phase, unit->zones, unit->task,
                  encode_approved(unit->approved), unit->repaired_zones);
}

RepairUnit *repair_unit_decode(const Value *value)
{
    g_autoptr(RepairUnit) unit = g_new(RepairUnit, 1);
    *unit = (RepairUnit){key_decode(value_field(value, UNIT_KEY)),
                         read_set_decode(value_field(value, UNIT_READ_SET)),
                         (Purpose)value_field_integer(value, UNIT_PURPOSE),
                         (guint)value_field_integer(value, UNIT_FLAGS),
                         (RepairPhase)value_field_integer(value, UNIT_PHASE),
                         g_strdup(value_field_text(value, UNIT_ZONES)),
                         value_field_u64(value, UNIT_TASK),
                         decode_approved(value_field(value, UNIT_APPROVED)),
                         g_strdup(value_field_text(value, UNIT_REPAIRED_ZONES))};
    return unit->key != NULL && unit->zones != NULL ? g_steal_pointer(&unit) : NULL;
}

GBytes *answer_with_error(const GError *error)
{
    g_autoptr(Value) answer =
        fields("v", fields("sb", error->message, metastore_error_is_exception(error)));
    return pack(answer);
}
