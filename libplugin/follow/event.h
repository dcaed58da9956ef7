/* What one row of a metastore's event log says, as far as it names objects. */
#pragma once

#include "catalog/key.h"

enum {
    EVENT_REMOVES = 1 << 0,
    EVENT_INSERTS = 1 << 1,
    EVENT_OF_PARTITIONS = 1 << 2,
    EVENT_CREATES = 1 << 3,
};

typedef struct {
    guint64 id;
    guint64 digest; /* Tells apart the rows to which Hive gives one id. */
    Key *holder;    /* NULL if it names nothing that Skep follows. */
    guint traits;
    skep_object_kind
        detail;             /* Statistics or constraints, if it is about those; else as `holder`. */
    GPtrArray *partitions;  /* Their names. */
    char *former_partition; /* Of the one that it renames, or NULL. */
    Key *former;            /* Of the table that it renames, or NULL; */
    char *location;         /* and that table's new location. */
} Event;

typedef GPtrArray Events;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, g_ptr_array_unref)

/* From a list of NotificationEvents. A message that cannot be read names its whole table. */
Events *events_parse(const Value *rows);
/* Whether it drops or renames a table. Such events are published in their order. */
gboolean event_takes_table(const Event *event);
