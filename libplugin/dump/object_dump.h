/*
 * Dumps one database, function or table. No write waits for it, so it reads in rounds, each of
 * which writes what differs from the one before, until one finds nothing altered or removed.
 */
#pragma once

#include "dump/executor.h"

/* One dump, as its workers see it. It does not change while they run. */
typedef struct {
    Executor *executor;
    json_t *manifest; /* The one that is being made. */
    json_t *last;     /* The previous dump's manifest. NULL for a bootstrap. */
    guint64 sequence;
    GTree *earlier;       /* The last dump's entries, by Key. */
    GTree *wanted;        /* The keys that a target has asked to have whole. */
    GTree *touched;       /* Key to what was written since the last dump. NULL if not known. */
    GHashTable *vanished; /* A table's identity to its entry, if its name has gone since. */
} Dump;

#define CHECKPOINTS_FOLDER "checkpoints"

/* An EntryWorker for a Dump. It fills in the entry. */
gboolean dump_object(void *context, Metastore *metastore, json_t *entry, GError **error);
