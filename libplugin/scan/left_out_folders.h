/*
 * Says which table that is left out keeps its files in a folder. Hive cannot look up tables by
 * location, so this reads them all. It may be called from any thread.
 */
#pragma once

#include "match/ruleset.h"
#include "metastore/client.h"

typedef struct LeftOutFolders LeftOutFolders;

LeftOutFolders *left_out_folders_new(void);
void left_out_folders_free(LeftOutFolders *folders);

typedef struct {
    Metastore *metastore;
    const Ruleset *rules;
    const char *zone;
    guint64 unix_ms; /* Or 0, and then no earlier reading serves. */
} CatalogView;

/* Sets `*table` to one whose folder is the neutral `path`, lies in it, or has it as a partition. */
gboolean left_out_folders_find(LeftOutFolders *folders, CatalogView view, const char *path,
                               Key **table, GError **error);
