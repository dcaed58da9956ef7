/*
 * An image is the form in which Skep stores and sends an object: its Hive struct without its names,
 * encoded so that equal structs give equal bytes. An object set is a GTree from Key to image.
 */
#pragma once

#include "catalog/key.h"
#include "match/nested_paths.h"
#include "match/ruleset.h"

typedef GTree ObjectSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectSet, g_tree_unref)

/* Takes the names and the local fields out of `object`. */
GBytes *image_make(skep_object_kind kind, Value *object);
Value *image_open(GBytes *image); /* NULL gives NULL. */
/* Faster: the columns of a table or partition stay undecoded (see struct_decode_around). */
Value *image_outline(skep_object_kind kind, GBytes *image);
/* Decodes it and puts its names back, so that it can be sent to a metastore. */
Value *image_to_object(const Key *key, GBytes *image);
GBytes *image_ref(GBytes *image); /* Takes NULL. */
gboolean image_identical(GBytes *a, GBytes *b);
/* Without the newer fields that the metastore of `other` may not hold. NULL gives NULL. */
GBytes *image_as_far_as_held(skep_object_kind kind, GBytes *image, GBytes *other);

/* Maps each path that the object holds, as far as that format knows of them. */
void object_map_paths(skep_object_kind kind, Value *object, Format format, PathMapper map,
                      gconstpointer data);

typedef struct {
    const Ruleset *rules;
    const char *from; /* Zones, as for ruleset_map_path. */
    const char *to;
    const char *fallback; /* If `to` has no root for a path, it gets this zone's spelling. */
} Mapping;

/* Whether its files hold absolute paths, so that it replicates only where they lie. */
gboolean table_stays_in_place(const Ruleset *rules, const Value *table);
/* Paths that no rule covers stay as they are. NULL gives NULL. */
GBytes *image_map_paths(skep_object_kind kind, GBytes *image, const Mapping *mapping);
/* Puts the paths under any zone's root, in any spelling, under this zone's. NULL gives NULL. */
GBytes *image_adopt_paths(skep_object_kind kind, GBytes *image, const Ruleset *rules,
                          const char *zone);

ObjectSet *object_set_new(void);
void object_set_put(ObjectSet *objects, Key key, GBytes *image);
/* Makes an image of `object`, which changes it. */
void object_set_add(ObjectSet *objects, Key key, Value *object);
Value *object_set_open(ObjectSet *objects, Key key);
gboolean object_set_identical(ObjectSet *a, ObjectSet *b);
Value *object_set_encode(ObjectSet *objects);
ObjectSet *object_set_decode(const Value *value);
