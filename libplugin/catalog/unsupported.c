/* Finds the objects that a metastore's version cannot hold. */
#include "catalog/unsupported.h"

#include "hive/constraint.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "wire/select.h"

typedef struct {
    skep_object_kind kind;
    Capability capability;
    const char *places;
    const char *reason;
} Limit;

static const Limit LIMITS[] = {
#define HELD(object, places, capability, reason) {SKEP_OBJECT_##object, capability, places, reason},
#include "rules/dialects.def"
};

static gboolean is_part_of_index(skep_object_kind kind, const Value *object)
{
    if (kind != SKEP_OBJECT_PARTITION)
        return kind == SKEP_OBJECT_TABLE && table_has_type(object, TABLE_TYPE_INDEX);
    /* A partition does not show its table's type, but Hive's index handlers add this column. */
    FOR_EACH_VALUE (column, object_columns(kind, object)) {
        if (g_strcmp0(value_field_text(column, COLUMN_NAME), "_bucketname") == 0)
            return TRUE;
    }
    return FALSE;
}

static const Limit *find_limit(skep_object_kind kind, GBytes *image)
{
    g_autoptr(Value) object = image_open(image);
    if (is_part_of_index(kind, object))
        kind = SKEP_OBJECT_INDEX;
    for (const Limit *limit = LIMITS; limit < LIMITS + G_N_ELEMENTS(LIMITS); limit++) {
        if (limit->kind == kind && value_select_first(object, limit->places) != NULL)
            return limit;
    }
    return NULL;
}

guint unsupported_needs(skep_object_kind kind, GBytes *image)
{
    const Limit *limit = find_limit(kind, image);
    return limit != NULL ? limit->capability : 0;
}

const char *unsupported_reason(Capabilities capabilities, skep_object_kind kind, GBytes *image)
{
    const Limit *limit = find_limit(kind, image);
    return limit != NULL && capabilities_lack(capabilities, limit->capability) ? limit->reason
                                                                               : NULL;
}

static void list(json_t *listed, const Key *key, const char *zone, const char *obstacle)
{
    g_autofree char *object = key_describe(key);
    g_autofree char *reason = g_strdup_printf("%s cannot hold %s: %s", zone, object, obstacle);
    json_array_append_new(listed,
                          json_pack("{s:o, s:o, s:o}", "db", json_text(key->database), "table",
                                    json_text(key->table), "reason", json_text(reason)));
}

void unsupported_set_aside(ObjectSet *objects, ObjectSet *whole, Capabilities capabilities,
                           const char *zone, json_t *listed)
{
    g_autoptr(GPtrArray) unheld = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    Key table = {0};
    gboolean is_table_unheld = FALSE;
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (table.database == NULL || !key_contains(&table, key)) {
            table = key_of_table(key);
            is_table_unheld = unsupported_reason(capabilities, SKEP_OBJECT_TABLE,
                                                 g_tree_lookup(whole, &table)) != NULL;
        }
        const char *obstacle =
            is_table_unheld || key->name == NULL
                ? NULL
                : unsupported_reason(capabilities, key->kind, g_tree_node_value(node));
        if (obstacle != NULL)
            list(listed, key, zone, obstacle);
        if (obstacle != NULL || is_table_unheld)
            g_ptr_array_add(unheld, key_ref(key));
    }
    FOR_EACH (const Key, key, unheld)
        g_tree_remove(objects, key);
}

void unsupported_set_aside_remnants(ObjectSet *objects, ObjectSet *others, const char *zone,
                                    json_t *listed)
{
    g_autoptr(GPtrArray) remnants = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (key->kind != SKEP_OBJECT_CONSTRAINT || g_tree_lookup(others, key) != NULL)
            continue;
        g_autoptr(Value) constraint = image_open(g_tree_node_value(node));
        if (constraint_has_forgotten_columns(constraint))
            g_ptr_array_add(remnants, key_ref(key));
    }
    FOR_EACH (const Key, key, remnants) {
        list(listed, key, zone, "it has lost its columns in a change of the table");
        g_tree_remove(objects, key);
    }
}
