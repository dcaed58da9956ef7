/* The folders in which a metastore keeps its tables by default. */
#pragma once

#include "metastore/client.h"

/* The paths are normalized, and have a scheme. */
typedef struct {
    Capabilities capabilities;
    char *usual; /* Where the database `default` is. */
    char *managed;
    char *external; /* NULL unless external tables have a root of their own. */
} Warehouse;

gboolean warehouse_read(Warehouse *warehouse, Metastore *metastore, GError **error);
void warehouse_clear(Warehouse *warehouse);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Warehouse, warehouse_clear)

/* Whether `path` is where this metastore wants only managed tables. */
gboolean warehouse_reserves(const Warehouse *warehouse, const char *path);
