/* Reads objects into object sets. A call that fails is an error, never an absent object. */
#pragma once

#include "metastore/detection.h"
#include "metastore/read_set.h"

ObjectSet *read_objects(Metastore *metastore, ReadSet *read_set, GError **error);
/* The same. With `no_partitions` it is quicker if the partitions are absent, and slower if not. */
ObjectSet *read_objects_expecting(Metastore *metastore, ReadSet *read_set, gboolean no_partitions,
                                  GError **error);
/* Reads until two results agree, for when a late call may land in the middle of a read. */
ObjectSet *read_objects_steadily(Metastore *metastore, ReadSet *read_set, GError **error);

/* One object of any kind, and its holder. Only a table or database can have `parts`. */
ObjectSet *read_object_with(Metastore *metastore, const Key *key, guint parts, GError **error);
/* One database, function or table, without its names. `*object` is NULL if it is absent. */
gboolean read_object(Metastore *metastore, Key key, Value **object, GError **error);
