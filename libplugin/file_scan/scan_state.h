/* What the parts of the scan share on the engine thread. file_scan.h says how they fit. */
#pragma once

#include "common/backoff.h"
#include "engine/core.h"
#include "file_scan/suspect.h"

typedef enum { SCAN_RESTING, SCAN_SURVEYING, SCAN_VISITING, SCAN_PUBLISHING } ScanStage;

typedef struct {
    guint64 folders, listings;
    guint64 published; /* Folders. */
    guint64 deferred;  /* Folders that differ, or may, and are left to a later scan. */
    guint64 survey_ms;
} ScanCounts;

typedef struct FileScan {
    ScanStage stage;
    guint64 begun, ended; /* The numbers of scans. */
    guint64 next_ms, began_ms;
    guint64 rules_version; /* That of the last survey. */
    gboolean is_wanted;    /* Another scan is to begin at once. */
    gboolean is_current;   /* One has ended under these rules. */
    ScanCounts counts, last_counts;
    char *error; /* Why the last one failed, or NULL. */
    Backoff backoff;
    struct Surveyor *surveyor; /* A worker has it in SCAN_SURVEYING. */

    GHashTable *open; /* The paths of the suspects that are anywhere below, as a set. */
    GQueue to_visit;  /* Of Case, and so is the next. */
    GQueue to_publish;
    GPtrArray *visits; /* Their jobs. */
    GPtrArray *publications;
    gboolean joins_claims; /* Until `to_publish` is empty, a claim may have several tables. */
    Suspects *emptied;     /* They wait until all have been counted. */
    GTree *held;           /* Path to Key, for the emptied folders that wait to be confirmed, */
    GHashTable *confirmed; /* and the paths of those that are. */
    GTree *retries;        /* By path. */
    guint64 retries_due_ms;
    gboolean was_in_doubt; /* Any object, at the last round of retries. */
} FileScan;

/* The suspect's way ends, and a later look may find it again. */
static inline void scan_close(FileScan *scan, const Suspect *suspect)
{
    g_hash_table_remove(scan->open, suspect->path);
}

/* The same, for a folder that has nothing left to publish. */
static inline void scan_settle(FileScan *scan, const Suspect *suspect)
{
    g_tree_remove(scan->held, suspect->path);
    g_hash_table_remove(scan->confirmed, suspect->path);
    scan_close(scan, suspect);
}
