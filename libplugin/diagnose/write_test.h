/*
 * Proves that Skep's user can write, with a table whose primary key names no column. The metastore
 * authorizes the call, makes the folder and stores the table before it meets that key, and then
 * undoes it all itself. So no reader ever sees the table, and no caller has anything to clean up.
 */
#pragma once

#include "scan/catalog_reader.h"

/* In the selection's database: under the root of the rule "pathRule", or else in its own folder. */
json_t *query_write_test(const CatalogQuery *query, GError **error);
