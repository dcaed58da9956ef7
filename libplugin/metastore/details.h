/* Private to this folder: the readers of what a table or database holds, which reader.c calls. */
#pragma once

#include "metastore/read_set.h"
#include "metastore/rpc.h"

/* A table or database that exists, and the object set that its details are added to. */
typedef struct {
    Metastore *metastore;
    ObjectSet *objects;
    const Key *key;
    const Value *table;    /* NULL for a database. */
    GPtrArray *partitions; /* The names of the chosen partitions that exist. */
    gboolean expects_no_partitions;
} Owner;

static inline void add_detail(const Owner *owner, skep_object_kind kind, const char *partition,
                              const char *name, Value *object)
{
    if (name != NULL)
        object_set_add(owner->objects,
                       (Key){kind, owner->key->database, owner->key->table, partition, name},
                       object);
}

/* Also adds their names to `partitions`, for the readers that follow. */
gboolean read_partitions(const Owner *owner, const Selector *selector, GError **error);
gboolean read_indexes(const Owner *owner, GError **error);
gboolean read_constraints(const Owner *owner, GError **error);
gboolean read_table_statistics(const Owner *owner, GError **error);
gboolean read_partition_statistics(const Owner *owner, GError **error);
gboolean read_routines(const Owner *owner, GError **error);
gboolean read_grants(const Owner *owner, GError **error);
gboolean read_column_grants(const Owner *owner, GError **error);

/* The names of a database's procedures or packages, or NULL on a server that has none. */
gboolean list_routines(Metastore *metastore, skep_object_kind kind, const char *database,
                       Value **names, GError **error);
/* The next batch of `names` from `start`, as a list. */
Value *batch_of_names(const GPtrArray *names, guint start, guint size);
