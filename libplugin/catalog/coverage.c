/* Applies the Hive rules and the path rules to each kind of object. */
#include "catalog/coverage.h"

#include <string.h>

#include "hive/constraint.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/zones.h"

struct Coverage {
    const Ruleset *rules;
    const char *zone;
    ObjectSet *objects;
    GTree *known; /* Key to its zones, which are in `sets`. */
    GStringChunk *sets;
};

Coverage *coverage_new(const Ruleset *rules, const char *zone, ObjectSet *objects)
{
    Coverage *coverage = g_new(Coverage, 1);
    *coverage = (Coverage){rules, zone, objects, key_tree_new(NULL), g_string_chunk_new(64)};
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    g_tree_unref(coverage->known);
    g_string_chunk_free(coverage->sets);
    g_free(coverage);
}

static char *narrow_to_location(const Ruleset *rules, const char *zone, const char *zones,
                                const char *location)
{
    const PathRule *rule = ruleset_covering(rules, zone, location);
    return zones_intersection(zones, rule != NULL ? rule->zones : ZONES_NONE);
}

static gboolean needs_no_path(const Ruleset *rules, const Value *table)
{
    return table_has_type(table, TABLE_TYPE_VIEW) &&
           (rules->format < FORMAT_2 || table_parameter(table, TABLE_POINTER) == NULL);
}

static const PathRule *path_rule_of(const Ruleset *rules, const char *zone, const Value *table)
{
    return (table_stays_in_place(rules, table) ? ruleset_sharing : ruleset_covering)(
        rules, zone, table_pointer_place(table));
}

const char *coverage_table_obstacle(const Ruleset *rules, const char *zone, const Value *table)
{
    if (needs_no_path(rules, table))
        return NULL;
    if (table_is_acid(table))
        return "it is a transactional (ACID) table";
    if (value_field(table, TABLE_CREATION_METADATA) != NULL)
        return "it is a materialized view, which follows its own zone's transactions";
    if (path_rule_of(rules, zone, table) != NULL)
        return NULL;
    if (ruleset_covering(rules, zone, table_pointer_place(table)) == NULL)
        return "no path rule covers its location";
    return "it is an Iceberg table or view, whose files hold absolute paths, and its path rule "
           "does not say that every zone reaches them";
}

const char *coverage_obstacle(const Ruleset *rules, const char *zone, skep_object_kind kind,
                              const Value *object)
{
    if (kind == SKEP_OBJECT_TABLE)
        return coverage_table_obstacle(rules, zone, object);
    const char *location = object_location(kind, object);
    gboolean is_of_view = kind == SKEP_OBJECT_PARTITION && location == NULL;
    return !is_of_view && ruleset_covering(rules, zone, location) == NULL
               ? "no path rule covers its location"
               : NULL;
}

char *coverage_table_zones(const Ruleset *rules, const char *zone, const Key *key,
                           const Value *table)
{
    if (coverage_table_obstacle(rules, zone, table) != NULL)
        return g_strdup(ZONES_NONE);
    g_autofree char *named = ruleset_zones_by_name(rules, key->database, key->table);
    if (needs_no_path(rules, table))
        return g_steal_pointer(&named);
    return zones_intersection(named, path_rule_of(rules, zone, table)->zones);
}

/* The index whose data is in that table, or NULL. */
static const Key *find_index_of(ObjectSet *objects, const Key *table)
{
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (key->kind != SKEP_OBJECT_INDEX)
            continue;
        g_autoptr(Value) index = image_open(g_tree_node_value(node));
        g_autofree char *database = NULL;
        g_autofree char *name = NULL;
        if (index_table_name(index, key->database, &database, &name) &&
            strcmp(database, table->database) == 0 && strcmp(name, table->table) == 0)
            return key;
    }
    return NULL;
}

/* Hive makes up an index table's name, so it goes where its index goes. */
static char *table_zones(Coverage *coverage, const Key *key, const Value *table)
{
    const Key *index =
        table_has_type(table, TABLE_TYPE_INDEX) ? find_index_of(coverage->objects, key) : NULL;
    if (index != NULL)
        return g_strdup(coverage_zones(coverage, index));
    return coverage_table_zones(coverage->rules, coverage->zone, key, table);
}

static const char *holder_zones(Coverage *coverage, const Key *key)
{
    Key holder = key->table == NULL ? key_of_database(key)
                 : key->partition == NULL || key->kind == SKEP_OBJECT_PARTITION
                     ? key_of_table(key)
                     : key_of_partition(key);
    return coverage_zones(coverage, &holder);
}

/* A foreign key can exist only where both of its tables do. */
static char *constraint_zones(Coverage *coverage, const Key *key, const Value *constraint)
{
    const Value *row = value_at(value_field(constraint, CONSTRAINT_FOREIGN_KEY), 0);
    Key parent = {.kind = SKEP_OBJECT_TABLE,
                  .database = value_field_text(row, FOREIGN_KEY_PARENT_DATABASE),
                  .table = value_field_text(row, FOREIGN_KEY_PARENT_TABLE)};
    if (parent.database == NULL || parent.table == NULL)
        return g_strdup(holder_zones(coverage, key));
    g_autofree char *parent_zones =
        g_tree_lookup(coverage->objects, &parent) != NULL
            ? g_strdup(coverage_zones(coverage, &parent))
            : ruleset_zones_by_name(coverage->rules, parent.database, parent.table);
    return zones_intersection(holder_zones(coverage, key), parent_zones);
}

/* An index can exist only with its table. */
static char *index_zones(Coverage *coverage, const Key *key, const Value *index)
{
    g_autoptr(Value) base = object_set_open(coverage->objects, key_of_table(key));
    g_autofree char *zones = coverage_table_zones(coverage->rules, coverage->zone, key, base);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    g_autoptr(Value) table =
        index_table_name(index, key->database, &database, &name)
            ? object_set_open(coverage->objects, (Key){SKEP_OBJECT_TABLE, database, .table = name})
            : NULL;
    if (table == NULL)
        return g_steal_pointer(&zones);
    return narrow_to_location(coverage->rules, coverage->zone, zones,
                              object_location(SKEP_OBJECT_TABLE, table));
}

static char *work_out_zones(Coverage *coverage, const Key *key, const Value *object)
{
    const Ruleset *rules = coverage->rules;
    switch (key->kind) {
    case SKEP_OBJECT_DATABASE: {
        g_autofree char *named = ruleset_zones_by_name(rules, key->database, NULL);
        return narrow_to_location(rules, coverage->zone, named, object_location(key->kind, object));
    }
    case SKEP_OBJECT_FUNCTION:
        return ruleset_zones_by_name(rules, key->database, NULL);
    case SKEP_OBJECT_TABLE:
        return table_zones(coverage, key, object);
    case SKEP_OBJECT_PARTITION:
        if (object_location(key->kind, object) == NULL) /* Of a view. */
            return g_strdup(holder_zones(coverage, key));
        return narrow_to_location(rules, coverage->zone, holder_zones(coverage, key),
                                  object_location(key->kind, object));
    case SKEP_OBJECT_INDEX:
        return index_zones(coverage, key, object);
    case SKEP_OBJECT_CONSTRAINT:
        return constraint_zones(coverage, key, object);
    default:
        return g_strdup(holder_zones(coverage, key));
    }
}

const char *coverage_zones(Coverage *coverage, const Key *key)
{
    const char *known = g_tree_lookup(coverage->known, key);
    if (known != NULL)
        return known;
    g_autoptr(Value) object = image_outline(key->kind, g_tree_lookup(coverage->objects, key));
    if (object == NULL)
        return ZONES_NONE;
    g_autofree char *zones = work_out_zones(coverage, key, object);
    char *kept = g_string_chunk_insert_const(
        coverage->sets, zones_include(zones, coverage->zone) ? zones : ZONES_NONE);
    g_tree_insert(coverage->known, key_new(*key), kept);
    return kept;
}
