/*
 * A table's usual folder is borrowed if another table lies in it, as after the rename of an
 * external table. Hive deletes a folder whole, so a repair that deletes files looks for these
 * first.
 */
#pragma once

#include "metastore/client.h"

/*
 * Gives the name of the table whose usual folder `table` lies in, unless that is its own; or NULL.
 * `database` is their database's object.
 */
gboolean find_folder_owner(Metastore *metastore, const Value *database, Key table, char **owner,
                           GError **error);
