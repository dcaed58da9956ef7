/*
 * A repair adds a table before its partitions, and until they follow, its queries miss rows. So the
 * reference copy that adds a partitioned table also lists it as incomplete, and the task's last
 * note takes that back where it has copied them all. However a task is cut short, the rest stay
 * listed.
 */
#pragma once

#include "repair/coordinator.h"

/* As a coordinator's `added_tables`. */
GTree *added_tables_new(void);

/* The scan has not found the table in that zone. */
void added_tables_note_lacking(Coordinator *coordinator, const Key *table, const char *zone);
/* The task goes on to the table's partitions. */
void added_tables_note_followed(Coordinator *coordinator, const Key *table);
/* Some of the table's partitions may not reach that zone; or any zone, if it is the truth zone. */
void added_tables_note_fault(Coordinator *coordinator, Key table, const char *zone);
/* The zone could not make the table itself. */
void added_tables_note_refused(Coordinator *coordinator, const Key *table, const char *zone);

/* These append to news as in state/incomplete.h: of a partitioned table's reference copy, and of
 * the end. */
void added_tables_open(const Coordinator *coordinator, const RepairUnit *unit,
                       const char *table_zones, Value *news);
void added_tables_close(const Coordinator *coordinator, Value *news);
