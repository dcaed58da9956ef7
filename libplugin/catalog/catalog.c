/* Adds Hive's structs to an in-memory catalog, and finds what two zones share. */
#include "catalog/catalog.h"

#include "catalog/coverage.h"
#include "catalog/shape.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "match/zones.h"
#include "wire/codec.h"

Catalog *catalog_new(const Ruleset *rules, const char *zone)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){ruleset_ref(rules), g_strdup(zone), object_set_new()};
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    if (catalog == NULL)
        return;
    ruleset_unref(catalog->rules);
    g_free(catalog->zone);
    g_tree_unref(catalog->objects);
    g_free(catalog);
}

static gboolean read_name(skep_object_kind kind, const Value *object, Role role, char **name,
                          GError **error)
{
    for (int id = 1; shape_field((Shape)kind, id) != NULL; id++) {
        const Field *field = shape_field((Shape)kind, id);
        if (field->role == role && (*name = name_normalize(value_field_text(object, id))) == NULL)
            return error_set(error, SKEP_INVALID, "the object has no %s", field->name);
    }
    return TRUE;
}

gboolean catalog_add(Catalog *catalog, skep_object_kind kind, skep_bytes bytes, GError **error)
{
    if ((guint)kind > SKEP_OBJECT_INDEX)
        return error_set(error, SKEP_INVALID,
                         "the kind must be a database, function, table, partition or index");
    g_autoptr(Value) object = struct_decode(SKEP_PROTOCOL_BINARY, bytes, error);
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    g_autofree char *name = NULL;
    if (object == NULL || !read_name(kind, object, ROLE_DATABASE_NAME, &database, error) ||
        !read_name(kind, object, ROLE_TABLE_NAME, &table, error) ||
        !read_name(kind, object, ROLE_OWN_NAME, &name, error))
        return FALSE;

    Key key = {kind, database, table, NULL, name};
    g_autofree char *partition = NULL;
    if (kind == SKEP_OBJECT_PARTITION || kind == SKEP_OBJECT_INDEX) {
        g_autoptr(Value) parent = object_set_open(catalog->objects, key_of_table(&key));
        if (parent == NULL)
            return error_set(error, SKEP_NOT_FOUND, "add table %s.%s first", database, table);
        if (kind == SKEP_OBJECT_PARTITION)
            key.partition = partition = partition_name_make(
                value_field(parent, TABLE_PARTITION_KEYS), value_field(object, PARTITION_VALUES));
        if (kind == SKEP_OBJECT_PARTITION && partition == NULL)
            return error_set(error, SKEP_INVALID,
                             "the values do not fit the partition keys of %s.%s", database, table);
    }
    object_set_add(catalog->objects, key, object);
    return TRUE;
}

ObjectSet *catalog_shared_with(const Catalog *catalog, const char *partner)
{
    g_autoptr(Coverage) coverage = coverage_new(catalog->rules, catalog->zone, catalog->objects);
    Mapping mapping = {.rules = catalog->rules, .from = catalog->zone};
    ObjectSet *shared = object_set_new();
    FOR_EACH_NODE (node, catalog->objects) {
        const Key *key = g_tree_node_key(node);
        if (zones_include(coverage_zones(coverage, key), partner))
            g_tree_insert(shared, key_ref(key),
                          image_map_paths(key->kind, g_tree_node_value(node), &mapping));
    }
    return shared;
}
