/* Finds the objects that do not replicate, and the views that read a missing table. */
#include "scan/left_out.h"

#include <string.h>

#include "catalog/coverage.h"
#include "hive/table.h"
#include "hive/view_text.h"
#include "match/zones.h"
#include "metastore/reader.h"
#include "scan/walker.h"

/* Returns the new item, which the list owns. */
static json_t *add_item(const LeftOut *left_out, const Key *key, const char *reason)
{
    json_t *item = json_pack("{s:o, s:o, s:o, s:o}", "db", json_text(key->database), "table",
                             json_text(key->table), "zone", json_text(left_out->zone), "reason",
                             json_text(reason));
    json_array_append_new(left_out->items, item);
    return item;
}

static char *zones_holding(const LeftOut *left_out, ObjectSet *objects, const Key *key)
{
    g_autoptr(Coverage) coverage = coverage_new(left_out->rules, left_out->zone, objects);
    return g_strdup(coverage_zones(coverage, key));
}

void left_out_note_object(const LeftOut *left_out, ObjectSet *objects, const Key *key)
{
    const Ruleset *rules = left_out->rules;
    g_autoptr(Value) object = key->kind == SKEP_OBJECT_DATABASE || key->kind == SKEP_OBJECT_TABLE
                                  ? image_outline(key->kind, g_tree_lookup(objects, key))
                                  : NULL;
    if (object == NULL || !ruleset_matches_name(rules, left_out->zone, key->database, key->table))
        return;
    const char *obstacle = coverage_obstacle(rules, left_out->zone, key->kind, object);
    if (obstacle != NULL) {
        add_item(left_out, key, obstacle);
        return;
    }
    g_autofree char *zones = zones_holding(left_out, objects, key);
    for (const char *const *partner = left_out->partners; *partner != NULL; partner++) {
        if (zones_include(zones, *partner) ||
            !ruleset_matches_name(rules, *partner, key->database, key->table))
            continue;
        g_autofree char *reason = g_strdup_printf("its path rule has no root in %s", *partner);
        json_object_set_new(add_item(left_out, key, reason), LEFT_OUT_UNCOMPARED, json_true());
    }
}

/* The tables that a view reads, directly or through other views. */
typedef struct {
    GTree *seen;
    GPtrArray *keys; /* In the order in which they were seen. */
} Sources;

static void add_source(const char *database, const char *table, gpointer data)
{
    Sources *sources = data;
    g_autoptr(Key) key = key_table(database, table);
    if (g_tree_lookup(sources->seen, key) != NULL)
        return;
    g_tree_insert(sources->seen, key_ref(key), key);
    g_ptr_array_add(sources->keys, key);
}

gboolean left_out_note_view(const LeftOut *left_out, ObjectSet *objects, const Key *key,
                            Metastore *metastore, GError **error)
{
    g_autoptr(Value) view = key->kind == SKEP_OBJECT_TABLE
                                ? image_outline(key->kind, g_tree_lookup(objects, key))
                                : NULL;
    if (!table_has_type(view, TABLE_TYPE_VIEW))
        return TRUE;
    g_autofree char *zones = zones_holding(left_out, objects, key);
    if (strcmp(zones, ZONES_NONE) == 0)
        return TRUE;
    g_autoptr(GTree) seen = key_tree_new(NULL);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    Sources sources = {seen, keys};
    view_for_each_table(view, key->database, add_source, &sources);
    for (guint i = 0; i < keys->len; i++) {
        const Key *source = keys->pdata[i];
        g_autoptr(Value) table = NULL;
        GError *problem = NULL;
        /* A table that cannot be read is of as little use to the view as a missing one. */
        if (!read_object(metastore, *source, &table, &problem) &&
            !tolerate_unreadable(metastore, problem, error))
            return FALSE;
        if (table_has_type(table, TABLE_TYPE_VIEW))
            view_for_each_table(table, source->database, add_source, &sources);
        if (table != NULL)
            continue;
        g_autofree char *reason =
            g_strdup_printf("it is a view that reads %s.%s, which this zone lacks",
                            source->database, source->table);
        json_object_set_new(add_item(left_out, key, reason), LEFT_OUT_VIEW_ZONES, json_text(zones));
    }
    return TRUE;
}
