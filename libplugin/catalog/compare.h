/*
 * The one comparison of objects. It leaves out what each metastore assigns for itself, takes an
 * empty field for an absent one, and takes two spellings of a path for one path. A double in
 * statistics matches what a database makes of it, but no other double that would round alike.
 */
#pragma once

#include "catalog/image.h"

/* NULL, for an absent object, matches only NULL. */
gboolean image_matches(skep_object_kind kind, GBytes *a, GBytes *b);
/* Two images match if these bytes are equal. */
GBytes *image_comparable(skep_object_kind kind, GBytes *image);

/*
 * For checks and repairs. It also compares the newer fields that both metastores hold, and whether
 * a drop deletes the files. A change is applied whether or not the zones agree on those.
 */
gboolean image_matches_thoroughly(skep_object_kind kind, GBytes *a, GBytes *b);
/* Two images match thoroughly if these bytes are equal, though not only then. */
GBytes *image_comparable_thoroughly(skep_object_kind kind, GBytes *image);
/* Those bytes for what a zone on MySQL would hold of it, or NULL if they are the same. */
GBytes *image_comparable_coarsely(skep_object_kind kind, GBytes *image);

/* Compares thoroughly: a list of {"field": "sd.location", "expected": ..., "found": ...}. */
json_t *image_differences(skep_object_kind kind, GBytes *expected, GBytes *found);
/* The same, with the fields that each metastore assigns. */
json_t *image_all_differences(skep_object_kind kind, GBytes *expected, GBytes *found);
/* The names of those fields, for a message. Values stay out: parameters may hold secrets. */
char *image_differing_fields(skep_object_kind kind, GBytes *expected, GBytes *found);

/* The object with its names, under Hive's names for the fields. */
json_t *image_to_json(const Key *key, GBytes *image);

/* A three-way merge: `local`, changed only where `before` and `after` differ. */
GBytes *image_merge(GBytes *local, GBytes *before, GBytes *after);
