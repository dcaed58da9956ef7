/* The state of applying another zone's change, which apply.c and the files beside it share. */
#pragma once

#include "files/file_step.h"
#include "work/replay_guard.h"
#include "work/work.h"

typedef struct {
    Work base;      /* Its `followers` are ApplyWork too. */
    GBytes *change; /* Packed. */
    ReplayGuard *replay_guard;
    guint64 examined; /* For the engine: the last later change that was searched for a drop. */
    guint64 ready_ms; /* For the engine: since when it waits for the event log, or 0. */
    GTree *taken; /* Marks of what it would remove, and a direct writer has removed too; or NULL. */
    char *dropped_database;            /* If the change may drop one. */
    GPtrArray *earlier_folder_actions; /* Those that have left the folders of its tables. */

    /* Kept from try to try. */
    AppliedSteps applied;
    GTree *discarded;          /* Marks of the leftovers whose removal is in the log, or NULL. */
    GTree *stranded;           /* Marks of what was renamed without its folder, or NULL. */
    GPtrArray *folder_actions; /* See apply/folder_actions.h. */
    gboolean has_planned_folder_actions;

    /* Of the try that is running. */
    const GPtrArray *parts; /* This change and those that are joined to it, each as it was. */
    FileSteps *files;       /* Their file steps that are still to be taken. */
    const EventBatch *file_events;
    gboolean is_announced;
} ApplyWork;
