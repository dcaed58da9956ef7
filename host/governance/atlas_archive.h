/* The ZIP file that Atlas exports and imports. */
#pragma once

#include "host/governance/export_context.h"

typedef struct {
    gint64 since;
    gint64 marker; /* Where the next increment starts. */
    gsize entities;
    char *cluster; /* The source's. */
} ArchiveSummary;

void archive_summary_clear(ArchiveSummary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ArchiveSummary, archive_summary_clear)

/* Fails unless it is a whole export that succeeded. Atlas answers 200 for the others too. */
gboolean archive_summarize(GBytes *archive, ArchiveSummary *summary, GError **error);
/*
 * The same entities in another cluster. Atlas's own transformer for that is not used: it would
 * replace the last part of each table's location with the table's name.
 */
GBytes *archive_rewrite(GBytes *archive, const char *from_cluster, const char *to_cluster,
                        const PathMap *paths, GError **error);
