/* Turns Hive's structs into images and back, and maps the paths in them. */
#include "catalog/image.h"

#include "catalog/newer.h"
#include "catalog/shape.h"
#include "hive/ids.h"
#include "hive/statistics.h"
#include "hive/table.h"
#include "wire/codec.h"

enum { ITEM_KEY = 1, ITEM_IMAGE };

static Value *strip(Role role, Value *value, gconstpointer unused G_GNUC_UNUSED)
{
    gboolean belongs = role != ROLE_DATABASE_NAME && role != ROLE_TABLE_NAME &&
                       role != ROLE_OWN_NAME && role != ROLE_LOCAL;
    return belongs ? value : NULL;
}

GBytes *image_make(skep_object_kind kind, Value *object)
{
    shape_rewrite((Shape)kind, object, strip, NULL);
    value_sort_maps(object);
    return struct_encode(SKEP_PROTOCOL_COMPACT, object);
}

Value *image_open(GBytes *image)
{
    return image == NULL ? NULL : struct_decode(SKEP_PROTOCOL_COMPACT, bytes_view(image), NULL);
}

Value *image_outline(skep_object_kind kind, GBytes *image)
{
    if (image == NULL || (kind != SKEP_OBJECT_TABLE && kind != SKEP_OBJECT_PARTITION))
        return image_open(image);
    int storage = kind == SKEP_OBJECT_TABLE ? TABLE_STORAGE : PARTITION_STORAGE;
    return struct_decode_around(bytes_view(image), (const int[]){storage, STORAGE_COLUMNS, 0});
}

static Value *put_name(Role role, Value *value, gconstpointer data)
{
    const Key *key = data;
    switch (role) {
    case ROLE_DATABASE_NAME:
        return value_new_string(key->database);
    case ROLE_TABLE_NAME:
        return value_new_string(key->table);
    case ROLE_OWN_NAME:
        return value_new_string(key->name);
    default:
        return value;
    }
}

Value *image_to_object(const Key *key, GBytes *image)
{
    Value *object = image_open(image);
    shape_rewrite((Shape)key->kind, object, put_name, key);
    return object;
}

GBytes *image_ref(GBytes *image)
{
    return image == NULL ? NULL : g_bytes_ref(image);
}

gboolean image_identical(GBytes *a, GBytes *b)
{
    return a == NULL || b == NULL ? a == b : g_bytes_equal(a, b);
}

GBytes *image_as_far_as_held(skep_object_kind kind, GBytes *image, GBytes *other)
{
    if (image == NULL)
        return NULL;
    g_autoptr(Value) object = image_outline(kind, image);
    g_autoptr(Value) holder = image_outline(kind, other);
    if (kind == SKEP_OBJECT_STATISTICS) {
        statistics_form_timestamps(object, FALSE);
        statistics_form_timestamps(holder, FALSE);
    }
    newer_drop_unheld(kind, object, holder);
    return struct_encode(SKEP_PROTOCOL_COMPACT, object);
}

typedef struct {
    Format format;
    PathMapper map;
    gconstpointer data;
} PathRewriter;

static Value *rewrite_paths(Role role, Value *value, gconstpointer data)
{
    const PathRewriter *rewriter = data;
    const char *text = value_text(value);
    gboolean holds_paths = role == ROLE_PATH || role == ROLE_NEWER_PATH ||
                           (role == ROLE_FORMAT_2_PATH && rewriter->format >= FORMAT_2);
    if (!holds_paths || text == NULL)
        return value;
    g_autofree char *mapped = rewriter->format >= FORMAT_2
                                  ? nested_path_map_list(text, rewriter->map, rewriter->data)
                                  : rewriter->map(text, rewriter->data);
    return mapped != NULL ? value_new_string(mapped) : value;
}

void object_map_paths(skep_object_kind kind, Value *object, Format format, PathMapper map,
                      gconstpointer data)
{
    shape_rewrite((Shape)kind, object, rewrite_paths, &(PathRewriter){format, map, data});
}

static char *map_path(const char *path, gconstpointer data)
{
    const Mapping *mapping = data;
    char *mapped = ruleset_map_path(mapping->rules, mapping->from, mapping->to, path);
    return mapped == NULL && mapping->fallback != NULL
               ? ruleset_map_path(mapping->rules, mapping->from, mapping->fallback, path)
               : mapped;
}

gboolean table_stays_in_place(const Ruleset *rules, const Value *table)
{
    return (rules->format >= FORMAT_2 ? table_has_pointer : table_is_iceberg)(table);
}

/* Each commit sets its location again, from its files, so that is never mapped. */
static gboolean is_iceberg_in_place(skep_object_kind kind, const Value *object,
                                    const Mapping *mapping)
{
    return kind == SKEP_OBJECT_TABLE && mapping->from != NULL &&
           table_stays_in_place(mapping->rules, object) &&
           ruleset_sharing(mapping->rules, mapping->from, table_pointer_place(object)) != NULL;
}

GBytes *image_map_paths(skep_object_kind kind, GBytes *image, const Mapping *mapping)
{
    g_autoptr(Value) object = image_outline(kind, image);
    if (object == NULL)
        return NULL;
    if (is_iceberg_in_place(kind, object, mapping))
        return g_bytes_ref(image);
    object_map_paths(kind, object, mapping->rules->format, map_path, mapping);
    return struct_encode(SKEP_PROTOCOL_COMPACT, object);
}

static char *adopt_path(const char *path, gconstpointer data)
{
    const Mapping *mapping = data;
    return ruleset_adopt_path(mapping->rules, mapping->to, path);
}

GBytes *image_adopt_paths(skep_object_kind kind, GBytes *image, const Ruleset *rules,
                          const char *zone)
{
    g_autoptr(Value) object = image_open(image);
    if (object == NULL)
        return NULL;
    object_map_paths(kind, object, rules->format, adopt_path,
                     &(Mapping){.rules = rules, .to = zone});
    return struct_encode(SKEP_PROTOCOL_COMPACT, object);
}

ObjectSet *object_set_new(void)
{
    return key_tree_new((GDestroyNotify)g_bytes_unref);
}

void object_set_put(ObjectSet *objects, Key key, GBytes *image)
{
    if (image == NULL)
        g_tree_remove(objects, &key);
    else
        g_tree_insert(objects, key_new(key), g_bytes_ref(image));
}

void object_set_add(ObjectSet *objects, Key key, Value *object)
{
    /* The key may borrow its names from the object, so copy it first. */
    Key *own = key_new(key);
    g_tree_insert(objects, own, image_make(key.kind, object));
}

Value *object_set_open(ObjectSet *objects, Key key)
{
    return image_open(g_tree_lookup(objects, &key));
}

gboolean object_set_identical(ObjectSet *a, ObjectSet *b)
{
    FOR_EACH_NODE (node, a) {
        if (!image_identical(g_tree_node_value(node), g_tree_lookup(b, g_tree_node_key(node))))
            return FALSE;
    }
    return g_tree_nnodes(a) == g_tree_nnodes(b);
}

Value *object_set_encode(ObjectSet *objects)
{
    Value *items = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, objects)
        value_append(items, fields("vv", key_encode(g_tree_node_key(node)),
                                   value_new_bytes(g_tree_node_value(node))));
    return items;
}

ObjectSet *object_set_decode(const Value *value)
{
    ObjectSet *objects = object_set_new();
    FOR_EACH_VALUE (item, value) {
        g_autoptr(Key) key = key_decode(value_field(item, ITEM_KEY));
        g_autoptr(GBytes) image = value_dup_bytes(value_field(item, ITEM_IMAGE));
        if (key != NULL)
            object_set_put(objects, *key, image);
    }
    return objects;
}
