/*
 * Makes an external table a managed one for the length of one call, which is called an interim.
 * A metastore would otherwise keep files that the origin's deleted or moved. Meanwhile the table
 * still reads as external: see hive/purge.h.
 */
#pragma once

#include "metastore/client.h"

/* If the metastore refuses, the table stays external and keeps its files, which is no error. */
gboolean interim_begin(Metastore *metastore, const Key *table, GError **error);
/* Begins one if a drop is to delete the table's files, and this metastore would keep them. */
gboolean interim_begin_for_drop(Metastore *metastore, const Key *table, GError **error);
/* Does nothing unless the table is there, and in an interim. */
gboolean interim_end(Metastore *metastore, const Key *table, GError **error);

/* The same for the tables of an earlier reading. They make no call for an ordinary table. */
gboolean interims_begin_for_drop(Metastore *metastore, ObjectSet *reading, GError **error);
gboolean interims_end(Metastore *metastore, ObjectSet *reading, GError **error);
