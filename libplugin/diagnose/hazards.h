/* Finds what a metastore is set to do that does not suit replicated tables. */
#pragma once

#include "scan/catalog_reader.h"

/* The databases that replicate in this zone, and the settings that make new tables ACID. */
json_t *query_zone_hazards(const CatalogQuery *query, GError **error);
/* Of the selection's database: its default table type, and tables under partition discovery. */
json_t *query_database_hazards(const CatalogQuery *query, GError **error);
