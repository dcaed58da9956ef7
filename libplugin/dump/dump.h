/* The source's side: writes the next dump of a series into the staging area. */
#pragma once

#include "dump/executor.h"

/* Fixed while workers run. */
typedef struct {
    Executor *executor;
    json_t *manifest; /* The one that is being made. */
    json_t *last;     /* That of the dump that it follows. NULL for a bootstrap. */
    guint64 sequence;
    GTree *earlier;       /* The last dump's entries, by Key. */
    GTree *wanted;        /* The keys that a target has asked to have whole. */
    GTree *touched;       /* Key to what was written since the last dump. NULL if not known. */
    GHashTable *vanished; /* A table's identity to its entry, if its name has gone since. */
} Dump;

gboolean dump_write(Executor *executor, GError **error);
