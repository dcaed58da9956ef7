/*
 * The catalog walker, for checks, comparisons, dumps and the catalog reader. It visits each
 * selected database, then its functions, then its tables, in the order of their names. A visitor
 * that wants a table's partitions lists them, and reads them in batches: see slice_take and
 * read_with_partitions. All of these block, and no lock holds the catalog still meanwhile.
 */
#pragma once

#include "scan/listing.h"
#include "scan/selection.h"

/* `key` lasts only for the call, and its object may be gone by now. FALSE stops the walk. */
typedef gboolean (*Visitor)(void *context, const Key *key, GError **error);

typedef struct {
    Metastore *metastores[2];   /* With a second one, it visits the names that either has. */
    const Selection *selection; /* NULL for everything. */
    void *context;
    /* Any of these may be NULL. Functions and tables are listed only if they have a visitor. */
    Visitor on_database, on_function, on_table;
} Walker;

/* The metastore caches each table that is read, so a long walk should call metastore_forget. */
gboolean walk_catalog(const Walker *walker, GError **error);
/* A part of that walk: the objects of one kind in `parent`, or only those that `names` has. */
gboolean walk_level(const Walker *walker, skep_object_kind kind, const Key *parent, GError **error);
gboolean walk_names(const Walker *walker, skep_object_kind kind, const Key *parent, NameSlice names,
                    GError **error);
/* As list_names, but only the selected ones. */
Names *walker_list(const Walker *walker, skep_object_kind kind, const Key *parent, GError **error);
/* How errors and reports name each of a walker's two metastores. */
extern const char *const METASTORE_TITLES[2];

/* Reads a database, function or table with those parts, and with those of a table's partitions. */
ObjectSet *read_with_partitions(Metastore *metastore, const Key *key, guint parts,
                                NameSlice partitions, GError **error);
/* Takes `problem`. TRUE if a healthy metastore failed on one object, so that a walk can go on. */
gboolean tolerate_unreadable(Metastore *metastore, GError *problem, GError **error);
