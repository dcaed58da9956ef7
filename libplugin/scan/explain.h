/* Catalog queries that apply a zone's rules to its tables: what replicates, where to, and why. */
#pragma once

#include "scan/catalog_reader.h"

/* Whether the query's table or database replicates, and where to; or why not. */
json_t *query_explanation(const CatalogQuery *query, GError **error);
/* Counts the selected databases and tables. */
json_t *query_summary(const CatalogQuery *query, GError **error);
/* Counts them too, and explains the first tables. */
json_t *query_preview(const CatalogQuery *query, GError **error);
/* The folder of each selected table that replicates, and its path in every zone. */
json_t *query_directories(const CatalogQuery *query, GError **error);
