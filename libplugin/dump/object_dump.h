/*
 * Dumps one database, function or table. No write waits for it, so it reads in rounds, each of
 * which writes what differs from the one before, until one finds nothing altered or removed.
 */
#pragma once

#include "dump/dump.h"

#define CHECKPOINTS_FOLDER "checkpoints"

/* An EntryWorker for a Dump. It fills in the entry. */
gboolean dump_object(void *context, Metastore *metastore, json_t *entry, GError **error);
