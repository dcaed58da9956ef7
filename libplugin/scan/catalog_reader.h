/* What a zone's metastore has of the objects that replicate, as JSON. These block. */
#pragma once

#include "metastore/client.h"
#include "scan/selection.h"

typedef struct {
    Metastore *metastore;
    const Selection *selection;
    const char *zone;
    const json_t *arguments;
} CatalogQuery;

json_t *query_databases(const CatalogQuery *query, GError **error);
json_t *query_tables(const CatalogQuery *query, GError **error);
/* One page of the names. */
json_t *query_partitions(const CatalogQuery *query, GError **error);
/* The selection's table, or else its database. */
json_t *query_object(const CatalogQuery *query, GError **error);
json_t *query_summary(const CatalogQuery *query, GError **error);
json_t *query_directories(const CatalogQuery *query, GError **error);
/* Whether the selection's table or database replicates, and where to; or why not. */
json_t *query_explanation(const CatalogQuery *query, GError **error);
/* Counts what the selection's rule matches, and explains the first tables. */
json_t *query_preview(const CatalogQuery *query, GError **error);
