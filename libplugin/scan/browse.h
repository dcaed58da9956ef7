/* The catalog reader: what one metastore holds, with no host and no rules. These block. */
#pragma once

#include "metastore/client.h"

/* The databases, the tables of `dbName`, or the partitions of its `tableName`. */
json_t *browse_list(Metastore *metastore, const json_t *given, guint64 unix_ms, GError **error);
/* A table's columns, types and format. */
json_t *browse_table(Metastore *metastore, const json_t *given, GError **error);
