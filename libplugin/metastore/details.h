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
} Holder;

static inline void add_detail(const Holder *holder, skep_object_kind kind, const char *partition,
                              const char *name, Value *object)
{
    if (name != NULL)
        object_set_add(holder->objects,
                       (Key){kind, holder->key->database, holder->key->table, partition, name},
                       object);
}

/* Also adds their names to `partitions`, for the readers that follow. */
gboolean read_partitions(const Holder *holder, const Selector *selector, GError **error);
gboolean read_indexes(const Holder *holder, GError **error);
gboolean read_constraints(const Holder *holder, GError **error);
gboolean read_table_statistics(const Holder *holder, GError **error);
gboolean read_partition_statistics(const Holder *holder, GError **error);
gboolean read_routines(const Holder *holder, GError **error);
gboolean read_grants(const Holder *holder, GError **error);
gboolean read_column_grants(const Holder *holder, GError **error);

/* The names of a database's procedures or packages, or NULL on a server that has none. */
gboolean list_routines(Metastore *metastore, skep_object_kind kind, const char *database,
                       Value **names, GError **error);
/* The next batch of `names` from `start`, as a list. */
Value *batch_of_names(const GPtrArray *names, guint start, guint size);
