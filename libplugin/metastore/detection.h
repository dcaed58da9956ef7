/* Asks a metastore what it can do, where the objects that were read have not shown it. */
#pragma once

#include "metastore/client.h"

/*
 * Afterwards metastore_can tells of each Capability in `wanted`. It may read the database of
 * `near`, which may be NULL, and the default one.
 */
gboolean read_capabilities(Metastore *metastore, const Key *near, guint wanted, GError **error);
/* Whether it deletes the files of an external table that has external.table.purge. */
gboolean read_purging(Metastore *metastore, const Key *near, gboolean *obeys, GError **error);
/* A database as any client sees it, or NULL. The metastore's capabilities learn from it. */
gboolean read_shown_database(Metastore *metastore, const char *name, Value **database,
                             GError **error);
