/* Lists the names in a metastore, sorted. */
#pragma once

#include "metastore/client.h"

typedef GPtrArray Names;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, g_ptr_array_unref)

Names *list_databases(Metastore *metastore, GError **error);
/* A database or table that is absent holds none. */
Names *list_functions(Metastore *metastore, const char *database, GError **error);
Names *list_tables(Metastore *metastore, const char *database, GError **error);
Names *list_partitions(Metastore *metastore, const Key *table, GError **error);

/* The index of the first name that is not below `name`. */
guint names_find(const Names *names, const char *name);
Names *names_union(const Names *a, const Names *b);
