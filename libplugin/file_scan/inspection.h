/* The scan's work on some suspects, under the locks of their tables. Each gets a verdict. */
#pragma once

#include "file_scan/suspect.h"
#include "work/work.h"

typedef struct {
    Work base;
    Suspects *suspects;
    GBytes *change;   /* What is to be published, or NULL. */
    Value *conflicts; /* Its updates as in state/conflict_list.h, or NULL. */
} InspectionWork;

/* Needs no claim. Lands what is pending, looks again, and sets or clears the folders' faults. */
gboolean work_inspect(Work *base, Metastore *metastore);
/* Under a claim: makes a change with their file steps, and tells this zone's query engines. */
gboolean work_find_changes(Work *base, Metastore *metastore);
void inspection_work_clear(Work *work);
