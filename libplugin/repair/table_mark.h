/*
 * A partitioned table's mark also stands for the changes to its partitions that it has kept out.
 * So once the table itself is repaired, a task only rewords the mark, which lets changes in again.
 * It takes the mark off in a later repair unit, when it has repaired the partitions too.
 */
#pragma once

#include "repair/unit.h"

/* Whether the key is the repair unit's table, and the truth zone has that with partition keys. */
gboolean table_mark_covers_partitions(const RepairUnit *unit, const Key *key, ObjectSet *truth);
/* For a marked table that equals the reference copy. Whether its mark was removed or reworded. */
gboolean table_mark_advance(GTree *marks, const RepairUnit *unit, const char *zone);
/* Whether the repair unit's table has a mark that its task is yet to take off. */
gboolean table_mark_is_pending(GTree *marks, const RepairUnit *unit);
