/*
 * Tracks, for each partitioned table, the zones in which a task has dealt with all its partitions.
 * A repair handles a table before its partitions, so two things have to wait for that:
 *
 * - A table that the task adds gives too few rows until its partitions follow. So the reference
 *   copy that adds it also lists it as incomplete, and the task's last note takes that back.
 * - A table's diverged mark comes off only when its partitions are repaired too (table_mark.h).
 */
#pragma once

#include "repair/coordinator_state.h"

GTree *table_progress_new(void);
/* Whether the task adds missing objects, and has met that table. */
gboolean table_progress_is_tracked(const Coordinator *coordinator, const Key *key);

/* The scan has not found the table in that zone. */
void table_progress_note_lacking(Coordinator *coordinator, const Key *table, const char *zone);
/* The task goes on to the table's partitions. */
void table_progress_note_followed(Coordinator *coordinator, const Key *table);
/* Some of the table's partitions may not reach that zone; or any zone, if it is the truth zone. */
void table_progress_note_uncopied(Coordinator *coordinator, Key table, const char *zone);
/* The zone could not create the table itself. */
void table_progress_note_refused(Coordinator *coordinator, const Key *table, const char *zone);
/* Appends to `updates` (state/incomplete.h) the zones to which this repair unit adds its table. */
void table_progress_list_added(const Coordinator *coordinator, const RepairUnit *unit,
                               const char *table_zones, Value *updates);
/* Appends to `updates` the added tables that are no longer incomplete. */
void table_progress_list_copied(const Coordinator *coordinator, Value *updates);

/* That zone has a mark on the table. Returns whether its partitions must now be compared. */
gboolean table_progress_note_marked(Coordinator *coordinator, const Key *key, const char *zone);
/* Something of the table was not repaired in that zone, so its mark stays there. */
void table_progress_note_unrepaired(Coordinator *coordinator, Key key, const char *zone);
/* The repair units that take the marks off, for when no round is left. The caller owns each. */
GPtrArray *table_progress_unmark(Coordinator *coordinator);
