/* Objects that only some versions of Hive can hold, such as indexes. See rules/dialects.def. */
#pragma once

#include "catalog/image.h"
#include "hive/capabilities.h"

/* The Capability that it needs, or 0. An index's table and its partitions count as the index. */
guint unsupported_needs(skep_object_kind kind, GBytes *image);
/* Why that metastore is known to be unable to hold it, or NULL. Takes a NULL image. */
const char *unsupported_reason(Capabilities capabilities, skep_object_kind kind, GBytes *image);

/*
 * Takes from `objects` what that metastore cannot hold, and all within it. `whole` also has their
 * tables. Adds {"db", "table", "reason"} to `listed` for each, unless it is a part of an index.
 */
void unsupported_set_aside(ObjectSet *objects, ObjectSet *whole, Capabilities capabilities,
                           const char *zone, json_t *listed);
/*
 * Likewise for the constraints that have lost their columns, and that the zone's `others` lack.
 * Hive 3.1 keeps such a remnant where Hive 4 drops the constraint, and no call can make one.
 */
void unsupported_set_aside_remnants(ObjectSet *objects, ObjectSet *others, const char *zone,
                                    json_t *listed);
