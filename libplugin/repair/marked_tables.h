/* The partitioned tables whose marks a coordinator is to take off. See repair/table_mark.h. */
#pragma once

#include "repair/coordinator.h"

GTree *marked_tables_new(void);
/* A zone has such a mark on the table. Whether its partitions must now be compared. */
gboolean marked_tables_add(Coordinator *coordinator, const Key *table, const char *zone);
/* Something of the table was not repaired in that zone. */
void marked_tables_note_fault(Coordinator *coordinator, Key table, const char *zone);
/* Once no round is left: the repair units that take the marks off. The caller takes each. */
GPtrArray *marked_tables_close(Coordinator *coordinator);
