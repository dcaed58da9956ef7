/*
 * The work for an event that drops or renames a table. Its names may have been used again since,
 * as when two tables are swapped, so its change is made from the agreed catalog and the event.
 */
#pragma once

#include "follow/finding.h"

typedef struct {
    WriteWork write;
    Key *from, *to;       /* `to` is NULL for a drop. */
    char *location;       /* After a rename, or NULL. */
    gboolean is_replaced; /* A later event renames another table to the dropped one's name, */
    char *replaced_at;    /* and this is where its files then are. */
    gboolean clashes;     /* Another zone has dropped the table that it renames. */
    gboolean is_obsolete; /* It has turned out to be of Skep's own doing. */
} TableEventWork;

/* It makes no change if the event does not fit the agreed catalog. */
gboolean work_publish_table_event(Work *base, Metastore *metastore);
void table_event_work_clear(Work *base);
