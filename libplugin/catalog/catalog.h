/* Some of a zone's objects, held in memory so that a harness can compare them. */
#pragma once

#include "catalog/image.h"

typedef struct skep_catalog {
    Ruleset *rules;
    char *zone;
    ObjectSet *objects;
} Catalog;

Catalog *catalog_new(const Ruleset *rules, const char *zone);
void catalog_free(Catalog *catalog);
gboolean catalog_add(Catalog *catalog, skep_object_kind kind, skep_bytes bytes, GError **error);

/* The objects that the rules give to both `catalog`'s zone and `partner`, with neutral paths. */
ObjectSet *catalog_shared_with(const Catalog *catalog, const char *partner);
