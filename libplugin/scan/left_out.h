/* What one zone keeps out of a comparison, as the items of a report's "notReplicated". */
#pragma once

#include "catalog/image.h"
#include "metastore/client.h"

/* Members of an item that are for the truth zone, which removes them from the report. */
#define LEFT_OUT_UNCOMPARED "uncompared" /* It replicates, but not to the zone that asks. */
#define LEFT_OUT_VIEW_ZONES "viewZones"  /* The zones that hold the view. */

typedef struct {
    const Ruleset *rules;
    const char *zone;
    const char *const *partners; /* The zones that it is compared with. Ends in NULL. */
    json_t *items;
} LeftOut;

/* Adds the database or table `key` if a Hive rule matches it, but a partner does not get it. */
void left_out_note_object(const LeftOut *left_out, ObjectSet *objects, const Key *key);
/* If `key` is a view that replicates, adds it for each table that it reads and the zone lacks. */
gboolean left_out_note_view(const LeftOut *left_out, ObjectSet *objects, const Key *key,
                            Metastore *metastore, GError **error);
