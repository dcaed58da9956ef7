/* Reads what hangs on a table or database: indexes, constraints, statistics, routines, grants. */
#pragma once

#include "metastore/client.h"

/* A table that exists, or a database, and the object set that its details go into. */
typedef struct {
    Metastore *metastore;
    ObjectSet *objects;
    const Key *key;
    const Value *table;    /* NULL for a database. */
    GPtrArray *partitions; /* The names of the chosen partitions that exist. */
    gboolean expects_no_partitions;
} Owner;

gboolean read_indexes(const Owner *owner, GError **error);
gboolean read_constraints(const Owner *owner, GError **error);
gboolean read_table_statistics(const Owner *owner, GError **error);
gboolean read_partition_statistics(const Owner *owner, GError **error);
gboolean read_routines(const Owner *owner, GError **error);
gboolean read_grants(const Owner *owner, GError **error);
gboolean read_column_grants(const Owner *owner, GError **error);

/* The rows of the foreign keys from `child` to `parent`, whose NULL names match any. */
gboolean read_foreign_keys(Metastore *metastore, Key parent, Key child, Value **rows,
                           GError **error);
/* Appends the rows of the foreign keys to `parent`, a table or a database. */
gboolean read_foreign_keys_to(Metastore *metastore, Key parent, Value *rows, GError **error);
/* The next batch of `names` from `start`, as a list. */
Value *batch_of_names(const GPtrArray *names, guint start, guint size);
