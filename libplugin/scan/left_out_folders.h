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

enum {
    LEFT_OUT_AS_PARTITION = 1 << 0, /* The folder may also be a partition of the table. */
    LEFT_OUT_EVEN_IF_NEW = 1 << 1,  /* It lists the tables, to find those made since the reading. */
};

/* Sets `*table` to one whose folder is the neutral `path` or lies in it, if there is any. */
gboolean left_out_folders_find(LeftOutFolders *folders, CatalogView view, const char *path,
                               guint options, Key **table, GError **error);
