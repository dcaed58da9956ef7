/* Proves that Skep's user can create a table and its folder, and leaves nothing behind. */
#pragma once

#include "scan/catalog_reader.h"

/* In the selection's database: under the root of the rule "pathRule", or else in its own folder. */
json_t *query_write_test(const CatalogQuery *query, GError **error);
