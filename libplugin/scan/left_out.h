/* What one zone keeps out of a comparison, as the items of a report's "notReplicated". */
#pragma once

#include "catalog/image.h"
#include "metastore/client.h"

/* Members that the truth zone uses, and takes out. */
#define LEFT_OUT_UNCOMPARED "uncompared" /* It replicates, but not to the zone that asks. */
#define LEFT_OUT_VIEW_ZONES "viewZones"  /* Those that hold the view. */

typedef struct {
    const Ruleset *rules;
    const char *zone;
    const char *const *partners; /* The zones that it is compared with. Ends in NULL. */
    json_t *items;
} LeftOut;

/* Adds a database or table of `reading` that a Hive rule gives to a partner, if it stays away. */
void left_out_note_object(const LeftOut *left_out, ObjectSet *reading, const Key *key);
/* If that is a view that replicates, adds it for each table that it reads and the zone lacks. */
gboolean left_out_note_view(const LeftOut *left_out, ObjectSet *reading, const Key *key,
                            Metastore *metastore, GError **error);
